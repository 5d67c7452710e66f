//! Turns a fault on a symbolic path into a small input that a concrete run shows to fail.

use super::engine::Engine;
use super::task::Info;
use crate::config::Ffi;
use crate::image::{End, Run, Tape};
use crate::ir::Addr;
use crate::machine::{Fault, Stop, Value};
use crate::outcome::{Case, Failure, FailureKind, ReasonKind, Witness};
use crate::world::Inputs;
use rustc_hash::FxHashSet;
use std::fmt::Write as _;
use std::time::{Duration, Instant};

/// Minimizing one input may ask Z3 this often, and then make concrete runs for this long.
const SOLVER_MINIMIZING: u32 = 2;
const RUN_MINIMIZING: Duration = Duration::from_millis(400);
/// A test that takes this long natively, and this many instructions, gets too few concrete runs in
/// that time to improve on the solver.
const SLOW_RUN: Duration = Duration::from_millis(40);
const LONG_RUN: u64 = 100_000_000;
/// The time that a confirming run in the engine may take beyond the test's own.
const GRACE: Duration = Duration::from_secs(2);
const REPLAY_QUANTUM: u64 = 1 << 22;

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
        let fault =
            self.replay(tape.clone(), if crashed { 1 << 24 } else { 1 << 17 }).ok().flatten();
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
                let Some(failure) = self.minimized_in_engine(tape) else { return false };
                self.report(failure);
            }
        }
        true
    }

    fn minimized_in_engine(&mut self, tape: &Tape) -> Option<Failure> {
        let failure = self.run_concretely(tape.clone()).ok()??;
        let image = std::rc::Rc::clone(&self.m.image);
        let small = image.minimize_with(tape, Instant::now() + RUN_MINIMIZING, &mut |tape| {
            let other = self.run_concretely(tape.clone()).ok().flatten();
            other.is_some_and(|it| (it.kind, &it.location) == (failure.kind, &failure.location))
        });
        let mut failure = self.run_concretely(small.clone()).ok()??;
        // Only a native run writes literals. It has done so by the time that it hangs or is stopped.
        failure.case = image.run_within(&small, true, Duration::from_millis(300)).case;
        Some(failure)
    }

    /// Runs the test in the machine on one input, with its checks on. The running state is lost.
    pub fn run_concretely(&mut self, tape: Tape) -> Result<Option<Failure>, String> {
        Ok(self.replay(tape, u64::MAX)?.map(|fault| self.describe(*fault)))
    }

    fn replay(&mut self, tape: Tape, steps: u64) -> Result<Option<Box<Fault>>, String> {
        // What confirms a failure must not rest on the hints that the set-up gave.
        let mut task = if self.coverage.is_tracing() { &self.root } else { &self.start }.clone();
        task.info.local.inputs = Inputs::replaying(tape);
        let mut info = self.enter(task);
        (self.m.tracing, self.world.confirming) = (true, true);
        let ended = self.follow_model(&mut info, self.m.steps.saturating_add(steps));
        (self.m.tracing, self.world.confirming) = (false, false);
        ended
    }

    /// Uninitialized memory is symbolic even now, so questions get the model's answer.
    fn follow_model(&mut self, info: &mut Info, until: u64) -> Result<Option<Box<Fault>>, String> {
        let deadline = self.budget.deadline.max(Instant::now()) + GRACE;
        loop {
            match self.run_machine(info, until.min(self.m.steps + REPLAY_QUANTUM), 0) {
                Stop::Branch { cond, then, otherwise } => {
                    self.m.jump(if self.m.example(Value::Term(cond)) != 0 {
                        then
                    } else {
                        otherwise
                    });
                }
                Stop::Decide(term) | Stop::Choose(term, _) => {
                    let value = self.m.example(Value::Term(term));
                    self.m.state.answers.push((term, value));
                }
                Stop::Merged(address) => self.m.accepted_address = Some(address),
                Stop::Assume(cond) if self.m.example(Value::Term(cond)) != 0 => {}
                Stop::Assume(_) | Stop::Rejected | Stop::Finished => return Ok(None),
                Stop::Fault(fault) => return Ok(Some(fault)),
                Stop::Unsupported(what) => {
                    return Err(format!("the engine does not support {what}"));
                }
                Stop::Paused | Stop::Watched | Stop::Intercept(_) | Stop::Syscall(_) => {}
            }
            if Instant::now() > deadline || self.m.steps >= until {
                return Err("the case did not finish in the engine before the timeout".to_owned());
            }
        }
    }

    fn describe(&mut self, fault: Fault) -> Failure {
        let stack = self.m.backtrace();
        let image = &self.m.image;
        let mut message = fault.message;
        for (event, stack) in [("allocated", fault.allocated), ("freed", fault.freed)] {
            if let Some(location) = stack.and_then(|stack| image.user_location(&stack)) {
                let _ = write!(message, ", {event} at {location}");
            }
        }
        Failure {
            kind: fault.kind,
            message,
            location: image.user_location(&stack),
            case: Case::default(),
            confirmed_by: Witness::Engine,
            output: String::new(),
            backtrace: None,
        }
    }
}
