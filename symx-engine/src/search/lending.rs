//! Divides a search between a process and its fork, and takes the fork's account of its part.
//!
//! After the fork both processes have the same waiting bundles in the same order. One keeps those at
//! odd positions and the other those at even ones, so each bundle is in exactly one of them.

use super::Search;
use crate::exec::Ledger;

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
        self.frontier.bundles() + self.deferred.len() > 1
    }

    /// Drops what a fork of this process has taken. Somebody must then wait for its account.
    pub fn give(&mut self, part: Part) {
        self.retain(|position| !part.has(position));
    }

    /// In the fork, drops all else, and forgets what the other process will report.
    pub fn take(&mut self, part: Part) {
        self.retain(|position| part.has(position));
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

    fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        // Starting again would take back what the other process has.
        self.origin = None;
        let mut positions = 0..;
        let mut next = || positions.next().is_some_and(&keep);
        self.frontier.retain(&mut next);
        self.deferred.retain(|_, _| next());
    }
}
