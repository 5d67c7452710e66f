//! Splits the running state's inputs. It keeps the side that its model takes, which costs no query.

use super::engine::Engine;
use super::task::{Info, Pending, Task};
use crate::config::Ffi;
use crate::expr::{BinOp, Model, Term};
use crate::ir::Addr;
use crate::machine::{Need, Value};
use crate::outcome::ReasonKind;
use crate::solver::{Answer, Effort, Path};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// A term with at most this many values forks on all of them at once.
const FORKED_AT_ONCE: usize = 64;

impl Engine<'_> {
    pub fn branch(
        &mut self,
        info: &mut Info,
        cond: Term,
        [then, otherwise]: [Addr; 2],
        eager: bool,
    ) {
        let (holds, other) = self.sides(cond);
        let (taken, skipped) = if holds == cond { (then, otherwise) } else { (otherwise, then) };
        if let Some(task) = self.fork_off(info, other, eager) {
            (task.state.pc, task.state.resume) = (skipped, None);
            task.state.answers.clear();
            task.info.turns.take(info.context, skipped.0);
            info.turns.take(info.context, taken.0);
            self.constrain(holds);
        } else if !eager {
            self.note_blocked(info, other, skipped);
        }
        self.m.jump(taken);
    }

    pub fn decide(&mut self, info: &mut Info, cond: Term) {
        self.suspect_hash(info, cond);
        let (holds, other) = self.sides(cond);
        let answer = u64::from(holds == cond);
        if let Some(task) = self.fork_off(info, other, self.merging) {
            task.state.answers.push((cond, 1 - answer));
            self.constrain(holds);
        }
        self.m.state.answers.push((cond, answer));
    }

    /// Fixes `term` to its value in the model. Its other values become tasks.
    pub fn choose(&mut self, info: &mut Info, term: Term, need: Need) {
        let value = self.m.example(Value::Term(term));
        if need == Need::Foreign && self.ffi == Ffi::Unconstrained {
            let stack: Rc<[Addr]> = self.m.backtrace().into();
            self.findings.dropped(ReasonKind::Concretized, self.boundary(&stack), stack);
            return self.m.state.answers.push((term, value));
        }
        self.suspect_hash(info, term);
        let before = self.spawned.len();
        let listed =
            self.m.solver.values(&mut self.m.terms, &self.m.state.path, term, FORKED_AT_ONCE);
        match listed {
            Some(values) => {
                // Pushed last, the smallest is the first that a depth-first search takes.
                for other in values.into_iter().rev().filter(|&other| other != value) {
                    let equal = self.compare(BinOp::Eq, term, other);
                    if let Some(task) =
                        self.fork_off(info, equal, self.merging && need == Need::Exact)
                    {
                        task.state.answers.push((term, other));
                        task.info.fixed.push((term, other));
                        task.info.turns.take(info.context, other);
                    }
                }
            }
            None => {
                let at_most = self.compare(BinOp::Ule, term, value);
                for cond in [self.m.terms.not(at_most), self.compare(BinOp::Ult, term, value)] {
                    self.fork_off(info, cond, self.merging && need == Need::Exact);
                }
            }
        }
        if self.spawned.len() > before {
            let equal = self.compare(BinOp::Eq, term, value);
            self.constrain(equal);
            if need == Need::Foreign {
                self.mark_concretized(info, before);
            }
        }
        self.m.state.answers.push((term, value));
        self.m.specialize(&[(term, value)]);
    }

    fn mark_concretized(&mut self, info: &Info, first: usize) {
        let stack: Rc<[Addr]> = self.m.backtrace().into();
        self.findings.charge(info.context, |cost| cost.concretizations += 1);
        let always = self.m.terms.truth(true);
        for task in &mut self.spawned[first..] {
            let settled = Pending { cond: always, attempts: 0, concretized: None };
            task.info.pending.get_or_insert(settled).concretized = Some(Rc::clone(&stack));
        }
    }

    /// The name of the function through which the test's own code was left.
    pub fn boundary(&self, stack: &[Addr]) -> String {
        let image = &self.m.image;
        let is_library = |addr: &&Addr| {
            image.region(**addr).is_some_and(|r| r.object != crate::image::Object::Main)
        };
        let outermost = stack.iter().take_while(is_library).last().or(stack.first());
        let name =
            outermost.and_then(|&addr| image.import(addr).or_else(|| image.symbols().name(addr)));
        name.unwrap_or_else(|| "a shared library".to_owned())
    }

    /// Keeps the inputs that satisfy `cond`. Gives false if the running state is over.
    pub fn assume(&mut self, info: &mut Info, cond: Term) -> bool {
        info.assumptions += u32::from(self.m.terms.as_const(cond).is_none());
        if self.sides(cond).0 == cond {
            self.constrain(cond);
            return true;
        }
        self.note_context(info);
        let path = self.m.state.path.clone();
        match self.ask(&path, cond, Effort::Brief, info.context) {
            Answer::Sat(model) => {
                self.m.solver.add(&mut self.m.terms, &mut self.m.state.path, cond, Some(model));
                true
            }
            Answer::Unsat => false,
            Answer::Unknown => {
                info.pending = Some(Pending { cond, attempts: 1, concretized: None });
                let task = self.leave(std::mem::take(info));
                self.spawned.push(task);
                false
            }
        }
    }

    /// Leaves the inputs for which `escape` holds to another task. Gives false, having done nothing,
    /// if the model is one of them.
    pub fn set_aside(&mut self, info: &mut Info, escape: Term) -> bool {
        let (holds, _) = self.sides(escape);
        let is_empty = self.m.terms.as_const(escape) == Some(0);
        if holds != escape && !is_empty && self.fork_off(info, escape, false).is_some() {
            self.constrain(holds);
        }
        holds != escape
    }

    /// The form of `cond` that the model satisfies, and the other.
    fn sides(&mut self, cond: Term) -> (Term, Term) {
        let negated = self.m.terms.not(cond);
        if self.m.example(Value::Term(cond)) != 0 { (cond, negated) } else { (negated, cond) }
    }

    fn compare(&mut self, op: BinOp, term: Term, value: u64) -> Term {
        let value = self.m.terms.constant(self.m.terms.width(term), value);
        self.m.terms.bin(op, term, value)
    }

    /// Adds a condition that the model satisfies.
    fn constrain(&mut self, cond: Term) {
        self.m.solver.add(&mut self.m.terms, &mut self.m.state.path, cond, None);
    }

    /// Spawns a copy of the running task for the inputs where `cond` holds, unless there are none.
    fn fork_off(&mut self, info: &mut Info, cond: Term, eager: bool) -> Option<&mut Task> {
        let answer =
            match self.m.solver.check(&mut self.m.terms, &self.m.state.path, cond, Effort::Cheap) {
                Answer::Unsat => return None,
                Answer::Unknown if eager => {
                    self.charge_hard_branch(cond);
                    self.note_context(info);
                    let path = self.m.state.path.clone();
                    self.ask(&path, cond, Effort::Brief, info.context)
                }
                answer => {
                    self.note_context(info);
                    answer
                }
            };
        let model: Option<Model> = match answer {
            Answer::Unsat => return None,
            Answer::Sat(model) => Some(model),
            Answer::Unknown => None,
        };
        info.depth += 1;
        let mut task = Box::new(Task { state: self.m.fork(), info: info.clone() });
        match model {
            Some(model) => self.accept(&mut task, cond, model),
            None => {
                task.info.pending =
                    Some(Pending { cond, attempts: eager.into(), concretized: None })
            }
        }
        self.spawned.push(task);
        self.spawned.last_mut().map(|task| &mut **task)
    }

    /// Completes a fork whose condition turned out to be satisfiable.
    pub fn accept(&mut self, task: &mut Task, cond: Term, model: Model) {
        self.m.solver.add(&mut self.m.terms, &mut task.state.path, cond, Some(model));
        if self.m.terms.as_const(cond).is_none() {
            self.stats.forks += 1;
            self.findings.charge(task.info.context, |cost| cost.forks += 1);
        }
    }

    /// Asks the solver, and charges the time that Z3 takes to a call stack.
    pub fn ask(&mut self, path: &Path, cond: Term, effort: Effort, context: u64) -> Answer {
        let is_optional = self.is_in_encore();
        if is_optional && matches!(effort, Effort::Full(_)) {
            self.failures.encore.end();
            return Answer::Unknown;
        }
        // Even a brief query can take far longer than the whole encore may.
        let effort = if is_optional && !self.budget.is_counted() { Effort::Cheap } else { effort };
        let before = self.m.solver.stats().z3_time;
        let answer = self.m.solver.check(&mut self.m.terms, path, cond, effort);
        let spent = self.m.solver.stats().z3_time - before;
        self.findings.charge(context, |cost| cost.solver_us += spent.as_micros() as u64);
        answer
    }

    fn note_context(&mut self, info: &mut Info) {
        /// Deeper frames than these say little more, and recursion would make hashing slow.
        const FRAMES: usize = 32;
        let mut hasher = rustc_hash::FxBuildHasher.build_hasher();
        self.m.state.pc.hash(&mut hasher);
        self.m
            .state
            .frames
            .iter()
            .rev()
            .take(FRAMES)
            .for_each(|frame| frame.returns_to.hash(&mut hasher));
        info.context = hasher.finish();
        self.findings
            .meet(info.context, || self.m.backtrace().into_iter().take(2 * FRAMES).collect());
    }
}
