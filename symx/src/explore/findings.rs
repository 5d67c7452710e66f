//! What was dropped and what was costly, by call stack. Source lines are looked up only at the end.

use crate::image::Image;
use crate::ir::Addr;
use crate::outcome::{HotSpot, Reason, ReasonKind};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// How many call stacks are kept for one kind and detail of reason.
const STACKS_PER_REASON: usize = 8;
/// How many call stacks have their costs kept, and how many of those are given a source line.
const COSTED_STACKS: usize = 20_000;
const LOCATED_STACKS: usize = 300;

#[derive(Default)]
pub struct Findings {
    dropped: BTreeMap<(ReasonKind, String), BTreeSet<Rc<[Addr]>>>,
    /// Keyed by [`super::task::Info::context`].
    costs: FxHashMap<u64, (Rc<[Addr]>, HotSpot)>,
}

impl Findings {
    /// Records that some inputs were not covered. The stack may be empty.
    pub fn dropped(&mut self, kind: ReasonKind, detail: impl Into<String>, stack: Rc<[Addr]>) {
        let stacks = self.dropped.entry((kind, detail.into())).or_default();
        if stacks.len() < STACKS_PER_REASON {
            stacks.insert(stack);
        }
    }

    /// Forgets all that was found, but not the call stacks.
    pub fn start_afresh(&mut self) {
        self.dropped.clear();
        self.costs.values_mut().for_each(|(_, cost)| *cost = HotSpot::default());
    }

    pub fn is_complete(&self) -> bool {
        self.dropped.is_empty()
    }

    /// Starts to count the costs of a call stack.
    pub fn meet(&mut self, context: u64, stack: impl FnOnce() -> Vec<Addr>) {
        if self.costs.len() < COSTED_STACKS {
            self.costs.entry(context).or_insert_with(|| (stack().into(), HotSpot::default()));
        }
    }

    pub fn charge(&mut self, context: u64, add: impl FnOnce(&mut HotSpot)) {
        if let Some((_, cost)) = self.costs.get_mut(&context) {
            add(cost);
        }
    }

    pub fn stack(&self, context: u64) -> Rc<[Addr]> {
        self.costs.get(&context).map_or_else(Rc::default, |(stack, _)| Rc::clone(stack))
    }

    pub fn reasons(&self, image: &Image) -> Vec<Reason> {
        let reasons = self.dropped.iter().flat_map(|((kind, detail), stacks)| {
            let reason = |stack: &Rc<[Addr]>| Reason {
                kind: *kind,
                detail: detail.clone(),
                location: image.user_location(stack),
            };
            stacks.iter().map(reason)
        });
        reasons.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The costliest source lines first.
    pub fn hot_spots(&self, image: &Image) -> Vec<HotSpot> {
        let mut costs: Vec<_> = self.costs.values().collect();
        costs.sort_by_key(|(stack, cost)| (cost.rank(), Rc::clone(stack)));
        let located = costs.into_iter().take(LOCATED_STACKS).filter_map(|(stack, cost)| {
            Some(HotSpot { location: image.user_location(stack)?, ..cost.clone() })
        });
        let mut lines = Vec::new();
        HotSpot::absorb_all(&mut lines, located.collect());
        lines
    }
}
