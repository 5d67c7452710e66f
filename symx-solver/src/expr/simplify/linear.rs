//! Cancelling in sums. Compilers spread one multiplication over shifts and `lea`s of mixed widths, and
//! subtract pointers that share a base, so sums are opened a few levels to look for like terms.

use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width};
use crate::tuning::{MAX_CANCELLED_PARTS, MAX_CANCELLING_STEPS};
use BinOp::*;

/// A constant plus multiples of terms, each truncated or zero-extended to the width of the sum.
#[derive(Clone, Copy)]
struct Sum {
    w: Width,
    constant: u64,
    /// One spare place holds the part that makes the sum too long.
    parts: [(Term, u64); MAX_CANCELLED_PARTS + 1],
    len: usize,
    /// Whether like terms have met.
    combined: bool,
}

impl Sum {
    fn new(terms: &Terms, op: BinOp, a: Term, b: Term) -> Self {
        let mut sum = Self {
            w: terms.width(a),
            constant: 0,
            parts: [(a, 0); MAX_CANCELLED_PARTS + 1],
            len: 0,
            combined: false,
        };
        sum.add(terms, a, 1);
        sum.add(terms, b, if op == Add { 1 } else { u64::MAX });
        sum
    }

    fn parts(&self) -> &[(Term, u64)] {
        &self.parts[..self.len]
    }

    fn add(&mut self, terms: &Terms, term: Term, factor: u64) {
        match terms.node(term) {
            Node::Const(k) => {
                self.constant = self.constant.wrapping_add(k.wrapping_mul(factor)) & self.w.mask()
            }
            Node::ZeroExtend(x) => self.add(terms, x, factor),
            _ => {
                let earlier =
                    self.parts().iter().position(|part| part.0 == term).map(|at| self.remove(at).1);
                self.combined |= earlier.is_some();
                let factor = factor.wrapping_add(earlier.unwrap_or(0)) & self.w.mask();
                if factor != 0 {
                    self.parts[self.len] = (term, factor);
                    self.len += 1;
                }
            }
        }
    }

    fn remove(&mut self, at: usize) -> (Term, u64) {
        self.len -= 1;
        self.parts.swap(at, self.len);
        self.parts[self.len]
    }

    /// The multiples of other terms that `term` is the sum of, as a part of this sum.
    fn pieces(&self, terms: &Terms, term: Term) -> Option<[Option<(Term, u64)>; 2]> {
        // A narrower term is extended first, so it must not have wrapped.
        let wide = terms.width(term) >= self.w;
        match terms.node(term) {
            Node::Bin(op @ (Add | Sub), a, b) if wide || terms.is_exact(op, term) => {
                Some([Some((a, 1)), Some((b, if op == Add { 1 } else { u64::MAX }))])
            }
            Node::Bin(Mul | Shl, ..) if wide || terms.is_exact(Mul, term) => {
                Some([Some(terms.scaled(term)?), None])
            }
            Node::Un(UnOp::Neg, a) if wide => Some([Some((a, u64::MAX)), None]),
            Node::Extract { of, low: 0 } if wide || terms.fits(of, terms.width(term)) => {
                Some([Some((of, 1)), None])
            }
            Node::SignExtend(a) if terms.width(a) >= self.w => Some([Some((a, 1)), None]),
            _ => None,
        }
    }

    /// Opens the tallest part that is a sum, so that a shared subterm meets its twin before either is
    /// opened. Tells whether there was one.
    fn open(&mut self, terms: &Terms) -> bool {
        let tallest = (self.parts().iter().enumerate())
            .filter_map(|(at, &(term, _))| {
                Some((terms.height(term), at, self.pieces(terms, term)?))
            })
            .max_by_key(|&(height, ..)| height);
        let Some((_, at, pieces)) = tallest else { return false };
        let (_, factor) = self.remove(at);
        for (piece, scale) in pieces.into_iter().flatten() {
            self.add(terms, piece, factor.wrapping_mul(scale));
        }
        true
    }

    /// The shortest form in which like terms have met, if it has at most `most` parts.
    fn shortest(mut self, terms: &mut Terms, most: usize) -> Option<Self> {
        let mut best: Option<Self> = None;
        for _ in 0..MAX_CANCELLING_STEPS {
            self.take_remainder(terms).or_else(|| self.take_digit(terms));
            if self.combined && self.len <= best.map_or(most, |best| best.len - 1) {
                best = Some(self);
                if self.len == 0 {
                    break;
                }
            }
            if !self.open(terms) || self.len > MAX_CANCELLED_PARTS {
                break;
            }
        }
        best
    }

    /// Replaces `x - x / c * c` by `x % c`.
    fn take_remainder(&mut self, terms: &mut Terms) -> Option<()> {
        let (at, op, x, divisor) =
            self.parts().iter().enumerate().find_map(|(at, &(term, factor))| {
                let Node::Bin(op @ (UDiv | SDiv), x, divisor) = terms.node(term) else {
                    return None;
                };
                let exact = op == UDiv || terms.width(term) >= self.w;
                let cancels = factor.wrapping_add(terms.as_const(divisor)?) & self.w.mask() == 0;
                (exact && cancels).then_some((at, op, x, divisor))
            })?;
        let mut rest = *self;
        rest.remove(at);
        rest.add(terms, x, u64::MAX);
        // The dividend may itself have been opened.
        for _ in 0..MAX_CANCELLING_STEPS {
            if rest.len + 2 <= self.len {
                let remainder = terms.bin(if op == UDiv { URem } else { SRem }, x, divisor);
                rest.add(terms, remainder, 1);
                *self = Self { combined: true, ..rest };
                rule!("remainder from a quotient", ());
            }
            if rest.len > MAX_CANCELLED_PARTS || !rest.open(terms) {
                break;
            }
        }
        None
    }

    /// Replaces `x / a - x / (a * c) * c` by `x / a % c`. Optimizers fold a run of divisions this way.
    fn take_digit(&mut self, terms: &mut Terms) -> Option<()> {
        let (parts, w) = (self.parts(), self.w);
        let (whole, upper, base) = parts
            .iter()
            .filter(|part| part.1 == 1)
            .find_map(|&(whole, _)| {
                let (x, a) = terms.divided(whole)?;
                parts.iter().find_map(|&(upper, factor)| {
                    let base = factor.wrapping_neg() & w.mask();
                    let fits = base <= terms.width(whole).mask();
                    (fits && terms.divided(upper)? == (x, a.checked_mul(base)?))
                        .then_some((whole, upper, base))
                })
            })
            .filter(|&(whole, upper, _)| whole != upper)?;
        let digit = terms.bin_const(URem, whole, base);
        self.add(terms, whole, u64::MAX);
        self.add(terms, upper, base);
        self.add(terms, digit, 1);
        rule!("digit from two quotients", ())
    }

    fn build(&self, terms: &mut Terms) -> Term {
        let mut total = terms.constant(self.w, 0);
        for subtract in [false, true] {
            for &(term, factor) in
                self.parts().iter().filter(|part| (self.w.signed(part.1) < 0) == subtract)
            {
                let term = terms.resize(term, self.w);
                // A lone multiple keeps its factor, which may be a divisor's reciprocal.
                let subtract = subtract && self.len > 1;
                let multiple = terms.bin_const(
                    Mul,
                    term,
                    if subtract { factor.wrapping_neg() } else { factor },
                );
                total = terms.sum_as_it_is(if subtract { Sub } else { Add }, total, multiple);
            }
        }
        terms.bin_const(Add, total, self.constant)
    }
}

impl Terms {
    /// `a + b` or `a - b`, if like terms in them combine.
    pub(super) fn cancelled_sum(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let sum = Sum::new(self, op, a, b)
            .shortest(self, if self.as_const(a).is_some() { 0 } else { 2 })?;
        rule!("combine like terms", sum.build(self))
    }

    /// `a - b`, if at most one term is left of it.
    pub(super) fn cancelled_difference(&mut self, a: Term, b: Term) -> Option<Term> {
        Some(Sum::new(self, Sub, a, b).shortest(self, 1)?.build(self))
    }

    /// The first dividend and the whole divisor of a run of divisions by constants.
    fn divided(&self, term: Term) -> Option<(Term, u64)> {
        let step = |term| self.with_const(UDiv, term).filter(|&(_, divisor)| divisor != 0);
        let (mut x, mut divisor) = step(term)?;
        while let Some((inner, more)) = step(x) {
            (x, divisor) = (inner, divisor.checked_mul(more)?);
        }
        Some((x, divisor))
    }

    /// What was added to `base` to make `sum`.
    pub(super) fn addend(&mut self, sum: Term, base: Term) -> Option<Term> {
        let ((rest, outer), (x, inner)) = (self.peel(Add, sum), self.peel(Add, base));
        let added = match self.node(rest) {
            _ if rest == x => self.constant(self.width(sum), 0),
            Node::Bin(Add, p, q) if p == x || q == x => {
                if p == x {
                    q
                } else {
                    p
                }
            }
            _ => return None,
        };
        Some(self.bin_const(Add, added, outer.wrapping_sub(inner)))
    }

    /// A sum that is not searched for like terms again, which could lead back to where it came from.
    fn sum_as_it_is(&mut self, op: BinOp, a: Term, b: Term) -> Term {
        if self.as_const(a).is_some() || self.as_const(b).is_some() {
            return self.bin(op, a, b);
        }
        let (a, b) = if op == Add && a > b { (b, a) } else { (a, b) };
        self.intern(Node::Bin(op, a, b), self.width(a))
    }
}
