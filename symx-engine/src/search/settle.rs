//! Finds out whether a waiting side has any inputs, once its turn has come.

use super::Search;
use super::deferred::give_up;
use crate::exec::{Executor, Task};
use crate::solver::{Answer, Effort};
use crate::tuning::search::{FIRST_RETRY, MOST_RETRIES};
use std::time::Duration;

impl Search {
    /// The task, if its pending condition can be met. A hard one is deferred again.
    pub(super) fn settle(
        &mut self,
        exec: &mut Executor,
        mut task: Box<Task>,
        has_rival: bool,
    ) -> Option<Box<Task>> {
        let Some(mut pending) = task.info.pending.clone() else { return Some(task) };
        let is_favoured = pending.attempts == 0 && self.bypasses.is_favoured(&task);
        if is_favoured && self.bypass(exec, &mut task) {
            return None;
        }
        let effort = match pending.attempts {
            0 => Effort::Brief,
            _ if self.is_done() && !has_rival => Effort::Full(exec.budget.time_left()),
            attempts => Effort::Full(allowance(attempts)),
        };
        if pending.attempts > 0 && self.bypass(exec, &mut task) {
            return None;
        }
        let query = (&task.state.path, pending.cond);
        match exec.ask(&mut self.ledger, query, effort, task.info.context) {
            Answer::Sat(model) => {
                task.info.pending = None;
                exec.accept(&mut self.ledger, &mut task, pending.cond, model);
                self.pruner.settle(&mut task);
                return Some(task);
            }
            Answer::Unsat => self.pruner.rule_out(exec),
            Answer::Unknown if pending.attempts > MOST_RETRIES => {
                self.pruner.put_back(exec, &mut task);
                give_up(exec, &mut self.ledger, &task)
            }
            Answer::Unknown
                if pending.attempts == 0 && !is_favoured && self.bypass(exec, &mut task) => {}
            Answer::Unknown => {
                pending.attempts += 1;
                tracing::debug!(attempts = pending.attempts, "a hard query is deferred");
                task.info.pending = Some(pending);
                self.pruner.put_back(exec, &mut task);
                self.add(exec, task);
            }
        }
        None
    }

    /// Its passes are not those of real inputs, so another path has to show that the test has any.
    fn bypass(&mut self, exec: &mut Executor, task: &mut Task) -> bool {
        self.ledger.paths() > 0 && self.bypasses.passes(exec, &mut self.pruner, task)
    }
}

/// Z3's time for a query that has been tried this often.
pub fn allowance(attempts: u32) -> Duration {
    FIRST_RETRY * 4u32.pow(attempts.min(MOST_RETRIES) - 1)
}
