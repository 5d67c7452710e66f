//! What is put into byte strings and text.

use super::Mutator;
use crate::fuzz::weighted::Weighted;
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::MAX_GROWTH;

/// Characters that text handling gets wrong: every UTF-8 length, white space beyond ASCII, marks
/// with no width, and letters whose other case has another length.
const AWKWARD: [char; 16] = [
    'é',
    'ß',
    'İ',
    '\u{80}',
    '\u{a0}',
    '\u{301}',
    '\u{7ff}',
    '٣',
    '€',
    '中',
    '\u{200b}',
    '\u{2028}',
    '\u{feff}',
    '\u{ffff}',
    '😀',
    char::MAX,
];

#[derive(Clone, Copy)]
enum Character {
    /// One that the code compares with.
    Constant,
    Digit,
    Letter,
    Printable,
    Ascii,
    Any,
    Awkward,
}

const CHARACTERS: Weighted<Character, 48> = {
    use Character::*;
    Weighted::new(&[
        (Constant, 16),
        (Digit, 8),
        (Letter, 4),
        (Printable, 8),
        (Ascii, 4),
        (Any, 1),
        (Awkward, 7),
    ])
};

#[derive(Clone, Copy)]
enum Byte {
    Random,
    Edge,
    Constant,
    Character,
}

const BYTES: Weighted<Byte, 4> = {
    use Byte::*;
    Weighted::new(&[(Random, 1), (Edge, 1), (Constant, 1), (Character, 1)])
};

#[derive(Clone, Copy)]
enum Limit {
    Constant,
    PowerOfTwo,
    PowerOfTen,
    /// The greatest value of an integer type.
    OfType,
}

const LIMITS: Weighted<Limit, 6> = {
    use Limit::*;
    Weighted::new(&[(Constant, 2), (PowerOfTwo, 1), (PowerOfTen, 1), (OfType, 2)])
};

#[derive(Clone, Copy)]
enum Piece {
    /// One of the code's strings.
    Token,
    /// One character or byte, many times.
    Run,
    Nines,
    Digits,
    /// A number near a limit, in decimal. Among bytes it is `Encoded` half of the time.
    Limit,
    /// A number's bytes, in either order.
    Encoded,
    OwnPart,
    /// From another string, of this input or another.
    OtherPart,
    Noise,
    /// One character or byte.
    Unit,
}

const PIECES: Weighted<Piece, 32> = {
    use Piece::*;
    Weighted::new(&[
        (Token, 6),
        (Run, 2),
        (Nines, 1),
        (Digits, 1),
        (Limit, 2),
        (Encoded, 2),
        (OwnPart, 2),
        (OtherPart, 2),
        (Noise, 2),
        (Unit, 12),
    ])
};

impl Mutator<'_> {
    pub(super) fn character(&mut self) -> char {
        if self.one_in(6)
            && let Some(listed) = self.table_entry().and_then(char::from_u32)
        {
            return listed;
        }
        match CHARACTERS.choose(self.rng) {
            Character::Constant => {
                char::from_u32(self.constant() as u32).unwrap_or_else(|| self.rng.alphabetic())
            }
            Character::Digit => self.rng.digit(10),
            Character::Letter => self.rng.alphabetic(),
            Character::Printable => self.rng.char(' '..='~'),
            Character::Ascii => self.rng.char('\0'..='\x7f'),
            Character::Any => self.rng.char(..),
            Character::Awkward => AWKWARD[self.rng.usize(..AWKWARD.len())],
        }
    }

    /// One character or byte.
    pub(super) fn unit(&mut self, text: bool) -> Vec<u8> {
        match if text { Byte::Character } else { BYTES.choose(self.rng) } {
            Byte::Random => vec![self.rng.u8(..)],
            Byte::Edge => vec![[0, 1, 0x7f, 0x80, 0xff][self.rng.usize(..5)]],
            Byte::Constant => vec![self.constant() as u8],
            Byte::Character => self.character().encode_utf8(&mut [0; 4]).as_bytes().into(),
        }
    }

    /// A number near the limit of some type.
    pub(super) fn limit(&mut self) -> u128 {
        let base = match LIMITS.choose(self.rng) {
            Limit::PowerOfTen => 10_u128.pow(self.rng.u32(..13)),
            Limit::Constant => self.constant().into(),
            Limit::PowerOfTwo => 1 << self.rng.u32(..128),
            Limit::OfType => {
                u128::MAX >> (128 - [7, 8, 15, 16, 31, 32, 63, 64, 127, 128][self.rng.usize(..10)])
            }
        };
        base.wrapping_add_signed((self.nudge() as i64).into())
    }

    /// Something to put into a string that has `room` for more.
    pub(super) fn piece(&mut self, tape: &Tape, bytes: &[u8], room: usize, text: bool) -> Vec<u8> {
        let run = if self.one_in(3) {
            room.saturating_sub(self.rng.usize(..3))
        } else {
            self.rng.usize(..=room)
        };
        match PIECES.choose(self.rng) {
            Piece::Token => self.token().map_or_else(|| self.unit(text), Vec::from),
            Piece::Run => self.unit(text).into_iter().cycle().take(run).collect(),
            Piece::Nines => vec![b'9'; run],
            Piece::Digits => (0..run).map(|_| self.rng.u8(b'0'..=b'9')).collect(),
            Piece::Limit if text || self.rng.bool() => self.limit().to_string().into_bytes(),
            Piece::Limit | Piece::Encoded => {
                let number = if self.one_in(4) { self.limit() as u64 } else { self.constant() };
                let len = (number.max(1).ilog2() as usize / 8 + 1).max(1 << self.rng.u8(..4) >> 2);
                let mut piece = number.to_le_bytes()[..len].to_vec();
                if !text && self.rng.bool() {
                    piece.reverse();
                }
                piece
            }
            Piece::OwnPart => self.part(bytes, text),
            Piece::OtherPart => {
                let source = if self.rng.bool() { tape } else { &self.other.0 };
                match self.pick(source) {
                    Some(Draw::Bytes(other)) if self.one_in(3) => other.clone(),
                    Some(Draw::Bytes(other)) => self.part(other, text),
                    _ => self.unit(text),
                }
            }
            Piece::Noise => {
                let units = (0..run).flat_map(|_| self.unit(text));
                let noise: Vec<_> = units.take(run.min(MAX_GROWTH)).collect();
                noise.into_iter().cycle().take(run).collect()
            }
            Piece::Unit => self.unit(text),
        }
    }

    fn part(&mut self, bytes: &[u8], text: bool) -> Vec<u8> {
        let (a, b) = (self.position(bytes, text), self.position(bytes, text));
        bytes[a.min(b)..a.max(b)].into()
    }
}
