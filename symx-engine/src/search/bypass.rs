//! When the side of a branch is tried without its condition, which the solver has not settled.

use crate::exec::{Executor, Pruner, Task};
use crate::tuning::search::{BYPASS_GROWTH, BYPASS_STEPS, FAILED_BYPASSES};
use rustc_hash::FxHashMap;

/// For each side, how many more tries have passed than failed.
#[derive(Default)]
pub struct Bypasses(FxHashMap<(u64, u64), i32>);

fn key(task: &Task) -> (u64, u64) {
    (task.info.context, task.state.pc.0)
}

impl Bypasses {
    /// Whether it is quicker than the solver, to go by the others at its place.
    pub fn is_favoured(&self, task: &Task) -> bool {
        self.0.get(&key(task)).is_some_and(|&merit| merit > 0)
    }

    /// Whether the task passes for all inputs of its path.
    pub fn passes(&mut self, exec: &mut Executor, pruner: &mut Pruner, task: &mut Task) -> bool {
        let attempts = task.info.pending.as_ref().map_or(0, |pending| pending.attempts);
        let merit = self.0.entry(key(task)).or_default();
        // Coverage needs an input for each side.
        if attempts == 0 && *merit <= -FAILED_BYPASSES || exec.coverage().is_some() {
            return false;
        }
        let steps = BYPASS_STEPS * BYPASS_GROWTH.pow(attempts.min(4));
        let passes = pruner.bypass(exec, task, steps);
        tracing::debug!(passes, steps, "a hard side was tried without its condition");
        *merit = if passes { 1 } else { (*merit).min(0) - 1 };
        passes
    }
}
