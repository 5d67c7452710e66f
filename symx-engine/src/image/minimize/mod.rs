//! Makes a failing input as simple as it can be while it fails in the same way.

mod background;
mod long;
mod order;
mod shrink;

pub use background::Minimizer;

use super::native::{self, Job, Server};
use super::{End, Image, Run, Tape, tape};
use shrink::{Input, shrink};
use std::time::{Duration, Instant};

/// The most inputs that are tried in one process, and with a process each.
const QUICK_ATTEMPTS: usize = 20_000;
const SLOW_ATTEMPTS: usize = 1_500;
/// How long trying inputs in one process may go on.
const QUICK_TIME: Duration = Duration::from_secs(1);
/// The same for an input of over [`HUGE`] draws and bytes, whose other runs take long as well.
const HUGE_TIME: Duration = Duration::from_millis(400);
const HUGE: usize = 1 << 14;
/// How long a candidate may run.
const PATIENCE: Duration = Duration::from_millis(500);

/// The tags of the results of [`in_one_process`].
const SIMPLER: u8 = 0;
const FINISHED: u8 = 1;

impl Image {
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
        let quick = self.ask(Job::Minimize, &run.tape, PATIENCE, |shared| {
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
            let other = self.run_within(tape, false, PATIENCE);
            is_same(&other).then_some(Input { tape: other.tape, layout: other.layout })
        });
        let mut described = [&tape, &run.tape].into_iter().map(|tape| self.run(tape, true));
        described.find(is_same).unwrap_or_else(|| run.clone())
    }

    /// The simplest input found for which `fails` holds. Native runs only show each input's
    /// structure, so it does not matter how they end.
    pub fn minimize_with(
        &self,
        tape: &Tape,
        deadline: Instant,
        fails: &mut dyn FnMut(&Tape) -> bool,
    ) -> Tape {
        let structure = |tape: &Tape| {
            // Drawing is quick, and what follows it may be a deadlock.
            let run = self.run_within(tape, false, Duration::from_millis(20));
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

/// Shrinks inside one sandboxed process, and leaves each improvement in shared memory. A crash
/// ends it early, and the test's statics may mislead it, so the result has to be checked.
pub fn in_one_process(server: &Server, tape: Tape) {
    let shared = server.shared;
    let signature_of = |tape: &Tape| {
        server.run_again(tape.clone());
        native::failure_signature(shared)
    };
    let drawn = || {
        let (tape, layout) = shared.trace.read();
        Input { tape, layout }
    };
    let wanted @ Some(_) = signature_of(&tape) else { return };
    let time = if long::size(&tape) > HUGE { HUGE_TIME } else { QUICK_TIME };
    let best = shrink(drawn(), QUICK_ATTEMPTS, Instant::now() + time, &mut |tape| {
        let input = (signature_of(tape) == wanted).then(drawn)?;
        shared.results.push(SIMPLER, &[], &tape::encode(&input.tape));
        Some(input)
    });
    if signature_of(&best) == wanted {
        shared.results.push(FINISHED, &[], &tape::encode(&best));
    }
}

#[cfg(test)]
mod tests;
