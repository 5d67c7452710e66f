//! Runs one task at a time: forks it, applies its assumptions, or follows its model.
//!
//! This layer decides nothing about which task runs, or for how long. What a run establishes goes
//! into the caller's [`Ledger`], and what might help other searches into [`Leads`].

mod budget;
pub mod coverage;
mod detour;
mod endless;
mod follow;
pub mod footprint;
mod fork;
mod leads;
mod ledger;
pub mod lineage;
pub mod literals;
mod narrow;
mod prune;
mod retry;
mod run;
mod sample;
mod task;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod turns;
mod wind_down;
mod work;

pub use budget::Budget;
pub use detour::Detour;
pub use follow::Ended;
pub use leads::{Leads, mixes};
pub use ledger::{Faulted, Ledger};
pub use narrow::{Turn, keep_first_and_last};
pub use prune::{Gain, Pruner};
pub use run::{Progress, Purpose, Run};
pub use task::{Info, Pending, Task};
pub use turns::Turns;
pub use work::{Cost, Work};

use crate::config::{Config, Ffi, Leaks};
use crate::expr::{Model, Support, Term};
use crate::image::Object;
use crate::ir::Addr;
use crate::machine::{Machine, Stop};
use crate::native::Runner;
use crate::solver::{Answer, Effort, Path, Solver};
use crate::tuning::exec::SET_UP_QUANTUM;
use crate::world::{Graph, TEST_RETURN, World};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// What every search of one test shares: the machine, the world around it, and the budget.
pub struct Executor {
    pub m: Machine,
    pub world: World,
    pub runner: Rc<Runner>,
    pub budget: Budget,
    pub leads: Leads,
    /// When a search has to pause, so that the fuzzers are heard.
    pub turn_ends: Option<Instant>,
    /// Whether a large program's proof is so near that nothing is to delay it.
    pub is_spurting: bool,
    /// If threads took turns in the latest cycle that was found, the time that its path had taken.
    pub threaded_cycle: Option<Duration>,
    /// Present when coverage is wanted.
    coverage: Option<coverage::Recorder>,
    /// Starts as the configuration's, and stops being `Unconstrained` at the first divergence.
    ffi: Ffi,
    ffi_has_changed: bool,
    checks_models: bool,
    first: Task,
    root: Task,
}

/// Why the tasks that exist should give way to new ones from the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    /// A state was given up because its foreign calls were unconstrained. This one is a must.
    ConstrainedCalls,
    /// The other kind of hash key would be quicker. Either kind is sound.
    HashKeys,
    /// std's own checks for UTF-8 would be quicker, and its states and the model's get in each other's way.
    Utf8,
}

impl Executor {
    /// One whose first task is about to call `entry.0(entry.1)`.
    pub fn new(
        runner: Runner,
        entry: (Addr, u64),
        config: &Config,
        started: Instant,
    ) -> Result<Self, String> {
        let runner = Rc::new(runner);
        let image = Rc::clone(runner.image());
        let budget = Budget::new(config, started);
        let (world, code) = World::new(&image, config);
        let solver = Solver::new(config, budget.deadline());
        let mut m = Machine::new(image, solver, code, entry, TEST_RETURN)
            .map_err(|stop| format!("the test's stack cannot be written: {stop:?}"))?;
        m.minds_leaks = config.leaks != Leaks::Ignore;
        let first = Task { state: m.leave(), info: Info::default() };
        Ok(Self {
            m,
            world,
            budget,
            leads: Leads::new(config),
            turn_ends: None,
            is_spurting: false,
            threaded_cycle: None,
            coverage: config.coverage.then(|| coverage::Recorder::new(&runner)),
            runner,
            ffi: config.ffi,
            ffi_has_changed: false,
            checks_models: config.check_solver,
            root: first.clone(),
            first,
        })
    }

    /// The test at its first instruction.
    pub fn first(&self) -> Task {
        self.first.clone()
    }

    /// The test before it draws its first input, which is after any set-up.
    pub fn root(&self) -> Task {
        self.root.clone()
    }

    /// Moves the root past the test's `setup!`s, so that they run once. If they fork, fail or draw an
    /// input, the root stays where it is, and the search meets the same thing in the ordinary way.
    pub fn set_up(&mut self) {
        let mut unused = Ledger::default();
        let mut run = self.start(self.root(), Purpose::Search, &mut unused);
        while !run.info.local.script.is_set_up {
            let until = run.exec.pause_at(SET_UP_QUANTUM);
            if !matches!(run.resume(until, 0), Stop::Paused) || run.exec.must_stop() {
                return;
            }
        }
        if run.input().is_empty() {
            self.root = *run.leave();
            self.coverage.iter_mut().for_each(coverage::Recorder::end_set_up);
        }
    }

    /// The step count at which to pause, after at most `quantum` more.
    pub fn pause_at(&self, quantum: u64) -> u64 {
        self.budget.pause_at(self.m.steps, quantum)
    }

    /// See [`Budget::clock`].
    pub fn clock(&self) -> std::time::Duration {
        self.budget.clock(&self.m)
    }

    pub fn is_turn_over(&self) -> bool {
        self.turn_ends.is_some_and(|end| Instant::now() > end)
    }

    /// Whether a budget is spent, or no more failures are wanted.
    pub fn must_stop(&mut self) -> bool {
        self.has_enough_failures() || self.budget.spent(self.m.steps).is_some()
    }

    pub fn has_enough_failures(&self) -> bool {
        self.budget.has_enough_failures(&self.m)
    }

    /// Asks the solver, and charges the time that it takes to the call stack `context`.
    pub fn ask(
        &mut self,
        ledger: &mut Ledger,
        (path, cond): (&Path, Term),
        effort: Effort,
        context: u64,
    ) -> Answer {
        let Some(effort) = self.budget.allow(effort) else { return Answer::Unknown };
        let began = Instant::now();
        let answer = self.m.solver.check(&mut self.m.terms, path, cond, effort);
        let spent = began.elapsed();
        ledger.work.charge(context, |cost| cost.solver_us += spent.as_micros() as u64);
        answer
    }

    /// Completes a fork whose condition turned out to be satisfiable.
    pub fn accept(&mut self, ledger: &mut Ledger, task: &mut Task, cond: Term, model: Model) {
        self.m.solver.add(&mut self.m.terms, &mut task.state.path, cond, Some(model));
        task.info.stem.edge = Some(cond);
        task.info.fixed.extend(self.selected(&task.state.path, cond));
        if self.m.terms.as_const(cond).is_none() {
            ledger.work.count_fork(task.info.context);
        }
    }

    /// The selector of a variant with its value, if adding `cond` to the path has fixed that.
    fn selected(&self, path: &Path, cond: Term) -> Option<(Term, u64)> {
        let Support::One(var) = self.m.terms.support(cond) else { return None };
        let selector = Some(self.m.terms.var_term(var)).filter(|&it| self.world.is_selector(it))?;
        Some((selector, path.fixed(&self.m.terms, var)?))
    }

    /// The name of the function through which the test's own code was left.
    pub fn boundary(&self, stack: &[Addr]) -> String {
        let image = &self.m.image;
        let is_library =
            |addr: &&Addr| image.region(**addr).is_some_and(|it| it.object != Object::Main);
        let outermost = stack.iter().take_while(is_library).last().or(stack.first());
        let name =
            outermost.and_then(|&addr| image.import(addr).or_else(|| image.symbols().name(addr)));
        name.unwrap_or_else(|| "a shared library".to_owned())
    }

    /// Stops recording coverage, for runs that are not to count.
    pub fn end_coverage(&mut self) {
        std::mem::forget(self.coverage.take());
    }

    /// Whether values that reach a shared library are fixed for that call only.
    pub fn is_unconstrained(&self) -> bool {
        self.ffi == Ffi::Unconstrained
    }

    /// From now on they are fixed for the whole path.
    pub fn constrain_foreign_calls(&mut self) {
        self.ffi = Ffi::Concretize;
        self.ffi_has_changed = true;
    }

    /// Says once that the search should start again.
    pub fn take_restart(&mut self) -> Option<Restart> {
        let changes_keys = self.m.hash_keys_mut().take_restart();
        if std::mem::take(&mut self.ffi_has_changed) {
            return Some(Restart::ConstrainedCalls);
        }
        let changes_checks = self.world.utf8.take_restart();
        changes_keys.then_some(Restart::HashKeys).or(changes_checks.then_some(Restart::Utf8))
    }

    /// Does `work` on paths that the real program may not have. What they reach of a script goes
    /// into `script`, and the `cover!` labels that they satisfy do not count.
    pub fn hypothetically<T>(
        &mut self,
        script: &mut Graph,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (covered, long) = (self.world.covered.clone(), self.leads.take_long());
        std::mem::swap(&mut self.world.script, script);
        let result = work(self);
        std::mem::swap(&mut self.world.script, script);
        self.world.covered = covered;
        self.leads.put_back_long(long);
        result
    }

    /// Makes a fresh fork of this process count only what it does from now on.
    pub fn after_fork(&mut self) {
        self.leads = self.leads.of_worker();
        self.budget.after_fork();
        self.m.solver.after_fork();
        self.m.solver.set_deadline(self.budget.deadline());
    }

    /// The terms that it keeps, apart from the machine's own.
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self {
            world,
            first,
            root,
            // The machine collects for itself, and nothing is collected while coverage is on.
            m: _,
            coverage: _,
            runner: _,
            budget: _,
            leads: _,
            turn_ends: _,
            is_spurting: _,
            threaded_cycle: _,
            ffi: _,
            ffi_has_changed: _,
            checks_models: _,
        } = self;
        world.each_term(visit);
        first.each_term(visit);
        root.each_term(visit);
    }
}
