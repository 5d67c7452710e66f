//! The strategies that need no chance.

use super::{Strategy, Ticket, Traits};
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
#[derive(Default)]
pub struct Generational {
    /// The branches of the run in progress, and whether each leads to a new block.
    children: Vec<(Ticket, bool)>,
    scored: BinaryHeap<(bool, usize, Reverse<Ticket>)>,
}

impl Strategy for Generational {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        self.children.push((ticket, traits.visits == 0));
    }

    fn pick(&mut self) -> Option<Ticket> {
        self.ran(0);
        self.scored.pop().map(|(_, _, Reverse(ticket))| ticket)
    }

    fn ran(&mut self, new_blocks: usize) {
        let scored =
            self.children.drain(..).map(|(ticket, is_new)| (is_new, new_blocks, Reverse(ticket)));
        self.scored.extend(scored);
    }
}
