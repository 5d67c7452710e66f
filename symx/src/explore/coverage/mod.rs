//! Which of the user's code an exploration reaches, and a few passing inputs that reach it again.
//!
//! While coverage is wanted the machine runs one block at a time. The first state to meet a *goal*, a
//! block or a side of a branch, offers its model as a witness there and then, since a later merge
//! would drop that model. A witness counts only if it passes natively. If it does not, because of an
//! assumption further on for one, the state *owes* the goal. The debt follows it through merges as
//! a condition, which the solver turns into an input when the state reaches the end of the test.

mod cases;
mod goals;
mod labels;
mod lines;
mod steps;

use super::engine::Engine;
use super::task::{Info, Task};
use crate::expr::{Model, Term};
use crate::image::{End, Tape};
use crate::ir::Addr;
use crate::machine::Stop;
use crate::outcome::{Coverage, Outcome, StepKind};
use crate::solver::{Answer, Effort};
use goals::{Goal, GoalSet, Goals};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;
use steps::{Position, Steps};

/// How many witnesses are tried for one goal as it is met, and how many more at the ends of paths.
const EARLY_TRIES: u8 = 3;
const ALL_TRIES: u8 = 12;

/// What all paths have shown so far.
#[derive(Default)]
pub struct Recorder {
    goals: Goals,
    /// For each goal that exploring has met, how many witnesses have failed.
    tries: FxHashMap<Goal, u8>,
    witnessed: GoalSet,
    /// The inputs that pass, each with the goals that it was taken for.
    witnesses: Vec<(Tape, GoalSet)>,
    /// Each input that has been run, with its place in `witnesses` if it passed.
    checked: FxHashMap<Tape, Option<usize>>,
    /// The goals of the concrete run that is being traced, if one is.
    traced: Option<GoalSet>,
    /// The goals that the test's set-up meets, and so every input does.
    of_set_up: GoalSet,
    steps: Steps,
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
        self.debts.values().flatten().for_each(|&term| visit(term));
    }
}

impl Recorder {
    /// Notes that all the goals so far were met by the test's set-up.
    pub fn end_set_up(&mut self) {
        self.of_set_up = self.tries.keys().copied().collect();
    }

    /// Whether a concrete run is being made only to learn its goals.
    pub fn is_tracing(&self) -> bool {
        self.traced.is_some()
    }

    fn wants(&self, goal: Goal, most_tries: u8) -> bool {
        !self.witnessed.contains(&goal) && self.tries.get(&goal).is_none_or(|&n| n < most_tries)
    }
}

impl Engine<'_> {
    /// Stands in for `Machine::run`, and notes where the state goes.
    pub(super) fn run_covering(&mut self, info: &mut Info, until: u64, watch: usize) -> Stop {
        loop {
            let pc = self.m.state.pc;
            if self.m.state.resume.is_none() {
                let model = self.m.state.path.model().clone();
                self.arrive(info, pc, &model);
            }
            let next = self.m.steps + 1;
            let stop = crate::world::run(&mut self.m, &mut info.local, next, watch);
            info.trail.left = Some(pc);
            if !matches!(stop, Stop::Paused) || self.m.steps >= until {
                return stop;
            }
        }
    }

    /// Notes the goals that a task meets on entering the block at `pc`.
    fn arrive(&mut self, info: &mut Info, pc: Addr, model: &Model) {
        let now = info.local.script.location.as_ref().map(|instruction| instruction.index);
        let from = std::mem::replace(&mut info.trail.instruction, now);
        let step = now.filter(|_| now != from).map(|to| Goal::Script { from, to });
        let left = info.trail.left.take();
        let met = self.coverage.goals.on_entering(&mut self.m, left, pc, now.is_some());
        for goal in met.into_iter().flatten().chain(step) {
            if self.world.confirming {
                self.coverage.traced.iter_mut().for_each(|traced| _ = traced.insert(goal));
            } else if self.coverage.wants(goal, ALL_TRIES) {
                let is_new_here = info.trail.debts.get(&goal) != Some(&None);
                if is_new_here
                    && !(self.coverage.wants(goal, EARLY_TRIES) && self.offer(goal, info, model))
                {
                    Rc::make_mut(&mut info.trail.debts).insert(goal, None);
                }
            }
        }
    }

    /// Makes the model's input the goal's witness, if it passes.
    fn offer(&mut self, goal: Goal, info: &Info, model: &Model) -> bool {
        let tape = info.local.inputs.tape(&self.m.terms, model);
        let Recorder { checked, witnesses, witnessed, tries, .. } = &mut self.coverage;
        let place = *checked.entry(tape).or_insert_with_key(|tape| {
            self.stats.native_runs += 1;
            let run = self.m.image.run(tape, false);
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

    /// Notes why the running state has stopped.
    pub(super) fn cover_stop(&mut self, info: &mut Info, stop: &Stop) {
        if !self.config.coverage {
            return;
        }
        let (steps, position) = (&mut self.coverage.steps, &mut info.trail.position);
        match stop {
            Stop::Branch { .. } | Stop::Decide(_) | Stop::Choose(..) => {
                steps.question(position, info.depth, || self.m.backtrace());
            }
            Stop::Fault(_) | Stop::Unsupported(_) => {
                steps.end(StepKind::Stop, position, || self.m.backtrace())
            }
            Stop::Finished => {
                steps.end(StepKind::End, position, Vec::new);
                self.pay_debts(info);
            }
            _ => {}
        }
    }

    fn pay_debts(&mut self, info: &Info) {
        let path = self.m.state.path.clone();
        for (&goal, &cond) in info.trail.debts.iter() {
            if self.coverage.wants(goal, ALL_TRIES) {
                let cond = cond.unwrap_or_else(|| self.m.terms.truth(true));
                if let Answer::Sat(model) = self.ask(&path, cond, Effort::Brief, info.context) {
                    self.offer(goal, info, &model);
                }
            }
        }
    }

    /// Call this just before `ours` takes in `theirs`, while each still has its own model.
    /// `guard` holds for the inputs of `ours`.
    pub(super) fn cover_merge(&mut self, ours: &mut Task, theirs: &mut Task, guard: Term) {
        if !self.config.coverage {
            return;
        }
        for Task { state, info } in [&mut *ours, &mut *theirs] {
            if state.resume.is_none() {
                self.arrive(info, state.pc, state.path.model());
            }
        }
        let Task { state, info } = ours;
        info.trail.debts = self.merged_debts(&info.trail.debts, &theirs.info.trail.debts, guard);
        let calls = state.frames.iter().rev().map(|frame| frame.returns_to);
        let stack = || std::iter::once(state.pc).chain(calls).collect();
        self.coverage.steps.merge(&mut info.trail.position, theirs.info.trail.position, stack);
    }

    fn merged_debts(&mut self, ours: &Debts, theirs: &Debts, guard: Term) -> Debts {
        if Rc::ptr_eq(ours, theirs) {
            return Rc::clone(ours);
        }
        let terms = &mut self.m.terms;
        let (always, never) = (terms.truth(true), terms.truth(false));
        let open =
            ours.keys().chain(theirs.keys()).filter(|&&goal| self.coverage.wants(goal, ALL_TRIES));
        let merged = open.map(|goal| {
            let [here, there] = [ours, theirs]
                .map(|debts| debts.get(goal).map_or(never, |cond| cond.unwrap_or(always)));
            (*goal, Some(terms.ite(guard, here, there)).filter(|&cond| cond != always))
        });
        Rc::new(merged.collect())
    }

    /// Fills in the outcome's `cover!` inputs, and its coverage if that is wanted. The running state
    /// is lost.
    pub(super) fn finish_coverage(&mut self, outcome: &mut Outcome) {
        let labels = self.covered_labels();
        if self.config.coverage {
            let image = Rc::clone(&self.m.image);
            let (mut cases, met): (Vec<_>, Vec<_>) = self.choose_cases().into_iter().unzip();
            cases
                .extend(labels.iter().filter(|label| label.passes).map(|label| label.case.clone()));
            let explored = self.coverage.tries.keys().copied().collect();
            let mut lines = lines::collect(&image, &self.coverage.goals, &explored, &met);
            lines.extend(lines::of_script(&self.world.script, &met));
            let steps = self.coverage.steps.finish(&image);
            outcome.coverage = Some(Coverage { cases, lines, steps });
        }
        outcome.covered = labels.into_iter().map(|label| (label.text, label.case)).collect();
    }
}
