//! Finds which parts of an input each comparison depends on, by changing one part at a time.

use crate::fuzz::corpus::Input;
use crate::fuzz::observers::Comparison;
use crate::native::tape::Shape;
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::{MAX_CELLS, STUDIED_HEAD};
use fastrand::Rng;

/// A part of an input that can change on its own. Each names its draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Byte(usize, usize),
    /// An integer, or the count of a collection's items.
    Number(usize),
    /// That of a string.
    Length(usize),
}

impl Cell {
    pub fn to_word(self) -> u64 {
        match self {
            Self::Byte(draw, at) => (draw as u64) << 32 | (at as u64 + 2),
            Self::Number(draw) => (draw as u64) << 32,
            Self::Length(draw) => (draw as u64) << 32 | 1,
        }
    }

    pub fn from_word(word: u64) -> Self {
        let draw = (word >> 32) as usize;
        match word as u32 {
            0 => Self::Number(draw),
            1 => Self::Length(draw),
            at => Self::Byte(draw, at as usize - 2),
        }
    }

    /// The input with this cell one up or one down, and which.
    pub fn nudged(self, (tape, layout): &Input) -> Option<(Tape, i64)> {
        let (Self::Byte(draw, _) | Self::Number(draw) | Self::Length(draw)) = self;
        let mut tape = tape.clone();
        let is_up = match (self, &mut tape[draw], layout.shapes[draw]) {
            (Self::Byte(_, at), Draw::Bytes(bytes), _) => {
                bytes[at] ^= 1;
                bytes[at] & 1 == 1
            }
            (_, Draw::Bytes(bytes), Shape::Bytes { max, .. }) if bytes.len() < max => {
                bytes.push(0);
                true
            }
            (_, Draw::Bytes(bytes), _) => bytes.pop().is_none(),
            (_, Draw::Int(value), Shape::Int(shape)) => {
                let is_up = *value != shape.high & shape.mask();
                *value = value.wrapping_add_signed(if is_up { 1 } else { -1 });
                is_up
            }
            (_, Draw::Len(len), Shape::Len { max, .. }) if *len < max => {
                *len += 1;
                true
            }
            _ => return None,
        };
        Some((tape, if is_up { 1 } else { -1 }))
    }
}

/// The cells to study, in order. Of a large input these are its head and one more stretch.
pub fn cells((tape, layout): &Input, rng: &mut Rng) -> Vec<Cell> {
    let mut cells = Vec::new();
    for (draw, (value, shape)) in tape.iter().zip(&layout.shapes).enumerate() {
        match (value, shape) {
            (Draw::Bytes(bytes), Shape::Bytes { min, max, .. }) => {
                cells.extend((min < max).then_some(Cell::Length(draw)));
                cells.extend((0..bytes.len()).map(|at| Cell::Byte(draw, at)));
            }
            (Draw::Int(_) | Draw::Len(_), _) => cells.push(Cell::Number(draw)),
            _ => {}
        }
    }
    if let Some(excess) = cells.len().checked_sub(MAX_CELLS) {
        cells.drain(STUDIED_HEAD..STUDIED_HEAD + rng.usize(..=excess));
        cells.truncate(MAX_CELLS);
    }
    cells
}

/// How the operands of one logged comparison move when a cell goes up by one.
#[derive(Clone, Copy, Debug)]
pub struct Influence {
    /// The comparison's index in the log.
    pub index: usize,
    pub cell: Cell,
    pub slopes: [i64; 2],
}

/// A difference of operands, as a number with a sign.
pub fn signed(difference: u64, bits: u32) -> i64 {
    (difference << (64 - bits)) as i64 >> (64 - bits)
}

/// The comparisons whose operands differ, up to where the two runs part.
pub fn changes<'a>(
    base: &'a [Comparison],
    other: &'a [Comparison],
) -> impl Iterator<Item = (usize, [i64; 2])> {
    let shared = base.iter().zip(other).take_while(|(a, b)| a.site() == b.site());
    shared.enumerate().filter(|(_, (a, b))| a != b).filter_map(|(index, (a, b))| {
        // Addresses differ from run to run.
        let is_address = |it: u64| (1 << 40..1 << 47).contains(&it);
        let (old, new) = (a.operands(), b.operands());
        let moves = [0, 1].map(|side| signed(new[side].wrapping_sub(old[side]), a.bits()));
        (moves != [0, 0] && !old.into_iter().all(is_address)).then_some((index, moves))
    })
}
