//! Divides a search between a process and its fork, and takes the fork's account of its part.
//!
//! After the fork both processes have the same waiting bundles in the same order. One keeps those at
//! odd positions and the other those at even ones, so each bundle is in exactly one of them. Where the
//! smallest inputs are enough work, only they are divided, so that both processes cover them first.
//! Otherwise a search that may prune is divided by whole sizes, as states of one size share their
//! futures, and a future is known only where all of it ran. So is one that gains by it, or will soon end.

use super::Search;
use crate::config::Search as Order;
use crate::exec::{Executor, Gain, Ledger};
use crate::tuning::search::BUNDLES_TO_SHARE;
use std::time::Duration;

/// How much of a search a worker gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Half,
    Whole,
}

impl Part {
    fn has(self, position: usize) -> bool {
        self == Self::Whole || position.is_multiple_of(2)
    }
}

impl Search {
    pub fn can_be_halved(&self) -> bool {
        if self.gain() == Gain::Clear {
            return self.frontier.sizes().is_some_and(|sizes| sizes.start() < sizes.end());
        }
        self.frontier.bundles() + self.deferred.len() > 1
    }

    /// Drops what a fork of this process has taken. Somebody must then wait for its account.
    pub fn give(&mut self, exec: &Executor, part: Part) {
        let least = self.least_waiting().unwrap_or(0);
        self.least_lent = if self.has_loans() { self.least_lent.min(least) } else { least };
        self.workers_at = self.least_lent;
        self.largest_lent = self.frontier.sizes().map_or(0, |it| *it.end()).max(self.largest_lent);
        self.retain(exec, part, false);
    }

    /// In the fork, drops all else, and forgets what the other process will report.
    pub fn take(&mut self, exec: &Executor, part: Part) {
        self.retain(exec, part, true);
        self.ledger = Ledger::with_work(self.ledger.work.afresh());
        self.lent = 0;
        self.left_by_workers = 0;
    }

    /// The search is not done until [`Self::settle_loan`] has been called once for each call of this.
    pub fn await_loan(&mut self) {
        self.lent += 1;
    }

    pub fn settle_loan(&mut self) {
        self.lent = self.lent.checked_sub(1).expect("a loan is settled once");
    }

    pub fn has_loans(&self) -> bool {
        self.lent > 0
    }

    /// Notes states that a worker did not get to, with which the search is never done.
    pub fn leave_undone(&mut self, states: usize) {
        self.left_by_workers += states;
    }

    /// Notes the least size that each worker says it still has, and that it has had `time` more for it.
    pub fn hear_workers(&mut self, sizes: &[usize], time: Duration) {
        self.workers_at = sizes.iter().copied().min().unwrap_or(self.workers_at);
        sizes.iter().for_each(|&size| self.growth.charge(size, time));
    }

    /// Keeps what is in the part, or what is not.
    fn retain(&mut self, exec: &Executor, part: Part, inside: bool) {
        // Starting again would take back what the other process has.
        self.origin = None;
        let mut positions = 0..;
        let is_by_size = part == Part::Half
            && self.settings.order == Order::Auto
            && self.frontier.has_smallest(BUNDLES_TO_SHARE);
        let largest = self.frontier.sizes().filter(|_| is_by_size).map(|sizes| *sizes.start());
        // Half of each larger size would have to find the same futures twice.
        let is_pruning = part == Part::Half
            && self.pruner.is_enabled()
            && (self.gain() == Gain::Clear || exec.is_spurting || !is_by_size);
        let sizes = if is_pruning { self.frontier.alternate_sizes() } else { Vec::new() };
        if part == Part::Half && sizes.is_empty() {
            // Both processes would take the same detours back.
            let shared = self.tasks().filter(|task| largest.is_none_or(|it| task.size() <= it));
            shared.flat_map(|task| &task.info.detour).for_each(|it| it.make_final());
        }
        let mut next = |size| {
            if !sizes.is_empty() {
                return inside == sizes.contains(&size);
            }
            let is_shared = largest.is_none_or(|largest| size <= largest);
            inside == (is_shared && positions.next().is_some_and(|position| part.has(position)))
        };
        self.frontier.retain(&mut next);
        self.deferred.retain(&mut next);
    }
}
