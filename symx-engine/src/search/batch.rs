//! Settles many overflow checks with one query.
//!
//! Debug builds branch to a panic after almost every addition. The panicking sides that the cheap
//! checks leave open are nearly always impossible, and those of one run share most of their path.

use crate::exec::Task;
use crate::machine::Machine;
use crate::tuning::search::BATCH_SIZES;

#[derive(Default)]
pub struct Batch {
    /// Tasks whose conditions have had only the cheap checks, oldest first.
    tasks: Vec<Box<Task>>,
    /// Queries in a row that settled nothing. Each doubles the number of batches that are passed over.
    misses: u32,
    to_skip: u32,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Keeps the task until [`Self::sift`] if it is such a check, and gives it back otherwise.
    pub fn hold(&mut self, task: Box<Task>) -> Option<Box<Task>> {
        match &task.info.pending {
            Some(pending) if pending.attempts == 0 && pending.concretized.is_none() => {
                self.tasks.push(task);
                None
            }
            _ => Some(task),
        }
    }

    /// The tasks that were held, without those that no input reaches.
    pub fn sift(&mut self, m: &mut Machine) -> Vec<Box<Task>> {
        let (mut rest, mut open) = (std::mem::take(&mut self.tasks), Vec::new());
        while rest.len() >= *BATCH_SIZES.start() {
            let base = &rest[0].state.path;
            let related = |task: &Task| task.state.path.extends(&m.terms, base);
            let len = 1 + rest[1..]
                .iter()
                .take(BATCH_SIZES.end() - 1)
                .take_while(|task| related(task))
                .count();
            let group: Vec<_> = rest.drain(..len).collect();
            if !BATCH_SIZES.contains(&len) || !self.rules_out(m, &group) {
                open.extend(group);
            }
        }
        open.append(&mut rest);
        open
    }

    fn rules_out(&mut self, m: &mut Machine, group: &[Box<Task>]) -> bool {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return false;
        }
        let sides: Option<Vec<_>> = (group.iter())
            .map(|task| Some((&task.state.path, task.info.pending.as_ref()?.cond)))
            .collect();
        let settled = sides.is_some_and(|sides| m.solver.rules_out_all(&mut m.terms, &sides));
        self.misses = if settled { 0 } else { self.misses + 1 };
        self.to_skip = (1 << self.misses.min(16)) - 1;
        settled
    }
}
