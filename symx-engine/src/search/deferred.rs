//! Hard queries and the other values of concretizations, which wait apart from the frontier.

use super::hardness;
use crate::exec::{Executor, Ledger, Task};
use crate::outcome::ReasonKind;
use crate::tuning::search::MANY_DEFERRED;
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Default)]
pub struct Deferred {
    /// By attempts made, then by size, and then by age.
    tasks: BTreeMap<(u32, usize, u64), Box<Task>>,
    issued: u64,
}

impl Deferred {
    pub fn push(&mut self, attempts: u32, task: Box<Task>) {
        self.issued += 1;
        self.tasks.insert((attempts, task.size(), self.issued), task);
    }

    pub fn pop(&mut self) -> Option<Box<Task>> {
        let &(attempts, size, oldest) = self.tasks.keys().next()?;
        let age = if self.len() > MANY_DEFERRED { u64::MAX } else { oldest };
        let &key = self.tasks.range(..=(attempts, size, age)).next_back()?.0;
        self.tasks.remove(&key)
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(|task| &**task)
    }

    /// How often the next one has been tried.
    pub fn next_attempts(&self) -> u32 {
        self.tasks.first_key_value().map_or(0, |(&(attempts, ..), _)| attempts)
    }

    pub fn least_size(&self) -> Option<usize> {
        let first_from = |attempts| self.tasks.range((attempts, 0, 0)..).next().map(|it| *it.0);
        let firsts = std::iter::successors(first_from(0), |first| first_from(first.0 + 1));
        firsts.map(|(_, size, _)| size).min()
    }

    /// Asks `keep` about the size of each, in order.
    pub fn retain(&mut self, keep: &mut dyn FnMut(usize) -> bool) {
        self.tasks.retain(|&(_, size, _), _| keep(size));
    }

    /// Records why they have not been run, once for each place.
    pub fn explain(&self, exec: &Executor, ledger: &mut Ledger) {
        let mut sites = rustc_hash::FxHashSet::default();
        for task in self.iter().filter(|task| sites.insert(task.info.context)) {
            match task.info.pending.as_ref().and_then(|pending| pending.concretized.as_ref()) {
                Some(stack) => {
                    let (call, stack) = (exec.boundary(stack), Rc::clone(stack));
                    ledger.drop_from(task.size(), ReasonKind::Concretized, call, stack);
                }
                None => give_up(exec, ledger, task),
            }
        }
    }
}

pub fn give_up(exec: &Executor, ledger: &mut Ledger, task: &Task) {
    let stack = ledger.work.stack(task.info.context);
    let detail = hardness::describe(exec, task, &stack);
    ledger.drop_from(task.size(), ReasonKind::SolverUnknown, detail, stack);
}
