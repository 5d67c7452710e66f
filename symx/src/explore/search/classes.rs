//! The strategies that choose a class of tasks first, so that no fork bomb can crowd out the rest.

use super::{Strategy, Ticket, Traits};
use crate::ir::Addr;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Takes the newest ticket half of the time, as it has got furthest, and otherwise any.
fn take(tickets: &mut Vec<Ticket>, rng: &mut fastrand::Rng) -> Option<Ticket> {
    if tickets.is_empty() || rng.bool() {
        return tickets.pop();
    }
    Some(tickets.swap_remove(rng.usize(..tickets.len())))
}

/// Prefers the block that has run and been chosen least.
pub struct LeastTried {
    /// For each block, its score and the tasks that wait there.
    blocks: FxHashMap<Addr, (u32, Vec<Ticket>)>,
    /// The blocks where tasks wait.
    queue: BinaryHeap<Reverse<(u32, Addr)>>,
    rng: fastrand::Rng,
}

impl LeastTried {
    pub fn new(seed: u64) -> Self {
        Self {
            blocks: FxHashMap::default(),
            queue: BinaryHeap::new(),
            rng: fastrand::Rng::with_seed(seed),
        }
    }
}

impl Strategy for LeastTried {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        let (score, tickets) = self.blocks.entry(traits.pc).or_default();
        *score = traits.visits.isqrt().max(*score);
        if tickets.is_empty() {
            self.queue.push(Reverse((*score, traits.pc)));
        }
        tickets.push(ticket);
    }

    fn pick(&mut self) -> Option<Ticket> {
        let Reverse((_, pc)) = self.queue.pop()?;
        let (score, tickets) = self.blocks.get_mut(&pc)?;
        let ticket = take(tickets, &mut self.rng);
        *score += 1;
        if !tickets.is_empty() {
            self.queue.push(Reverse((*score, pc)));
        }
        ticket
    }
}

/// Classes from which one is drawn uniformly.
struct Classes<T> {
    members: Vec<(u64, T)>,
    index: FxHashMap<u64, usize>,
}

impl<T> Default for Classes<T> {
    fn default() -> Self {
        Self { members: Vec::new(), index: FxHashMap::default() }
    }
}

impl<T: Default> Classes<T> {
    fn class(&mut self, key: u64) -> &mut T {
        let at = *self.index.entry(key).or_insert_with(|| {
            self.members.push((key, T::default()));
            self.members.len() - 1
        });
        &mut self.members[at].1
    }

    /// Takes a ticket from a random class, dropping the classes that turn out to have none.
    fn draw(
        &mut self,
        rng: &mut fastrand::Rng,
        take: impl Fn(&mut T, &mut fastrand::Rng) -> Option<Ticket>,
    ) -> Option<Ticket> {
        while !self.members.is_empty() {
            let at = rng.usize(..self.members.len());
            if let Some(ticket) = take(&mut self.members[at].1, rng) {
                return Some(ticket);
            }
            self.index.remove(&self.members.swap_remove(at).0);
            if let Some((moved, _)) = self.members.get(at) {
                self.index.insert(*moved, at);
            }
        }
        None
    }
}

/// Class-uniform path analysis: by script location or call stack, then by machine address.
pub struct Cupa {
    classes: Classes<Classes<Vec<Ticket>>>,
    rng: fastrand::Rng,
}

impl Cupa {
    pub fn new(seed: u64) -> Self {
        Self { classes: Classes::default(), rng: fastrand::Rng::with_seed(seed) }
    }
}

impl Strategy for Cupa {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        self.classes
            .class(traits.script_location.unwrap_or(traits.context))
            .class(traits.pc.0)
            .push(ticket);
    }

    fn pick(&mut self) -> Option<Ticket> {
        self.classes.draw(&mut self.rng, |inner, rng| inner.draw(rng, take))
    }
}
