//! A problem read as linear arithmetic over the integers.
//!
//! Bit-blasting is at its worst on sums, quotients and overflow checks of 64-bit values, where a
//! little algebra is at its best. Every solution of a problem satisfies its `System`, so a system
//! without solutions refutes it. The converse need not hold, as products and most bit operations
//! become unknowns, so a solution is only a guess until evaluation confirms it.

mod eliminate;
mod read;

pub use read::read;

use super::propagate::State;
use crate::expr::Terms;
use crate::problem::linear::inputs;
use crate::problem::{Problem, Verdict};

/// Takes the work that it did from `budget`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    state: &State,
    budget: &mut usize,
) -> Option<Verdict> {
    let system = read(terms, problem, state, budget)?;
    if system.refuted {
        return Some(Verdict::Unsat);
    }
    let hints = problem.inputs.iter().zip(&system.ranges).map(|(input, range)| {
        if range.low < Some(0) { input.width.signed(input.hint).into() } else { input.hint.into() }
    });
    let mut values = Vec::new();
    eliminate::solve(&system, &hints.collect::<Vec<_>>(), budget, &mut |atoms| {
        Some(inputs(problem, atoms)).filter(|inputs| problem.accepts(terms, inputs, &mut values))
    })
}
