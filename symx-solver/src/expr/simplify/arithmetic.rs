//! Sums and products. A sum keeps its constant outermost, and a power of two is a shift.

use super::holds_signed;
use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width};
use BinOp::*;

impl Terms {
    pub(super) fn simplify_sum(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        if w == Width::BOOL {
            rule!("sum of bits", self.bin(Xor, a, b));
        }
        if let Some(k) = self.as_const(b) {
            return self.simplify_offset(a, op.eval(w, 0, k), op == Sub);
        }
        if self.as_const(a) == Some(0) {
            rule!("subtract from zero", self.un(UnOp::Neg, b));
        }
        if let Some(sum) =
            self.cancelled_sum(op, a, b).or_else(|| self.corrected_quotient(op, a, b))
        {
            return Some(sum);
        }
        let ((x, first), (y, second)) = (self.peel(Add, a), self.peel(Add, b));
        if let Some(k) = self.as_const(a).filter(|_| second != 0) {
            let k = self.constant(w, k.wrapping_sub(second));
            rule!("subtract an offset from a constant", self.bin(Sub, k, y));
        }
        if first | second != 0 {
            let sum = self.bin(op, x, y);
            rule!("constant outermost", self.bin_const(Add, sum, op.eval(w, first, second)));
        }
        match (op, self.node(a), self.node(b)) {
            (_, _, Node::Un(UnOp::Neg, y)) => {
                rule!("add a negation", self.bin(if op == Add { Sub } else { Add }, a, y))
            }
            (Add, Node::Un(UnOp::Neg, x), _) => rule!("add to a negation", self.bin(Sub, b, x)),
            _ => self.narrow_arithmetic(op, a, b),
        }
    }

    /// `a + k`.
    fn simplify_offset(&mut self, a: Term, k: u64, was_subtraction: bool) -> Option<Term> {
        let w = self.width(a);
        match self.node(a) {
            _ if k == 0 => rule!("add zero", a),
            _ if was_subtraction => rule!("subtract a constant", self.bin_const(Add, a, k)),
            Node::Bin(Add, x, inner) if self.as_const(inner).is_some() => {
                let total = self.bin_const(Add, inner, k);
                rule!("gather constants", self.bin(Add, x, total))
            }
            Node::Bin(Sub, inner, x) if self.as_const(inner).is_some() => {
                let total = self.bin_const(Add, inner, k);
                rule!("gather into a minuend", self.bin(Sub, total, x))
            }
            Node::Un(UnOp::Not, x) if k == 1 => rule!("two's complement", self.un(UnOp::Neg, x)),
            Node::ZeroExtend(x) => {
                let (facts, by) = (self.facts(x), i128::from(w.signed(k)));
                if i128::from(facts.min) + by >= 0
                    && i128::from(facts.max) + by <= self.width(x).mask().into()
                {
                    let narrow = self.bin_const(Add, x, k);
                    rule!("narrow offset", self.zero_extend(narrow, w));
                }
                None
            }
            _ => None,
        }
    }

    fn narrow_arithmetic(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let narrow = self.narrow_width(a, b).filter(|&narrow| !self.overflows(op, a, b, narrow))?;
        rule!("narrow arithmetic", self.narrowed(op, a, b, narrow))
    }

    pub(super) fn simplify_mul(&mut self, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        let Some(k) = self.as_const(b) else { return self.narrow_arithmetic(Mul, a, b) };
        if k.is_power_of_two() {
            rule!("multiply by a power of two", self.bin_const(Shl, a, k.trailing_zeros().into()));
        }
        if k == w.mask() {
            rule!("multiply by minus one", self.un(UnOp::Neg, a));
        }
        if let Some((x, factor)) = self.scaled(a) {
            rule!("gather factors", self.bin_const(Mul, x, factor.wrapping_mul(k)));
        }
        self.narrow_arithmetic(Mul, a, b)
    }

    pub(super) fn simplify_mul_high(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        if op == MulHighU {
            let k = self.as_const(b)?;
            if k.is_power_of_two() && k > 1 {
                rule!(
                    "high half of a shift",
                    self.bin_const(LShr, a, (w.bits() - k.trailing_zeros()).into())
                );
            }
            return self.high_quotient(a, k);
        }
        if self.facts(a).signed_min >= 0 && self.facts(b).signed_min >= 0 {
            rule!("high half of non-negatives", self.bin(MulHighU, a, b));
        }
        if !self.overflows_signed(Mul, a, b) {
            let low = self.bin(Mul, a, b);
            rule!("high half is the sign", self.bin_const(AShr, low, (w.bits() - 1).into()));
        }
        None
    }

    /// A term and the constant that it is multiplied by.
    pub(super) fn scaled(&self, term: Term) -> Option<(Term, u64)> {
        match self.node(term) {
            Node::Bin(Mul, x, k) => Some((x, self.as_const(k)?)),
            Node::Bin(Shl, x, k) => Some((x, Shl.eval(self.width(term), 1, self.as_const(k)?))),
            _ => None,
        }
    }

    /// Whether `term` is the unsigned operation `op` and never wraps. A shift by a constant is a `Mul`.
    pub(super) fn is_exact(&self, op: BinOp, term: Term) -> bool {
        let w = self.width(term);
        match (self.node(term), self.scaled(term)) {
            (_, Some((x, factor))) => {
                op == Mul
                    && self.facts(x).max.checked_mul(factor).is_some_and(|max| max <= w.mask())
            }
            (Node::Bin(found, a, b), _) => found == op && !self.overflows(op, a, b, w),
            _ => false,
        }
    }

    /// Whether the sum, difference or product can fall outside the unsigned numbers of `w` bits.
    fn overflows(&self, op: BinOp, a: Term, b: Term, w: Width) -> bool {
        let (a, b) = (self.facts(a), self.facts(b));
        let greatest = match op {
            Add => a.max.checked_add(b.max),
            Sub => a.min.checked_sub(b.max).map(|_| a.max),
            _ => a.max.checked_mul(b.max),
        };
        greatest.is_none_or(|greatest| greatest > w.mask())
    }

    /// Whether the signed sum, difference or product can wrap.
    pub(super) fn overflows_signed(&self, op: BinOp, a: Term, b: Term) -> bool {
        let (low, high) = self.facts(a).exact_signed(op, &self.facts(b));
        !holds_signed(self.width(a), low, high)
    }
}
