//! Which of the user's code an exploration reaches, and a few passing inputs that reach it again.
//!
//! While coverage is wanted the machine runs one block at a time. The first state to meet a *goal*, a
//! block or a side of a branch, offers its model as a witness there and then, since a later merge
//! would drop that model. A witness counts only if it passes natively. If it does not, because of an
//! assumption further on for one, the state *owes* the goal. The debt follows it through merges as
//! a condition, which the solver turns into an input when the state reaches the end of the test.

mod goals;
mod steps;

pub use goals::{Goal, GoalSet, Goals};

use super::{Executor, Info, Ledger, Purpose, Run, Task};
use crate::expr::{Model, Term, Terms};
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Machine, Stop};
use crate::native::{End, Runner};
use crate::outcome::{Step, StepKind, Tape};
use crate::solver::{Answer, Effort};
use crate::tuning::exec::{ALL_TRIES, EARLY_TRIES};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;
use steps::{Position, Steps};

/// What all paths have shown so far.
pub struct Recorder {
    runner: Rc<Runner>,
    goals: Goals,
    /// For each goal that exploring has met, how many witnesses have failed.
    tries: FxHashMap<Goal, u8>,
    witnessed: GoalSet,
    /// The inputs that pass, each with the goals that it was taken for.
    witnesses: Vec<(Tape, GoalSet)>,
    /// Each input that has been run, with its place in `witnesses` if it passed.
    checked: FxHashMap<Tape, Option<usize>>,
    mode: Mode,
    /// The goals that the test's set-up meets, and so every input does.
    of_set_up: GoalSet,
    steps: Steps,
}

/// What is done with the goals that the running task meets.
#[derive(Default)]
enum Mode {
    #[default]
    Witness,
    /// A concrete run collects them.
    Trace(GoalSet),
    Ignore,
}

/// Goals on a path that lack a witness, each with the inputs that met it, if not all did.
type Debts = Rc<BTreeMap<Goal, Option<Term>>>;

/// The part that belongs to one task.
#[derive(Clone, Default)]
pub struct Trail {
    /// The block that the task has left, until its arrival at the next one is noted.
    left: Option<Addr>,
    /// The script's instruction that was noted last.
    instruction: Option<usize>,
    debts: Debts,
    position: Position,
}

impl Trail {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { debts, left: _, instruction: _, position: _ } = self;
        debts.values().flatten().for_each(|&term| visit(term));
    }
}

impl Recorder {
    pub(super) fn new(runner: &Rc<Runner>) -> Self {
        Self {
            runner: Rc::clone(runner),
            goals: Goals::default(),
            tries: FxHashMap::default(),
            witnessed: GoalSet::default(),
            witnesses: Vec::new(),
            checked: FxHashMap::default(),
            mode: Mode::default(),
            of_set_up: GoalSet::default(),
            steps: Steps::default(),
        }
    }

    /// Notes that all the goals so far were met by the test's set-up.
    pub(super) fn end_set_up(&mut self) {
        self.of_set_up = self.explored();
    }

    /// Hears what the next task is run for.
    pub(super) fn begin(&mut self, purpose: Purpose) {
        self.mode = match purpose {
            Purpose::Search | Purpose::Merge { .. } => Mode::Witness,
            Purpose::Trace => Mode::Trace(self.of_set_up.clone()),
            Purpose::Confirm | Purpose::Describe => Mode::Ignore,
        };
    }

    pub fn goals(&self) -> &Goals {
        &self.goals
    }

    /// The goals that exploring has met, with a witness or without.
    pub fn explored(&self) -> GoalSet {
        self.tries.keys().copied().collect()
    }

    /// The inputs that pass, each with the goals that it was taken for.
    pub fn witnesses(&self) -> &[(Tape, GoalSet)] {
        &self.witnesses
    }

    pub fn native_runs(&self) -> u64 {
        self.checked.len() as u64
    }

    pub fn steps(&self, image: &Image) -> Vec<Step> {
        self.steps.finish(image)
    }

    fn wants(&self, goal: Goal, most_tries: u8) -> bool {
        !self.witnessed.contains(&goal) && self.tries.get(&goal).is_none_or(|&n| n < most_tries)
    }

    /// Notes the goals that a task meets on entering the block at `pc`.
    fn arrive(&mut self, m: &mut Machine, info: &mut Info, pc: Addr, model: &Model) {
        let now = info.local.script.location.as_ref().map(|instruction| instruction.index);
        let from = std::mem::replace(&mut info.trail.instruction, now);
        let step = now.filter(|_| now != from).map(|to| Goal::Script { from, to });
        let left = info.trail.left.take();
        let met = self.goals.on_entering(m, left, pc, now.is_some());
        for goal in met.into_iter().flatten().chain(step) {
            match &mut self.mode {
                Mode::Trace(traced) => _ = traced.insert(goal),
                Mode::Ignore => {}
                Mode::Witness => self.witness_or_owe(m, info, goal, model),
            }
        }
    }

    fn witness_or_owe(&mut self, m: &Machine, info: &mut Info, goal: Goal, model: &Model) {
        let is_new_here = info.trail.debts.get(&goal) != Some(&None);
        if self.wants(goal, ALL_TRIES)
            && is_new_here
            && !(self.wants(goal, EARLY_TRIES) && self.offer(m, goal, info, model))
        {
            Rc::make_mut(&mut info.trail.debts).insert(goal, None);
        }
    }

    /// Makes the model's input the goal's witness, if it passes.
    fn offer(&mut self, m: &Machine, goal: Goal, info: &Info, model: &Model) -> bool {
        let tape = info.local.inputs.tape(&m.terms, model);
        let Self { runner, checked, witnesses, witnessed, tries, .. } = self;
        let place = *checked.entry(tape).or_insert_with_key(|tape| {
            let run = runner.run(tape, false);
            (run.end == End::Passed).then(|| {
                witnesses.push((run.tape, GoalSet::new()));
                witnesses.len() - 1
            })
        });
        *tries.entry(goal).or_default() += u8::from(place.is_none());
        if let Some(place) = place {
            witnesses[place].1.insert(goal);
            witnessed.insert(goal);
        }
        place.is_some()
    }

    fn merged_debts(&self, terms: &mut Terms, [ours, theirs]: [&Debts; 2], guard: Term) -> Debts {
        if Rc::ptr_eq(ours, theirs) {
            return Rc::clone(ours);
        }
        let (always, never) = (terms.truth(true), terms.truth(false));
        let open = ours.keys().chain(theirs.keys()).filter(|&&goal| self.wants(goal, ALL_TRIES));
        let merged = open.map(|goal| {
            let [here, there] = [ours, theirs]
                .map(|debts| debts.get(goal).map_or(never, |cond| cond.unwrap_or(always)));
            (*goal, Some(terms.ite(guard, here, there)).filter(|&cond| cond != always))
        });
        Rc::new(merged.collect())
    }
}

impl Run<'_> {
    /// Stands in for `Machine::run`, and notes where the state goes.
    pub(super) fn run_covering(&mut self, until: u64, watch: usize) -> Stop {
        let (Executor { m, coverage, .. }, info) = (&mut *self.exec, &mut self.info);
        loop {
            let pc = m.state.pc;
            if let Some(recorder) = coverage.as_mut().filter(|_| m.state.resume.is_none()) {
                let model = m.state.path.model().clone();
                recorder.arrive(m, info, pc, &model);
            }
            let stop = crate::world::run(m, &mut info.local, m.steps + 1, watch);
            info.trail.left = Some(pc);
            if !matches!(stop, Stop::Paused) || m.steps >= until {
                return stop;
            }
        }
    }

    /// Notes why the task has stopped. Whoever deals with a stop calls this first.
    pub fn cover_stop(&mut self, stop: &Stop) {
        let Executor { m, coverage: Some(recorder), .. } = &mut *self.exec else { return };
        let (steps, position) = (&mut recorder.steps, &mut self.info.trail.position);
        match stop {
            Stop::Branch { .. } | Stop::Decide(_) | Stop::Choose(..) => {
                steps.question(position, self.info.depth, || m.backtrace());
            }
            Stop::Fault(_) | Stop::Unsupported(_) => {
                steps.end(StepKind::Stop, position, || m.backtrace());
            }
            Stop::Finished => {
                steps.end(StepKind::End, position, Vec::new);
                self.pay_debts();
            }
            _ => {}
        }
    }

    fn pay_debts(&mut self) {
        let (exec, info) = (&mut *self.exec, &self.info);
        let path = exec.m.state.path.clone();
        for (&goal, &cond) in info.trail.debts.iter() {
            let cond = cond.unwrap_or_else(|| exec.m.terms.truth(true));
            if exec.coverage.as_ref().is_some_and(|recorder| recorder.wants(goal, ALL_TRIES))
                && let Answer::Sat(model) =
                    exec.ask(self.ledger, (&path, cond), Effort::Brief, info.context)
                && let Some(recorder) = &mut exec.coverage
            {
                recorder.offer(&exec.m, goal, info, &model);
            }
        }
    }
}

impl Executor {
    pub fn coverage(&self) -> Option<&Recorder> {
        self.coverage.as_ref()
    }

    /// The goals that an input meets, if it passes.
    pub fn trace(&mut self, tape: Tape) -> Option<GoalSet> {
        let ended = self
            .start_on(tape, Purpose::Trace, &mut Ledger::default())
            .follow_to_end(u64::MAX, &mut Vec::new());
        match (ended, &self.coverage.as_ref()?.mode) {
            (Ok(None), Mode::Trace(goals)) => Some(goals.clone()),
            _ => None,
        }
    }

    /// Call this just before `ours` takes in `theirs`, while each still has its own model.
    /// `guard` holds for the inputs of `ours`.
    pub fn cover_merge(&mut self, ours: &mut Task, theirs: &mut Task, guard: Term) {
        let Self { m, coverage: Some(recorder), .. } = self else { return };
        for Task { state, info } in [&mut *ours, &mut *theirs] {
            if state.resume.is_none() {
                recorder.arrive(m, info, state.pc, state.path.model());
            }
        }
        let Task { state, info } = ours;
        let debts = [&info.trail.debts, &theirs.info.trail.debts];
        info.trail.debts = recorder.merged_debts(&mut m.terms, debts, guard);
        let calls = state.frames.iter().rev().map(|frame| frame.returns_to);
        let stack = || std::iter::once(state.pc).chain(calls).collect();
        recorder.steps.merge(&mut info.trail.position, theirs.info.trail.position, stack);
    }
}
