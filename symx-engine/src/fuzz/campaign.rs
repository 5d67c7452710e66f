//! The fuzzer's loop: which input to mutate next, and which results to keep.
//!
//! An input is kept when it reaches a new block. That alone would leave its other parts as they
//! happened to be, so a copy of it *drifts*: each mutant that still reaches the block replaces it.

use super::coverage::Coverage;
use super::dictionary::Dictionary;
use super::mutate::Mutator;
use super::pace::Pace;
use super::status::Status;
use super::{INTERESTING, SEED};
use crate::ir::Addr;
use crate::native::tape::{self, Layout};
use crate::native::{self, Ending, Server};
use crate::outcome::Tape;
use fastrand::Rng;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Shallow bugs are found in less time than it takes to set breakpoints, so this many runs come
/// first, unless they take too long.
const BLIND_RUNS: u64 = 1000;
const BLIND_TIME: Duration = Duration::from_millis(5);
/// How many mutants of one input are tried in a row.
const BURST: u32 = 32;
const MAX_CORPUS: usize = 4096;
/// How many calls deep one input is followed into new code.
const MAX_NEW_DEPTH: usize = 64;
/// About how many bursts a copy drifts for, before a fresh one takes its place.
const DRIFT_BURSTS: u32 = 16;

/// A tape as a run drew it.
type Input = (Tape, Layout);

/// An input worth mutating.
struct Parent {
    input: Input,
    /// The blocks that it was the first to reach, and what their code compares with.
    blocks: Vec<Addr>,
    hints: Dictionary,
    /// A descendant that still reaches this one of the blocks.
    drifted: Option<(Addr, Input)>,
    bursts: u32,
}

/// Where an input came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Seed,
    Mutant,
    /// A mutant of the drifting copy for this block.
    Drift(Addr),
}

pub struct Campaign<'a> {
    server: &'a Server,
    rng: Rng,
    pace: Pace,
    /// The first is a recent input, whatever it reached, so that mutations can pile up.
    corpus: Vec<Parent>,
    dictionary: Dictionary,
    /// How far the client's requests have been read.
    requests_read: usize,
    parent: usize,
    drifts: bool,
    burst_left: u32,
}

impl<'a> Campaign<'a> {
    pub fn new(server: &'a Server, rng: Rng, pace: Pace) -> Self {
        Self {
            server,
            rng,
            pace,
            corpus: Vec::new(),
            dictionary: Dictionary::default(),
            requests_read: 0,
            parent: 0,
            drifts: false,
            burst_left: 0,
        }
    }

    /// Fuzzes until an input fails in a way that is not among `known_failures`.
    pub fn run_in_this_process(mut self, known_failures: &[u64]) {
        let (server, shared) = (self.server, self.server.shared);
        let is_news = |tape: Tape| {
            Status::of(shared).runs.fetch_add(1, Ordering::Relaxed);
            server.run_again(tape);
            native::failure_signature(shared).is_some_and(|it| !known_failures.contains(&it))
        };
        // What an earlier process had found before it died.
        let earlier = shared.results.records().filter(|record| record.tag == INTERESTING);
        let mut earlier: Vec<Tape> = earlier.map(|record| tape::decode(record.bytes)).collect();
        earlier.reverse();

        let started = Instant::now();
        for _ in (0..BLIND_RUNS).take_while(|_| started.elapsed() < BLIND_TIME) {
            let (tape, origin) = self.next_input();
            if is_news(tape) {
                return;
            }
            self.consider(origin, Vec::new(), Dictionary::default());
        }
        let mut coverage = Coverage::start(server.entry);
        let mut seeds: Vec<Tape> =
            self.corpus.drain(1.min(self.corpus.len())..).map(|parent| parent.input.0).collect();
        seeds.push(Tape::new());
        self.burst_left = 0;
        loop {
            let reported = !earlier.is_empty();
            let waiting = earlier.pop().or_else(|| seeds.pop());
            let (tape, origin) = waiting.map_or_else(|| self.next_input(), |it| (it, Origin::Seed));
            let (mut blocks, mut hints) = (Vec::new(), Dictionary::default());
            let failed = match &mut coverage {
                Some(coverage) => {
                    self.trace(coverage, tape, origin, &is_news, (&mut blocks, &mut hints))
                }
                None => is_news(tape),
            };
            if failed {
                return;
            }
            if !blocks.is_empty() && !reported {
                self.pace.discovered(server);
                let words: Vec<u64> = blocks.iter().map(|block| block.0).collect();
                shared.results.push(INTERESTING, &words, &tape::encode(&shared.trace.read().0));
            }
            self.consider(origin, blocks, hints);
        }
    }

    /// Runs an input, and collects the new blocks that it reaches. Gives whether it `fails`.
    fn trace(
        &mut self,
        coverage: &mut Coverage,
        mut tape: Tape,
        origin: Origin,
        fails: &dyn Fn(Tape) -> bool,
        (blocks, hints): (&mut Vec<Addr>, &mut Dictionary),
    ) -> bool {
        let trace = &self.server.shared.trace;
        let mut watched = if let Origin::Drift(block) = origin { Some(block) } else { None };
        // A function gets its breakpoints once it has been entered, so the input runs again.
        for _ in 0..MAX_NEW_DEPTH {
            coverage.discard_hits();
            watched.inspect(|&block| coverage.watch(block));
            if fails(tape) {
                return true;
            }
            if let Some(block) = watched.take().filter(|&block| coverage.unwatch(block)) {
                self.corpus[self.parent].drifted = Some((block, trace.read()));
            }
            let Some(news) = coverage.take_hits(hints) else { break };
            blocks.extend(news.blocks);
            if !news.entered_function {
                break;
            }
            tape = trace.read().0;
        }
        false
    }

    /// Tries one input in a process of its own, with no guidance but the engine's.
    pub fn run_one_fresh(&mut self, limit: Duration) -> Ending {
        let (tape, origin) = self.next_input();
        Status::of(self.server.shared).runs.fetch_add(1, Ordering::Relaxed);
        let ending = self.server.run_fresh(tape, limit);
        self.consider(origin, Vec::new(), Dictionary::default());
        ending
    }

    /// Adds the input that just ran to the corpus if it is worth it, and now and then otherwise.
    fn consider(&mut self, origin: Origin, blocks: Vec<Addr>, hints: Dictionary) {
        let shared = self.server.shared;
        let worthy = origin == Origin::Seed || !blocks.is_empty();
        let wanders = self.corpus.is_empty()
            || self.rng.u8(..16) == 0 && Ending::of(shared) == Ending::Passed;
        if !worthy && !wanders {
            return;
        }
        self.dictionary.extend(&hints);
        let parent = Parent { input: shared.trace.read(), blocks, hints, drifted: None, bursts: 0 };
        if self.corpus.is_empty() || worthy && self.corpus.len() < MAX_CORPUS {
            self.corpus.push(parent);
        } else if worthy {
            self.corpus[self.rng.usize(1..MAX_CORPUS)] = parent;
        } else {
            self.corpus[0] = parent;
        }
    }

    fn next_input(&mut self) -> (Tape, Origin) {
        let shared = self.server.shared;
        self.pace.rest(self.server);
        if self.corpus.is_empty() && Status::of(shared).runs.load(Ordering::Relaxed) == 0 {
            return (Tape::new(), Origin::Mutant);
        }
        while let Some(request) = shared.requests.next(&mut self.requests_read) {
            if request.tag == SEED {
                return (tape::decode(request.bytes), Origin::Seed);
            }
        }
        if self.corpus.is_empty() {
            return (super::mutate::from_nothing(&mut self.rng), Origin::Mutant);
        }
        if self.burst_left == 0 {
            self.start_burst();
        }
        self.burst_left -= 1;
        let other = &self.corpus[self.rng.usize(..self.corpus.len())].input.0;
        let parent = &self.corpus[self.parent];
        let ((tape, layout), origin) = match parent.drifted.as_ref().filter(|_| self.drifts) {
            Some((block, input)) => (input, Origin::Drift(*block)),
            None => (&parent.input, Origin::Mutant),
        };
        let (rng, dictionary, hints) = (&mut self.rng, &self.dictionary, &parent.hints);
        (Mutator { rng, dictionary, hints, other }.mutant(tape, layout), origin)
    }

    fn start_burst(&mut self) {
        (self.parent, self.drifts, self.burst_left) =
            (self.choose_parent(), self.rng.bool(), BURST);
        let parent = &mut self.corpus[self.parent];
        parent.bursts += 1;
        let is_due = parent.drifted.is_none() || self.rng.u32(..DRIFT_BURSTS) == 0;
        if self.drifts && is_due && !parent.blocks.is_empty() {
            // The first block is where the input left the known paths.
            let at = if self.rng.bool() { 0 } else { self.rng.usize(..parent.blocks.len()) };
            parent.drifted = Some((parent.blocks[at], parent.input.clone()));
        }
    }

    /// Favours inputs that are new, as they lie at the edge of what has been reached.
    fn choose_parent(&mut self) -> usize {
        let count = self.corpus.len();
        match self.rng.u8(..8) {
            0 => 0,
            1 | 2 => self.rng.usize(..count),
            3 | 4 => count - 1 - self.rng.usize(..count.min(4)),
            _ => {
                let sample = std::iter::repeat_with(|| self.rng.usize(..count)).take(8);
                sample.min_by_key(|&index| (index == 0, self.corpus[index].bursts)).unwrap_or(0)
            }
        }
    }
}
