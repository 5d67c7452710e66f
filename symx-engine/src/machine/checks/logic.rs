//! Arithmetic on values, which makes no term while its operands are numbers.

use crate::expr::{BinOp, Width};
use crate::machine::{Machine, Value};
use Value::Known;

impl Machine {
    /// An operation on 64 bits.
    pub fn compute(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        if let (Known(a), Known(b)) = (a, b) {
            return Known(op.eval(Width::W64, a, b));
        }
        let [a, b] = [a, b].map(|it| it.term(&mut self.terms, Width::W64));
        let result = self.terms.bin(op, a, b);
        Value::of(&self.terms, result)
    }

    /// Whether `value` is one of the `len` numbers from `start` on.
    pub fn is_among(&mut self, value: Value, start: Value, len: Value) -> Value {
        let offset = self.compute(BinOp::Sub, value, start);
        self.compute(BinOp::Ult, offset, len)
    }

    /// This and the next three take bits.
    pub fn both(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Known(0), _) | (_, Known(0)) => Known(0),
            (Known(_), other) | (other, Known(_)) => other,
            (Value::Term(a), Value::Term(b)) => {
                let both = self.terms.and(a, b);
                Value::of(&self.terms, both)
            }
        }
    }

    pub fn either(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Known(0), other) | (other, Known(0)) => other,
            (Known(_), _) | (_, Known(_)) => Known(1),
            (Value::Term(a), Value::Term(b)) => {
                let either = self.terms.or(a, b);
                Value::of(&self.terms, either)
            }
        }
    }

    pub(super) fn negate(&mut self, a: Value) -> Value {
        match a {
            Known(bit) => Known(bit ^ 1),
            Value::Term(a) => Value::Term(self.terms.not(a)),
        }
    }

    /// Works out only the side that is needed.
    pub(super) fn choose(
        &mut self,
        cond: Value,
        mut side: impl FnMut(&mut Self, bool) -> Value,
    ) -> Value {
        match cond {
            Known(bit) => side(self, bit != 0),
            Value::Term(cond) => {
                let (then, otherwise) = (side(self, true), side(self, false));
                Value::select(&mut self.terms, cond, then, otherwise)
            }
        }
    }
}
