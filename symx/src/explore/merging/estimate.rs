//! Query count estimation at run time (US patent 9,141,354): which places are *hot*, so that states
//! with different numbers there stay apart.
//!
//! The static analysis sees registers and frame slots. The rest is learned: when a merge's guard
//! turns up in an address, a length or many branches, the place that brought it there becomes hot.
//! If the merge can be undone, that holds only where it happened. If it is buried under others, the
//! place is hot for as long as its frame lives, and the search had better start again.

use super::similarity::Loss;
use crate::expr::{Node, Term, Terms, UnOp};
use crate::machine::{Difference, Machine, Place, State};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::{BuildHasher, Hasher};

/// With this many states apart at one point, merging costs less than was estimated, or even learned.
const DOUBTS_ESTIMATE: usize = 12;
const DOUBTS_LESSON: usize = 150;
/// How many branches on a guard make its merge a mistake.
const TOLERATED_BRANCHES: u32 = 16;
/// How many symbolic addresses make a buried merge a mistake.
const TOLERATED_ADDRESSES: u32 = 3;
/// How many guards are remembered, and how many places for each.
const GUARDS: usize = 1 << 15;
const SUSPECTS_PER_GUARD: usize = 48;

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
        self.estimated
            .iter()
            .filter(|_| self.crowd < DOUBTS_ESTIMATE)
            .copied()
            .chain(self.lessons())
    }

    fn lessons(&self) -> impl Iterator<Item = Place> {
        self.learned.iter().filter(|_| self.crowd < DOUBTS_LESSON).copied()
    }
}

/// A place that a merge made symbolic.
#[derive(Clone, Copy)]
struct Suspect {
    context: u64,
    place: Place,
    scope: u64,
    /// Between the numbers that it held.
    distance: u64,
}

#[derive(Default)]
struct Guard {
    suspects: Vec<Suspect>,
    branches: u32,
    addresses: u32,
}

#[derive(Default)]
pub struct Estimator {
    enabled: bool,
    heat: FxHashMap<u64, Heat>,
    /// The words of memory that are hot at every point, each with its scope.
    hot_words: FxHashSet<(u64, u64)>,
    guards: FxHashMap<Term, Guard>,
}

fn word(scope: u64, place: Place) -> Option<(u64, u64)> {
    match place {
        Place::Memory(addr, _) => Some((scope, addr.0 / 8)),
        Place::Register(_) => None,
    }
}

fn add(places: &mut Vec<Place>, place: Place) -> bool {
    let is_new = !places.contains(&place);
    places.extend(is_new.then_some(place));
    is_new
}

impl Estimator {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, ..Self::default() }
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
    pub fn objects(&mut self, context: u64, differences: &[Difference], losses: &[Loss]) -> bool {
        if !self.enabled {
            return false;
        }
        for loss in losses {
            if word(loss.scope, loss.place).is_some_and(|word| self.hot_words.contains(&word)) {
                add(&mut self.heat.entry(context).or_default().learned, loss.place);
            } else if is_hot(loss) {
                add(&mut self.heat.entry(context).or_default().estimated, loss.place);
            }
        }
        let is_lost = |place: Place| losses.iter().any(|loss| loss.place.overlaps(place));
        // One state with a term in the place would otherwise take in all the others.
        let differs = |place: Place| differences.iter().any(|it| it.place.overlaps(place));
        let heat = self.heat.get(&context);
        heat.is_some_and(|heat| heat.places().any(is_lost) || heat.lessons().any(differs))
    }

    pub fn note_merge(&mut self, terms: &Terms, guard: Term, context: u64, losses: &[Loss]) {
        if !self.enabled || losses.is_empty() {
            return;
        }
        if self.guards.len() >= GUARDS {
            self.guards.clear();
        }
        let suspects = &mut self.guards.entry(positive(terms, guard)).or_default().suspects;
        let each = losses.iter().map(|&Loss { place, distance, scope, .. }| Suspect {
            context,
            place,
            scope,
            distance,
        });
        suspects.extend(each);
        suspects.drain(..suspects.len().saturating_sub(SUSPECTS_PER_GUARD));
    }

    /// Counts a branch on `guard`, and says whether its merge should now be undone.
    pub fn regrets(&mut self, terms: &Terms, guard: Term) -> bool {
        self.guards.get_mut(&positive(terms, guard)).is_some_and(|guard| {
            guard.branches += 1;
            guard.branches > TOLERATED_BRANCHES
        })
    }

    /// Blames the merges on `guard`, which is about to be split on, for a value that it moves by `distance`.
    pub fn learn(&mut self, terms: &Terms, guard: Term, distance: Option<u64>) {
        for suspect in self.convict(terms, guard, distance) {
            add(&mut self.heat.entry(suspect.context).or_default().learned, suspect.place);
        }
    }

    /// Counts `uses` of a symbolic address against a guard that is buried in it. Says whether that
    /// made a place hot.
    pub fn charge(&mut self, terms: &Terms, guard: Term, distance: Option<u64>, uses: u32) -> bool {
        let Some(record) = self.guards.get_mut(&positive(terms, guard)) else { return false };
        record.addresses += uses;
        if record.addresses <= TOLERATED_ADDRESSES {
            return false;
        }
        let mut is_news = false;
        for Suspect { context, place, scope, .. } in self.convict(terms, guard, distance) {
            is_news |= match word(scope, place) {
                Some(word) => self.hot_words.insert(word),
                None => add(&mut self.heat.entry(context).or_default().learned, place),
            };
        }
        is_news
    }

    /// A pointer that lost the same distance is the likeliest cause, and then an index.
    fn convict(&mut self, terms: &Terms, guard: Term, distance: Option<u64>) -> Vec<Suspect> {
        let mut suspects = self.guards.remove(&positive(terms, guard)).unwrap_or_default().suspects;
        let innocence = |suspect: &Suspect| match distance {
            Some(distance) if distance == suspect.distance => 0,
            Some(distance) if distance.is_multiple_of(suspect.distance) => 1,
            _ => 2,
        };
        let least = suspects.iter().map(innocence).min();
        suspects.retain(|suspect| Some(innocence(suspect)) == least);
        suspects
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
