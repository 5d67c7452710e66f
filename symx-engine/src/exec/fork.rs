//! Splits the running state's inputs. It keeps the side that its model takes, which costs no query.

use super::{Pending, Purpose, Run, Task};
use crate::expr::{BinOp, Model, Term};
use crate::ir::Addr;
use crate::machine::{Need, Value};
use crate::outcome::ReasonKind;
use crate::solver::{Answer, Effort};
use crate::tuning::exec::{CONTEXT_FRAMES, FORKED_AT_ONCE, NOTABLE_QUERY};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Instant;

impl Run<'_> {
    /// Goes where the model does. With `eager`, Z3 is asked at once about the other side.
    pub fn branch(&mut self, cond: Term, [then, otherwise]: [Addr; 2], eager: bool) {
        let (holds, other) = self.sides(cond);
        let (taken, skipped) = if holds == cond { (then, otherwise) } else { (otherwise, then) };
        if let Some(task) = self.fork_off(other, eager) {
            task.state.pc = skipped;
            task.state.resume = None;
            task.state.answers.clear();
            task.info.pending.iter_mut().for_each(|pending| pending.is_of_branch = true);
            task.info.turns.take(task.info.context, skipped.0);
            self.info.turns.take(self.info.context, taken.0);
            self.constrain(holds);
        } else if !eager {
            self.exec.leads.note_blocked(&mut self.exec.m, &self.info, other, skipped);
        }
        self.exec.m.jump(taken);
    }

    /// Goes where the model does, and drops the other side unasked. No proof can rest on such a run.
    pub fn branch_alone(&mut self, cond: Term, [then, otherwise]: [Addr; 2]) {
        let (holds, _) = self.sides(cond);
        self.constrain(holds);
        self.exec.m.jump(if holds == cond { then } else { otherwise });
    }

    pub(super) fn decide(&mut self, cond: Term) {
        self.exec.leads.note_question(&self.exec.m, &self.info, cond);
        let (holds, other) = self.sides(cond);
        let answer = u64::from(holds == cond);
        if let Some(task) = self.fork_off(other, self.is_eager()) {
            task.state.answers.push((cond, 1 - answer));
            self.constrain(holds);
        }
        self.exec.m.state.answers.push((cond, answer));
    }

    /// Forks on `bit`, and puts its value in its place throughout both states.
    pub fn split(&mut self, bit: Term) {
        let before = self.forks.len();
        self.decide(bit);
        let value = self.exec.m.example(Value::Term(bit));
        for task in &mut self.forks[before..] {
            // The paths that were counted into the state are shared out, not doubled.
            self.info.merged_paths = ((self.info.merged_paths - 1.0) / 2.0).max(0.0);
            task.info.merged_paths = self.info.merged_paths;
            task.info.fixed.push((bit, 1 - value));
        }
        self.exec.m.specialize(&[(bit, value)]);
    }

    /// Fixes `term` to its value in the model. Its other values become tasks.
    pub(super) fn choose(&mut self, term: Term, need: Need) {
        let value = self.exec.m.example(Value::Term(term));
        if need == Need::Foreign && self.exec.is_unconstrained() {
            let stack: Rc<[Addr]> = self.exec.m.backtrace().into();
            self.ledger.drop_inputs(ReasonKind::Concretized, self.exec.boundary(&stack), stack);
            return self.exec.m.state.answers.push((term, value));
        }
        self.exec.leads.note_question(&self.exec.m, &self.info, term);
        let before = self.forks.len();
        let listed = self.exec.m.solver.values(
            &mut self.exec.m.terms,
            &self.exec.m.state.path,
            term,
            FORKED_AT_ONCE,
        );
        let mut is_eager = self.is_eager() && need == Need::Exact;
        match listed {
            Some(values) => {
                // Pushed last, the smallest is the first that a depth-first search takes.
                for other in values.into_iter().rev().filter(|&other| other != value) {
                    let equal = self.compare(BinOp::Eq, term, other);
                    if let Some(task) = self.fork_off(equal, is_eager) {
                        // The other values are likely to be as hard, and nothing else runs meanwhile.
                        is_eager &= task.info.pending.is_none();
                        task.state.answers.push((term, other));
                        task.info.fixed.push((term, other));
                        task.info.local.inputs.note_least(term, other);
                        task.info.turns.take(task.info.context, other);
                    }
                }
            }
            None => {
                let at_most = self.compare(BinOp::Ule, term, value);
                let above = (self.exec.m.terms.not(at_most), value.saturating_add(1));
                for (cond, least) in [above, (self.compare(BinOp::Ult, term, value), 0)] {
                    if let Some(task) = self.fork_off(cond, is_eager) {
                        task.info.local.inputs.note_least(term, least);
                    }
                }
            }
        }
        if self.forks.len() > before {
            let equal = self.compare(BinOp::Eq, term, value);
            self.constrain(equal);
            if need == Need::Foreign {
                self.mark_concretized(before);
            }
        }
        self.exec.m.state.answers.push((term, value));
        self.exec.m.specialize(&[(term, value)]);
    }

    fn mark_concretized(&mut self, first: usize) {
        let stack: Rc<[Addr]> = self.exec.m.backtrace().into();
        self.ledger.work.charge(self.info.context, |cost| cost.concretizations += 1);
        let always = self.exec.m.terms.truth(true);
        for task in &mut self.forks[first..] {
            let settled = Pending::new(always, 0);
            task.info.pending.get_or_insert(settled).concretized = Some(Rc::clone(&stack));
        }
    }

    /// Keeps the inputs that satisfy `cond`. Gives false if the running state is over.
    pub(super) fn assume(&mut self, cond: Term) -> bool {
        self.info.assumptions += u32::from(self.exec.m.terms.as_const(cond).is_none());
        if self.sides(cond).0 == cond {
            self.constrain(cond);
            return true;
        }
        match self.ask_briefly(cond) {
            Answer::Sat(model) => {
                self.exec.m.solver.add(
                    &mut self.exec.m.terms,
                    &mut self.exec.m.state.path,
                    cond,
                    Some(model),
                );
                self.info.stem.edge = Some(cond);
                true
            }
            Answer::Unsat => false,
            Answer::Unknown => {
                self.info.pending = Some(Pending::new(cond, 1));
                let task =
                    Task { state: self.exec.m.leave(), info: std::mem::take(&mut self.info) };
                self.forks.push(Box::new(task));
                false
            }
        }
    }

    /// Leaves the inputs for which `escape` holds to another task. Gives false, having done nothing,
    /// if the model is one of them.
    pub fn set_aside(&mut self, escape: Term) -> bool {
        let (holds, _) = self.sides(escape);
        let is_empty = self.exec.m.terms.as_const(escape) == Some(0);
        if holds != escape && !is_empty && self.fork_off(escape, false).is_some() {
            self.constrain(holds);
        }
        holds != escape
    }

    /// The form of `cond` that the model satisfies, and the other.
    pub(super) fn sides(&mut self, cond: Term) -> (Term, Term) {
        let negated = self.exec.m.terms.not(cond);
        if self.exec.m.example(Value::Term(cond)) != 0 { (cond, negated) } else { (negated, cond) }
    }

    pub(super) fn compare(&mut self, op: BinOp, term: Term, value: u64) -> Term {
        let value = self.exec.m.terms.constant(self.exec.m.terms.width(term), value);
        self.exec.m.terms.bin(op, term, value)
    }

    /// Adds a condition that the model satisfies.
    pub(super) fn constrain(&mut self, cond: Term) {
        self.exec.m.solver.add(&mut self.exec.m.terms, &mut self.exec.m.state.path, cond, None);
        self.info.stem.edge = Some(cond);
        self.info.fixed.extend(self.exec.selected(&self.exec.m.state.path, cond));
    }

    /// Spawns a copy of the running task for the inputs where `cond` holds, unless there are none.
    fn fork_off(&mut self, cond: Term, eager: bool) -> Option<&mut Task> {
        let answer = match self.ask_cheaply(cond) {
            Answer::Unsat => return None,
            Answer::Unknown if eager => {
                self.hard_conditions.push(cond);
                self.ask_briefly(cond)
            }
            answer => {
                self.note_context();
                answer
            }
        };
        let model: Option<Model> = match answer {
            Answer::Unsat => return None,
            Answer::Sat(model) => Some(model),
            Answer::Unknown => None,
        };
        self.info.depth += 1;
        let mut task = Box::new(Task { state: self.exec.m.fork(), info: self.info.clone() });
        match model {
            Some(model) => self.exec.accept(self.ledger, &mut task, cond, model),
            None => task.info.pending = Some(Pending::new(cond, eager.into())),
        }
        self.forks.push(task);
        self.forks.last_mut().map(|task| &mut **task)
    }

    fn ask_cheaply(&mut self, cond: Term) -> Answer {
        let (m, began) = (&mut self.exec.m, Instant::now());
        let answer = m.solver.check(&mut m.terms, &m.state.path, cond, Effort::Cheap);
        let spent = began.elapsed();
        if spent >= NOTABLE_QUERY {
            let context = self.context_here();
            self.ledger.work.charge(context, |cost| cost.solver_us += spent.as_micros() as u64);
        }
        answer
    }

    fn ask_briefly(&mut self, cond: Term) -> Answer {
        self.note_context();
        let path = self.exec.m.state.path.clone();
        self.exec.ask(self.ledger, (&path, cond), Effort::Brief, self.info.context)
    }

    fn is_eager(&self) -> bool {
        matches!(self.purpose, Purpose::Merge { .. })
    }

    fn note_context(&mut self) {
        self.info.context = self.context_here();
    }

    /// A hash of the call stack, under which its costs are counted from now on.
    fn context_here(&mut self) -> u64 {
        let mut hasher = rustc_hash::FxBuildHasher.build_hasher();
        self.exec.m.state.pc.hash(&mut hasher);
        self.exec
            .m
            .state
            .frames
            .iter()
            .rev()
            .take(CONTEXT_FRAMES)
            .for_each(|frame| frame.returns_to.hash(&mut hasher));
        let context = hasher.finish();
        // Unlike a backtrace, this leaves the state as it is, however long a query took.
        let state = &self.exec.m.state;
        let calls = state.frames.iter().rev().map(|frame| frame.returns_to);
        let (code, resume) = (&self.exec.m.code, state.resume);
        self.ledger.work.meet(context, || {
            let place = resume.and_then(|at| Some(code.lifted(state.pc)?.addr_of(at as usize)));
            let here = place.unwrap_or(state.pc);
            [here].into_iter().chain(calls).take(2 * CONTEXT_FRAMES).collect()
        });
        context
    }
}
