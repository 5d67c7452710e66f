//! Turns a fault on a symbolic path into a small input that a concrete run shows to fail.

use super::engine::Engine;
use super::task::Info;
use crate::config::Ffi;
use crate::image::{End, Run, Tape};
use crate::ir::Addr;
use crate::machine::Fault;
use crate::outcome::{Case, Failure, FailureKind, ReasonKind};
use rustc_hash::FxHashSet;
use std::time::{Duration, Instant};

/// Minimizing one input may ask Z3 this often, and then make concrete runs for this long.
const SOLVER_MINIMIZING: u32 = 2;
const RUN_MINIMIZING: Duration = Duration::from_millis(400);
/// A test that takes this long natively, and this many instructions, gets too few concrete runs in
/// that time to improve on the solver.
const SLOW_RUN: Duration = Duration::from_millis(40);
const LONG_RUN: u64 = 100_000_000;
/// How long a native run that may never end gets to write its literals.
const DESCRIBING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Confirmed {
    /// The call stacks and script locations at which a fault has led to a failure.
    stacks: FxHashSet<(Vec<Addr>, Option<u64>)>,
    /// Set when the search has to start again, with every concretization constrained.
    pub restart: bool,
}

/// Whether the solver has minimized an input along its path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Found,
    Minimized,
}

/// Whether the processor would run on past this kind of fault, or hang in it.
fn needs_engine(kind: FailureKind) -> bool {
    use FailureKind::{Deadlock, DoubleFree, OutOfBounds, UseAfterFree};
    matches!(kind, OutOfBounds | UseAfterFree | DoubleFree | Deadlock)
}

impl Engine<'_> {
    /// Reports the running state's fault if it reproduces. The state is lost.
    pub fn confirm(&mut self, info: &Info, fault: &Fault) {
        let stack = self.m.backtrace();
        // An interpreter raises all of a script's errors from one call stack.
        let place = (stack.clone(), info.local.script.location.as_ref().map(|it| it.pc));
        if self.confirmed.stacks.contains(&place) {
            return;
        }
        let (m, inputs) = (&mut self.m, &info.local.inputs);
        let found = inputs.tape(&m.terms, m.state.path.model());
        // A search that has done without Z3 should not wait for it now.
        let queries = if m.solver.stats().z3_queries == 0 { 0 } else { SOLVER_MINIMIZING };
        let small = m.solver.minimize(&mut m.terms, &m.state.path, &inputs.wishes(), queries);
        let small = inputs.tape(&m.terms, &small);
        let in_engine = needs_engine(fault.kind);
        if self.try_input(&small, in_engine, Origin::Minimized)
            || found != small && self.try_input(&found, in_engine, Origin::Found)
        {
            self.confirmed.stacks.insert(place);
        } else if self.ffi == Ffi::Unconstrained {
            (self.ffi, self.confirmed.restart) = (Ffi::Concretize, true);
        } else {
            let detail = format!("a concrete run did not reproduce this: {}", fault.message);
            self.findings.dropped(ReasonKind::Divergence, detail, stack.into());
        }
    }

    /// Reports an input that failed natively, with a failure of this kind. That may be the late
    /// symptom of a memory error, which only the engine can name. The running state is lost.
    pub fn confirm_fuzzed(&mut self, tape: &Tape, kind: FailureKind) {
        let crashed = matches!(kind, FailureKind::Signal | FailureKind::Abort);
        let fault = self.glance(tape, if crashed { 1 << 24 } else { 1 << 17 });
        let place = fault.as_ref().map(|_| (self.m.backtrace(), None));
        let in_engine = fault.is_some_and(|fault| needs_engine(fault.kind));
        if !(in_engine && self.try_input(tape, true, Origin::Found)) {
            let run = self.m.image.run(tape, false);
            if !matches!(run.end, End::Failed { .. }) {
                return;
            }
            self.report_run(run, RUN_MINIMIZING);
        }
        self.confirmed.stacks.extend(place);
    }

    /// Runs the input concretely, and reports it, minimized, if it fails. The running state is lost.
    fn try_input(&mut self, tape: &Tape, in_engine: bool, origin: Origin) -> bool {
        let began = Instant::now();
        let native = (!in_engine).then(|| self.m.image.run(tape, false));
        let is_slow = began.elapsed() > SLOW_RUN && self.m.steps > LONG_RUN;
        let time =
            if is_slow && origin == Origin::Minimized { Duration::ZERO } else { RUN_MINIMIZING };
        self.stats.native_runs += u64::from(native.is_some());
        match native {
            Some(run @ Run { end: End::Failed { .. }, .. }) => self.report_run(run, time),
            Some(Run { end: End::Passed | End::Rejected, .. }) => return false,
            Some(Run { end: End::Effect | End::Hung, .. }) | None => {
                let Ok(Some(failure)) = self.run_concretely(tape.clone()) else { return false };
                // This is another fault than the search met, and one that the processor can judge.
                if in_engine && !needs_engine(failure.kind) {
                    return self.try_input(tape, false, origin);
                }
                let failure = self.minimized_in_engine(tape, failure);
                self.report(failure);
            }
        }
        true
    }

    fn minimized_in_engine(&mut self, tape: &Tape, failure: Failure) -> Failure {
        let image = std::rc::Rc::clone(&self.m.image);
        let is_same = |it: &Failure| (it.kind, &it.location) == (failure.kind, &failure.location);
        let small = image.minimize_with(tape, Instant::now() + RUN_MINIMIZING, &mut |tape| {
            self.run_concretely(tape.clone()).ok().flatten().as_ref().is_some_and(is_same)
        });
        match self.run_concretely(small.clone()).ok().flatten().filter(is_same) {
            Some(simpler) => Failure { case: self.case_of_failure(&small), ..simpler },
            None => Failure { case: self.case_of_failure(tape), ..failure },
        }
    }

    /// The literals of an input that no native run has described. The running state is lost.
    pub fn case_of_failure(&mut self, tape: &Tape) -> Case {
        let (case, is_whole) = self.literals(tape);
        if is_whole {
            return case;
        }
        // A native run has written the parameters by the time that it hangs or is stopped.
        let native = self.m.image.run_within(tape, true, DESCRIBING).case;
        std::cmp::max_by_key(case, native, |case| case.inputs.len() + case.any.len())
    }
}
