//! One complete search of a test's paths. Several may run side by side, and any one can prove the test.
//!
//! Every input of the search's origin is at all times in exactly one place: in a waiting task, with a
//! worker, or in the ledger as passed, faulted or dropped. So the search is done when no task waits
//! and no worker is out, and it is a proof if nothing was dropped.

mod batch;
mod bypass;
mod deferred;
mod frontier;
mod growth;
mod hardness;
mod lending;
mod scouting;
mod settle;
mod sizes;
mod strategy;
#[cfg(test)]
mod tests;

pub use lending::Part;

use crate::config::Search as Order;
use crate::exec::{Executor, Gain, Ledger, Progress, Pruner, Purpose, Task};
use crate::expr::Term;
use crate::merge::{Bundle, Encounters, Merger, Waiting};
use crate::outcome::ReasonKind;
use crate::tuning::search::{
    CROWDED, LONGEST_QUANTUM, QUANTUM_FORKS, QUANTUM_STEPS, RESTARTS, UNFORESEEN_SEARCH,
    WORKERS_TURN,
};
use batch::Batch;
use bypass::Bypasses;
use deferred::Deferred;
use frontier::Frontier;
use growth::Growth;
use settle::allowance;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

/// How a search's states come to be merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    InStep,
    Dynamic,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub style: Style,
    pub order: Order,
    pub seed: u64,
    pub timeout: Duration,
    /// Whether a plain search drops the states whose futures it knows.
    pub prunes: bool,
    /// Whether it does so only once it does not look short.
    pub prunes_late: bool,
}

/// Where a search starts: tasks, and what is known of all other inputs.
pub struct Origin {
    pub tasks: Vec<Task>,
    pub ledger: Ledger,
}

/// Names one attempt at a search, and no other in this process. Work that was lent out comes back to
/// the attempt that lent it or to none, so a restart cannot mistake old workers for new ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Generation(u32);

impl Generation {
    fn next() -> Self {
        static ISSUED: AtomicU32 = AtomicU32::new(0);
        Self(ISSUED.fetch_add(1, Relaxed))
    }
}

pub struct Search {
    settings: Settings,
    generation: Generation,
    ledger: Ledger,
    frontier: Frontier,
    encounters: Encounters,
    pruner: Box<Pruner>,
    /// Empty between steps.
    batch: Batch,
    deferred: Deferred,
    bypasses: Bypasses,
    growth: Growth,
    /// How many parts of it workers have, and how many states they have left unexplored.
    lent: usize,
    left_by_workers: usize,
    /// The least size that was in those parts, and that which their workers say they have got to.
    least_lent: usize,
    workers_at: usize,
    /// The greatest size that it has had when any of it was lent out.
    largest_lent: usize,
    /// Where a merging search can start again, for as long as it has lent nothing out.
    origin: Option<Rc<Origin>>,
    history: History,
}

/// How a search has gone. It outlasts restarts.
#[derive(Clone, Copy, Default)]
struct History {
    restarts: u32,
    /// The most paths that the finished states and one running bundle have stood for.
    reach: f64,
    /// How many plain runs have ended, and the forks on the way, in all.
    ends: u64,
    depths: u64,
    /// The clock time spent on the frontier, and on what was deferred.
    on_frontier: Duration,
    on_deferred: Duration,
    /// The steps that plain runs have made since the last query or end of a path.
    concrete_steps: u64,
    /// The greatest size that an earlier attempt has covered.
    proved_up_to: Option<usize>,
}

impl Search {
    pub fn new(exec: &Executor, settings: Settings, origin: &Rc<Origin>) -> Self {
        let mut search = Self {
            settings,
            generation: Generation::next(),
            ledger: origin.ledger.branch_off(),
            frontier: Frontier::new(settings.order, settings.seed),
            encounters: Encounters::default(),
            pruner: Box::new(Pruner::new(settings.prunes && settings.style == Style::Plain)),
            batch: Batch::default(),
            deferred: Deferred::default(),
            bypasses: Bypasses::default(),
            growth: Growth::default(),
            lent: 0,
            left_by_workers: 0,
            least_lent: 0,
            workers_at: 0,
            largest_lent: 0,
            origin: (settings.style != Style::Plain).then(|| Rc::clone(origin)),
            history: History::default(),
        };
        origin.tasks.iter().for_each(|task| search.add(exec, Box::new(task.clone())));
        search
    }

    /// Throws the progress away, and starts a new generation. `origin` must have all the inputs
    /// that this search is to cover. There is no other way of starting again.
    pub fn restart(&mut self, exec: &Executor, origin: &Rc<Origin>) {
        let old = std::mem::replace(self, Self::new(exec, self.settings, origin));
        tracing::debug!(from = ?old.generation, to = ?self.generation, "a search starts again");
        let (restarts, proved_up_to) = (old.history.restarts + 1, old.proved_up_to());
        self.history = History { restarts, proved_up_to, ..old.history };
        self.ledger.inherit(old.ledger);
    }

    /// Where another search could take over from this one, if a single task is all that is left.
    pub fn as_origin(&self) -> Option<Origin> {
        let only = self.tasks().next().filter(|task| {
            self.waiting() == 1 && self.is_all_here() && task.info.pending.is_none()
        })?;
        let mut only = only.clone();
        only.info.detour = None;
        Some(Origin { tasks: vec![only], ledger: self.ledger.branch_off() })
    }

    pub fn generation(&self) -> Generation {
        self.generation
    }

    pub fn merges(&self) -> bool {
        self.settings.style != Style::Plain
    }

    /// What it has had from pruning.
    pub fn gain(&self) -> Gain {
        self.pruner.gain()
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    /// Takes the ledger out, at the end.
    pub fn finish(mut self) -> Ledger {
        let ledger = std::mem::take(&mut self.ledger);
        // The process is about to end, and freeing every state one by one takes a while.
        std::mem::forget(self);
        ledger
    }

    /// The mean number of forks on a path. It is infinite until one has ended.
    pub fn typical_depth(&self) -> f64 {
        (self.history.depths + 1) as f64 / self.history.ends as f64
    }

    /// An upper bound on the paths that it has got through or is in the middle of.
    pub fn reach(&self) -> f64 {
        self.history.reach
    }

    /// Whether most of its time, and over a second, has gone on what was deferred.
    pub fn is_stuck(&self) -> bool {
        self.history.on_deferred > self.history.on_frontier.max(Duration::from_secs(1))
    }

    pub fn spent(&self) -> Duration {
        self.history.on_frontier + self.history.on_deferred
    }

    pub fn is_done(&self) -> bool {
        self.waiting() == 0 && self.is_all_here()
    }

    fn is_all_here(&self) -> bool {
        self.lent == 0 && self.left_by_workers == 0
    }

    pub fn waiting(&self) -> usize {
        self.frontier.tasks() + self.deferred.len()
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.frontier.iter().chain(self.deferred.iter())
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self {
            frontier,
            deferred,
            origin,
            ledger,
            batch,
            pruner,
            settings: _,
            generation: _,
            encounters: _,
            bypasses: _,
            growth: _,
            least_lent: _,
            workers_at: _,
            largest_lent: _,
            lent: _,
            left_by_workers: _,
            history: _,
        } = self;
        assert!(!ledger.has_faults() && batch.is_empty(), "terms are collected between steps");
        pruner.each_term(self.tasks(), visit);
        let origin = origin.iter().flat_map(|origin| &origin.tasks);
        frontier.iter().chain(deferred.iter()).chain(origin).for_each(|task| task.each_term(visit));
    }

    /// How long the next step may take, if it is a long query.
    pub fn next_cost(&self) -> Duration {
        let attempts = self.deferred.next_attempts();
        if self.retries_next() && attempts > 0 { allowance(attempts) } else { Duration::ZERO }
    }

    /// Does one quantum of work. With `has_rival`, no query is given all of the time that is left.
    /// The caller then settles the ledger's faults.
    pub fn step(&mut self, exec: &mut Executor, merger: &mut Merger, has_rival: bool) {
        let began = exec.clock();
        if self.waiting() == 0 {
            std::thread::sleep(WORKERS_TURN);
            self.history.on_frontier += exec.clock() - began;
            return;
        }
        if exec.budget.is_short_of_memory() {
            self.pruner.forget();
        }
        self.pruner.forget_below(self.least_waiting().unwrap_or(0));
        if self.pruner.has_trial() {
            let size = self.pruner.size_in_trial();
            self.pruner.run_trials(exec, exec.pause_at(QUANTUM_STEPS));
            let time = exec.clock() - began;
            self.history.on_frontier += time;
            size.into_iter().for_each(|size| self.growth.charge(size, time));
            return self.growth.ran(time, None, false, self.gain());
        }
        if self.pruner.waits {
            self.pruner.waits = self.settings.prunes_late
                && !exec.is_spurting
                && !self.fans_out(exec)
                && self.looks_short(exec).unwrap_or(self.spent() < UNFORESEEN_SEARCH);
        }
        let retries = self.retries_next();
        let takes_smallest = if retries { None } else { self.takes_smallest(exec) };
        self.pruner.is_scouting = takes_smallest == Some(false);
        let bundle = match takes_smallest {
            _ if retries => self.pop_deferred(),
            Some(true) => self.forwarded().or_else(|| self.pop_in_turn()),
            _ => self.forwarded().or_else(|| self.pop_out_of_turn(exec)),
        };
        let (reached, forks) = (exec.m.code.reached.len(), self.ledger.work.forks);
        let mut bundle = bundle.unwrap_or_default();
        let size = frontier::size_of_bundle(&bundle);
        if let Some(mut task) = bundle.pop() {
            self.pruner.begin(exec, &mut task);
            bundle.extend(self.settle(exec, task, has_rival));
        }
        if !bundle.is_empty() {
            let wants_restart = self.run(exec, merger, bundle);
            self.batch.sift(&mut exec.m).into_iter().for_each(|task| self.add(exec, task));
            if takes_smallest != Some(true) {
                self.frontier.ran(exec.m.code.reached.len() - reached);
            }
            if wants_restart {
                self.restart_if_early(exec);
            }
        }
        let History { on_frontier, on_deferred, .. } = &mut self.history;
        let time = exec.clock() - began;
        *if retries { on_deferred } else { on_frontier } += time;
        self.growth.ran(time, takes_smallest, exec.m.code.reached.len() > reached, self.gain());
        self.growth.charge(size, time);
        self.growth.count_forks(size, self.ledger.work.forks - forks, time);
    }

    fn add(&mut self, exec: &Executor, task: Box<Task>) {
        task.info.detour.iter().for_each(|detour| detour.note_size(task.size()));
        match &task.info.pending {
            Some(pending) if pending.attempts > 0 || pending.concretized.is_some() => {
                self.deferred.push(pending.attempts, task);
            }
            _ => _ = self.frontier.push(&exec.m, vec![task]),
        }
    }

    fn add_forks(&mut self, exec: &Executor, forks: Vec<Box<Task>>) {
        for task in forks {
            if let Some(task) = self.batch.hold(task) {
                self.add(exec, task);
            }
        }
    }

    /// What was deferred gets a quarter of the time while other work waits, and half if it alone keeps
    /// a size from being covered.
    fn retries_next(&self) -> bool {
        let History { on_frontier, on_deferred, .. } = self.history;
        let (Some(least), sizes) = (self.deferred.least_size(), self.frontier.sizes()) else {
            return false;
        };
        sizes.is_none_or(|it| on_deferred * if least < *it.start() { 1 } else { 3 } < on_frontier)
    }

    /// Starts again, unless the work so far is much of the time allowed.
    fn restart_if_early(&mut self, exec: &Executor) {
        let is_early = exec.budget.is_counted() || self.spent() < self.settings.timeout / 4;
        let is_worth_it = is_early && self.history.restarts < RESTARTS && !self.is_done();
        if let Some(origin) = self.origin.clone().filter(|_| is_worth_it) {
            self.restart(exec, &origin);
        }
    }

    /// Whether the next step is for the smallest inputs or for the strategy, if those differ. They do
    /// within one size too while pruning pays, as a future is known only once all of it has run.
    fn takes_smallest(&self, exec: &Executor) -> Option<bool> {
        let sizes = self.frontier.sizes().filter(|_| self.settings.order == Order::Auto)?;
        (sizes.start() < sizes.end() || self.gain() > Gain::None)
            .then(|| exec.is_spurting || self.growth.wants_smallest() || self.is_crowded(exec))
    }

    fn is_crowded(&self, exec: &Executor) -> bool {
        exec.budget.is_short_of_memory() || self.waiting() > CROWDED
    }

    fn forwarded(&mut self) -> Option<Bundle> {
        self.encounters.next_forwarded().and_then(|it| self.frontier.take(it))
    }

    /// Runs the bundle for a quantum, and says whether merging wants to start again.
    fn run(&mut self, exec: &mut Executor, merger: &mut Merger, bundle: Bundle) -> bool {
        let encounters = match self.settings.style {
            Style::Plain => {
                bundle.into_iter().for_each(|task| self.run_alone(exec, merger, *task));
                return false;
            }
            Style::InStep => None,
            Style::Dynamic => Some(&mut self.encounters),
        };
        let quantum = merger.run_in_step(exec, &mut self.ledger, bundle, encounters);
        let mut bundle = quantum.bundle;
        let running: f64 = bundle.iter().map(|task| 1.0 + task.info.merged_paths).sum();
        self.history.reach = self.history.reach.max(self.ledger.multiplicity() + running);
        self.add_forks(exec, quantum.leavers);
        if self.settings.style == Style::Dynamic {
            self.encounters.park(merger, exec, &mut self.frontier, bundle, &mut self.ledger.work);
            return quantum.wants_restart;
        }
        if bundle.len() > merger.widest_bundle(&exec.budget) {
            self.frontier.push(&exec.m, bundle.drain(..bundle.len() / 2).collect());
        }
        if !bundle.is_empty() {
            self.frontier.push(&exec.m, bundle);
        }
        quantum.wants_restart
    }

    /// Follows the task's model, as a concolic run does, and queues the other side of each fork.
    fn run_alone(&mut self, exec: &mut Executor, merger: &mut Merger, task: Task) {
        let concrete_steps = std::mem::take(&mut self.history.concrete_steps);
        let until = exec.pause_at((concrete_steps / 8).clamp(QUANTUM_STEPS, LONGEST_QUANTUM));
        let (began, queries) = (exec.m.steps, exec.m.solver.stats().queries);
        let mut forks_left = if self.settings.order == Order::Bfs { 1 } else { QUANTUM_FORKS };
        let mut forks = Vec::new();
        let mut run = exec.start(task, Purpose::Search, &mut self.ledger);
        let progress = loop {
            let progress = self.pruner.advance(&mut run, until);
            forks_left -= u32::from(progress == Progress::Forked);
            forks.append(&mut run.take_forks());
            if !matches!(progress, Progress::Forked | Progress::Watched) || forks_left == 0 {
                break progress;
            }
        };
        let depth = run.info.depth;
        self.growth.note_depth(run.info.local.inputs.size(), depth);
        let task = (progress != Progress::Ended).then(|| {
            self.pruner.pause(&mut run);
            run.leave()
        });
        for side in forks.iter().filter(|_| self.pruner.is_at_work()) {
            merger.consider_predicates(exec, &side.state);
        }
        self.add_forks(exec, forks);
        let Some(task) = task else {
            self.history.ends += 1;
            self.history.depths += u64::from(depth);
            return;
        };
        if exec.m.solver.stats().queries == queries {
            self.history.concrete_steps = concrete_steps + exec.m.steps - began;
        }
        self.add(exec, task);
    }

    /// Records what is left undone, now that the budget of this kind is spent.
    pub fn abandon(&mut self, exec: &Executor, kind: ReasonKind) {
        let left = self.waiting() + self.left_by_workers + self.lent;
        let detail = format!("{left} state{} left unexplored", if left == 1 { "" } else { "s" });
        self.ledger.drop_from(self.least_open().unwrap_or(0), kind, detail, Rc::default());
        self.explain_deferred(exec);
    }

    /// Records why the deferred tasks have not been run.
    pub fn explain_deferred(&mut self, exec: &Executor) {
        self.deferred.explain(exec, &mut self.ledger);
    }
}
