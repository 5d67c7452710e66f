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
use std::cmp::Reverse;
use std::rc::Rc;

/// `op(sides[0], sides[1])`, and whether it holds. For floats `op` is `FLt` or `FEq`, and neither side is a NaN.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub(super) op: BinOp,
    pub(super) sides: [Term; 2],
    pub(super) holds: bool,
    /// It follows from this term having this value.
    source: (Term, bool),
    /// And from this equation being false, which makes a weak comparison strict.
    unequal: Option<Term>,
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
        Some(Self { op, sides, holds, source: (term, value), unequal: None, rests_on_sides })
    }

    pub fn restrictions(self) -> impl Iterator<Item = Restriction> {
        let sources = [self.source].into_iter().chain(self.unequal.map(|it| (it, false)));
        sources.map(|(term, value)| Restriction::Term(term, Ranges::only(value.into())))
    }

    /// The strict comparison of integers that follows from this weak one, if the `other` parts its sides.
    fn sharpened(self, other: Self) -> Option<Self> {
        let [a, b] = self.sides;
        let fits = matches!((self.op, self.holds), (BinOp::Ult | BinOp::Slt, false))
            && (other.sides == [a, b] || other.sides == [b, a]);
        fits.then_some(Self { sides: [b, a], holds: true, unequal: Some(other.source.0), ..self })
    }

    fn is_inequality(self) -> bool {
        self.op == BinOp::Eq && !self.holds
    }

    /// The terms of which it relies on all that the path says.
    pub fn subjects(self) -> impl Iterator<Item = Term> {
        self.sides.into_iter().filter(move |_| self.rests_on_sides)
    }

    /// What it says is at least `from` in the order `op`, and whether that is greater.
    pub(super) fn above(self, from: Term, op: BinOp) -> Option<(Term, bool)> {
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
pub struct Order {
    links: Vec<Comparison>,
    /// Each side of each link with that link's index, sorted.
    ends: Vec<(Term, u32)>,
}

/// A term that a search has come to, and the indexes of the entry and the link that led there.
#[derive(Clone, Copy)]
struct Reached {
    term: Term,
    is_greater: bool,
    from: Option<(u32, u32)>,
}

struct Above<'a>(SmallVec<[Reached; 32]>, &'a Order);

impl Above<'_> {
    fn chain_to(&self, term: Term, must_be_greater: bool) -> Option<Chain> {
        let fits = |it: &&Reached| it.term == term && (it.is_greater || !must_be_greater);
        let last = self.0.iter().find(fits)?.from;
        let links = std::iter::successors(last, |&(entry, _)| self.0[entry as usize].from);
        Some(links.map(|(_, link)| self.1.links[link as usize]).collect())
    }
}

impl Order {
    pub fn of(terms: &Terms, path: &Path) -> Self {
        let mut links = Vec::with_capacity(MAX_ORDERED);
        path.relations
            .for_each(|it| links.extend(Comparison::of(terms, path, it.term, &it.values)));
        // Each search is quadratic.
        links.truncate(if links.len() > MAX_ORDERED { 0 } else { MAX_ORDERED });
        let inequalities = links.iter().filter(|it| it.is_inequality());
        let sharper =
            inequalities.flat_map(|&other| links.iter().filter_map(move |it| it.sharpened(other)));
        links.extend(Chain::from_iter(sharper));
        let mut ends = Vec::with_capacity(2 * links.len());
        (0..).zip(&links).for_each(|(index, link)| ends.extend(link.sides.map(|it| (it, index))));
        ends.sort_unstable();
        Self { links, ends }
    }

    /// Comparisons on the path that cannot all hold beside `query`, if that is plain.
    pub fn refute(&self, query: Comparison) -> Option<Chain> {
        let [a, b] = query.sides;
        let mut orders = self.in_use();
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
            (op @ BinOp::FLt, false) => self.chain(a, b, op, true),
            (op, false) => {
                let above = self.above(a, op);
                let if_unequal = || {
                    Some(above.chain_to(b, false)?.into_iter().chain(self.unequal(a, b)?).collect())
                };
                above.chain_to(b, true).or_else(if_unequal)
            }
        }
    }

    pub(super) fn links(&self) -> impl Iterator<Item = Comparison> {
        self.links.iter().copied()
    }

    /// The orders of integers that some comparison is in.
    pub fn in_use(&self) -> impl Iterator<Item = BinOp> {
        [BinOp::Ult, BinOp::Slt].into_iter().filter(|&op| self.links.iter().any(|it| it.op == op))
    }

    /// A chain to something that is greater than the term, or else less. Failing one to `best`, it is a short
    /// one to a late term, which the answers around it are likely to rest on too.
    pub(super) fn beyond(
        &self,
        [term, best]: [Term; 2],
        op: BinOp,
        is_upward: bool,
    ) -> Option<Chain> {
        let turned = |it: Comparison| Comparison { sides: [it.sides[1], it.sides[0]], ..it };
        let all = match is_upward {
            true => self.above(term, op),
            false => self.search(term, |link, here| turned(link).above(here, op)),
        };
        let chains = all.0.iter().filter_map(|it| Some((it.term, all.chain_to(it.term, true)?)));
        let rank = |(term, chain): &(Term, Chain)| (*term != best, chain.len(), Reverse(*term));
        chains.min_by_key(rank).map(|it| it.1)
    }

    fn chain(&self, from: Term, to: Term, op: BinOp, is_strict: bool) -> Option<Chain> {
        self.above(from, op).chain_to(to, is_strict)
    }

    /// An inequality between a term that equals `a` and one that equals `b`, with those equations.
    fn unequal(&self, a: Term, b: Term) -> Option<Chain> {
        let [like_a, like_b] = [a, b].map(|it| self.above(it, BinOp::Eq));
        let mut inequalities = self.links.iter().filter(|it| it.is_inequality());
        inequalities.find_map(|&link| {
            let [x, y] = link.sides;
            let joins = |x, y| Some([like_a.chain_to(x, false)?, like_b.chain_to(y, false)?]);
            let ends = joins(x, y).or_else(|| joins(y, x))?;
            Some(ends.into_iter().flatten().chain([link]).collect())
        })
    }

    /// All that is at least `start`, breadth first. With `Eq` for the order, all that equals it.
    fn above(&self, start: Term, op: BinOp) -> Above<'_> {
        self.search(start, |link, here| link.above(here, op))
    }

    fn search(
        &self,
        start: Term,
        step: impl Fn(Comparison, Term) -> Option<(Term, bool)>,
    ) -> Above<'_> {
        let mut all = SmallVec::new();
        all.push(Reached { term: start, is_greater: false, from: None });
        let mut entry = 0;
        while let Some(&Reached { term: here, is_greater: was_greater, .. }) =
            all.get(entry as usize)
        {
            let ends = &self.ends[self.ends.partition_point(|it| it.0 < here)..];
            for &(_, link) in ends.iter().take_while(|it| it.0 == here) {
                let Some((term, is_strict)) = step(self.links[link as usize], here) else {
                    continue;
                };
                let is_greater = was_greater || is_strict;
                if !all.iter().any(|it: &Reached| it.term == term && it.is_greater >= is_greater) {
                    all.push(Reached { term, is_greater, from: Some((entry, link)) });
                }
            }
            entry += 1;
        }
        Above(all, self)
    }
}

/// The order of the path that was last asked about. Most are asked about several times in a row.
#[derive(Default)]
pub struct LatestOrder(Option<(Path, Rc<Order>)>);

impl LatestOrder {
    pub fn of(&mut self, terms: &Terms, path: &Path) -> Rc<Order> {
        self.0.take_if(|(known, _)| {
            !known.relations.is_shared_with(&path.relations)
                || !known.words.is_shared_with(&path.words)
        });
        let (_, order) = self.0.get_or_insert_with(|| {
            let (relations, words) = (path.relations.clone(), path.words.clone());
            (Path { relations, words, ..Path::default() }, Rc::new(Order::of(terms, path)))
        });
        Rc::clone(order)
    }
}
