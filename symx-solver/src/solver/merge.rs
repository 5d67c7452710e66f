//! Joins two paths into one, and takes them apart again.
//!
//! Subjects on which the paths agree are kept, and the others get the union of their values. If only
//! one differed, that is exact. Otherwise the disjunction of the two sides is added as a relation,
//! unless it can be shown to hold anyway, as it does when all arms of a branch have come together.

use super::{Answer, Effort, Solver};
use crate::expr::{Node, Term, Terms, UnOp, Var};
use crate::path::byte_table::byte_support;
use crate::path::restriction::{Restriction, member};
use crate::path::sets::{ByteSet, Ranges};
use crate::path::text::Text;
use crate::path::{Path, VarFilter, whole_range};
use crate::tuning::{GUARDS_PER_KEY, MAX_GUARD_KEYS, MAX_NEEDLESS_HEIGHT};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

pub struct Merged {
    /// Has the model of the first path.
    pub path: Path,
    /// On the merged path, true for the inputs of the first and false for those of the second.
    pub guard: Term,
}

#[derive(Default)]
pub struct Guards {
    /// The latest tests that the program made of each byte. They make the most natural guards.
    tests: FxHashMap<Var, SmallVec<[Term; 4]>>,
    /// For a guard or its negation: disjunctions, each with the side that it then comes down to.
    sides: FxHashMap<Term, SmallVec<[(Term, Term); 1]>>,
}

impl Guards {
    pub fn note(&mut self, terms: &Terms, condition: Term) {
        let Some(var) = byte_support(terms, condition) else { return };
        let test = match terms.node(condition) {
            Node::Un(UnOp::Not, test) => test,
            _ => condition,
        };
        remember(&mut self.tests, var, test);
    }
}

fn remember<K: Eq + std::hash::Hash, A: smallvec::Array<Item: PartialEq>>(
    map: &mut FxHashMap<K, SmallVec<A>>,
    key: K,
    item: A::Item,
) {
    if map.len() > MAX_GUARD_KEYS {
        map.clear();
    }
    let items = map.entry(key).or_default();
    if !items.contains(&item) {
        if items.len() == GUARDS_PER_KEY {
            items.remove(0);
        }
        items.push(item);
    }
}

/// A subject, with its values on each path.
enum Difference {
    Byte(Var, [ByteSet; 2]),
    Term(Term, [Ranges; 2]),
}

impl Difference {
    /// What one path says of the subject.
    fn side(&self, terms: &mut Terms, side: usize) -> Term {
        match self {
            Self::Byte(var, sets) => Restriction::Byte(*var, sets[side]).to_term(terms),
            Self::Term(term, values) => member(terms, *term, &values[side]),
        }
    }
}

impl Solver {
    /// Joins two paths that no input takes both of.
    pub fn merge(&mut self, terms: &mut Terms, a: &Path, b: &Path) -> Merged {
        let differences = differences(terms, a, b);
        let mut path = a.clone();
        for difference in &differences {
            match difference {
                &Difference::Byte(var, [x, y])
                    if u64::from((x | y).len()) > terms.width(terms.var_term(var)).mask() =>
                {
                    path.bytes.remove(var.index() as u32);
                }
                &Difference::Byte(var, [x, y]) => {
                    path.bytes.insert(var.index() as u32, (var, x | y))
                }
                Difference::Term(term, [x, y]) => path.record(terms, *term, x.union(y)),
            }
        }
        if differences.iter().any(|difference| matches!(difference, Difference::Term(..))) {
            let mut related = VarFilter::default();
            path.relations.for_each(|relation| related = related.union(relation.filter));
            path.related = related;
        }
        let lone_texts = join_texts(terms, &mut path, a, b);

        let separator =
            differences.iter().rev().find_map(|difference| self.separator(terms, difference));
        let plain = differences.len() == 1 && lone_texts.iter().all(Vec::is_empty);
        if let (true, Some(guard)) = (plain, separator) {
            return Merged { path, guard };
        }

        let [first, second] = [0, 1].map(|side| side_of(terms, &differences, &lone_texts, side));
        let guard = separator.unwrap_or(first);
        let either = terms.or(first, second);
        let neither = terms.not(either);
        // A side that depends on many inputs is seldom the whole rest, and costly to ask about.
        let is_small = |difference: &Difference| match *difference {
            Difference::Byte(..) => true,
            Difference::Term(term, _) => terms.height(term) <= MAX_NEEDLESS_HEIGHT,
        };
        let exact = differences.iter().all(is_small)
            && matches!(self.decide(terms, &path, neither, Effort::Cheap), Answer::Unsat);
        if !exact {
            self.impose(terms, &mut path, either);
            remember(&mut self.guards.sides, guard, (either, first));
            remember(&mut self.guards.sides, terms.not(guard), (either, second));
        }
        Merged { path, guard }
    }

    /// As [`Self::merge`], where `whole` is known to have the inputs of the two and no others.
    pub fn merge_into(&mut self, terms: &mut Terms, [a, b]: [&Path; 2], mut whole: Path) -> Merged {
        let differences = differences(terms, a, b);
        let separator =
            differences.iter().rev().find_map(|difference| self.separator(terms, difference));
        let guard =
            separator.unwrap_or_else(|| side_of(terms, &differences, &Default::default(), 0));
        whole.model = a.model.clone();
        if self.audited {
            let joined = self.merge(terms, a, b).path.conditions(terms);
            let joined = joined.into_iter().fold(terms.truth(true), |all, it| terms.and(all, it));
            let outside = terms.not(joined);
            self.audit_unsat(terms, &whole, outside);
        }
        Merged { path: whole, guard }
    }

    /// If `condition` is the guard of a merge or its negation, replaces the disjunction by that side.
    pub(super) fn take_side(&mut self, terms: &Terms, path: &mut Path, condition: Term) {
        let Some(sides) = self.guards.sides.get(&condition).cloned() else { return };
        for (either, side) in sides {
            if let [Restriction::Term(term, values)] = &self.restrictions(terms, either)[..]
                && path.recorded(terms, *term) == Some(values)
            {
                path.record(terms, *term, whole_range(terms, *term));
                self.impose(terms, path, side);
            }
        }
    }

    /// A test that holds for all of the first path's values and for none of the second's.
    fn separator(&mut self, terms: &mut Terms, difference: &Difference) -> Option<Term> {
        match *difference {
            Difference::Byte(var, [x, y]) if !x.meets(y) => {
                for &test in self.guards.tests.get(&var).into_iter().flatten().rev() {
                    let truth = self.byte_tables.get(terms, test).truth;
                    if x.is_subset(truth) && !y.meets(truth) {
                        return Some(test);
                    } else if y.is_subset(truth) && !x.meets(truth) {
                        return Some(terms.not(test));
                    }
                }
                let simplest = if x.runs().count() <= y.runs().count() { x } else { !y };
                Some(Restriction::Byte(var, simplest).to_term(terms))
            }
            Difference::Term(term, [ref x, ref y]) if x.intersect(y).is_empty() => {
                let width = terms.width(term);
                let ((x_low, x_high), (y_low, y_high)) = (x.hull()?, y.hull()?);
                let simplest = if x_high < y_low {
                    Ranges::between(0, x_high)
                } else if y_high < x_low {
                    Ranges::between(x_low, width.mask())
                } else if x.runs().len() <= y.runs().len() {
                    x.clone()
                } else {
                    y.complement(width)
                };
                Some(member(terms, term, &simplest))
            }
            _ => None,
        }
    }
}

/// What one path says that the other does not.
fn side_of(
    terms: &mut Terms,
    differences: &[Difference],
    texts: &[Vec<Text>; 2],
    side: usize,
) -> Term {
    let mut parts: Vec<Term> = differences.iter().map(|it| it.side(terms, side)).collect();
    parts.extend(texts[side].iter().flat_map(|text| text.clauses(terms)));
    parts.into_iter().fold(terms.truth(true), |all, part| terms.and(all, part))
}

/// Plain variables come last, as they make the cheapest guards.
fn differences(terms: &Terms, a: &Path, b: &Path) -> Vec<Difference> {
    // Texts are left to `join_texts`, and the other two say nothing of which inputs take the path.
    let Path { bytes, words, relations, texts: _, related: _, model: _ } = a;
    let mut found = Vec::new();
    let mut of_term = |term: Option<Term>| {
        found.extend(
            term.map(|term| Difference::Term(term, [a, b].map(|path| path.domain(terms, term)))),
        );
    };
    relations.differences(&b.relations, &mut |x, y| of_term(x.or(y).map(|relation| relation.term)));
    words.differences(&b.words, &mut |x, y| of_term(x.or(y).map(|&(term, _)| term)));
    bytes.differences(&b.bytes, &mut |x, y| {
        found.extend(x.or(y).map(|&(var, _)| {
            Difference::Byte(var, [a, b].map(|path| path.asserted_set(terms, var)))
        }));
    });
    found
}

/// Gives the merged path the texts that both sides have, and returns those that only one has.
fn join_texts(terms: &Terms, path: &mut Path, a: &Path, b: &Path) -> [Vec<Text>; 2] {
    if a.texts.is_empty() && b.texts.is_empty() {
        return Default::default();
    }
    let shared = a.texts.iter().filter(|text| b.has_text(text)).map(|text| {
        Text::within(
            text.vars.clone(),
            text.vars.iter().map(|&var| path.asserted_set(terms, var)).collect(),
        )
    });
    path.texts = Rc::new(shared.collect());
    [(a, b), (b, a)].map(|(own, other)| {
        own.texts
            .iter()
            .filter(|text| !other.has_text(text))
            .map(|text| Text::new(text.vars.clone()))
            .collect()
    })
}
