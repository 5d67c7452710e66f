//! The engine's side of the fuzzer.

use super::kept::Stored;
use super::protocol::{Status, news, result};
use super::study::Cell;
use super::supervisor;
use crate::ir::Addr;
use crate::native::{Connection, Ending, Runner, tape};
use crate::outcome::{FailureKind, Tape};
use crate::tuning::fuzz::NEWS_OF_RUNS;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// An input that the engine should look at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It failed in a fresh process, unlike any input before it.
    Failing(Tape, FailureKind),
    /// It took some edge a new number of times. No input before it reached these blocks.
    Interesting(Tape, Vec<Addr>),
    /// It would have an effect outside, so only the engine can run it.
    Effect(Tape),
    /// It was cut off, and may never end.
    Slow(Tape),
    /// It asked for more than `max_allocation`.
    Greedy(Tape),
    /// These cells decide whether it gets to the block, which no input has.
    Blocked(Tape, Addr, Vec<Cell>),
}

/// What a fuzzer starts with.
#[derive(Clone, Copy, Default)]
pub struct Start<'a> {
    pub seed: u64,
    pub max_allocation: Option<u64>,
    pub max_run_time: Option<Duration>,
    /// The inputs of earlier runs, or of another fuzzer.
    pub inputs: &'a [Stored],
}

/// The engine's handle on a running fuzzer, which ends when this is dropped.
pub struct Fuzzer {
    connection: Connection,
    /// A second mapping of the connection's memory, which the solver may keep.
    alarm: &'static AtomicU64,
    polled: usize,
}

impl Fuzzer {
    /// Starts fuzzing in the background, unless no process can be started.
    pub fn start(runner: &Runner, start: Start) -> Option<Self> {
        let connection = runner.connect(supervisor::serve).ok()?;
        let status = Status::of(&connection.shared);
        status.seed.store(start.seed, Ordering::Relaxed);
        status.max_allocation.store(start.max_allocation.unwrap_or(0), Ordering::Relaxed);
        let micros = start.max_run_time.and_then(|time| time.as_micros().try_into().ok());
        status.max_run_time.store(micros.unwrap_or(u64::MAX), Ordering::Relaxed);
        start.inputs.iter().for_each(|input| status.store.add(input));
        (&connection.stream).write_all(&[0]).ok()?;
        let alarm = &Status::of(connection.shared.duplicate()?.leak()).alarm;
        Some(Fuzzer { connection, alarm, polled: 0 })
    }

    /// Whether this process started it, and did not just inherit the handle.
    pub fn is_ours(&self) -> bool {
        self.connection.is_ours()
    }

    /// Offers an input to run and to mutate. If it `is_shared`, another fuzzer is studying it.
    pub fn add_seed(&mut self, tape: &Tape, is_shared: bool) {
        // The log has room for only one writer.
        if self.is_ours() {
            self.status().seeds.push(is_shared.into(), &[], &tape::encode(tape));
        }
    }

    /// A word that is nonzero from when a failure is found until [`Self::poll`] has given it.
    pub fn alarm(&self) -> &'static AtomicU64 {
        self.alarm
    }

    /// Whether it has found something, or has run far more often than `runs`. This is much cheaper
    /// than [`Self::is_ours`], which takes a system call.
    pub fn has_news(&self, runs: u64) -> bool {
        self.status().polls.fetch_add(1, Ordering::Relaxed);
        let mut position = self.polled;
        self.has_failure()
            || self.runs() > runs + runs / NEWS_OF_RUNS
            || self.status().news.is_waiting()
            || self.connection.shared.results.next(&mut position).is_some()
    }

    /// Lets it have a whole core, or only its usual share.
    pub fn hurry(&self, hurried: bool) {
        self.status().hurried.store(hurried.into(), Ordering::Relaxed);
    }

    /// Keeps it to its least share, or lets that grow.
    pub fn await_proof(&self, is_near: bool) {
        self.status().awaits_proof.store(is_near.into(), Ordering::Relaxed);
    }

    /// Stops it between two runs, or lets it go on. It also stops by itself at each failure.
    pub fn hold(&self, held: bool) {
        self.status().held.store((held || self.has_failure()).into(), Ordering::Relaxed);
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
                result::FAILING => match Ending::from_tag(*record.words.first()? as u8) {
                    Ending::Failed(kind) => Some(Finding::Failing(tape, kind)),
                    _ => None,
                },
                result::SLOW => Some(Finding::Slow(tape)),
                result::GREEDY => Some(Finding::Greedy(tape)),
                _ => Some(Finding::Effect(tape)),
            }
        });
        let news = std::iter::from_fn(|| {
            Status::of(&self.connection.shared).news.pop(|record| {
                match (record.tag, record.words) {
                    (news::BLOCKED, [block, cells @ ..]) => {
                        let cells = cells.iter().map(|&word| Cell::from_word(word)).collect();
                        Finding::Blocked(tape::decode(record.bytes), Addr(*block), cells)
                    }
                    (_, blocks) => {
                        let blocks = blocks.iter().map(|&at| Addr(at)).collect();
                        Finding::Interesting(tape::decode(record.bytes), blocks)
                    }
                }
            })
        });
        findings.chain(news).collect()
    }

    /// The inputs that it has kept.
    pub fn corpus(&self) -> Vec<Stored> {
        self.status().store.read()
    }

    /// How many edges its inputs take.
    pub fn edges(&self) -> u64 {
        self.status().edges.load(Ordering::Relaxed)
    }

    fn status(&self) -> &Status {
        Status::of(&self.connection.shared)
    }

    /// How many inputs have passed that are known to have had a collection longer than `size`.
    pub fn passes_over(&self, size: usize) -> u64 {
        let larger = Status::of(&self.connection.shared).passes.iter().skip(size + 1);
        larger.map(|count| count.load(Ordering::Relaxed)).sum()
    }

    /// How often it has run the test.
    pub fn runs(&self) -> u64 {
        self.status().runs.load(Ordering::Relaxed)
    }
}
