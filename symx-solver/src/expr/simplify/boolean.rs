//! Connectives of truth values. A disjunction is handled as the negated conjunction of negations.

use super::order::Span;
use crate::expr::{BinOp, Node, Term, Terms, UnOp};
use BinOp::*;

/// A truth value or its negation, which need not exist as a term.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Literal {
    atom: Term,
    negated: bool,
}

impl std::ops::Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

/// The outcomes of comparing two terms, as bits of a set.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const ANY: u8 = LESS | EQUAL | GREATER;

impl Terms {
    pub(super) fn simplify_boolean(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        if self.as_const(b).is_some() {
            // The neutral constants have been removed, and the facts decide the others.
            return None;
        }
        let (a, b) = (self.literal(a, op == Or), self.literal(b, op == Or));
        if op == Xor {
            if a.negated || b.negated {
                let plain = self.bin(Xor, a.atom, b.atom);
                rule!("xor of negations", self.not_if(a.negated != b.negated, plain));
            }
            return self.combine_relations(a, b, |a, b| a ^ b);
        }
        let both = (self.combine_relations(a, b, |a, b| a & b))
            .or_else(|| self.intersect_spans(a, b))
            .or_else(|| self.conjoin(op, a, b))
            .or_else(|| self.conjoin(op, b, a))?;
        Some(self.not_if(op == Or, both))
    }

    fn literal(&self, term: Term, negated: bool) -> Literal {
        match self.node(term) {
            Node::Un(UnOp::Not, atom) => Literal { atom, negated: !negated },
            _ => Literal { atom: term, negated },
        }
    }

    fn term_of(&mut self, literal: Literal) -> Term {
        self.not_if(literal.negated, literal.atom)
    }

    /// Both orders of the two literals that `literal` is the conjunction of.
    fn conjuncts(&self, literal: Literal) -> Option<[(Literal, Literal); 2]> {
        match (self.node(literal.atom), literal.negated) {
            (Node::Bin(And, a, b), false) | (Node::Bin(Or, a, b), true) => {
                let (a, b) = (self.literal(a, literal.negated), self.literal(b, literal.negated));
                Some([(a, b), (b, a)])
            }
            _ => None,
        }
    }

    /// Whether `a` is plainly the same as `b`, up to De Morgan's laws.
    fn same(&self, a: Literal, b: Literal) -> bool {
        let same_conjuncts =
            |a, b| self.conjuncts(a).zip(self.conjuncts(b)).is_some_and(|(a, b)| b.contains(&a[0]));
        a == b || same_conjuncts(a, b) || same_conjuncts(!a, !b)
    }

    /// `a & b`, if `b` says something about the parts of `a`. It stands for the connective `op`.
    fn conjoin(&mut self, op: BinOp, a: Literal, b: Literal) -> Option<Term> {
        if self.same(a, !b) {
            rule!("de Morgan", self.truth(false));
        }
        for (part, _) in self.conjuncts(a).into_iter().flatten() {
            let denied = self
                .conjuncts(b)
                .is_some_and(|parts| parts.iter().any(|&(other, _)| other == !part));
            if denied || self.same(part, !b) {
                rule!("contradiction", self.truth(false));
            }
            if self.same(part, b) {
                rule!("implied conjunct", self.term_of(a));
            }
        }
        // Here `a` is `!(part & rest)`.
        for (part, rest) in self.conjuncts(!a)? {
            if self.same(part, !b) {
                rule!("implied disjunction", self.term_of(b));
            }
            if self.same(part, b) {
                let (b, rest) = if op == Or { (!b, rest) } else { (b, !rest) };
                let (b, rest) = (self.term_of(b), self.term_of(rest));
                let resolved = self.bin(op, b, rest);
                rule!("unit resolution", self.not_if(op == Or, resolved));
            }
            for (other, other_rest) in self.conjuncts(!b).into_iter().flatten() {
                if part == other && self.same(rest, !other_rest) {
                    rule!("both cases", self.term_of(!part));
                }
            }
        }
        None
    }

    /// Combines two comparisons of the same two terms.
    fn combine_relations(
        &mut self,
        a: Literal,
        b: Literal,
        combine: fn(u8, u8) -> u8,
    ) -> Option<Term> {
        let (Node::Bin(first @ (Eq | Ult | Slt), x, y), Node::Bin(second @ (Eq | Ult | Slt), p, q)) =
            (self.node(a.atom), self.node(b.atom))
        else {
            return None;
        };
        let order = if first == Eq { second } else { first };
        if ((x, y) != (p, q) && (x, y) != (q, p)) || (second != Eq && second != order) {
            return None;
        }
        let outcomes = |op, left, negated| {
            let plain = if op == Eq {
                EQUAL
            } else if left == x {
                LESS
            } else {
                GREATER
            };
            if negated { ANY ^ plain } else { plain }
        };
        let outcomes = combine(outcomes(first, x, a.negated), outcomes(second, p, b.negated));
        let negated = outcomes.count_ones() >= 2;
        let plain = match if negated { ANY ^ outcomes } else { outcomes } {
            LESS => self.bin(order, x, y),
            EQUAL => self.bin(Eq, x, y),
            GREATER => self.bin(order, y, x),
            _ => self.truth(false),
        };
        rule!("combine relations", self.not_if(negated, plain))
    }

    /// `a & b`, for two comparisons of one term with constants.
    fn intersect_spans(&mut self, a: Literal, b: Literal) -> Option<Term> {
        let span = |literal: Literal| {
            let (x, span) = self.as_span(literal.atom)?;
            Some((x, if literal.negated { span.complement(self.width(x))? } else { span }))
        };
        let ((x, first), (y, second)) = (span(a)?, span(b)?);
        if x != y {
            return None;
        }
        match Span::intersect(self.width(x), first, second) {
            [None, None] => rule!("disjoint ranges", self.truth(false)),
            [Some(both), None] | [None, Some(both)] => {
                rule!("intersect ranges", self.within(x, both))
            }
            _ => None,
        }
    }
}
