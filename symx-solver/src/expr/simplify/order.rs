//! Signed and unsigned order. A constant goes on the right, and carries and overflows become
//! comparisons of the operands, which intervals can decide.

use crate::expr::facts::sign_bit;
use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width};
use BinOp::*;

/// The values from `first` up to `last`, wrapping around. It is never empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub first: u64,
    pub last: u64,
}

impl Span {
    fn contains(self, w: Width, value: u64) -> bool {
        value.wrapping_sub(self.first) & w.mask() <= self.last.wrapping_sub(self.first) & w.mask()
    }

    fn shifted(self, w: Width, by: u64) -> Self {
        Self {
            first: self.first.wrapping_add(by) & w.mask(),
            last: self.last.wrapping_add(by) & w.mask(),
        }
    }

    pub fn complement(self, w: Width) -> Option<Self> {
        let first = self.last.wrapping_add(1) & w.mask();
        (first != self.first).then_some(Self { first, last: self.first.wrapping_sub(1) & w.mask() })
    }

    /// The pieces of the intersection. Each starts where one of the two does.
    pub fn intersect(w: Width, a: Self, b: Self) -> [Option<Self>; 2] {
        let piece = |a: Self, b: Self| {
            let last = if a.contains(w, b.last) { b.last } else { a.last };
            b.contains(w, a.first).then_some(Self { first: a.first, last })
        };
        [piece(a, b), piece(b, a).filter(|_| a.first != b.first)]
    }
}

impl Terms {
    /// A term, and the values of it for which the comparison `atom` holds.
    pub(super) fn as_span(&self, atom: Term) -> Option<(Term, Span)> {
        let Node::Bin(op @ (Eq | Ult | Slt), x, k) = self.node(atom) else { return None };
        let (w, k) = (self.width(x), self.as_const(k)?);
        let below = k.wrapping_sub(1) & w.mask();
        let span = match op {
            Eq => Span { first: k, last: k },
            Ult => Span { first: 0, last: below },
            _ => Span { first: sign_bit(w), last: below },
        };
        let (x, offset) = self.peel(Add, x);
        Some((x, span.shifted(w, offset.wrapping_neg())))
    }

    /// Whether `x` is in `span`.
    pub(super) fn within(&mut self, x: Term, span: Span) -> Term {
        let w = self.width(x);
        let Some(outside) = span.complement(w) else { return self.truth(true) };
        let moved = self.bin_const(Sub, x, span.first);
        self.bin_const(Ult, moved, outside.first.wrapping_sub(span.first))
    }

    /// A form of [`Self::within`] that needs no addition, or a narrower one.
    fn simplify_within(&mut self, x: Term, span: Span) -> Option<Term> {
        let (w, facts) = (self.width(x), self.facts(x));
        let Span { first, last } = span;
        if first > last {
            let outside = span.complement(w)?;
            let outside = self.within(x, outside);
            rule!("wrapping range", self.not(outside));
        }
        let after = last.wrapping_add(1);
        if first <= facts.min && last < facts.max {
            rule!("range from the least", self.bin_const(Ult, x, after));
        }
        if last >= facts.max {
            let below = self.bin_const(Ult, x, first);
            rule!("range to the greatest", self.not(below));
        }
        if first == sign_bit(w) || after == sign_bit(w) {
            let below = self.bin_const(Slt, x, if first == sign_bit(w) { after } else { first });
            rule!("signed range", self.not_if(first != sign_bit(w), below));
        }
        match self.node(x) {
            Node::ZeroExtend(narrow) => rule!("narrow range", self.within(narrow, span)),
            _ => None,
        }
    }

    pub(super) fn simplify_ult(&mut self, a: Term, b: Term) -> Option<Term> {
        if let Some(k) = self.as_const(a) {
            let at_most = self.bin_const(Ult, b, k + 1);
            rule!("unsigned constant to the right", self.not(at_most));
        }
        if let Some(narrow) = self.narrow_width(a, b) {
            rule!("narrow order", self.narrowed(Ult, a, b, narrow));
        }
        if let Some(k) = self.as_const(b) {
            return self.simplify_below(a, k);
        }
        let ((x, first), (y, second)) = (self.peel(Add, a), self.peel(Add, b));
        if first == second && first != 0 && self.is_exact(Add, a) && self.is_exact(Add, b) {
            rule!("order ignores an offset", self.bin(Ult, x, y));
        }
        match (self.node(a), self.node(b)) {
            (Node::Un(UnOp::Not, x), Node::Un(UnOp::Not, y)) => {
                rule!("order of complements", self.bin(Ult, y, x))
            }
            (Node::Bin(URem, _, divisor), _) if divisor == b && self.facts(b).min > 0 => {
                rule!("remainder is below the divisor", self.truth(true))
            }
            (_, Node::Bin(Sub, x, y)) if x == a => rule!("borrow", self.bin(Ult, x, y)),
            _ => {}
        }
        if let Some(added) = self.addend(a, b) {
            let room = self.not(added);
            rule!("carry", self.bin(Ult, room, b));
        }
        if let Some(added) = self.addend(b, a) {
            let room = self.un(UnOp::Neg, added);
            rule!("growth", self.bin(Ult, a, room));
        }
        self.compare_sign_extended(Ult, a, b)
    }

    /// `a < k`, unsigned.
    fn simplify_below(&mut self, a: Term, k: u64) -> Option<Term> {
        let (w, facts) = (self.width(a), self.facts(a));
        if k - 1 == facts.min {
            rule!("below all but the least", self.bin_const(Eq, a, facts.min));
        }
        if k == facts.max {
            rule!("below the greatest", self.bin_const(Ne, a, k));
        }
        if let Some((x, offset)) = self.with_const(Add, a) {
            return self.simplify_within(
                x,
                Span { first: 0, last: k - 1 }.shifted(w, offset.wrapping_neg()),
            );
        }
        if let Some((x, factor)) = self.scaled(a).filter(|_| self.is_exact(Mul, a)) {
            rule!("product below", self.bin_const(Ult, x, k.div_ceil(factor)));
        }
        if let Some((x, divisor)) = self.with_const(UDiv, a).filter(|&(_, divisor)| divisor != 0) {
            rule!("quotient below", self.bin_const(Ult, x, k * divisor));
        }
        match self.node(a) {
            Node::Un(UnOp::Not, x) => {
                let bound = self.constant(w, !k);
                rule!("complement below", self.bin(Ult, bound, x))
            }
            Node::Extract { of, low }
                if self.facts(of).max >> low <= w.mask() && k <= self.facts(of).max >> low =>
            {
                rule!("top bits below", self.bin_const(Ult, of, k << low))
            }
            Node::Concat(high, low) if k & self.width(low).mask() == 0 => {
                rule!("high part below", self.bin_const(Ult, high, k >> self.width(low).bits()))
            }
            _ if k == sign_bit(w) => {
                let negative = self.bin_const(Slt, a, 0);
                rule!("below half", self.not(negative))
            }
            _ => {
                let k = self.constant(w, k);
                self.compare_sign_extended(Ult, a, k)
            }
        }
    }

    pub(super) fn simplify_slt(&mut self, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        if self.facts(a).signed_min >= 0 && self.facts(b).signed_min >= 0 {
            rule!("signed order of non-negatives", self.bin(Ult, a, b));
        }
        if let Some(k) = self.as_const(a) {
            let at_most = self.bin_const(Slt, b, k.wrapping_add(1));
            rule!("signed constant to the right", self.not(at_most));
        }
        if let Some(narrower) = self.compare_sign_extended(Slt, a, b) {
            return Some(narrower);
        }
        let Some(k) = self.as_const(b) else { return self.order_of_signed_sum(a, b) };
        if k == 0 {
            return self.simplify_sign(a);
        }
        if let Some((x, offset)) = self.with_const(Add, a) {
            let span = Span { first: sign_bit(w), last: k - 1 };
            rule!(
                "signed order of an offset",
                self.within(x, span.shifted(w, offset.wrapping_neg()))
            );
        }
        let facts = self.facts(a);
        if w.signed(k) - 1 == facts.signed_min {
            rule!("less than all but the least", self.bin_const(Eq, a, k - 1));
        }
        if w.signed(k) == facts.signed_max {
            rule!("less than the greatest", self.bin_const(Ne, a, k));
        }
        None
    }

    /// The top bit of `a`.
    fn simplify_sign(&mut self, a: Term) -> Option<Term> {
        let w = self.width(a);
        let top = w.bits() - 1;
        match self.node(a) {
            _ if w == Width::BOOL => rule!("sign of a bit", a),
            Node::Concat(high, _) => rule!("sign of a concat", self.bin_const(Slt, high, 0)),
            Node::Extract { of, low } => {
                rule!("sign of an extract", self.extract(of, low + top, Width::BOOL))
            }
            Node::Un(UnOp::Not, x) => {
                let sign = self.bin_const(Slt, x, 0);
                rule!("sign of a complement", self.not(sign))
            }
            Node::Bin(And, x, y) => self.sum_overflow(x, y),
            Node::Bin(Shl, x, count) => {
                let from = top.checked_sub(self.as_const(count)?.try_into().ok()?)?;
                rule!("sign of a shift", self.extract(x, from, Width::BOOL))
            }
            _ => None,
        }
    }

    /// Compares `x + d` with `x`, in either order.
    fn order_of_signed_sum(&mut self, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        let (added, base, sum_first) = match self.addend(a, b) {
            Some(added) => (added, b, true),
            None => (self.addend(b, a)?, a, false),
        };
        if !self.overflows_signed(Add, base, added) {
            let zero = self.constant(w, 0);
            rule!(
                "exact signed sum",
                if sum_first { self.bin(Slt, added, zero) } else { self.bin(Slt, zero, added) }
            );
        }
        // The sum is the greater for the values below this one, in signed order.
        let limit = sign_bit(w).wrapping_sub(self.as_const(added)?);
        let grows = self.bin_const(Slt, base, limit);
        rule!("signed sum with a constant", self.not_if(sum_first, grows))
    }
}
