//! Records the operations that a state runs, and what models read and write meanwhile.
//!
//! Every read must be recorded, or a state could be taken for another that differs there. A write that
//! is left out only makes more bytes relevant.

use crate::expr::Width;
use crate::ir::{Addr, Block, Op, Slot};
use crate::machine::observers::Hashing;
use crate::machine::{Machine, Stop, Touch, Value};
use std::cell::Cell;
use std::rc::Rc;

/// Stands for a symbolic address. What that access read has events of its own.
pub const SYMBOLIC: u64 = u64::MAX;

pub enum Event {
    /// These operations of the block, where the one past its last is the exit.
    Ran(Rc<Block>, u32, u32),
    /// Something other than an operation has used registers, a bit for each.
    Registers {
        read: [u64; 2],
        written: [u64; 2],
    },
    /// The same for the low bytes of one register.
    Used(Slot, Width),
    Set(Slot, Width),
    Read(Addr, u64),
    /// Only that these bytes were written has mattered.
    Glanced(Addr, u64),
    Wrote(Addr, u64),
    Copied {
        to: Addr,
        from: Addr,
        len: u64,
    },
    /// The size of the heap block here has mattered, and that it is live.
    Checked(Addr),
    Allocated(Addr, u64),
    /// This operation, which runs next, gives a word to a keyed hasher.
    Hashes(Hashing, Op),
}

#[derive(Default)]
pub struct Trace {
    pub(super) events: Vec<Event>,
    /// That of each load and store among the operations.
    pub(super) addresses: Vec<u64>,
}

#[derive(Default)]
pub struct Recorder {
    pub(in crate::machine) is_on: bool,
    /// Whether the machine's functions record what they do. They do not for a plain operation.
    listens: bool,
    /// Whether the run has depended on something that no event describes.
    is_spoilt: bool,
    read: Cell<u128>,
    written: u128,
    /// That of the running operation.
    hashing: Hashing,
    trace: Trace,
}

impl Recorder {
    #[inline]
    pub(in crate::machine) fn hear(&mut self, event: Event) {
        if self.listens {
            self.trace.events.push(event);
        }
    }

    /// The same for an event about a register, which has to keep its place among the others.
    pub(in crate::machine) fn hear_in_order(&mut self, event: Event) {
        self.flush_registers();
        self.hear(event);
    }

    #[inline]
    pub(in crate::machine) fn hear_get(&self, slot: Slot) {
        if self.listens {
            self.read.update(|read| read | 1u128.unbounded_shl(slot.0.into()));
        }
    }

    #[inline]
    pub(in crate::machine) fn hear_set(&mut self, slot: Slot) {
        if self.listens {
            self.written |= 1u128.unbounded_shl(slot.0.into());
        }
    }

    pub(in crate::machine) fn hear_hashing(&mut self, hashing: Hashing) {
        self.hashing = hashing.max(self.hashing);
    }

    /// A place among the events.
    pub(super) fn mark(&self) -> usize {
        self.trace.events.len()
    }

    /// Forgets the reads since `mark` that lie within the run.
    pub(super) fn retract_reads(&mut self, mark: usize, start: Addr, len: u64) {
        let is_within = |it: &mut Event| matches!(*it, Event::Read(at, count) if start <= at && at.0 + count <= start.0 + len);
        self.trace.events.extract_if(mark.., is_within).for_each(drop);
    }

    /// Says that the trace will not tell all that the run has depended on.
    pub(in crate::machine) fn spoil(&mut self) {
        self.is_spoilt = true;
    }

    fn flush_registers(&mut self) {
        let halves = |bits: u128| [bits as u64, (bits >> 64) as u64];
        if self.read.get() | self.written != 0 {
            let [read, written] = [self.read.take(), std::mem::take(&mut self.written)].map(halves);
            self.trace.events.push(Event::Registers { read, written });
        }
    }

    fn ran(&mut self, block: &Rc<Block>, from: usize, to: usize) {
        if from < to {
            self.trace.events.push(Event::Ran(Rc::clone(block), from as u32, to as u32));
        }
    }
}

impl Machine {
    /// Starts an empty trace, or stops tracing.
    pub fn set_tracing(&mut self, is_on: bool) {
        let mut trace = std::mem::take(&mut self.recorder.trace);
        trace.events.clear();
        trace.addresses.clear();
        self.recorder = Recorder { is_on, listens: is_on, trace, ..Recorder::default() };
    }

    /// Whether nothing has been recorded, by the machine or the solver.
    pub fn has_empty_trace(&self) -> bool {
        let Recorder { is_spoilt, read, written, trace, is_on: _, listens: _, hashing: _ } =
            &self.recorder;
        !is_spoilt
            && read.get() | written == 0
            && trace.events.is_empty()
            && self.solver.notes_mark() == 0
    }

    /// The trace so far, unless it is spoilt. An empty one starts.
    pub fn take_trace(&mut self) -> Option<Trace> {
        let recorder = &mut self.recorder;
        recorder.flush_registers();
        let Trace { events, addresses } = &mut recorder.trace;
        // The copies have no room to spare, and the recorder keeps its buffers.
        let mut trace =
            Trace { events: Vec::with_capacity(events.len()), addresses: addresses.to_vec() };
        trace.events.append(events);
        addresses.clear();
        (!std::mem::take(&mut recorder.is_spoilt)).then_some(trace)
    }

    /// Does `work`, and gives the memory that it has read and written. No trace may be going on.
    pub fn touches_of<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Touch>) {
        self.recorder.listens = true;
        let result = work(self);
        let mut touches = Vec::new();
        for event in self.recorder.trace.events.drain(..) {
            match event {
                // A scan of a string is heard before it is known where the string ends.
                Event::Read(addr, len) => {
                    touches.push(Touch { is_exact: false, ..Touch::read(addr, len) });
                }
                Event::Glanced(addr, len) => touches.push(Touch::read(addr, len)),
                Event::Wrote(addr, len) => touches.push(Touch::write(addr, len)),
                Event::Copied { to, from, len } => {
                    touches.extend([Touch::read(from, len), Touch::write(to, len)]);
                }
                _ => {}
            }
        }
        self.set_tracing(false);
        (result, touches)
    }

    /// [`Self::run_block`], with a record of it.
    #[inline(never)]
    pub(in crate::machine) fn run_traced(
        &mut self,
        block: &Rc<Block>,
        mut first: usize,
        foreign: bool,
    ) -> Result<(), Stop> {
        let inspects = self.code.inspections > 0;
        self.code.inspections -= u32::from(inspects);
        self.recorder.flush_registers();
        self.recorder.listens = false;
        for (index, op) in block.ops.iter().enumerate().skip(first) {
            if inspects {
                self.inspect(op, !foreign);
            }
            let (mut address, mut pin) = (None, None);
            if let Op::Load { base, disp, .. } | Op::Store { base, disp, .. } = *op {
                address = Some(match self.cpu.read(base) {
                    Value::Known(base) => base.wrapping_add(i64::from(disp) as u64),
                    Value::Term(base) => {
                        pin = self.pin_loose(base);
                        self.recorder.ran(block, std::mem::replace(&mut first, index), index);
                        self.recorder.listens = true;
                        SYMBOLIC
                    }
                });
            }
            if let Op::Check { .. } = op {
                self.recorder.ran(block, std::mem::replace(&mut first, index), index);
                self.recorder.listens = true;
            }
            let stepped = match pin {
                None => self.step(op, block, foreign),
                Some(stop) => Err(stop),
            };
            if self.recorder.hashing != Hashing::Nothing {
                self.recorder.ran(block, std::mem::replace(&mut first, index), index);
                let hashing = std::mem::take(&mut self.recorder.hashing);
                self.recorder.trace.events.push(Event::Hashes(hashing, *op));
            }
            if let Err(stop) = stepped {
                self.state.resume = Some(index as u32);
                self.recorder.ran(block, first, index);
                self.recorder.listens = true;
                return Err(stop);
            }
            self.recorder.trace.addresses.extend(address);
            self.recorder.listens = false;
        }
        let ended = self.run_block(block, block.ops.len(), foreign);
        self.recorder.ran(block, first, block.ops.len() + 1);
        self.recorder.listens = true;
        ended
    }
}
