//! Random readers of bytes that may not be UTF-8. They are for the checks that make a text of an input,
//! and for the trials that forget such a text again.
//!
//! A reader looks only at where its pieces stop being valid, and at each character's length and whether
//! it is a digit. So a few bytes stand for all, and every list of those is run.

use crate::scanner::{self, lists};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::hint::black_box;

const STATES: usize = 3;
/// The separator, other ASCII, a tail, a lead for each length, one that refuses that tail, and no lead at all.
const BYTES: [u8; 9] = [b'\n', b'0', b'a', 0x80, 0xc2, 0xe1, 0xf1, 0xe0, 0xff];

#[derive(Clone, Copy)]
enum Pieces {
    Whole,
    Lines,
    /// What is before this place, and what is from that one on. They may overlap.
    Two(usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
enum OnError {
    Stop,
    NextPiece,
    /// Reads the valid part, with no second check.
    ReadPrefix,
    /// Does so too, and then checks what follows the error.
    Resume,
}

pub struct Reader {
    pieces: Pieces,
    on_error: OnError,
    /// The next state by each length of a character, where a digit has none.
    by_character: [[usize; 5]; STATES],
    /// Whether it reads the characters of its first piece, and of the others.
    decodes: [bool; 2],
    /// What is left out of the output, a bit for each part.
    hidden: u8,
}

impl Reader {
    pub fn new(seed: u64) -> Self {
        use OnError::*;
        let mut rng = Rng::with_seed(seed);
        let two = Pieces::Two(rng.usize(1..=3), rng.usize(1..=3));
        Self {
            pieces: [Pieces::Whole, Pieces::Lines, Pieces::Lines, two][rng.usize(..4)],
            on_error: [Stop, NextPiece, ReadPrefix, Resume][rng.usize(..4)],
            by_character: [(); STATES].map(|()| [(); 5].map(|()| rng.usize(..STATES))),
            decodes: [rng.bool(), rng.u8(..4) > 0],
            hidden: rng.u8(..) & rng.u8(..),
        }
    }

    fn decode(&self, state: usize, text: &str) -> usize {
        text.chars().fold(state, |state, character| {
            let len = if character.is_ascii_digit() { 0 } else { character.len_utf8() };
            self.by_character[state][len]
        })
    }

    fn run(&self, bytes: &[u8]) -> u32 {
        let pieces: Box<dyn Iterator<Item = &[u8]>> = match self.pieces {
            Pieces::Whole => Box::new([bytes].into_iter()),
            Pieces::Lines => Box::new(bytes.split(|&byte| byte == b'\n')),
            Pieces::Two(end, start) => {
                Box::new(bytes.get(..end).into_iter().chain(bytes.get(start..)))
            }
        };
        let (mut state, mut errors, mut place, mut kind) = (0, 0, 0, 0);
        'pieces: for (index, mut rest) in pieces.enumerate() {
            loop {
                let error = str::from_utf8(rest).err();
                let valid = error.map_or(rest.len(), |error| error.valid_up_to());
                let reads =
                    error.is_none() || !matches!(self.on_error, OnError::Stop | OnError::NextPiece);
                if reads && self.decodes[index.min(1)] {
                    state = self.decode(state, unsafe { str::from_utf8_unchecked(&rest[..valid]) });
                }
                let Some(error) = error else { break };
                let len = (1..=3).find(|&len| error.error_len() == Some(black_box(len)));
                (errors, place, kind) = (errors + 1, valid, len.unwrap_or(0));
                match (self.on_error, len) {
                    (OnError::Stop, _) => break 'pieces,
                    (OnError::Resume, Some(len)) => rest = &rest[valid + len..],
                    _ => break,
                }
            }
        }
        let parts = [state, errors, place, kind].into_iter().enumerate();
        let shown = parts.filter(|(at, _)| self.hidden >> at & 1 == 0);
        shown.fold(0, |output, (_, part)| output << 4 | part as u32)
    }

    pub fn run_on_any(&self) -> u32 {
        self.run(&symx::any::<Vec<u8>>())
    }

    /// As [`scanner::Scanner::outputs`].
    pub fn outputs(&self) -> BTreeMap<u32, (usize, usize)> {
        scanner::tally(lists(&BYTES, |_| 1).iter().map(|it| (self.run(&it.0), it.1)))
    }
}
