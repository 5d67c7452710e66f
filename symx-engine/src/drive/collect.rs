//! Frees the terms that no waiting state uses, so that a long search does not grow.

use crate::config::Config;
use crate::exec::{Executor, footprint};
use crate::expr::Term;
use crate::merge::Merger;
use crate::tuning::drive::{LEAST_GROWTH, LEAST_GROWTH_WHEN_CHECKED, TERMS_PER_STATE};

pub struct Collector {
    least_growth: usize,
    /// How many terms the last collection kept.
    kept: usize,
}

impl Collector {
    pub fn new(config: &Config) -> Self {
        let least_growth = match config {
            // Coverage keeps the terms of paths that have ended.
            Config { coverage: true, .. } => usize::MAX,
            Config { check_solver: true, .. } => LEAST_GROWTH_WHEN_CHECKED,
            _ => LEAST_GROWTH,
        };
        Self { least_growth, kept: 0 }
    }

    /// It is called between quanta, with about how many tasks wait, and a visit of all their terms.
    pub fn collect_if_due(
        &mut self,
        exec: &mut Executor,
        merger: &mut Merger,
        count: usize,
        each_term: impl FnOnce(&mut dyn FnMut(Term)),
    ) {
        let grown = exec.m.terms.count().saturating_sub(self.kept);
        let usual = self.kept + TERMS_PER_STATE * count;
        let worth = if exec.budget.is_short_of_memory() { usual / 8 } else { usual };
        if grown < self.least_growth.max(worth) {
            return;
        }
        let mut is_root = vec![false; exec.m.terms.id_limit()];
        let mut roots = Vec::new();
        let mut keep = |term: Term| {
            if !std::mem::replace(&mut is_root[term.index()], true) {
                roots.push(term);
            }
        };
        each_term(&mut keep);
        exec.each_term(&mut keep);
        merger.forget_terms();
        exec.m.collect(roots);
        self.kept = exec.m.terms.count();
        tracing::debug!(kept = self.kept, grown, "unused terms were freed");
        // The caches grow again in other places, and the holes that they leave would add up.
        if grown >= LEAST_GROWTH {
            footprint::trim();
        }
    }
}
