//! Edits to byte strings and text.

use super::mutate::Mutator;
use crate::outcome::{Draw, Tape};
use std::ops::RangeInclusive;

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
/// The most bytes that one edit adds.
const MAX_GROWTH: usize = 1024;

impl Mutator<'_> {
    pub fn character(&mut self) -> char {
        if self.one_in(6)
            && let Some(listed) = self.table_entry().and_then(char::from_u32)
        {
            return listed;
        }
        match self.rng.u8(..12) {
            0..4 => char::from_u32(self.constant() as u32).unwrap_or_else(|| self.rng.alphabetic()),
            4 | 5 => self.rng.digit(10),
            6 => self.rng.alphabetic(),
            7 | 8 => self.rng.char(' '..='~'),
            9 => self.rng.char('\0'..='\x7f'),
            10 if self.one_in(4) => self.rng.char(..),
            _ => AWKWARD[self.rng.usize(..AWKWARD.len())],
        }
    }

    /// One character or byte.
    fn unit(&mut self, text: bool) -> Vec<u8> {
        match self.rng.u8(..4) {
            0 if !text => vec![self.rng.u8(..)],
            1 if !text => vec![[0, 1, 0x7f, 0x80, 0xff][self.rng.usize(..5)]],
            2 if !text => vec![self.constant() as u8],
            _ => self.character().encode_utf8(&mut [0; 4]).as_bytes().into(),
        }
    }

    /// A place between characters.
    fn position(&mut self, bytes: &[u8], text: bool) -> usize {
        let at = match self.rng.u8(..8) {
            0 => 0,
            1 => bytes.len(),
            _ => self.rng.usize(..=bytes.len()),
        };
        boundary(bytes, at, text)
    }

    /// A number near the limit of some type.
    fn limit(&mut self) -> u128 {
        let base = match self.rng.u8(..6) {
            4 => 10_u128.pow(self.rng.u32(..13)),
            0 | 5 => self.constant().into(),
            1 => 1 << self.rng.u32(..128),
            _ => {
                u128::MAX >> (128 - [7, 8, 15, 16, 31, 32, 63, 64, 127, 128][self.rng.usize(..10)])
            }
        };
        base.wrapping_add_signed((self.nudge() as i64).into())
    }

    /// Something to put into a string that has `room` for more.
    fn piece(&mut self, tape: &Tape, bytes: &[u8], room: usize, text: bool) -> Vec<u8> {
        let run = if self.one_in(3) {
            room.saturating_sub(self.rng.usize(..3))
        } else {
            self.rng.usize(..=room)
        };
        match self.rng.u8(..16) {
            0..3 => self.token().map_or_else(|| self.unit(text), Vec::from),
            3 => self.unit(text).into_iter().cycle().take(run).collect(),
            4 if self.rng.bool() => vec![b'9'; run],
            4 => (0..run).map(|_| self.rng.u8(b'0'..=b'9')).collect(),
            5 if text || self.rng.bool() => self.limit().to_string().into_bytes(),
            5 | 6 => {
                let number = if self.one_in(4) { self.limit() as u64 } else { self.constant() };
                let len = (number.max(1).ilog2() as usize / 8 + 1).max(1 << self.rng.u8(..4) >> 2);
                let mut piece = number.to_le_bytes()[..len].to_vec();
                if !text && self.rng.bool() {
                    piece.reverse();
                }
                piece
            }
            7 => self.part(bytes, text),
            8 => {
                let source = if self.rng.bool() { tape } else { self.other };
                match self.pick(source) {
                    Some(Draw::Bytes(other)) if self.one_in(3) => other.clone(),
                    Some(Draw::Bytes(other)) => self.part(other, text),
                    _ => self.unit(text),
                }
            }
            9 => {
                let units = (0..run).flat_map(|_| self.unit(text));
                let noise: Vec<_> = units.take(run.min(MAX_GROWTH)).collect();
                noise.into_iter().cycle().take(run).collect()
            }
            _ => self.unit(text),
        }
    }

    fn part(&mut self, bytes: &[u8], text: bool) -> Vec<u8> {
        let (a, b) = (self.position(bytes, text), self.position(bytes, text));
        bytes[a.min(b)..a.max(b)].into()
    }

    /// Repeats the characters before `at`, a few times or until there is little room left.
    fn stretch(&mut self, bytes: &mut Vec<u8>, at: usize, max: usize, text: bool) {
        let mut start = at;
        for _ in 0..if self.rng.bool() { 1 } else { self.rng.u8(1..=4) } {
            start = boundary(bytes, start.saturating_sub(1), text);
        }
        let most = max.saturating_sub(bytes.len()) / (at - start);
        let times = match self.rng.u8(..3) {
            0 => self.rng.usize(1..=2),
            1 => self.rng.usize(..=most),
            _ => most.saturating_sub(self.rng.usize(..2)),
        };
        bytes.splice(at..at, bytes[start..at].repeat(times));
    }

    /// One edit. Whatever it leaves invalid or too short, the tape's reader repairs.
    pub fn string(
        &mut self,
        tape: &Tape,
        mut bytes: Vec<u8>,
        lens: RangeInclusive<usize>,
        text: bool,
    ) -> Vec<u8> {
        let max = (*lens.end()).min(bytes.len().max(*lens.start()) + MAX_GROWTH);
        let at = self.position(&bytes, text);
        match self.rng.u8(..18) {
            16 | 17 if at > 0 => self.stretch(&mut bytes, at, max, text),
            0 => {
                let end = self.position(&bytes, text);
                bytes.drain(at.min(end)..at.max(end));
            }
            1 => drop(bytes.drain(boundary(&bytes, at.saturating_sub(1), text)..at)),
            2 => {
                let wanted = self.constant() as usize;
                let len = if wanted <= max { wanted } else { self.rng.usize(..=max) };
                bytes.resize(len, self.unit(text)[0]);
            }
            3 if at < bytes.len() => {
                bytes[at] = match self.rng.bool() {
                    true => bytes[at] ^ 1 << self.rng.u8(..if text { 7 } else { 8 }),
                    false => bytes[at].wrapping_add(self.rng.u8(..5)).wrapping_sub(2),
                };
            }
            12 | 13 if bytes.get(at).is_some_and(u8::is_ascii_digit) => {
                // Another number in the same format.
                let digits = bytes[at..].iter_mut().take_while(|byte| byte.is_ascii_digit());
                for digit in digits.take(self.rng.usize(1..=4)) {
                    *digit =
                        b'0' + if self.rng.bool() { self.rng.u8(..3) } else { self.rng.u8(..10) };
                }
            }
            14 | 7 if bytes.get(at).is_some_and(u8::is_ascii_digit) => {
                // A whole number gives way to one near a limit.
                let is_digit = |byte: &&u8| byte.is_ascii_digit();
                let start = at - bytes[..at].iter().rev().take_while(is_digit).count();
                let end = at + bytes[at..].iter().take_while(is_digit).count();
                bytes.splice(start..end, self.limit().to_string().into_bytes());
            }
            4 => bytes = self.piece(tape, &bytes, max, text),
            5 | 6 => {
                let other = self.position(&bytes, text);
                let (start, end) = (at.min(other), at.max(other));
                let room = (max + end - start).saturating_sub(bytes.len());
                let piece = self.piece(tape, &bytes, room, text);
                bytes.splice(start..end, piece);
            }
            7..12 if bytes.len() < max => {
                let piece = self.piece(tape, &bytes, max - bytes.len(), text);
                bytes.splice(at..at, piece);
            }
            _ => {
                let piece = self.piece(tape, &bytes, max.saturating_sub(at), text);
                let end = boundary(&bytes, (at + piece.len()).min(bytes.len()), text);
                bytes.splice(at..end.max(at), piece);
            }
        }
        bytes.truncate(boundary(&bytes, max.min(bytes.len()), text));
        bytes
    }
}

/// The start of the character that `at` lies in.
fn boundary(bytes: &[u8], mut at: usize, text: bool) -> usize {
    while text && at > 0 && bytes.get(at).is_some_and(|byte| byte & 0xc0 == 0x80) {
        at -= 1;
    }
    at
}
