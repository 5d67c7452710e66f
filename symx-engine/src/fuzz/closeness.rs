//! Rewards inputs that bring a stubborn comparison closer to going the other way.
//!
//! Edges show nothing until a branch turns. So for the branches that studies keep failing at, such as
//! overflow checks that have always held, each distance between the operands is a feature as well.

use super::observers::{Comparison, Site, Test};
use crate::ir::Addr;
use crate::tuning::fuzz::MAX_APPROACHES;
use rustc_hash::FxHashMap;

/// How many distances are told apart.
pub const LEVELS: usize = 32;

#[derive(Default)]
pub struct Closeness {
    /// By site: its index among those that have been watched, what it asks, and the edge that is wanted.
    sites: FxHashMap<u32, (usize, Test, Addr)>,
    count: usize,
}

impl Closeness {
    /// Gives whether the site has to be watched.
    pub fn add(&mut self, number: u32, site: Site, target: Addr) -> bool {
        let is_new = self.count < MAX_APPROACHES && !self.sites.contains_key(&number);
        if is_new {
            self.sites.insert(number, (self.count, site.test, target));
            self.count += 1;
        }
        is_new
    }

    pub fn forget(&mut self, reached: &[Addr]) {
        self.sites.retain(|_, (.., target)| !reached.contains(target));
    }

    /// For each comparison in a run's log, a number below `MAX_APPROACHES * LEVELS`.
    pub fn levels<'a>(&'a self, log: &'a [Comparison]) -> impl Iterator<Item = usize> {
        log.iter().filter_map(|comparison| {
            let (&(index, test, _), [a, b]) =
                (self.sites.get(&comparison.site())?, comparison.operands());
            let length = |number: u64| 64 - number.leading_zeros();
            let distance = match test {
                Test::Equal => (a ^ b).count_ones(),
                Test::Overflow => length(a.max(b)),
                Test::Order | Test::Switch(_) => length(a.abs_diff(b)),
            };
            // The smallest distances matter most.
            let level = if distance < 8 { distance } else { 8 + (distance - 8) / 3 };
            Some(index * LEVELS + level as usize)
        })
    }
}
