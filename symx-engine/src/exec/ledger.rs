//! What one search has established, and what that cost. Source lines are looked up only at the end.
//!
//! Each search has its own, so that inputs which one search drops do not spoil another's proof.

use super::Info;
use super::sample::Sample;
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Fault, Machine};
use crate::outcome::{HotSpot, Reason, ReasonKind, Tape};
use crate::solver::Path;
use crate::tuning::exec::{COSTED_STACKS, LOCATED_STACKS, STACKS_PER_REASON};
use crate::world::Local;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A path that reached a fault, which no concrete run has confirmed yet.
pub struct Faulted {
    pub fault: Box<Fault>,
    pub stack: Vec<Addr>,
    pub path: Path,
    pub local: Local,
}

#[derive(Default)]
pub struct Ledger {
    /// Why inputs were not covered, by call stack.
    dropped: BTreeMap<(ReasonKind, String), BTreeSet<Rc<[Addr]>>>,
    /// The same, from workers, which have looked the lines up themselves.
    dropped_elsewhere: BTreeSet<Reason>,
    /// The least size of the inputs that were dropped, and of those that passed.
    least_dropped: Option<usize>,
    least_passed: Option<usize>,
    /// How often inputs have been dropped or have reached a fault.
    gaps: u64,
    /// These hold terms, so they are taken before the next collection.
    faults: Vec<Faulted>,
    /// The states that ran to the end.
    paths: u64,
    /// An upper bound on the paths that those stood for.
    multiplicity: f64,
    sample: Sample,
    pub work: Work,
}

impl Ledger {
    /// One that has established nothing.
    pub fn with_work(work: Work) -> Self {
        Self { work, ..Self::default() }
    }

    /// Records that some inputs were not covered. The stack may be empty.
    pub fn drop_inputs(&mut self, kind: ReasonKind, detail: impl Into<String>, stack: Rc<[Addr]>) {
        self.drop_from(0, kind, detail, stack);
    }

    /// The same, for inputs that each have a collection of at least `size` items.
    pub fn drop_from(
        &mut self,
        size: usize,
        kind: ReasonKind,
        detail: impl Into<String>,
        stack: Rc<[Addr]>,
    ) {
        self.least_dropped = least(self.least_dropped, Some(size));
        self.gaps += 1;
        let detail = detail.into();
        tracing::debug!(?kind, detail, "inputs were dropped");
        let stacks = self.dropped.entry((kind, detail)).or_default();
        if stacks.len() < STACKS_PER_REASON {
            stacks.insert(stack);
        }
    }

    pub(super) fn add_fault(&mut self, faulted: Faulted) {
        self.gaps += 1;
        self.faults.push(faulted);
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// The caller must report each as a failure, or drop its inputs.
    pub fn take_faults(&mut self) -> Vec<Faulted> {
        std::mem::take(&mut self.faults)
    }

    pub(super) fn count_path(&mut self, m: &Machine, info: &Info) {
        self.sample.offer(|| info.local.inputs.tape(&m.terms, m.state.path.model()));
        self.paths += 1;
        self.least_passed = least(self.least_passed, Some(info.local.inputs.size()));
        self.multiplicity += 1.0 + info.merged_paths;
        let script = &info.local.script;
        if script.location.is_some() {
            self.work.script_paths.insert(script.trace);
        }
    }

    /// The inputs of a few of the paths that passed.
    pub fn sample(&self) -> &[Tape] {
        self.sample.inputs()
    }

    pub fn paths(&self) -> u64 {
        self.paths
    }

    pub fn multiplicity(&self) -> f64 {
        self.multiplicity
    }

    /// Adds what a worker established for the part that it was lent.
    pub fn add_remote(&mut self, paths: u64, multiplicity: f64, reasons: Vec<Reason>) {
        self.paths += paths;
        self.multiplicity += multiplicity;
        self.dropped_elsewhere.extend(reasons);
    }

    /// Notes the least size of what a worker did not cover.
    pub fn add_remote_gap(&mut self, size: Option<usize>) {
        self.least_dropped = least(self.least_dropped, size);
    }

    /// A count that changes whenever some inputs have not passed.
    pub(super) fn gaps(&self) -> u64 {
        self.gaps
    }

    /// Counts a state that has passed because an earlier one has.
    pub(super) fn count_pruned(&mut self) {
        self.paths += 1;
        self.multiplicity += 1.0;
        self.work.pruned += 1;
    }

    pub fn least_dropped(&self) -> Option<usize> {
        if self.has_faults() { Some(0) } else { self.least_dropped }
    }

    pub fn least_passed(&self) -> Option<usize> {
        self.least_passed
    }

    /// Whether no input has been dropped so far.
    pub fn is_complete(&self) -> bool {
        self.dropped.is_empty() && self.dropped_elsewhere.is_empty() && self.faults.is_empty()
    }

    /// A ledger for another search that goes on from where this one is. The work stays here.
    pub fn branch_off(&self) -> Self {
        let Self {
            dropped,
            dropped_elsewhere,
            least_dropped,
            least_passed,
            faults,
            paths,
            multiplicity,
            sample,
            gaps: _,
            work: _,
        } = self;
        assert!(faults.is_empty(), "the other search would not hear how a fault was settled");
        Self {
            dropped: dropped.clone(),
            dropped_elsewhere: dropped_elsewhere.clone(),
            least_dropped: *least_dropped,
            least_passed: *least_passed,
            gaps: 0,
            faults: Vec::new(),
            paths: *paths,
            multiplicity: *multiplicity,
            sample: sample.clone(),
            work: Work::default(),
        }
    }

    /// Takes from a search that has been given up, or that another has beaten, what still counts:
    /// its work, its faults, and each sign that the engine and the processor disagree.
    pub fn inherit(&mut self, mut other: Self) {
        other.dropped.retain(|(kind, _), _| *kind == ReasonKind::Divergence);
        other.dropped_elsewhere.retain(|reason| reason.kind == ReasonKind::Divergence);
        let diverged = !other.dropped.is_empty() || !other.dropped_elsewhere.is_empty();
        other.least_dropped = diverged.then_some(0);
        self.explain_with(other);
    }

    /// As [`Self::inherit`], but with all of the other's reasons.
    pub fn explain_with(&mut self, other: Self) {
        let Self {
            dropped,
            dropped_elsewhere,
            least_dropped,
            faults,
            work,
            least_passed: _,
            gaps: _,
            paths: _,
            multiplicity: _,
            sample: _,
        } = other;
        self.add_remote_gap(least_dropped);
        for (reason, stacks) in dropped {
            self.dropped.entry(reason).or_default().extend(stacks);
        }
        self.dropped_elsewhere.extend(dropped_elsewhere);
        self.faults.extend(faults);
        self.work.absorb(work);
    }

    pub fn reasons(&self, image: &Image) -> Vec<Reason> {
        assert!(self.faults.is_empty(), "a fault was neither reported nor dropped");
        let mut reasons = self.dropped_elsewhere.clone();
        for ((kind, detail), stacks) in &self.dropped {
            reasons.extend(stacks.iter().map(|stack| Reason {
                kind: *kind,
                detail: detail.clone(),
                location: image.user_location(stack),
            }));
        }
        reasons.into_iter().collect()
    }
}

fn least(a: Option<usize>, b: Option<usize>) -> Option<usize> {
    a.into_iter().chain(b).min()
}

/// What has been spent under one call stack, with that stack's [`Info::context`].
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
    /// Keyed by [`Info::context`].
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

    fn absorb(&mut self, other: Self) {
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
    pub fn costliest(&self) -> Vec<Cost> {
        let mut costs: Vec<_> = self.costs.iter().collect();
        costs.sort_by_key(|(_, (stack, cost))| (cost.rank(), Rc::clone(stack)));
        let costs = costs.into_iter().take(LOCATED_STACKS);
        costs
            .map(|(&key, (stack, cost))| {
                Cost(key, stack.iter().map(|it| it.0).collect(), cost.clone())
            })
            .collect()
    }

    /// The costliest source lines first.
    pub fn hot_spots(&self, image: &Image) -> Vec<HotSpot> {
        let located = self.costliest().into_iter().filter_map(|Cost(context, _, cost)| {
            Some(HotSpot { location: image.user_location(&self.stack(context))?, ..cost })
        });
        let mut lines = Vec::new();
        HotSpot::absorb_all(&mut lines, located.collect());
        lines
    }
}
