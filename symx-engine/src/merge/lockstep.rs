//! Static merging: the tasks of a bundle run in topological order, so that they meet at joins.
//!
//! In `if c { a } else { b }; rest`, the branch leaves two tasks. The one at `a` ranks first, and runs
//! until it reaches `rest`, a join, where it ranks after the other. That runs `b` and finds the first
//! waiting, and `rest` is run once for both. A task that is about to repeat a loop ranks after the
//! loop's last block, so all go round together. The order is only a heuristic: each task always
//! stands for its own inputs, whether or not it ever meets another.

use super::queue::{Member, OnPath, Queue};
use super::sites::Position;
use super::{Bundle, Encounters, Merger};
use crate::exec::lineage::Ancestor;
use crate::exec::{Budget, Executor, Ledger, Progress, Purpose, Run, Task};
use crate::expr::Term;
use crate::ir::Addr;
use crate::machine::{Need, Stop};
use crate::tuning::merge::{DYNAMIC_TURNS, NARROWEST, QUANTUM, QUANTUM_STEPS};

/// Why a task's turn is over.
#[derive(PartialEq)]
enum Turn {
    GaveWay,
    Forked,
    /// It has come to where a task outside the bundle waits.
    Met,
    Paused,
}

/// What became of a bundle.
pub struct Quantum {
    /// The tasks that are still in step.
    pub bundle: Bundle,
    /// Those that cannot keep in step with them.
    pub leavers: Bundle,
    /// Whether a merge that cannot be undone was a mistake. A search that starts again avoids it.
    pub wants_restart: bool,
}

/// One quantum of one bundle.
struct Lockstep<'a> {
    queue: Queue<OnPath>,
    leavers: Bundle,
    encounters: Option<&'a mut Encounters>,
    until: u64,
}

impl Merger {
    /// Runs the bundle for a quantum. With `encounters`, the quantum ends as soon as the sides of a
    /// fork have come together.
    pub fn run_in_step(
        &mut self,
        exec: &mut Executor,
        ledger: &mut Ledger,
        bundle: Bundle,
        encounters: Option<&mut Encounters>,
    ) -> Quantum {
        let queue = Queue::of(bundle.into_iter().map(|task| Member::new(task, OnPath)));
        let until = exec.pause_at(QUANTUM_STEPS);
        let mut step = Lockstep { queue, leavers: Vec::new(), encounters, until };
        let end = exec.clock() + QUANTUM;
        let (mut turns, mut has_forked) = (0, false);
        while let Some(first) = step.queue.pop() {
            let turn = self.take_turn(exec, ledger, *first.task, &mut step);
            turns += 1;
            has_forked |= turn == Turn::Forked;
            let is_over = match step.encounters {
                None => exec.clock() >= end,
                Some(_) if turn == Turn::Met || turns >= DYNAMIC_TURNS => true,
                Some(_) => has_forked && step.queue.has_converged(),
            };
            if is_over
                || self.has_erred
                || ledger.has_faults()
                || turn == Turn::Paused
                || exec.m.steps >= until
                || exec.must_stop()
            {
                break;
            }
        }
        Quantum {
            bundle: step.queue.members.into_iter().map(|member| member.task).collect(),
            leavers: step.leavers,
            wants_restart: std::mem::take(&mut self.has_erred),
        }
    }

    /// The most tasks that should run in step.
    pub fn widest_bundle(&self, budget: &Budget) -> usize {
        if budget.is_short_of_memory() { NARROWEST } else { self.width }
    }

    /// Runs one task until it should give way, and puts it and its forks back in the queue.
    fn take_turn(
        &mut self,
        exec: &mut Executor,
        ledger: &mut Ledger,
        mut task: Task,
        step: &mut Lockstep,
    ) -> Turn {
        let position = Position::of(&task.state, None);
        let depth = step.queue.next().map_or(0, |next| next.shared_depth(position));
        let ancestor = Ancestor::of(&task.state.path, &task.info);
        let (parent, left_before) = (task.info.group.take(), step.leavers.len());
        let mut run = exec.start(task, Purpose::Merge { splits: self.selective }, ledger);
        let (turn, sides) = self.run_turn(&mut run, depth, step);
        let context = run.info.context;
        let own = turn.is_some().then(|| run.leave());
        // Those who left stay out of the group but count in it, so that it is never found whole.
        let group = match (sides.len() + step.leavers.len() - left_before) as u32 {
            0 => parent,
            forks => Some(ancestor.into_group(parent, forks)),
        };
        for mut task in sides.into_iter().chain(own) {
            task.info.group.clone_from(&group);
            step.queue.insert(self, exec, Member::new(task, OnPath));
        }
        ledger.work.count_merges(context, std::mem::take(&mut step.queue.merges));
        turn.unwrap_or(Turn::GaveWay)
    }

    /// Gives why the turn is over, unless the task is, and the forks that can keep in step.
    /// `depth` is the number of calls that the task shares with the next in the queue.
    fn run_turn(
        &mut self,
        run: &mut Run,
        depth: usize,
        step: &mut Lockstep,
    ) -> (Option<Turn>, Bundle) {
        let mut sides = Vec::new();
        let turn = loop {
            let progress = self.advance_to_join(run, step.until, depth.max(self.watch.depth));
            for mut side in run.take_forks() {
                // Collections of different lengths have different heaps, and so never merge.
                if side.info.pending.is_some() || side.info.local.inputs.is_drawing_length() {
                    step.leavers.push(side);
                    continue;
                }
                let (m, state) = (run.m(), &side.state);
                let has_jumped = state.resume.is_none() && state.answers.is_empty();
                side.info.waits_at =
                    has_jumped.then(|| self.sites.wait(m, m.came_from, state.pc)).flatten();
                sides.push(side);
            }
            let (m, info) = (&mut run.exec.m, &mut run.info);
            let is_between_blocks = m.state.resume.is_none() && m.state.answers.is_empty();
            let is_watched = m.state.frames.len() <= depth;
            match progress {
                Progress::Ended => break None,
                Progress::Paused => break Some(Turn::Paused),
                _ if is_between_blocks && (!sides.is_empty() || is_watched) => {
                    info.waits_at = self.sites.wait(m, m.came_from, m.state.pc);
                }
                _ => {}
            }
            if !sides.is_empty() {
                break Some(Turn::Forked);
            } else if is_between_blocks {
                let gives_way = |next| self.sites.gives_way(m, info.waits_at, next, depth);
                let gives_way = is_watched && step.queue.next().is_some_and(gives_way);
                if step.encounters.as_mut().is_some_and(|it| it.pass(self, m, info)) {
                    break Some(Turn::Met);
                } else if gives_way {
                    break Some(Turn::GaveWay);
                }
            }
            info.waits_at = None;
            self.watch.pass_block();
            // Each fork whose other side has left may have cost a long query.
            if m.steps >= step.until
                || progress == Progress::Forked && (run.exec.must_stop() || run.exec.is_turn_over())
            {
                break Some(Turn::Paused);
            }
        };
        (turn, sides)
    }

    /// As [`Run::advance`], but a watched block also ends at a join inside it.
    fn advance_to_join(&mut self, run: &mut Run, until: u64, watch: usize) -> Progress {
        // Coverage is recorded by whole blocks.
        if run.exec.m.state.frames.len() <= watch && run.exec.coverage().is_none() {
            if self.use_summary(run) {
                return Progress::Watched;
            } else if let Some(cut) = self.sites.cut(run.m()) {
                let stop = run.m().run_cut(&cut);
                return self.attend(run, stop, watch).unwrap_or(Progress::Watched);
            }
        }
        loop {
            let stop = run.resume(until, watch);
            if let Some(progress) = self.attend(run, stop, watch) {
                return progress;
            } else if run.exec.m.steps >= until || run.exec.must_stop() {
                return Progress::Paused;
            }
        }
    }

    /// As [`Run::attend`], but a state may be split, or get past a branch with no fork.
    fn attend(&mut self, run: &mut Run, stop: Stop, watch: usize) -> Option<Progress> {
        run.cover_stop(&stop);
        let progress = match stop {
            Stop::Branch { cond, then, otherwise } => {
                self.branch(run, cond, [then, otherwise]);
                // A branch can change what is worth watching for.
                Some(if run.has_forks() { Progress::Forked } else { Progress::Watched })
            }
            Stop::Choose(term, Need::Exact) if self.split_for(run, term, false) => {
                run.has_forks().then_some(Progress::Forked)
            }
            Stop::Merged(address) if self.split_for(run, address, true) => {
                run.has_forks().then_some(Progress::Forked)
            }
            stop => run.dispatch(stop, watch),
        };
        for cond in run.take_hard_conditions() {
            self.charge_hard_branch(run.m(), cond);
        }
        progress
    }

    fn branch(&mut self, run: &mut Run, cond: Term, targets: [Addr; 2]) {
        let is_check = targets.iter().any(|&to| self.sites.site(run.m(), to).doomed);
        if !is_check {
            if self.split_for_branch(run, cond) {
                return;
            }
            self.consider_summaries(run);
            if self.veritest(run, cond, targets) {
                return;
            }
        }
        // The failing side of a check never comes back, so nothing waits for its answer.
        run.branch(cond, targets, !is_check);
    }
}
