//! Turns a fault on a symbolic path into a small input that a concrete run shows to fail.

use super::engine::Engine;
use super::task::Info;
use crate::config::Ffi;
use crate::image::{End, Run, Tape};
use crate::ir::Addr;
use crate::machine::{Fault, Stop, Value};
use crate::outcome::{Case, Event, Failure, FailureKind, ReasonKind, Witness};
use crate::world::Inputs;
use rustc_hash::FxHashSet;
use std::fmt::Write as _;
use std::time::{Duration, Instant};

/// Minimizing one input may ask Z3 this often, and then make concrete runs for this long.
const SOLVER_MINIMIZING: u32 = 4;
const RUN_MINIMIZING: Duration = Duration::from_millis(400);
/// The time that a confirming run in the engine may take beyond the test's own.
const GRACE: Duration = Duration::from_secs(2);
const REPLAY_QUANTUM: u64 = 1 << 22;

#[derive(Default)]
pub struct Confirmed {
    pub failures: Vec<Failure>,
    /// The call stacks at which a fault has led to one of them.
    stacks: FxHashSet<Vec<Addr>>,
    /// Set when the search has to start again, with every concretization constrained.
    pub restart: bool,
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
        if self.confirmed.stacks.contains(&stack) {
            return;
        }
        let (m, inputs) = (&mut self.m, &info.local.inputs);
        let found = inputs.tape(&m.terms, m.state.path.model());
        let small =
            m.solver.minimize(&mut m.terms, &m.state.path, &inputs.wishes(), SOLVER_MINIMIZING);
        let small = inputs.tape(&m.terms, &small);
        let in_engine = needs_engine(fault.kind);
        if self.try_input(&small, in_engine) || found != small && self.try_input(&found, in_engine)
        {
            self.confirmed.stacks.insert(stack);
        } else if self.ffi == Ffi::Unconstrained {
            (self.ffi, self.confirmed.restart) = (Ffi::Concretize, true);
        } else {
            let detail = format!("a concrete run did not reproduce this: {}", fault.message);
            self.findings.dropped(ReasonKind::Divergence, detail, stack.into());
        }
    }

    /// Runs the input concretely, and reports it, minimized, if it fails. The running state is lost.
    pub fn try_input(&mut self, tape: &Tape, in_engine: bool) -> bool {
        let native = (!in_engine).then(|| self.m.image.run(tape, false));
        self.stats.native_runs += u64::from(native.is_some());
        let failure = match native {
            Some(run @ Run { end: End::Failed { .. }, .. }) => self.minimized_natively(&run),
            Some(Run { end: End::Passed | End::Rejected, .. }) => None,
            Some(Run { end: End::Effect | End::Hung, .. }) | None => self.minimized_in_engine(tape),
        };
        let Some(failure) = failure else { return false };
        let same_place =
            |known: &Failure| (known.kind, &known.location) == (failure.kind, &failure.location);
        if !self.confirmed.failures.iter().any(same_place) {
            (self.sink)(Event::Failure(Box::new(failure.clone())));
            self.confirmed.failures.push(failure);
        }
        true
    }

    fn minimized_natively(&mut self, run: &Run) -> Option<Failure> {
        let run = self.m.image.minimize(run, Instant::now() + RUN_MINIMIZING);
        let End::Failed { kind, message, location } = run.end else { return None };
        let (case, output, backtrace) = (run.case, run.output, run.backtrace);
        Some(Failure {
            kind,
            message,
            location,
            case,
            confirmed_by: Witness::Native,
            output,
            backtrace,
        })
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
        let mut task = self.start.clone();
        task.info.local.inputs = Inputs::replaying(tape);
        let mut info = self.enter(task);
        (self.m.tracing, self.world.confirming) = (true, true);
        let ended = self.follow_model(&mut info);
        (self.m.tracing, self.world.confirming) = (false, false);
        Ok(ended?.map(|fault| self.describe(*fault)))
    }

    /// Uninitialized memory is symbolic even now, so questions get the model's answer.
    fn follow_model(&mut self, info: &mut Info) -> Result<Option<Box<Fault>>, String> {
        let deadline = self.budget.deadline.max(Instant::now()) + GRACE;
        loop {
            match self.run_machine(info, self.m.steps + REPLAY_QUANTUM, 0) {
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
            if Instant::now() > deadline {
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
