//! The strategies that need no chance.

use super::{Strategy, Ticket, Traits};
use crate::ir::Addr;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Default)]
pub struct DepthFirst(Vec<Ticket>);

impl Strategy for DepthFirst {
    fn add(&mut self, ticket: Ticket, _: &Traits) {
        self.0.push(ticket);
    }

    fn pick(&mut self) -> Option<Ticket> {
        self.0.pop()
    }
}

#[derive(Default)]
pub struct BreadthFirst(std::collections::VecDeque<Ticket>);

impl Strategy for BreadthFirst {
    fn add(&mut self, ticket: Ticket, _: &Traits) {
        self.0.push_back(ticket);
    }

    fn pick(&mut self) -> Option<Ticket> {
        self.0.pop_front()
    }
}

/// SAGE's order: every branch of a run is negated, those of the run that covered most first.
///
/// Branches that lead to a new block come before all others, and then those that are negated under
/// their call stack, and in their turn of a loop, for the first time.
#[derive(Default)]
pub struct Generational {
    /// The branches of the run in progress, and how new each is.
    children: Vec<(Ticket, u8)>,
    scored: BinaryHeap<(u8, usize, Reverse<Ticket>)>,
    seen: FxHashSet<(Addr, u64, u16)>,
}

impl Strategy for Generational {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        let is_first = self.seen.insert((traits.pc, traits.context, traits.turn));
        self.children.push((ticket, u8::from(is_first) * (1 + u8::from(traits.visits == 0))));
    }

    fn pick(&mut self) -> Option<Ticket> {
        self.ran(0);
        self.scored.pop().map(|(_, _, Reverse(ticket))| ticket)
    }

    fn ran(&mut self, new_blocks: usize) {
        let scored =
            self.children.drain(..).map(|(ticket, novelty)| (novelty, new_blocks, Reverse(ticket)));
        self.scored.extend(scored);
    }
}
