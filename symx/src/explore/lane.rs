//! One complete search of the test's paths. Several may run side by side; see `portfolio`.

use super::advance::Progress;
use super::batch::Batch;
use super::engine::Engine;
use super::frontier::{Bundle, Frontier};
use super::merging::Encounters;
use super::task::Task;
use crate::config::{Config, Search};
use crate::outcome::ReasonKind;
use crate::solver::{Answer, Effort};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

/// How long a chosen task runs before the strategy chooses again.
const QUANTUM_STEPS: u64 = 400_000;
/// Leaving a state empties the address cache, so concrete work gets an eighth as many steps as it
/// has had, up to this.
const LONGEST_QUANTUM: u64 = 16_000_000;
const QUANTUM_FORKS: u32 = 256;
/// Z3's time for a hard query's first retry. Each further one gets four times as much.
const FIRST_RETRY: Duration = Duration::from_millis(100);
/// Above this many waiting tasks, the search goes depth-first.
const CROWDED: usize = 200_000;
/// A lane's quantum while all of its work is with workers.
const WORKERS_TURN: Duration = Duration::from_millis(1);

/// How often a merging lane starts again with what it has learned.
const RESTARTS: u32 = 16;

/// How a lane's states come to be merged.
pub enum Style {
    Plain,
    InStep,
    Dynamic(Box<Encounters>),
}

/// Names one lane, and no other in this process, so that work which was lent out comes back to the
/// lane that lent it or to none. That is all there is to restarting: a lane is never reset, but
/// replaced by one of a new generation that covers all of the old one's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Generation(u32);

impl Generation {
    fn next() -> Self {
        static ISSUED: AtomicU32 = AtomicU32::new(0);
        Self(ISSUED.fetch_add(1, Relaxed))
    }
}

pub struct Lane {
    pub generation: Generation,
    /// The states that ran to the end, and the paths that they stood for.
    pub paths: u64,
    pub multiplicity: f64,
    /// The most paths that those and one running bundle have stood for.
    pub reach: f64,
    /// How many plain runs have ended, and the forks on the way, in all.
    ends: (u64, u64),
    /// The task with which a merging lane began, and the paths that had ended by then.
    origin: Option<(Box<Task>, u64, f64)>,
    restarts: u32,
    /// How many parts of it workers have, and how many states they have left unexplored.
    pub loans: usize,
    pub left_by_workers: usize,
    style: Style,
    frontier: Frontier,
    /// Empty between steps.
    batch: Batch,
    /// Hard queries and the other values of concretizations, by attempts made and then by age.
    put_off: BTreeMap<(u32, u64), Box<Task>>,
    put_off_so_far: u64,
    /// The clock time spent on the frontier, and on what was put off.
    spent: [Duration; 2],
    search: Search,
    /// The steps that plain runs have made since the last query or end of a path.
    concrete_steps: u64,
}

impl Lane {
    pub fn new(config: &Config, style: Style) -> Self {
        Self {
            generation: Generation::next(),
            paths: 0,
            multiplicity: 0.0,
            reach: 0.0,
            ends: (0, 0),
            origin: None,
            restarts: 0,
            loans: 0,
            left_by_workers: 0,
            style,
            frontier: Frontier::new(config.search, config.seed),
            batch: Batch::default(),
            put_off: BTreeMap::new(),
            put_off_so_far: 0,
            spent: [Duration::ZERO; 2],
            search: config.search,
            concrete_steps: 0,
        }
    }

    /// A lane of another style with the same work left, if that is a single task.
    pub fn copy_of_trunk(&self, engine: &Engine, style: Style) -> Option<Self> {
        let only = self.tasks().next().filter(|task| {
            self.waiting() == 1 && self.is_all_here() && task.info.pending.is_none()
        })?;
        let mut copy = Self::new(engine.config, style);
        (copy.paths, copy.multiplicity) = (self.paths, self.multiplicity);
        copy.add(engine, Box::new(only.clone()));
        Some(copy)
    }

    /// The mean number of forks on a path. It is infinite until one has ended.
    pub fn typical_depth(&self) -> f64 {
        (self.ends.1 + 1) as f64 / self.ends.0 as f64
    }

    /// Whether most of its time, and over a second, has gone on what was put off.
    pub fn is_stuck(&self) -> bool {
        self.spent[1] > self.spent[0].max(Duration::from_secs(1))
    }

    pub fn spent(&self) -> Duration {
        self.spent.iter().sum()
    }

    pub fn is_done(&self) -> bool {
        self.waiting() == 0 && self.is_all_here()
    }

    fn is_all_here(&self) -> bool {
        self.loans == 0 && self.left_by_workers == 0
    }

    pub fn can_be_halved(&self) -> bool {
        self.frontier.bundles() + self.put_off.len() > 1
    }

    /// Keeps the bundles whose positions `keep` accepts.
    pub fn retain(&mut self, keep: &mut dyn FnMut(usize) -> bool) {
        // Starting again would take back what the other process has.
        self.origin = None;
        let mut positions = 0..;
        let mut next = || positions.next().is_some_and(&mut *keep);
        self.frontier.retain(&mut next);
        self.put_off.retain(|_, _| next());
    }

    pub fn waiting(&self) -> usize {
        self.frontier.tasks() + self.put_off.len()
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.frontier.iter().chain(self.put_off.values().map(|task| &**task))
    }

    pub fn add(&mut self, engine: &Engine, task: Box<Task>) {
        match &task.info.pending {
            Some(pending) if pending.attempts > 0 || pending.concretized.is_some() => {
                self.put_off_so_far += 1;
                self.put_off.insert((pending.attempts, self.put_off_so_far), task);
            }
            _ => _ = self.frontier.push(engine, vec![task]),
        }
    }

    fn add_spawned(&mut self, engine: &Engine, task: Box<Task>) {
        if let Some(task) = self.batch.hold(task) {
            self.add(engine, task);
        }
    }

    /// What was put off gets a quarter of the time while other work waits.
    fn retries_next(&self) -> bool {
        !self.put_off.is_empty() && (self.frontier.is_empty() || 3 * self.spent[1] < self.spent[0])
    }

    /// How long the next step may take, if it is a long query.
    pub fn next_cost(&self) -> Duration {
        let attempts = self.put_off.first_key_value().map_or(0, |((attempts, _), _)| *attempts);
        if self.retries_next() && attempts > 0 { allowance(attempts) } else { Duration::ZERO }
    }

    /// Does one quantum of work. With `has_rival`, no query is given all of the time that is left.
    pub fn step(&mut self, engine: &mut Engine, has_rival: bool) {
        let began = engine.budget.clock(&engine.m);
        if self.waiting() == 0 {
            std::thread::sleep(WORKERS_TURN);
            return self.spent[0] += engine.budget.clock(&engine.m) - began;
        }
        (engine.stats.paths, engine.stats.path_multiplicity) = (self.paths, self.multiplicity);
        if self.spent().is_zero() && self.waiting() == 1 && !matches!(self.style, Style::Plain) {
            let first = self.tasks().next().map(|task| Box::new(task.clone()));
            self.origin = first.map(|task| (task, self.paths, self.multiplicity));
        }
        let retries = self.retries_next();
        let bundle = if retries {
            self.put_off.pop_first().map(|(_, task)| vec![task])
        } else {
            self.choose(engine)
        };
        let mut bundle = bundle.unwrap_or_default();
        if let Some(task) = bundle.pop() {
            bundle.extend(self.settle(engine, task, has_rival));
        }
        if !bundle.is_empty() {
            let reached = engine.m.code.reached.len();
            self.run(engine, bundle);
            self.batch.sift(engine).into_iter().for_each(|task| self.add(engine, task));
            self.frontier.ran(engine.m.code.reached.len() - reached);
        }
        (self.paths, self.multiplicity) = (engine.stats.paths, engine.stats.path_multiplicity);
        if std::mem::take(&mut engine.merger.has_regrets) {
            self.start_again(engine);
        }
        self.spent[usize::from(retries)] += engine.budget.clock(&engine.m) - began;
    }

    /// Throws the work so far away, unless that is much of the time allowed.
    fn start_again(&mut self, engine: &Engine) {
        let is_early = engine.budget.is_counted() || self.spent() < engine.config.timeout / 4;
        let is_worth_it = is_early && self.restarts < RESTARTS && !self.is_done();
        let Some((task, paths, multiplicity)) = self.origin.clone().filter(|_| is_worth_it) else {
            return;
        };
        let style = match self.style {
            Style::Plain => Style::Plain,
            Style::InStep => Style::InStep,
            Style::Dynamic(_) => Style::Dynamic(Box::default()),
        };
        *self = Self {
            paths,
            multiplicity,
            reach: self.reach,
            origin: self.origin.take(),
            restarts: self.restarts + 1,
            spent: self.spent,
            ..Self::new(engine.config, style)
        };
        self.add(engine, task);
    }

    /// The tasks whose terms must be kept.
    pub fn roots(&self) -> impl Iterator<Item = &Task> {
        self.tasks().chain(self.origin.iter().map(|(task, ..)| &**task))
    }

    fn choose(&mut self, engine: &Engine) -> Option<Bundle> {
        if let Style::Dynamic(encounters) = &mut self.style
            && let Some(bundle) = encounters.next_forwarded().and_then(|it| self.frontier.take(it))
        {
            return Some(bundle);
        }
        self.frontier.pop(engine.budget.is_short_of_memory() || self.waiting() > CROWDED)
    }

    fn run(&mut self, engine: &mut Engine, bundle: Bundle) {
        let encounters = match &mut self.style {
            Style::Plain => {
                return bundle.into_iter().for_each(|task| self.run_alone(engine, *task));
            }
            Style::InStep => None,
            Style::Dynamic(encounters) => Some(&mut **encounters),
        };
        let mut leavers = Vec::new();
        let mut bundle = engine.run_in_step(bundle, encounters, &mut leavers);
        let running: f64 = bundle.iter().map(|task| 1.0 + task.info.merged_paths).sum();
        self.reach = self.reach.max(engine.stats.path_multiplicity + running);
        leavers.into_iter().for_each(|task| self.add_spawned(engine, task));
        if let Style::Dynamic(encounters) = &mut self.style {
            encounters.park(engine, &mut self.frontier, std::mem::take(&mut bundle));
        } else if bundle.len() > engine.widest_bundle() {
            self.frontier.push(engine, bundle.drain(..bundle.len() / 2).collect());
        }
        if !bundle.is_empty() {
            self.frontier.push(engine, bundle);
        }
    }

    /// The task, if its pending condition can be met. A hard one is put off again.
    fn settle(
        &mut self,
        engine: &mut Engine,
        mut task: Box<Task>,
        has_rival: bool,
    ) -> Option<Box<Task>> {
        let Some(mut pending) = task.info.pending.take() else { return Some(task) };
        let effort = match pending.attempts {
            0 => Effort::Brief,
            _ if self.is_done() && !has_rival => Effort::Full(engine.budget.time_left()),
            attempts => Effort::Full(allowance(attempts)),
        };
        match engine.ask(&task.state.path, pending.cond, effort, task.info.context) {
            Answer::Sat(model) => {
                engine.accept(&mut task, pending.cond, model);
                return Some(task);
            }
            Answer::Unsat => {}
            // Time was not what Z3 lacked.
            Answer::Unknown if pending.attempts > 12 => Self::give_up(engine, &task),
            Answer::Unknown => {
                pending.attempts += 1;
                task.info.pending = Some(pending);
                self.add(engine, task);
            }
        }
        None
    }

    /// Follows the task's model, as a concolic run does, and queues the other side of each fork.
    fn run_alone(&mut self, engine: &mut Engine, task: Task) {
        let concrete_steps = std::mem::take(&mut self.concrete_steps);
        let quantum = (concrete_steps / 8).clamp(QUANTUM_STEPS, LONGEST_QUANTUM);
        let until = engine.budget.pause_at(engine.m.steps, quantum);
        let (began, queries) = (engine.m.steps, engine.m.solver.stats().queries);
        let mut forks_left = if self.search == Search::Bfs { 1 } else { QUANTUM_FORKS };
        let mut info = engine.enter(task);
        loop {
            let progress = engine.advance(&mut info, until, 0);
            for task in std::mem::take(&mut engine.spawned) {
                self.add_spawned(engine, task);
            }
            forks_left -= u32::from(progress == Progress::Forked);
            match progress {
                Progress::Ended => {
                    self.ends = (self.ends.0 + 1, self.ends.1 + u64::from(info.depth));
                    return;
                }
                Progress::Forked | Progress::Watched if forks_left > 0 => {}
                _ => break,
            }
        }
        if engine.m.solver.stats().queries == queries {
            self.concrete_steps = concrete_steps + engine.m.steps - began;
        }
        let task = engine.leave(info);
        self.add(engine, task);
    }

    fn give_up(engine: &mut Engine, task: &Task) {
        let stack = engine.findings.stack(task.info.context);
        engine.findings.dropped(ReasonKind::SolverUnknown, "Z3 did not settle a query", stack);
    }

    /// Records what is left undone, now that the budget of this kind is spent.
    pub fn abandon(&self, engine: &mut Engine, kind: ReasonKind) {
        let left = self.waiting() + self.left_by_workers + self.loans;
        engine.findings.dropped(
            kind,
            format!("{left} state{} left unexplored", if left == 1 { "" } else { "s" }),
            Rc::default(),
        );
        self.explain_put_off(engine);
    }

    pub fn explain_put_off(&self, engine: &mut Engine) {
        let mut sites = rustc_hash::FxHashSet::default();
        for task in self.put_off.values().filter(|task| sites.insert(task.info.context)) {
            match task.info.pending.as_ref().and_then(|pending| pending.concretized.clone()) {
                Some(stack) => {
                    engine.findings.dropped(ReasonKind::Concretized, engine.boundary(&stack), stack)
                }
                None => Self::give_up(engine, task),
            }
        }
    }
}

/// Z3's time for a query that has been tried this often.
fn allowance(attempts: u32) -> Duration {
    FIRST_RETRY * 4u32.pow(attempts.min(12) - 1)
}
