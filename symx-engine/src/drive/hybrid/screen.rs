//! Runs the fuzzer's inputs in the engine, whose checks see what a native run does not.
//!
//! An input that leads to code which the engine has not reached is followed by the concolic search,
//! with the same checks. These are the others, which reach known code in a new way.

use crate::drive::concrete;
use crate::drive::failures::Failures;
use crate::exec::Executor;
use crate::outcome::Tape;
use crate::tuning::drive::{MAX_WAITING_SEEDS, SCREEN_OUTWEIGHED_BY, SCREENED_STEPS};
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Default)]
pub struct Screen {
    /// The newest is last and next, as it is likely to go deepest.
    waiting: VecDeque<Tape>,
    spent: Duration,
}

impl Screen {
    pub fn add(&mut self, tape: Tape) {
        self.waiting.push_back(tape);
        if self.waiting.len() > MAX_WAITING_SEEDS {
            self.waiting.pop_front();
        }
    }

    /// Runs waiting inputs for as long as their share of the time lasts.
    pub fn work(&mut self, exec: &mut Executor, failures: &mut Failures) {
        while !self.waiting.is_empty() && self.spent * (SCREEN_OUTWEIGHED_BY + 1) <= exec.clock() {
            let began = exec.clock();
            if !self.run_next(exec, failures) {
                return;
            }
            self.spent += exec.clock() - began;
        }
    }

    /// Gives false if there is no input, or no budget.
    pub fn run_next(&mut self, exec: &mut Executor, failures: &mut Failures) -> bool {
        let Some(tape) = self.waiting.pop_back().filter(|_| !exec.must_stop()) else {
            return false;
        };
        let fault = concrete::first_fault(exec, &tape, SCREENED_STEPS);
        if fault.is_some_and(|fault| fault.kind.needs_engine()) || exec.m.take_luck() {
            failures.confirm_in_engine(exec, &tape);
        }
        true
    }
}
