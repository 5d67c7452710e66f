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
