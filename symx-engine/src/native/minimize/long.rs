//! Edits that make a whole stretch of a long input plain at once.

use crate::native::tape::{Layout, Shape};
use crate::outcome::{Draw, Tape};
use std::ops::Range;
use symx_abi::Flavor;

/// How many draws and bytes a tape has.
pub fn size(tape: &[Draw]) -> usize {
    tape.iter().map(|draw| if let Draw::Bytes(bytes) = draw { bytes.len() } else { 1 }).sum()
}

/// Gives each number among these draws its plainest value.
pub fn clear_numbers(tape: &mut Tape, layout: &Layout, run: Range<usize>) {
    for (draw, shape) in tape.iter_mut().zip(&layout.shapes).take(run.end).skip(run.start) {
        if let (Draw::Int(value), Shape::Int(shape)) = (draw, shape) {
            let plain = if shape.flavor == Flavor::Char { 'a'.into() } else { 0 };
            *value = if shape.allows(plain) { plain } else { shape.low };
        }
    }
}

/// The same for some bytes of one draw. Of text, only whole characters are replaced.
pub fn clear_bytes(tape: &mut Tape, at: usize, text: bool, run: Range<usize>) {
    let Some(Draw::Bytes(bytes)) = tape.get_mut(at) else { return };
    let next_character = |from: usize| {
        let is_start = |&at: &usize| !text || bytes[at] & 0xc0 != 0x80;
        (from..bytes.len()).find(is_start).unwrap_or(bytes.len())
    };
    let whole = next_character(run.start)..next_character(run.end);
    bytes[whole].fill(if text { b'a' } else { 0 });
}
