//! Shares work between the chain and the diagrams of merged terms (`methods::cases`).
//!
//! The diagrams get about as much work as the chain has taken, and less while they keep failing.

use super::{Effort, Solver};
use crate::expr::{Term, Terms, Width};
use crate::methods::cases::build::{Builder, Forest, Halt};
use crate::methods::cases::store::FALSE;
use crate::methods::decided;
use crate::path::Path;
use crate::path::slice::Slice;
use crate::problem::Verdict;
use crate::tuning::{
    FOREST_ROUND, FOREST_TURN, LEAST_TALL_HEIGHT, LONG_PROBLEM, MAX_FOREST_SIZE, MAX_SAVED_CREDIT,
    MOST_MISSES,
};

/// Neither order of the inputs suits every program, so there is a forest for each.
#[derive(Default)]
pub struct Cases {
    forests: [Option<Box<Forest>>; 2],
    /// The one that last settled a query which the cheap procedures had not.
    favourite: Option<usize>,
    /// How many steps the last tall problem had. Diagrams get about the work that it took.
    steps: usize,
    /// For each kind of [`Occasion`], how many have failed lately. Those that keep failing get less.
    misses: [u32; 4],
}

#[derive(Clone, Copy)]
enum Occasion {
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
        (self.favourite, self.steps) = (Some(order), FOREST_TURN);
    }

    pub fn have_served(&self) -> bool {
        self.favourite.is_some() && self.steps >= LONG_PROBLEM
    }

    pub fn note_steps(&mut self, steps: usize) {
        self.steps = steps;
    }

    fn allow(&self, occasion: Occasion, work: usize) -> usize {
        work >> (self.misses[occasion as usize] / 2)
    }

    fn note(&mut self, occasion: Occasion, is_settled: bool) {
        let misses = &mut self.misses[occasion as usize];
        *misses = if is_settled { *misses / 2 } else { (*misses + 1).min(MOST_MISSES) };
    }

    fn take(&mut self, terms: &Terms, which: usize, grant: usize) -> Box<Forest> {
        let kept = self.forests[which].take().filter(|forest| forest.size() < MAX_FOREST_SIZE);
        let mut forest = kept.unwrap_or_else(|| Box::new(Forest::new(terms, which == 0)));
        forest.credit = forest.credit.min(MAX_SAVED_CREDIT) + grant;
        forest
    }
}

pub fn is_tall(terms: &Terms, slice: &Slice) -> bool {
    slice.relations.iter().any(|relation| terms.height(relation.term) >= LEAST_TALL_HEIGHT)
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
                (which, self.cases.allow(Occasion::First, 2 * steps).max(steps / 4))
            }
            (None, steps @ LONG_PROBLEM..) => (0, steps / 4),
            _ => return None,
        };
        let verdict =
            self.in_forest(terms, path, slice, (which, grant), Effort::Cheap).ok().flatten();
        self.cases.note(Occasion::First, verdict.is_some());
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
        let (occasion, work) = match effort {
            Effort::Cheap => (Occasion::Cheap, 1_500 + self.cases.steps),
            Effort::Brief => (Occasion::Brief, FOREST_TURN),
            Effort::Full(time) => {
                (Occasion::Full, FOREST_TURN * time.div_duration_f64(FOREST_ROUND) as usize)
            }
        };
        let first = self.cases.favourite.unwrap_or(0);
        let (mut left, mut orders) = (self.cases.allow(occasion, work), vec![first, 1 - first]);
        while left > 0 && !orders.is_empty() && !self.limits.must_stop() {
            let grant = left.min(FOREST_TURN);
            left -= grant;
            for which in std::mem::take(&mut orders) {
                match self.in_forest(terms, path, slice, (which, grant), effort) {
                    Ok(None) | Err(Halt::TooLarge) => {}
                    Ok(verdict) => {
                        self.cases.note(occasion, true);
                        return verdict;
                    }
                    Err(Halt::NoCredit) => orders.push(which),
                }
            }
        }
        self.cases.note(occasion, false);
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
        let is_worth_it = terms.height(term) >= LEAST_TALL_HEIGHT || is_tall(terms, slice);
        let which =
            self.cases.favourite.filter(|_| is_worth_it && terms.width(term) > Width::BOOL)?;
        let mut forest = self.cases.take(terms, which, 2 * self.cases.steps);
        let mut builder = Builder::new(&mut forest, terms, &mut self.byte_tables);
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
        let is_full = forest.size() >= MAX_FOREST_SIZE;
        self.cases.forests[which] = Some(forest);
        match found {
            Ok(Some(_)) => self.cases.favourite = Some(which),
            Err(_) if is_full => return Err(Halt::TooLarge),
            _ => {}
        }
        found.map(|verdict| verdict.map(|verdict| decided("cases of merged terms", verdict)))
    }
}
