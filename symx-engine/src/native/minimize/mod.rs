//! Makes a failing input as simple as it can be while it fails in the same way.

mod background;
mod in_process;
mod long;
mod order;
mod shrink;

pub use background::Minimizer;
pub use in_process::in_one_process;

use super::run::{End, Run};
use super::runner::Runner;
use super::service::Job;
use super::tape;
use crate::outcome::Tape;
use crate::tuning::native::{ATTEMPT_PATIENCE, DRAWING_PATIENCE, SLOW_ATTEMPTS};
use in_process::FINISHED;
use shrink::{Input, shrink};
use std::time::{Duration, Instant};

impl Runner {
    /// The described run of the simplest input found that fails with the kind and at the location
    /// of `run`. If that cannot be repeated, or is no failure, it is the result itself.
    /// With no `time`, the input stays as it is.
    pub fn minimize(&self, run: &Run, time: Duration) -> Run {
        let End::Failed { kind, location, .. } = &run.end else { return run.clone() };
        let is_same = |other: &Run| matches!(&other.end, End::Failed { kind: k, location: l, .. } if (k, l) == (kind, location));
        if time.is_zero() {
            return Some(self.run(&run.tape, true)).filter(is_same).unwrap_or_else(|| run.clone());
        }
        let deadline = Instant::now() + time;
        let quick = self.ask(Job::Minimize, &run.tape, ATTEMPT_PATIENCE, |shared| {
            let last = shared.results.records().last()?;
            Some((tape::decode(last.bytes), last.tag == FINISHED))
        });
        let mut best = Input { tape: run.tape.clone(), layout: run.layout.clone() };
        if let Some((tape, finished)) = quick.flatten() {
            let simpler = self.run(&tape, true);
            if is_same(&simpler) && finished {
                return simpler;
            } else if is_same(&simpler) {
                best = Input { tape: simpler.tape, layout: simpler.layout };
            }
        }
        let tape = shrink(best, SLOW_ATTEMPTS, deadline, &mut |tape| {
            let other = self.run_within(tape, false, ATTEMPT_PATIENCE);
            is_same(&other).then_some(Input { tape: other.tape, layout: other.layout })
        });
        let mut described = [&tape, &run.tape].into_iter().map(|tape| self.run(tape, true));
        described.find(is_same).unwrap_or_else(|| run.clone())
    }

    /// The simplest input found for which `fails` holds. Native runs only show each input's
    /// structure, so it does not matter how they end. Each gets `patience`.
    pub fn minimize_with(
        &self,
        tape: &Tape,
        (deadline, patience): (Instant, Duration),
        fails: &mut dyn FnMut(&Tape) -> bool,
    ) -> Tape {
        let structure = |tape: &Tape| {
            let mut run = self.run_within(tape, false, patience);
            // On a busy machine, a short patience can be over before the first draw.
            if run.tape.is_empty() && !tape.is_empty() && patience < DRAWING_PATIENCE {
                run = self.run_within(tape, false, DRAWING_PATIENCE);
            }
            Input { tape: run.tape, layout: run.layout }
        };
        let mut attempt = |tape: &Tape| {
            if !fails(tape) {
                return None;
            }
            let drawn = structure(tape);
            if drawn.tape == *tape || fails(&drawn.tape) {
                return Some(drawn);
            }
            // The native run stopped early. The draws that it did not reach stay as they are.
            tape.starts_with(&drawn.tape).then(|| Input { tape: tape.clone(), ..drawn })
        };
        match attempt(tape) {
            Some(input) => shrink(input, SLOW_ATTEMPTS, deadline, &mut attempt),
            None => tape.clone(),
        }
    }
}

#[cfg(test)]
mod tests;
