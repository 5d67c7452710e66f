//! What a run's result is worth: whether it is a new failure, and whether its input is kept.

use crate::ir::Addr;
use crate::native::{Ending, Shared, failure_signature};
use crate::tuning::fuzz::WALK_PERIOD;
use fastrand::Rng;

/// Where an input came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Seed,
    Mutant,
    /// A mutant of the drifting copy for this block.
    Drift(Addr),
}

/// Why an input is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worth {
    /// It is a seed, or it reached a new block.
    Interesting,
    /// It is just the next step of a random walk, along which mutations pile up.
    Step,
}

/// The worth of the input that just ran, if it has any. The first is always kept.
pub fn judge(
    origin: Origin,
    new_blocks: &[Addr],
    is_first: bool,
    shared: &Shared,
    rng: &mut Rng,
) -> Option<Worth> {
    if origin == Origin::Seed || !new_blocks.is_empty() {
        Some(Worth::Interesting)
    } else if is_first || rng.u8(..WALK_PERIOD) == 0 && Ending::of(shared) == Ending::Passed {
        Some(Worth::Step)
    } else {
        None
    }
}

/// What the fuzzer is after: a failure unlike those that it has reported.
#[derive(Default)]
pub struct Objective {
    known: Vec<u64>,
}

impl Objective {
    /// Whether the latest run was one.
    pub fn is_met(&self, shared: &Shared) -> bool {
        failure_signature(shared).is_some_and(|signature| !self.known.contains(&signature))
    }

    /// From now on, failures like the latest run's are not news.
    pub fn remember(&mut self, shared: &Shared) {
        self.known.extend(failure_signature(shared));
    }
}
