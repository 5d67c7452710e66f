//! Turns a fault on a symbolic path into a small input that a concrete run shows to fail.

use super::concrete;
use super::failures::{Failures, case_of};
use crate::exec::{Executor, Faulted, Ledger};
use crate::native::{End, Run};
use crate::outcome::{Failure, FailureKind, ReasonKind, Tape};
use crate::tuning::drive::{
    CRASH_STEPS, ENDLESS_RUN, ENDLESS_THREADS, HANG_MINIMIZING, HANG_STEPS, PANIC_STEPS,
    RUN_MINIMIZING, SLOW_RUN, SLOW_STEPS, SOLVER_MINIMIZING,
};
use crate::tuning::native::{DRAWING_PATIENCE, RUN_LIMIT, WATCH_PERIOD};
use std::time::{Duration, Instant};

/// Whether the solver has minimized an input along its path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Found,
    Minimized,
}

impl Failures<'_> {
    /// Reports each of the ledger's faults that reproduces, and drops the inputs of the others.
    pub fn confirm_all(&mut self, exec: &mut Executor, ledger: &mut Ledger) {
        for faulted in ledger.take_faults() {
            // With a failure in hand the verdict is settled, whatever this one would show.
            if !exec.has_enough_failures() {
                self.confirm(exec, ledger, faulted);
            }
        }
    }

    fn confirm(&mut self, exec: &mut Executor, ledger: &mut Ledger, faulted: Faulted) {
        let Faulted { fault, stack, path, local } = faulted;
        // An interpreter raises all of a script's errors from one call stack.
        let place = (stack.clone(), local.script.location.as_ref().map(|it| it.pc));
        if self.confirmed.contains(&place) {
            return;
        }
        let (m, inputs) = (&mut exec.m, &local.inputs);
        let found = inputs.tape(&m.terms, path.model());
        // A search that has done without Z3 should not wait for it now.
        let queries = if m.solver.stats().z3_queries == 0 { 0 } else { SOLVER_MINIMIZING };
        let small = m.solver.minimize(&mut m.terms, &path, &inputs.wishes(), queries);
        let small = inputs.tape(&m.terms, &small);
        let in_engine = fault.kind.needs_engine();
        if self.try_input(exec, &small, in_engine, Origin::Minimized)
            || found != small && self.try_input(exec, &found, in_engine, Origin::Found)
        {
            self.confirmed.insert(place);
        } else if exec.is_unconstrained() {
            tracing::debug!("a fault did not reproduce, so foreign calls are constrained");
            exec.constrain_foreign_calls();
        } else {
            tracing::info!(fault = %fault.message, "a fault did not reproduce");
            let detail = format!("a concrete run did not reproduce this: {}", fault.message);
            ledger.drop_inputs(ReasonKind::Divergence, detail, stack.into());
        }
    }

    /// Reports an input that failed natively, with a failure of this kind. That may be the late
    /// symptom of a memory error, which only the engine can name.
    pub fn confirm_fuzzed(&mut self, exec: &mut Executor, tape: &Tape, kind: FailureKind) {
        tracing::debug!(?kind, "the fuzzer found a failure");
        let run = exec.runner.run(tape, false);
        if self.knows(&run) {
            return;
        }
        // The machine is slow on code that it has not met, so the other core need not wait for it.
        let head_start = self.head_start(exec, &run, RUN_MINIMIZING);
        let crashed = matches!(kind, FailureKind::Signal | FailureKind::Abort);
        let fault =
            concrete::first_fault(exec, tape, if crashed { CRASH_STEPS } else { PANIC_STEPS });
        let place = fault.as_ref().map(|_| (exec.m.backtrace(), None));
        let in_engine = fault.is_some_and(|fault| fault.kind.needs_engine());
        if !(in_engine && self.try_input(exec, tape, true, Origin::Found)) {
            if !matches!(run.end, End::Failed { .. }) {
                return;
            }
            match head_start {
                Some(minimizer) => self.report_begun(exec, run, minimizer),
                None => self.report_run(exec, run, RUN_MINIMIZING),
            }
        }
        self.confirmed.extend(place);
    }

    /// Reports an input, if the engine's checks show that it fails.
    pub fn confirm_in_engine(&mut self, exec: &mut Executor, tape: &Tape) {
        self.try_input(exec, tape, true, Origin::Found);
    }

    /// Runs the input concretely, and reports it, minimized, if it fails.
    fn try_input(
        &mut self,
        exec: &mut Executor,
        tape: &Tape,
        in_engine: bool,
        origin: Origin,
    ) -> bool {
        let began = Instant::now();
        let native = (!in_engine).then(|| exec.runner.run(tape, false));
        let is_slow = began.elapsed() > SLOW_RUN && exec.m.steps > SLOW_STEPS;
        let time =
            if is_slow && origin == Origin::Minimized { Duration::ZERO } else { RUN_MINIMIZING };
        tracing::trace!(native = ?native.as_ref().map(|run| &run.end), "trying to confirm an input");
        self.native_runs += u64::from(native.is_some());
        match native {
            Some(run @ Run { end: End::Failed { .. }, .. }) => self.report_run(exec, run, time),
            Some(Run { end: End::Passed | End::Rejected, .. }) => {
                // The processor has had its own values for uninitialized bytes.
                let failure =
                    exec.m.checks_all().then(|| concrete::run(exec, tape).ok()?).flatten();
                let Some(failure) = failure.filter(|it| it.kind == FailureKind::Uninitialized)
                else {
                    return false;
                };
                let failure = minimized_in_engine(exec, tape, failure);
                self.report(exec, failure);
            }
            Some(Run { end: End::Effect | End::Hung, .. }) | None => {
                let Ok(Some(failure)) = concrete::run(exec, tape) else { return false };
                if failure.kind == FailureKind::Hang
                    && let Some(run) = native_end(exec, tape)
                {
                    let has_failed = matches!(run.end, End::Failed { .. });
                    self.report_run(exec, run, time);
                    return has_failed;
                }
                // This is another fault than the search met, and one that the processor can judge.
                if in_engine && !failure.kind.needs_engine() {
                    return self.try_input(exec, tape, false, origin);
                }
                let failure = minimized_in_engine(exec, tape, failure);
                self.report(exec, failure);
            }
        }
        true
    }
}

/// A native run that casts doubt on the cycle which the engine has just found for the input.
///
/// Something that is not modelled may end the loop. Where threads take turns, so may a switch at
/// another instruction, and only a long native run speaks against that.
fn native_end(exec: &mut Executor, tape: &Tape) -> Option<Run> {
    let limit = exec.threaded_cycle.map_or(ENDLESS_RUN, |it| ENDLESS_THREADS + it.min(RUN_LIMIT));
    Some(exec.runner.run_within(tape, false, limit)).filter(|run| match run.end {
        End::Hung => false,
        End::Effect => exec.threaded_cycle.is_some(),
        _ => true,
    })
}

fn minimized_in_engine(exec: &mut Executor, tape: &Tape, failure: Failure) -> Failure {
    let runner = std::rc::Rc::clone(&exec.runner);
    let is_same = |it: &Failure| (it.kind, &it.location) == (failure.kind, &failure.location);
    let is_hang = failure.kind == FailureKind::Hang;
    let (time, patience) = match is_hang {
        true => (HANG_MINIMIZING, WATCH_PERIOD / 2),
        false => (RUN_MINIMIZING, DRAWING_PATIENCE),
    };
    let small = runner.minimize_with(tape, (Instant::now() + time, patience), &mut |tape| {
        // An edit may make a loop long without making it endless.
        (!is_hang || concrete::first_fault(exec, tape, HANG_STEPS).is_some())
            && concrete::run(exec, tape).ok().flatten().as_ref().is_some_and(is_same)
    });
    let simpler = concrete::run(exec, &small).ok().flatten().filter(is_same);
    match simpler.filter(|_| !is_hang || small == *tape || native_end(exec, &small).is_none()) {
        Some(simpler) => Failure { case: case_of(exec, &small), ..simpler },
        None => Failure { case: case_of(exec, tape), ..failure },
    }
}
