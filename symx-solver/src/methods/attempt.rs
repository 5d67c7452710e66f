//! One problem, with all that a method may use and leave behind while it works on it.

use super::propagate::State;
use crate::backend::Backend;
use crate::expr::Terms;
use crate::limits::Limits;
use crate::path::Path;
use crate::path::byte_table::ByteTables;
use crate::path::slice::Slice;
use crate::problem::{Compiler, Problem, Tables, Verdict, symmetry};
use crate::tuning::LONG_PASS;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub struct SolverStats {
    pub queries: u64,
    /// The queries that reached the back end.
    pub z3_queries: u64,
    pub z3_time: Duration,
    /// The steps of all the problems that no cache settled.
    pub problem_steps: u64,
}

/// The parts of the solver that outlast a problem.
pub struct Resources<'a> {
    pub compiler: &'a mut Compiler,
    pub byte_tables: &'a mut ByteTables,
    pub backend: &'a mut dyn Backend,
    pub limits: &'a Limits,
    pub stats: &'a mut SolverStats,
}

impl Resources<'_> {
    /// `None` if the problem is too long for the time or the memory that is left.
    pub fn compile(
        &mut self,
        terms: &Terms,
        source: (&Path, &Slice),
        tables: Tables,
    ) -> Option<Problem> {
        let Self { compiler, byte_tables, limits, .. } = self;
        let must_stop = |bytes| limits.is_over_limit(bytes);
        let mut problem =
            compiler.compile_unless(terms, byte_tables, source, None, tables, &must_stop)?;
        problem.deadline = (problem.steps.len() >= LONG_PASS).then_some(limits.deadline);
        symmetry::shrink(terms, &mut problem);
        Some(problem)
    }

    /// Counts and times a query to the back end.
    pub fn ask(&mut self, query: impl FnOnce(&mut Self) -> Option<Verdict>) -> Option<Verdict> {
        let start = Instant::now();
        let verdict = query(self);
        self.stats.z3_queries += 1;
        self.stats.z3_time += start.elapsed();
        verdict
    }
}

/// What has been tried on a problem without settling it. The cache keeps it for the next query.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub(super) cheap: bool,
    /// A bit for each method of the brief stage, and for each of the thorough one.
    pub(super) tried: [u16; 2],
    /// How many whole timed rounds.
    pub(super) rounds: u8,
    /// Whether its reading as integers has a solution that is not one of the problem.
    pub(super) integers_fail: bool,
    /// The same, with its products kept.
    pub(super) products_fail: bool,
}

impl Progress {
    pub fn has_had_cheap_stage(self) -> bool {
        self.cheap
    }
}

pub struct Attempt<'a> {
    pub terms: &'a Terms,
    /// What `problem` was compiled from.
    pub source: (&'a Path, &'a Slice),
    pub problem: &'a Problem,
    /// What propagation shows of every solution. A method may narrow it for those that follow.
    pub root: State,
    pub progress: &'a mut Progress,
    pub resources: Resources<'a>,
}
