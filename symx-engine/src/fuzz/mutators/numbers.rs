//! Edits to integers and floats.

use super::Mutator;
use crate::fuzz::weighted::Weighted;
use crate::native::tape::IntShape;
use crate::outcome::{Draw, Tape};
use symx_abi::Flavor;

#[derive(Clone, Copy)]
enum Nudge {
    Zero,
    One,
    Small,
}

const NUDGES: Weighted<Nudge, 8> = {
    use Nudge::*;
    Weighted::new(&[(Zero, 4), (One, 3), (Small, 1)])
};

/// Those up to `PowerOfTen` give a likely boundary, which is then nudged.
#[derive(Clone, Copy)]
enum IntEdit {
    Zero,
    Least,
    Greatest,
    PowerOfTwo,
    /// A negated power of two.
    HighBits,
    /// One that the code compares with.
    Constant,
    /// Another of the input's numbers or lengths.
    OtherDraw,
    PowerOfTen,
    Add,
    FlipBit,
    /// Random, with each magnitude about as likely as any other.
    RandomWidth,
    Random,
}

const INT_EDITS: Weighted<IntEdit, 14> = {
    use IntEdit::*;
    Weighted::new(&[
        (Zero, 1),
        (Least, 1),
        (Greatest, 1),
        (PowerOfTwo, 1),
        (HighBits, 1),
        (Constant, 2),
        (OtherDraw, 2),
        (PowerOfTen, 1),
        (Add, 1),
        (FlipBit, 1),
        (RandomWidth, 1),
        (Random, 1),
    ])
};

#[derive(Clone, Copy)]
enum FloatEdit {
    Edge,
    Whole,
    PowerOfTwo,
    /// A fraction of an everyday size.
    Decimal,
    Add,
    Scale,
}

const FLOAT_EDITS: Weighted<FloatEdit, 6> = {
    use FloatEdit::*;
    Weighted::new(&[(Edge, 1), (Whole, 1), (PowerOfTwo, 1), (Decimal, 1), (Add, 1), (Scale, 1)])
};

impl Mutator<'_> {
    /// Zero most of the time, and otherwise a small step either way.
    pub(super) fn nudge(&mut self) -> u64 {
        let size = match NUDGES.choose(self.rng) {
            Nudge::Zero => 0,
            Nudge::One => 1,
            Nudge::Small => self.rng.u64(..1024) >> self.rng.u8(..9),
        };
        if self.rng.bool() { size } else { size.wrapping_neg() }
    }

    pub(super) fn int(&mut self, tape: &Tape, value: u64, shape: IntShape) -> u64 {
        if shape.flavor == Flavor::Char && !self.one_in(4) {
            return self.character().into();
        } else if shape.flavor == Flavor::Float && self.one_in(3) {
            return self.float_near_rounding(tape, shape);
        } else if shape.flavor == Flavor::Float && !self.one_in(3) {
            return shape.float_bits(self.float(shape.float(value)));
        }
        let bits = shape.bits.clamp(1, 64);
        let base = match INT_EDITS.choose(self.rng) {
            IntEdit::Zero => 0,
            IntEdit::Least => shape.low,
            IntEdit::Greatest => shape.high,
            IntEdit::PowerOfTwo => 1 << self.rng.u32(..bits),
            IntEdit::HighBits => u64::MAX << self.rng.u32(..bits),
            IntEdit::Constant => self.constant(),
            IntEdit::OtherDraw => match self.pick(tape) {
                Some(Draw::Int(other)) => *other,
                Some(Draw::Len(len)) => *len as u64,
                Some(Draw::Bytes(bytes)) => bytes.len() as u64,
                _ => value,
            },
            IntEdit::Add => return value.wrapping_add(self.rng.u64(..33)).wrapping_sub(16),
            IntEdit::FlipBit => return value ^ 1 << self.rng.u32(..bits),
            IntEdit::RandomWidth => return self.rng.u64(..) >> (63 - self.rng.u32(..bits)),
            IntEdit::PowerOfTen => 10_u64.pow(self.rng.u32(..=shape.mask().ilog10())),
            IntEdit::Random => return self.rng.u64(..),
        };
        base.wrapping_add(self.nudge())
    }

    /// A float that is hard to round, or whose product or quotient with another draw is: close to a
    /// power of two at some edge of the format.
    fn float_near_rounding(&mut self, tape: &Tape, shape: IntShape) -> u64 {
        let (fraction, greatest) = if shape.bits == 32 { (23, 127) } else { (52, 1023) };
        let edges = [1 - greatest - fraction, 1 - greatest, -fraction, 0, fraction, greatest];
        let edge = edges[self.rng.usize(..edges.len())] + self.rng.i32(-2..=2);
        let other =
            if let Some(&Draw::Int(bits)) = self.pick(tape) { shape.float(bits) } else { 1.0 };
        // In two steps, as the power itself may not be a float.
        let scaled = |float: f64, by: i32| {
            shape.float_bits(float * 2_f64.powi(by / 2) * 2_f64.powi(by - by / 2))
        };
        let bits = match self.rng.u8(..6) {
            0 => scaled(1.0, self.rng.i32(-greatest - fraction..=greatest)),
            1 => scaled(1.0 + self.rng.f64(), self.rng.i32(-greatest - fraction..=greatest)),
            2 => scaled(1.0 + self.rng.f64(), edge),
            3 => scaled(other, edge),
            _ => scaled(other.recip(), edge),
        };
        bits.wrapping_add(self.nudge()) ^ u64::from(self.one_in(4)) << (shape.bits.clamp(1, 64) - 1)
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
        let magnitude = match FLOAT_EDITS.choose(self.rng) {
            FloatEdit::Edge => EDGES[self.rng.usize(..EDGES.len())],
            FloatEdit::Whole => f64::from(self.rng.u16(..) >> self.rng.u8(..16)),
            FloatEdit::PowerOfTwo => 2_f64.powi(self.rng.i32(-8..=64)),
            FloatEdit::Decimal => self.rng.f64() * 10_f64.powi(self.rng.i32(-3..10)),
            FloatEdit::Add => return value + self.nudge() as i64 as f64,
            FloatEdit::Scale => return value * self.rng.f64() * 2.0,
        };
        if self.one_in(3) { -magnitude } else { magnitude }
    }
}
