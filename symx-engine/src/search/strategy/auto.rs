//! Strategies that take turns, as each has programs that it is lost in.
//!
//! Once new code has stopped turning up, what is left is most likely a proof. Depth-first order is
//! the quickest for that, as it keeps the same few states in the processor's caches. So some picks
//! start a *dive*, which grows longer with the time since the last new block.

use super::classes::{Grain, LeastTried};
use super::cupa::{Aim, Cupa};
use super::random_path::RandomPath;
use super::{Strategy, Ticket, Traits};
use crate::tuning::search::LONGEST_DIVE;

/// The parts from this one on start dives. Those before it follow up their own finds at once.
const FIRST_DIVER: usize = 2;

pub struct Auto {
    parts: [Box<dyn Strategy>; 4],
    turn: usize,
    /// The tasks that this dive has spawned. The parts hear only of those that outlast it.
    dive: Vec<(Ticket, Traits)>,
    dive_left: u32,
    /// How many picks have run since one reached a new block.
    stale: u32,
}

impl Auto {
    pub fn new(seed: u64) -> Self {
        let parts: [Box<dyn Strategy>; 4] = [
            Box::new(LeastTried::new(Grain::Block, seed)),
            Box::new(LeastTried::new(Grain::CallStack, seed)),
            Box::new(Cupa::new(Aim::Paths, seed)),
            Box::new(RandomPath::new(seed)),
        ];
        Self { parts, turn: 0, dive: Vec::new(), dive_left: 0, stale: 0 }
    }

    fn end_turn(&mut self) {
        self.dive_left = 0;
        for (ticket, traits) in std::mem::take(&mut self.dive) {
            self.add(ticket, &traits);
        }
        self.turn = (self.turn + 1) % self.parts.len();
    }
}

impl Strategy for Auto {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        if self.dive_left > 0 {
            self.dive.push((ticket, traits.clone()));
        } else {
            self.parts.iter_mut().for_each(|part| part.add(ticket, traits));
        }
    }

    fn pick(&mut self) -> Option<Ticket> {
        if let Some((ticket, _)) = self.dive.pop() {
            return Some(ticket);
        }
        if self.dive_left > 0 {
            self.end_turn();
        }
        if self.turn >= FIRST_DIVER {
            self.dive_left = 1 + self.stale.isqrt().min(LONGEST_DIVE);
        }
        self.parts[self.turn].pick()
    }

    fn ran(&mut self, new_blocks: usize) {
        self.stale = if new_blocks > 0 { 0 } else { self.stale.saturating_add(1) };
        self.dive_left = self.dive_left.saturating_sub(1);
        if self.dive_left == 0 || new_blocks > 0 {
            self.end_turn();
        }
    }
}
