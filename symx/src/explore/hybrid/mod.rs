//! Concrete inputs that help the symbolic search: the fuzzer's, and the seeds of a concolic search.
//!
//! The fuzzer is given each input with which the engine reaches new code. It gives back those that
//! reach code which the engine has not, and [`scout`] solves the branches along their paths. All
//! of this can only find failures: it adds no state to the search that proves, and takes none away.

mod optimism;
mod scout;

use super::engine::Engine;
use super::task::Info;
use crate::config::{Config, Search, Technique};
use crate::image::{End, Finding, Fuzzer, Tape};
use crate::outcome::FailureKind;
use optimism::Optimism;
use scout::Scout;
use std::time::{Duration, Instant};

/// A proof that takes less than this never starts the fuzzer.
const HEAD_START: Duration = Duration::from_millis(2);
/// When the engine has given up on some inputs, the fuzzer goes on alone for this long, and for
/// as long again after each time that it reaches new code.
const LAST_CHANCE: Duration = Duration::from_millis(400);
/// How many of the engine's inputs wait for the fuzzer to start.
const MAX_EARLY_INPUTS: usize = 64;

#[derive(Default)]
enum Fuzzing {
    #[default]
    Off,
    /// With the inputs that it will be given.
    Due(Vec<Tape>),
    /// With how many of its runs the statistics hold.
    Running(Fuzzer, u64),
}

#[derive(Default)]
pub struct Hybrid {
    fuzzing: Fuzzing,
    scout: Scout,
    optimism: Option<Optimism>,
    /// How many blocks the engine had reached when it last offered an input.
    offered: usize,
    /// The process that the search began in.
    owner: u32,
    /// How many inputs the fuzzer has reached new code with.
    discoveries: usize,
}

impl Hybrid {
    pub fn new(config: &Config) -> Self {
        // A step budget has to repeat exactly, and other shards would only repeat the first one.
        let fuzzes = config.search == Search::Auto
            && config.uses(Technique::Fuzzing)
            && config.max_steps.is_none()
            && config.shard.is_none_or(|shard| shard.index == 1);
        let mut hybrid = Self { owner: std::process::id(), ..Self::default() };
        if config.search == Search::Concolic
            || config.search == Search::Auto && config.max_steps.is_none()
        {
            hybrid.optimism = Some(Optimism::default());
        }
        if fuzzes {
            hybrid.fuzzing = Fuzzing::Due(config.seeds.clone());
        } else if config.search == Search::Concolic {
            hybrid.scout.start_from(config.seeds.clone());
        }
        hybrid
    }

    fn give_fuzzer(&mut self, tape: Tape) {
        match &mut self.fuzzing {
            Fuzzing::Due(tapes) if tapes.len() < MAX_EARLY_INPUTS => tapes.push(tape),
            Fuzzing::Running(fuzzer, _) => fuzzer.add_seed(&tape),
            _ => {}
        }
    }
}

impl Engine<'_> {
    /// Shows the fuzzer the running state's input, if new code was reached since the last one.
    pub fn offer_input(&mut self, info: &Info) {
        let reached = self.m.code.reached.len();
        let is_news = std::mem::replace(&mut self.hybrid.offered, reached) < reached;
        if is_news && !matches!(self.hybrid.fuzzing, Fuzzing::Off) {
            let tape = info.local.inputs.tape(&self.m.terms, self.m.state.path.model());
            self.hybrid.give_fuzzer(tape);
        }
    }

    /// Takes in what the fuzzer found, and follows a seed if it is time to. The scheduler calls
    /// this between quanta, when no state is running.
    pub fn exchange(&mut self) {
        let findings = match &mut self.hybrid.fuzzing {
            Fuzzing::Running(fuzzer, counted) if fuzzer.has_news(*counted) && fuzzer.is_ours() => {
                let runs = fuzzer.runs();
                self.stats.native_runs += runs.saturating_sub(std::mem::replace(counted, runs));
                fuzzer.poll()
            }
            Fuzzing::Due(_) if self.hybrid.owner == std::process::id() => {
                let elapsed = Duration::from_micros(self.current_stats().explore_us);
                if elapsed >= HEAD_START {
                    self.start_fuzzer();
                }
                Vec::new()
            }
            // A forked worker leaves the fuzzer to the process that started it.
            _ => Vec::new(),
        };
        for finding in findings {
            match finding {
                _ if self.has_enough_failures() => return,
                Finding::Failing(tape, kind) => self.confirm_fuzzed(&tape, kind),
                Finding::Interesting(tape, blocks) => {
                    self.hybrid.discoveries += 1;
                    self.hybrid.scout.add(tape, Some(blocks));
                }
                Finding::Effect(tape) => self.hybrid.scout.add(tape, None),
            }
        }
        if !self.has_enough_failures() {
            self.scout();
        }
    }

    /// Gives the fuzzer time for the inputs that the search dropped, such as at an unsupported call.
    pub fn finish_fuzzing(&mut self) {
        if self.findings.is_complete()
            || !self.confirmed.failures.is_empty()
            || self.config.shard.is_some()
            || self.hybrid.owner != std::process::id()
        {
            return;
        }
        if matches!(self.hybrid.fuzzing, Fuzzing::Due(_)) {
            self.start_fuzzer();
        }
        if let Fuzzing::Running(fuzzer, _) = &self.hybrid.fuzzing {
            fuzzer.hurry();
        }
        let (mut since, mut discoveries) = (Instant::now(), self.hybrid.discoveries);
        while matches!(self.hybrid.fuzzing, Fuzzing::Running(..)) && since.elapsed() < LAST_CHANCE {
            self.exchange();
            if self.must_stop() || !self.confirmed.failures.is_empty() {
                return;
            }
            if std::mem::replace(&mut discoveries, self.hybrid.discoveries) < discoveries {
                since = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn start_fuzzer(&mut self) {
        let Fuzzing::Due(tapes) = std::mem::take(&mut self.hybrid.fuzzing) else { return };
        if let Some(mut fuzzer) = self.m.image.fuzzer(self.config.seed) {
            tapes.iter().for_each(|tape| fuzzer.add_seed(tape));
            self.m.solver.set_alarm(fuzzer.alarm());
            self.hybrid.fuzzing = Fuzzing::Running(fuzzer, 0);
        }
    }

    /// A native failure may be the late symptom of a memory error, which only the engine can name.
    fn confirm_fuzzed(&mut self, tape: &Tape, kind: FailureKind) {
        let crashed = matches!(kind, FailureKind::Signal | FailureKind::Abort);
        if self.has_memory_error(tape, if crashed { 1 << 24 } else { 1 << 17 })
            && self.try_input(tape, true)
        {
            return;
        }
        let run = self.m.image.run(tape, false);
        if matches!(run.end, End::Failed { .. }) {
            self.report_natively(&run);
        }
    }
}
