//! Edits to a tape that respect the types of its draws. Byte strings are in [`super::strings`].

use super::dictionary::Dictionary;
use crate::native::tape::{IntShape, Layout, Shape};
use crate::outcome::{Draw, Tape};
use fastrand::Rng;
use symx_abi::Flavor;

pub struct Mutator<'a> {
    pub rng: &'a mut Rng,
    pub dictionary: &'a Dictionary,
    /// What the code that the parent was the first to reach compares with.
    pub hints: &'a Dictionary,
    /// Another input, to take parts from.
    pub other: &'a Tape,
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
    pub fn mutant(&mut self, parent: &Tape, layout: &Layout) -> Tape {
        let shapes = &layout.shapes;
        let mut tape = parent.clone();
        if shapes.is_empty() {
            return from_nothing(self.rng);
        }
        if self.one_in(8) {
            for (at, &shape) in shapes.iter().enumerate().take(256) {
                self.change(&mut tape, at, shape);
            }
        } else {
            for _ in 0..1 << self.rng.u8(..3).saturating_sub(self.rng.u8(..2)) {
                let at = self.rng.usize(..shapes.len());
                self.change(&mut tape, at, shapes[at]);
            }
        }
        // This comes last, as it moves draws away from their shapes.
        if !layout.items.is_empty() && self.one_in(4) {
            self.rearrange(&mut tape, layout);
        }
        tape
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<'b, T>(&mut self, from: &'b [T]) -> Option<&'b T> {
        (!from.is_empty()).then(|| &from[self.rng.usize(..from.len())])
    }

    /// The parent's own hints half of the time, as they tell what its path tested.
    fn source(&mut self, has: fn(&Dictionary) -> bool) -> &'a Dictionary {
        if has(self.hints) && self.rng.bool() { self.hints } else { self.dictionary }
    }

    pub fn constant(&mut self) -> u64 {
        let source = self.source(|hints| !hints.constants.is_empty());
        self.pick(&source.constants).copied().unwrap_or_else(|| self.rng.u64(..128))
    }

    /// A number from one of the code's sorted tables.
    pub fn table_entry(&mut self) -> Option<u32> {
        let source = self.source(|hints| !hints.tables.is_empty());
        let table = self.pick(&source.tables)?;
        self.pick(table.as_chunks().0).map(|&word| u32::from_le_bytes(word))
    }

    pub fn token(&mut self) -> Option<&'a [u8]> {
        let source = self.source(|hints| !hints.tokens.is_empty());
        self.pick(&source.tokens).map(Vec::as_slice)
    }

    fn change(&mut self, tape: &mut Tape, at: usize, shape: Shape) {
        tape[at] = match (&tape[at], shape) {
            (&Draw::Int(value), Shape::Int(shape)) => Draw::Int(self.int(tape, value, shape)),
            (Draw::Bytes(bytes), Shape::Bytes { min, max, text }) => {
                Draw::Bytes(self.string(tape, bytes.clone(), min..=max, text))
            }
            (_, Shape::Choice { count }) => Draw::Choice(self.rng.usize(..count.max(1))),
            (_, Shape::Len { min, max }) => Draw::Len(self.rng.usize(min..=max.min(min + 64))),
            _ => return,
        };
    }

    /// Removes, repeats or swaps items of a collection.
    fn rearrange(&mut self, tape: &mut Tape, layout: &Layout) {
        let items = &layout.items;
        let (Some(item), Some(other)) = (self.pick(items), self.pick(items)) else { return };
        let Draw::Len(len) = tape[item.len_at] else { return };
        let source = if other.len_at == item.len_at { other } else { item };
        let copy = tape[source.draws.clone()].to_vec();
        let (len, replaced, copy) = match self.rng.u8(..3) {
            0 => (len.saturating_sub(1), item.draws.clone(), Vec::new()),
            1 => (len + 1, item.draws.start..item.draws.start, copy),
            _ => (len, item.draws.clone(), copy),
        };
        tape[item.len_at] = Draw::Len(len);
        tape.splice(replaced, copy);
    }

    /// Zero most of the time, and otherwise a small step either way.
    pub fn nudge(&mut self) -> u64 {
        let size = match self.rng.u8(..8) {
            0..4 => 0,
            4..7 => 1,
            _ => self.rng.u64(..1024) >> self.rng.u8(..9),
        };
        if self.rng.bool() { size } else { size.wrapping_neg() }
    }

    fn int(&mut self, tape: &Tape, value: u64, shape: IntShape) -> u64 {
        if shape.flavor == Flavor::Char && !self.one_in(4) {
            return self.character().into();
        } else if shape.flavor == Flavor::Float && !self.one_in(3) {
            return shape.float_bits(self.float(shape.float(value)));
        }
        let bits = shape.bits.clamp(1, 64);
        let base = match self.rng.u8(..14) {
            0 => 0,
            1 => shape.low,
            2 => shape.high,
            3 => 1 << self.rng.u32(..bits),
            4 => u64::MAX << self.rng.u32(..bits),
            5 | 6 => self.constant(),
            7 | 8 => match self.pick(tape) {
                Some(Draw::Int(other)) => *other,
                Some(Draw::Len(len)) => *len as u64,
                Some(Draw::Bytes(bytes)) => bytes.len() as u64,
                _ => value,
            },
            9 => return value.wrapping_add(self.rng.u64(..33)).wrapping_sub(16),
            10 => return value ^ 1 << self.rng.u32(..bits),
            11 => return self.rng.u64(..) >> (63 - self.rng.u32(..bits)),
            12 => 10_u64.pow(self.rng.u32(..=shape.mask().ilog10())),
            _ => return self.rng.u64(..),
        };
        base.wrapping_add(self.nudge())
    }

    fn float(&mut self, value: f64) -> f64 {
        const EDGES: [f64; 10] = [
            0.0,
            0.5,
            1.0,
            f64::NAN,
            f64::INFINITY,
            f64::MAX,
            f64::MIN_POSITIVE,
            f32::MAX as f64,
            f32::MIN_POSITIVE as f64,
            f64::EPSILON,
        ];
        let magnitude = match self.rng.u8(..6) {
            0 => EDGES[self.rng.usize(..EDGES.len())],
            1 => f64::from(self.rng.u16(..) >> self.rng.u8(..16)),
            2 => 2_f64.powi(self.rng.i32(-8..=64)),
            3 => self.rng.f64() * 10_f64.powi(self.rng.i32(-3..10)),
            4 => return value + self.nudge() as i64 as f64,
            _ => return value * self.rng.f64() * 2.0,
        };
        if self.one_in(3) { -magnitude } else { magnitude }
    }
}
