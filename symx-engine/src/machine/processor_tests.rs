//! Runs every instruction form that lifts, and compares the result with the processor's.
//!
//! `SYMX_LIFTER_ROUNDS=n` repeats each test with `n` seeds.

use super::{Code, Machine, State, Stop, Value};
use crate::config::Config;
use crate::expr::{Model, Term, Width};
use crate::image::Image;
use crate::ir::{Addr, Flag, Slot};
use crate::solver::{Solver, evaluate_with_z3};
use crate::x86::check::{self, Snapshot, Trial, WINDOW};
use rustc_hash::FxHashSet;
use std::rc::Rc;
use std::time::Instant;

/// How a trial's operands are given, and how its results are found.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Concrete,
    /// As variables, with the resulting terms evaluated.
    Symbolic,
    /// A mix of the two, which other rewrites apply to.
    Mixed,
    /// As variables, with the resulting terms evaluated by Z3.
    Z3,
}

struct Bench {
    m: Machine,
    empty: State,
    /// One for each slot, and then for each word of the window.
    variables: Vec<Term>,
    /// The terms that Z3 has seen. Many forms differ only in their encoding.
    seen: FxHashSet<Term>,
    rng: fastrand::Rng,
}

impl Bench {
    fn new(seed: u64) -> Self {
        extern "C-unwind" fn nothing() {}
        let image = Rc::new(Image::capture_entry(nothing, env!("CARGO_MANIFEST_DIR")).unwrap());
        let code = Code::new(Rc::clone(&image), Default::default(), Box::new(|_| false), false);
        let solver = Solver::new(&Config::default(), Instant::now());
        let mut m = Machine::new(image, solver, code, (Addr(0), 0), Addr(0)).unwrap();
        let bits = usize::from(Slot::flag(Flag::Overflow).0)..=Slot::DIRECTION.index();
        let variables = (0..Slot::REGISTERS + WINDOW / 8)
            .map(|at| m.terms.new_var(if bits.contains(&at) { Width::BOOL } else { Width::W64 }))
            .collect();
        let (empty, rng) = (m.leave(), fastrand::Rng::with_seed(seed));
        Self { m, empty, variables, seen: FxHashSet::default(), rng }
    }

    fn prepare(&mut self, trial: &Trial, mode: Mode) {
        let (m, mut model) = (&mut self.m, Model::default());
        m.enter(self.empty.clone(), super::Mode::Symbolic);
        let words = trial.before.memory.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it));
        for (at, number) in trial.before.slots.into_iter().chain(words).enumerate() {
            let word = at.checked_sub(Slot::REGISTERS);
            let is_symbolic = (word.is_some() || trial.may_be_symbolic(Slot(at as u16)))
                && mode != Mode::Concrete
                && (mode != Mode::Mixed || self.rng.bool());
            let variable = self.variables[at];
            model.set(m.terms.as_var(variable).unwrap(), number);
            let value = if is_symbolic { Value::Term(variable) } else { Value::Known(number) };
            match word {
                Some(word) => {
                    m.store(trial.window.offset(8 * word as u64), Width::W64, value).unwrap()
                }
                None => m.set(Slot(at as u16), value),
            }
        }
        let always = m.terms.truth(true);
        m.solver.add(&mut m.terms, &mut m.state.path, always, Some(model));
        m.jump(trial.before.pc);
    }

    fn evaluate(&mut self, value: Value, mode: Mode) -> u64 {
        let Machine { terms, state, .. } = &self.m;
        match value {
            Value::Term(it)
                if mode == Mode::Z3 && terms.as_var(it).is_none() && self.seen.insert(it) =>
            {
                evaluate_with_z3(terms, it, state.path.model()).expect("Z3 evaluates every term")
            }
            _ => self.m.example(value),
        }
    }

    /// How the engine's result differs from the processor's, if it does.
    fn mismatch(&mut self, trial: &Trial, mode: Mode) -> Option<String> {
        self.prepare(trial, mode);
        loop {
            let pc = self.m.state.pc;
            if self.m.code.lifted(pc).is_none() {
                self.m.code.add(trial.lift(pc));
            }
            match self.m.run(self.m.steps + 1, usize::MAX) {
                Stop::Paused | Stop::Watched => {}
                Stop::Branch { cond, then, otherwise } => {
                    let is_taken = self.evaluate(Value::Term(cond), mode) != 0;
                    self.m.jump(if is_taken { then } else { otherwise });
                }
                Stop::Decide(term) | Stop::Choose(term, _) => {
                    let answer = self.evaluate(Value::Term(term), mode);
                    self.m.state.answers.push((term, answer));
                    continue;
                }
                Stop::Fault(fault) => {
                    return trial.mismatch(None).map(|text| format!("{text} ({})", fault.message));
                }
                // The engine declines to change how floats round.
                Stop::Unsupported(what) if what.contains("floating-point mode") => return None,
                stop => {
                    return Some(format!(
                        "{:?} stopped with {stop:?}",
                        trial.instructions[0].code()
                    ));
                }
            }
            if trial.ends_at(self.m.state.pc) {
                break;
            }
        }
        // The processor faults on the jump, and the engine on arriving.
        if Width::new(48).signed(self.m.state.pc.0) as u64 != self.m.state.pc.0 {
            return trial.mismatch(None);
        }
        let mut after = Snapshot { pc: self.m.state.pc, ..trial.before };
        for (slot, number) in (0..).zip(&mut after.slots) {
            *number = self.evaluate(self.m.get(Slot(slot)), mode);
        }
        for (at, word) in (0..).step_by(8).zip(after.memory.as_chunks_mut().0) {
            let value = self.m.load(trial.window.offset(at), Width::W64).unwrap();
            *word = self.evaluate(value, mode).to_le_bytes();
        }
        trial.mismatch(Some(&after))
    }
}

fn compare(modes: &[Mode], per_form: usize, sequences: usize) {
    let rounds = std::env::var("SYMX_LIFTER_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for seed in (0..rounds).map(|round| 4 * round + modes[0] as u64) {
        let trials = check::trials(seed, per_form, sequences);
        assert!(trials.len() > 1000 * per_form, "only {} trials", trials.len());
        let mut bench = Bench::new(seed);
        let runs = trials.iter().flat_map(|trial| modes.iter().map(move |&mode| (trial, mode)));
        let mut found: Vec<_> =
            runs.filter_map(|(trial, mode)| bench.mismatch(trial, mode)).collect();
        // One of each form is enough.
        found.dedup_by(|a, b| a.split(']').next() == b.split(']').next());
        let first = found[..found.len().min(40)].join("\n");
        assert!(found.is_empty(), "{} mismatches with seed {seed}:\n{first}", found.len());
    }
}

#[test]
fn numbers_are_as_on_the_processor() {
    compare(&[Mode::Concrete], 12, 2000);
}

#[test]
fn terms_are_as_on_the_processor() {
    compare(&[Mode::Symbolic, Mode::Mixed], 4, 1000);
}

#[test]
fn z3_agrees_with_the_processor() {
    compare(&[Mode::Z3], 1, 0);
}
