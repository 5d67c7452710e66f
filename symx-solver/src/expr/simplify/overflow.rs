//! The signed overflow flag. It is lifted as a formula over sign bits, which intervals cannot
//! decide, so it becomes a range check where there is one.

use super::order::Span;
use crate::expr::facts::sign_bit;
use crate::expr::{BinOp, Node, Term, Terms, Width};
use BinOp::*;

impl Terms {
    /// The sign of `x & y`. It is the overflow of `a + b` for `(a ^ sum) & (b ^ sum)`, and of `a - b`
    /// for `(a ^ b) & (a ^ difference)`.
    pub(super) fn sum_overflow(&mut self, x: Term, y: Term) -> Option<Term> {
        let (Node::Bin(Xor, p, q), Node::Bin(Xor, r, s)) = (self.node(x), self.node(y)) else {
            return None;
        };
        let pairs = [(p, q, r, s), (p, q, s, r), (q, p, r, s), (q, p, s, r)];
        let (shared, u, _, v) = pairs.into_iter().find(|pair| pair.0 == pair.2)?;
        let readings = [(Add, u, v, shared), (Sub, shared, u, v), (Sub, shared, v, u)];
        if let Some((op, a, b, _)) =
            readings.into_iter().find(|&(op, a, b, result)| self.bin(op, a, b) == result)
        {
            if !self.overflows_signed(op, a, b) {
                rule!("sum never overflows", self.truth(false));
            }
            if let Some(fits) = self.wide_result_fits(op, a, b) {
                rule!("sum overflow as a range", self.not(fits));
            }
        }
        let [shared, u, v] = [shared, u, v].map(|term| self.bin_const(Slt, term, 0));
        let (x, y) = (self.bin(Xor, shared, u), self.bin(Xor, shared, v));
        rule!("sum overflow from signs", self.and(x, y))
    }

    /// `high == sign`, if that says that a signed product fits in its low half.
    pub(super) fn product_fits(&mut self, high: Term, sign: Term) -> Option<Term> {
        let (Node::Bin(MulHighS, a, b), Node::SignExtend(_)) = (self.node(high), self.node(sign))
        else {
            return None;
        };
        let w = self.width(a);
        let low = self.bin(Mul, a, b);
        if self.bin_const(AShr, low, (w.bits() - 1).into()) != sign {
            return None;
        }
        if let Some(factor) = self.as_const(b).map(|k| w.signed(k)).filter(|&factor| factor > 0) {
            let least = w.signed(sign_bit(w));
            let span =
                Span { first: (least / factor) as u64 & w.mask(), last: (!least / factor) as u64 };
            rule!("product overflow as a bound", self.within(a, span));
        }
        let fits = self.wide_result_fits(Mul, a, b)?;
        rule!("product overflow as a range", fits)
    }

    /// Whether the signed result fits, found by computing it exactly, if 64 bits are enough for that.
    fn wide_result_fits(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        let bits = if op == Mul { 2 * w.bits() } else { w.bits() + 1 };
        let wide = (bits <= 64).then(|| Width::new(bits))?;
        let (a, b) = (self.sign_extend(a, wide), self.sign_extend(b, wide));
        let exact = self.bin(op, a, b);
        Some(self.within(
            exact,
            Span { first: sign_bit(w).wrapping_neg() & wide.mask(), last: w.mask() >> 1 },
        ))
    }
}
