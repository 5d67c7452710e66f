//! The fuzzer's loop.

use super::corpus::{Corpus, Parent};
use super::dictionary::Dictionary;
use super::executor::{Executor, Found, Observation};
use super::feedback::{self, Objective, Origin};
use super::mutators::{self, Mutator};
use super::pace::Pace;
use super::protocol::{Status, request, result};
use crate::native::{Ending, Server, tape};
use crate::outcome::Tape;
use crate::tuning::fuzz::{BLIND_RUNS, BLIND_TIME};
use fastrand::Rng;
use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

pub struct Campaign<'a> {
    server: &'a Server,
    rng: Rng,
    pace: Pace,
    corpus: Corpus,
    /// The hints of every input that was kept.
    dictionary: Dictionary,
    /// How far the client's requests have been read.
    requests_read: usize,
}

impl<'a> Campaign<'a> {
    pub fn new(server: &'a Server, rng: Rng, pace: Pace) -> Self {
        Self {
            server,
            rng,
            pace,
            corpus: Corpus::default(),
            dictionary: Dictionary::default(),
            requests_read: 0,
        }
    }

    /// Fuzzes until an input meets the objective.
    pub fn run_in_this_process(mut self, objective: &Objective) {
        let Err(Found) = self.fuzz(Executor::new(self.server, objective));
    }

    fn fuzz(&mut self, mut executor: Executor) -> Result<Infallible, Found> {
        let shared = self.server.shared;
        // What an earlier process had found before it died.
        let earlier = shared.results.records().filter(|record| record.tag == result::INTERESTING);
        let mut earlier: Vec<Tape> = earlier.map(|record| tape::decode(record.bytes)).collect();
        earlier.reverse();

        let started = Instant::now();
        for _ in (0..BLIND_RUNS).take_while(|_| started.elapsed() < BLIND_TIME) {
            let (tape, origin) = self.next_input();
            self.consider(origin, executor.run(tape, None)?);
        }
        executor.start_observing();
        let mut seeds = self.corpus.take_interesting();
        seeds.push(Tape::new());
        loop {
            let is_reported = !earlier.is_empty();
            let waiting = earlier.pop().or_else(|| seeds.pop());
            let (tape, origin) = waiting.map_or_else(|| self.next_input(), |it| (it, Origin::Seed));
            let watched = if let Origin::Drift(block) = origin { Some(block) } else { None };
            let seen = executor.run(tape, watched)?;
            if !seen.blocks.is_empty() && !is_reported {
                self.pace.discovered(self.server);
                let words: Vec<u64> = seen.blocks.iter().map(|block| block.0).collect();
                let tape = tape::encode(&shared.trace.read().0);
                shared.results.push(result::INTERESTING, &words, &tape);
            }
            self.consider(origin, seen);
        }
    }

    /// Tries one input in a process of its own, with no guidance but the engine's.
    pub fn run_one_fresh(&mut self, limit: Duration) -> Ending {
        let (tape, origin) = self.next_input();
        Status::of(self.server.shared).runs.fetch_add(1, Ordering::Relaxed);
        let ending = self.server.run_fresh(tape, limit);
        self.consider(origin, Observation::default());
        ending
    }

    /// Gives the corpus the input that just ran, if the feedback wants it kept.
    fn consider(&mut self, origin: Origin, seen: Observation) {
        let Observation { blocks, hints, at_watched } = seen;
        if let (Origin::Drift(block), Some(input)) = (origin, at_watched) {
            self.corpus.drift(block, input);
        }
        let (shared, rng) = (self.server.shared, &mut self.rng);
        if let Some(worth) = feedback::judge(origin, &blocks, self.corpus.is_empty(), shared, rng) {
            self.dictionary.extend(&hints);
            self.corpus.add(worth, shared.trace.read(), blocks, hints, rng);
        }
    }

    fn next_input(&mut self) -> (Tape, Origin) {
        let shared = self.server.shared;
        self.pace.rest(self.server);
        if self.corpus.is_empty() && Status::of(shared).runs.load(Ordering::Relaxed) == 0 {
            return (Tape::new(), Origin::Mutant);
        }
        while let Some(record) = shared.requests.next(&mut self.requests_read) {
            if record.tag == request::SEED {
                return (tape::decode(record.bytes), Origin::Seed);
            }
        }
        let Self { rng, corpus, dictionary, .. } = self;
        match corpus.next_parent(rng) {
            Some(Parent { input: (tape, layout), hints, other, origin }) => {
                (Mutator { rng, dictionary, hints, other }.mutant(tape, layout), origin)
            }
            None => (mutators::from_nothing(rng), Origin::Mutant),
        }
    }
}
