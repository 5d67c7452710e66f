//! A fuzzer that runs typed inputs at native speed beside the engine. It can only find failures.
//!
//! One sandboxed process runs input after input, guided by breakpoints (see [`coverage`]). Its
//! server restarts it when it dies, and confirms each failure in a fresh process.

mod campaign;
mod coverage;
mod dictionary;
mod mutate;
mod pace;
mod status;
mod strings;

use crate::ir::Addr;
use crate::native::{self, Connection, Ending, Runner, Server, tape};
use crate::outcome::{FailureKind, Tape};
use campaign::Campaign;
use pace::Pace;
use status::Status;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// An input that the engine should look at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It failed in a fresh process, unlike any input before it.
    Failing(Tape, FailureKind),
    /// It reached these blocks, which no input before it did.
    Interesting(Tape, Vec<Addr>),
    /// It would have an effect outside, so only the engine can run it.
    Effect(Tape),
}

/// The tags of requests.
const SEED: u8 = 0;
const RANDOM_SEED: u8 = 1;
/// The tags of results.
const FAILING: u8 = 0;
const INTERESTING: u8 = 1;
const EFFECT: u8 = 2;

/// The most inputs that are reported for having effects.
const MAX_EFFECTS: usize = 16;

/// The engine's handle on a running fuzzer, which ends when this is dropped.
pub struct Fuzzer {
    connection: Connection,
    /// A second mapping of the connection's memory, which the solver may keep.
    alarm: &'static AtomicU64,
    polled: usize,
}

impl Fuzzer {
    /// Starts fuzzing in the background, unless no process can be started.
    pub fn start(runner: &Runner, seed: u64) -> Option<Self> {
        let connection = runner.connect(serve).ok()?;
        connection.shared.requests.push(RANDOM_SEED, &[seed], &[]);
        (&connection.stream).write_all(&[0]).ok()?;
        let alarm = &Status::of(connection.shared.duplicate()?.leak()).alarm;
        Some(Fuzzer { connection, alarm, polled: 0 })
    }
}

impl Fuzzer {
    /// Whether this process started it, and did not just inherit the handle.
    pub fn is_ours(&self) -> bool {
        self.connection.is_ours()
    }

    /// Offers an input to run and to mutate.
    pub fn add_seed(&mut self, tape: &Tape) {
        // The log has room for only one writer.
        if self.is_ours() {
            self.connection.shared.requests.push(SEED, &[], &tape::encode(tape));
        }
    }

    /// A word that is nonzero from when a failure is found until [`Self::poll`] has given it.
    pub fn alarm(&self) -> &'static AtomicU64 {
        self.alarm
    }

    /// Whether it has found something, or has run far more often than `runs`. This is much cheaper
    /// than [`Self::is_ours`], which takes a system call.
    pub fn has_news(&self, runs: u64) -> bool {
        Status::of(&self.connection.shared).polls.fetch_add(1, Ordering::Relaxed);
        let mut position = self.polled;
        self.has_failure()
            || self.runs() > runs + runs / 64
            || self.connection.shared.results.next(&mut position).is_some()
    }

    /// Lets it have a whole core from now on.
    pub fn hurry(&self) {
        Status::of(&self.connection.shared).hurried.store(1, Ordering::Relaxed);
    }

    /// Stops it between two runs, or lets it go on.
    pub fn hold(&self, held: bool) {
        Status::of(&self.connection.shared).held.store(held.into(), Ordering::Relaxed);
    }

    pub fn has_failure(&self) -> bool {
        self.alarm.load(Ordering::Relaxed) != 0
    }

    /// What was found since the last call. It does not block.
    pub fn poll(&mut self) -> Vec<Finding> {
        if self.has_failure() {
            self.alarm.store(0, Ordering::SeqCst);
        }
        let results = &self.connection.shared.results;
        let records = std::iter::from_fn(|| results.next(&mut self.polled));
        let findings = records.filter_map(|record| {
            let tape = tape::decode(record.bytes);
            match record.tag {
                FAILING => match Ending::from_tag(*record.words.first()? as u8) {
                    Ending::Failed(kind) => Some(Finding::Failing(tape, kind)),
                    _ => None,
                },
                INTERESTING => Some(Finding::Interesting(
                    tape,
                    record.words.iter().map(|&at| Addr(at)).collect(),
                )),
                _ => Some(Finding::Effect(tape)),
            }
        });
        findings.collect()
    }

    /// How often it has run the test.
    pub fn runs(&self) -> u64 {
        Status::of(&self.connection.shared).runs.load(Ordering::Relaxed)
    }
}

/// The life of the fuzzer's server. It ends when the client goes away.
pub fn serve(server: &Server) {
    let shared = server.shared;
    let Some(&[seed]) =
        server.wait().then(|| shared.requests.records().next()).flatten().map(|r| r.words)
    else {
        return;
    };
    let mut seeds = fastrand::Rng::with_seed(seed);
    let mut patience = Duration::from_millis(250);
    let mut known_failures = Vec::new();
    let (mut effects, mut false_alarms) = (0, 0);
    let pace = Pace::start();
    let mut careful = Campaign::new(server, seeds.fork(), pace);
    for restarts in 0_u64.. {
        // A test that keeps failing only after other runs has state, and needs a process per input.
        let mut ending = if false_alarms < 3 {
            let campaign = Campaign::new(server, seeds.fork(), pace.resumed());
            server.supervise(patience, || campaign.run_in_this_process(&known_failures))
        } else {
            careful.run_one_fresh(patience)
        };
        let (tape, _) = shared.trace.read();
        if false_alarms < 3 && matches!(ending, Ending::Failed(_)) {
            ending = server.run_fresh(tape.clone(), patience);
            false_alarms += usize::from(!matches!(ending, Ending::Failed(_)));
        }
        match (ending, native::failure_signature(shared)) {
            (Ending::Failed(_), Some(signature)) if !known_failures.contains(&signature) => {
                known_failures.push(signature);
                shared.results.push(FAILING, &[ending.tag().into()], &tape::encode(&tape));
                Status::of(shared).alarm.store(1, Ordering::SeqCst);
            }
            (Ending::Effect, _) if effects < MAX_EFFECTS => {
                effects += 1;
                shared.results.push(EFFECT, &[], &tape::encode(&tape));
            }
            (Ending::Hung, _) => {
                patience = (patience + patience / 4).min(crate::tuning::native::RUN_LIMIT)
            }
            (Ending::Passed | Ending::Rejected, _) => {}
            // Where every input ends the process, the core is better left to the engine.
            _ => std::thread::sleep(Duration::from_millis((restarts / 8).min(50))),
        }
    }
}

#[cfg(test)]
mod tests;
