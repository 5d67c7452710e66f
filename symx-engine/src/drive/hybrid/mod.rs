//! Concrete inputs that help the symbolic search: the fuzzer's, and the seeds of a concolic search.
//!
//! The fuzzer is given each input with which the engine reaches new code. It gives back those that
//! reach code which the engine has not, and [`concolic`] solves the branches along their paths. All
//! of this can only find failures: it adds no state to the search that proves, and takes none away.

mod concolic;
mod screen;

use super::failures::Failures;
use crate::config::{Config, Search, Technique};
use crate::exec::Executor;
use crate::fuzz::{Finding, Fuzzer};
use crate::native::Runner;
use crate::outcome::Tape;
use crate::solver::Solver;
use crate::tuning::drive::{ENGINE_LEAD, FUZZER_DELAY, LAST_CHANCE, LOOK_PERIOD, MAX_EARLY_INPUTS};
use concolic::Concolic;
use std::time::Instant;

#[derive(Default)]
enum Fuzzing {
    #[default]
    Off,
    /// With the inputs that it will be given.
    Due(Vec<Tape>),
    Running(Fuzzer),
}

impl Fuzzing {
    fn give(&mut self, tape: Tape) {
        match self {
            Self::Due(tapes) if tapes.len() < MAX_EARLY_INPUTS => tapes.push(tape),
            Self::Running(fuzzer) => fuzzer.add_seed(&tape),
            _ => {}
        }
    }

    fn has_failure(&self) -> bool {
        matches!(self, Self::Running(fuzzer) if fuzzer.has_failure())
    }
}

/// The default does nothing.
#[derive(Default)]
pub struct Hybrid {
    fuzzing: Fuzzing,
    concolic: Concolic,
    seed: u64,
    /// How many runs the fuzzer had made when it was last heard.
    runs: u64,
    /// How many inputs the fuzzer has reached new code with.
    discoveries: usize,
    exchanges: u32,
    first_exchange: Option<Instant>,
}

impl Hybrid {
    /// Starts the fuzzer at once if a core is idle.
    pub fn new(config: &Config, runner: &Runner) -> Self {
        // A step budget has to repeat exactly, and other shards would only repeat the first one.
        let fuzzes = config.search == Search::Auto
            && config.uses(Technique::Fuzzing)
            && config.max_steps.is_none()
            && config.shard.is_none_or(|shard| shard.index == 1);
        let mut hybrid = Self { seed: config.seed, ..Self::default() };
        if fuzzes {
            hybrid.fuzzing = Fuzzing::Due(config.seeds.clone());
            // Its alarm would disturb the search by which shards divide the input.
            if config.shard.is_none() && has_idle_core() {
                hybrid.start_fuzzer(runner);
            }
        } else if config.search == Search::Concolic {
            hybrid.concolic.start_from(config.seeds.clone());
        }
        hybrid
    }

    fn start_fuzzer(&mut self, runner: &Runner) {
        let Fuzzing::Due(tapes) = std::mem::take(&mut self.fuzzing) else { return };
        if let Some(mut fuzzer) = Fuzzer::start(runner, self.seed) {
            tapes.iter().for_each(|tape| fuzzer.add_seed(tape));
            self.fuzzing = Fuzzing::Running(fuzzer);
            tracing::debug!(seeds = tapes.len(), "the fuzzer starts");
        } else {
            tracing::debug!("the fuzzer cannot start");
        }
    }

    /// Lets the fuzzer's failures interrupt the solver.
    pub fn connect(&self, solver: &mut Solver) {
        if let Fuzzing::Running(fuzzer) = &self.fuzzing {
            solver.set_alarm(fuzzer.alarm());
        }
    }

    /// Makes the fuzzer leave its core to other work, or lets it go on.
    pub fn hold_fuzzer(&self, held: bool) {
        if let Fuzzing::Running(fuzzer) = &self.fuzzing {
            fuzzer.hold(held);
        }
    }

    pub fn discoveries(&self) -> usize {
        self.discoveries
    }

    /// How many of the fuzzer's inputs have passed that had a collection longer than `size`.
    pub fn passes_over(&self, size: usize) -> u64 {
        if let Fuzzing::Running(fuzzer) = &self.fuzzing { fuzzer.passes_over(size) } else { 0 }
    }

    pub fn native_runs(&self) -> u64 {
        self.runs
    }

    /// Passes inputs between the engine and the fuzzer, and follows a seed if it is time to.
    pub fn exchange(&mut self, exec: &mut Executor, failures: &mut Failures) {
        exec.leads.take_novel().into_iter().for_each(|tape| self.fuzzing.give(tape));
        self.exchanges = self.exchanges.saturating_add(1);
        let elapsed = self.first_exchange.get_or_insert_with(Instant::now).elapsed();
        let is_leading = self.exchanges <= ENGINE_LEAD.0 && elapsed < ENGINE_LEAD.1;
        let findings = match &mut self.fuzzing {
            Fuzzing::Running(fuzzer) if !is_leading && fuzzer.has_news(self.runs) => {
                self.runs = self.runs.max(fuzzer.runs());
                fuzzer.poll()
            }
            Fuzzing::Due(_) if elapsed >= FUZZER_DELAY => {
                self.start_late(exec);
                Vec::new()
            }
            _ => Vec::new(),
        };
        for finding in findings {
            match finding {
                _ if exec.has_enough_failures() => return,
                Finding::Failing(tape, kind) => failures.confirm_fuzzed(exec, &tape, kind),
                Finding::Interesting(tape, blocks) => {
                    tracing::trace!(blocks = blocks.len(), "the fuzzer reached new code");
                    self.discoveries += 1;
                    self.concolic.add(tape, Some(blocks));
                }
                Finding::Effect(tape) => self.concolic.add(tape, None),
            }
        }
        if !exec.has_enough_failures() {
            self.concolic.work(exec, failures, &mut self.fuzzing);
        }
        if !exec.has_enough_failures() && !self.fuzzing.has_failure() {
            self.concolic.screen.work(exec, failures);
        }
        self.hold_fuzzer(failures.is_minimizing());
    }

    /// Gives the fuzzer time for the inputs that the search dropped, such as at an unsupported call.
    pub fn finish(&mut self, exec: &mut Executor, failures: &mut Failures) {
        if failures.any() {
            return;
        }
        if matches!(self.fuzzing, Fuzzing::Due(_)) {
            self.start_late(exec);
        }
        let Fuzzing::Running(fuzzer) = &self.fuzzing else { return };
        tracing::debug!("there is no proof, so the fuzzer gets a last chance");
        fuzzer.hurry();
        let (mut since, mut discoveries) = (Instant::now(), self.discoveries);
        while since.elapsed() < LAST_CHANCE {
            self.exchange(exec, failures);
            if exec.must_stop() || failures.any() {
                return;
            }
            if std::mem::replace(&mut discoveries, self.discoveries) < discoveries {
                since = Instant::now();
            }
            if !self.concolic.screen.run_next(exec, failures) {
                std::thread::sleep(LOOK_PERIOD);
            }
        }
    }

    fn start_late(&mut self, exec: &mut Executor) {
        self.start_fuzzer(&exec.runner);
        self.connect(&mut exec.m.solver);
    }
}

/// Whether fewer threads want to run than there are cores. The snapshot may be one, for a moment.
fn has_idle_core() -> bool {
    let running = || {
        let load = std::fs::read_to_string("/proc/loadavg").ok()?;
        load.split([' ', '/']).nth(3)?.parse::<libc::c_long>().ok()
    };
    // SAFETY: it has no preconditions.
    running().is_some_and(|running| running <= unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) })
}
