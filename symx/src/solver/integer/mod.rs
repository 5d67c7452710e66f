//! A problem read as linear arithmetic over the integers.
//!
//! Bit-blasting is at its worst on sums, quotients and overflow checks of 64-bit values, where a
//! little algebra is at its best. Every solution of a problem satisfies its [`System`], so a system
//! without solutions refutes it. The converse need not hold, as products and most bit operations
//! become unknowns, so a solution is only a guess until evaluation confirms it.

mod eliminate;
mod read;
mod sum;
mod system;

pub use sum::{Atom, Interval, Sum};
pub use system::{Definition, Literal, System};

use super::local::State;
use super::problem::{Problem, Verdict};
use crate::expr::Terms;

/// What every solution within `state` satisfies.
pub fn read(terms: &Terms, problem: &Problem, state: &State) -> System {
    read::system(terms, problem, state)
}

/// Takes the work that it did from `budget`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    state: &State,
    budget: &mut usize,
) -> Option<Verdict> {
    let system = read(terms, problem, state);
    *budget = budget.saturating_sub(2 * problem.steps.len() + 4 * system.atoms.len());
    if system.refuted {
        return Some(Verdict::Unsat);
    }
    let hints: Vec<u64> = problem.inputs.iter().map(|input| input.hint).collect();
    let mut values = Vec::new();
    eliminate::solve(&system, &hints, budget, &mut |inputs| {
        problem.accepts(terms, inputs, &mut values)
    })
}
