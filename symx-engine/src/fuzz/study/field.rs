//! Numbers that an input holds, as their influence on a comparison reveals them.
//!
//! If one byte moves an operand by 3 and the next by 768, the two are a little-endian number that
//! the code multiplies by 3. Ratios of 10 show decimal text, and those of 64 and 128 show UTF-8 and
//! varints. Such a field can be solved for, whatever was added to it on the way.

use super::influence::Cell;
use crate::fuzz::corpus::Input;
use crate::fuzz::fix::{self, Bytes, Fix};
use crate::native::tape::Shape;
use crate::outcome::Draw;
use crate::tuning::fuzz::MAX_GROWTH;

const BASES: [i64; 4] = [256, 10, 128, 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub first: Cell,
    pub len: usize,
    pub base: i64,
    pub is_big_endian: bool,
    /// What one more in the field adds to the operand.
    pub unit: i64,
}

/// Groups cells, which come in order and with their slopes.
pub fn fields(slopes: impl Iterator<Item = (Cell, i64)>) -> Vec<Field> {
    let mut all: Vec<Field> = Vec::new();
    let mut previous = 0;
    for (cell, slope) in slopes.filter(|&(_, slope)| slope != 0) {
        if !all.last_mut().is_some_and(|field| field.take_in(cell, [previous, slope])) {
            all.push(Field { first: cell, len: 1, base: 256, is_big_endian: false, unit: slope });
        }
        previous = slope;
    }
    all
}

impl Field {
    fn take_in(&mut self, cell: Cell, [previous, slope]: [i64; 2]) -> bool {
        let Cell::Byte(draw, at) = self.first else { return false };
        let formats = BASES.into_iter().flat_map(|base| [(base, false), (base, true)]);
        let mut formats =
            formats.filter(|&it| self.len == 1 || it == (self.base, self.is_big_endian));
        let format = formats.find(|&(base, is_big_endian)| match is_big_endian {
            true => slope.checked_mul(base) == Some(previous),
            false => previous.checked_mul(base) == Some(slope) && base != 10,
        });
        let Some(format) = format.filter(|_| cell == Cell::Byte(draw, at + self.len)) else {
            return false;
        };
        (self.base, self.is_big_endian) = format;
        self.len += 1;
        self.unit = if self.is_big_endian { slope } else { self.unit };
        true
    }

    fn bytes<'a>(&self, (tape, _): &'a Input) -> &'a [u8] {
        let Cell::Byte(draw, at) = self.first else { return &[] };
        if let Draw::Bytes(bytes) = &tape[draw] { &bytes[at..at + self.len] } else { &[] }
    }

    /// Itself, and if it is a single digit, the decimal number that it may be as well.
    pub fn readings(self, input: &Input) -> impl Iterator<Item = Self> + use<> {
        let is_digit = matches!(self.bytes(input), [b'0'..=b'9']);
        [self].into_iter().chain(is_digit.then_some(Self { base: 10, ..self }))
    }

    /// The index of each digit, from the least significant.
    fn digits(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.len).map(|at| if self.is_big_endian { self.len - 1 - at } else { at })
    }

    pub fn value(&self, input: &Input) -> i128 {
        let (Cell::Byte(draw, _) | Cell::Number(draw) | Cell::Length(draw)) = self.first;
        let (bytes, base) = (self.bytes(input), i128::from(self.base));
        let digit =
            |at: usize| i128::from(if base == 10 { bytes[at] & 15 } else { bytes[at] }) % base;
        match (self.first, &input.0[draw]) {
            (Cell::Byte(..), _) => self.digits().rev().fold(0, |sum, at| sum * base + digit(at)),
            (_, Draw::Bytes(bytes)) => bytes.len() as i128,
            (_, &Draw::Int(value)) => value.into(),
            (_, &(Draw::Len(count) | Draw::Choice(count))) => count as i128,
        }
    }

    /// Adds the edits that may give it this value, which an operand of `bits` is to see.
    pub fn set(&self, input: &Input, value: i128, bits: u32, fixes: &mut impl FnMut(Fix)) {
        let (old, wrapped) = (self.value(input), value as u64 & u64::MAX >> (64 - bits));
        match self.first {
            _ if value == old => {}
            Cell::Number(draw) => fixes(Fix::Number { draw, value: value as u64 }),
            Cell::Length(draw) => {
                if let Shape::Bytes { max, .. } = input.1.shapes[draw]
                    && (0..=(max as i128).min(old + MAX_GROWTH as i128)).contains(&value)
                {
                    fixes(Fix::Bytes {
                        draw,
                        at: value as usize,
                        len: old as usize,
                        new: Bytes::new(),
                    });
                }
            }
            Cell::Byte(draw, at) => {
                let fits = |value: i128| {
                    value >= 0 && value < i128::from(self.base).saturating_pow(self.len as u32)
                };
                if self.base == 10 {
                    let value = if value < 0 { wrapped.into() } else { value };
                    let new = format!("{value:0width$}", width = self.len).as_bytes().into();
                    fixes(Fix::Bytes { draw, at, len: self.len, new });
                } else if let Some(value) = [value, wrapped.into()].into_iter().find(|&it| fits(it))
                {
                    fixes(Fix::overwrite(draw, at, &self.with_digits(input, value)));
                } else if matches!(input.1.shapes[draw], Shape::Bytes { text: true, .. }) {
                    if let Some(character) = u32::try_from(value).ok().and_then(char::from_u32) {
                        let new = character.encode_utf8(&mut [0; 4]).as_bytes().into();
                        fixes(Fix::Bytes { draw, at, len: self.len, new });
                    }
                } else if self.base == 256 {
                    self.widened(wrapped, fixes);
                }
            }
        }
    }

    /// The bits of each byte above its digit stay.
    fn with_digits(&self, input: &Input, mut value: i128) -> Bytes {
        let (mut new, mask) = (Bytes::from_slice(self.bytes(input)), (self.base - 1) as u8);
        for at in self.digits() {
            new[at] = new[at] & !mask | value as u8 & mask;
            value /= i128::from(self.base);
        }
        new
    }

    /// A change to a high byte often fails an earlier check, so a field may be wider than it seems.
    fn widened(&self, value: u64, fixes: &mut impl FnMut(Fix)) {
        let Cell::Byte(draw, at) = self.first else { return };
        let len = (value.max(1).ilog2() as usize / 8 + 1).max(self.len).min(8);
        if !self.is_big_endian {
            fixes(Fix::overwrite(draw, at, &fix::encode(value, len, false)));
        }
        if let Some(start) =
            (at + self.len).checked_sub(len).filter(|_| self.is_big_endian || self.len == 1)
        {
            fixes(Fix::overwrite(draw, start, &fix::encode(value, len, true)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::native::tape::Layout;

    /// The bytes once the one field with these slopes, from the second byte on, has the value.
    fn solved(bytes: &[u8], slopes: &[i64], value: i128) -> Vec<Vec<u8>> {
        let shapes = vec![Shape::Bytes { min: 0, max: 64, text: false }];
        let input = (vec![Draw::Bytes(bytes.into())], Layout { shapes, items: Vec::new() });
        let cells = slopes.iter().enumerate().map(|(at, &slope)| (Cell::Byte(0, at + 1), slope));
        let [field] = fields(cells)[..] else { panic!("{slopes:?} is not one field") };
        let mut all = Vec::new();
        field.set(&input, value, 32, &mut |fix| {
            let mut tape = input.0.clone();
            fix.apply(&mut tape);
            let Draw::Bytes(bytes) = tape.remove(0) else { unreachable!() };
            all.push(bytes);
        });
        all
    }

    #[test]
    fn each_encoding_is_recognized_and_written() {
        assert_eq!(solved(b"<..>", &[3, 768], 0x0102), [b"<\x02\x01>"]);
        assert_eq!(solved(b"<..>", &[-256, -1], 0x0102), [b"<\x01\x02>"]);
        assert_eq!(solved(b"<12>", &[10, 1], 1000), [b"<1000>"]);
        assert_eq!(solved(b"<\x81\x01>", &[1, 128], 300), [b"<\xac\x02>"]);
        assert_eq!(solved(b"<.>", &[1], 0x0102), [b"<\x02\x01", b"\x01\x02>"]);
    }
}
