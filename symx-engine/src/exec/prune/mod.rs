//! Drops a state whose future has been explored already, from a state that differed only in what that
//! future never looks at.
//!
//! A scanner at byte 5 does the same however it got there, so its cost follows positions and control
//! states and not paths. Runs are traced, and form a tree whose nodes are forks and returns. Once all
//! below a node has passed, its [`Need`] is known: the relevant bytes of its state, and the premises
//! under which the solver ruled out every side that was not run. Any state that agrees on those bytes,
//! on a path that implies those premises, passes too.
//!
//! Only a whole subtree that passed is ever used. A task that fails, is dropped, goes to a worker or
//! stops being traced never reports to its node, which then stays open. The idea of read sets is from
//! Boonstoppel, Cadar and Engler, "RWset" (TACAS 2008), and that of premises from McMillan, "Lazy
//! Annotation for Program Testing and Verification" (CAV 2010).

mod future;
mod loose;
mod numbers;
mod pace;
mod places;
mod table;
mod tree;
mod trial;

pub use tree::Stem;

use super::{Executor, Progress, Run, Task};
use crate::expr::Term;
use crate::machine::{Relevant, Stop};
use crate::tuning::exec::{
    CLEAR_GAIN, FREE_TRACING, LONGEST_TRACE, ORDERLY_GAIN, RETURN_SPACING, TRACING_PAYBACK,
    TRACING_SHARE,
};
use future::Snapshot;
use places::Places;
use table::Table;
use tree::{Need, Segment};
use trial::Trials;

/// How the steps that pruning has saved compare with those that it has traced.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gain {
    None,
    Some,
    /// What runs out of turn is better done again.
    Orderly,
    /// It is worth more than a second core.
    Clear,
}

/// What one search knows of the futures that it has explored.
pub struct Pruner {
    is_enabled: bool,
    /// Whether it has yet to be set to work.
    pub waits: bool,
    /// Whether the running task was picked ahead of smaller ones, which a trial would hold up.
    pub is_scouting: bool,
    places: Places,
    table: Table,
    trials: Trials,
    /// Whether a real input has run to the end.
    has_passed: bool,
    /// That of the running task, if it is traced.
    stem: Option<Stem>,
    /// The step count at which its trace began, and the depth below which a return is a node.
    began: u64,
    depth: usize,
    /// How many more steps may be traced. Other steps and pruned ones add to it.
    credit: f64,
    counted: u64,
    /// How many have been, and how many that has saved.
    traced: u64,
    saved: u64,
    /// The most steps that a real task has been traced for, from one node to the next.
    longest_run: u64,
}

impl Pruner {
    pub fn new(is_enabled: bool) -> Self {
        Self {
            is_enabled,
            waits: true,
            is_scouting: false,
            places: Places::default(),
            table: Table::default(),
            trials: Trials::default(),
            has_passed: false,
            stem: None,
            began: 0,
            depth: 0,
            credit: 2.0 * FREE_TRACING,
            counted: 0,
            traced: 0,
            saved: 0,
            longest_run: 0,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    pub fn is_at_work(&self) -> bool {
        self.is_enabled && !self.waits
    }

    pub fn gain(&self) -> Gain {
        if self.saved > CLEAR_GAIN * self.traced.max(FREE_TRACING as u64 / 4) {
            Gain::Clear
        } else if self.saved > ORDERLY_GAIN * self.traced {
            Gain::Orderly
        } else if self.saved > self.traced {
            Gain::Some
        } else {
            Gain::None
        }
    }

    /// Goes on with the task's trace, if it has one, from before its pending condition is asked about.
    pub fn begin(&mut self, exec: &mut Executor, task: &mut Task) {
        let stem = std::mem::take(&mut task.info.stem);
        let is_traced = stem.has_node() && self.credit > 0.0 && stem.steps < LONGEST_TRACE;
        self.set_stem(exec, is_traced.then_some(stem));
        (self.depth, self.counted) = (task.state.frames.len(), exec.m.steps);
    }

    /// Hears that the task's pending condition is now on its path.
    pub fn settle(&mut self, task: &mut Task) {
        if let (Some(stem), edge @ Some(_)) = (&mut self.stem, task.info.stem.edge.take()) {
            stem.edge = edge;
        }
    }

    /// Hears that the task has no inputs.
    pub fn rule_out(&mut self, exec: &mut Executor) {
        self.finish(exec, Need::default(), None);
    }

    /// Gives the task its stem back, as it has not run.
    pub fn put_back(&mut self, exec: &mut Executor, task: &mut Task) {
        task.info.stem = self.stem.take().unwrap_or_default();
        self.set_stem(exec, None);
    }

    /// Ends the trace of a task that is about to leave the machine.
    pub fn pause(&mut self, run: &mut Run) {
        self.count(run.exec);
        let steps = self.stem.as_ref().map_or(0, |stem| stem.steps) + run.exec.m.steps - self.began;
        let is_settled = self.stem.as_ref().is_some_and(|stem| stem.is_settled);
        // Most often it has just forked.
        let is_fresh = |_: &mut Stem| {
            run.exec.m.steps == self.began && !is_settled && run.exec.m.has_empty_trace()
        };
        run.info.stem = self.stem.take_if(is_fresh).unwrap_or_else(|| {
            let segment = self.cut(run.exec, run.exec.m.state.path.clone());
            let node = segment.map(|segment| tree::grow(segment, None, Need::default(), 1));
            Stem::below(node, None)
        });
        (run.info.stem.steps, run.info.stem.is_settled) = (steps, is_settled);
        self.set_stem(run.exec, None);
    }

    /// As [`Run::advance`], but the task may end early.
    pub fn advance(&mut self, run: &mut Run, until: u64) -> Progress {
        loop {
            let watch = if self.stem.is_some() { self.depth.saturating_sub(1) } else { 0 };
            run.exec.m.takes_shortcuts = self.is_enabled;
            let stop = run.resume(until, watch);
            run.exec.m.takes_shortcuts = false;
            let progress = match stop {
                _ if !self.is_at_work() => run.attend(stop, 0),
                Stop::Watched if self.stem.is_some() => self.pass_return(run),
                _ => self.attend(run, stop),
            };
            if progress == Some(Progress::Ended) {
                self.count(run.exec);
                self.set_stem(run.exec, None);
            }
            match progress {
                Some(progress) => return progress,
                None if run.exec.m.steps >= until || run.exec.must_stop() => {
                    return Progress::Paused;
                }
                None => {}
            }
        }
    }

    /// Paths come together again as they return from where they parted.
    fn pass_return(&mut self, run: &mut Run) -> Option<Progress> {
        self.depth = run.exec.m.state.frames.len();
        if run.info.local.inputs.is_counting() || !self.places.is_awake(&run.exec.m.state) {
            return None;
        } else if self.prune(run).is_ok() {
            return Some(Progress::Ended);
        } else if run.exec.m.steps - self.began >= RETURN_SPACING {
            let snapshot = Snapshot::new(run.exec.m.fork(), &run.info.local);
            let segment = self.cut(run.exec, snapshot.state.path.clone());
            let node = segment.map(|it| tree::grow(it, Some(snapshot), Need::default(), 1));
            self.set_stem(run.exec, node.is_some().then(|| Stem::below(node, None)));
        }
        None
    }

    fn attend(&mut self, run: &mut Run, stop: Stop) -> Option<Progress> {
        let is_question = matches!(stop, Stop::Branch { .. } | Stop::Decide(_) | Stop::Choose(..))
            && run.exec.m.state.answers.is_empty()
            && !run.info.local.inputs.is_counting()
            && self.places.is_awake(&run.exec.m.state);
        let is_settled = self.stem.as_mut().is_none_or(|it| std::mem::take(&mut it.is_settled));
        match if is_question { self.prune(run) } else { Err(0) } {
            Ok(()) => return Some(Progress::Ended),
            Err(near) if is_question && !is_settled && self.start_trial(run, near) => {
                self.stem.iter_mut().for_each(|stem| stem.is_settled = true);
                return Some(Progress::Paused);
            }
            Err(_) => {}
        }
        let stop = self.pin_loose(&run.exec.m, stop);
        self.has_passed |= matches!(stop, Stop::Finished) && !self.has_trial();
        let state = &run.exec.m.state;
        let (pc, resume, path) = (state.pc, state.resume, state.path.clone());
        let relevant = Relevant::at_exit(&mut run.exec.m);
        let (mark, gaps) = (run.exec.m.solver.notes_mark(), run.ledger.gaps());
        let progress = run.attend(stop, 0);
        let (goes_on, edge) = (progress != Some(Progress::Ended), run.info.stem.edge.take());
        if run.ledger.gaps() != gaps {
            self.set_stem(run.exec, None);
            return progress;
        } else if !run.has_forks() && !goes_on {
            self.finish(run.exec, Need::default(), Some(&path));
            return progress;
        } else if !run.has_forks() && edge.is_none() {
            return progress;
        }

        self.count(run.exec);
        let need = Need { relevant, premises: run.exec.m.solver.take_premises(mark), steps: 0 };
        // The other side of a fork has the registers and the memory from before it.
        let snapshot = run.forks.first().filter(|_| is_question).map(|side| {
            let mut state = side.state.clone();
            (state.pc, state.resume, state.path) = (pc, resume, path.clone());
            state.answers.clear();
            Snapshot::new(state, &side.info.local)
        });
        let starts = snapshot.is_some() && self.credit > FREE_TRACING;
        let segment = self.cut(run.exec, path.clone()).filter(|_| self.credit > 0.0);
        let segment = segment.or_else(|| starts.then(|| Segment::root(path)));
        let sides = run.forks.len() as u32 + u32::from(goes_on);
        let node = segment.map(|segment| tree::grow(segment, snapshot, need, sides));
        for side in &mut run.forks {
            side.info.stem = Stem::below(node.clone(), side.info.stem.edge);
        }
        self.depth = run.exec.m.state.frames.len();
        self.set_stem(run.exec, node.is_some().then(|| Stem::below(node, edge)));
        progress
    }

    /// Ends the running task, if an earlier one has had its future.
    /// An error counts the futures that were near.
    fn prune(&mut self, run: &mut Run) -> Result<(), usize> {
        if self.stem.is_none() && self.credit <= 0.0 {
            return Err(0);
        }
        let found = self.table.look_up(&mut run.exec.m, &run.info.local, &self.trials.variables());
        self.places.note(&run.exec.m.state, found.is_ok());
        let need = found?;
        self.credit += TRACING_PAYBACK * need.steps as f64;
        self.saved = self.saved.saturating_add(need.steps);
        // The future may be that no input satisfies an assumption.
        if self.has_passed {
            run.ledger.count_pruned();
        }
        let path = run.exec.m.state.path.clone();
        self.finish(run.exec, need, Some(&path));
        Ok(())
    }

    /// Reports that all of the running task has passed, if `need` is met where it stands on `path`.
    fn finish(&mut self, exec: &mut Executor, need: Need, path: Option<&crate::solver::Path>) {
        if let Some(segment) = self.cut(exec, path.cloned().unwrap_or_default()) {
            tree::report(&mut exec.m, &mut self.table, segment, need);
        }
        self.set_stem(exec, None);
    }

    /// The running task's trace so far, which ends on `path`.
    fn cut(&mut self, exec: &mut Executor, path: crate::solver::Path) -> Option<Segment> {
        self.count(exec);
        let (m, stem) = (&mut exec.m, self.stem.take()?);
        if !self.has_trial() {
            self.longest_run = self.longest_run.max(stem.steps + m.steps - self.began);
        }
        Some(Segment {
            stem,
            trace: m.take_trace()?,
            premises: m.solver.take_premises(0),
            drawn: m.solver.take_declared(),
            steps: m.steps - self.began,
            path,
        })
    }

    fn set_stem(&mut self, exec: &mut Executor, stem: Option<Stem>) {
        exec.m.set_tracing(stem.is_some());
        exec.m.solver.keep_notes(stem.is_some());
        (self.stem, self.began) = (stem, exec.m.steps);
    }

    fn count(&mut self, exec: &Executor) {
        let steps = exec.m.steps - std::mem::replace(&mut self.counted, exec.m.steps);
        if self.stem.is_some() {
            self.traced += steps;
            self.credit -= steps as f64;
        } else {
            self.credit += TRACING_SHARE * steps as f64;
        }
    }

    /// Hears that no smaller task is left.
    pub fn forget_below(&mut self, size: usize) {
        self.table.forget_below(size);
    }

    /// Frees what it can, as memory is short.
    pub fn forget(&mut self) {
        self.table.clear();
        self.places = Places::default();
    }

    /// Visits its terms, and those of the open nodes above `tasks`.
    pub fn each_term<'a>(
        &self,
        tasks: impl Iterator<Item = &'a Task>,
        visit: &mut dyn FnMut(Term),
    ) {
        assert!(self.stem.is_none(), "terms are collected between steps");
        self.table.each_term(visit);
        self.trials.each_term(visit);
        tree::each_term(self.trials.tasks().map(|task| &task.info.stem), visit);
        tree::each_term(tasks.map(|task| &task.info.stem), visit);
    }
}
