//! Decides which branches a path can take, and asks the back end only when nothing cheaper can.
//!
//! A condition is first turned into restrictions on the values of terms. Most are about one byte, and
//! are answered from its set of values (`check`). For the rest, the connected part of the path is
//! looked up in a cache, compiled, and given to the chain of methods (`escalate`) and to diagrams of
//! merged terms (`cases`, `routes`).

mod audit;
mod batch;
mod bounds;
mod cases;
mod check;
mod compare;
mod escalate;
mod instances;
mod merge;
mod minimize;
mod premises;
mod routes;
mod utf8;
mod widen;

#[cfg(test)]
mod tests;

pub use crate::methods::{Effort, SolverStats};
pub use crate::path::Path;
pub use crate::path::premises::Premises;
#[cfg(any(test, feature = "check"))]
pub use audit::evaluate_with_z3;
pub use minimize::Wish;
pub use premises::ByteTest;

use crate::backend::{self, Backend};
use crate::config::Config;
use crate::expr::{Model, Term, Terms, Var};
use crate::limits::Limits;
use crate::methods::{Chain, STAGES};
use crate::path::Effect;
use crate::path::byte_table::ByteTables;
use crate::path::guarded::Guarded;
use crate::path::order::LatestOrder;
use crate::path::restriction::{self, Restrictions};
use crate::path::sets::Ranges;
use crate::path::text::Text;
use crate::problem::Compiler;
use std::rc::Rc;
use std::time::Instant;

#[derive(Clone, Debug)]
pub enum Answer {
    /// The model satisfies the whole path and the condition.
    Sat(Model),
    Unsat,
    Unknown,
}

pub struct Solver {
    byte_tables: ByteTables,
    compiler: Compiler,
    cache: check::Cache,
    cases: cases::Cases,
    guards: merge::Guards,
    guarded: Guarded,
    latest_order: LatestOrder,
    chain: Chain,
    backend: Box<dyn Backend>,
    limits: Limits,
    /// Whether every answer is checked against a plain query to the back end.
    audited: bool,
    notes: Option<premises::Notes>,
    stats: SolverStats,
}

impl Solver {
    pub fn new(config: &Config, deadline: Instant) -> Self {
        Self {
            byte_tables: Default::default(),
            compiler: Default::default(),
            cache: Default::default(),
            cases: Default::default(),
            guards: Default::default(),
            guarded: Default::default(),
            latest_order: Default::default(),
            chain: Chain::new(STAGES),
            backend: backend::for_config(config),
            limits: Limits::new(deadline, config.max_memory),
            audited: config.check_solver,
            notes: None,
            stats: SolverStats::default(),
        }
    }

    pub fn stats(&self) -> SolverStats {
        self.stats
    }

    /// After this, the back end is not asked and long problems are left unanswered.
    pub fn set_deadline(&mut self, deadline: Instant) {
        self.limits.deadline = deadline;
    }

    /// While `alarm` is nonzero, the back end is interrupted and its queries are left unanswered.
    pub fn set_alarm(&mut self, alarm: &'static std::sync::atomic::AtomicU64) {
        if !self.limits.alarms.iter().any(|&known| std::ptr::eq(known, alarm)) {
            self.limits.alarms.push(alarm);
        }
    }

    /// Starts the counters again, so that a worker reports only its own work, and drops the alarms.
    pub fn after_fork(&mut self) {
        self.stats = SolverStats::default();
        self.limits.alarms.clear();
    }

    /// Drops everything that is remembered about terms. It must follow [`Terms::collect`].
    pub fn forget(&mut self) {
        let Self {
            byte_tables,
            compiler,
            cache,
            cases,
            guards,
            guarded,
            latest_order,
            chain: _,
            backend,
            limits: _,
            audited: _,
            notes,
            stats: _,
        } = self;
        *byte_tables = Default::default();
        *compiler = Default::default();
        *cache = Default::default();
        *guards = Default::default();
        *guarded = Default::default();
        *latest_order = Default::default();
        assert!(notes.is_none(), "terms are collected while no notes are kept");
        cases.forget();
        backend.reset();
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
        for restriction in restriction::restrictions(terms, &mut self.byte_tables, var, values) {
            path.restrict(terms, &restriction);
        }
        path.settle_all(terms, &[variable(terms, var)]);
        self.note_declared(&[variable(terms, var)]);
    }

    /// Moves the path's model to a value that a fresh variable's declaration allows.
    pub fn prefer(&self, terms: &Terms, path: &mut Path, var: Term, value: u64) {
        path.model.set(variable(terms, var), value);
    }

    /// Makes fresh byte variables valid UTF-8.
    pub fn declare_utf8(&mut self, terms: &mut Terms, path: &mut Path, bytes: &[Term]) {
        let vars: Rc<[Var]> = bytes.iter().map(|&byte| variable(terms, byte)).collect();
        self.note_declared(&vars);
        let sets = vars.iter().map(|&var| path.asserted_set(terms, var)).collect();
        let text = Text::within(vars, sets);
        text.repair(&mut path.model, |_| false);
        if !bytes.is_empty() {
            Rc::make_mut(&mut path.texts).push(text);
        }
    }

    fn restrictions(&mut self, terms: &Terms, condition: Term) -> Restrictions {
        restriction::restrictions(terms, &mut self.byte_tables, condition, Ranges::only(1))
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
