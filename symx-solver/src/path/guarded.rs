//! The values of a chain of choices, with each arm narrowed by the condition that selects it.
//!
//! Merging makes such chains: a slot of a filtered list holds some input byte *if* that byte passed
//! the filter. The result holds on every path, so it is worked out once for each link.

use super::byte_table::{ByteTables, byte_support};
use super::restriction::{Restriction, restrictions};
use super::sets::Ranges;
use super::whole_range;
use crate::expr::{Node, Term, Terms};
use crate::tuning::{MAX_GUARDED_CHOICES, MAX_GUARDED_RUNS};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Guarded(FxHashMap<Term, Ranges>);

impl Guarded {
    /// Whether `term` is a choice that has none of these values.
    pub fn excludes(
        &mut self,
        terms: &Terms,
        byte_tables: &mut ByteTables,
        term: Term,
        values: &Ranges,
    ) -> bool {
        if self.0.len() > MAX_GUARDED_CHOICES {
            self.0.clear();
        }
        let is_open = |known: &Self, term: Term| {
            matches!(terms.node(term), Node::Ite(..)) && !known.0.contains_key(&term)
        };
        let mut stack = Vec::from_iter(is_open(self, term).then_some(term));
        while let Some(&top) = stack.last()
            && let Node::Ite(cond, then, otherwise) = terms.node(top)
        {
            match [then, otherwise].into_iter().find(|&arm| is_open(self, arm)) {
                Some(arm) => stack.push(arm),
                None => {
                    let [a, b] = [(then, 1), (otherwise, 0)]
                        .map(|(arm, truth)| self.arm(terms, byte_tables, arm, cond, truth));
                    let both = a.union(&b);
                    let is_short = both.runs().len() <= MAX_GUARDED_RUNS;
                    self.0.insert(top, if is_short { both } else { whole_range(terms, top) });
                    stack.pop();
                }
            }
        }
        self.0.get(&term).is_some_and(|known| known.intersect(values).is_empty())
    }

    /// The values of `arm` where `cond` is `truth`.
    fn arm(
        &self,
        terms: &Terms,
        byte_tables: &mut ByteTables,
        arm: Term,
        cond: Term,
        truth: u64,
    ) -> Ranges {
        let mut values = self.0.get(&arm).cloned().unwrap_or_else(|| whole_range(terms, arm));
        for restriction in restrictions(terms, byte_tables, cond, Ranges::only(truth)) {
            match restriction {
                Restriction::Byte(var, set) if byte_support(terms, arm) == Some(var) => {
                    let table = byte_tables.get(terms, arm);
                    let each = set.iter().map(|byte| (table.at(byte), table.at(byte)));
                    values = values.intersect(&Ranges::collect(each));
                }
                Restriction::Term(subject, allowed) if subject == arm => {
                    values = values.intersect(&allowed);
                }
                _ => {}
            }
        }
        values
    }
}
