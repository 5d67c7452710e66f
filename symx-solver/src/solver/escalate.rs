//! Gives a slice to the chain of methods and, if it has merged terms, to diagrams of their cases.
//!
//! The diagrams are not a method of the chain: they work on terms, before anything is compiled, and
//! hand each of their routes to the chain as a problem of its own.

use super::Solver;
use super::cases::is_tall;
use crate::expr::Terms;
use crate::methods::propagate::State;
use crate::methods::{Attempt, Effort, Progress, Resources, decided};
use crate::path::Path;
use crate::path::slice::Slice;
use crate::problem::{Tables, Verdict};
use crate::tuning::CASES_TURNS;
use std::time::Instant;

impl Solver {
    /// As [`Self::run_chain`], with diagrams of the cases before each effort.
    pub(super) fn run_chain_with_cases(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
        progress: &mut Progress,
    ) -> Option<Verdict> {
        if !progress.has_had_cheap_stage() {
            let verdict = (self.by_favourite_cases(terms, path, slice))
                .or_else(|| self.run_chain(terms, path, slice, Effort::Cheap, progress))
                .or_else(|| self.by_cases(terms, path, slice, Effort::Cheap));
            if verdict.is_some() || effort == Effort::Cheap {
                return verdict;
            }
        }
        let Effort::Full(time) = effort else {
            return (self.by_cases(terms, path, slice, effort))
                .or_else(|| self.run_chain(terms, path, slice, effort, progress));
        };
        let start = Instant::now();
        // Where diagrams have served, the back end is seldom the one to finish a long query.
        let (first, part) = if self.cases.have_served() { (1, 1) } else { (0, 2) };
        CASES_TURNS[first..].iter().find_map(|&[ours, theirs]| {
            let left = || Some(time.saturating_sub(start.elapsed())).filter(|left| !left.is_zero());
            self.by_cases(terms, path, slice, Effort::Full(ours.min(left()? / part))).or_else(
                || self.run_chain(terms, path, slice, Effort::Full(theirs.min(left()?)), progress),
            )
        })
    }

    pub(super) fn run_chain(
        &mut self,
        terms: &Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
        progress: &mut Progress,
    ) -> Option<Verdict> {
        let Self { compiler, byte_tables, backend, limits, stats, chain, cases, .. } = self;
        let mut resources =
            Resources { compiler, byte_tables, backend: &mut **backend, limits, stats };
        let source = (path, slice);
        let problem = &resources.compile(terms, source, Tables::All)?;
        resources.stats.problem_steps += problem.steps.len() as u64;
        if is_tall(terms, slice) {
            cases.note_steps(problem.steps.len());
        }
        let Ok(root) = State::new(terms, problem) else {
            return Some(decided("propagation", Verdict::Unsat));
        };
        chain.run(&mut Attempt { terms, source, problem, root, progress, resources }, effort)
    }
}
