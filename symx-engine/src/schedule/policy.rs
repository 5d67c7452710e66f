//! Which choices a search tries.

use super::story::Choice;
use crate::tuning::schedule::{DEVIATION_ODDS, MOST_THREADS, PRIORITY_CHANGES};

pub enum Policy {
    /// One run of each set that differ only in the order of independent operations.
    Reduced,
    /// Every run with at most this many preemptions, stale reads and spurious events.
    Bounded(usize),
    /// One run, which keeps to these choices as far as it can.
    Following(Vec<Choice>),
    /// Runs without end, each under random priorities.
    Random(Priorities),
}

/// Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized Scheduler with Probabilistic Guarantees
/// of Finding Bugs" (ASPLOS 2010).
pub struct Priorities {
    pub random: fastrand::Rng,
    of_threads: Vec<i64>,
    /// The steps after which the running thread drops below all others.
    changes: Vec<usize>,
}

impl Policy {
    pub fn random(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self::Random(Priorities { random, of_threads: Vec::new(), changes: Vec::new() })
    }
}

impl Priorities {
    /// Starts a run that will have about this many steps.
    pub fn shuffle(&mut self, steps: usize) {
        self.of_threads = (0..MOST_THREADS).map(|_| self.random.i64(0..)).collect();
        let count = self.random.usize(..=PRIORITY_CHANGES);
        self.changes = (0..count).map(|_| self.random.usize(..=steps)).collect();
    }

    pub fn demote(&mut self, thread: usize, step: usize) {
        self.of_threads[thread] = -(step as i64) - 1;
    }

    pub fn choose(&mut self, enabled: u64, step: usize, ways: impl Fn(usize) -> usize) -> Choice {
        let thread = members(enabled).max_by_key(|&it| self.of_threads[it]).unwrap_or_default();
        if self.changes.contains(&step) {
            self.demote(thread, step);
        }
        let deviates = self.random.u32(..DEVIATION_ODDS) == 0;
        Choice { thread, way: if deviates { self.random.usize(..ways(thread)) } else { 0 } }
    }
}

/// The threads in a set.
pub fn members(set: u64) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (0..(u64::BITS - set.leading_zeros()) as usize).filter(move |thread| set >> thread & 1 == 1)
}
