//! Concolic runs: follows a given input symbolically, and solves for the other side of its branches.
//!
//! Each solution is a new input, which is followed in its turn. Only tapes are kept between runs.

use crate::explore::advance::Progress;
use crate::explore::engine::Engine;
use crate::explore::task::Task;
use crate::image::{Tape, boundary_inputs};
use crate::ir::Addr;
use crate::solver::{Answer, Effort};
use crate::world::Inputs;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::time::Duration;

/// The search that proves gets this many times as long as the fuzzer's inputs do.
const OUTWEIGHED_BY: u32 = 3;
/// One input is followed this far, and further once the search has run for a while.
const MIN_STEPS: u64 = 1 << 20;
/// How often one branch, under one call stack, is given to Z3.
const TRIES_PER_BRANCH: u8 = 3;
const MAX_WAITING: usize = 4096;

struct Seed {
    tape: Tape,
    /// The blocks that it was kept for. It is not followed if the engine gets to them all first.
    leads_to: Option<Vec<Addr>>,
    effort: Effort,
}

impl Seed {
    fn new(tape: Tape, leads_to: Option<Vec<Addr>>) -> Self {
        Self { tape, leads_to, effort: Effort::Cheap }
    }
}

/// Which seeds go first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// It has been followed, but some of its branches need Z3.
    Again,
    /// The run that it came from reached this many new blocks.
    Found(usize),
    Boundary,
    Saved,
}

#[derive(Default)]
pub struct Scout {
    /// By rank and then by age. The last is next.
    waiting: BTreeMap<(Rank, u64), Seed>,
    added: u64,
    /// Whether the seeds come before any other work. See [`Self::start_from`].
    leads: bool,
    wants_boundaries: bool,
    tries: FxHashMap<(u64, Addr), u8>,
    spent: Duration,
}

impl Scout {
    /// Starts a concolic search with these inputs, and then with boundary values.
    pub fn start_from(&mut self, tapes: Vec<Tape>) {
        (self.leads, self.wants_boundaries) = (true, true);
        for tape in tapes {
            self.push(Rank::Saved, Seed::new(tape, None));
        }
    }

    pub fn add(&mut self, tape: Tape, leads_to: Option<Vec<Addr>>) {
        self.push(Rank::Found(0), Seed::new(tape, leads_to));
    }

    fn push(&mut self, rank: Rank, seed: Seed) {
        self.added += 1;
        self.waiting.insert((rank, self.added), seed);
        if self.waiting.len() > MAX_WAITING {
            self.waiting.pop_first();
        }
    }
}

impl Engine<'_> {
    /// Follows waiting seeds for as long as their share of the time lasts.
    pub(super) fn scout(&mut self) {
        if std::mem::take(&mut self.hybrid.scout.wants_boundaries) {
            for tape in boundary_inputs(&self.m.image) {
                self.hybrid.scout.push(Rank::Boundary, Seed::new(tape, None));
            }
        }
        while !self.hybrid.scout.waiting.is_empty() && !self.must_stop() {
            let (began, scout) = (self.budget.clock(&self.m), &mut self.hybrid.scout);
            let is_first = scout.leads
                && scout.waiting.last_key_value().is_some_and(|(key, _)| key.0 > Rank::Found(0));
            if !is_first && scout.spent * (OUTWEIGHED_BY + 1) > began || self.fuzzer_has_failure() {
                return;
            }
            let Some((_, seed)) = self.hybrid.scout.waiting.pop_last() else { return };
            let is_new = |block: &Addr| self.m.code.visits(*block) == 0;
            if seed.leads_to.is_none_or(|blocks| blocks.iter().any(is_new)) {
                self.follow_aside(seed.tape, seed.effort);
            }
            self.hybrid.scout.spent += self.budget.clock(&self.m) - began;
        }
    }

    fn fuzzer_has_failure(&self) -> bool {
        matches!(&self.hybrid.fuzzing, super::Fuzzing::Running(fuzzer, _) if fuzzer.has_failure())
    }

    /// These paths are also the main search's, so their counts and their dropped inputs are not kept.
    fn follow_aside(&mut self, tape: Tape, effort: Effort) {
        let (findings, stats) = (std::mem::take(&mut self.findings), self.stats.clone());
        let reached = self.m.code.reached.len();
        let branches = self.follow(tape.clone());
        let mut hard = Vec::new();
        let score = self.m.code.reached.len() - reached;
        for task in branches {
            if self.must_stop() || self.fuzzer_has_failure() {
                break;
            }
            let block = task.state.pc;
            let answer = self.solve(&task, effort);
            if let Answer::Sat(model) = &answer {
                let tape = task.info.local.inputs.tape(&self.m.terms, model);
                self.hybrid.give_fuzzer(tape.clone());
                self.hybrid.scout.push(Rank::Found(score), Seed::new(tape, Some(vec![block])));
            }
            hard.extend(matches!(answer, Answer::Unknown).then_some(block));
        }
        if effort == Effort::Cheap && !hard.is_empty() {
            let again = Seed { tape, leads_to: Some(hard), effort: Effort::Brief };
            self.hybrid.scout.push(Rank::Again, again);
        }
        (self.findings, self.stats) = (findings, stats);
    }

    /// Runs along the input's path. Gives the other sides of its branches that lead to new code.
    #[expect(clippy::vec_box, reason = "tasks are large, and arrive boxed")]
    fn follow(&mut self, tape: Tape) -> Vec<Box<Task>> {
        let mut task = self.root.clone();
        task.info.local.inputs = Inputs::seeded(tape);
        let until = self.budget.pause_at(self.m.steps, MIN_STEPS.max(self.m.steps / 8));
        let mut info = self.enter(task);
        let mut branches: Vec<Box<Task>> = Vec::new();
        loop {
            let progress = self.advance(&mut info, until, 0);
            for task in std::mem::take(&mut self.spawned) {
                // In a loop, the last turns are those in which a sum or an index can go too far.
                let same = |other: &Task| {
                    (other.info.context, other.state.pc) == (task.info.context, task.state.pc)
                };
                if self.m.code.visits(task.state.pc) == 0 {
                    let mut earlier = branches.iter().enumerate().filter(|(_, other)| same(other));
                    if let Some((second, _)) = earlier.nth(1) {
                        branches.remove(second);
                    }
                    branches.push(task);
                }
            }
            if matches!(progress, Progress::Ended | Progress::Paused) || self.must_stop() {
                branches.retain(|task| self.m.code.visits(task.state.pc) == 0);
                return branches;
            }
        }
    }

    /// Looks for an input that leads to the task.
    fn solve(&mut self, Task { state, info }: &Task, mut effort: Effort) -> Answer {
        let Some(pending) = &info.pending else { return Answer::Sat(state.path.model().clone()) };
        if effort != Effort::Cheap {
            let tries = self.hybrid.scout.tries.entry((info.context, state.pc)).or_default();
            *tries = tries.saturating_add(1);
            effort = if *tries > TRIES_PER_BRANCH { Effort::Cheap } else { effort };
        }
        self.ask(&state.path, pending.cond, effort, info.context)
    }
}
