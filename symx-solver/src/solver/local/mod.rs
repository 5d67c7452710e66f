//! Procedures that settle a [`Problem`] without Z3.
//!
//! Each is bounded by a count of steps visited, so answers repeat. Only a very long problem also has
//! a deadline. Every solution is
//! confirmed by evaluation.

mod backward;
mod bdd;
mod circuit;
mod cones;
mod inverse;
mod nearby;
mod order;
mod parity;
mod search;
mod state;
mod sweep;

pub use state::State;

use super::integer::{self, System};
use super::problem::{Problem, Verdict};
use crate::expr::Terms;
use std::time::Instant;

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
        if problem.is_overdue() {
            return None;
        }
        // These two still have a chance on a long problem, such as merging makes.
        let long = work + 8 * problem.steps.len();
        nearby::solve(terms, problem, root, long / 8)
            .or_else(|| algebra(terms, problem, root, &mut (2 * work)))
            .or_else(|| self.enumerate(long * 16, None))
            .or_else(|| search::by_halves(terms, problem, root, work))
    }

    /// Tries algebra on each combination of the problem's truth values.
    pub fn split_cases(&self, work: usize) -> Option<Verdict> {
        search::by_cases(self.terms, self.problem, &self.root, work)
    }

    /// Tries every input, if that takes at most `work` evaluations of a step.
    pub fn enumerate(&self, work: usize, until: Option<Instant>) -> Option<Verdict> {
        sweep::solve(self.terms, self.problem, &self.root, work, until.or(self.problem.deadline))
    }

    /// Builds decision diagrams, in at most `work` operations on their nodes.
    pub fn as_diagrams(&self, work: usize) -> Option<Verdict> {
        circuit::solve(self.terms, self.problem, &self.root, work)
    }

    /// Narrows what later attempts start from, in at most `work` evaluations of a step. If that
    /// shows anything new, tries algebra again with `more_work`.
    pub fn sharpen(&mut self, work: usize, mut more_work: usize) -> Option<Verdict> {
        let before = self.root.facts.clone();
        if cones::sharpen(self.terms, self.problem, &mut self.root, work).is_err() {
            return Some(Verdict::Unsat);
        } else if self.root.facts == before {
            return None;
        }
        self.glance().or_else(|| algebra(self.terms, self.problem, &self.root, &mut more_work))
    }

    pub fn as_integers(&self, mut work: usize) -> Option<System> {
        integer::read(self.terms, self.problem, &self.root, &mut work)
    }

    /// The verdict of each procedure that can refute, where the complete ones get `work`.
    #[cfg(test)]
    pub fn each_refuting_procedure(&self, work: usize) -> [Option<Verdict>; 7] {
        let Self { terms, problem, root } = self;
        [
            self.enumerate(work, None),
            search::by_halves(terms, problem, root, work),
            self.split_cases(1 << 14),
            self.as_diagrams(1 << 16),
            Local { root: root.clone(), ..*self }.sharpen(1 << 16, 1 << 12),
            integer::solve(terms, problem, root, &mut (1 << 16)),
            parity::solve(terms, problem, root, &mut (1 << 16)),
        ]
    }
}

/// Reads the problem in the ways that suit its operations, each with half of what is left of `budget`.
fn algebra(terms: &Terms, problem: &Problem, state: &State, budget: &mut usize) -> Option<Verdict> {
    // Reading the problem would take it all.
    if *budget < 8 * problem.steps.len() {
        return None;
    }
    let traits = problem.traits;
    let mut readings = [(traits.sums, true), (traits.bits, false)];
    if traits.xors {
        readings.reverse();
    }
    readings.into_iter().filter(|reading| reading.0).find_map(|(_, as_integers)| {
        let solve = if as_integers { integer::solve } else { parity::solve };
        let mut share = *budget / 2;
        *budget -= share;
        let verdict = solve(terms, problem, state, &mut share);
        *budget += share;
        verdict
    })
}
