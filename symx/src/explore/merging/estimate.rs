//! Query count estimation at run time (US patent 9,141,354): which places are *hot*, so that states
//! with different numbers there stay apart.
//!
//! The static analysis sees registers and frame slots. The rest is learned: when a merge's guard
//! turns up in an address, a length or many branches, the place that brought it there becomes hot.

use super::similarity::Loss;
use crate::expr::{Node, Term, Terms, UnOp};
use crate::machine::{Machine, Place, State};
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, Hasher};

/// With this many states apart at one point, merging costs less than was estimated, or even learned.
const DOUBTS_ESTIMATE: usize = 12;
const DOUBTS_LESSON: usize = 150;
/// How many branches on a guard make its merge a mistake.
const TOLERATED_BRANCHES: u32 = 16;
/// How many guards are remembered, and how many merges for each.
const GUARDS: usize = 1 << 15;
const MERGES_PER_GUARD: usize = 6;

/// The hot places at one program point under one call stack.
#[derive(Default)]
struct Heat {
    estimated: Vec<Place>,
    learned: Vec<Place>,
    /// The most states that have waited there.
    crowd: usize,
}

impl Heat {
    fn places(&self) -> impl Iterator<Item = Place> {
        let estimated = self.estimated.iter().filter(|_| self.crowd < DOUBTS_ESTIMATE);
        estimated.chain(self.learned.iter().filter(|_| self.crowd < DOUBTS_LESSON)).copied()
    }
}

#[derive(Default)]
struct Guard {
    /// Each merge's context, and the distance between the numbers that each place lost.
    merges: Vec<(u64, Vec<(Place, u64)>)>,
    branches: u32,
}

pub struct Estimator {
    enabled: bool,
    heat: FxHashMap<u64, Heat>,
    guards: FxHashMap<Term, Guard>,
}

impl Estimator {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, heat: FxHashMap::default(), guards: FxHashMap::default() }
    }

    pub fn forget_terms(&mut self) {
        self.guards.clear();
    }

    pub fn note_crowd(&mut self, context: u64, peers: usize) {
        if let Some(heat) = self.heat.get_mut(&context) {
            heat.crowd = heat.crowd.max(peers);
        }
    }

    /// A hash of the numbers in the hot places, if there are some and none holds a term.
    pub fn signature(&self, m: &mut Machine, context: u64, state: &State) -> Option<u64> {
        let mut places = self.heat.get(&context)?.places().peekable();
        places.peek()?;
        let mut hasher = rustc_hash::FxBuildHasher.build_hasher();
        for place in places {
            hasher.write_u64(m.number_at(state, place)?);
        }
        Some(hasher.finish())
    }

    /// Whether a merge would lose a number in a hot place.
    pub fn objects(&mut self, context: u64, losses: &[Loss]) -> bool {
        if !self.enabled {
            return false;
        }
        for loss in losses.iter().filter(|loss| is_hot(loss)) {
            let estimated = &mut self.heat.entry(context).or_default().estimated;
            if !estimated.contains(&loss.place) {
                estimated.push(loss.place);
            }
        }
        let is_lost = |place: Place| losses.iter().any(|loss| loss.place.overlaps(place));
        self.heat.get(&context).is_some_and(|heat| heat.places().any(is_lost))
    }

    pub fn note_merge(&mut self, terms: &Terms, guard: Term, context: u64, losses: &[Loss]) {
        if !self.enabled || losses.is_empty() {
            return;
        }
        if self.guards.len() >= GUARDS {
            self.guards.clear();
        }
        let merges = &mut self.guards.entry(positive(terms, guard)).or_default().merges;
        if merges.len() == MERGES_PER_GUARD {
            merges.remove(0);
        }
        merges.push((context, losses.iter().map(|loss| (loss.place, loss.distance)).collect()));
    }

    /// Counts a branch on `guard`, and says whether its merge should now be undone.
    pub fn regrets(&mut self, terms: &Terms, guard: Term) -> bool {
        self.guards.get_mut(&positive(terms, guard)).is_some_and(|guard| {
            guard.branches += 1;
            guard.branches > TOLERATED_BRANCHES
        })
    }

    /// Blames the merges on `guard` for a value that it moves by `distance`, if that is known. A
    /// pointer that lost the same distance is the likeliest cause, and then an index.
    pub fn learn(&mut self, terms: &Terms, guard: Term, distance: Option<u64>) {
        let Some(guard) = self.guards.remove(&positive(terms, guard)) else { return };
        let innocence = |lost: u64| match distance {
            Some(distance) if distance == lost => 0,
            Some(distance) if distance.is_multiple_of(lost) => 1,
            _ => 2,
        };
        let all = guard.merges.iter().flat_map(|(_, losses)| losses);
        let least = all.map(|&(_, lost)| innocence(lost)).min();
        for (context, losses) in guard.merges {
            for (place, _) in losses.into_iter().filter(|&(_, lost)| Some(innocence(lost)) == least)
            {
                let learned = &mut self.heat.entry(context).or_default().learned;
                if !learned.contains(&place) {
                    learned.push(place);
                }
            }
        }
    }
}

fn is_hot(loss: &Loss) -> bool {
    loss.owner.as_ref().is_some_and(|owner| {
        let hot = owner.function.hot(owner.pc);
        match loss.place {
            Place::Register(slot) => hot.register(slot),
            Place::Memory(addr, len) => hot.memory(owner.rsp, addr, len.into()),
        }
    })
}

fn positive(terms: &Terms, guard: Term) -> Term {
    match terms.node(guard) {
        Node::Un(UnOp::Not, inner) => inner,
        _ => guard,
    }
}
