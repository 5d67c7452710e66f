//! The interface to an SMT solver. Nothing outside this folder names a type of Z3's.

mod z3;

#[cfg(any(test, feature = "check"))]
pub use self::z3::evaluate as evaluate_with_z3;

use crate::config::Config;
use crate::expr::{Facts, Terms};
use crate::limits::Limits;
use crate::path::byte_table::ByteTables;
use crate::problem::linear::system::System;
use crate::problem::{Problem, Verdict};
use std::time::Duration;

/// What one query to the back end may spend, within the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// A few milliseconds' worth of counted work. The back end may keep a solver between such queries.
    Incremental,
    /// This much counted work, in the units of Z3's `rlimit`. Zero is no limit.
    Limited(u32),
    /// This long.
    Timed(Duration),
}

/// An SMT solver. `None` is "unknown", and is always a right answer.
///
/// [`Verdict::Unsat`] is trusted. A solution is not: the caller evaluates the problem on it.
pub trait Backend {
    /// Solves the problem as bit-vectors and floats.
    fn solve_bits(
        &mut self,
        terms: &Terms,
        byte_tables: &mut ByteTables,
        problem: &Problem,
        budget: Budget,
        limits: &Limits,
    ) -> Option<Verdict>;

    /// Solves `system`, which is the problem's reading as integers.
    fn solve_integers(
        &mut self,
        problem: &Problem,
        system: &System,
        budget: Budget,
        limits: &Limits,
    ) -> Option<Verdict>;

    /// Whether the problem has no solution even if floats are rounded in any monotonic way. `facts`
    /// hold of each step in every solution.
    fn refutes_as_reals(
        &mut self,
        problem: &Problem,
        facts: &[Facts],
        budget: Budget,
        limits: &Limits,
    ) -> bool;

    /// Solves the problem with every term at its full width, relying on no facts about it, in at most
    /// `work` of the units of [`Budget::Limited`]. The other answers are checked against this one.
    fn solve_plainly(&mut self, terms: &Terms, problem: &Problem, work: u32) -> Option<Verdict>;

    /// Drops what was learned from earlier queries.
    fn reset(&mut self);
}

/// The back end that a test with these options uses.
pub fn for_config(config: &Config) -> Box<dyn Backend> {
    Box::new(self::z3::Z3::new(config.dump_queries.clone()))
}
