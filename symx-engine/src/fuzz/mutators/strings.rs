//! Edits to byte strings and text.

use super::Mutator;
use crate::fuzz::weighted::Weighted;
use crate::outcome::Tape;
use crate::tuning::fuzz::MAX_GROWTH;
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
enum Edit {
    RemoveRange,
    RemoveOne,
    /// To a length that the code compares with.
    Resize,
    /// Flips a bit of one byte, or adds a little.
    Tweak,
    ReplaceAll,
    ReplaceRange,
    Insert,
    Overwrite,
    Stretch,
    /// Makes another number in the same format.
    OtherDigits,
    /// Replaces a whole number with one near a limit.
    Limit,
    /// `Limit` at a digit, and `Insert` elsewhere.
    LimitOrInsert,
}

const EDITS: Weighted<Edit, 18> = {
    use Edit::*;
    Weighted::new(&[
        (RemoveRange, 1),
        (RemoveOne, 1),
        (Resize, 1),
        (Tweak, 1),
        (ReplaceAll, 1),
        (ReplaceRange, 2),
        (Insert, 4),
        (Overwrite, 1),
        (Stretch, 2),
        (OtherDigits, 2),
        (Limit, 1),
        (LimitOrInsert, 1),
    ])
};

#[derive(Clone, Copy)]
enum Position {
    Start,
    End,
    Anywhere,
}

const POSITIONS: Weighted<Position, 8> = {
    use Position::*;
    Weighted::new(&[(Start, 1), (End, 1), (Anywhere, 6)])
};

#[derive(Clone, Copy)]
enum Repeats {
    Few,
    Any,
    /// As many as there is room for, or one less.
    Most,
}

const REPEATS: Weighted<Repeats, 3> = {
    use Repeats::*;
    Weighted::new(&[(Few, 1), (Any, 1), (Most, 1)])
};

impl Mutator<'_> {
    /// A place between characters.
    pub(super) fn position(&mut self, bytes: &[u8], text: bool) -> usize {
        let at = match POSITIONS.choose(self.rng) {
            Position::Start => 0,
            Position::End => bytes.len(),
            Position::Anywhere => self.rng.usize(..=bytes.len()),
        };
        boundary(bytes, at, text)
    }

    /// Repeats the characters before `at`, a few times or until there is little room left.
    fn stretch(&mut self, bytes: &mut Vec<u8>, at: usize, max: usize, text: bool) {
        let mut start = at;
        for _ in 0..if self.rng.bool() { 1 } else { self.rng.u8(1..=4) } {
            start = boundary(bytes, start.saturating_sub(1), text);
        }
        let most = max.saturating_sub(bytes.len()) / (at - start);
        let times = match REPEATS.choose(self.rng) {
            Repeats::Few => self.rng.usize(1..=2),
            Repeats::Any => self.rng.usize(..=most),
            Repeats::Most => most.saturating_sub(self.rng.usize(..2)),
        };
        bytes.splice(at..at, bytes[start..at].repeat(times));
    }

    /// One edit. Whatever it leaves invalid or too short, the tape's reader repairs.
    pub(super) fn string(
        &mut self,
        tape: &Tape,
        mut bytes: Vec<u8>,
        lens: RangeInclusive<usize>,
        text: bool,
    ) -> Vec<u8> {
        let max = (*lens.end()).min(bytes.len().max(*lens.start()) + MAX_GROWTH);
        let at = self.position(&bytes, text);
        let is_at_digit = bytes.get(at).is_some_and(u8::is_ascii_digit);
        match EDITS.choose(self.rng) {
            Edit::Stretch if at > 0 => self.stretch(&mut bytes, at, max, text),
            Edit::RemoveRange => {
                let end = self.position(&bytes, text);
                bytes.drain(at.min(end)..at.max(end));
            }
            Edit::RemoveOne => drop(bytes.drain(boundary(&bytes, at.saturating_sub(1), text)..at)),
            Edit::Resize => {
                let wanted = self.constant() as usize;
                let len = if wanted <= max { wanted } else { self.rng.usize(..=max) };
                bytes.resize(len, self.unit(text)[0]);
            }
            Edit::Tweak if at < bytes.len() => {
                bytes[at] = match self.rng.bool() {
                    true => bytes[at] ^ 1 << self.rng.u8(..if text { 7 } else { 8 }),
                    false => bytes[at].wrapping_add(self.rng.u8(..5)).wrapping_sub(2),
                };
            }
            Edit::OtherDigits if is_at_digit => {
                let digits = bytes[at..].iter_mut().take_while(|byte| byte.is_ascii_digit());
                for digit in digits.take(self.rng.usize(1..=4)) {
                    *digit =
                        b'0' + if self.rng.bool() { self.rng.u8(..3) } else { self.rng.u8(..10) };
                }
            }
            Edit::Limit | Edit::LimitOrInsert if is_at_digit => {
                let is_digit = |byte: &&u8| byte.is_ascii_digit();
                let start = at - bytes[..at].iter().rev().take_while(is_digit).count();
                let end = at + bytes[at..].iter().take_while(is_digit).count();
                bytes.splice(start..end, self.limit().to_string().into_bytes());
            }
            Edit::ReplaceAll => bytes = self.piece(tape, &bytes, max, text),
            Edit::ReplaceRange => {
                let other = self.position(&bytes, text);
                let (start, end) = (at.min(other), at.max(other));
                let room = (max + end - start).saturating_sub(bytes.len());
                let piece = self.piece(tape, &bytes, room, text);
                bytes.splice(start..end, piece);
            }
            Edit::Insert | Edit::LimitOrInsert if bytes.len() < max => {
                let piece = self.piece(tape, &bytes, max - bytes.len(), text);
                bytes.splice(at..at, piece);
            }
            // `Overwrite`, and any edit that does not apply here.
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
pub(super) fn boundary(bytes: &[u8], mut at: usize, text: bool) -> usize {
    while text && at > 0 && bytes.get(at).is_some_and(|byte| byte & 0xc0 == 0x80) {
        at -= 1;
    }
    at
}
