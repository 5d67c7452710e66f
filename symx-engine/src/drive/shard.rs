//! Divides a test's inputs between shards that never hear from each other.
//!
//! Every shard first makes the same short breadth-first search, which does not depend on the clock,
//! and the states that it ends with are dealt out in turn. The reports carry a digest of the states'
//! path conditions, so that shards which divided the input differently are never combined to a proof.

use crate::config::Shard;
use crate::exec::{Budget, Executor, Ledger, Progress, Purpose, Task};
use crate::expr::{Node, Term, Terms};
use crate::machine::Stop;
use crate::search::Origin;
use crate::solver::{Answer, Effort};
use crate::tuning::drive::{DIVIDING_QUANTUM, DIVIDING_WORK, PARTS_PER_SHARD};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Where this shard starts, and the digest of all shards' states.
pub fn divide(exec: &mut Executor, Shard { index, count }: Shard) -> (Origin, u64) {
    let (count, began) = (count as usize, Budget::work(&exec.m));
    let mut open = VecDeque::from([exec.root()]);
    let mut parts = Vec::new();
    let mut ledger = Ledger::default();
    while let Some(task) = open.pop_front() {
        let is_enough = open.len() + 1 >= PARTS_PER_SHARD * count
            || open.len() + 1 >= count && Budget::work(&exec.m) - began >= DIVIDING_WORK
            || parts.len() >= 4 * PARTS_PER_SHARD * count;
        if is_enough || exec.must_stop() {
            parts.push(task);
            break;
        }
        match run_to_fork(exec, &mut ledger, task.clone()) {
            Some(smaller) => open.extend(smaller),
            None => parts.push(task),
        }
    }
    parts.extend(open);
    let mut digest = Digest::default();
    parts.iter().for_each(|task| digest.add(&mut exec.m.terms, task));
    tracing::debug!(parts = parts.len(), index, count, "the input is divided between shards");
    let ours = parts.into_iter().skip(index as usize - 1).step_by(count);
    (Origin { tasks: ours.collect(), ledger }, digest.hasher.finish())
}

/// Runs the task to its next fork. `None` if anything else happens, such as the end of its path,
/// which is then left for the one shard that gets the task.
fn run_to_fork(exec: &mut Executor, ledger: &mut Ledger, mut task: Task) -> Option<Vec<Task>> {
    if let Some(pending) = task.info.pending.take() {
        if pending.concretized.is_some() {
            return None;
        }
        match exec.ask(ledger, (&task.state.path, pending.cond), Effort::Brief, task.info.context) {
            Answer::Sat(model) => exec.accept(ledger, &mut task, pending.cond, model),
            Answer::Unsat => return Some(Vec::new()),
            Answer::Unknown => return None,
        }
    }
    let until = exec.pause_at(DIVIDING_QUANTUM);
    let mut run = exec.start(task, Purpose::Search, ledger);
    while !run.has_forks() && run.exec.m.steps < until {
        let progress = match run.resume(until, 0) {
            Stop::Finished | Stop::Fault(_) | Stop::Unsupported(_) => return None,
            stop => run.attend(stop, 0),
        };
        if progress == Some(Progress::Ended) || run.exec.must_stop() {
            return None;
        }
    }
    let forks = run.take_forks();
    Some(forks.into_iter().chain([run.leave()]).map(|task| *task).collect())
}

/// Hashes conditions by their structure, as the ids of terms mean nothing in another process.
#[derive(Default)]
struct Digest {
    hasher: DefaultHasher,
    known: FxHashMap<Term, u64>,
}

impl Digest {
    fn add(&mut self, terms: &mut Terms, task: &Task) {
        let mut conditions = task.state.path.conditions(terms);
        conditions.extend(task.info.pending.as_ref().map(|pending| pending.cond));
        let mut hashes: Vec<_> = conditions.into_iter().map(|term| self.of(terms, term)).collect();
        hashes.sort_unstable();
        hashes.hash(&mut self.hasher);
    }

    fn of(&mut self, terms: &Terms, root: Term) -> u64 {
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            if let Some(child) = terms.children(term).find(|it| !self.known.contains_key(it)) {
                stack.push(child);
                continue;
            }
            let (node, mut hasher) = (terms.node(term), DefaultHasher::new());
            (std::mem::discriminant(&node), terms.width(term)).hash(&mut hasher);
            match node {
                Node::Const(_) | Node::Var(_) => node.hash(&mut hasher),
                Node::Un(op, _) => op.hash(&mut hasher),
                Node::Bin(op, ..) => op.hash(&mut hasher),
                Node::Tri(op, ..) => op.hash(&mut hasher),
                Node::Extract { low, .. } => low.hash(&mut hasher),
                Node::Lookup { table, .. } => terms.table(table).hash(&mut hasher),
                Node::Concat(..) | Node::ZeroExtend(_) | Node::SignExtend(_) | Node::Ite(..) => {}
            }
            node.children().for_each(|child| self.known[&child].hash(&mut hasher));
            self.known.insert(term, hasher.finish());
            stack.pop();
        }
        self.known[&root]
    }
}
