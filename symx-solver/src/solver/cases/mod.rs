//! Takes merged terms apart into their cases again, as diagrams that last from query to query.
//!
//! Merging a loop over bytes makes terms that grow with each turn, but have few values: a cursor, a
//! count, the state of a scanner. Their diagrams stay small, and show at once which values go
//! together. A test that is not about one byte is an *atom*, which may be true or false regardless
//! of the others. So "no route" is sound, and a route with atoms is given to the other procedures.

mod build;
mod bytewise;
mod routes;
mod store;
mod walk;

use super::path::Path;
use super::problem::Verdict;
use super::slice::Slice;
use super::{Effort, Solver};
use crate::expr::{Term, Terms, Width};
use build::{Builder, Forest, Halt};
use std::time::Duration;
use store::FALSE;

/// Terms that are lower than this cost the other procedures little.
const LEAST_HEIGHT: u32 = 8;
/// A forest starts again at this size, which is some tens of megabytes.
const CAPACITY: usize = 1_500_000;
/// The work that one order gets before it is the other's turn, and about how long two turns take.
const TURN: usize = 20_000;
const ROUND: Duration = Duration::from_millis(20);
const MOST_MISSES: u32 = 8;
/// Problems with this many steps make diagrams worth a try, even if the cheap procedures settle them.
const LONG: usize = 120;
/// The most credit that is kept from one query for the next.
const SAVINGS: usize = 100_000;

/// Neither order of the inputs suits every program, so there is a forest for each.
#[derive(Default)]
pub struct Cases {
    forests: [Option<Box<Forest>>; 2],
    /// The one that last settled a query which the cheap procedures had not.
    favourite: Option<usize>,
    /// How many steps the last tall problem had. Diagrams get about the work that it took.
    steps: usize,
    /// For each kind of [`Attempt`], how many have failed lately. Those that keep failing get less.
    misses: [u32; 4],
}

#[derive(Clone, Copy)]
enum Attempt {
    First,
    Cheap,
    Brief,
    Full,
}

impl Cases {
    /// Drops all terms, but keeps what is known about the program.
    pub fn forget(&mut self) {
        let Self { forests, favourite: _, steps: _, misses: _ } = self;
        *forests = Default::default();
    }

    #[cfg(test)]
    pub fn prefer(&mut self, order: usize) {
        (self.favourite, self.steps) = (Some(order), TURN);
    }

    pub fn have_served(&self) -> bool {
        self.favourite.is_some() && self.steps >= LONG
    }

    pub fn note_steps(&mut self, steps: usize) {
        self.steps = steps;
    }

    fn allow(&self, attempt: Attempt, work: usize) -> usize {
        work >> (self.misses[attempt as usize] / 2)
    }

    fn note(&mut self, attempt: Attempt, is_settled: bool) {
        let misses = &mut self.misses[attempt as usize];
        *misses = if is_settled { *misses / 2 } else { (*misses + 1).min(MOST_MISSES) };
    }

    fn take(&mut self, terms: &Terms, which: usize, grant: usize) -> Box<Forest> {
        let kept = self.forests[which].take().filter(|forest| forest.size() < CAPACITY);
        let mut forest = kept.unwrap_or_else(|| Box::new(Forest::new(terms, which == 0)));
        forest.credit = forest.credit.min(SAVINGS) + grant;
        forest
    }
}

pub fn is_tall(terms: &Terms, slice: &Slice) -> bool {
    slice.relations.iter().any(|relation| terms.height(relation.term) >= LEAST_HEIGHT)
}

impl Solver {
    /// Tries diagrams ahead of the cheap procedures, if they have done well or those are slow.
    pub(super) fn by_favourite_cases(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
    ) -> Option<Verdict> {
        let (which, grant) = match (self.cases.favourite, self.cases.steps) {
            (Some(which), steps) => {
                (which, self.cases.allow(Attempt::First, 2 * steps).max(steps / 4))
            }
            (None, steps @ LONG..) => (0, steps / 4),
            _ => return None,
        };
        let verdict =
            self.in_forest(terms, path, slice, (which, grant), Effort::Cheap).ok().flatten();
        self.cases.note(Attempt::First, verdict.is_some());
        verdict
    }

    /// Tries diagrams in both orders, after the cheap procedures have failed.
    pub(super) fn by_cases(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
    ) -> Option<Verdict> {
        let (attempt, work) = match effort {
            Effort::Cheap => (Attempt::Cheap, 1_500 + self.cases.steps),
            Effort::Brief => (Attempt::Brief, TURN),
            Effort::Full(time) => (Attempt::Full, TURN * time.div_duration_f64(ROUND) as usize),
        };
        let first = self.cases.favourite.unwrap_or(0);
        let (mut left, mut orders) = (self.cases.allow(attempt, work), vec![first, 1 - first]);
        while left > 0 && !orders.is_empty() && !self.smt.must_stop() {
            let grant = left.min(TURN);
            left -= grant;
            for which in std::mem::take(&mut orders) {
                match self.in_forest(terms, path, slice, (which, grant), effort) {
                    Ok(None) | Err(Halt::TooLarge) => {}
                    Ok(verdict) => {
                        self.cases.note(attempt, true);
                        return verdict;
                    }
                    Err(Halt::NoCredit) => orders.push(which),
                }
            }
        }
        self.cases.note(attempt, false);
        None
    }

    /// Terms of which `term` equals one, for each input of the path. `slice` lies around it.
    pub(super) fn list_cases(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        term: Term,
    ) -> Option<Vec<Term>> {
        let is_worth_it = terms.height(term) >= LEAST_HEIGHT || is_tall(terms, slice);
        let which =
            self.cases.favourite.filter(|_| is_worth_it && terms.width(term) > Width::BOOL)?;
        let mut forest = self.cases.take(terms, which, 2 * self.cases.steps);
        let mut builder = Builder::new(&mut forest, terms, &mut self.lanes);
        let leaves = builder.condition(slice).and_then(|condition| {
            let all = builder.diagram(term)?;
            let taken = builder.choose(condition, all, FALSE)?;
            builder.leaves(path, taken)
        });
        self.cases.forests[which] = Some(forest);
        leaves.ok().filter(|leaves| !leaves.is_empty() && !leaves.contains(&term))
    }

    fn in_forest(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        (which, grant): (usize, usize),
        effort: Effort,
    ) -> Result<Option<Verdict>, Halt> {
        let mut forest = self.cases.take(terms, which, grant);
        let found = self.try_routes(&mut forest, terms, path, slice, effort);
        let is_full = forest.size() >= CAPACITY;
        self.cases.forests[which] = Some(forest);
        match found {
            Ok(Some(_)) => self.cases.favourite = Some(which),
            Err(_) if is_full => return Err(Halt::TooLarge),
            _ => {}
        }
        found
    }
}
