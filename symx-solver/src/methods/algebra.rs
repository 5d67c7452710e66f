//! The two readings of a problem as linear equations: over the integers, and over single bits.

use super::propagate::State;
use super::{integer, parity};
use crate::expr::Terms;
use crate::problem::{Problem, Verdict};
use crate::tuning::READING_COST;

/// Reads the problem in the ways that suit its operations, each with half of what is left of `budget`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    state: &State,
    budget: &mut usize,
) -> Option<Verdict> {
    // Reading the problem would take it all.
    if *budget < READING_COST * problem.steps.len() {
        return None;
    }
    let traits = problem.traits;
    let mut readings = [(traits.sums || traits.suits_integers(), true), (traits.bits, false)];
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
