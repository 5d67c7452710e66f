//! Runs a thread under a [`Watcher`], which sees every access and may stop it before any instruction.

use super::heap::Heap;
use super::{Machine, Need, Stop, Value};
use crate::ir::{Addr, Block, Op, Slot};

/// Some bytes that are read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub addr: Addr,
    pub len: u64,
    pub writes: bool,
    /// False if only some of the bytes may be.
    pub is_exact: bool,
}

impl Touch {
    pub fn read(addr: Addr, len: u64) -> Self {
        Self { addr, len, writes: false, is_exact: true }
    }

    pub fn write(addr: Addr, len: u64) -> Self {
        Self { addr, len, writes: true, is_exact: true }
    }

    /// Whether the order of the two matters.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.addr < other.addr.offset(other.len)
            && other.addr < self.addr.offset(self.len)
    }
}

/// An error from either method stops the machine just before the block or the access.
pub trait Watcher {
    /// The block is about to start, or with `m.state.resume` to go on.
    fn enter(&mut self, m: &mut Machine, block: &Block) -> Result<(), Stop>;

    /// Operation `index` of the block is about to load, or to store `stored`.
    fn access(
        &mut self,
        m: &mut Machine,
        place: (&Block, usize),
        touch: Touch,
        stored: Option<Value>,
    ) -> Result<(), Stop>;
}

/// Where in its block a thread has stopped.
#[derive(Clone, Default, PartialEq)]
pub struct Position {
    resume: Option<u32>,
    temporaries: Vec<Value>,
}

impl Position {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.temporaries.iter().copied()
    }
}

impl Machine {
    /// As [`Self::run`], with no translated code. The path forks on each symbolic address that may
    /// lie in writable memory.
    pub fn run_watched(&mut self, until: u64, watcher: &mut impl Watcher) -> Stop {
        let mut flags_dropped = false;
        loop {
            let entry = self.code.entry(self.state.pc);
            let block = &*entry.block;
            if self.state.resume.is_none() {
                if let Some(intercept) = entry.intercept.get() {
                    return Stop::Intercept(intercept);
                } else if flags_dropped && block.reads_flags {
                    return Stop::unsupported("flags that stay live across a call or return");
                } else if self.steps >= until {
                    return Stop::Paused;
                }
            }
            if let Err(stop) = watcher.enter(self, block) {
                return stop;
            }
            let first = self.state.resume.take().unwrap_or_else(|| {
                self.code.visit(&entry);
                self.steps += block.marks.len() as u64;
                0
            });
            self.came_from = block.start;
            for (index, op) in block.ops.iter().enumerate().skip(first as usize) {
                let watched = match self.touch_of(op) {
                    Ok(Some((touch, stored))) => {
                        watcher.access(self, (block, index), touch, stored)
                    }
                    other => other.map(drop),
                };
                if let Err(stop) = watched.and_then(|()| self.step(op, block, entry.foreign)) {
                    self.state.resume = Some(index as u32);
                    return stop;
                }
            }
            if let Err(stop) = self.run_block(block, block.ops.len(), entry.foreign) {
                return stop;
            }
            self.state.answers.clear();
            flags_dropped = block.drops_flags();
        }
    }

    /// Runs the rest of the instruction within which the thread has stopped, and adds its accesses.
    pub fn finish_instruction(&mut self, touches: &mut Vec<Touch>) -> Result<(), Stop> {
        let entry = self.code.entry(self.state.pc);
        let (block, first) = (&*entry.block, self.state.resume.unwrap_or_default() as usize);
        let is_same = |index: &usize| block.addr_of(*index) == block.addr_of(first);
        for index in (first..block.ops.len()).take_while(is_same) {
            let touch = self.touch_of(&block.ops[index])?;
            self.step(&block.ops[index], block, entry.foreign)?;
            touches.extend(touch.map(|(touch, _)| touch));
            self.state.resume = Some(index as u32 + 1);
        }
        Ok(())
    }

    /// What an operation accesses, and what it stores.
    #[inline(always)]
    fn touch_of(&mut self, op: &Op) -> Result<Option<(Touch, Option<Value>)>, Stop> {
        let (width, base, disp, stored) = match *op {
            Op::Load { w, base, disp, .. } => (w, base, disp, None),
            Op::Store { w, base, disp, a } => (w, base, disp, Some(self.cpu.read(a))),
            _ => return Ok(None),
        };
        let disp = i64::from(disp) as u64;
        let base = match self.cpu.read(base) {
            Value::Known(base) => base,
            base if self.is_in_a_table(base, disp) => return Ok(None),
            base => self.concrete(base, Need::Exact)?,
        };
        let (addr, len) = (Addr(base).offset(disp), width.bytes() as u64);
        Ok(Some((Touch { addr, len, writes: stored.is_some(), is_exact: true }, stored)))
    }

    #[cold]
    fn is_in_a_table(&mut self, base: Value, disp: u64) -> bool {
        let (low, high) = self.range(base);
        let region = self.image.region(Addr(low).offset(disp));
        region.is_some_and(|it| !it.writable && high - low < it.end.0 - low.wrapping_add(disp))
    }

    pub fn position(&mut self) -> Position {
        let slots = Slot::REGISTERS as u16..self.slots_in_use();
        let temporaries = slots.map(|slot| self.cpu.get(Slot(slot))).collect();
        Position { resume: self.state.resume, temporaries }
    }

    /// Follows a jump to the block's start.
    pub fn set_position(&mut self, position: &Position) {
        self.state.resume = position.resume;
        for (slot, value) in (Slot::REGISTERS as u16..).zip(position.values()) {
            self.cpu.set(Slot(slot), value);
        }
    }

    /// The most bytes that the live heap block which starts at `start` has.
    pub fn live_size(&self, start: Addr) -> Option<u64> {
        let block = self.state.memory.heap.block(start).filter(|_| Heap::spans(start))?;
        (block.live && block.start == start).then_some(block.most)
    }
}
