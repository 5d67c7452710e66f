//! A uniform sample of the inputs of the paths that have passed, by reservoir sampling.

use crate::outcome::Tape;
use crate::tuning::exec::SAMPLED_PATHS;

#[derive(Clone)]
pub struct Sample {
    inputs: Vec<Tape>,
    offered: usize,
    rng: fastrand::Rng,
}

impl Default for Sample {
    fn default() -> Self {
        Self { inputs: Vec::new(), offered: 0, rng: fastrand::Rng::with_seed(0) }
    }
}

impl Sample {
    /// The input is worked out only if it is kept.
    pub fn offer(&mut self, input: impl FnOnce() -> Tape) {
        self.offered += 1;
        if self.inputs.len() < SAMPLED_PATHS {
            self.inputs.push(input());
        } else if let Some(kept) = self.inputs.get_mut(self.rng.usize(..self.offered)) {
            *kept = input();
        }
    }

    pub fn inputs(&self) -> &[Tape] {
        &self.inputs
    }
}
