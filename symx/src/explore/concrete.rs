//! Runs the test in the machine on one input.
//!
//! Even then some values are symbols, because the engine does not know them: uninitialized bytes,
//! and what a skipped `printf` returns. A run follows a guess at those. A failure counts only if
//! every other guess that would take the run another way ends in the same failure.

use super::engine::Engine;
use super::literals;
use super::task::Info;
use crate::expr::{BinOp, Model, Term};
use crate::image::Tape;
use crate::machine::{Fault, Stop, Value};
use crate::outcome::{Case, Failure, Witness};
use crate::solver::{Answer, Effort};
use crate::world::Inputs;
use std::fmt::Write as _;
use std::time::{Duration, Instant};

/// The time that a run may take beyond the test's own.
const GRACE: Duration = Duration::from_secs(2);
const QUANTUM: u64 = 1 << 22;
/// A failure that takes more guesses than this to rule out the rest is not confirmed.
const MAX_GUESSES: usize = 64;

/// Values for the unknown symbols, and how many of its run's questions have been looked into.
struct Guess {
    model: Model,
    settled: usize,
}

type Ended = Result<Option<Box<Fault>>, String>;

impl Engine<'_> {
    /// How the input fails with the machine's checks on, whatever the unknown values are. The
    /// running state is lost.
    pub fn run_concretely(&mut self, tape: Tape) -> Result<Option<Failure>, String> {
        let mut answers = Vec::new();
        let Some(fault) = self.run_guess(&tape, None, u64::MAX, &mut answers)? else {
            return Ok(None);
        };
        let failure = self.describe(*fault);
        let (mut left, mut settled) = (Vec::new(), 0);
        for _ in 0..MAX_GUESSES {
            if !self.other_guesses(&answers, settled, &mut left) {
                break;
            }
            let Some(guess) = left.pop() else { return Ok(Some(failure)) };
            answers.clear();
            settled = guess.settled;
            let fault = self.run_guess(&tape, Some(guess.model), u64::MAX, &mut answers)?;
            let other = fault.map(|fault| self.describe(*fault));
            if other.is_none_or(|it| (it.kind, &it.location) != (failure.kind, &failure.location)) {
                break;
            }
        }
        Ok(None)
    }

    /// The fault that the input meets within `steps`, under one guess. The running state is lost.
    pub fn glance(&mut self, tape: &Tape, steps: u64) -> Option<Box<Fault>> {
        self.run_guess(tape, None, steps, &mut Vec::new()).ok().flatten()
    }

    /// The input's literals, and whether the run got to its end. The running state is lost.
    pub fn literals(&mut self, tape: &Tape) -> (Case, bool) {
        let mut info = self.begin(tape);
        literals::start(&mut self.m);
        let ended = self.follow_model(&mut info, u64::MAX, true, &mut Vec::new());
        let case = literals::read(&mut self.m);
        let is_whole = ended.is_ok() && case.is_some();
        (case.unwrap_or_default(), is_whole)
    }

    /// Adds a guess for each answer, from `settled` on, that could be the first to differ. Gives
    /// whether those are all.
    fn other_guesses(&mut self, answers: &[Term], settled: usize, left: &mut Vec<Guess>) -> bool {
        let m = &mut self.m;
        let mut path = self.start.state.path.clone();
        let always = m.terms.truth(true);
        m.solver.add(&mut m.terms, &mut path, always, Some(m.state.path.model().clone()));
        for (index, &answer) in answers.iter().enumerate() {
            if index >= settled {
                let other = m.terms.not(answer);
                match m.solver.check(&mut m.terms, &path, other, Effort::Brief) {
                    Answer::Sat(model) => left.push(Guess { model, settled: index + 1 }),
                    Answer::Unsat => {}
                    Answer::Unknown => return false,
                }
            }
            m.solver.add(&mut m.terms, &mut path, answer, None);
        }
        left.len() <= MAX_GUESSES
    }

    fn begin(&mut self, tape: &Tape) -> Info {
        // What confirms a failure must not rest on the hints that the set-up gave.
        let mut task = if self.coverage.is_tracing() { &self.root } else { &self.start }.clone();
        task.info.local.inputs = Inputs::replaying(tape.clone());
        self.enter(task)
    }

    fn run_guess(
        &mut self,
        tape: &Tape,
        guess: Option<Model>,
        steps: u64,
        answers: &mut Vec<Term>,
    ) -> Ended {
        let mut info = self.begin(tape);
        if guess.is_some() {
            let always = self.m.terms.truth(true);
            self.m.solver.add(&mut self.m.terms, &mut self.m.state.path, always, guess);
        }
        self.follow_model(&mut info, steps, false, answers)
    }

    /// Gives each question the model's answer, and notes those as conditions that hold.
    fn follow_model(
        &mut self,
        info: &mut Info,
        steps: u64,
        describes: bool,
        answers: &mut Vec<Term>,
    ) -> Ended {
        let deadline = self.budget.deadline.max(Instant::now()) + GRACE;
        let until = self.m.steps.saturating_add(steps);
        (self.m.tracing, self.world.confirming) = (true, true);
        let ended = loop {
            let pause = until.min(self.m.steps + QUANTUM);
            let stop = match describes {
                true => self.run_describing(info, pause),
                false => self.run_machine(info, pause, 0),
            };
            match stop {
                Stop::Branch { cond, then, otherwise } => {
                    let holds = self.answer(cond, answers) != 0;
                    self.m.jump(if holds { then } else { otherwise });
                }
                Stop::Decide(term) | Stop::Choose(term, _) => {
                    let value = self.answer(term, answers);
                    self.m.state.answers.push((term, value));
                }
                Stop::Merged(address) => self.m.accepted_address = Some(address),
                Stop::Assume(cond) if self.answer(cond, answers) != 0 => {}
                Stop::Assume(_) | Stop::Rejected | Stop::Finished => break Ok(None),
                Stop::Fault(fault) => break Ok(Some(fault)),
                Stop::Unsupported(what) => {
                    break Err(format!("the engine does not support {what}"));
                }
                Stop::Paused | Stop::Watched | Stop::Intercept(_) | Stop::Syscall(_) => {}
            }
            if Instant::now() > deadline || self.m.steps >= until {
                break Err("the case did not finish in the engine before the timeout".to_owned());
            }
        };
        (self.m.tracing, self.world.confirming) = (false, false);
        ended
    }

    /// The model's value of `term`. It is noted bit by bit, so that each answer has one opposite.
    fn answer(&mut self, term: Term, answers: &mut Vec<Term>) -> u64 {
        let value = self.m.example(Value::Term(term));
        let terms = &mut self.m.terms;
        if terms.as_const(term).is_none() {
            let width = terms.width(term);
            for bit in (0..u64::BITS).map(|at| 1 << at).take_while(|bit| bit & width.mask() != 0) {
                let [mask, wanted] = [bit, value & bit].map(|it| terms.constant(width, it));
                let masked = terms.bin(BinOp::And, term, mask);
                answers.push(terms.bin(BinOp::Eq, masked, wanted));
            }
        }
        value
    }

    /// Runs to the next stop and serves it, telling the test that it is to write literals.
    fn run_describing(&mut self, info: &mut Info, until: u64) -> Stop {
        let served = match crate::world::run(&mut self.m, &mut info.local, until, 0) {
            stop if literals::is_asking(&self.m, &stop) => self.m.finish_call(Value::Known(1)),
            Stop::Intercept(which) => self.world.intercept(&mut self.m, &mut info.local, which),
            Stop::Syscall(next) => self.world.syscall(&mut self.m, &mut info.local, next),
            stop => Err(stop),
        };
        served.err().unwrap_or(Stop::Paused)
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
