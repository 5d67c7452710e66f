//! One complete search of the test's paths. Several may run side by side; see `schedule`.

use super::advance::Progress;
use super::engine::Engine;
use super::frontier::{Bundle, Frontier};
use super::search::Traits;
use super::task::Task;
use crate::config::Search;
use crate::outcome::ReasonKind;
use crate::solver::{Answer, Effort};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

/// How long a chosen task runs before the strategy chooses again.
const QUANTUM_STEPS: u64 = 400_000;
const QUANTUM_FORKS: u32 = 256;
/// Z3's time for a hard query's first retry. Each further one gets four times as much.
const FIRST_RETRY: Duration = Duration::from_millis(100);
/// Above this many waiting tasks, the search goes depth-first.
const CROWDED: usize = 200_000;

pub struct Lane {
    frontier: Frontier,
    /// Hard queries and the other values of concretizations, by attempts made and then by age.
    put_off: BTreeMap<(u32, u64), Box<Task>>,
    put_off_so_far: u64,
    /// The clock time spent on the frontier, and on what was put off.
    spent: [Duration; 2],
    search: Search,
}

impl Lane {
    pub fn new(search: Search, seed: u64) -> Self {
        Self {
            frontier: Frontier::new(search, seed),
            put_off: BTreeMap::new(),
            put_off_so_far: 0,
            spent: [Duration::ZERO; 2],
            search,
        }
    }

    pub fn is_done(&self) -> bool {
        self.frontier.is_empty() && self.put_off.is_empty()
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
            _ => self.add_bundle(engine, vec![task]),
        }
    }

    fn add_bundle(&mut self, engine: &Engine, bundle: Bundle) {
        if let Some(task) = bundle.last() {
            let traits = Traits::of(task, engine.m.code.visits(task.state.pc));
            self.frontier.push(bundle, traits);
        }
    }

    /// Does one quantum of work. What was put off gets a quarter of the time while other work waits.
    pub fn step(&mut self, engine: &mut Engine) {
        let began = engine.budget.clock(&engine.m);
        let retries = !self.put_off.is_empty()
            && (self.frontier.is_empty() || 3 * self.spent[1] < self.spent[0]);
        let bundle = if retries {
            self.put_off.pop_first().map(|(_, task)| vec![task])
        } else {
            self.frontier.pop(engine.budget.is_short_of_memory() || self.waiting() > CROWDED)
        };
        for task in bundle.unwrap_or_default() {
            if let Some(task) = self.settle(engine, task) {
                let reached = engine.m.code.reached.len();
                self.run_alone(engine, *task);
                self.frontier.ran(engine.m.code.reached.len() - reached);
            }
        }
        self.spent[usize::from(retries)] += engine.budget.clock(&engine.m) - began;
    }

    /// The task, if its pending condition can be met. A hard one is put off again.
    fn settle(&mut self, engine: &mut Engine, mut task: Box<Task>) -> Option<Box<Task>> {
        let Some(mut pending) = task.info.pending.take() else { return Some(task) };
        let effort = match pending.attempts {
            0 => Effort::Brief,
            _ if self.is_done() => Effort::Full(engine.budget.time_left()),
            attempts => Effort::Full(FIRST_RETRY * 4u32.pow(attempts.min(12) - 1)),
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
        let until = engine.budget.pause_at(engine.m.steps, QUANTUM_STEPS);
        let mut forks_left = if self.search == Search::Bfs { 1 } else { QUANTUM_FORKS };
        let mut info = engine.enter(task);
        loop {
            let progress = engine.advance(&mut info, until, 0);
            for task in std::mem::take(&mut engine.spawned) {
                self.add(engine, task);
            }
            forks_left -= u32::from(progress == Progress::Forked);
            match progress {
                Progress::Ended => return,
                Progress::Forked | Progress::Watched if forks_left > 0 => {}
                _ => break,
            }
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
        let detail = format!("{} states were left unexplored", self.waiting());
        engine.findings.dropped(kind, detail, Rc::default());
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
