//! Static merging: the tasks of a bundle run in topological order, so that they meet at joins.

use super::Encounters;
use super::family::Ancestor;
use super::queue::{Member, OnPath, Queue};
use super::sites::Position;
use crate::explore::advance::Progress;
use crate::explore::engine::Engine;
use crate::explore::frontier::Bundle;
use crate::explore::task::{Info, Task};
use crate::expr::Term;
use crate::ir::Addr;
use std::time::Duration;

/// How long a bundle runs before the strategy chooses again.
const QUANTUM: Duration = Duration::from_millis(1);
const QUANTUM_STEPS: u64 = 400_000;
/// Under dynamic merging, how many turns a fork's sides get to meet by themselves.
const DYNAMIC_TURNS: u32 = 200;

/// Why a task's turn is over.
#[derive(PartialEq)]
enum Turn {
    GaveWay,
    Forked,
    /// It has come to where a task outside the bundle waits.
    Met,
    Paused,
}

impl Engine<'_> {
    /// Runs the bundle for a quantum, and gives what is left of it. With `encounters`, the quantum
    /// ends as soon as the sides of a fork have come together. Tasks that leave the bundle are put
    /// in `leavers`.
    pub fn run_in_step(
        &mut self,
        bundle: Bundle,
        mut encounters: Option<&mut Encounters>,
        leavers: &mut Bundle,
    ) -> Bundle {
        let mut queue = Queue::of(bundle.into_iter().map(|task| Member::new(task, OnPath)));
        let until = self.budget.pause_at(self.m.steps, QUANTUM_STEPS);
        let end = self.budget.clock(&self.m) + QUANTUM;
        (self.merging, self.m.reports_merged) = (true, self.merger.selective);
        let (mut turns, mut has_forked) = (0, false);
        while let Some(first) = queue.pop() {
            let turn = self.take_turn(*first.task, &mut queue, until, &mut encounters, leavers);
            (turns, has_forked) = (turns + 1, has_forked || turn == Turn::Forked);
            let is_over = match encounters {
                None => self.budget.clock(&self.m) >= end,
                Some(_) if turn == Turn::Met || turns >= DYNAMIC_TURNS => true,
                Some(_) => has_forked && queue.has_converged(),
            };
            if is_over
                || self.merger.has_regrets
                || turn == Turn::Paused
                || self.m.steps >= until
                || self.must_stop()
            {
                break;
            }
        }
        (self.merging, self.m.reports_merged) = (false, false);
        queue.members.into_iter().map(|member| member.task).collect()
    }

    /// The most tasks that should run in step.
    pub fn widest_bundle(&self) -> usize {
        if self.budget.is_short_of_memory() { 8 } else { self.merger.width }
    }

    fn take_turn(
        &mut self,
        mut task: Task,
        queue: &mut Queue<OnPath>,
        until: u64,
        encounters: &mut Option<&mut Encounters>,
        leavers: &mut Bundle,
    ) -> Turn {
        let position = Position::of(&task.state, None);
        let depth = queue.next().map_or(0, |next| next.shared_depth(position));
        let (ancestor, left_before) = (Ancestor::of(&task.state.path, &task.info), leavers.len());
        let parent = task.info.family.take();
        let mut info = self.enter(task);
        let turn = loop {
            let progress =
                self.advance_to_join(&mut info, until, depth.max(self.merger.lookout.depth));
            let (m, sites) = (&mut self.m, &mut self.merger.sites);
            let mut has_sides = false;
            for mut side in std::mem::take(&mut self.spawned) {
                // Collections of different lengths have different heaps, and so never merge.
                if side.info.pending.is_some() || side.info.local.inputs.is_drawing_length() {
                    leavers.push(side);
                    continue;
                }
                let has_jumped = side.state.resume.is_none() && side.state.answers.is_empty();
                side.info.waits_at =
                    has_jumped.then(|| sites.wait(m, m.came_from, side.state.pc)).flatten();
                self.spawned.push(side);
                has_sides = true;
            }
            let is_between_blocks = m.state.resume.is_none() && m.state.answers.is_empty();
            let is_watched = m.state.frames.len() <= depth;
            match progress {
                Progress::Ended => break None,
                Progress::Paused => break Some(Turn::Paused),
                _ if is_between_blocks && (has_sides || is_watched) => {
                    info.waits_at = sites.wait(m, m.came_from, m.state.pc);
                }
                _ => {}
            }
            if has_sides {
                break Some(Turn::Forked);
            } else if is_between_blocks {
                let gives_way = |next| sites.gives_way(m, info.waits_at, next, depth);
                let gives_way = is_watched && queue.next().is_some_and(gives_way);
                if encounters.as_mut().is_some_and(|it| it.pass(&mut self.merger, m, &mut info)) {
                    break Some(Turn::Met);
                } else if gives_way {
                    break Some(Turn::GaveWay);
                }
            }
            info.waits_at = None;
            self.merger.lookout.pass_block();
            if self.m.steps >= until || progress == Progress::Forked && self.must_stop() {
                break Some(Turn::Paused);
            }
        };
        let context = info.context;
        let own = turn.is_some().then(|| self.leave(info));
        // Those who left stay out of the family but count in it, so that it is never found whole.
        let family = match (self.spawned.len() + leavers.len() - left_before) as u32 {
            0 => parent,
            forks => Some(ancestor.found(parent, forks)),
        };
        for mut task in std::mem::take(&mut self.spawned).into_iter().chain(own) {
            task.info.family.clone_from(&family);
            queue.insert(self, Member::new(task, OnPath));
        }
        self.note_merges(context, std::mem::take(&mut queue.merges));
        turn.unwrap_or(Turn::GaveWay)
    }

    /// As [`Self::advance`], but a watched block also ends at a join inside it.
    fn advance_to_join(&mut self, info: &mut Info, until: u64, watch: usize) -> Progress {
        // Coverage is recorded by whole blocks.
        if self.m.state.frames.len() <= watch && !self.config.coverage {
            if self.use_summary(info) {
                return Progress::Watched;
            } else if let Some(cut) = self.merger.sites.cut(&mut self.m) {
                let stop = self.m.run_cut(&cut);
                return self.attend(info, stop, watch).unwrap_or(Progress::Watched);
            }
        }
        self.advance(info, until, watch)
    }

    /// Deals with a symbolic branch while merging.
    pub fn branch_merging(&mut self, info: &mut Info, cond: Term, targets: [Addr; 2]) {
        let is_check = targets.iter().any(|&to| self.merger.sites.site(&mut self.m, to).doomed);
        if !is_check {
            if self.split_for_branch(info, cond) {
                return;
            }
            self.consider_summaries();
            if self.veritest(info, cond, targets) {
                return;
            }
        }
        // The failing side of a check never comes back, so nothing waits for its answer.
        self.branch(info, cond, targets, !is_check);
    }

    pub(super) fn note_merges(&mut self, context: u64, merges: u64) {
        if merges > 0 {
            self.stats.merges += merges;
            self.findings.charge(context, |cost| cost.merges += merges);
        }
    }
}
