//! Looks for accesses that are aligned only because `malloc` gives more than was asked of it.
//!
//! Code may rightly test an address and use what alignment it finds. So when a path needs more than
//! a block's `Layout` has, that is only a lead: its input is run again with each block aligned as
//! little as it may be, and a misaligned access there is a failure. No proof rests on this.

use super::concrete;
use super::failures::Failures;
use crate::exec::Executor;
use crate::machine::Replay;
use crate::outcome::Tape;
use crate::tuning::drive::{SKEWED_ALLOWANCE, SKEWED_OUTWEIGHED_BY};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Skewed {
    tried: FxHashSet<Tape>,
    /// The steps that its runs have taken.
    spent: u64,
}

impl Skewed {
    pub fn follow_leads(&mut self, exec: &mut Executor, failures: &mut Failures) {
        for tape in exec.leads.take_lucky() {
            let began = exec.m.steps;
            let left = (SKEWED_ALLOWANCE + began / SKEWED_OUTWEIGHED_BY).saturating_sub(self.spent);
            if left == 0 || exec.must_stop() || !self.tried.insert(tape.clone()) {
                continue;
            }
            let fault = concrete::first_fault_in(exec, &tape, left, Replay::Skewed);
            self.spent += exec.m.steps - began;
            if fault.is_some() {
                failures.confirm_in_engine(exec, &tape);
            }
        }
    }
}
