//! The work that is ready to run, in the order that a search strategy gives it.

use super::strategy::{self, Strategy, Traits};
use crate::config::Search;
use crate::exec::Task;
use crate::machine::Machine;
use crate::merge::{Bundle, Ticket, Waiting};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// A bundle's place among the others: by the least size of its tasks, and depth first within a size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    size: usize,
    /// What comes of a task that ran out of turn stays in the place of that task.
    rank: Reverse<Ticket>,
    ticket: Reverse<Ticket>,
}

impl Turn {
    fn of(bundle: &Bundle, ticket: Ticket) -> Self {
        let rank = bundle[0].info.detour.as_ref().map_or(ticket, |detour| detour.rank);
        Self { size: size_of_bundle(bundle), rank: Reverse(rank), ticket: Reverse(ticket) }
    }
}

pub struct Frontier {
    /// Tickets count up, so the last entry is the newest.
    waiting: BTreeMap<Ticket, (Bundle, Traits)>,
    by_size: BTreeSet<Turn>,
    strategy: Box<dyn Strategy>,
    /// The strategy has been told of the tickets up to this one. Most later ones are gone before it
    /// is next asked.
    announced: Ticket,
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
        let (waiting, by_size) = Default::default();
        Self {
            waiting,
            by_size,
            strategy,
            announced: 0,
            search,
            seed,
            issued: 0,
            taken: 0,
            tasks: 0,
        }
    }

    pub fn tasks(&self) -> usize {
        self.tasks
    }

    pub fn bundles(&self) -> usize {
        self.waiting.len()
    }

    /// The least and the greatest size of its bundles.
    pub fn sizes(&self) -> Option<RangeInclusive<usize>> {
        Some(self.by_size.first()?.size..=self.by_size.last()?.size)
    }

    /// Every second of the sizes that it has, after the least.
    pub fn alternate_sizes(&self) -> Vec<usize> {
        let mut sizes: Vec<_> = self.by_size.iter().map(|turn| turn.size).collect();
        sizes.dedup();
        sizes.into_iter().skip(1).step_by(2).collect()
    }

    /// Whether it has at least `count` bundles of the least size.
    pub fn has_smallest(&self, count: usize) -> bool {
        let nth = self.by_size.iter().nth(count - 1);
        nth.zip(self.by_size.first()).is_some_and(|(nth, first)| nth.size == first.size)
    }

    /// The bundle whose turn it is.
    pub fn pop_smallest(&mut self) -> Option<Bundle> {
        self.take(self.by_size.first()?.ticket.0)
    }

    /// Asks `keep` about the size of each bundle, oldest first.
    pub fn retain(&mut self, keep: &mut dyn FnMut(usize) -> bool) {
        let dropped = self.waiting.iter().filter(|(_, (bundle, _))| !keep(size_of_bundle(bundle)));
        let dropped: Vec<_> = dropped.map(|(&ticket, _)| ticket).collect();
        dropped.into_iter().for_each(|ticket| drop(self.take(ticket)));
    }

    /// The strategy's choice, or with `newest` the depth-first one, which keeps the frontier small.
    pub fn pick(&mut self, newest: bool) -> Option<Ticket> {
        self.forget_taken();
        self.announce();
        while !newest && let Some(ticket) = self.strategy.pick() {
            if self.holds(ticket) {
                return Some(ticket);
            }
        }
        self.waiting.last_key_value().map(|(&ticket, _)| ticket)
    }

    /// The first task of a waiting bundle, and its rank in the depth-first order.
    pub fn peek(&self, ticket: Ticket) -> (&Task, Ticket) {
        let (bundle, _) = &self.waiting[&ticket];
        (&bundle[0], Turn::of(bundle, ticket).rank.0)
    }

    /// Tells the strategy how many new blocks the last bundle reached.
    pub fn ran(&mut self, new_blocks: usize) {
        self.announce();
        self.strategy.ran(new_blocks);
    }

    fn announce(&mut self) {
        for (&ticket, (_, traits)) in self.waiting.range(self.announced + 1..) {
            self.strategy.add(ticket, traits);
        }
        self.announced = self.issued;
    }

    pub fn iter(&self) -> impl Iterator<Item = &Task> {
        self.waiting.values().flat_map(|(bundle, _)| bundle).map(|task| &**task)
    }

    fn forget_taken(&mut self) {
        if self.taken > 8 * self.waiting.len() + 50_000 {
            self.strategy = strategy::new(self.search, self.seed ^ self.issued);
            self.announced = 0;
            self.taken = 0;
        }
    }
}

pub fn size_of_bundle(bundle: &Bundle) -> usize {
    bundle.iter().map(|task| task.size()).min().unwrap_or(0)
}

impl Waiting for Frontier {
    fn push(&mut self, m: &Machine, bundle: Bundle) -> Ticket {
        let next = bundle.last().expect("a bundle has a task");
        let traits = Traits::of(next, m.code.visits(next.state.pc));
        self.issued += 1;
        self.tasks += bundle.len();
        self.by_size.insert(Turn::of(&bundle, self.issued));
        self.waiting.insert(self.issued, (bundle, traits));
        self.issued
    }

    fn holds(&self, ticket: Ticket) -> bool {
        self.waiting.contains_key(&ticket)
    }

    fn take(&mut self, ticket: Ticket) -> Option<Bundle> {
        let (bundle, _) = self.waiting.remove(&ticket)?;
        self.by_size.remove(&Turn::of(&bundle, ticket));
        self.taken += usize::from(ticket <= self.announced);
        self.tasks -= bundle.len();
        Some(bundle)
    }
}
