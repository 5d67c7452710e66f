//! What a search has cost, and under which call stacks. Source lines are looked up only at the end.

use crate::analysis::checks::is_trusted;
use crate::image::{Image, Knowledge, instructions_of};
use crate::ir::Addr;
use crate::outcome::HotSpot;
use crate::tuning::exec::{COSTED_STACKS, LOCATED_STACKS};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// What has been spent under one call stack, with that stack's [`super::Info::context`].
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Cost(u64, Vec<u64>, HotSpot);

/// What a search has cost. No verdict rests on it.
#[derive(Default)]
pub struct Work {
    pub forks: u64,
    pub merges: u64,
    pub pruned: u64,
    /// The distinct `log_hlpc` traces that ran to the end.
    pub script_paths: FxHashSet<u64>,
    /// Keyed by [`super::Info::context`].
    costs: FxHashMap<u64, (Rc<[Addr]>, HotSpot)>,
}

impl Work {
    /// Starts to count the costs of a call stack.
    pub(super) fn meet(&mut self, context: u64, stack: impl FnOnce() -> Vec<Addr>) {
        if self.costs.len() < COSTED_STACKS {
            self.costs.entry(context).or_insert_with(|| (stack().into(), HotSpot::default()));
        }
    }

    pub(super) fn charge(&mut self, context: u64, add: impl FnOnce(&mut HotSpot)) {
        if let Some((_, cost)) = self.costs.get_mut(&context) {
            add(cost);
        }
    }

    pub(super) fn count_fork(&mut self, context: u64) {
        self.forks += 1;
        self.charge(context, |cost| cost.forks += 1);
    }

    pub fn count_merges(&mut self, context: u64, merges: u64) {
        if merges > 0 {
            self.merges += merges;
            self.charge(context, |cost| cost.merges += merges);
        }
    }

    pub fn stack(&self, context: u64) -> Rc<[Addr]> {
        self.costs.get(&context).map_or_else(Rc::default, |(stack, _)| Rc::clone(stack))
    }

    /// No work yet, but the same call stacks.
    pub fn afresh(&self) -> Self {
        let stacks = self.costs.iter();
        let costs = stacks.map(|(&key, (stack, _))| (key, (Rc::clone(stack), HotSpot::default())));
        Self { costs: costs.collect(), ..Self::default() }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        let Self { forks, merges, pruned, script_paths, costs } = other;
        self.forks += forks;
        self.merges += merges;
        self.pruned += pruned;
        self.script_paths.extend(script_paths);
        costs.into_iter().for_each(|(context, (stack, cost))| self.add_cost(context, stack, &cost));
    }

    fn add_cost(&mut self, context: u64, stack: Rc<[Addr]>, cost: &HotSpot) {
        self.costs.entry(context).or_insert((stack, HotSpot::default())).1.absorb(cost);
    }

    /// Adds those of another process.
    pub fn add_costs(&mut self, costs: Vec<Cost>) {
        for Cost(context, stack, cost) in costs {
            self.add_cost(context, stack.into_iter().map(Addr).collect(), &cost);
        }
    }

    /// The call stacks that are worth a source line, the costliest first.
    fn ranked(&self) -> impl Iterator<Item = (u64, &[Addr], &HotSpot)> {
        let costs = self.costs.iter().map(|(&context, (stack, cost))| (context, &**stack, cost));
        let mut costs = Vec::from_iter(costs);
        costs.sort_by_key(|&(_, stack, cost)| (cost.rank(), stack));
        costs.into_iter().take(LOCATED_STACKS)
    }

    /// The same, for another process.
    pub fn costliest(&self) -> Vec<Cost> {
        let numbers = |stack: &[Addr]| stack.iter().map(|it| it.0).collect();
        self.ranked().map(|(key, stack, cost)| Cost(key, numbers(stack), cost.clone())).collect()
    }

    /// The costliest source lines first.
    pub fn hot_spots(&self, image: &Image) -> Vec<HotSpot> {
        let mut trusted = FxHashMap::default();
        let located = self.ranked().filter_map(|(_, stack, cost)| {
            Some(HotSpot { location: locate(image, stack, &mut trusted)?, ..cost.clone() })
        });
        let mut lines = Vec::new();
        HotSpot::absorb_all(&mut lines, located.collect());
        lines
    }
}

/// The innermost line of the user's. The instances of std's generic functions lie in large units, which
/// are not read if their caller is unoptimized, as nothing of the user's is then inlined into them.
fn locate(image: &Image, stack: &[Addr], trusted: &mut FxHashMap<Addr, bool>) -> Option<String> {
    let function = |addr| image.symbols().own_function_at(addr);
    let mut own = instructions_of(stack)
        .skip_while(|&it| *trusted.entry(it).or_insert_with(|| function(it).is_none_or(is_trusted)))
        .peekable();
    match own.peek().and_then(|&it| function(it)).map(|it| image.knowledge(it.start)) {
        Some(Knowledge::Unoptimized(_)) => image.first_user_location(own),
        _ => image.user_location(stack),
    }
}
