//! Runs input after input in one process, and gathers what the observers saw.

use super::dictionary::Dictionary;
use super::feedback::Objective;
use super::observers::Coverage;
use super::protocol::Status;
use crate::ir::Addr;
use crate::native::tape::Layout;
use crate::native::{Ending, Server};
use crate::outcome::Tape;
use crate::tuning::fuzz::MAX_NEW_DEPTH;
use std::sync::atomic::Ordering;

/// What an input did that none before it had.
#[derive(Default)]
pub struct Observation {
    pub blocks: Vec<Addr>,
    /// What the code of those blocks compares with.
    pub hints: Dictionary,
    /// The input as it was drawn, if it reached the block that was watched.
    pub at_watched: Option<(Tape, Layout)>,
}

/// The latest run met the objective. What it left in shared memory is for the supervisor to read,
/// so the process must run no other.
pub struct Found;

pub struct Executor<'a> {
    server: &'a Server,
    objective: &'a Objective,
    coverage: Option<Coverage>,
}

impl<'a> Executor<'a> {
    /// One that observes nothing yet.
    pub fn new(server: &'a Server, objective: &'a Objective) -> Self {
        Self { server, objective, coverage: None }
    }

    /// Observes coverage from now on, unless the system forbids it.
    pub fn start_observing(&mut self) {
        self.coverage = Coverage::start(self.server.entry);
    }

    /// Runs an input. `watched` is a block that an earlier one has reached.
    pub fn run(&mut self, mut tape: Tape, mut watched: Option<Addr>) -> Result<Observation, Found> {
        let Self { server, objective, coverage } = self;
        let shared = server.shared;
        let mut is_counted = false;
        let mut run_once = |tape: Tape| {
            let Status { runs, passes, .. } = Status::of(shared);
            runs.fetch_add(1, Ordering::Relaxed);
            if server.run_again(tape) == Ending::Passed && !std::mem::replace(&mut is_counted, true)
            {
                passes[server.latest_size().min(passes.len() - 1)].fetch_add(1, Ordering::Relaxed);
            }
            if objective.is_met(shared) { Err(Found) } else { Ok(()) }
        };
        let mut seen = Observation::default();
        let Some(coverage) = coverage else { return run_once(tape).map(|()| seen) };
        // A function gets its breakpoints once it has been entered, so the input runs again.
        for _ in 0..MAX_NEW_DEPTH {
            coverage.begin_run(watched);
            run_once(tape)?;
            if watched.take().is_some_and(|block| coverage.unwatch(block)) {
                seen.at_watched = Some(shared.trace.read());
            }
            if !coverage.take_hits(&mut seen.blocks, &mut seen.hints) {
                break;
            }
            tape = shared.trace.read().0;
        }
        Ok(seen)
    }
}
