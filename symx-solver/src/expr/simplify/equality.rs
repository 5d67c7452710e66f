//! Equality. An operation that can be undone moves to the constant's side.

use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width};
use BinOp::*;

impl Terms {
    pub(super) fn simplify_eq(&mut self, a: Term, b: Term) -> Option<Term> {
        if self.width(a) == Width::BOOL {
            let differ = self.bin(Xor, a, b);
            rule!("equal bits", self.not(differ));
        }
        if let Some(narrow) = self.narrow_width(a, b) {
            rule!("narrow equality", self.narrowed(Eq, a, b, narrow));
        }
        if let Some(narrower) = self.compare_sign_extended(Eq, a, b) {
            return Some(narrower);
        }
        if let Some(k) = self.as_const(b) {
            return self.invert(a, k).or_else(|| self.take_apart(a, k));
        }
        match (self.node(a), self.node(b)) {
            (Node::Concat(p, q), Node::Concat(x, y)) if self.width(q) == self.width(y) => {
                let (high, low) = (self.bin(Eq, p, x), self.bin(Eq, q, y));
                rule!("equal parts", self.and(high, low))
            }
            (Node::Un(op @ (UnOp::Not | UnOp::Neg | UnOp::SwapBytes), x), Node::Un(other, y))
                if op == other =>
            {
                rule!("equal under a bijection", self.bin(Eq, x, y))
            }
            (Node::Bin(op @ (Add | Xor | RotateLeft), x, p), Node::Bin(other, y, q))
                if op == other && p == q =>
            {
                rule!("equal with the same operand", self.bin(Eq, x, y))
            }
            (Node::Bin(Or, x, p), Node::Bin(Or, y, q))
                if p == q
                    && self.as_const(p).is_some_and(|bits| {
                        [x, y].iter().all(|&it| self.facts(it).zeros & bits == bits)
                    }) =>
            {
                rule!("equal beside the same bits", self.bin(Eq, x, y))
            }
            _ => {}
        }
        if let Some(fits) = self.product_fits(a, b).or_else(|| self.product_fits(b, a)) {
            return Some(fits);
        }
        let difference = self.cancelled_difference(a, b)?;
        rule!("equal after cancelling", self.bin_const(Eq, difference, 0))
    }

    /// Solves `a == k` for the operand of `a`.
    fn invert(&mut self, a: Term, k: u64) -> Option<Term> {
        let w = self.width(a);
        let (op, x, c) = match self.node(a) {
            Node::Un(op @ (UnOp::Not | UnOp::Neg | UnOp::SwapBytes), x) => {
                rule!("invert an involution", self.bin_const(Eq, x, op.eval(w, k)))
            }
            Node::Bin(Sub | Xor, x, y) if k == 0 => rule!("no difference", self.bin(Eq, x, y)),
            Node::Bin(Sub, c, x) => {
                let c = self.as_const(c)?;
                rule!("invert a subtraction", self.bin_const(Eq, x, c.wrapping_sub(k)))
            }
            Node::Bin(op, x, c) => (op, x, self.as_const(c)?),
            _ => return None,
        };
        let bits = u64::from(w.bits());
        match op {
            Add => rule!("invert an addition", self.bin_const(Eq, x, k.wrapping_sub(c))),
            Xor => rule!("invert a xor", self.bin_const(Eq, x, k ^ c)),
            RotateLeft => {
                rule!("invert a rotation", self.bin_const(Eq, x, op.eval(w, k, bits - c % bits)))
            }
            Mul | Shl => {
                // The known bits have shown that `k` ends in as many zeros as the factor.
                let factor = self.scaled(a).filter(|&(_, factor)| factor != 0)?.1;
                if self.is_exact(Mul, a) {
                    let (divides, equal) =
                        (self.truth(k.is_multiple_of(factor)), self.bin_const(Eq, x, k / factor));
                    rule!("invert an exact product", self.and(divides, equal));
                }
                let zeros = factor.trailing_zeros();
                let low = self.bits(x, 0, w.bits() - zeros);
                rule!(
                    "invert a product",
                    self.bin_const(Eq, low, (k >> zeros).wrapping_mul(inverse(factor >> zeros)))
                )
            }
            UDiv if k == 0 && c != 0 => rule!("zero quotient", self.bin_const(Ult, x, c)),
            MulHighU if k == 0 && c > 1 => {
                rule!("product fits", self.bin_const(Ult, x, w.mask() / c + 1))
            }
            _ => None,
        }
    }

    /// Turns `a == k` into conditions on the pieces of `a`.
    fn take_apart(&mut self, a: Term, k: u64) -> Option<Term> {
        let (w, facts) = (self.width(a), self.facts(a));
        let unknown = !(facts.zeros | facts.ones) & w.mask();
        match self.node(a) {
            Node::Concat(high, low) => {
                let high = self.bin_const(Eq, high, k >> self.width(low).bits());
                let low = self.bin_const(Eq, low, k);
                rule!("equal to constant parts", self.and(high, low))
            }
            Node::Bin(And, x, mask)
                if unknown.is_power_of_two() && self.as_const(mask).is_some() =>
            {
                let bit = self.extract(x, unknown.trailing_zeros(), Width::BOOL);
                rule!("test one bit", self.not_if(k & unknown == 0, bit))
            }
            Node::Bin(Or, x, y) if k == 0 => {
                let (x, y) = (self.bin_const(Eq, x, 0), self.bin_const(Eq, y, 0));
                rule!("both zero", self.and(x, y))
            }
            Node::Extract { of, low: 0 } if self.fits(of, w) => {
                rule!("equal before truncation", self.bin_const(Eq, of, k))
            }
            Node::Extract { of, low } if k == 0 && self.facts(of).max >> low <= w.mask() => {
                rule!("zero top bits", self.bin_const(Ult, of, 1 << low))
            }
            _ => None,
        }
    }
}

/// The inverse of an odd number modulo 2^64. Each of Newton's steps doubles the bits that are right.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}
