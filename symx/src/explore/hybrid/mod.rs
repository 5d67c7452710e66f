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
use crate::image::{Finding, Fuzzer, Image, Tape};
use crate::solver::Solver;
use optimism::Optimism;
use scout::Scout;
use std::time::{Duration, Instant};

/// On a busy machine, a proof that takes less than this never starts the fuzzer.
const HEAD_START: Duration = Duration::from_millis(2);
/// The fuzzer's findings wait for this many quanta, or this long. So the failures of a small test
/// come from the engine, and are the same each time.
const LEAD: (u32, Duration) = (4, Duration::from_millis(6));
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
    exchanges: u32,
}

impl Hybrid {
    /// Starts the fuzzer at once if a core is idle.
    pub fn new(config: &Config, image: &Image) -> Self {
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
            // Its alarm would disturb the search by which shards divide the input.
            if config.shard.is_none() && has_idle_core() {
                hybrid.start_fuzzer(image, config.seed);
            }
        } else if config.search == Search::Concolic {
            hybrid.scout.start_from(config.seeds.clone());
        }
        hybrid
    }

    fn start_fuzzer(&mut self, image: &Image, seed: u64) {
        let Fuzzing::Due(tapes) = std::mem::take(&mut self.fuzzing) else { return };
        if let Some(mut fuzzer) = image.fuzzer(seed) {
            tapes.iter().for_each(|tape| fuzzer.add_seed(tape));
            self.fuzzing = Fuzzing::Running(fuzzer, 0);
        }
    }

    /// Lets the fuzzer's failures interrupt the solver.
    pub fn connect(&self, solver: &mut Solver) {
        if let Fuzzing::Running(fuzzer, _) = &self.fuzzing {
            solver.set_alarm(fuzzer.alarm());
        }
    }

    /// Makes the fuzzer leave its core to other work, or lets it go on.
    pub fn hold_fuzzer(&self, held: bool) {
        if let Fuzzing::Running(fuzzer, _) = &self.fuzzing {
            fuzzer.hold(held);
        }
    }

    fn give_fuzzer(&mut self, tape: Tape) {
        match &mut self.fuzzing {
            Fuzzing::Due(tapes) if tapes.len() < MAX_EARLY_INPUTS => tapes.push(tape),
            Fuzzing::Running(fuzzer, _) => fuzzer.add_seed(&tape),
            _ => {}
        }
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
        self.hybrid.exchanges = self.hybrid.exchanges.saturating_add(1);
        let is_leading = self.hybrid.exchanges <= LEAD.0 && self.ready.elapsed() < LEAD.1;
        let findings = match &mut self.hybrid.fuzzing {
            Fuzzing::Running(..) if is_leading => Vec::new(),
            Fuzzing::Running(fuzzer, counted) if fuzzer.has_news(*counted) && fuzzer.is_ours() => {
                let runs = fuzzer.runs();
                self.stats.native_runs += runs.saturating_sub(std::mem::replace(counted, runs));
                fuzzer.poll()
            }
            Fuzzing::Due(_) if self.hybrid.owner == std::process::id() => {
                if self.ready.elapsed() >= HEAD_START {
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
            || self.failures.any()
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
            if self.must_stop() || self.failures.any() {
                return;
            }
            if std::mem::replace(&mut discoveries, self.hybrid.discoveries) < discoveries {
                since = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn start_fuzzer(&mut self) {
        self.hybrid.start_fuzzer(&self.m.image, self.config.seed);
        self.hybrid.connect(&mut self.m.solver);
    }
}
