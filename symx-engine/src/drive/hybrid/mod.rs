//! Concrete inputs that help the symbolic search: the fuzzers', and the seeds of a concolic search.
//!
//! A fuzzer is given each input with which the engine reaches new code. It gives back those that
//! reach code which the engine has not, and [`concolic`] solves the branches along their paths. Where
//! it is stuck at one branch, [`unblock`] solves that. All of this can only find failures: it adds
//! no state to the search that proves, and takes none away.

mod concolic;
mod crew;
mod depth;
mod screen;
mod unblock;

use super::failures::Failures;
use super::load::has_idle_core;
use super::slow::Slow;
use crate::config::{Config, Search, Technique};
use crate::exec::Executor;
use crate::fuzz::{Finding, Fuzzer};
use crate::native::{End, Runner};
use crate::outcome::{Draw, Tape};
use crate::solver::Solver;
use crate::tuning::drive::{
    ENGINE_LEAD, FUZZER_DELAY, LAST_CHANCE, LOOK_PERIOD, MAX_CONCOLIC_BYTES, SLOW_INPUT_TIME,
    UNBLOCKING_OUTWEIGHED_BY, WORKERS_DELAY,
};
use concolic::Concolic;
use crew::Crew;
use std::time::{Duration, Instant};
use unblock::{Solved, Unblocker};

/// The default does nothing.
#[derive(Default)]
pub struct Hybrid {
    crew: Crew,
    concolic: Concolic,
    unblocker: Unblocker,
    /// Samples that no fuzzer will run.
    untried: Vec<Tape>,
    /// How many inputs the fuzzers have reached new code with.
    discoveries: usize,
    /// When they last did.
    gained: Duration,
    /// Whether only the fuzzers' failures are attended to for now.
    stands_back: bool,
    exchanges: u32,
    first_exchange: Option<Instant>,
}

impl Hybrid {
    /// Starts a fuzzer at once if a core is idle.
    pub fn new(config: &Config, runner: &Runner, samples: Vec<Tape>) -> Self {
        let mut hybrid = Self::default();
        // A step budget has to repeat exactly.
        if config.search == Search::Auto
            && config.uses(Technique::Fuzzing)
            && config.max_steps.is_none()
        {
            hybrid.crew = Crew::new(config, &samples);
            // Its alarm would disturb the search by which shards divide the input.
            if config.shard.is_none() && has_idle_core() {
                hybrid.crew.start(runner);
            }
        } else if config.search == Search::Concolic {
            hybrid.concolic.start_from([&config.seeds[..], &samples].concat());
        } else {
            hybrid.untried = samples;
        }
        hybrid
    }

    /// Lets the fuzzers' failures interrupt the solver.
    pub fn connect(&self, solver: &mut Solver) {
        self.crew.fuzzers().iter().for_each(|fuzzer| solver.set_alarm(fuzzer.alarm()));
    }

    /// Makes the fuzzers leave their cores to the last work on a failure, or lets them go on.
    pub fn hold_fuzzers(&self, exec: &Executor, failures: &Failures) {
        // Before workers are due, the core would most often lie idle.
        let makes_way = self.stands_back && exec.budget.elapsed() > WORKERS_DELAY;
        self.crew.hold(failures.is_minimizing() || exec.budget.is_winding_down() || makes_way);
    }

    /// Leaves the cores to the search, or goes on.
    pub fn stand_back(&mut self, stands_back: bool, now: Duration) {
        if self.stands_back && !stands_back {
            self.concolic.forgo(now);
        }
        self.stands_back = stands_back;
    }

    /// See [`Crew::set_cores`].
    pub fn set_cores(&mut self, exec: &mut Executor, cores: usize) {
        self.crew.set_cores(&exec.runner, cores);
        self.connect(&mut exec.m.solver);
    }

    /// See [`Fuzzer::await_proof`].
    pub fn await_proof(&self, is_near: bool) {
        self.crew.fuzzers().iter().for_each(|fuzzer| fuzzer.await_proof(is_near));
    }

    /// Follows the inputs to code that only a fuzzer has reached, `until` the test has that age.
    pub fn catch_up(&mut self, exec: &mut Executor, failures: &mut Failures, until: Duration) {
        while exec.budget.elapsed() < until
            && !exec.must_stop()
            && self.concolic.follow_next(exec, failures, &mut self.crew)
        {}
    }

    pub fn keep_inputs(&mut self) {
        self.crew.keep();
    }

    /// The size of some input whose path has over so many forks, if one is soon found.
    pub fn find_deeper(&self, exec: &mut Executor, forks: u32) -> Option<usize> {
        depth::find_deeper(exec, self.crew.first()?.corpus(), forks)
    }

    pub fn discoveries(&self) -> usize {
        self.discoveries
    }

    /// When the fuzzers last reached new code. `None` if there are none.
    pub fn gained(&self) -> Option<Duration> {
        self.crew.first().map(|_| self.gained)
    }

    /// How many of the fuzzers' inputs have passed that had a collection longer than `size`.
    pub fn passes_over(&self, size: usize) -> u64 {
        self.crew.fuzzers().iter().map(|fuzzer| fuzzer.passes_over(size)).sum()
    }

    pub fn native_runs(&self) -> u64 {
        self.crew.runs()
    }

    pub fn edges(&self) -> u64 {
        self.crew.fuzzers().iter().map(Fuzzer::edges).max().unwrap_or(0)
    }

    /// Passes inputs between the engine and the fuzzers, and follows some if it is time to.
    pub fn exchange(&mut self, exec: &mut Executor, failures: &mut Failures, slow: &mut Slow) {
        self.try_samples(exec, failures);
        exec.leads.take_novel().into_iter().for_each(|tape| self.crew.give(tape));
        self.exchanges = self.exchanges.saturating_add(1);
        let elapsed = self.first_exchange.get_or_insert_with(Instant::now).elapsed();
        if self.crew.is_due() && elapsed >= FUZZER_DELAY && !exec.budget.is_winding_down() {
            self.start_late(exec);
        } else if self.exchanges > ENGINE_LEAD.0 || elapsed >= ENGINE_LEAD.1 {
            for finding in self.crew.poll() {
                if !exec.has_enough_failures() {
                    self.hear(exec, failures, slow, finding);
                }
            }
        }
        if !failures.any() && !self.stands_back {
            self.unblock(exec);
        }
        let stands_back = self.stands_back;
        // A wind-down is too short to share with runs whose paths the search has too.
        let may_go_on = |exec: &Executor| {
            !stands_back && !exec.has_enough_failures() && !exec.budget.is_winding_down()
        };
        if may_go_on(exec) {
            self.concolic.work(exec, failures, &mut self.crew);
        }
        if may_go_on(exec) && !self.crew.has_failure() {
            self.concolic.screen.work(exec, failures);
        }
        self.hold_fuzzers(exec, failures);
    }

    fn hear(
        &mut self,
        exec: &mut Executor,
        failures: &mut Failures,
        slow: &mut Slow,
        finding: Finding,
    ) {
        match finding {
            Finding::Failing(tape, kind) => failures.confirm_fuzzed(exec, &tape, kind),
            Finding::Interesting(tape, mut blocks) => {
                blocks.retain(|&block| self.unblocker.reached.insert(block));
                if blocks.is_empty() {
                    return;
                }
                tracing::trace!(blocks = blocks.len(), "the fuzzer reached new code");
                self.discoveries += 1;
                self.gained = exec.budget.elapsed();
                let bytes =
                    |draw: &Draw| if let Draw::Bytes(bytes) = draw { bytes.len() } else { 0 };
                if tape.iter().map(bytes).sum::<usize>() <= MAX_CONCOLIC_BYTES {
                    self.concolic.add(tape, Some(blocks));
                } else if exec.m.checks_all() {
                    self.concolic.screen.add(tape);
                }
            }
            Finding::Effect(tape) => self.concolic.add(tape, None),
            Finding::Slow(tape) => slow.add(tape),
            Finding::Greedy(tape) if !failures.any() => failures.confirm_in_engine(exec, &tape),
            Finding::Greedy(_) => {}
            Finding::Blocked(tape, block, cells) => self.unblocker.add(tape, block, cells),
        }
    }

    /// Runs them natively, which takes nothing from a budget of steps.
    fn try_samples(&mut self, exec: &mut Executor, failures: &mut Failures) {
        for tape in std::mem::take(&mut self.untried) {
            if exec.must_stop() {
                return;
            }
            match exec.runner.run_within(&tape, false, SLOW_INPUT_TIME.1).end {
                End::Failed { kind, .. } => failures.confirm_fuzzed(exec, &tape, kind),
                End::Effect | End::Hung => self.concolic.add(tape, None),
                End::Passed | End::Rejected => {}
            }
        }
    }

    fn unblock(&mut self, exec: &mut Executor) {
        if self.unblocker.spent * (UNBLOCKING_OUTWEIGHED_BY + 1) > exec.clock()
            || self.crew.has_failure()
        {
            return;
        }
        for solved in self.unblocker.solve_next(exec).into_iter().flatten() {
            match solved {
                Solved::Branch(tape) => self.crew.give(tape),
                Solved::Check(tape) => self.concolic.screen.add(tape),
            }
        }
    }

    /// Gives the fuzzer time for the inputs that the search dropped, such as at an unsupported call.
    pub fn finish(&mut self, exec: &mut Executor, failures: &mut Failures, slow: &mut Slow) {
        if failures.any() {
            return;
        }
        self.stands_back = false;
        self.start_late(exec);
        let Some(fuzzer) = self.crew.first() else { return };
        tracing::debug!("there is no proof, so the fuzzer gets a last chance");
        fuzzer.hurry(true);
        let (mut since, mut discoveries) = (Instant::now(), self.discoveries);
        while since.elapsed() < LAST_CHANCE {
            self.exchange(exec, failures, slow);
            if exec.must_stop() || failures.any() {
                return;
            }
            slow.work(exec, failures);
            if std::mem::replace(&mut discoveries, self.discoveries) < discoveries {
                since = Instant::now();
            }
            if !self.concolic.screen.run_next(exec, failures) {
                std::thread::sleep(LOOK_PERIOD);
            }
        }
    }

    fn start_late(&mut self, exec: &mut Executor) {
        self.crew.start(&exec.runner);
        self.connect(&mut exec.m.solver);
    }
}
