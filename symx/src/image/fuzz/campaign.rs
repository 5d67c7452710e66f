//! The fuzzer's loop: which input to mutate next, and which results to keep.

use super::coverage::Coverage;
use super::dictionary::Dictionary;
use super::mutate::Mutator;
use super::pace::Pace;
use super::{INTERESTING, SEED};
use crate::image::native::{self, Ending, Server};
use crate::image::tape::{self, Layout, Tape};
use fastrand::Rng;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Shallow bugs are found in less time than it takes to set breakpoints, so this many runs come
/// first, unless they take too long.
const BLIND_RUNS: u64 = 500;
const BLIND_TIME: Duration = Duration::from_millis(10);
/// How many mutants of one input are tried in a row.
const BURST: u32 = 32;
const MAX_CORPUS: usize = 4096;
/// How many calls deep one input is followed into new code.
const MAX_NEW_DEPTH: usize = 64;

/// An input worth mutating.
#[derive(Default)]
pub struct Parent {
    pub tape: Tape,
    pub layout: Layout,
    /// What the code that this input was the first to reach compares with.
    pub hints: Dictionary,
    bursts: u32,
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
    burst_left: u32,
}

impl<'a> Campaign<'a> {
    pub fn new(server: &'a Server, rng: Rng, pace: Pace) -> Self {
        let (corpus, dictionary) = (Vec::new(), Dictionary::default());
        Self { server, rng, pace, corpus, dictionary, requests_read: 0, parent: 0, burst_left: 0 }
    }

    /// Fuzzes until an input fails in a way that is not among `known_failures`.
    pub fn run_in_this_process(mut self, known_failures: &[u64]) {
        let (server, shared) = (self.server, self.server.shared);
        let is_news = |tape: Tape| {
            shared.runs.fetch_add(1, Ordering::Relaxed);
            server.run_again(tape);
            native::failure_signature(shared).is_some_and(|it| !known_failures.contains(&it))
        };
        // What an earlier process had found before it died.
        let earlier = shared.results.records().filter(|record| record.tag == INTERESTING);
        let mut earlier: Vec<Tape> = earlier.map(|record| tape::decode(record.bytes)).collect();
        earlier.reverse();

        let started = Instant::now();
        for _ in (0..BLIND_RUNS).take_while(|_| started.elapsed() < BLIND_TIME) {
            let (tape, is_seed) = self.next_input();
            if is_news(tape) {
                return;
            }
            self.consider(is_seed, Dictionary::default());
        }
        let mut coverage = Coverage::start(server.entry);
        let mut seeds: Vec<Tape> =
            self.corpus.drain(1.min(self.corpus.len())..).map(|p| p.tape).collect();
        seeds.push(Tape::new());
        self.burst_left = 0;
        loop {
            let reported = !earlier.is_empty();
            let waiting = earlier.pop().or_else(|| seeds.pop());
            let (mut tape, is_seed) =
                waiting.map_or_else(|| self.next_input(), |tape| (tape, true));
            let mut hints = Dictionary::default();
            let mut reached = Vec::new();
            // A function gets its breakpoints once it has been entered, so the input runs again.
            for _ in 0..MAX_NEW_DEPTH {
                coverage.iter_mut().for_each(Coverage::discard_hits);
                if is_news(tape) {
                    return;
                }
                let Some(news) = coverage.as_mut().and_then(|it| it.take_hits(&mut hints)) else {
                    break;
                };
                reached.extend(news.blocks.iter().map(|block| block.0));
                if !news.entered_function {
                    break;
                }
                tape = shared.trace.read().0;
            }
            let reached_more = !reached.is_empty();
            if reached_more && !reported {
                self.pace.discovered(server);
                shared.results.push(INTERESTING, &reached, &tape::encode(&shared.trace.read().0));
            }
            self.consider(reached_more || is_seed, hints);
        }
    }

    /// Tries one input in a process of its own, with no guidance but the engine's.
    pub fn run_one_fresh(&mut self, limit: Duration) -> Ending {
        let (tape, is_seed) = self.next_input();
        self.server.shared.runs.fetch_add(1, Ordering::Relaxed);
        let ending = self.server.run_fresh(tape, limit);
        self.consider(is_seed, Dictionary::default());
        ending
    }

    /// Adds the input that just ran to the corpus if it is `worthy`, and now and then otherwise.
    fn consider(&mut self, worthy: bool, hints: Dictionary) {
        let shared = self.server.shared;
        let wanders = self.corpus.is_empty()
            || self.rng.u8(..16) == 0 && Ending::of(shared) == Ending::Passed;
        if !worthy && !wanders {
            return;
        }
        let (tape, layout) = shared.trace.read();
        self.dictionary.extend(&hints);
        let parent = Parent { tape, layout, hints, bursts: 0 };
        if self.corpus.is_empty() || worthy && self.corpus.len() < MAX_CORPUS {
            self.corpus.push(parent);
        } else if worthy {
            self.corpus[self.rng.usize(1..MAX_CORPUS)] = parent;
        } else {
            self.corpus[0] = parent;
        }
    }

    /// The next input, and whether it came from the engine.
    fn next_input(&mut self) -> (Tape, bool) {
        let shared = self.server.shared;
        self.pace.rest(self.server);
        if self.corpus.is_empty() && shared.runs.load(Ordering::Relaxed) == 0 {
            return (Tape::new(), false);
        }
        while let Some(request) = shared.requests.next(&mut self.requests_read) {
            if request.tag == SEED {
                return (tape::decode(request.bytes), true);
            }
        }
        if self.corpus.is_empty() {
            return (super::mutate::from_nothing(&mut self.rng), false);
        }
        if self.burst_left == 0 {
            self.parent = self.choose_parent();
            self.corpus[self.parent].bursts += 1;
            self.burst_left = BURST;
        }
        self.burst_left -= 1;
        let other = &self.corpus[self.rng.usize(..self.corpus.len())].tape;
        let parent = &self.corpus[self.parent];
        (
            Mutator { rng: &mut self.rng, dictionary: &self.dictionary, parent, other }.mutant(),
            false,
        )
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
