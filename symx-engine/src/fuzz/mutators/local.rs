//! Small edits to a string, which leave most of its structure as it is.

use super::Mutator;
use super::strings::boundary;
use crate::fuzz::fix::{self, Bytes};
use crate::fuzz::grafts;
use crate::fuzz::weighted::Weighted;
use crate::outcome::Draw;
use crate::tuning::fuzz::MAX_GROWTH;
use std::ops::Range;

#[derive(Clone, Copy)]
enum Edit {
    FlipBit,
    /// Gives a binary number of some width and order a new value.
    SetNumber,
    AddToNumber,
    OverwriteWord,
    InsertWord,
    /// The same word in two places, as quotes are.
    InsertTwice,
    /// A word at the start of every line, if there are several.
    Indent,
    Remove,
    /// Repeats a stretch, as for one more record. In bytes a number before it may count them.
    Duplicate,
    /// Inserts a stretch of this string or another.
    InsertCopy,
    OverwriteCopy,
    /// Goes on as another input does.
    Cross,
    /// Takes in all that another input has after their common header.
    Graft,
    Extend,
}

const BYTE_EDITS: Weighted<Edit, 34> = {
    use Edit::*;
    Weighted::new(&[
        (FlipBit, 3),
        (SetNumber, 7),
        (AddToNumber, 3),
        (OverwriteWord, 5),
        (InsertWord, 2),
        (Remove, 2),
        (Duplicate, 2),
        (InsertCopy, 2),
        (OverwriteCopy, 3),
        (Cross, 2),
        (Graft, 2),
        (Extend, 1),
    ])
};

const TEXT_EDITS: Weighted<Edit, 32> = {
    use Edit::*;
    Weighted::new(&[
        (OverwriteWord, 4),
        (InsertWord, 8),
        (InsertTwice, 2),
        (Indent, 2),
        (Remove, 4),
        (Duplicate, 2),
        (InsertCopy, 6),
        (OverwriteCopy, 1),
        (Cross, 3),
    ])
};

impl<'a> Mutator<'a> {
    pub(super) fn edit_locally(&mut self, bytes: &mut Vec<u8>, max: usize, text: bool) {
        let max = max.min(bytes.len() + MAX_GROWTH);
        let at = boundary(bytes, self.rng.usize(..=bytes.len()), text);
        // Bytes that are all printable are most likely for a parser of text.
        let is_wordy = text
            || bytes.iter().take(32).all(|it| matches!(it, b' '..=b'~' | b'\t'..=b'\r'))
                && !self.one_in(4);
        let edit = if is_wordy { TEXT_EDITS.choose(self.rng) } else { BYTE_EDITS.choose(self.rng) };
        match edit {
            Edit::FlipBit if at < bytes.len() => bytes[at] ^= 1 << self.rng.u8(..8),
            Edit::FlipBit | Edit::SetNumber => {
                let (value, len) = self.binary_number(bytes.len(), at);
                overwrite(bytes, at, &fix::encode(value, len, self.rng.bool()), text);
            }
            Edit::AddToNumber => self.add_to_number(bytes, at),
            Edit::OverwriteWord => overwrite(bytes, at, &self.word(is_wordy), text),
            Edit::InsertTwice => {
                let (word, range) = (self.word(is_wordy), self.stretch_of(bytes, text));
                insert(
                    bytes,
                    range.end,
                    &if self.rng.bool() { closing(&word) } else { word.clone() },
                );
                insert(bytes, range.start, &word);
            }
            Edit::Indent if bytes.iter().any(|byte| matches!(byte, b'\n' | b'\r')) => {
                let word = if self.rng.bool() { self.word(is_wordy) } else { self.opening(text) };
                let lines = bytes.split_inclusive(|&byte| matches!(byte, b'\n' | b'\r'));
                let indented =
                    lines.map(|line| (if line.starts_with(&word) { &[] } else { &word[..] }, line));
                *bytes =
                    indented.flat_map(|(word, line)| word.iter().chain(line)).copied().collect();
            }
            Edit::InsertWord | Edit::Indent => insert(bytes, at, &self.word(is_wordy)),
            Edit::Remove => drop(bytes.drain(self.stretch_of(bytes, text))),
            Edit::Duplicate => {
                let range = self.stretch_of(bytes, text);
                let copy = bytes[range.clone()].to_vec();
                insert(bytes, range.end, &copy);
                if !is_wordy && range.start > 0 && self.rng.bool() {
                    let count = &mut bytes[range.start - 1 - self.rng.usize(..range.start.min(4))];
                    *count = count.wrapping_add(1);
                }
            }
            Edit::InsertCopy | Edit::OverwriteCopy => {
                let source = if self.one_in(3) { &bytes[..] } else { self.other_string() };
                let range = self.stretch_of(source, text);
                let (start, copy) = (range.start, source[range].to_vec());
                match edit {
                    Edit::InsertCopy => insert(bytes, at, &copy),
                    _ if !text && start < bytes.len() && self.rng.bool() => {
                        overwrite(bytes, start, &copy, text)
                    }
                    _ => overwrite(bytes, at, &copy, text),
                }
            }
            Edit::Cross => self.cross(bytes, at, is_wordy, text),
            Edit::Graft => self.graft(bytes),
            Edit::Extend => {
                let len = bytes.len() + self.length(max.saturating_sub(bytes.len()));
                let fill = [Some(0), Some(0), Some(1), Some(0xff), None][self.rng.usize(..5)];
                bytes.resize_with(len, || fill.unwrap_or_else(|| self.rng.u8(..)));
            }
        }
        bytes.truncate(boundary(bytes, max.min(bytes.len()), text));
    }

    fn cross(&mut self, bytes: &mut Vec<u8>, at: usize, is_wordy: bool, text: bool) {
        let other = self.other_string();
        if is_wordy && self.rng.bool() {
            let at = [0, at, bytes.len()][self.rng.usize(..3)];
            let word = if self.rng.bool() { self.word(is_wordy) } else { Bytes::new() };
            let parts = if at == 0 { [other, &word] } else { [&word, other] };
            return insert(bytes, at, &parts.concat());
        }
        let from = if !is_wordy && self.rng.bool() {
            at.min(other.len())
        } else {
            self.rng.usize(..=other.len())
        };
        bytes.truncate(at);
        bytes.extend(&other[boundary(other, from, text)..]);
    }

    fn graft(&mut self, bytes: &mut Vec<u8>) {
        let other = self.other_string();
        let header = grafts::header(bytes, other, [0, 0, 1, 1, 2, 3][self.rng.usize(..6)]);
        let at = if self.one_in(4) { bytes.len() } else { header };
        insert(bytes, at, &other[header..]);
    }

    fn other_string(&mut self) -> &'a [u8] {
        let strings = (0..4).filter_map(|_| match self.rng.choice(&self.other.0)? {
            Draw::Bytes(bytes) => Some(&bytes[..]),
            _ => None,
        });
        { strings }.next().unwrap_or_default()
    }

    /// The first few bytes of another input.
    fn opening(&mut self, text: bool) -> Bytes {
        let other = self.other_string();
        other[..boundary(other, self.rng.usize(1..=2).min(other.len()), text)].into()
    }

    /// At most `most`, and mostly short.
    fn length(&mut self, most: usize) -> usize {
        let limit = [2, 4, 8, 16, 32, usize::MAX][self.rng.usize(..6)];
        self.rng.usize(most.min(1)..=most.min(limit))
    }

    fn stretch_of(&mut self, bytes: &[u8], text: bool) -> Range<usize> {
        let len = self.length(bytes.len());
        let start = self.rng.usize(..=bytes.len() - len);
        boundary(bytes, start, text)..boundary(bytes, start + len, text)
    }

    /// Something that the code looks for, or else a character or a byte.
    fn word(&mut self, is_wordy: bool) -> Bytes {
        let word = match self.rng.u8(..8) {
            0..4 => self.pick(&self.dictionary.learned).map(Vec::as_slice),
            4 => self.token(),
            5 if is_wordy => Some([&b" "[..], b"\n", b"a", b"0", b"1", b","][self.rng.usize(..6)]),
            5 | 6 if !is_wordy => return Bytes::from_slice(&[self.rng.u8(..)]),
            _ => None,
        };
        word.map_or_else(|| self.unit(is_wordy).into(), Bytes::from_slice)
    }

    /// A value for the field at `at` of `total` bytes, and a length for that field.
    fn binary_number(&mut self, total: usize, at: usize) -> (u64, usize) {
        let len = [1, 1, 1, 2, 2, 4, 4, 8][self.rng.usize(..8)];
        let most = u64::MAX >> (64 - 8 * len);
        let value = match self.rng.u8(..10) {
            0 => 0,
            1 => 1,
            2 | 3 => self.rng.u64(..=16),
            4 => self.rng.u64(..=total as u64),
            5 => ((total - at) as u64).wrapping_sub(self.rng.u64(..=12)),
            6 => (most >> self.rng.u8(..2)).wrapping_add(self.nudge()),
            7 => (1_u64 << self.rng.usize(..8 * len)).wrapping_sub(self.rng.u64(..2)),
            8 => self.constant(),
            _ => self.rng.u64(..),
        };
        (value, len)
    }

    fn add_to_number(&mut self, bytes: &mut [u8], at: usize) {
        let len = [1, 1, 2, 4][self.rng.usize(..4)].min(bytes.len() - at);
        let (field, is_big_endian) = (&mut bytes[at..at + len], self.rng.bool());
        let digit =
            |index: usize| u64::from(field[if is_big_endian { index } else { len - 1 - index }]);
        let old = (0..len).fold(0, |sum, index| sum << 8 | digit(index));
        let step = self.length(32) as u64;
        let new = if self.rng.bool() { old + step } else { old.wrapping_sub(step) };
        field.copy_from_slice(&fix::encode(new, len, is_big_endian));
    }
}

fn insert(bytes: &mut Vec<u8>, at: usize, new: &[u8]) {
    bytes.splice(at..at, new.iter().copied());
}

fn overwrite(bytes: &mut Vec<u8>, at: usize, new: &[u8], text: bool) {
    let end = boundary(bytes, bytes.len().min(at + new.len()), text);
    bytes.splice(at..end.max(at), new.iter().copied());
}

/// What would close the brackets that a word opens.
fn closing(word: &[u8]) -> Bytes {
    let close =
        |&byte: &u8| b"([{<".iter().position(|&it| it == byte).map_or(byte, |at| b")]}>"[at]);
    word.iter().rev().map(close).collect()
}
