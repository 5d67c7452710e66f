//! Decides which branches a path can take, and calls Z3 only when nothing cheaper can.
//!
//! A condition is first turned into restrictions on the values of terms (`restriction`). Most are
//! about one byte and are answered from its set of values (`path`, `lanes`, `text`). For the rest,
//! the connected part of the path (`slice`) is looked up in a cache, compiled (`problem`), and given
//! to propagation, bounded searches (`local`), algebra (`integer`) and diagrams of merged terms
//! (`cases`). What is still open goes to Z3 (`smt`).

mod audit;
mod batch;
mod bounds;
mod cases;
mod check;
mod guarded;
mod integer;
mod lanes;
mod local;
mod merge;
mod minimize;
mod path;
mod problem;
mod restriction;
mod sets;
mod slice;
mod smt;
mod stages;
mod symmetry;
mod text;

#[cfg(test)]
mod tests;

#[cfg(any(test, feature = "check"))]
pub use audit::evaluate_with_z3;
pub use minimize::Wish;
pub use path::Path;

use crate::config::Config;
use crate::expr::{Model, Term, Terms, Var};
use path::Effect;
use restriction::Restrictions;
use sets::Ranges;
use std::rc::Rc;
use std::time::{Duration, Instant};
use text::Text;

/// A pass over a problem looks at the limits once in this many steps, which take some milliseconds.
/// A shorter problem so never has its cheap answer depend on the clock.
const LONG_PASS: usize = 8192;

/// Whether a pass that has done this many steps should look at the limits.
fn is_checkpoint(done: usize) -> bool {
    done % LONG_PASS == LONG_PASS - 1
}

/// How hard a query is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Never Z3.
    Cheap,
    /// Z3 too, under a small resource limit, so the answer does not depend on the clock.
    Brief,
    /// For this long, or until the deadline.
    Full(Duration),
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// The model satisfies the whole path and the condition.
    Sat(Model),
    Unsat,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SolverStats {
    pub queries: u64,
    /// The queries that reached Z3.
    pub z3_queries: u64,
    pub z3_time: Duration,
    /// The steps of all the problems that no cache settled.
    pub problem_steps: u64,
}

pub struct Solver {
    lanes: lanes::LaneCache,
    compiler: problem::Compiler,
    cache: check::Cache,
    cases: cases::Cases,
    guards: merge::Guards,
    guarded: guarded::Guarded,
    agenda: stages::Agenda,
    smt: smt::Smt,
    /// Whether every answer is checked against a plain query to Z3.
    audited: bool,
    stats: SolverStats,
}

impl Solver {
    pub fn new(config: &Config, deadline: Instant) -> Self {
        Self {
            lanes: Default::default(),
            compiler: Default::default(),
            cache: Default::default(),
            cases: Default::default(),
            guards: Default::default(),
            guarded: Default::default(),
            agenda: Default::default(),
            smt: smt::Smt::new(deadline, config.max_memory, config.dump_queries.clone()),
            audited: config.check_solver,
            stats: SolverStats::default(),
        }
    }

    pub fn stats(&self) -> SolverStats {
        self.stats
    }

    /// After this, Z3 is not asked and long problems are left unanswered.
    pub fn set_deadline(&mut self, deadline: Instant) {
        self.smt.deadline = deadline;
    }

    /// While `alarm` is nonzero, Z3 is interrupted and its queries are left unanswered.
    pub fn set_alarm(&mut self, alarm: &'static std::sync::atomic::AtomicU64) {
        if !self.smt.alarms.iter().any(|&known| std::ptr::eq(known, alarm)) {
            self.smt.alarms.push(alarm);
        }
    }

    /// Starts the counters again, so that a worker reports only its own work, and drops the alarms.
    pub fn after_fork(&mut self) {
        self.stats = SolverStats::default();
        self.smt.alarms.clear();
    }

    /// Drops everything that is remembered about terms. It must follow [`Terms::collect`].
    pub fn forget(&mut self) {
        let Self {
            lanes,
            compiler,
            cache,
            cases,
            guards,
            guarded,
            agenda: _,
            smt,
            audited: _,
            stats: _,
        } = self;
        (*lanes, *compiler, *cache, *guards, *guarded) = Default::default();
        cases.forget();
        smt.reset();
    }

    /// Adds `condition` to the path. `model` is what [`Self::check`] gave for it, or `None` if the
    /// path's own model satisfies it.
    pub fn add(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        condition: Term,
        model: Option<Model>,
    ) {
        if let Some(model) = model {
            path.model = model;
        }
        self.guards.note(terms, condition);
        self.impose(terms, path, condition);
        self.take_side(terms, path, condition);
        if self.audited {
            audit::model(terms, path, condition, &path.model);
        }
    }

    /// Keeps a fresh variable from `low` up to `high`, counting round past the largest value.
    pub fn declare_range(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        var: Term,
        low: u64,
        high: u64,
    ) {
        let width = terms.width(var);
        let values = Ranges::wrapping(low & width.mask(), high & width.mask(), width);
        for restriction in restriction::restrictions(terms, &mut self.lanes, var, values) {
            path.restrict(terms, &restriction);
        }
        path.settle_all(terms, &[variable(terms, var)]);
    }

    /// Moves the path's model to a value that a fresh variable's declaration allows.
    pub fn prefer(&self, terms: &Terms, path: &mut Path, var: Term, value: u64) {
        path.model.set(variable(terms, var), value);
    }

    /// Makes fresh byte variables valid UTF-8.
    pub fn declare_utf8(&mut self, terms: &mut Terms, path: &mut Path, bytes: &[Term]) {
        let vars: Rc<[Var]> = bytes.iter().map(|&byte| variable(terms, byte)).collect();
        let sets = vars.iter().map(|&var| path.asserted_set(terms, var)).collect();
        let text = Text::within(vars, sets);
        text.repair(&mut path.model, |_| false);
        if !bytes.is_empty() {
            Rc::make_mut(&mut path.texts).push(text);
        }
    }

    fn restrictions(&mut self, terms: &Terms, condition: Term) -> Restrictions {
        restriction::restrictions(terms, &mut self.lanes, condition, Ranges::only(1))
    }

    /// Narrows the path by a condition that its model satisfies.
    fn impose(&mut self, terms: &Terms, path: &mut Path, condition: Term) {
        for restriction in self.restrictions(terms, condition) {
            let effect = path.restrict(terms, &restriction);
            assert!(
                effect != Effect::Contradiction,
                "a condition that cannot hold was added to a path"
            );
        }
    }
}

fn variable(terms: &Terms, term: Term) -> Var {
    terms.as_var(term).expect("only a variable can be declared")
}
