//! The shape that `regex` gives to text or bytes.

use crate::Slice;

/// A deterministic automaton over bytes. The macro builds it, so all of it is constant data.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Automaton {
    /// The class of each byte. No state tells the bytes of one class apart.
    pub classes: &'static [u8; 256],
    /// For each state, its successor on each class, as two bytes with the low one first.
    pub successors: Slice<'static, u8>,
    /// For each state, 1 if a match may end there.
    pub accepting: Slice<'static, u8>,
}

impl Automaton {
    /// The state from which nothing matches.
    pub const DEAD: usize = 0;
    pub const START: usize = 1;

    pub fn states(&self) -> usize {
        self.accepting.get().len()
    }

    pub fn class_count(&self) -> usize {
        self.successors.get().len() / 2 / self.states()
    }

    pub fn accepts(&self, state: usize) -> bool {
        self.accepting.get()[state] != 0
    }

    pub fn after_class(&self, state: usize, class: usize) -> usize {
        let (at, table) = (2 * (state * self.class_count() + class), self.successors.get());
        u16::from_le_bytes([table[at], table[at + 1]]).into()
    }

    pub fn after(&self, state: usize, byte: u8) -> usize {
        self.after_class(state, self.classes[usize::from(byte)].into())
    }

    pub fn matches(&self, bytes: &[u8]) -> bool {
        self.accepts(bytes.iter().fold(Self::START, |state, &byte| self.after(state, byte)))
    }
}
