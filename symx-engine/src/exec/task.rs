//! A state that is waiting to run, with what the explorer knows about it.

use crate::expr::{Term, Terms};
use crate::ir::Addr;
use crate::machine::State;
use crate::world::Local;
use std::rc::Rc;

/// A condition that the task's inputs must meet, and that is not yet known to be satisfiable.
#[derive(Clone)]
pub struct Pending {
    pub cond: Term,
    /// How often Z3 has been tried on it.
    pub attempts: u32,
    /// The call stack of the concretization that left these values for later.
    pub concretized: Option<Rc<[Addr]>>,
    /// Whether it has done nothing but choose the task's next block.
    pub is_of_branch: bool,
}

impl Pending {
    pub(super) fn new(cond: Term, attempts: u32) -> Self {
        Self { cond, attempts, concretized: None, is_of_branch: false }
    }
}

/// All of a task but its machine state.
#[derive(Clone, Default)]
pub struct Info {
    pub local: Local,
    /// Until this is settled, the path's model does not lead here.
    pub pending: Option<Pending>,
    /// Terms that the last fork fixed, to be replaced by their numbers before the task runs.
    pub fixed: Vec<(Term, u64)>,
    /// How many more paths than one the task stands for.
    pub merged_paths: f64,
    /// The instructions on the way here.
    pub steps: u64,
    /// How many it had when it was last looked at for a cycle.
    pub checked_at: u64,
    /// The forks on the way here.
    pub depth: u32,
    /// A hash of the call stack at the last fork.
    pub context: u64,
    pub turns: super::Turns,
    pub trail: super::coverage::Trail,
    /// The assumptions that have narrowed its path.
    pub assumptions: u32,
    /// The fork whose other descendants it may meet again.
    pub group: Option<Rc<super::lineage::ForkGroup>>,
    /// The rank at which it waits for the other states in its loop, before it goes round again.
    pub waits_at: Option<u32>,
    /// For dynamic merging: its latest fingerprints, and for how long it has been run out of turn.
    pub history: Vec<u64>,
    pub forwarded: u8,
    /// Where it hangs among the traced runs of a search that prunes.
    pub stem: super::prune::Stem,
    /// If it descends from a task that such a search picked out of turn.
    pub detour: Option<Rc<super::Detour>>,
}

#[derive(Clone)]
pub struct Task {
    pub state: State,
    pub info: Info,
}

impl Info {
    /// Stays itself where `guard` is true, and becomes `other` elsewhere. Both are at rest.
    pub fn absorb(&mut self, other: &Self, terms: &mut Terms, guard: Term) {
        let Self {
            local,
            depth,
            assumptions,
            // These are empty at rest.
            pending: _,
            fixed: _,
            // Merging joins these itself.
            merged_paths: _,
            trail: _,
            group: _,
            // These only steer the search.
            steps: _,
            checked_at: _,
            context: _,
            turns: _,
            waits_at: _,
            history: _,
            forwarded: _,
            stem: _,
            // A search that merges takes none.
            detour: _,
        } = self;
        local.merge(&other.local, terms, guard);
        *depth = other.depth.min(*depth);
        *assumptions = other.assumptions.max(*assumptions);
    }
}

impl Task {
    /// Each of its inputs has a collection with at least this many items.
    pub fn size(&self) -> usize {
        self.info.local.inputs.size()
    }

    pub fn is_side_of_branch(&self) -> bool {
        self.info.pending.as_ref().is_some_and(|pending| pending.is_of_branch)
    }

    /// Calls `visit` with every term that must outlive a collection for the task to run.
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { state, info } = self;
        let Info {
            local,
            pending,
            fixed,
            trail,
            group,
            stem,
            detour,
            merged_paths: _,
            steps: _,
            checked_at: _,
            depth: _,
            context: _,
            turns: _,
            assumptions: _,
            waits_at: _,
            history: _,
            forwarded: _,
        } = info;
        state.each_term(visit);
        state.path.roots().into_iter().for_each(&mut *visit);
        local.each_term(visit);
        trail.each_term(visit);
        group.iter().for_each(|group| group.each_term(visit));
        detour.iter().for_each(|detour| detour.each_term(visit));
        stem.edge.into_iter().for_each(&mut *visit);
        pending.iter().for_each(|pending| visit(pending.cond));
        fixed.iter().for_each(|&(term, _)| visit(term));
    }
}
