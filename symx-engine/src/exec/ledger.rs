//! What one search has established. Source lines are looked up only at the end.
//!
//! Each search has its own, so that inputs which one search drops do not spoil another's proof.

use super::sample::Sample;
use super::{Info, Work};
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Fault, Machine};
use crate::outcome::{Reason, ReasonKind, Tape};
use crate::solver::Path;
use crate::tuning::exec::STACKS_PER_REASON;
use crate::world::Local;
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
