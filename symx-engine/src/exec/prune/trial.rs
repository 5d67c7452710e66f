//! Explores a wider state in place of many that differ only in what their bytes may be.
//!
//! A parser that reads its input a second time, say to find an error's line, has a future for each
//! way of getting through it the first time. A *trial* explores a state that has the inputs of several
//! such, and others that no real run has. If all of it passes, its future is known like any other, and
//! fits them all. If anything else happens it is thrown away, and nothing is reported or dropped. The
//! real task waits meanwhile, and is then looked up again.

use super::Pruner;
use super::table::Snapshot;
use super::tree::{Need, Segment, Stem};
use crate::exec::{Executor, Ledger, Progress, Purpose, Run, Task};
use crate::expr::Term;
use crate::solver::{Answer, Effort};
use crate::tuning::exec::{FAILED_TRIALS, LEAST_TRIAL, NESTED_TRIALS, TRIAL_GROWTH};
use crate::world::Graph;

struct Trial {
    /// Where in the table it began.
    key: u64,
    /// The last is next.
    tasks: Vec<Box<Task>>,
    /// What [`Pruner::traced`] may come to before it is given up.
    limit: u64,
}

#[derive(Default)]
pub struct Trials {
    /// Each was started by a task of the one before it.
    open: Vec<Trial>,
    /// Nothing in it counts.
    ledger: Ledger,
    /// How many have failed, less those that have passed since.
    failed: u32,
}

impl Trials {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.open.iter().flat_map(|trial| &trial.tasks).map(|task| &**task)
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        self.tasks().for_each(|task| task.each_term(visit));
    }
}

/// What a `cover!` has seen so far, which a trial must not add to.
fn labels(exec: &Executor) -> (usize, usize) {
    (exec.world.cover_labels.len(), exec.world.covered.len())
}

impl Pruner {
    pub fn has_trial(&self) -> bool {
        !self.trials.open.is_empty()
    }

    /// Starts a trial from the question that the running task has stopped at, if one is worth it.
    pub(super) fn start_trial(&mut self, run: &mut Run) -> bool {
        let (reached, covered) = labels(run.exec);
        // A trial's own passes do not show that any input satisfies the assumptions.
        if !self.has_passed
            || reached != covered
            || run.info.local.script.location.is_some()
            || self.table.is_exact
            || self.trials.open.len() >= NESTED_TRIALS
        {
            return false;
        }
        let Some((key, state, steps)) = self.table.widen(&mut run.exec.m, &run.info.local) else {
            return false;
        };
        let at = || run.exec.m.image.symbols().name(state.pc);
        tracing::trace!(at = at(), depth = self.trials.open.len(), "a trial starts");
        let snapshot = Snapshot::new(state.clone(), &run.info.local);
        let root = Segment::root(state.path.clone());
        let node = self.tree.grow(root, Some(snapshot), Need::default(), 1);
        let mut task = Box::new(Task { state, info: run.info.clone() });
        task.info.stem = Stem::below(Some(node), None);
        task.info.stem.is_settled = true;
        let allowed = LEAST_TRIAL + steps.saturating_mul(TRIAL_GROWTH).min(self.traced);
        self.trials.open.push(Trial { key, tasks: vec![task], limit: self.traced + allowed });
        true
    }

    /// Works on the innermost trial, until the step count is `until` or none is left.
    pub fn run_trials(&mut self, exec: &mut Executor, until: u64) {
        let (mut ledger, known) =
            (std::mem::take(&mut self.trials.ledger), exec.world.cover_labels.clone());
        exec.hypothetically(&mut Graph::default(), |exec| {
            while self.has_trial() && exec.m.steps < until && !exec.must_stop() {
                let spent = self.trials.open.iter().position(|trial| self.traced > trial.limit);
                let level = self.trials.open.len() - 1;
                if let Some(level) = spent {
                    self.give_up(level);
                    continue;
                }
                match self.trials.open[level].tasks.pop() {
                    Some(task) => {
                        if !self.run_hypothetically(exec, &mut ledger, task, until) {
                            self.give_up(level);
                        }
                    }
                    None => {
                        self.trials.open.pop();
                        self.trials.failed = self.trials.failed.saturating_sub(1);
                    }
                }
            }
        });
        exec.world.cover_labels = known;
        self.trials.ledger = Ledger::with_work(ledger.work);
    }

    /// Runs a task of the innermost trial up to its next fork. Gives false if the trial cannot pass.
    fn run_hypothetically(
        &mut self,
        exec: &mut Executor,
        ledger: &mut Ledger,
        mut task: Box<Task>,
        until: u64,
    ) -> bool {
        let (level, before) = (self.trials.open.len() - 1, (ledger.gaps(), labels(exec)));
        self.begin(exec, &mut task);
        if let Some(pending) = task.info.pending.take() {
            // A wider state can have hard queries that no real one has.
            let query = (&task.state.path, pending.cond);
            match exec.ask(ledger, query, Effort::Cheap, task.info.context) {
                Answer::Sat(model) if pending.concretized.is_none() => {
                    exec.accept(ledger, &mut task, pending.cond, model);
                    self.settle(&mut task);
                }
                Answer::Unsat => {
                    self.rule_out(exec);
                    return true;
                }
                _ => {
                    self.set_stem(exec, None);
                    return false;
                }
            }
        }
        let mut run = exec.start(*task, Purpose::Search, ledger);
        let is_traced = self.stem.is_some();
        let goes_on = is_traced && self.advance(&mut run, until) != Progress::Ended;
        let mut tasks = run.take_forks();
        let is_sound = is_traced
            && (run.ledger.gaps(), labels(run.exec)) == before
            && run.info.local.script.location.is_none();
        if goes_on {
            self.pause(&mut run);
            tasks.push(run.leave());
        }
        self.trials.open[level].tasks.append(&mut tasks);
        is_sound
    }

    /// Drops a trial and those within it.
    fn give_up(&mut self, level: usize) {
        tracing::trace!(level, "a trial is given up");
        self.table.refuse_widening(self.trials.open[level].key);
        self.trials.open.truncate(level);
        self.trials.failed += 1;
        self.table.is_exact |= self.trials.failed >= FAILED_TRIALS;
    }
}
