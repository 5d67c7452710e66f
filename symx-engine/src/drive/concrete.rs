//! Runs the test in the machine on one input.
//!
//! Even then some values are symbols, because the engine does not know them: uninitialized bytes,
//! and what a skipped `printf` returns. A run follows a guess at those. A failure counts only if
//! every other guess that would take the run another way ends in the same failure. With all checks on, two
//! guesses at uninitialized bytes that end differently are a failure themselves, even in optimized code.

use crate::exec::{Ended, Executor, Info, Ledger, Purpose, Task, literals};
use crate::expr::{BinOp, Model, Term, Terms};
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Fault, Replay, State};
use crate::outcome::{Case, Failure, FailureKind, Tape, Witness};
use crate::solver::{Answer, Effort};
use crate::tuning::drive::{MAX_GUESSES, PANIC_STEPS};
use std::fmt::Write as _;

/// Values for the unknown symbols, and how many of its run's questions have been looked into.
struct Guess {
    model: Model,
    settled: usize,
}

/// How the input fails with the machine's checks on, whatever the unknown values are.
pub fn run(exec: &mut Executor, tape: &Tape) -> Result<Option<Failure>, String> {
    let mut replay = Replay::Plain;
    let (mut ended, mut answers) = run_guess(exec, tape, None, u64::MAX, replay);
    match ended.as_ref().map(|fault| fault.as_ref().map(|it| it.kind)) {
        Ok(None) if exec.m.take_luck() => replay = Replay::Skewed,
        Ok(Some(FailureKind::Dangling | FailureKind::Uninitialized)) => replay = Replay::Recalling,
        _ => {}
    }
    if replay != Replay::Plain {
        (ended, answers) = run_guess(exec, tape, None, u64::MAX, replay);
    }
    let first = ended?.map(|fault| describe(exec, *fault));
    let is_tainted = |exec: &Executor, all: &[Term]| {
        all.iter().all(|&it| exec.m.terms.is_tainted(it) || exec.m.terms.as_const(it).is_some())
    };
    let mut blames_uninit = replay != Replay::Skewed && is_tainted(exec, &answers);
    if first.is_none() && !blames_uninit {
        return Ok(None);
    }
    let (mut left, mut settled, mut is_whole) = (Vec::new(), 0, true);
    for _ in 0..MAX_GUESSES {
        is_whole &= other_guesses(exec, &answers, settled, &mut left);
        if !is_whole && !blames_uninit {
            break;
        }
        let Some(guess) = left.pop() else { return Ok(first.filter(|_| is_whole)) };
        settled = guess.settled;
        let ended;
        (ended, answers) = run_guess(exec, tape, Some(guess.model), u64::MAX, replay);
        blames_uninit &= is_tainted(exec, &answers);
        let other = match ended {
            Err(_) if first.is_none() => return Ok(None),
            ended => ended?.map(|fault| describe(exec, *fault)),
        };
        let place = |it: &Option<Failure>| it.as_ref().map(|it| (it.kind, it.location.clone()));
        if place(&other) != place(&first) {
            return Ok(first.or(other).filter(|_| blames_uninit).map(blame_uninit));
        }
    }
    Ok(None)
}

/// For a failure that happens under some guesses at uninitialized bytes, and not under others.
fn blame_uninit(failure: Failure) -> Failure {
    if failure.kind == FailureKind::Uninitialized {
        return failure;
    }
    let message = format!("uninitialized memory decides whether this happens: {}", failure.message);
    Failure { kind: FailureKind::Uninitialized, message, ..failure }
}

/// The fault that the input meets within `steps`, under one guess. The machine is left there.
pub fn first_fault(exec: &mut Executor, tape: &Tape, steps: u64) -> Option<Box<Fault>> {
    first_fault_in(exec, tape, steps, Replay::Plain)
}

pub fn first_fault_in(
    exec: &mut Executor,
    tape: &Tape,
    steps: u64,
    replay: Replay,
) -> Option<Box<Fault>> {
    run_guess(exec, tape, None, steps, replay).0.ok().flatten()
}

/// The input's literals, and whether the run got to its end.
pub fn literals(exec: &mut Executor, tape: &Tape) -> (Case, bool) {
    let mut unused = Ledger::default();
    let mut run = exec.start_on(tape.clone(), Purpose::Describe, &mut unused);
    literals::start(run.m());
    let ended = run.follow_to_end(u64::MAX, &mut Vec::new());
    let case = literals::read(run.m());
    let is_whole = ended.is_ok() && case.is_some();
    (case.unwrap_or_default(), is_whole)
}

/// Adds a guess for each answer, from `settled` on, that could be the first to differ. Gives
/// whether those are all.
fn other_guesses(
    exec: &mut Executor,
    answers: &[Term],
    settled: usize,
    left: &mut Vec<Guess>,
) -> bool {
    let mut path = exec.first().state.path;
    let m = &mut exec.m;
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

/// Runs the input under a guess, and gives its end and its answers, as conditions that hold.
fn run_guess(
    exec: &mut Executor,
    tape: &Tape,
    guess: Option<Model>,
    steps: u64,
    replay: Replay,
) -> (Ended, Vec<Term>) {
    let (mut unused, mut answers) = (Ledger::default(), Vec::new());
    let mut run = exec.start_on(tape.clone(), Purpose::Confirm, &mut unused);
    run.m().set_replay(replay);
    if guess.is_some() {
        let m = run.m();
        let always = m.terms.truth(true);
        m.solver.add(&mut m.terms, &mut m.state.path, always, guess);
    }
    let mut ended = run.follow_to_end(steps, &mut answers);
    if replay == Replay::Skewed {
        ended = Ok(ended.ok().flatten().and_then(as_misaligned));
    }
    let conditions =
        answers.into_iter().flat_map(|(term, value)| bits(&mut exec.m.terms, term, value));
    (ended, conditions.collect())
}

/// The real heap is not skewed, so on one only a misaligned access counts. The engine, rustc's own
/// test or the processor may have found it, and each says so.
fn as_misaligned(mut fault: Box<Fault>) -> Option<Box<Fault>> {
    if !fault.message.contains("misaligned") {
        return None;
    }
    // rustc's message has the address, which no other run would have.
    let what = fault.message.split(" but is 0x").next().unwrap_or_default();
    fault.message = format!("when heap blocks are aligned only as their `Layout` asks: {what}");
    fault.kind = FailureKind::Misaligned;
    Some(fault)
}

/// Says that `term` is `value` bit by bit, so that each condition has one opposite.
fn bits(terms: &mut Terms, term: Term, value: u64) -> Vec<Term> {
    let width = terms.width(term);
    let count = if terms.as_const(term).is_some() { 0 } else { width.bits() };
    let condition = |at: u32| {
        let [mask, wanted] = [1u64 << at, value & 1u64 << at].map(|it| terms.constant(width, it));
        let masked = terms.bin(BinOp::And, term, mask);
        terms.bin(BinOp::Eq, masked, wanted)
    };
    (0..count).map(condition).collect()
}

/// The message and the call stack of the panic that a thread began in `state`.
fn panic_in(exec: &mut Executor, state: &State) -> Option<(String, Vec<Addr>)> {
    let (suspended, mut unused) = (exec.m.suspend(), Ledger::default());
    let task = Task { state: state.clone(), info: Info::default() };
    let mut run = exec.start(task, Purpose::Confirm, &mut unused);
    let stack = run.m().backtrace();
    run.m().jump(addr(table().panicking.describe_panic));
    let ended = run.follow_to_end(PANIC_STEPS, &mut Vec::new());
    exec.m.resume(suspended);
    Some((ended.ok()??.message, stack))
}

/// The machine must be at the fault.
pub fn describe(exec: &mut Executor, fault: Fault) -> Failure {
    let caught = std::mem::take(&mut exec.world.caught);
    let earlier = caught.iter().rev().filter(|_| fault.kind == FailureKind::Panic);
    let mut earlier = earlier.filter_map(|state| panic_in(exec, state));
    let first = earlier.find(|(message, _)| !symx_abi::repeats_a_panic(message));
    let (mut message, stack) = first.unwrap_or_else(|| (fault.message, exec.m.backtrace()));
    let image = &exec.m.image;
    // A leak shows only at the test's end.
    let made = fault.allocated.as_deref().filter(|_| fault.kind == FailureKind::Leak);
    let location = image.user_location(made.unwrap_or(&stack));
    for (event, stack) in [("allocated", fault.allocated), ("freed", fault.freed)] {
        if let Some(location) = stack.and_then(|stack| image.user_location(&stack)) {
            let _ = write!(message, ", {event} at {location}");
        }
    }
    Failure {
        kind: fault.kind,
        message,
        location,
        case: Case::default(),
        confirmed_by: Witness::Engine,
        output: String::new(),
        backtrace: None,
    }
}
