//! What each operation of a block does to relevance, in a form that runs with hardly a branch.
//!
//! A *cell* has a bit for each of eight bytes: those of a slot, or of a word of memory. Read backwards,
//! an operation is a few *flows*, each of which passes the relevance of one cell on to another.

use super::record::{Record, Whereabouts};
use super::trace::Point;
use crate::expr::{BinOp, Width};
use crate::ir::{Block, Exit, Op, Slot, Src};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// All bytes of a cell.
pub const WHOLE: u8 = 0xff;

/// The cell that is always [`WHOLE`]. Those of slots come before it.
pub const ALWAYS: u16 = Slot::LIMIT as u16;
/// The cells of memory start here. In a flow they are counted from the record's stack pointer.
pub const MEMORY: u16 = 1 << 15;

/// It takes all but the `kept` bits from one cell, and gives another what a table has for all of them.
#[derive(Clone, Copy)]
pub struct Flow {
    pub from: u16,
    pub to: u16,
    pub table: u16,
    pub kept: u8,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// `to` says where the address is logged, and `kept` has the bytes that are accessed.
    Load,
    /// The same with `from`.
    Store,
}

/// The flows of one block.
#[derive(Clone, Default)]
pub struct Plan {
    /// In [`Flows::all`], the last operation's first.
    pub flows: Range<u32>,
    /// In [`Flows::ends`].
    ends: u32,
    /// Those of its record. Zero until the plan is made.
    pub words: u16,
    pub slots: u16,
    /// The words of the stack that it uses, counted from the record's stack pointer.
    pub stack: Range<i16>,
}

#[derive(Default)]
pub struct Flows {
    /// By the block's number.
    pub plans: Vec<Plan>,
    pub all: Vec<Flow>,
    pub tables: Vec<[u8; 256]>,
    /// For each operation, and then for the exit: where its flows end.
    ends: Vec<u32>,
    /// Each table by its entries for single bits, of which the others are unions.
    known: FxHashMap<[u8; 8], u16>,
}

/// The bytes that hold `width` bits.
pub fn bytes(width: Width) -> u8 {
    WHOLE >> (8 - width.bytes())
}

pub fn exit_reads(block: &Block) -> Option<(Slot, u8)> {
    match block.exit {
        Exit::Branch { cond, .. } => Some((cond, 1)),
        Exit::Jump(Src::Slot(slot)) | Exit::Call(Src::Slot(slot)) | Exit::Return(slot) => {
            Some((slot, WHOLE))
        }
        Exit::Jump(_) | Exit::Call(_) | Exit::Syscall | Exit::Trap(_) | Exit::Unsupported(_) => {
            None
        }
    }
}

/// The stack pointer has none, as it is always relevant.
fn cell(src: Src) -> Option<u16> {
    match src {
        Src::Slot(slot) if slot != Slot::RSP => Some(slot.0),
        _ => None,
    }
}

/// What each of the eight bytes leads to.
fn rule(of: impl Fn(u8) -> u8) -> [u8; 8] {
    std::array::from_fn(|byte| of(1 << byte))
}

impl Flows {
    /// Those of the operations in the range, which may go on past the exit.
    pub fn between(&self, plan: &Plan, ops: Range<u32>) -> Range<u32> {
        let ends = &self.ends[plan.ends as usize..];
        let start = if ops.end == Point::END { plan.flows.start } else { ends[ops.end as usize] };
        start..ends[ops.start as usize]
    }

    pub fn add(&mut self, block: &Block, record: &Record) {
        let (first, ends) = (self.all.len() as u32, self.ends.len());
        self.ends.resize(ends + block.ops.len() + 1, 0);
        if let Some((slot, bytes)) = exit_reads(block) {
            self.need(Src::Slot(slot), bytes);
        }
        self.ends[ends + block.ops.len()] = self.all.len() as u32;
        for (index, (op, &access)) in block.ops.iter().zip(&record.accesses).enumerate().rev() {
            self.add_operation(op, access, block);
            self.ends[ends + index] = self.all.len() as u32;
        }
        let offsets = record.accesses.iter().filter_map(|access| match *access {
            Whereabouts::Stack(offset) => Some(offset),
            _ => None,
        });
        let (low, high) = (offsets.clone().min(), offsets.max());
        let number = record.number as usize;
        self.plans.resize(self.plans.len().max(number + 1), Plan::default());
        self.plans[number] = Plan {
            flows: first..self.all.len() as u32,
            ends: ends as u32,
            words: record.words as u16,
            slots: block.slots,
            stack: low.map_or(0, |it| (it >> 3) as i16)..high.map_or(0, |it| (it >> 3) as i16 + 2),
        };
    }

    fn add_operation(&mut self, op: &Op, access: Whereabouts, block: &Block) {
        match *op {
            Op::Load { w, dst, base, .. } => {
                match access {
                    Whereabouts::Nowhere => self.result(dst, []),
                    Whereabouts::Stack(offset) => {
                        let parts = in_stack(offset, w).map(|(cell, shift)| {
                            (Some(cell), rule(|it| shift_left(it & bytes(w), shift)))
                        });
                        self.result(dst, parts);
                    }
                    Whereabouts::Logged(at) => {
                        let from = cell(Src::Slot(dst)).unwrap_or(ALWAYS);
                        let (kept, kind) = (bytes(w), Kind::Load);
                        self.all.push(Flow { from, to: at, table: 0, kept, kind });
                    }
                }
                self.need(base, WHOLE);
            }
            Op::Store { w, base, a, .. } => {
                let to = cell(a).unwrap_or(ALWAYS);
                if let Whereabouts::Stack(offset) = access {
                    for (from, shift) in in_stack(offset, w) {
                        let rule = rule(|it| shift_left(it, -shift) & bytes(w));
                        self.push(from, to, rule, !shift_left(bytes(w), shift));
                    }
                } else if let Whereabouts::Logged(at) = access {
                    let (kept, kind) = (bytes(w), Kind::Store);
                    self.all.push(Flow { from: at, to, table: 0, kept, kind });
                }
                self.need(base, WHOLE);
            }
            Op::TrapIf { .. } | Op::Pin { .. } | Op::Check { .. } => {
                op.reads(|slot| self.need(Src::Slot(slot), WHOLE));
            }
            Op::Native { index } => {
                let reads = &block.native[usize::from(index)].reads;
                reads.iter().for_each(|&slot| self.need(Src::Slot(slot), WHOLE));
            }
            _ => self.result(op.dst().expect("the others have results"), sources(op)),
        }
    }

    fn need(&mut self, src: Src, bytes: u8) {
        if let Some(to) = cell(src) {
            self.push(ALWAYS, to, [bytes; 8], WHOLE);
        }
    }

    /// The result is taken last, as it may be in the place of a source.
    fn result(&mut self, dst: Slot, sources: impl IntoIterator<Item = Source>) {
        let from = cell(Src::Slot(dst)).unwrap_or(ALWAYS);
        let (first, mut own) = (self.all.len(), None::<[u8; 8]>);
        for (to, rule) in sources {
            match to {
                Some(to) if to == from => {
                    own = Some(std::array::from_fn(|at| rule[at] | own.map_or(0, |it| it[at])));
                }
                Some(to) => self.push(from, to, rule, WHOLE),
                None => {}
            }
        }
        match self.all[first..].last_mut() {
            _ if from == ALWAYS => {}
            Some(last) if own.is_none() => last.kept = 0,
            _ => self.push(from, from, own.unwrap_or_default(), 0),
        }
    }

    fn push(&mut self, from: u16, to: u16, rule: [u8; 8], kept: u8) {
        let table = *self.known.entry(rule).or_insert_with(|| {
            let mut table = [0; 256];
            for bits in 1..table.len() {
                table[bits] = table[bits & (bits - 1)] | rule[bits.trailing_zeros() as usize];
            }
            self.tables.push(table);
            u16::try_from(self.tables.len() - 1).expect("operations have few rules")
        });
        self.all.push(Flow { from, to, table, kept, kind: Kind::Plain });
    }
}

fn shift_left(bits: u8, by: i32) -> u8 {
    if by < 0 { bits >> -by } else { bits << by }
}

/// The one or two cells of an access to the stack, and how far into each it starts.
fn in_stack(offset: i32, w: Width) -> impl Iterator<Item = (u16, i32)> {
    let words = offset >> 3..=(offset + w.bytes() as i32 - 1) >> 3;
    words.map(move |word| (word as u16 | MEMORY, offset - 8 * word))
}

/// A cell that is read, and the bytes of it that each byte of the result depends on.
type Source = (Option<u16>, [u8; 8]);

/// Those of an operation that only computes.
fn sources(op: &Op) -> SmallVec<[Source; 3]> {
    let mut all = SmallVec::new();
    let mut add = |src: Src, of: &dyn Fn(u8) -> u8| all.push((cell(src), rule(of)));
    match *op {
        Op::Move { w, a, .. } => add(a, &|it| it & bytes(w)),
        Op::Extract { w, low, a, .. } => {
            let spills = u32::from(low % 8) + w.bits() > 8 && low % 8 != 0;
            let moved = |it: u8| (it & bytes(w)) << (low / 8);
            add(Src::Slot(a), &|it| moved(it) | moved(it) << u8::from(spills));
        }
        Op::Insert { w, low, into, a, .. } if (u32::from(low) | w.bits()) % 8 == 0 => {
            add(into, &|it| it & !(bytes(w) << (low / 8)));
            add(a, &|it| it >> (low / 8) & bytes(w));
        }
        Op::Insert { w, into, a, .. } => {
            add(into, &|it| it);
            add(a, &|_| bytes(w));
        }
        Op::Bin { op, w, a, b, .. } => {
            let of = |it: u8| match it & bytes(op.result_width(w)) {
                0 => [0; 2],
                wanted => operands(op, w, b, wanted),
            };
            add(a, &|it| of(it)[0]);
            add(b, &|it| of(it)[1]);
        }
        Op::Select { w, cond, a, b, .. } => {
            add(Src::Slot(cond), &|it| u8::from(it & bytes(w) != 0));
            add(a, &|it| it & bytes(w));
            add(b, &|it| it & bytes(w));
        }
        Op::Un { w, .. } | Op::Tri { w, .. } | Op::SignExtend { from: w, .. } => {
            op.reads(|slot| add(Src::Slot(slot), &|_| bytes(w)));
        }
        Op::Load { .. }
        | Op::Store { .. }
        | Op::TrapIf { .. }
        | Op::Pin { .. }
        | Op::Check { .. }
        | Op::Native { .. } => unreachable!("it does more than compute"),
    }
    all
}

/// The bytes of each operand that the `wanted` bytes of the result depend on. Some are wanted.
fn operands(op: BinOp, width: Width, b: Src, wanted: u8) -> [u8; 2] {
    use BinOp::*;
    let all = bytes(width);
    match (op, b) {
        (And, Src::Imm(mask)) => {
            let kept = (0..8).filter(|at| (mask >> (8 * at)) as u8 != 0);
            [wanted & kept.fold(0, |bytes, at| bytes | 1 << at), 0]
        }
        (And | Or | Xor, _) => [wanted; 2],
        (Add | Sub | Mul, _) => [WHOLE >> wanted.leading_zeros(); 2],
        (Shl, Src::Imm(count @ ..64)) if count % 8 == 0 => [wanted >> (count / 8), 0],
        (LShr, Src::Imm(count @ ..64)) if count % 8 == 0 => [wanted << (count / 8) & all, 0],
        _ => [all; 2],
    }
}
