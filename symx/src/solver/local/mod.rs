//! Procedures that settle a [`Problem`] without Z3.
//!
//! Each is bounded by a count of steps visited, never by time, so answers repeat. Every solution is
//! confirmed by evaluation.

mod backward;
mod inverse;
mod nearby;
mod order;
mod search;
mod state;
mod sweep;

pub use state::State;

use super::problem::{Problem, Verdict};
use crate::expr::Terms;

/// A problem, and what propagation alone shows about it.
pub struct Local<'a> {
    terms: &'a Terms,
    problem: &'a Problem,
    root: State,
}

impl<'a> Local<'a> {
    /// `None` if propagation refutes the problem.
    pub fn new(terms: &'a Terms, problem: &'a Problem) -> Option<Self> {
        Some(Self { terms, problem, root: State::new(terms, problem).ok()? })
    }

    /// Tries what costs a few passes over the problem.
    pub fn glance(&self) -> Option<Verdict> {
        self.root.guess(self.terms, self.problem).map(Verdict::Sat)
    }

    /// Tries each procedure in turn, letting each visit about `work` steps.
    pub fn attempt(&self, work: usize) -> Option<Verdict> {
        let Self { terms, problem, root } = self;
        nearby::solve(terms, problem, root, work / 4)
            .or_else(|| sweep::solve(terms, problem, root, work * 8))
            .or_else(|| search::solve(terms, problem, root, work))
    }

    /// The verdict of each procedure that can refute, with all the work that it needs.
    #[cfg(test)]
    pub fn each_complete_procedure(&self) -> [Option<Verdict>; 2] {
        [sweep::solve, search::solve]
            .map(|solve| solve(self.terms, self.problem, &self.root, 1 << 24))
    }
}
