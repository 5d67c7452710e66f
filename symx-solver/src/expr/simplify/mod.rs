//! The constructors of terms, and the rewrite rules that they apply.
//!
//! A rule is a `rule!("name", result)` in one of the modules below, and builds its result with the
//! constructors. The tests compare random expressions with plain evaluation, and fail if a named
//! rule never fired, so a new rule needs only a shape in `tests/shapes.rs` that reaches it.
//!
//! No rule moves arithmetic into the arms of an `Ite`, since merged values are recognized by their terms.

/// Returns the result of the named rule.
macro_rules! rule {
    ($name:literal, $result:expr) => {{
        #[cfg(test)]
        crate::expr::tests::note_rule($name);
        return Some($result);
    }};
}

mod arithmetic;
mod bitwise;
mod boolean;
mod choice;
mod division;
mod equality;
mod float;
mod linear;
mod order;
mod overflow;
mod slices;
mod table;

use super::{BinOp, Facts, Node, Term, Terms, TriOp, UnOp, Width};
use crate::tuning::{MAX_REWRITE_ATTEMPTS, MAX_REWRITE_NESTING, REMEMBERED_REWRITES};

/// How much of the limits the outermost constructor call has used.
#[derive(Default)]
pub(super) struct Budget {
    nesting: u32,
    attempts: u32,
}

impl Terms {
    pub fn un(&mut self, op: UnOp, a: Term) -> Term {
        let w = self.width(a);
        if let Some(a) = self.as_const(a) {
            return self.constant(op.result_width(w), op.eval(w, a));
        }
        match self.node(a) {
            Node::Un(UnOp::Not, x) if op == UnOp::Not => x,
            _ => self.build(Node::Un(op, a), op.result_width(w)),
        }
    }

    pub fn bin(&mut self, op: BinOp, a: Term, b: Term) -> Term {
        use BinOp::*;
        let w = self.width(a);
        debug_assert!(w == self.width(b), "the operands of {op:?} differ in width");
        let commutes = matches!(op, Add | Mul | MulHighU | MulHighS | And | Or | Xor | Eq);
        let swap = match (self.as_const(a), self.as_const(b)) {
            (Some(a), Some(b)) => return self.constant(op.result_width(w), op.eval(w, a, b)),
            (Some(_), None) => commutes,
            (None, Some(_)) => false,
            (None, None) => commutes && a > b,
        };
        let opposite = match op {
            Ne => self.bin(Eq, a, b),
            Ule => self.bin(Ult, b, a),
            Sle => self.bin(Slt, b, a),
            _ if swap => return self.build(Node::Bin(op, b, a), op.result_width(w)),
            _ => return self.build(Node::Bin(op, a, b), op.result_width(w)),
        };
        self.not(opposite)
    }

    /// `op` with a constant on the right, cut to the width of `a`.
    pub fn bin_const(&mut self, op: BinOp, a: Term, b: u64) -> Term {
        let b = self.constant(self.width(a), b);
        self.bin(op, a, b)
    }

    pub fn tri(&mut self, op: TriOp, a: Term, b: Term, c: Term) -> Term {
        self.build(Node::Tri(op, a, b, c), self.width(a))
    }

    /// The `w` bits of `a` that start at bit `low`.
    pub fn extract(&mut self, a: Term, low: u32, w: Width) -> Term {
        debug_assert!(low + w.bits() <= self.width(a).bits(), "extracting past the end of a term");
        match self.node(a) {
            _ if w == self.width(a) => a,
            Node::Const(value) => self.constant(w, value >> low),
            Node::ZeroExtend(x) if low == 0 && w == self.width(x) => x,
            _ => self.build(Node::Extract { of: a, low }, w),
        }
    }

    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        self.build(
            Node::Concat(high, low),
            Width::new(self.width(high).bits() + self.width(low).bits()),
        )
    }

    pub fn zero_extend(&mut self, a: Term, w: Width) -> Term {
        debug_assert!(w >= self.width(a), "extending to a smaller width");
        match self.as_const(a) {
            _ if w == self.width(a) => a,
            Some(value) => self.constant(w, value),
            None => self.build(Node::ZeroExtend(a), w),
        }
    }

    pub fn sign_extend(&mut self, a: Term, w: Width) -> Term {
        debug_assert!(w >= self.width(a), "extending to a smaller width");
        if w == self.width(a) { a } else { self.build(Node::SignExtend(a), w) }
    }

    /// Truncates or zero-extends.
    pub fn resize(&mut self, a: Term, w: Width) -> Term {
        if w < self.width(a) { self.extract(a, 0, w) } else { self.zero_extend(a, w) }
    }

    /// `a` if the truth value `c` holds, else `b`.
    pub fn ite(&mut self, c: Term, a: Term, b: Term) -> Term {
        debug_assert!(
            self.width(c) == Width::BOOL && self.width(a) == self.width(b),
            "an ite's widths differ"
        );
        match self.node(c) {
            _ if a == b => a,
            Node::Const(0) => b,
            Node::Const(_) => a,
            Node::Un(UnOp::Not, c) => self.ite(c, b, a),
            _ => self.build(Node::Ite(c, a, b), self.width(a)),
        }
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.un(UnOp::Not, a)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.bin(BinOp::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.bin(BinOp::Or, a, b)
    }

    /// `values[index]`, or the last value if the index is past the end. There must be a value, and
    /// all must fit in `w` bits.
    pub fn lookup(&mut self, values: &[u64], w: Width, index: Term) -> Term {
        let last = (values.len() as u64 - 1).min(self.facts(index).max) as usize;
        if let Some(index) = self.as_const(index) {
            return self.constant(w, values[last.min(index as usize)]);
        }
        let table = self.intern_table(&values[..=last]);
        self.build(Node::Lookup { table, index }, w)
    }

    fn build(&mut self, node: Node, w: Width) -> Term {
        // A node that is already a term has been through the rules.
        let slot = match self.find(node, w) {
            Ok(term) => return term,
            Err((hash, _)) => hash as usize % REMEMBERED_REWRITES,
        };
        if let Some(&Some((known, width, term))) = self.rewritten.get(slot)
            && (known, width) == (node, w)
        {
            return term;
        }
        if self.budget.nesting == 0 {
            self.budget.attempts = 0;
        }
        if self.budget.nesting >= MAX_REWRITE_NESTING
            || self.budget.attempts >= MAX_REWRITE_ATTEMPTS
        {
            #[cfg(test)]
            super::tests::note_rule(super::tests::OUT_OF_BUDGET);
            return self.intern(node, w);
        }
        self.budget.attempts += 1;
        self.budget.nesting += 1;
        let simpler = self.apply_rules(node, w);
        self.budget.nesting -= 1;
        let Some(term) = simpler else { return self.intern(node, w) };
        // A short run does not pay for the table, and a result that was cut short is not kept.
        if self.count() > REMEMBERED_REWRITES / 8 && self.budget.attempts < MAX_REWRITE_ATTEMPTS {
            self.rewritten.resize(REMEMBERED_REWRITES, None);
            self.rewritten[slot] = Some((node, w, term));
        }
        term
    }

    fn apply_rules(&mut self, node: Node, w: Width) -> Option<Term> {
        match node {
            Node::Const(_) | Node::Var(_) => None,
            Node::Un(op, a) => self.simplify_un(op, a),
            Node::Bin(op, a, b) => self.simplify_bin(op, a, b),
            Node::Tri(op, a, b, c) => self.simplify_wide_division(op, a, b, c),
            Node::Extract { of, low } => self.simplify_extract(of, low, w),
            Node::Concat(high, low) => self.simplify_concat(high, low, w),
            Node::ZeroExtend(a) => self.simplify_zero_extend(a, w),
            Node::SignExtend(a) => self.simplify_sign_extend(a, w),
            Node::Ite(c, a, b) => self.simplify_ite(c, a, b),
            Node::Lookup { table, index } => self.simplify_lookup(table, index, w),
        }
    }

    fn simplify_bin(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        use BinOp::*;
        match op {
            Add | Sub => self.simplify_sum(op, a, b),
            Mul => self.simplify_mul(a, b),
            MulHighU | MulHighS => self.simplify_mul_high(op, a, b),
            UDiv | URem | SDiv | SRem => self.simplify_division(op, a, b),
            And | Or | Xor => self.simplify_bitwise(op, a, b),
            Shl | LShr | AShr | RotateLeft => self.simplify_shift(op, a, b),
            Eq | Ult | Slt => self.simplify_comparison(op, a, b),
            _ => self.simplify_float_bin(op, a, b),
        }
    }

    /// The rules that this calls may assume that the facts allow both answers.
    fn simplify_comparison(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        if a == b {
            rule!("compare with itself", self.truth(op == BinOp::Eq));
        }
        if let Some(answer) = Facts::bin(op, self.width(a), self.facts(a), self.facts(b)).as_const()
        {
            rule!("compare by facts", self.truth(answer != 0));
        }
        if let Some(k) = self.as_const(b)
            && let Some(simpler) =
                self.compare_choice(op, a, k).or_else(|| self.compare_lookup(op, a, k))
        {
            return Some(simpler);
        }
        match op {
            BinOp::Eq => self.simplify_eq(a, b),
            BinOp::Ult => self.simplify_ult(a, b),
            _ => self.simplify_slt(a, b),
        }
    }

    /// The `x` and `k` of `x op k`.
    #[inline]
    fn with_const(&self, op: BinOp, term: Term) -> Option<(Term, u64)> {
        match self.node(term) {
            Node::Bin(found, x, k) if found == op => Some((x, self.as_const(k)?)),
            _ => None,
        }
    }

    /// As [`Self::with_const`], for an operation that leaves any term alone when `k` is zero.
    #[inline]
    pub(crate) fn peel(&self, op: BinOp, term: Term) -> (Term, u64) {
        self.with_const(op, term).unwrap_or((term, 0))
    }

    /// Whether the unsigned value of `term` always fits in `w` bits.
    #[inline]
    fn fits(&self, term: Term, w: Width) -> bool {
        self.facts(term).max <= w.mask()
    }

    #[inline]
    fn fits_signed(&self, term: Term, w: Width) -> bool {
        let facts = self.facts(term);
        holds_signed(w, facts.signed_min.into(), facts.signed_max.into())
    }

    /// Truncates or sign-extends.
    fn resize_signed(&mut self, a: Term, w: Width) -> Term {
        if w < self.width(a) { self.extract(a, 0, w) } else { self.sign_extend(a, w) }
    }

    fn not_if(&mut self, negate: bool, a: Term) -> Term {
        if negate { self.not(a) } else { a }
    }

    /// The narrower width that both were zero-extended from. One may be a constant that fits it.
    #[inline]
    fn narrow_width(&self, a: Term, b: Term) -> Option<Width> {
        match (self.node(a), self.node(b)) {
            (Node::ZeroExtend(x), Node::ZeroExtend(y)) => Some(self.width(x).max(self.width(y))),
            (Node::ZeroExtend(x), Node::Const(k)) | (Node::Const(k), Node::ZeroExtend(x)) => {
                Some(self.width(x)).filter(|w| k <= w.mask())
            }
            _ => None,
        }
    }

    /// `op` on the low `narrow` bits of both, zero-extended to the width that it would have had.
    fn narrowed(&mut self, op: BinOp, a: Term, b: Term, narrow: Width) -> Term {
        let w = op.result_width(self.width(a));
        let (a, b) = (self.resize(a, narrow), self.resize(b, narrow));
        let result = self.bin(op, a, b);
        self.zero_extend(result, w)
    }

    /// The same comparison on narrower terms, for operands that were both sign-extended.
    fn compare_sign_extended(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let Node::SignExtend(x) = self.node(a) else { return None };
        let narrow = match self.node(b) {
            Node::SignExtend(y) => self.width(x).max(self.width(y)),
            Node::Const(_) if self.fits_signed(b, self.width(x)) => self.width(x),
            _ => return None,
        };
        rule!("compare sign-extended", self.narrowed(op, a, b, narrow))
    }
}

/// Whether all of `low..=high` are signed numbers of `w` bits.
#[inline]
fn holds_signed(w: Width, low: i128, high: i128) -> bool {
    let greatest = i128::from(w.mask() >> 1);
    low >= !greatest && high <= greatest
}
