//! If-then-else, and comparisons of values that depend only on a few conditions.

use super::order::Span;
use crate::expr::{BinOp, Facts, Node, Term, Terms, UnOp, Width};
use crate::tuning::{MAX_CASE_CONDITIONS, MAX_CASE_SIZE};
use BinOp::*;
use smallvec::SmallVec;

/// Conditions, each with the value that it is taken to have.
type Assumed = SmallVec<[(Term, bool); MAX_CASE_CONDITIONS]>;

impl Terms {
    pub(super) fn simplify_ite(&mut self, c: Term, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        match (self.node(a), self.node(b)) {
            (Node::Ite(inner, x, _), _) if inner == c => {
                rule!("same condition in the first arm", self.ite(c, x, b))
            }
            (_, Node::Ite(inner, _, y)) if inner == c => {
                rule!("same condition in the second arm", self.ite(c, a, y))
            }
            _ if w == Width::BOOL => return self.simplify_boolean_ite(c, a, b),
            _ => {}
        }
        if let Some(seam) = self.shared_seam(a, b) {
            let [high, low] = [(seam, w.bits()), (0, seam)].map(|(start, end)| {
                let (a, b) = (self.bits(a, start, end), self.bits(b, start, end));
                self.ite(c, a, b)
            });
            rule!("ite of parts", self.concat(high, low));
        }
        if [Node::Bin(Eq, a, b), Node::Bin(Eq, b, a)].contains(&self.node(c)) {
            rule!("ite of equal arms", b);
        }
        if let Some(narrow) = self.narrow_width(a, b) {
            let (a, b) = (self.resize(a, narrow), self.resize(b, narrow));
            let chosen = self.ite(c, a, b);
            rule!("narrow ite", self.zero_extend(chosen, w));
        }
        let bounds = self.guarded_facts(c, true, a, b).zip(self.guarded_facts(c, false, b, a));
        let chosen = [Add, Or, Xor].into_iter().find_map(|op| self.factor_ite(op, c, a, b));
        let chosen = chosen.unwrap_or_else(|| self.intern(Node::Ite(c, a, b), w));
        if let Some((then, otherwise)) = bounds {
            self.sharpen(chosen, then.join(otherwise));
        }
        Some(chosen)
    }

    /// Where both values come apart, if they do. Neighbours in memory are best chosen one by one.
    pub(super) fn shared_seam(&self, a: Term, b: Term) -> Option<u32> {
        let seam = |low: Term| self.width(low).bits();
        match (self.node(a), self.node(b)) {
            (Node::Concat(_, p), Node::Concat(_, q)) => Some(seam(p).max(seam(q))),
            (Node::Concat(_, low), _) if self.is_among_constants(b) => Some(seam(low)),
            (_, Node::Concat(_, low)) if self.is_among_constants(a) => Some(seam(low)),
            _ => None,
        }
    }

    /// Whether `term` is a constant, or a choice among a few.
    pub(super) fn is_among_constants(&self, term: Term) -> bool {
        match self.node(term) {
            Node::Ite(_, a, b)
                if self.width(term) > Width::BOOL && self.case_size(term) <= MAX_CASE_SIZE =>
            {
                self.is_among_constants(a) && self.is_among_constants(b)
            }
            node => matches!(node, Node::Const(_)),
        }
    }

    /// The facts of `arm` where `c` is `holds`. Clamping, wrapping a counter and saturating all rely on them.
    fn guarded_facts(&mut self, c: Term, holds: bool, arm: Term, other: Term) -> Option<Facts> {
        let (w, own) = (self.width(arm), self.facts(arm));
        let (base, offset) = self.peel(Add, arm);
        if let Some((subject, span)) = self.as_span(c).filter(|&(subject, _)| subject == base) {
            let Span { first, last } = if holds { span } else { span.complement(w)? };
            let (of, mut all) = (self.facts(subject), None);
            let sign = w.mask() / 2 + 1;
            // Each piece has one sign, so that both of its intervals are exact.
            let pieces =
                if first <= last { [(first, last); 2] } else { [(0, last), (first, w.mask())] };
            for (low, high) in pieces
                .into_iter()
                .flat_map(|(low, high)| [(low, high.min(sign - 1)), (low.max(sign), high)])
            {
                if let Some(piece) =
                    (low <= high).then(|| of.meet(w, Facts::range(w, low, high))).flatten()
                {
                    let moved = Facts::bin(Add, w, piece, Facts::constant(w, offset));
                    all = Some(moved.join(all.unwrap_or(moved)));
                }
            }
            return all;
        }
        // The comparison may have been rewritten, so it is matched by making it again.
        let (x, y) = match self.node(arm) {
            _ if self.as_const(other).is_none() || own.max < w.mask() / 2 => return Some(own),
            Node::Bin(Sub, x, y) => (x, y),
            _ if w.signed(offset) < 0 => (base, self.constant(w, offset.wrapping_neg())),
            _ => return Some(own),
        };
        let borrows = self.bin(Ult, x, y);
        if self.not_if(holds, borrows) != c {
            return Some(own);
        }
        own.meet(w, Facts::range(w, 0, self.facts(x).max.saturating_sub(self.facts(y).min)))
    }

    fn simplify_boolean_ite(&mut self, c: Term, a: Term, b: Term) -> Option<Term> {
        let (yes, no) = (self.truth(true), self.truth(false));
        if a == yes || a == c {
            rule!("ite is or", self.or(c, b));
        }
        if b == no || b == c {
            rule!("ite is and", self.and(c, a));
        }
        if a == no || b == yes {
            let not_c = self.not(c);
            rule!(
                "ite with a negated condition",
                if a == no { self.and(not_c, b) } else { self.or(not_c, a) }
            );
        }
        if self.node(a) == Node::Un(UnOp::Not, b) || self.node(b) == Node::Un(UnOp::Not, a) {
            rule!("ite is xor", self.bin(Xor, c, b));
        }
        [And, Or, Xor].into_iter().find_map(|op| self.factor_ite(op, c, a, b))
    }

    /// Takes an operand that both arms share out of the choice, so that a merged counter or set of
    /// flags is used once for each merge, not twice.
    fn factor_ite(&mut self, op: BinOp, c: Term, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        let neutral = if op == And { w.mask() } else { 0 };
        let split = |arm| {
            let (rest, k) = self.with_const(op, arm).unwrap_or((arm, neutral));
            let operands = match self.node(rest) {
                Node::Bin(found, p, q) if found == op => [Some((p, Some(q))), Some((q, Some(p)))],
                _ => [None, None],
            };
            (k, [Some((rest, None)), operands[0], operands[1]].into_iter().flatten())
        };
        let ((first, mut left), (second, right)) = (split(a), split(b));
        let (shared, p, q) =
            left.find_map(|(x, p)| right.clone().find(|&(y, _)| x == y).map(|(_, q)| (x, p, q)))?;
        let mut remainder = |operand, k| match operand {
            Some(operand) => self.bin_const(op, operand, k),
            None => self.constant(w, k),
        };
        let (a, b) = (remainder(p, first), remainder(q, second));
        let chosen = self.ite(c, a, b);
        rule!("factor an ite", self.bin(op, shared, chosen))
    }

    /// `a op k`, as a formula over the conditions that choose the value of `a`.
    pub(super) fn compare_choice(&mut self, op: BinOp, a: Term, k: u64) -> Option<Term> {
        let w = self.width(a);
        if let Node::Ite(c, x, y) = self.node(a) {
            let is_simple = |arm| {
                Facts::bin(op, w, self.facts(arm), Facts::constant(w, k)).as_const().is_some()
                    || (self.case_size(arm) <= MAX_CASE_SIZE
                        && matches!(self.node(arm), Node::Ite(..)))
            };
            if is_simple(x) || is_simple(y) {
                let (x, y) = (self.bin_const(op, x, k), self.bin_const(op, y, k));
                rule!("compare each arm", self.ite(c, x, y));
            }
        }
        if w == Width::BOOL || self.case_size(a) > MAX_CASE_SIZE {
            return None;
        }
        let formula =
            self.split_cases(a, &mut Assumed::new(), &|value| op.eval(w, value, k) != 0)?;
        rule!("compare each case", formula)
    }

    fn split_cases(
        &mut self,
        term: Term,
        assumed: &mut Assumed,
        test: &dyn Fn(u64) -> bool,
    ) -> Option<Term> {
        let condition = match self.value_given(term, assumed) {
            Ok(value) => return Some(self.truth(test(value))),
            Err(_) if assumed.len() == MAX_CASE_CONDITIONS => return None,
            Err(condition) => condition,
        };
        let mut case = |holds| {
            assumed.push((condition, holds));
            let formula = self.split_cases(term, assumed, test);
            assumed.pop();
            formula
        };
        let (then, otherwise) = (case(true)?, case(false)?);
        Some(self.ite(condition, then, otherwise))
    }

    /// The value of `term`, or a condition that it still depends on.
    fn value_given(&self, term: Term, assumed: &Assumed) -> Result<u64, Term> {
        let w = self.width(term);
        match self.node(term) {
            Node::Const(value) => Ok(value),
            Node::Un(UnOp::Not, x) if w == Width::BOOL => Ok(self.value_given(x, assumed)? ^ 1),
            _ if w == Width::BOOL => {
                assumed.iter().find(|pair| pair.0 == term).map(|pair| pair.1.into()).ok_or(term)
            }
            node => {
                let mut missing = None;
                let value = self.apply(node, w, |child| {
                    self.value_given(child, assumed).unwrap_or_else(|condition| {
                        missing.get_or_insert(condition);
                        0
                    })
                });
                missing.map_or(Ok(value), Err)
            }
        }
    }
}
