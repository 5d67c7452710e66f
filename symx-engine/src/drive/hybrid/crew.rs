//! A test's fuzzers: when they start, how they share their inputs, and what they leave to the next run.

use crate::config::Config;
use crate::fuzz::{Finding, Fuzzer, Kept, Start, Stored};
use crate::native::{Runner, tape};
use crate::outcome::Tape;
use crate::tuning::drive::{KEEPING_PERIOD, MAX_EARLY_INPUTS};
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

/// The default has none, and never will.
#[derive(Default)]
pub struct Crew {
    /// The first works throughout, and the others while there are cores for them.
    fuzzers: Vec<Fuzzer>,
    working: usize,
    /// Until the first starts: what it starts from, and the inputs that it will be given.
    due: Option<(Vec<Stored>, Vec<Tape>)>,
    seed: u64,
    max_allocation: Option<u64>,
    max_run_time: Option<Duration>,
    kept: Option<(Kept, Instant)>,
    /// How many runs each had made when it was last heard.
    runs: Vec<u64>,
}

impl Crew {
    pub fn new(config: &Config, samples: &[Tape]) -> Self {
        let (kept, mut inputs) = config.kept.clone().map(Kept::open).unzip();
        let samples = samples.iter().map(|it| Stored { is_studied: false, tape: tape::encode(it) });
        inputs.get_or_insert_default().extend(samples);
        // Neither a later run nor another shard makes the same choices again.
        let apart =
            [kept.as_ref().map_or(0, |it| it.runs), config.shard.map_or(0, |it| it.index.into())];
        Self {
            due: inputs.map(|inputs| (inputs, config.seeds.clone())),
            seed: rustc_hash::FxBuildHasher.hash_one((config.seed, apart)),
            max_allocation: config.max_allocation,
            max_run_time: config.max_run_time,
            kept: kept.map(|kept| (kept, Instant::now())),
            ..Self::default()
        }
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some()
    }

    pub fn first(&self) -> Option<&Fuzzer> {
        self.fuzzers.first()
    }

    pub fn fuzzers(&self) -> &[Fuzzer] {
        &self.fuzzers
    }

    /// Starts the first, unless it has been tried.
    pub fn start(&mut self, runner: &Runner) {
        if let Some((inputs, tapes)) = self.due.take() {
            self.hire(runner, &inputs);
            self.working = self.fuzzers.len();
            tapes.into_iter().for_each(|tape| self.give(tape));
        }
    }

    fn hire(&mut self, runner: &Runner, inputs: &[Stored]) {
        let &mut Self { max_allocation, max_run_time, .. } = self;
        let seed = self.seed.wrapping_add(self.fuzzers.len() as u64);
        let fuzzer = Fuzzer::start(runner, Start { seed, max_allocation, max_run_time, inputs });
        tracing::debug!(
            inputs = inputs.len(),
            has_started = fuzzer.is_some(),
            "a fuzzer is started"
        );
        self.fuzzers.extend(fuzzer);
        self.runs.resize(self.fuzzers.len(), 0);
    }

    /// Gives whole cores to so many fuzzers. With none, the first has its usual share.
    pub fn set_cores(&mut self, runner: &Runner, cores: usize) {
        if let Some(first) = self.first().filter(|_| self.fuzzers.len() < cores) {
            // The first studies what it has found.
            let inputs = first.corpus().into_iter().map(|it| Stored { is_studied: true, ..it });
            self.hire(runner, &inputs.collect::<Vec<_>>());
        }
        self.working = cores.max(1);
        self.fuzzers.iter().for_each(|fuzzer| fuzzer.hurry(cores > 0));
    }

    /// Makes them all leave their cores to other work, or lets those go on that have one.
    pub fn hold(&self, held: bool) {
        for (index, fuzzer) in self.fuzzers.iter().enumerate() {
            fuzzer.hold(held || index >= self.working);
        }
    }

    pub fn give(&mut self, tape: Tape) {
        match (&mut self.due, self.fuzzers.first_mut()) {
            (Some((_, tapes)), _) if tapes.len() < MAX_EARLY_INPUTS => tapes.push(tape),
            (_, Some(first)) => first.add_seed(&tape, false),
            _ => {}
        }
    }

    pub fn has_failure(&self) -> bool {
        self.fuzzers.iter().any(Fuzzer::has_failure)
    }

    pub fn runs(&self) -> u64 {
        self.runs.iter().sum()
    }

    /// What they have found since the last call. Each gets the others' new inputs.
    pub fn poll(&mut self) -> Vec<Finding> {
        let mut all = Vec::new();
        for index in 0..self.fuzzers.len() {
            if !self.fuzzers[index].has_news(self.runs[index]) {
                continue;
            }
            self.runs[index] = self.fuzzers[index].runs();
            for finding in self.fuzzers[index].poll() {
                let others =
                    self.fuzzers.iter_mut().enumerate().filter(|&(other, _)| other != index);
                if let Finding::Interesting(tape, _) = &finding {
                    others.for_each(|(_, other)| other.add_seed(tape, true));
                }
                all.push(finding);
            }
        }
        if self.kept.as_ref().is_some_and(|(_, saved)| saved.elapsed() > KEEPING_PERIOD) {
            self.keep();
        }
        all
    }

    /// Writes the first one's inputs down for the next run.
    pub fn keep(&mut self) {
        if let (Some((kept, saved)), Some(first)) = (&mut self.kept, self.fuzzers.first()) {
            // Without them the next run only starts afresh, so a read-only folder is no error.
            let result = kept.save(first.corpus());
            tracing::debug!(?result, "the fuzzer's inputs are kept");
            *saved = Instant::now();
        }
    }
}
