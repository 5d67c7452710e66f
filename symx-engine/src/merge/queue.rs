//! States in topological order. One that arrives where another waits is merged with it if it can be.

use super::Merger;
use super::sites::{self, Position};
use crate::exec::{Executor, Task, lineage};
use crate::expr::Term;

/// How the inputs of a queue's states are told apart.
pub trait Condition: Sized {
    /// Makes the first cover the inputs of both. Gives a bit that is set for just its own.
    fn unite(exec: &mut Executor, first: &mut Member<Self>, second: &mut Member<Self>) -> Term;
}

/// Each state's own path condition.
pub struct OnPath;

impl Condition for OnPath {
    fn unite(exec: &mut Executor, first: &mut Member<Self>, second: &mut Member<Self>) -> Term {
        let (m, first, second) = (&mut exec.m, &mut first.task, &mut second.task);
        let paths = [&first.state.path, &second.state.path];
        let merged = match lineage::rejoin(&mut first.info, &second.info) {
            Some(whole) => m.solver.merge_into(&mut m.terms, paths, whole),
            None => m.solver.merge(&mut m.terms, paths[0], paths[1]),
        };
        exec.cover_merge(first, second, merged.guard);
        first.state.path = merged.path;
        first.info.absorb(&second.info, &mut exec.m.terms, merged.guard);
        merged.guard
    }
}

pub struct Member<C> {
    pub task: Box<Task>,
    pub condition: C,
}

impl<C> Member<C> {
    pub fn new(task: Box<Task>, condition: C) -> Self {
        Self { task, condition }
    }

    pub fn position(&self) -> Position<'_> {
        Position::of(&self.task.state, self.task.info.waits_at)
    }

    fn stands_with(&self, other: &Self) -> bool {
        let [a, b] = self.position().parting(other.position());
        a == b
    }
}

pub struct Queue<C> {
    /// The one that is furthest behind comes last.
    pub members: Vec<Member<C>>,
    pub merges: u64,
}

impl<C: Condition> Queue<C> {
    /// The members must be in order.
    pub fn of(members: impl IntoIterator<Item = Member<C>>) -> Self {
        Self { members: members.into_iter().collect(), merges: 0 }
    }

    pub fn next(&self) -> Option<Position<'_>> {
        self.members.last().map(Member::position)
    }

    /// Whether all of them are at one point.
    pub fn has_converged(&self) -> bool {
        self.members.last().is_none_or(|last| last.stands_with(&self.members[0]))
    }

    /// The state that is furthest behind. If it waited to repeat a loop, all who did may go on.
    pub fn pop(&mut self) -> Option<Member<C>> {
        let mut first = self.members.pop()?;
        if first.task.info.waits_at.is_some() {
            let peers = self.members.iter_mut().rev().take_while(|peer| peer.stands_with(&first));
            peers.for_each(|peer| peer.task.info.waits_at = None);
            first.task.info.waits_at = None;
        }
        Some(first)
    }

    pub fn insert(&mut self, merger: &mut Merger, exec: &mut Executor, mut new: Member<C>) {
        let mut at = self.members.partition_point(|member| {
            merger.sites.compare(&mut exec.m, member.position().parting(new.position())).is_gt()
        });
        let mut peers = self.members[at..].iter().take_while(|it| it.stands_with(&new)).count();
        let context = sites::context(&new.task.state);
        merger.estimator.note_crowd(context, peers);
        'merged: loop {
            for index in at..at + peers {
                let peer = &mut self.members[index];
                let states = [&peer.task.state, &new.task.state];
                let is_apart = merger.estimator.keeps_apart(&mut exec.m, context, states);
                if !is_apart && merger.try_merge(exec, peer, &mut new) {
                    new = self.members.remove(index);
                    peers -= 1;
                    self.merges += 1;
                    continue 'merged;
                }
            }
            break;
        }
        // Peers take turns, but a state that is in the middle of a block finishes it first.
        if new.task.state.resume.is_some() {
            at += peers;
        }
        self.members.insert(at, new);
    }
}
