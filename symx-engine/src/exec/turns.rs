//! Counts how often a path has taken the same side of a fork, which is how far it is into a loop.

use crate::tuning::exec::REMEMBERED_SIDES;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The sides that a path took last, the newest first: a short hash of each, and a count.
#[derive(Clone, Default)]
pub struct Turns([(u16, u16); REMEMBERED_SIDES]);

impl Turns {
    /// `context` names the fork and its call stack, and `side` one of its outcomes.
    pub fn take(&mut self, context: u64, side: u64) {
        let tag = FxBuildHasher.hash_one((context, side)) as u16;
        let known = self.0.iter().position(|&(other, _)| other == tag);
        let count = known.map_or(0, |at| self.0[at].1);
        self.0[..=known.unwrap_or(REMEMBERED_SIDES - 1)].rotate_right(1);
        self.0[0] = (tag, count.saturating_add(1));
    }

    /// The count of the latest side, told apart only as far as it is worth a class of its own.
    pub fn class(&self) -> u16 {
        /// A 128-bit number has 39 digits.
        const EXACT: u16 = 40;
        match self.0[0].1 {
            count @ ..=EXACT => count,
            count => EXACT + count.ilog2() as u16,
        }
    }
}

#[test]
fn each_side_of_a_fork_has_its_own_count() {
    let mut turns = Turns::default();
    let classes =
        [(7, 1), (7, 2), (7, 1), (7, 2), (7, 2), (8, 1), (7, 1)].map(|(context, side)| {
            turns.take(context, side);
            turns.class()
        });
    assert_eq!(classes, [1, 1, 2, 2, 3, 1, 3]);
}
