//! Coverage search: the branch that has been tried least goes next.

use super::{Strategy, Ticket, Traits};
use crate::ir::Addr;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What makes two branches the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    Block,
    /// Unoptimized code makes most decisions inside a few shared helpers, such as `str::parse`.
    /// Only the call stack tells their uses apart. Each turn of a loop counts as a branch of its own
    /// too, since an overflow may take twenty digits.
    CallStack,
}

type Branch = (Addr, u64);

pub struct LeastTried {
    grain: Grain,
    /// For each branch, its score and the tasks that wait there.
    branches: FxHashMap<Branch, (u32, Vec<Ticket>)>,
    /// The branches where tasks wait. Among equal scores, the one with the newest task is first.
    queue: BinaryHeap<(Reverse<u32>, Ticket, Branch)>,
    rng: fastrand::Rng,
}

impl LeastTried {
    pub fn new(grain: Grain, seed: u64) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self { grain, branches: FxHashMap::default(), queue: BinaryHeap::new(), rng }
    }
}

impl Strategy for LeastTried {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        let (context, least) = match self.grain {
            Grain::Block => (0, traits.visits.isqrt()),
            Grain::CallStack => {
                (traits.context.wrapping_add(traits.turn.into()), traits.visits.min(1))
            }
        };
        let (score, tickets) = self.branches.entry((traits.pc, context)).or_default();
        *score = least.max(*score);
        if tickets.is_empty() {
            self.queue.push((Reverse(*score), ticket, (traits.pc, context)));
        }
        tickets.push(ticket);
    }

    fn pick(&mut self) -> Option<Ticket> {
        let (_, _, branch) = self.queue.pop()?;
        let (score, tickets) = self.branches.get_mut(&branch)?;
        // The newest has got furthest, but it must not be the only kind that is tried.
        let at = if self.rng.bool() { tickets.len() - 1 } else { self.rng.usize(..tickets.len()) };
        let ticket = tickets.swap_remove(at);
        *score += 1;
        if let Some(&newest) = tickets.last() {
            self.queue.push((Reverse(*score), newest, branch));
        }
        Some(ticket)
    }
}
