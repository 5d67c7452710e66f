//! State merging: running states so that they meet, deciding whether they should become one, and
//! two ways of never forking at all.
//!
//! Only the joining itself can make a proof wrong. Order and estimates cost time at worst, and a
//! mistake of liveness costs the proof, as what is dropped for dead is poisoned.

mod dynamic;
#[cfg_attr(not(feature = "qce"), path = "no_estimate.rs")]
mod estimate;
mod lockstep;
mod predicates;
mod queue;
mod similarity;
mod sites;
mod speculate;
mod split;
mod summaries;
#[cfg(test)]
mod tests;
mod veritest;

use crate::config::{Config, Merge, Technique};
use crate::image::Image;
use crate::tuning::merge::{RACING_WIDTH, WATCHED_BLOCKS, WIDTH};
pub use dynamic::{Encounters, Ticket, Waiting};
use estimate::Estimator;
use predicates::Predicates;
use sites::Sites;
use std::rc::Rc;
use summaries::Summaries;
use veritest::Regions;

/// Tasks that are scheduled as one. There are several only while they run in step, to be merged.
pub type Bundle = Vec<Box<crate::exec::Task>>;

/// What merging has found out about the program.
pub struct Merger {
    sites: Sites,
    estimator: Estimator,
    regions: Regions,
    summaries: Summaries,
    predicates: Predicates,
    watch: Watch,
    /// Whether states are kept apart, and split again, where one formula would cost more.
    selective: bool,
    /// Set on learning that a merge was a mistake, too late to undo it.
    has_erred: bool,
    /// The most states that run in step.
    width: usize,
}

impl Merger {
    pub fn new(image: Rc<Image>, config: &Config) -> Self {
        let selective = config.merge != Merge::Always;
        // Coverage needs a state, and so an input, on each side of a branch.
        let skips_forks = |technique| config.uses(technique) && !config.coverage;
        Self {
            sites: Sites::new(image),
            estimator: Estimator::new(
                selective && config.uses(Technique::Qce),
                selective && config.uses(Technique::Learning),
            ),
            regions: Regions::new(skips_forks(Technique::Veritesting)),
            summaries: Summaries::new(skips_forks(Technique::Summaries)),
            predicates: Predicates::default(),
            watch: Watch::default(),
            selective,
            has_erred: false,
            width: if config.merge == Merge::Auto { RACING_WIDTH } else { WIDTH },
        }
    }

    /// Drops the terms that it remembers, so that they can be collected.
    pub fn forget_terms(&mut self) {
        self.estimator.forget_terms();
        self.summaries.forget_terms();
    }
}

/// The call depth down to which a state is watched for a summarized call or another state's track.
/// Watched code runs slowly, so the watch ends when it has seen nothing for a while.
#[derive(Default)]
struct Watch {
    depth: usize,
    blocks_left: u32,
}

impl Watch {
    fn extend(&mut self, depth: usize) {
        self.depth = self.depth.max(depth);
        self.blocks_left = WATCHED_BLOCKS;
    }

    fn pass_block(&mut self) {
        self.blocks_left = self.blocks_left.saturating_sub(1);
        if self.blocks_left == 0 {
            self.depth = 0;
        }
    }
}
