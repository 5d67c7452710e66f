//! Keeps hashers that multiply by a random seed, as foldhash and ahash do, away from the solver.
//!
//! The seed is a marked word, and so is what XOR, sums, rotations and products make of it. Such a word
//! has its true value. Only where it is symbolic and goes into a product does a number stand in for it,
//! as for a message word of SipHash. Any other operation takes the mark off.
//!
//! Equal keys must get equal hashes, so nothing here may depend on whether a value is a number or a term.

use super::{Stage, mix};
use crate::expr::{BinOp, Node, Term, TriOp, Width};
use crate::machine::{Machine, Stop, Value};

/// A marked word is the low half of `marker ^ state : value`, divided by one.
const CARRIER: TriOp = TriOp::UDivWide;

#[derive(Clone, Copy)]
struct Word {
    /// Only words with the same state are compared. It is a number for the seed, plus the most products
    /// in a row that led here, which no order of operations changes. Zero is no mark.
    state: u64,
    value: Value,
}

impl Machine {
    /// The number as a hasher's random seed.
    pub fn hash_seed(&mut self, number: u64) -> Value {
        self.shared.keys.has_seeds = true;
        match self.key_marker() {
            Some(marker) => self.carried(
                marker,
                Word { state: (mix(2, number) >> 1) + 1, value: Value::Known(number) },
            ),
            None => Value::Known(number),
        }
    }

    pub(super) fn is_seeded(&self, value: Value) -> bool {
        self.seeded_word(value).state != 0
    }

    /// The value, without any mark that a seed has left on it.
    #[inline]
    pub(in crate::machine) fn unseeded(&self, value: Value) -> Value {
        if self.shared.keys.has_seeds { self.seeded_word(value).value } else { value }
    }

    /// The result of the operation, if it has a mark.
    pub(super) fn seeded_operation(
        &mut self,
        marker: Term,
        op: BinOp,
        operands: [Value; 2],
    ) -> Result<Option<Value>, Stop> {
        use BinOp::*;
        let words = operands.map(|value| self.seeded_word(value));
        let state = words[0].state.max(words[1].state);
        let (values, state) = match op {
            MulHighU if self.shared.keys.stage == Stage::Plain => {
                self.shared.keys.restart_at(Stage::Marked);
                return Ok(None);
            }
            _ if state == 0 => return Ok(None),
            Mul | MulHighU => (self.factors(words)?, state + 1),
            Xor | Or | Add | Sub | RotateLeft => (words.map(|word| word.value), state),
            _ => return Ok(None),
        };
        let [a, b] = values.map(|value| value.term(&mut self.terms, Width::W64));
        let result = self.terms.bin(op, a, b);
        Ok(Some(self.carried(marker, Word { state, value: Value::of(&self.terms, result) })))
    }

    /// A number stands in for each that is marked. A question about the second leaves no trace of the first.
    fn factors(&mut self, words: [Word; 2]) -> Result<[Value; 2], Stop> {
        let before = self.state.memory.observers.hashed.clone();
        let mut factor = |word: Word| match word.state {
            0 => Ok(word.value),
            state => self.stand_in(state, word.value).map(Value::Known),
        };
        let factors = factor(words[0]).and_then(|first| Ok([first, factor(words[1])?]));
        factors.inspect_err(|_| self.state.memory.observers.hashed = before)
    }

    fn seeded_word(&self, value: Value) -> Word {
        let unmarked = Word { state: 0, value };
        let Value::Term(term) = value else { return unmarked };
        let Node::Tri(CARRIER, mark, inner, _) = self.terms.node(term) else { return unmarked };
        let Node::Bin(BinOp::Xor, marker, state) = self.terms.node(mark) else { return unmarked };
        match self.terms.as_const(state).filter(|_| Some(marker) == self.shared.keys.marker) {
            Some(state) => Word { state, value: Value::of(&self.terms, inner) },
            None => unmarked,
        }
    }

    fn carried(&mut self, marker: Term, word: Word) -> Value {
        if word.state == 0 {
            return word.value;
        }
        let mark = self.terms.bin_const(BinOp::Xor, marker, word.state);
        let [inner, one] =
            [word.value, Value::Known(1)].map(|it| it.term(&mut self.terms, Width::W64));
        Value::Term(self.terms.tri(CARRIER, mark, inner, one))
    }
}
