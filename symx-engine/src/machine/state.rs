//! Everything that differs between two paths.

use super::Value;
use super::memory::Memory;
use super::observers::Observer;
use crate::expr::Term;
use crate::ir::{Addr, Slot};
use crate::solver::Path;

/// The slots that outlive a block.
#[derive(Clone, PartialEq, Eq)]
pub struct Registers {
    pub(super) numbers: [u64; Slot::REGISTERS],
    /// Where there is a term, the number means nothing.
    pub(super) terms: [Option<Term>; Slot::REGISTERS],
}

impl Default for Registers {
    fn default() -> Self {
        Self { numbers: [0; Slot::REGISTERS], terms: [None; Slot::REGISTERS] }
    }
}

impl Registers {
    pub fn get(&self, slot: Slot) -> Value {
        self.terms[slot.index()].map_or(Value::Known(self.numbers[slot.index()]), Value::Term)
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        (self.numbers[slot.index()], self.terms[slot.index()]) = match value {
            Value::Known(number) => (number, None),
            Value::Term(term) => (0, Some(term)),
        };
    }
}

/// A call that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Frame {
    pub returns_to: Addr,
    /// Where the return address is on the stack.
    pub slot: Addr,
}

/// The guest at one point of one path, or of several merged paths.
#[derive(Clone, Default)]
pub struct State {
    /// The start of the current block.
    pub pc: Addr,
    /// The operation to try again, if the state stopped inside the block.
    pub resume: Option<u32>,
    pub registers: Registers,
    /// The outermost call first.
    pub frames: Vec<Frame>,
    pub path: Path,
    /// The explorer's answers to the questions of the current operation.
    pub answers: Vec<(Term, u64)>,
    pub(super) temporaries: Vec<Value>,
    pub(super) memory: Memory,
}

impl State {
    /// Calls `visit` with every term in the registers and in memory, but not those of the path.
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { pc: _, resume: _, frames: _, path: _, registers, answers, temporaries, memory } =
            self;
        let Memory { pages, heap, observers, mappings: _, mapped_end: _ } = memory;
        let Registers { numbers: _, terms } = registers;
        terms.iter().flatten().for_each(|&term| visit(term));
        answers.iter().for_each(|&(term, _)| visit(term));
        for value in temporaries {
            if let Value::Term(term) = value {
                visit(*term);
            }
        }
        pages.each(&mut |_, page| page.terms().for_each(|(_, term)| visit(term)));
        heap.each_term(visit);
        observers.each_term(visit);
    }

    /// Names a part in which `later` differs, other than the path and the contents of memory.
    pub fn first_change(&self, later: &Self) -> Option<&'static str> {
        let Self { pc, resume, registers, frames, temporaries, memory, path: _, answers: _ } = self;
        let Memory { heap, mappings, mapped_end, pages: _, observers: _ } = memory;
        let mut slots = (0..Slot::REGISTERS as u16).map(Slot);
        let parts = [
            ("the position", (*pc, *resume, frames) == (later.pc, later.resume, &later.frames)),
            ("a register", slots.all(|slot| registers.get(slot) == later.registers.get(slot))),
            ("a temporary", *temporaries == later.temporaries),
            ("the heap's blocks", heap.agrees_with(&later.memory.heap)),
            ("the mappings", *mappings == later.memory.mappings),
            ("the mappings", *mapped_end == later.memory.mapped_end),
        ];
        parts.into_iter().find(|&(_, is_same)| !is_same).map(|(part, _)| part)
    }
}
