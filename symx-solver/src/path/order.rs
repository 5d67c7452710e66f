//! Rules a comparison out by a chain of those on the path, such as `c < a` by `a < b` and `b == c`.
//!
//! Containers ask little else about their keys. The chain is all that the answer rests on, whereas a
//! slice has every key that was ever compared with one of these.

use super::Path;
use super::restriction::{Restriction, numbers};
use super::sets::Ranges;
use crate::expr::{BinOp, Node, Term, Terms};
use crate::tuning::MAX_ORDERED;
use smallvec::SmallVec;

/// `op(sides[0], sides[1])`, and whether it holds. For floats `op` is `FLt` or `FEq`, and neither side is a NaN.
#[derive(Clone, Copy)]
pub struct Comparison {
    op: BinOp,
    sides: [Term; 2],
    holds: bool,
    /// It follows from this term having this value.
    source: (Term, bool),
    /// Whether it also rests on the values that the path allows its sides.
    rests_on_sides: bool,
}

pub type Chain = SmallVec<[Comparison; 4]>;

/// Whether the path keeps the float from being a NaN.
fn is_number(terms: &Terms, path: &Path, float: Term) -> bool {
    let width = terms.width(float);
    let nans = numbers(width).complement(width);
    path.domain(terms, float).intersect(&nans).is_empty()
}

impl Comparison {
    /// `None` unless the term compares two others, and `values` say which way.
    pub fn of(terms: &Terms, path: &Path, term: Term, values: &Ranges) -> Option<Self> {
        let (Node::Bin(op, a, b), value) = (terms.node(term), values.single()? == 1) else {
            return None;
        };
        // Every comparison with a NaN is false.
        let rests_on_sides = !value && matches!(op, BinOp::FEq | BinOp::FLt | BinOp::FLe);
        let (op, sides, holds) = match op {
            _ if rests_on_sides && ![a, b].iter().all(|&it| is_number(terms, path, it)) => {
                return None;
            }
            BinOp::Eq | BinOp::Ult | BinOp::Slt | BinOp::FEq | BinOp::FLt => (op, [a, b], value),
            BinOp::FLe => (BinOp::FLt, [b, a], !value),
            _ => return None,
        };
        Some(Self { op, sides, holds, source: (term, value), rests_on_sides })
    }

    pub fn restriction(self) -> Restriction {
        Restriction::Term(self.source.0, Ranges::only(self.source.1.into()))
    }

    /// The terms of which it relies on all that the path says.
    pub fn subjects(self) -> impl Iterator<Item = Term> {
        self.sides.into_iter().filter(move |_| self.rests_on_sides)
    }

    /// What it says is at least `from` in the order `op`, and whether that is greater.
    fn above(self, from: Term, op: BinOp) -> Option<(Term, bool)> {
        let [a, b] = self.sides;
        let is_equation = self.op == BinOp::Eq || (self.op, op) == (BinOp::FEq, BinOp::FLt);
        match (is_equation, self.holds) {
            (true, true) if from == a => Some((b, false)),
            (true, true) if from == b => Some((a, false)),
            (true, _) => None,
            (_, true) if self.op == op && from == a => Some((b, true)),
            (_, false) if self.op == op && from == b => Some((a, false)),
            _ => None,
        }
    }
}

/// The comparisons on one path.
pub struct Order(SmallVec<[Comparison; 32]>);

/// A term that a search has come to, and the link that led there from an earlier entry.
#[derive(Clone, Copy)]
struct Reached {
    term: Term,
    is_greater: bool,
    from: Option<(usize, Comparison)>,
}

struct Above(SmallVec<[Reached; 16]>);

impl Above {
    fn chain_to(&self, term: Term, must_be_greater: bool) -> Option<Chain> {
        let fits = |it: &&Reached| it.term == term && (it.is_greater || !must_be_greater);
        let last = self.0.iter().find(fits)?.from;
        let links = std::iter::successors(last, |&(index, _)| self.0[index].from);
        Some(links.map(|(_, link)| link).collect())
    }
}

impl Order {
    pub fn of(terms: &Terms, path: &Path) -> Self {
        let mut all = SmallVec::new();
        path.relations.for_each(|it| all.extend(Comparison::of(terms, path, it.term, &it.values)));
        // Each search is quadratic.
        all.truncate(if all.len() > MAX_ORDERED { 0 } else { MAX_ORDERED });
        Self(all)
    }

    /// Comparisons on the path that cannot all hold beside `query`, if that is plain.
    pub fn refute(&self, query: Comparison) -> Option<Chain> {
        let [a, b] = query.sides;
        let is_used = |op: &BinOp| self.0.iter().any(|it| it.op == *op);
        let mut orders = [BinOp::Ult, BinOp::Slt].into_iter().filter(is_used);
        let apart = |op| self.chain(a, b, op, true).or_else(|| self.chain(b, a, op, true));
        let level = |op| {
            let (up, down) = (self.chain(a, b, op, false)?, self.chain(b, a, op, false)?);
            Some(up.into_iter().chain(down).collect())
        };
        match (query.op, query.holds) {
            (BinOp::Eq, true) => orders.find_map(apart).or_else(|| self.unequal(a, b)),
            (BinOp::Eq, false) => {
                self.chain(a, b, BinOp::Eq, false).or_else(|| orders.find_map(level))
            }
            (BinOp::FEq, true) => apart(BinOp::FLt),
            (BinOp::FEq, false) => level(BinOp::FLt),
            (op, true) => self.chain(b, a, op, false),
            (op, false) => self.chain(a, b, op, true),
        }
    }

    fn chain(&self, from: Term, to: Term, op: BinOp, is_strict: bool) -> Option<Chain> {
        self.above(from, op).chain_to(to, is_strict)
    }

    /// An inequality between a term that equals `a` and one that equals `b`, with those equations.
    fn unequal(&self, a: Term, b: Term) -> Option<Chain> {
        let [like_a, like_b] = [a, b].map(|it| self.above(it, BinOp::Eq));
        let mut inequalities = self.0.iter().filter(|it| it.op == BinOp::Eq && !it.holds);
        inequalities.find_map(|&link| {
            let [x, y] = link.sides;
            let joins = |x, y| Some([like_a.chain_to(x, false)?, like_b.chain_to(y, false)?]);
            let ends = joins(x, y).or_else(|| joins(y, x))?;
            Some(ends.into_iter().flatten().chain([link]).collect())
        })
    }

    /// All that is at least `start`, breadth first. With `Eq` for the order, all that equals it.
    fn above(&self, start: Term, op: BinOp) -> Above {
        let mut all = SmallVec::new();
        all.push(Reached { term: start, is_greater: false, from: None });
        let mut index = 0;
        while let Some(&Reached { term: here, is_greater: was_greater, .. }) = all.get(index) {
            for &link in &self.0 {
                let Some((term, is_strict)) = link.above(here, op) else { continue };
                let is_greater = was_greater || is_strict;
                if !all.iter().any(|it: &Reached| it.term == term && it.is_greater >= is_greater) {
                    all.push(Reached { term, is_greater, from: Some((index, link)) });
                }
            }
            index += 1;
        }
        Above(all)
    }
}
