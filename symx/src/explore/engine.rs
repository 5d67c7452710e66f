//! Everything that one exploration works with, and the outcome that it comes to.

use super::budget::Budget;
use super::confirm::Confirmed;
use super::failures::Failures;
use super::findings::Findings;
use super::hybrid::Hybrid;
use super::merging::Merger;
use super::spot_check::SpotCheck;
use super::task::{Info, Task};
use crate::config::{Config, Ffi, Technique};
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::Machine;
use crate::outcome::{Event, Outcome, ReasonKind, Stats};
use crate::solver::Solver;
use crate::world::{TEST_RETURN, World};
use rustc_hash::FxHashSet;
use std::rc::Rc;
use std::time::Instant;

pub struct Engine<'a> {
    pub m: Machine,
    pub world: World,
    pub config: &'a Config,
    /// Starts as the configuration's, and stops being `Unconstrained` at the first divergence.
    pub ffi: Ffi,
    pub budget: Budget,
    pub findings: Findings,
    pub confirmed: Confirmed,
    pub failures: Failures,
    pub hybrid: Hybrid,
    pub coverage: super::coverage::Recorder,
    pub spot_check: SpotCheck,
    pub stats: Stats,
    pub sink: &'a mut dyn FnMut(Event),
    /// The test at its first instruction.
    pub start: Task,
    /// The test before it draws its first input, which is after any set-up.
    pub root: Task,
    /// The other sides of the running task's forks, for the scheduler to take.
    pub spawned: Vec<Box<Task>>,
    pub merger: Merger,
    /// Whether the running task belongs to a lane that merges. A fork then asks Z3 about its other
    /// side at once, as only a state with a model can keep in step.
    pub merging: bool,
    /// The distinct `log_hlpc` traces that ran to the end.
    pub script_paths: FxHashSet<u64>,
    pub guess: super::guess::Guess,
    /// When start-up ended.
    pub ready: Instant,
}

impl<'a> Engine<'a> {
    pub fn new(
        image: Image,
        hybrid: Hybrid,
        entry: (Addr, u64),
        config: &'a Config,
        started: Instant,
        sink: &'a mut dyn FnMut(Event),
    ) -> Result<Self, String> {
        let image = Rc::new(image);
        let budget = Budget::new(config, started);
        let merger = Merger::new(Rc::clone(&image), config);
        let (world, mut code) = World::new(&image, config);
        code.translates = config.uses(Technique::Jit);
        let mut m =
            Machine::new(image, Solver::new(config, budget.deadline), code, entry, TEST_RETURN)
                .map_err(|stop| format!("the test's stack cannot be written: {stop:?}"))?;
        hybrid.connect(&mut m.solver);
        let start = Task { state: m.leave(), info: Info::default() };
        Ok(Self {
            root: start.clone(),
            start,
            m,
            world,
            config,
            ffi: config.ffi,
            budget,
            findings: Findings::default(),
            confirmed: Confirmed::default(),
            failures: Failures::default(),
            hybrid,
            coverage: Default::default(),
            spot_check: SpotCheck::new(config.seed),
            stats: Stats::default(),
            sink,
            spawned: Vec::new(),
            merger,
            merging: false,
            script_paths: FxHashSet::default(),
            guess: super::guess::Guess::default(),
            ready: Instant::now(),
        })
    }

    /// Makes the task's state the running one.
    pub fn enter(&mut self, task: Task) -> Info {
        let Task { state, mut info } = task;
        self.m.enter(state);
        if !info.fixed.is_empty() {
            self.m.specialize(&std::mem::take(&mut info.fixed));
        }
        info
    }

    pub fn leave(&mut self, info: Info) -> Box<Task> {
        Box::new(Task { state: self.m.leave(), info })
    }

    /// Records that the running state's inputs are not covered beyond this point.
    pub fn drop_here(&mut self, kind: ReasonKind, detail: impl Into<String>) {
        let stack = self.m.backtrace().into();
        self.findings.dropped(kind, detail, stack);
    }

    /// Whether a budget is spent, or no more failures are wanted.
    pub fn must_stop(&mut self) -> bool {
        self.has_enough_failures() || self.budget.spent(self.m.steps).is_some()
    }

    pub fn has_enough_failures(&self) -> bool {
        match self.config.max_failures {
            Some(most) => self.failures.count() >= most,
            None => self.failures.encore.is_over(&self.m, self.budget.is_counted()),
        }
    }

    pub fn current_stats(&self) -> Stats {
        let solver = self.m.solver.stats();
        Stats {
            wall_ms: self.budget.started.elapsed().as_millis() as u64,
            explore_us: self.ready.elapsed().as_micros() as u64,
            instructions: self.m.steps,
            queries: solver.queries,
            z3_queries: solver.z3_queries,
            z3_ms: solver.z3_time.as_millis() as u64,
            peak_memory_bytes: self.budget.peak_memory,
            high_level_paths: self.script_paths.len() as u64,
            ..self.stats.clone()
        }
    }

    pub fn into_outcome(mut self) -> Outcome {
        self.budget.measure();
        let stats = self.current_stats();
        let image = Rc::clone(&self.m.image);
        let failed = self.failures.any();
        if !failed
            && self.findings.is_complete()
            && let Some((name, at)) = self.world.hinted.find_inlined(&image, &self.m.code.reached)
        {
            let detail = format!("a hint for `{name}`, which is also inlined");
            self.findings.dropped(ReasonKind::Unsupported, detail, [at].into());
        }
        let explains = self.config.coverage || !(failed || self.findings.is_complete());
        let mut outcome = Outcome {
            satisfiable: stats.paths > 0 || failed,
            failures: std::mem::take(&mut self.failures.reported),
            reasons: self.findings.reasons(&image),
            assumptions: self.world.relied_on(&self.m),
            read_outside: self.world.has_read_outside(&self.m),
            cover_labels: std::mem::take(&mut self.world.cover_labels).into_iter().collect(),
            covered: Vec::new(),
            script: self.world.script.coverage(),
            hot_spots: if explains { self.findings.hot_spots(&image) } else { Vec::new() },
            coverage: None,
            division: None,
            stats,
        };
        self.finish_coverage(&mut outcome);
        // The process is about to end, and freeing every term and page one by one takes a while.
        std::mem::forget(self);
        outcome
    }
}
