//! Z3 as the back end.

mod alarm;
mod float;
mod fused;
mod integer;
mod real;
#[cfg(test)]
mod tests;
mod translate;

use super::{Backend, Budget};
use crate::expr::{Facts, Terms};
use crate::limits::Limits;
use crate::path::byte_table::ByteTables;
use crate::problem::linear::{self, system::System};
use crate::problem::{Problem, Verdict};
use crate::tuning::{INCREMENTAL_LIMIT, LONG_PASS, QUERIES_PER_SOLVER};
use std::path::PathBuf;
use std::time::Duration;
use translate::{Translation, Translator};
use z3::ast::Bool;
use z3::{Params, SatResult, Solver, Tactic};

/// A value of Z3's parameter `arith.solver`.
const OLDER_SIMPLEX: u32 = 2;

/// The connection to Z3, which is not touched before the first query.
pub struct Z3 {
    /// The solver that is kept between queries, and how many it has had. It is quick to start, but
    /// weak on hard arithmetic, so floats, products and long problems get a new one.
    incremental: Option<(Solver, u32)>,
    dump: Option<PathBuf>,
    dumped: u64,
}

impl Z3 {
    /// Each query is also written to a file in `dump`.
    pub fn new(dump: Option<PathBuf>) -> Self {
        Self { incremental: None, dump, dumped: 0 }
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

impl Backend for Z3 {
    fn solve_bits(
        &mut self,
        terms: &Terms,
        byte_tables: &mut ByteTables,
        problem: &Problem,
        budget: Budget,
        limits: &Limits,
    ) -> Option<Verdict> {
        let query = Translator::run(terms, Some(byte_tables), problem, |bytes| {
            limits.is_over_limit(bytes)
        })?;
        let left = limits.time_left()?;
        let is_light =
            !query.has_floats && !problem.traits.products && problem.steps.len() < LONG_PASS;
        match budget {
            Budget::Incremental if is_light => {
                let kept = self.incremental.take().filter(|&(_, age)| age < QUERIES_PER_SOLVER);
                let (solver, age) = kept.unwrap_or_else(|| (incremental(), 0));
                solver.push();
                self.pose(&solver, problem, &query.assertions);
                let verdict = alarm::unless(&limits.alarms, || read(&solver, &query));
                solver.pop(1);
                self.incremental = verdict.is_some().then_some((solver, age + 1));
                verdict
            }
            _ => alarm::unless(&limits.alarms, || {
                let solver = within(fresh(&query), budget, left, limits.mebibytes);
                self.pose(&solver, problem, &query.assertions);
                read(&solver, &query)
            }),
        }
    }

    fn solve_integers(
        &mut self,
        problem: &Problem,
        system: &System,
        budget: Budget,
        limits: &Limits,
    ) -> Option<Verdict> {
        let (assertions, inputs) = integer::translate(system, problem.inputs.len());
        let left = limits.time_left()?;
        alarm::unless(&limits.alarms, || {
            let solver = Tactic::new("simplify").and_then(&Tactic::new("smt")).solver();
            let solver = within(solver, budget, left, limits.mebibytes);
            // The newer simplex often branches for ever on remainders of 64-bit numbers, and its work
            // on them goes uncounted. It has its turn in the timed rounds.
            if !system.is_nonlinear && !matches!(budget, Budget::Timed(_)) {
                let mut params = Params::new();
                params.set_u32("arith.solver", OLDER_SIMPLEX);
                solver.set_params(&params);
            }
            self.pose(&solver, problem, &assertions);
            verdict(&solver, |model| {
                let values = inputs.iter().map(|input| {
                    let value = model.eval(input, true)?;
                    value.as_i64().map(i128::from).or_else(|| value.as_u64().map(i128::from))
                });
                Some(linear::inputs(problem, &values.collect::<Option<Vec<_>>>()?))
            })
        })
    }

    fn refutes_as_reals(
        &mut self,
        problem: &Problem,
        facts: &[Facts],
        budget: Budget,
        limits: &Limits,
    ) -> bool {
        let refutation = || {
            let assertions = real::translate(problem, facts)?;
            let tactic = Tactic::new("simplify").and_then(&Tactic::new("smt"));
            let solver = within(tactic.solver(), budget, limits.time_left()?, limits.mebibytes);
            self.pose(&solver, problem, &assertions);
            (solver.check() == SatResult::Unsat).then_some(())
        };
        alarm::unless(&limits.alarms, refutation).is_some()
    }

    fn solve_plainly(&mut self, terms: &Terms, problem: &Problem, work: u32) -> Option<Verdict> {
        let query = Translator::run(terms, None, problem, |_| false)?;
        let solver = limited(fresh(&query), work, None);
        query.assertions.iter().for_each(|assertion| solver.assert(assertion));
        read(&solver, &query)
    }

    fn reset(&mut self) {
        self.incremental = None;
    }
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

/// Applies the budget, and the limits of the time that is `left` and of memory.
fn within(solver: Solver, budget: Budget, left: Duration, mebibytes: u32) -> Solver {
    let mut params = Params::new();
    params.set_u32("max_memory", mebibytes);
    solver.set_params(&params);
    match budget {
        Budget::Incremental => limited(solver, INCREMENTAL_LIMIT, Some(left)),
        Budget::Limited(limit) => limited(solver, limit, Some(left)),
        Budget::Timed(time) => limited(solver, 0, Some(time.min(left))),
    }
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
