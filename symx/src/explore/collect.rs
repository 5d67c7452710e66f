//! Frees the terms that no waiting state uses, so that a long search does not grow.

use super::engine::Engine;
use super::footprint;
use super::task::Task;
use crate::config::Config;

/// A collection empties the caches, so there is none until this many terms are new.
const LEAST_GROWTH: usize = 400_000;
/// Tests of symx collect far more often, so that a term which is not among the roots shows.
const LEAST_GROWTH_WHEN_CHECKED: usize = 300;
/// Finding the terms in one state costs about as much as making this many.
const TERMS_PER_STATE: usize = 50;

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

    /// It is called between quanta, with every task that may run again and about how many they are.
    pub fn collect_if_due<'t>(
        &mut self,
        engine: &mut Engine,
        tasks: impl Iterator<Item = &'t Task>,
        count: usize,
    ) {
        let grown = engine.m.terms.len().saturating_sub(self.kept);
        let usual = self.kept + TERMS_PER_STATE * count;
        let worth = if engine.budget.is_short_of_memory() { usual / 8 } else { usual };
        if grown < self.least_growth.max(worth) {
            return;
        }
        let mut is_root = vec![false; engine.m.terms.id_limit()];
        let mut roots = Vec::new();
        let mut keep = |term: crate::expr::Term| {
            if !std::mem::replace(&mut is_root[term.index()], true) {
                roots.push(term);
            }
        };
        let mut keep_all = |task: &Task| task.each_term(&mut keep);
        tasks.for_each(&mut keep_all);
        [&engine.start, &engine.root].into_iter().chain(engine.guess.tasks()).for_each(keep_all);
        engine.world.each_term(&mut keep);
        engine.merger.forget_terms();
        engine.m.collect(roots);
        self.kept = engine.m.terms.len();
        // The caches grow again in other places, and the holes that they leave would add up.
        if grown >= LEAST_GROWTH {
            footprint::trim();
        }
    }
}
