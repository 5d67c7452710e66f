//! Follows one input, with no fork: every question gets the answer that the path's model gives.

use super::{Executor, Ledger, Purpose, Run};
use crate::expr::Term;
use crate::machine::{Fault, Stop, Value};
use crate::outcome::Tape;
use crate::tuning::exec::{
    CYCLE_SHARE, FIRST_CYCLE_CHECK, LEAST_CYCLE_WINDOW, REPLAY_GRACE, REPLAY_QUANTUM,
};
use std::time::Instant;

/// How a concrete run ended: with a fault or without, or else why it got to no end.
pub type Ended = Result<Option<Box<Fault>>, String>;

impl Executor {
    /// Starts a run on one input. Only a trace starts after the set-up, since what confirms a failure
    /// must not rest on the hints given there.
    pub fn start_on<'a>(
        &'a mut self,
        tape: Tape,
        purpose: Purpose,
        ledger: &'a mut Ledger,
    ) -> Run<'a> {
        let mut task = if purpose == Purpose::Trace { self.root() } else { self.first() };
        task.info.local.replay(tape, purpose == Purpose::Describe);
        self.start(task, purpose, ledger)
    }
}

impl Run<'_> {
    /// Answers the stop from the model, and gives the term that was asked about with its value.
    /// Gives the stop back if it is no question, or if the answer ends the path.
    pub fn follow_model(&mut self, stop: Stop) -> Result<Option<(Term, u64)>, Stop> {
        let m = self.m();
        let term = match stop {
            Stop::Branch { cond: term, .. }
            | Stop::Decide(term)
            | Stop::Choose(term, _)
            | Stop::Assume(term) => term,
            Stop::Merged(address) => {
                m.accept_address(address);
                return Ok(None);
            }
            _ => return Err(stop),
        };
        let value = m.example(Value::Term(term));
        match stop {
            Stop::Branch { then, otherwise, .. } => {
                m.jump(if value != 0 { then } else { otherwise })
            }
            Stop::Assume(_) if value == 0 => return Err(Stop::Rejected),
            Stop::Assume(_) => {}
            _ => m.state.answers.push((term, value)),
        }
        Ok(Some((term, value)))
    }

    /// Follows the model for at most `steps` instructions, and leaves the machine where that ends.
    /// Even a concrete run has questions, as about uninitialized memory. They are added to `answers`.
    pub fn follow_to_end(&mut self, steps: u64, answers: &mut Vec<(Term, u64)>) -> Ended {
        let deadline = self.exec.budget.deadline().max(Instant::now()) + REPLAY_GRACE;
        let until = self.exec.m.steps.saturating_add(steps);
        let (began, mut next_check) = (self.exec.m.steps, FIRST_CYCLE_CHECK);
        while Instant::now() <= deadline && self.exec.m.steps < until {
            if self.exec.m.steps - began >= next_check {
                let window = LEAST_CYCLE_WINDOW.max(next_check / CYCLE_SHARE);
                // A trace is of an input that has passed.
                if let Some(fault) =
                    (self.purpose != Purpose::Trace).then(|| self.find_cycle(window)).flatten()
                {
                    return Ok(Some(fault));
                }
                next_check *= 4;
            }
            let pause = (self.exec.m.steps + REPLAY_QUANTUM).min(began + next_check);
            let stop = self.resume(until.min(pause), 0);
            match self.follow_model(stop) {
                Ok(answer) => answers.extend(answer),
                Err(Stop::Rejected | Stop::Finished) => return Ok(None),
                Err(Stop::Fault(fault)) => return Ok(Some(fault)),
                Err(Stop::Unsupported(what)) => {
                    return Err(format!("the engine does not support {what}"));
                }
                Err(_) => {}
            }
        }
        Err("the case did not finish in the engine before the timeout".to_owned())
    }
}
