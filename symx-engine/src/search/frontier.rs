//! The work that is ready to run, in the order that a search strategy gives it.

use super::strategy::{self, Strategy, Traits};
use crate::config::Search;
use crate::exec::Task;
use crate::machine::Machine;
use crate::merge::{Bundle, Ticket, Waiting};
use std::collections::BTreeMap;

pub struct Frontier {
    /// Tickets count up, so the last entry is the newest.
    waiting: BTreeMap<Ticket, (Bundle, Traits)>,
    strategy: Box<dyn Strategy>,
    search: Search,
    seed: u64,
    issued: Ticket,
    /// Bundles taken since the strategy was built. It may still hold their tickets.
    taken: usize,
    tasks: usize,
}

impl Frontier {
    pub fn new(search: Search, seed: u64) -> Self {
        let strategy = strategy::new(search, seed);
        Self { waiting: BTreeMap::new(), strategy, search, seed, issued: 0, taken: 0, tasks: 0 }
    }

    pub fn tasks(&self) -> usize {
        self.tasks
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn bundles(&self) -> usize {
        self.waiting.len()
    }

    /// Asks `keep` about each bundle, oldest first.
    pub fn retain(&mut self, keep: &mut dyn FnMut() -> bool) {
        let dropped: Vec<_> = self.waiting.keys().copied().filter(|_| !keep()).collect();
        dropped.into_iter().for_each(|ticket| drop(self.take(ticket)));
    }

    /// The strategy's choice, or with `newest` the depth-first one, which keeps the frontier small.
    pub fn pop(&mut self, newest: bool) -> Option<Bundle> {
        self.forget_taken();
        while !newest && let Some(ticket) = self.strategy.pick() {
            if let Some(bundle) = self.take(ticket) {
                return Some(bundle);
            }
        }
        self.take(*self.waiting.last_key_value()?.0)
    }

    /// Tells the strategy how many new blocks the last bundle reached.
    pub fn ran(&mut self, new_blocks: usize) {
        self.strategy.ran(new_blocks);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Task> {
        self.waiting.values().flat_map(|(bundle, _)| bundle).map(|task| &**task)
    }

    fn forget_taken(&mut self) {
        if self.taken > 8 * self.waiting.len() + 50_000 {
            self.strategy = strategy::new(self.search, self.seed ^ self.issued);
            self.waiting
                .iter()
                .for_each(|(&ticket, (_, traits))| self.strategy.add(ticket, traits));
            self.taken = 0;
        }
    }
}

impl Waiting for Frontier {
    fn push(&mut self, m: &Machine, bundle: Bundle) -> Ticket {
        let next = bundle.last().expect("a bundle has a task");
        let traits = Traits::of(next, m.code.visits(next.state.pc));
        self.issued += 1;
        self.tasks += bundle.len();
        self.strategy.add(self.issued, &traits);
        self.waiting.insert(self.issued, (bundle, traits));
        self.issued
    }

    fn holds(&self, ticket: Ticket) -> bool {
        self.waiting.contains_key(&ticket)
    }

    fn take(&mut self, ticket: Ticket) -> Option<Bundle> {
        let (bundle, _) = self.waiting.remove(&ticket)?;
        self.taken += 1;
        self.tasks -= bundle.len();
        Some(bundle)
    }
}
