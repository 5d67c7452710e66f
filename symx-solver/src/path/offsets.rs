//! Chains of comparisons whose sides have numbers added, such as `a + 1 < b`.
//!
//! Inclusive ranges, and whatever else asks for a neighbour, compare such terms. Each comparison puts a
//! least gap between two integers, and a query is ruled out if it closes a cycle whose gaps add up to more
//! than zero. A sum counts only where it is shown not to wrap, unless wrapping would widen the gap.

use super::Path;
use super::order::{Chain, Comparison, Order};
use super::sets::Ranges;
use crate::expr::{BinOp, Term, Terms, Width};
use crate::tuning::MAX_REACHED;
use smallvec::SmallVec;

/// What an answer rests on: comparisons, and all that the path says of some terms.
#[derive(Clone, Default)]
pub struct Grounds {
    pub links: Chain,
    pub subjects: SmallVec<[Term; 2]>,
}

impl Grounds {
    fn and(mut self, other: Self) -> Self {
        self.links.extend(other.links);
        self.subjects.extend(other.subjects);
        self
    }
}

impl From<Chain> for Grounds {
    fn from(links: Chain) -> Self {
        Self { subjects: links.iter().flat_map(|it| it.subjects()).collect(), links }
    }
}

/// As integers, `high` is at least `low + size`.
struct Gap {
    low: Term,
    high: Term,
    size: i128,
    grounds: Grounds,
}

/// A term that is at least `size` above the start of a search, and the entry and the gap that led there.
struct Reached {
    term: Term,
    size: i128,
    from: Option<(usize, usize)>,
}

/// The comparisons of a path, in the unsigned or the signed order.
pub struct Offsets<'a> {
    pub terms: &'a Terms,
    pub path: &'a Path,
    pub order: &'a Order,
    /// `Ult` or `Slt`.
    pub op: BinOp,
}

/// The term and the number that are added.
fn split(terms: &Terms, sum: Term) -> (Term, i64) {
    let (term, number) = terms.peel(BinOp::Add, sum);
    (term, terms.width(sum).signed(number))
}

/// The values to which `offset` cannot be added within the order. It is not zero.
fn wrapping(op: BinOp, width: Width, offset: i64) -> Ranges {
    let greatest = width.mask() >> u32::from(op == BinOp::Slt);
    let (least, more) = (greatest.wrapping_add(1) & width.mask(), offset.unsigned_abs() - 1);
    match offset > 0 {
        true => Ranges::between(greatest - more, greatest),
        false => Ranges::between(least, least + more),
    }
}

impl Offsets<'_> {
    /// Why the path cannot have `query`, if that takes a sum.
    pub fn refute(&self, query: Comparison) -> Option<Grounds> {
        let has_sum = |it: &Comparison| it.sides.iter().any(|&it| split(self.terms, it).1 != 0);
        if ![BinOp::Eq, self.op].contains(&query.op)
            || !self.order.links().chain([query]).any(|it| has_sum(&it))
        {
            return None;
        }
        let gaps = self.gaps();
        let refute = |low, high, is_strict| closed_by(&gaps, self.gap(low, high, is_strict)?);
        let [a, b] = query.sides;
        match (query.op, query.holds) {
            (BinOp::Eq, true) => refute(a, b, false).or_else(|| refute(b, a, false)),
            (BinOp::Eq, false) => Some(refute(a, b, true)?.and(refute(b, a, true)?)),
            (_, true) => refute(a, b, true),
            (_, false) => refute(b, a, false),
        }
    }

    /// Why the term cannot be `value`, if that is an end of the order and something lies beyond the term.
    pub fn refute_end(&self, term: Term, value: u64) -> Option<Chain> {
        let width = self.terms.width(term);
        let step = [1, -1].into_iter().find(|&it| wrapping(self.op, width, it).contains(value))?;
        self.order.beyond([term; 2], self.op, step > 0)
    }

    fn gaps(&self) -> Vec<Gap> {
        let of_link = |link: Comparison| {
            let ways = link.sides.map(|low| Some((low, link.above(low, self.op)?)));
            ways.into_iter().flatten().filter_map(move |(low, (high, is_strict))| {
                let mut gap = self.gap(low, high, is_strict)?;
                gap.grounds.links.push(link);
                Some(gap)
            })
        };
        self.order.links().flat_map(of_link).collect()
    }

    /// What follows if `high` is at least `low`, or is above it.
    fn gap(&self, low: Term, high: Term, is_strict: bool) -> Option<Gap> {
        let [(low, raised), (high, lowered)] = [low, high].map(|it| split(self.terms, it));
        let grounds =
            self.room([low, high], raised.max(0))?.and(self.room([high, low], lowered.min(0))?);
        let size = i128::from(raised) - i128::from(lowered) + i128::from(is_strict);
        Some(Gap { low, high, size, grounds })
    }

    /// Why adding `offset` to the term does not wrap. It is compared with the other.
    fn room(&self, [term, other]: [Term; 2], offset: i64) -> Option<Grounds> {
        if offset == 0 {
            return Some(Grounds::default());
        }
        let wraps = wrapping(self.op, self.terms.width(term), offset);
        if self.path.domain(self.terms, term).intersect(&wraps).is_empty() {
            return Some(Grounds { links: Chain::new(), subjects: [term].into_iter().collect() });
        }
        (offset.unsigned_abs() == 1).then_some(())?;
        self.order.beyond([term, other], self.op, offset > 0).map(Grounds::from)
    }
}

/// The grounds of a cycle through `query` that cannot be.
fn closed_by(gaps: &[Gap], query: Gap) -> Option<Grounds> {
    let mut all = vec![Reached { term: query.high, size: query.size, from: None }];
    let mut index = 0;
    while let Some(&Reached { term, size, from }) = all.get(index) {
        if term == query.low && size > 0 {
            let cycle = std::iter::successors(from, |&(entry, _)| all[entry].from);
            return Some(cycle.fold(query.grounds, |it, (_, at)| it.and(gaps[at].grounds.clone())));
        }
        for (at, gap) in gaps.iter().enumerate().filter(|(_, gap)| gap.low == term) {
            let (term, size) = (gap.high, size + gap.size);
            if all.len() < MAX_REACHED && !all.iter().any(|it| it.term == term && it.size >= size) {
                all.push(Reached { term, size, from: Some((index, at)) });
            }
        }
        index += 1;
    }
    None
}
