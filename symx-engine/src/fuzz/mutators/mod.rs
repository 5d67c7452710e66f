//! Edits to a tape that respect the types of its draws.
//!
//! Each kind of edit is a variant of an enum, with its weight in a table beside it. An edit need not
//! keep a value within its bounds, as the tape's reader fits it to them.

mod items;
mod local;
mod numbers;
mod pieces;
mod strings;

use super::corpus::Input;
use super::dictionary::Dictionary;
use super::fix::Fix;
use crate::native::tape::Shape;
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::{
    CHANGE_ALL_PERIOD, FIX_PERIOD, MAX_CHANGED_DRAWS, MAX_EXTRA_ITEMS, REARRANGE_PERIOD,
};
use fastrand::Rng;

pub struct Mutator<'a> {
    pub rng: &'a mut Rng,
    pub dictionary: &'a Dictionary,
    /// What the code that the parent was the first to reach compares with.
    pub hints: &'a Dictionary,
    /// What a study of the parent has come up with.
    pub fixes: &'a [Fix],
    /// Another input, to take parts from.
    pub other: &'a Input,
}

/// An input for a test whose draws are not known yet.
pub fn from_nothing(rng: &mut Rng) -> Tape {
    let mut tape = Tape::new();
    for _ in 0..8 {
        let text = (0..rng.usize(..8)).map(|_| rng.u8(..0x80)).collect();
        tape.extend([Draw::Int(rng.u64(..)), Draw::Choice(rng.usize(..4))]);
        tape.extend([Draw::Len(rng.usize(..4)), Draw::Bytes(text)]);
    }
    tape
}

impl<'a> Mutator<'a> {
    pub fn mutant(&mut self, (parent, layout): &Input) -> Tape {
        let shapes = &layout.shapes;
        let mut tape = parent.clone();
        if shapes.is_empty() {
            return from_nothing(self.rng);
        }
        while self.one_in(FIX_PERIOD)
            && let Some(fix) = self.pick(self.fixes)
        {
            fix.apply(&mut tape);
        }
        let rearranges = !layout.items.is_empty() && self.one_in(REARRANGE_PERIOD);
        if rearranges && self.rng.bool() {
            // The items are all that changes.
        } else if self.one_in(CHANGE_ALL_PERIOD) {
            for (at, &shape) in shapes.iter().enumerate().take(MAX_CHANGED_DRAWS) {
                self.change(&mut tape, at, shape);
            }
        } else {
            // One, two, four or eight changes, and most often one.
            for _ in 0..1 << self.rng.u8(..4).saturating_sub(self.rng.u8(..3)) {
                let at = self.rng.usize(..shapes.len());
                self.change(&mut tape, at, shapes[at]);
            }
        }
        // This comes last, as it moves draws away from their shapes.
        if rearranges {
            self.rearrange(&mut tape, layout);
        }
        tape
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<'b, T>(&mut self, from: &'b [T]) -> Option<&'b T> {
        (!from.is_empty()).then(|| &from[self.rng.usize(..from.len())])
    }

    /// The parent's own hints half of the time, as they tell what its path tested.
    fn source(&mut self, has: fn(&Dictionary) -> bool) -> &'a Dictionary {
        if has(self.hints) && self.rng.bool() { self.hints } else { self.dictionary }
    }

    fn constant(&mut self) -> u64 {
        let source = self.source(|hints| !hints.constants.is_empty());
        self.pick(&source.constants).copied().unwrap_or_else(|| self.rng.u64(..128))
    }

    /// A number from one of the code's sorted tables.
    fn table_entry(&mut self) -> Option<u32> {
        let source = self.source(|hints| !hints.tables.is_empty());
        let table = self.pick(&source.tables)?;
        self.pick(table.as_chunks().0).map(|&word| u32::from_le_bytes(word))
    }

    fn token(&mut self) -> Option<&'a [u8]> {
        let source = self.source(|hints| !hints.tokens.is_empty());
        self.pick(&source.tokens).map(Vec::as_slice)
    }

    fn change(&mut self, tape: &mut Tape, at: usize, shape: Shape) {
        tape[at] = match (&tape[at], shape) {
            (&Draw::Int(value), Shape::Int(shape)) => Draw::Int(self.int(tape, value, shape)),
            (Draw::Bytes(_), Shape::Bytes { max, text, .. }) if !self.one_in(3) => {
                let Draw::Bytes(bytes) = &mut tape[at] else { return };
                return self.edit_locally(bytes, max, text);
            }
            (Draw::Bytes(bytes), Shape::Bytes { min, max, text }) => {
                Draw::Bytes(self.string(tape, bytes.clone(), min..=max, text))
            }
            (_, Shape::Choice { count }) => Draw::Choice(self.rng.usize(..count.max(1))),
            (_, Shape::Len { min, max }) => {
                Draw::Len(self.rng.usize(min..=max.min(min + MAX_EXTRA_ITEMS)))
            }
            _ => return,
        };
    }
}
