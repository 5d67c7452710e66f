//! Whether bytes are UTF-8, and where they stop being so, as terms.

use crate::expr::{BinOp, Term, Terms, Width};

type Span = (u8, u8);

const TAIL: Span = (0x80, 0xbf);

/// The well-formed byte sequences of the Unicode standard.
const SEQUENCES: [&[Span]; 9] = [
    &[(0x00, 0x7f)],
    &[(0xc2, 0xdf), TAIL],
    &[(0xe0, 0xe0), (0xa0, 0xbf), TAIL],
    &[(0xe1, 0xec), TAIL, TAIL],
    &[(0xed, 0xed), (0x80, 0x9f), TAIL],
    &[(0xee, 0xef), TAIL, TAIL],
    &[(0xf0, 0xf0), (0x90, 0xbf), TAIL, TAIL],
    &[(0xf1, 0xf3), TAIL, TAIL, TAIL],
    &[(0xf4, 0xf4), (0x80, 0x8f), TAIL, TAIL],
];

/// Bytes that begin with each kind of error: one that the end cuts off, and then those of one to three bytes.
pub const ERROR_KINDS: [&[u8]; 4] = [b"\xc2", b"\xff", b"\xe1\x80!", b"\xf1\x80\x80!"];

/// What the bytes from one place on begin with.
pub struct Start {
    /// Whether that is a whole character of one to four bytes.
    whole: [Term; 4],
    /// Whether its first one, two and three bytes are a character that has yet to end.
    open: [Term; 3],
    len: usize,
}

fn within(terms: &mut Terms, byte: Term, (low, high): Span) -> Term {
    let above = terms.bin_const(BinOp::Sub, byte, low.into());
    terms.bin_const(BinOp::Ule, above, (high - low).into())
}

impl Start {
    pub fn of(terms: &mut Terms, bytes: &[Term]) -> Self {
        let never = terms.truth(false);
        let (mut whole, mut open) = ([never; 4], [never; 3]);
        for sequence in SEQUENCES {
            let mut fits = terms.truth(true);
            for (last, (&byte, &span)) in bytes.iter().zip(sequence).enumerate() {
                let next = within(terms, byte, span);
                fits = terms.and(fits, next);
                let kind = if last + 1 == sequence.len() { &mut whole[..] } else { &mut open };
                kind[last] = terms.or(kind[last], fits);
            }
        }
        Self { whole, open, len: bytes.len() }
    }

    pub fn is_error(&self, terms: &mut Terms) -> Term {
        let is_character = self.whole.into_iter().fold(terms.truth(false), |a, b| terms.or(a, b));
        terms.not(is_character)
    }

    /// The word for the kind of error that it is, in the order of [`ERROR_KINDS`].
    pub fn by_error_kind(&self, terms: &mut Terms, words: [u64; 4]) -> Term {
        let words = words.map(|word| terms.constant(Width::W64, word));
        self.open.into_iter().zip(1..).fold(words[1], |shorter, (is_open, len)| {
            terms.ite(is_open, words[if len == self.len { 0 } else { len }], shorter)
        })
    }
}

/// For each place of some bytes in turn, and then for their end, whether all before it is whole characters.
pub struct Boundary([Term; 4]);

impl Boundary {
    pub fn first(terms: &mut Terms) -> Self {
        Self([true, false, false, false].map(|it| terms.truth(it)))
    }

    pub fn holds(&self) -> Term {
        self.0[0]
    }

    /// Moves on from the place at which the bytes begin with `start`.
    pub fn advance(&mut self, terms: &mut Terms, start: &Start) {
        let here = std::mem::replace(&mut self.0[0], terms.truth(false));
        self.0.rotate_left(1);
        for (later, is_whole) in self.0.iter_mut().zip(start.whole) {
            let reaches = terms.and(here, is_whole);
            *later = terms.or(*later, reaches);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::Model;

    fn kind(bytes: &[u8]) -> Option<u64> {
        Some(str::from_utf8(bytes).err()?.error_len().unwrap_or(0) as u64)
    }

    #[test]
    fn the_formulas_agree_with_std() {
        assert_eq!(ERROR_KINDS.map(kind), [0, 1, 2, 3].map(Some));
        let ends = SEQUENCES.into_iter().flatten().flat_map(|&(low, high)| [low, high]);
        let edges = Vec::from_iter(ends.chain([0xc0, 0xc1, 0xf5, 0xff]));
        let mut random = fastrand::Rng::with_seed(1);
        for len in 1..=7 {
            let (mut terms, mut model) = (Terms::new(), Model::default());
            let variables = Vec::from_iter((0..len).map(|_| terms.new_var(Width::W8)));
            let (mut boundary, mut places) = (Boundary::first(&mut terms), Vec::new());
            for at in 0..len {
                let start = Start::of(&mut terms, &variables[at..]);
                let kind = start.by_error_kind(&mut terms, [0, 1, 2, 3]);
                places.push([boundary.holds(), start.is_error(&mut terms), kind]);
                boundary.advance(&mut terms, &start);
            }
            for _ in 0..10_000 {
                let bytes = Vec::from_iter((0..len).map(|_| edges[random.usize(..edges.len())]));
                for (&variable, &byte) in variables.iter().zip(&bytes) {
                    model.set(terms.as_var(variable).unwrap(), byte.into());
                }
                let found = places.iter().map(|place| place.map(|it| terms.eval(it, &model)));
                let errors = found.enumerate().filter(|(_, it)| it[..2] == [1, 1]);
                let real =
                    str::from_utf8(&bytes).err().map(|it| it.valid_up_to()).zip(kind(&bytes));
                assert!(errors.map(|(at, it)| (at, it[2])).eq(real), "{bytes:x?}");
                assert_eq!(terms.eval(boundary.holds(), &model) == 1, real.is_none(), "{bytes:x?}");
            }
        }
    }
}
