//! Queries to Z3.

mod alarm;
mod float;
mod fused;
mod integer;
#[cfg(test)]
mod tests;
mod translate;

use super::LONG_PASS;
use super::integer::System;
use super::lanes::LaneCache;
use super::problem::{Problem, Verdict};
use crate::expr::Terms;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use translate::{Translation, Translator};
use z3::ast::Bool;
use z3::{Params, SatResult, Solver, Tactic};

/// An incremental solver gets slower as it ages, so it is replaced after this many queries.
const QUERIES_PER_SOLVER: u32 = 200;
/// The resource limit of an incremental query.
const INCREMENTAL_LIMIT: u32 = 60_000;

/// How Z3 is asked.
#[derive(Clone, Copy)]
pub enum Mode {
    /// A solver that is kept between queries: quick to start, but weak on hard arithmetic.
    /// Floats, products and long problems get a new solver, under the same limit and the deadline.
    Incremental,
    /// A new solver, under a resource limit.
    Limited(u32),
    /// A new solver, for this long.
    Timed(Duration),
}

impl Mode {
    /// Applies the mode's limit, and those of the time that is `left` and of memory.
    fn limit(self, solver: Solver, left: Duration, mebibytes: u32) -> Solver {
        let mut params = Params::new();
        params.set_u32("max_memory", mebibytes);
        solver.set_params(&params);
        match self {
            Self::Incremental => limited(solver, INCREMENTAL_LIMIT, Some(left)),
            Self::Limited(limit) => limited(solver, limit, Some(left)),
            Self::Timed(time) => limited(solver, 0, Some(time.min(left))),
        }
    }
}

/// The connection to Z3, which is not touched before the first query.
pub struct Smt {
    incremental: Option<(Solver, u32)>,
    pub deadline: Instant,
    pub alarms: Vec<&'static AtomicU64>,
    /// A query gives up once Z3 has this many mebibytes, as no budget is looked at while it runs.
    most_memory: u32,
    dump: Option<PathBuf>,
    dumped: u64,
}

impl Smt {
    pub fn new(deadline: Instant, max_memory: u64, dump: Option<PathBuf>) -> Self {
        let most_memory = (max_memory >> 21).clamp(64, u32::MAX.into()) as u32;
        Self { incremental: None, deadline, alarms: Vec::new(), most_memory, dump, dumped: 0 }
    }

    /// Whether the deadline has passed, or an alarm rings.
    pub fn must_stop(&self) -> bool {
        let rings = |alarm: &AtomicU64| alarm.load(Ordering::Relaxed) != 0;
        self.alarms.iter().copied().any(rings) || Instant::now() >= self.deadline
    }

    /// Whether one problem may not have this many bytes.
    pub fn is_too_large(&self, bytes: usize) -> bool {
        bytes >> 20 >= self.most_memory as usize
    }

    /// Whether work on a problem that has taken this many bytes must end.
    pub fn is_over_limit(&self, bytes: usize) -> bool {
        self.is_too_large(bytes) || self.must_stop()
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline.checked_duration_since(Instant::now())
    }

    /// Drops what Z3 has learned.
    pub fn reset(&mut self) {
        self.incremental = None;
    }

    /// A solution is only given if evaluation confirms it.
    pub fn solve(
        &mut self,
        terms: &Terms,
        lanes: &mut LaneCache,
        problem: &Problem,
        mode: Mode,
    ) -> Option<Verdict> {
        let query =
            Translator::run(terms, Some(lanes), problem, |bytes| self.is_over_limit(bytes))?;
        let left = self.time_left()?;
        let is_light =
            !query.has_floats && !problem.traits.products && problem.steps.len() < LONG_PASS;
        let verdict = match mode {
            Mode::Incremental if is_light => {
                let kept = self.incremental.take().filter(|&(_, age)| age < QUERIES_PER_SOLVER);
                let (solver, age) = kept.unwrap_or_else(|| (incremental(), 0));
                solver.push();
                self.pose(&solver, problem, &query.assertions);
                let verdict = alarm::unless(&self.alarms, || read(&solver, &query));
                solver.pop(1);
                self.incremental = verdict.is_some().then_some((solver, age + 1));
                verdict
            }
            _ => alarm::unless(&self.alarms.clone(), || {
                let solver = mode.limit(fresh(&query), left, self.most_memory);
                self.pose(&solver, problem, &query.assertions);
                read(&solver, &query)
            }),
        };
        verdict.filter(|verdict| match verdict {
            Verdict::Sat(inputs) => problem.accepts(terms, inputs, &mut Vec::new()),
            Verdict::Unsat => true,
        })
    }

    /// Solves the problem's reading as integers. A solution need not be one of the problem.
    pub fn solve_integers(
        &mut self,
        problem: &Problem,
        system: &System,
        mode: Mode,
    ) -> Option<Verdict> {
        if system.refuted {
            return Some(Verdict::Unsat);
        }
        let (assertions, inputs) = integer::translate(system, problem.inputs.len());
        let left = self.time_left()?;
        alarm::unless(&self.alarms.clone(), || {
            let solver = mode.limit(
                Tactic::new("simplify").and_then(&Tactic::new("smt")).solver(),
                left,
                self.most_memory,
            );
            self.pose(&solver, problem, &assertions);
            verdict(&solver, |model| {
                let values = inputs.iter().map(|input| {
                    let value = model.eval(input, true)?;
                    value.as_i64().map(i128::from).or_else(|| value.as_u64().map(i128::from))
                });
                Some(super::integer::inputs(problem, &values.collect::<Option<Vec<_>>>()?))
            })
        })
    }

    fn pose(&mut self, solver: &Solver, problem: &Problem, assertions: &[Bool]) {
        assertions.iter().for_each(|assertion| solver.assert(assertion));
        if let Some(folder) = &self.dump {
            self.dumped += 1;
            let file = folder.join(format!("{}-{:06}.smt2", std::process::id(), self.dumped));
            // A dump is an aid to debugging, and must not change the answer.
            let _ = std::fs::create_dir_all(folder)
                .and_then(|()| std::fs::write(file, format!("{problem}{}", solver.to_smt2())));
        }
    }
}

/// Solves a problem with every term at its full width, relying on no facts about it.
pub fn solve_plainly(terms: &Terms, problem: &Problem, limit: u32) -> Option<Verdict> {
    let query = Translator::run(terms, None, problem, |_| false)?;
    let solver = limited(fresh(&query), limit, None);
    query.assertions.iter().for_each(|assertion| solver.assert(assertion));
    read(&solver, &query)
}

/// The value of a problem's last step under the inputs' hints, as Z3 works it out.
#[cfg(any(test, feature = "check"))]
pub fn evaluate(terms: &Terms, problem: &Problem) -> Option<u64> {
    use z3::ast::Ast;
    Translator::under_hints(terms, problem).simplify().as_u64()
}

fn read(solver: &Solver, query: &Translation) -> Option<Verdict> {
    verdict(solver, |model| {
        query.inputs.iter().map(|input| model.eval(input, true)?.as_u64()).collect()
    })
}

fn verdict(solver: &Solver, inputs: impl Fn(z3::Model) -> Option<Vec<u64>>) -> Option<Verdict> {
    match solver.check() {
        SatResult::Unknown => None,
        SatResult::Unsat => Some(Verdict::Unsat),
        SatResult::Sat => inputs(solver.get_model()?).map(Verdict::Sat),
    }
}

fn incremental() -> Solver {
    limited(Solver::new_for_logic("QF_BV").unwrap_or_default(), INCREMENTAL_LIMIT, None)
}

fn fresh(query: &Translation) -> Solver {
    Tactic::new(if query.has_floats { "qffpbv" } else { "qfbv" }).solver()
}

/// A resource limit of zero is none.
fn limited(solver: Solver, resources: u32, time: Option<Duration>) -> Solver {
    let mut params = Params::new();
    params.set_u32("rlimit", resources);
    // Z3 would otherwise take over SIGINT while it runs.
    params.set_bool("ctrl_c", false);
    if let Some(time) = time {
        params.set_u32("timeout", time.as_millis().clamp(1, u128::from(u32::MAX - 1)) as u32);
    }
    solver.set_params(&params);
    solver
}
