//! Recognizes an `io::Write` that only passes its bytes on to a standard stream.
//!
//! `write!` to a `StdoutLock` formats through a generic adapter, which is compiled anew in the user's
//! crate under a name that does not give the writer's type. So the adapter is run on paper, with text
//! that stands for any. It may use its own stack, and may neither look at the text nor change memory.

use super::buffered;
use crate::expr::Width;
use crate::guest::{addr, table};
use crate::ir::{Addr, Exit, Op, Slot, Src};
use crate::machine::Value;
use crate::world::{Call, assumption};
use rustc_hash::FxHashMap;
use symx_abi::{FMT_OK, Locks};

/// Far more than a chain of references and boxes needs in an unoptimized build.
const MOST_BLOCKS: usize = 200;
const MOST_STACK: u64 = 1 << 14;
/// The return address of the run. Nothing is mapped there.
const DONE: u64 = 1;
const CALLER_SAVED: [Slot; 8] =
    [Slot::RCX, Slot::RDX, Slot::RSI, Slot::RDI, Slot::R8, Slot::R9, Slot::R10, Slot::R11];

/// Whether each `write_str` is that of std's adapter, whose other methods only call it.
#[derive(Default)]
pub struct Adapters(FxHashMap<Addr, bool>);

/// The locks that this `write_str` takes, if all that it does for this writer is to print any text.
pub fn only_prints(call: &mut Call, write_str: Addr, writer: Value) -> Option<Locks> {
    let is_adapter = *call.world.adapters.0.entry(write_str).or_insert_with(|| {
        let name = call.m.image.symbols().name(write_str).unwrap_or_default();
        name.starts_with("<std::io::") && name.contains("::Adapter<")
    });
    let (true, Value::Known(writer), Value::Known(top)) =
        (is_adapter, writer, call.m.get(Slot::RSP))
    else {
        return None;
    };
    let mut run = Run {
        call,
        slots: vec![Word::Unknown; Slot::REGISTERS],
        stack: Vec::new(),
        top,
        locks: Locks::NONE,
        is_buffered: false,
    };
    run.slots[Slot::RSP.index()] = Word::Number(top - 16);
    run.stack.push((top - 16, Width::W64, Word::Number(DONE)));
    run.slots[Slot::RDI.index()] = Word::Number(writer);
    run.slots[Slot::RSI.index()] = Word::Text;
    run.slots[Slot::RDX.index()] = Word::Length;
    run.succeeds_from(write_str)?;
    run.call.world.assumptions.extend(run.is_buffered.then_some(assumption::BUFFERED_PRINTING));
    Some(run.locks)
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Number(u64),
    Text,
    Length,
    Unknown,
}

impl Word {
    fn low(self, w: Width) -> Self {
        match self {
            Self::Number(number) => Self::Number(number & w.mask()),
            _ if w == Width::W64 => self,
            _ => Self::Unknown,
        }
    }
}

struct Run<'a, 'b> {
    call: &'a mut Call<'b>,
    slots: Vec<Word>,
    /// The stores so far, which are all below `top`.
    stack: Vec<(u64, Width, Word)>,
    top: u64,
    locks: Locks,
    /// Whether the text has gone to a `BufWriter`.
    is_buffered: bool,
}

impl Run<'_, '_> {
    /// Gives `None` on meeting anything that it cannot vouch for.
    fn succeeds_from(&mut self, mut pc: Addr) -> Option<()> {
        for _ in 0..MOST_BLOCKS {
            if pc.0 == DONE {
                return (self.number(Src::Slot(Slot::RAX), Width::W8)? == FMT_OK).then_some(());
            } else if self.call.m.code.is_modelled(pc) {
                pc = self.print(pc)?;
                continue;
            }
            let block = self.call.m.code.block(pc);
            self.slots.resize(self.slots.len().max(block.slots.into()), Word::Unknown);
            block.ops.iter().try_for_each(|&op| self.step(op))?;
            pc = match block.exit {
                Exit::Jump(to) | Exit::Call(to) => Addr(self.number(to, Width::W64)?),
                Exit::Return(to) => Addr(self.number(Src::Slot(to), Width::W64)?),
                Exit::Branch { cond, then, otherwise } => {
                    if self.number(Src::Slot(cond), Width::BOOL)? == 1 { then } else { otherwise }
                }
                _ => return None,
            };
        }
        None
    }

    /// Returns from a stream's `write_all` of the very text, and gives where to.
    fn print(&mut self, function: Addr) -> Option<Addr> {
        let bytes = [Slot::RSI, Slot::RDX].map(|slot| self.slots[slot.index()]);
        let writers = &table().printing.std_write_all;
        if bytes != [Word::Text, Word::Length] {
            return None;
        }
        match writers.iter().find(|writer| addr(writer.function) == function) {
            Some(writer) => self.locks.0 |= writer.locks.0,
            None => {
                let writer = Value::Known(self.number(Src::Slot(Slot::RDI), Width::W64)?);
                buffered::passes_on(self.call, function, writer).then_some(())?;
                self.is_buffered = true;
            }
        }
        let rsp = self.number(Src::Slot(Slot::RSP), Width::W64)?;
        let Word::Number(caller) = self.load(rsp, Width::W64)? else { return None };
        CALLER_SAVED.iter().for_each(|slot| self.slots[slot.index()] = Word::Unknown);
        self.slots[Slot::RAX.index()] = Word::Number(FMT_OK);
        self.slots[Slot::RSP.index()] = Word::Number(rsp + 8);
        Some(Addr(caller))
    }

    fn step(&mut self, op: Op) -> Option<()> {
        let word = match op {
            Op::Move { w, a, .. } => self.read(a).low(w),
            Op::Load { w, base, disp, .. } => self.load(self.address(base, disp)?, w)?,
            Op::Store { w, base, disp, a } => {
                let at = self.address(base, disp).filter(|&at| self.is_own(at))?;
                self.stack.push((at, w, self.read(a).low(w)));
                return Some(());
            }
            _ => self.compute(op).map_or(Word::Unknown, Word::Number),
        };
        self.slots[op.dst()?.index()] = word;
        Some(())
    }

    fn compute(&self, op: Op) -> Option<u64> {
        Some(match op {
            Op::Un { op, w, a, .. } => op.eval(w, self.number(a, w)?),
            Op::Bin { op, w, a, b, .. } => op.eval(w, self.number(a, w)?, self.number(b, w)?),
            Op::Extract { w, low, a, .. } => {
                self.number(Src::Slot(a), Width::W64)? >> low & w.mask()
            }
            Op::Insert { w, low, into, a, .. } => {
                self.number(into, Width::W64)? & !(w.mask() << low) | self.number(a, w)? << low
            }
            Op::Select { w, cond, a, b, .. } => {
                self.number(if self.number(Src::Slot(cond), Width::BOOL)? == 1 { a } else { b }, w)?
            }
            _ => return None,
        })
    }

    fn load(&mut self, at: u64, w: Width) -> Option<Word> {
        if !self.is_own(at) {
            return Some(match self.call.m.load(Addr(at), w).ok()? {
                Value::Known(number) => Word::Number(number),
                Value::Term(_) => Word::Unknown,
            });
        }
        let end = |at, w: Width| at + w.bytes() as u64;
        let last =
            self.stack.iter().rfind(|store| store.0 < end(at, w) && at < end(store.0, store.1));
        Some(match last {
            Some(&(start, width, word)) if start == at && width >= w => word.low(w),
            _ => Word::Unknown,
        })
    }

    fn is_own(&self, at: u64) -> bool {
        (self.top - MOST_STACK..self.top - 8).contains(&at)
    }

    fn address(&self, base: Src, disp: i32) -> Option<u64> {
        Some(self.number(base, Width::W64)?.wrapping_add_signed(disp.into()))
    }

    fn read(&self, src: Src) -> Word {
        match src {
            Src::Slot(slot) => self.slots[slot.index()],
            Src::Imm(number) => Word::Number(number),
        }
    }

    fn number(&self, src: Src, w: Width) -> Option<u64> {
        match self.read(src).low(w) {
            Word::Number(number) => Some(number),
            _ => None,
        }
    }
}
