//! Explores a wider state in place of many that differ only in what their bytes may be.
//!
//! A parser that reads its input a second time, say to find an error's line, has a future for each
//! way of getting through it the first time. A *trial* explores a state that has the inputs of several
//! such, and others that no real run has. If all of it passes, its future is known like any other, and
//! fits them all. If anything else happens it is thrown away, and nothing is reported or dropped. The
//! real task waits meanwhile, and is then looked up again.
//!
//! Where trials keep coming, each a little wider than the last, a *bold* one forgets all that is known
//! of the input's bytes. A *loose* one forgets a number, as `loose.rs` tells.
//!
//! The side of a branch that the solver cannot settle is tried in the same way, without its condition.
//! If all that it could lead to passes, it does not matter whether any input takes it.

use super::Pruner;
use super::future::Snapshot;
use super::numbers::{Number, Numbers};
use super::pace::Pace;
use super::tree::{self, Need, Segment, Stem};
use crate::exec::{Executor, Info, Ledger, Progress, Purpose, Run, Task};
use crate::expr::Term;
use crate::machine::State;
use crate::solver::{Answer, Effort};
use crate::tuning::exec::{
    BOLD_GROWTH, BOLD_SHARE, FAILED_TRIALS, LEAST_TRIAL, LEAST_TRIAL_RUN, MISSES_BEFORE_TRIAL,
    NESTED_TRIALS, TRIAL_GROWTH, TRIALS_BEFORE_BOLD,
};
use crate::world::Graph;
use rustc_hash::FxHashMap;

/// What a trial is for. A number is the place in the table where it began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Widened(u64),
    /// With [`Pruner::traced`] at its start.
    Bold(u64, u64),
    Loose(Number),
    /// It needs no trace.
    HardSide,
}

struct Trial {
    kind: Kind,
    /// The last is next.
    tasks: Vec<Box<Task>>,
    /// What [`Pruner::traced`] may come to before it is given up.
    limit: u64,
    /// Whether one within it has failed. It most often meets the same fault next, which counts only once.
    has_lost_one: bool,
}

impl Trial {
    fn of(tasks: Vec<Box<Task>>, kind: Kind, limit: u64) -> Self {
        Self { kind, tasks, limit, has_lost_one: false }
    }
}

#[derive(Default)]
pub struct Trials {
    /// Each was started by a task of the one before it.
    open: Vec<Trial>,
    /// Nothing in it counts.
    ledger: Ledger,
    /// How many have failed, less those that have passed since.
    failed: u32,
    /// Whether the latest for a hard side has passed.
    has_bypassed: bool,
    /// How many have started at each place. `None` once a bold one has met a fault there.
    started: FxHashMap<u64, Option<u32>>,
    /// The steps of all trials, and those of the bold ones that failed.
    steps: u64,
    wasted: u64,
    pace: Pace,
}

impl Trials {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.open.iter().flat_map(|trial| &trial.tasks).map(|task| &**task)
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        self.tasks().for_each(|task| task.each_term(visit));
    }

    /// The loose numbers of the running task. The outermost is first.
    pub fn loose(&self) -> impl DoubleEndedIterator<Item = Number> {
        self.open
            .iter()
            .filter_map(|it| if let Kind::Loose(it) = it.kind { Some(it) } else { None })
    }

    pub fn variables(&self) -> Vec<Term> {
        self.loose().map(|it| it.variable).collect()
    }

    /// Counts a trial at the place. Gives its steps, if it is to be a bold one.
    fn count(&mut self, place: u64, traced: u64) -> Option<u64> {
        let started = self.started.entry(place).or_insert(Some(0)).as_mut()?;
        *started += 1;
        let is_due = *started >= TRIALS_BEFORE_BOLD && started.is_power_of_two();
        let earned = BOLD_GROWTH * self.steps.saturating_sub(self.wasted) + traced / BOLD_SHARE;
        let steps = earned.checked_sub(self.wasted);
        steps.filter(|_| is_due)
    }

    fn fail(&mut self, level: usize) {
        let Trial { kind, has_lost_one, .. } = self.open[level];
        self.failed += u32::from(matches!(kind, Kind::Widened(_)) && !has_lost_one);
        self.open.truncate(level);
        if let Some(outer) = self.open.last_mut() {
            outer.has_lost_one = true;
        }
    }

    fn pass(&mut self, numbers: &mut Numbers, traced: u64) {
        match self.open.pop().expect("one is open").kind {
            Kind::Widened(_) => self.failed = self.failed.saturating_sub(1),
            Kind::Bold(place, _) => _ = self.started.insert(place, Some(TRIALS_BEFORE_BOLD - 1)),
            Kind::Loose(number) => numbers.pass(number, traced),
            Kind::HardSide => self.has_bypassed = true,
        }
    }
}

/// What a `cover!` has seen so far, which a trial must not add to.
fn labels(exec: &Executor) -> (usize, usize) {
    (exec.world.cover_labels.len(), exec.world.covered.len())
}

/// Whether a run that no input may take can do no harm, as no label waits and no script is followed.
fn can_suppose(exec: &Executor, info: &Info) -> bool {
    let (reached, covered) = labels(exec);
    reached == covered && info.local.script.location.is_none()
}

impl Pruner {
    pub fn has_trial(&self) -> bool {
        !self.trials.open.is_empty()
    }

    /// The size whose own work the trials are doing. A wider one does none, as it comes on top.
    pub fn size_in_trial(&self) -> Option<usize> {
        let is_loose = self.trials.open.iter().all(|it| matches!(it.kind, Kind::Loose(_)));
        self.trials.tasks().next().filter(|_| is_loose).map(Task::size)
    }

    /// Starts a trial from the question that the running task has stopped at, if one is worth it. So many
    /// futures were `near` it.
    pub(super) fn start_trial(&mut self, run: &mut Run, near: usize) -> bool {
        // A trial's own passes do not show that any input satisfies the assumptions.
        self.has_passed
            && !self.is_scouting
            && !self.trials.pace.rests(|| run.exec.clock(), self.saved, self.has_trial())
            && can_suppose(run.exec, &run.info)
            && self.trials.open.len() < NESTED_TRIALS
            && (near >= MISSES_BEFORE_TRIAL && !self.table.is_exact && self.start_wider(run)
                || self.start_looser(run, near))
    }

    fn start_wider(&mut self, run: &mut Run) -> bool {
        // A container's keys would lose their order, without which it does far more than any real one.
        if !self.table.is_near_by_bytes && run.exec.m.state.path.orders_variables(&run.exec.m.terms)
        {
            return false;
        }
        let Some((key, mut state, need)) =
            self.table.widen(&mut run.exec.m, &run.info.local, &self.trials.variables())
        else {
            return false;
        };
        let at = || run.exec.m.image.symbols().name(state.pc);
        let bold = self.trials.count(key, self.traced);
        tracing::trace!(at = at(), depth = self.trials.open.len(), bold, "a trial starts");
        if bold.is_some() {
            state.path.forget_bytes(&run.exec.m.terms, &need.premises);
        }
        let steps = bold.unwrap_or(need.steps.saturating_mul(TRIAL_GROWTH).min(self.traced));
        let kind = if bold.is_some() { Kind::Bold(key, self.traced) } else { Kind::Widened(key) };
        for outer in self.trials.open.iter_mut().filter(|_| bold.is_some()) {
            outer.limit = outer.limit.max(self.traced + 2 * LEAST_TRIAL + steps);
        }
        self.open_trial(run, state, kind, steps);
        true
    }

    /// Opens a trial of `state` in place of the running one. It gets `steps` more than the least.
    pub(super) fn open_trial(&mut self, run: &Run, state: State, kind: Kind, steps: u64) {
        let snapshot = Snapshot::new(state.clone(), &run.info.local);
        let root = Segment::root(state.path.clone());
        let node = tree::grow(root, Some(snapshot), Need::default(), 1);
        let mut task = Box::new(Task { state, info: run.info.clone() });
        task.info.stem = Stem::below(Some(node), None);
        task.info.stem.is_settled = true;
        let limit = self.traced + LEAST_TRIAL + steps;
        self.trials.open.push(Trial::of(vec![task], kind, limit));
    }

    /// Whether everything passes that the task could do, whatever its pending condition says. It gets
    /// so many `steps`. It must have [`Self::begin`] before it, and no trial may be open.
    pub fn bypass(&mut self, exec: &mut Executor, task: &mut Task, steps: u64) -> bool {
        if !task.is_side_of_branch() || !can_suppose(exec, &task.info) {
            return false;
        }
        // The task's own node must not hear of a try that fails. This one waits for a side that never comes.
        let root = Segment::root(task.state.path.clone());
        let node = self.stem.is_some().then(|| tree::grow(root, None, Need::default(), 2));
        self.put_back(exec, task);
        let mut copy = Box::new(task.clone());
        (copy.info.pending, copy.info.stem) = (None, Stem::below(node.clone(), None));
        self.trials.open.push(Trial::of(vec![copy], Kind::HardSide, u64::MAX));
        // It cannot be taken up again in a later turn.
        let turn_ends = exec.turn_ends.take();
        self.run_trials(exec, exec.pause_at(steps));
        exec.turn_ends = turn_ends;
        self.trials.open.clear();
        self.begin(exec, task);
        let passes = std::mem::take(&mut self.trials.has_bypassed);
        match node.and_then(|node| node.need_of_all_but_one()) {
            Some(need) if passes => self.finish(exec, need, Some(&task.state.path)),
            _ if passes => self.set_stem(exec, None),
            _ => {}
        }
        passes
    }

    /// Works on the innermost trial, until the step count is `until`, the turn is over or none is left.
    pub fn run_trials(&mut self, exec: &mut Executor, until: u64) {
        let traced = self.traced;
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
                let (began, steps) = (exec.clock(), exec.m.steps);
                match self.trials.open[level].tasks.pop() {
                    Some(task) => {
                        if !self.run_hypothetically(exec, &mut ledger, task, until) {
                            self.give_up(level);
                        }
                    }
                    None => self.trials.pass(&mut self.table.numbers, self.traced),
                }
                let (time, steps) = (began..exec.clock(), exec.m.steps - steps);
                if self.has_trial() && self.trials.pace.is_lost(time, steps, self.saved) {
                    tracing::debug!("the open trials are too slow");
                    self.give_up(0);
                }
                if exec.is_turn_over() {
                    break;
                }
            }
        });
        self.trials.steps += self.traced - traced;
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
        let is_side = task.is_side_of_branch();
        let is_for_hard_side = self.trials.open[level].kind == Kind::HardSide;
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
                Answer::Unknown if is_side && is_for_hard_side => {}
                _ => {
                    self.set_stem(exec, None);
                    return false;
                }
            }
        }
        if self.excuse(exec, &task.state.path) {
            return true;
        }
        // A wider state can miss the end of a loop, and run on through a whole buffer with no fork.
        let is_wider =
            self.trials.open.iter().any(|it| matches!(it.kind, Kind::Widened(_) | Kind::Bold(..)));
        let longest = if is_wider { LEAST_TRIAL_RUN + 2 * self.longest_run } else { u64::MAX };
        let left = longest.saturating_sub(self.stem.as_ref().map_or(0, |stem| stem.steps));
        let until = until.min(exec.m.steps.saturating_add(left));
        let mut run = exec.start(*task, Purpose::Search, ledger);
        let is_of_use = self.stem.is_some() && left > 0 || is_for_hard_side;
        let goes_on = is_of_use && self.advance(&mut run, until) != Progress::Ended;
        let mut tasks = run.take_forks();
        let is_sound = is_of_use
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
        let Trial { kind, limit, .. } = self.trials.open[level];
        tracing::trace!(level, ?kind, is_spent = self.traced > limit, "a trial is given up");
        match kind {
            Kind::Widened(place) => self.table.refuse_widening(place),
            Kind::Bold(place, began) => {
                self.trials.wasted += self.traced - began;
                if self.traced <= limit {
                    self.trials.started.insert(place, None);
                }
            }
            Kind::Loose(it) => self.table.numbers.fail(it, self.traced),
            Kind::HardSide => {}
        }
        self.trials.fail(level);
        self.table.is_exact |= self.trials.failed >= FAILED_TRIALS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_that_ends_nested_trials_one_by_one_counts_once() {
        let mut trials = Trials::default();
        for faults in 1..=3 {
            let trial = |place| Trial::of(Vec::new(), Kind::Widened(place), 0);
            trials.open.extend((0..20).map(trial));
            (0..20).rev().for_each(|level| trials.fail(level));
            assert_eq!((trials.failed, trials.open.len()), (faults, 0));
        }
    }
}
