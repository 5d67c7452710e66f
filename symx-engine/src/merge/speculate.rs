//! Runs every way through a piece of code without asking which can be taken, and merges them all.
//!
//! The ways share one path condition, and each has a guard of its own. Those that are doomed to
//! panic are not followed: their guards make up an *escape*, on which the result does not hold.
//!
//! The guards of the ways and the escape never overlap, and together they always hold, as each branch
//! splits one guard by a condition and its negation. So `if x < 10 { x + 1 } else { table[x] }` becomes
//! a choice by `x < 10`, with the escape `x >= 10 && x >= table.len()`. A way that no input takes only
//! adds an arm that is never chosen. The inputs on which a check may fail join the escape too, though
//! their way goes on. Anything but plain instructions ends the attempt.

use super::Merger;
use super::queue::{Condition, Member, Queue};
use super::sites::Position;
use crate::exec::{Executor, Info, Task};
use crate::expr::{Support, Term, Terms};
use crate::ir::Addr;
use crate::machine::{Doubts, Machine, Mode, Postponed, Seal, Stop};
use crate::solver::{Answer, Effort};
use crate::tuning::merge::{FORMULA_BRANCHES, FORMULA_STEPS};

/// The branch conditions on one way.
#[derive(Clone, Default)]
struct Guard(Vec<Term>);

fn all(terms: &mut Terms, conditions: &[Term]) -> Term {
    conditions.iter().fold(terms.truth(true), |all, &next| terms.and(all, next))
}

impl Condition for Guard {
    fn unite(exec: &mut Executor, first: &mut Member<Self>, second: &mut Member<Self>) -> Term {
        let (terms, a, b) = (&mut exec.m.terms, &mut first.condition.0, &second.condition.0);
        let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let [own, other] = [&a[shared..], &b[shared..]].map(|rest| all(terms, rest));
        let selector = match (a.get(shared), b.get(shared)) {
            (Some(&a), Some(&b)) if a == terms.not(b) => a,
            _ => own,
        };
        let either = terms.or(own, other);
        a.truncate(shared);
        a.extend((either != terms.truth(true)).then_some(either));
        selector
    }
}

/// All ways, merged.
pub struct Formula {
    pub task: Box<Task>,
    pub escape: Term,
    pub merges: u64,
    /// The checks that sealed code has left to its callers, each with the guard of its way.
    pub postponed: Vec<(Term, Postponed)>,
}

struct Speculation<'a> {
    merger: &'a mut Merger,
    exec: &'a mut Executor,
    queue: Queue<Guard>,
    escape: Term,
    postponed: Vec<(Term, Postponed)>,
    branches: u32,
    until: u64,
}

impl Merger {
    /// Follows both sides of the running state's branch until they meet. The state is lost.
    pub(super) fn speculate_branch(
        &mut self,
        exec: &mut Executor,
        cond: Term,
        targets: [Addr; 2],
    ) -> Option<Formula> {
        let mut run = Speculation::new(self, exec);
        run.branch(Guard::default(), 0.0, cond, targets)?;
        while run.queue.members.len() > 1 {
            // A way that repeats a loop while another has left it may never catch up.
            let repeats = run.queue.members.last()?.task.info.waits_at.is_some();
            if repeats || run.queue.has_converged() {
                return None;
            }
            run.follow(None)?;
        }
        run.finish()
    }

    /// Follows the running state, whose only frame is a new call, until that returns. The state is lost.
    pub(super) fn speculate_call(
        &mut self,
        exec: &mut Executor,
        seal: &mut Seal,
    ) -> Option<Formula> {
        let mut run = Speculation::new(self, exec);
        run.put_back(Guard::default(), 0.0, None);
        while !run.queue.members.last()?.task.state.frames.is_empty() {
            run.follow(Some(seal))?;
        }
        run.finish()
    }
}

impl<'a> Speculation<'a> {
    fn new(merger: &'a mut Merger, exec: &'a mut Executor) -> Self {
        let (escape, until) = (exec.m.terms.truth(false), exec.m.steps + FORMULA_STEPS);
        Self {
            merger,
            exec,
            queue: Queue::of([]),
            escape,
            postponed: Vec::new(),
            branches: 0,
            until,
        }
    }

    fn finish(mut self) -> Option<Formula> {
        let task = self.queue.members.pop().filter(|_| self.queue.members.is_empty())?.task;
        Some(Formula {
            task,
            escape: self.escape,
            merges: self.queue.merges,
            postponed: self.postponed,
        })
    }

    /// Runs the way that is furthest behind until it branches or should give way.
    fn follow(&mut self, mut seal: Option<&mut Seal>) -> Option<()> {
        let Member { task, condition: guard, .. } = self.queue.pop()?;
        let Task { state, info } = *task;
        let position = Position::of(&state, None);
        let depth = self.queue.next().map_or(0, |next| next.shared_depth(position));
        self.exec.m.enter(state, Mode::Merging);
        let waits_at = loop {
            let (m, sites) = (&mut self.exec.m, &mut self.merger.sites);
            if m.steps >= self.until {
                return None;
            }
            let cut = (m.state.frames.len() <= depth).then(|| sites.cut(m)).flatten();
            m.swap_doubts(Some(Doubts {
                conditions: Vec::new(),
                postponed: seal.is_some().then(Vec::new),
            }));
            let stop = match (&mut seal, cut) {
                (Some(seal), cut) => m.run_sealed(cut, seal),
                (None, Some(cut)) => m.run_cut(&cut),
                (None, None) => m.run(self.until, depth),
            };
            self.take_doubts(&guard);
            let (m, sites) = (&mut self.exec.m, &mut self.merger.sites);
            match stop {
                Stop::Watched if m.state.frames.is_empty() => break None,
                Stop::Watched if m.state.frames.len() > depth => {}
                Stop::Watched => {
                    let waits_at = sites.wait(m, m.came_from, m.state.pc);
                    if self.queue.next().is_some_and(|it| sites.gives_way(m, waits_at, it, depth)) {
                        break waits_at;
                    }
                }
                Stop::Branch { cond, then, otherwise } => {
                    return self.branch(guard, info.merged_paths, cond, [then, otherwise]);
                }
                _ => return None,
            }
        };
        self.put_back(guard, info.merged_paths, waits_at);
        Some(())
    }

    /// Takes in what checks have met on the way with this guard.
    fn take_doubts(&mut self, guard: &Guard) {
        let Doubts { conditions, postponed } = self.exec.m.swap_doubts(None).unwrap_or_default();
        let (terms, postponed) = (&mut self.exec.m.terms, postponed.unwrap_or_default());
        if conditions.is_empty() && postponed.is_empty() {
            return;
        }
        let here = all(terms, &guard.0);
        self.postponed.extend(postponed.into_iter().map(|check| (here, check)));
        for doubt in conditions {
            let doubt = self.exec.m.terms.and(here, doubt);
            if !self.is_impossible(doubt) {
                self.escape = self.exec.m.terms.or(self.escape, doubt);
            }
        }
    }

    fn branch(&mut self, guard: Guard, paths: f64, cond: Term, targets: [Addr; 2]) -> Option<()> {
        self.branches += 1;
        if self.branches > FORMULA_BRANCHES {
            return None;
        }
        let here = all(&mut self.exec.m.terms, &guard.0);
        let mut ways = Vec::with_capacity(2);
        for (side, target) in [cond, self.exec.m.terms.not(cond)].into_iter().zip(targets) {
            let taken = self.exec.m.terms.and(here, side);
            if self.is_impossible(side) || self.is_impossible(taken) {
                continue;
            } else if self.merger.sites.site(&mut self.exec.m, target).doomed {
                self.escape = self.exec.m.terms.or(self.escape, taken);
            } else {
                ways.push((side, target));
            }
        }
        let (from, forks) = (self.exec.m.came_from, ways.len() > 1);
        for (side, target) in ways {
            let mut guard = guard.clone();
            guard.0.extend(forks.then_some(side));
            self.exec.m.jump(target);
            let waits_at = self.merger.sites.wait(&mut self.exec.m, from, target);
            let info = Info { merged_paths: paths, waits_at, ..Info::default() };
            let way = Member::new(Box::new(Task { state: self.exec.m.fork(), info }), guard);
            self.queue.insert(self.merger, self.exec, way);
        }
        Some(())
    }

    /// Only what is nearly free is found out: a test of one variable needs no search.
    fn is_impossible(&mut self, cond: Term) -> bool {
        let Machine { solver, terms, state, .. } = &mut self.exec.m;
        terms.support(cond) != Support::Many
            && matches!(solver.check(terms, &state.path, cond, Effort::Cheap), Answer::Unsat)
    }

    fn put_back(&mut self, guard: Guard, merged_paths: f64, waits_at: Option<u32>) {
        let info = Info { merged_paths, waits_at, ..Info::default() };
        let way = Member::new(Box::new(Task { state: self.exec.m.leave(), info }), guard);
        self.queue.insert(self.merger, self.exec, way);
    }
}
