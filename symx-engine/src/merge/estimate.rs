//! Query count estimation at run time (US patent 9,141,354): which places are *hot*, so that states
//! with different numbers there stay apart.
//!
//! The static analysis sees registers and frame slots. The rest is learned: when a merge's guard
//! turns up in an address, a length or many branches, the place that brought it there becomes hot.
//! If the merge can be undone, that holds only where it happened. If it is buried under others, the
//! place is hot for as long as its frame lives, and the search had better start again.
//!
//! In `for b in text { if b == b'"' { quotes += 1 } else { out[len] = b; len += 1 } }`, a merge that
//! makes `quotes` a term costs nothing, as no branch reads it. One that makes `len` a term turns every
//! later store into a query. So `len` is hot, states merge only where their `len` is equal, and the
//! search has a state for each length rather than for each path. No answer here can make a proof
//! wrong: merged or apart, states stand for the same inputs. The method is from Kuznetsov, Kinder,
//! Bucur and Candea, "Efficient State Merging in Symbolic Execution" (PLDI 2012).

use super::similarity::Loss;
use super::sites::scope;
use super::split::Bit;
use crate::expr::{Node, Term, Terms, UnOp, Width};
use crate::ir::Addr;
use crate::machine::{Difference, Machine, Place, State, Value};
use crate::tuning::merge::{
    DOUBTS_ESTIMATE, DOUBTS_LESSON, GUARDS, NEARBY, SEARCHED_NODES, SUSPECTS_PER_GUARD,
    TOLERATED_ADDRESSES, TOLERATED_BRANCHES, TOLERATED_SPLITS,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::{BuildHasher, Hasher};

/// The hot places at one program point under one call stack.
#[derive(Default)]
struct Heat {
    estimated: Vec<Place>,
    learned: Vec<Place>,
    /// The places that have differed each time that the states had filled a block to different lengths.
    lengths: Vec<Place>,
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
    /// Whether the static estimates are used, and whether mistakes are learned from.
    estimates: bool,
    learns: bool,
    heat: FxHashMap<u64, Heat>,
    /// The registers and words of memory that are hot at every point, each with its scope.
    hot_words: FxHashSet<(u64, u64)>,
    /// How often each word has caused a split.
    splits: FxHashMap<(u64, u64), u32>,
    guards: FxHashMap<Term, Guard>,
}

/// Optimized code keeps a cursor in one register for as long as its loop runs.
fn word(scope: u64, place: Place) -> (u64, u64) {
    match place {
        Place::Memory(addr, _) => (scope, addr.0 / 8),
        Place::Register(slot) => (scope, !u64::from(slot.0)),
    }
}

fn add(places: &mut Vec<Place>, place: Place) -> bool {
    let is_new = !places.contains(&place);
    places.extend(is_new.then_some(place));
    is_new
}

/// The terms that `root` is computed from, other than by way of a truth value.
fn ingredients(terms: &Terms, root: Term) -> FxHashSet<Term> {
    let (mut seen, mut open) = (FxHashSet::default(), vec![root]);
    while let Some(term) = open.pop().filter(|_| seen.len() < SEARCHED_NODES) {
        if terms.width(term) != Width::BOOL && terms.as_const(term).is_none() && seen.insert(term) {
            open.extend(terms.children(term));
        }
    }
    seen
}

/// Whether what the place holds has a part in `used`. A mere count may have the same guards as a cursor.
fn flows(m: &mut Machine, place: Place, used: Term) -> bool {
    let held = match place {
        Place::Memory(addr, _) => m.load(Addr(addr.0 / 8 * 8), Width::W64).ok(),
        Place::Register(slot) => Some(m.get(slot)),
    };
    let Some(Value::Term(held)) = held else { return false };
    !ingredients(&m.terms, held).is_disjoint(&ingredients(&m.terms, used))
}

impl Estimator {
    pub fn new(estimates: bool, learns: bool) -> Self {
        Self { estimates, learns, ..Self::default() }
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

    /// Whether a look at the hot places alone shows that [`Self::objects`] would.
    pub fn keeps_apart(&self, m: &mut Machine, context: u64, states: [&State; 2]) -> bool {
        let Some(heat) = self.heat.get(&context) else { return false };
        let mut numbers = |place| states.map(|state| m.number_at(state, place));
        let mut is_lost = |place| matches!(numbers(place), [Some(a), Some(b)] if a != b);
        let lengths =
            &heat.lengths[..if heat.crowd < DOUBTS_LESSON { heat.lengths.len() } else { 0 }];
        heat.places().any(&mut is_lost)
            || !lengths.is_empty() && lengths.iter().all(|&it| is_lost(it))
    }

    /// Whether a merge would lose a number in a hot place.
    pub fn objects(&mut self, context: u64, differences: &[Difference], losses: &[Loss]) -> bool {
        for loss in losses {
            if self.hot_words.contains(&word(loss.scope, loss.place)) {
                add(&mut self.heat.entry(context).or_default().learned, loss.place);
            } else if self.estimates && is_hot(loss) {
                add(&mut self.heat.entry(context).or_default().estimated, loss.place);
            }
        }
        // More of a block is filled, and a small number outside the heap differs: that is a length,
        // and the loops and indexes that use it come too late to learn from.
        let is_length = |loss: &Loss| {
            let is_word = matches!(loss.place, Place::Memory(addr, _) if addr.0 % 8 == 0);
            is_word && loss.owner.is_some() && loss.distance <= NEARBY
        };
        let is_lost = |place: Place| losses.iter().any(|loss| loss.place.overlaps(place));
        if self.estimates
            && differences.iter().any(|difference| difference.is_fresh)
            && losses.iter().any(is_length)
            && let heat = self.heat.entry(context).or_default()
            && heat.crowd < DOUBTS_LESSON
        {
            heat.lengths.retain(|&place| is_lost(place));
            if heat.lengths.is_empty() {
                heat.lengths.extend(losses.iter().filter(|it| is_length(it)).map(|it| it.place));
            }
            return true;
        }
        // One state with a term in the place would otherwise take in all the others.
        let differs = |place: Place| differences.iter().any(|it| it.place.overlaps(place));
        let heat = self.heat.get(&context);
        heat.is_some_and(|heat| heat.places().any(is_lost) || heat.lessons().any(differs))
    }

    pub fn note_merge(&mut self, terms: &Terms, guard: Term, context: u64, losses: &[Loss]) {
        if !self.learns || losses.is_empty() {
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
    pub fn should_split(&mut self, terms: &Terms, guard: Term) -> bool {
        self.guards.get_mut(&positive(terms, guard)).is_some_and(|guard| {
            guard.branches += 1;
            guard.branches > TOLERATED_BRANCHES
        })
    }

    /// Blames a merge on the bit that the running state is about to be split on. Says whether that
    /// has now happened so often that a place is hot at every point.
    pub fn learn(&mut self, m: &mut Machine, bit: Bit, used: Term) -> bool {
        let Some((culprit, _)) = self.blame(m, &[bit], used) else { return false };
        add(&mut self.heat.entry(culprit.context).or_default().learned, culprit.place);
        let word = word(culprit.scope, culprit.place);
        let splits = self.splits.entry(word).or_default();
        *splits += 1;
        *splits > TOLERATED_SPLITS && self.heat_word(word)
    }

    /// Counts some costly uses of a value against the bits that are buried in it. Says whether that
    /// made a place hot.
    pub fn charge(&mut self, m: &mut Machine, bits: &[Bit], used: Term, uses: u32) -> bool {
        let mut is_too_much = false;
        for (bit, _) in bits {
            if let Some(guard) = self.guards.get_mut(&positive(&m.terms, *bit)) {
                guard.addresses += uses;
                is_too_much |= guard.addresses > TOLERATED_ADDRESSES;
            }
        }
        let culprit = is_too_much.then(|| self.blame(m, bits, used)).flatten();
        // A choice between two numbers keeps no trace of where they were.
        let is_traceable = matches!(bits.first(), Some((_, None)));
        let culprit =
            culprit.filter(|&(it, is_held)| is_held && (!is_traceable || flows(m, it.place, used)));
        let word = culprit.map(|(culprit, _)| word(culprit.scope, culprit.place));
        word.is_some_and(|word| self.heat_word(word))
    }

    /// The same guards will come up when the search starts again, and must not bring old suspects.
    fn heat_word(&mut self, word: (u64, u64)) -> bool {
        let is_new = self.hot_words.insert(word);
        if is_new {
            tracing::debug!(word = format!("{word:x?}"), "a place is hot at every point");
            self.guards.clear();
        }
        is_new
    }

    /// The one place from which the bits most likely got into `used`, and whether it still holds a
    /// term. Unoptimized code holds many stale copies of a cursor, and to blame one of those would
    /// keep states apart for nothing.
    fn blame(&mut self, m: &mut Machine, bits: &[Bit], used: Term) -> Option<(Suspect, bool)> {
        let example = m.example(Value::Term(used));
        let frames = &m.state.frames;
        let scopes: FxHashSet<u64> =
            (0..=frames.len()).map(|depth| scope(&frames[..depth])).collect();
        let innermost = scope(frames);
        let mut ranked = Vec::new();
        for &(bit, distance) in bits {
            let guard = self.guards.remove(&positive(&m.terms, bit)).unwrap_or_default();
            for suspect in guard.suspects {
                let (held, addr) = match suspect.place {
                    Place::Memory(addr, _) if scopes.contains(&suspect.scope) => {
                        (m.load(Addr(addr.0 / 8 * 8), Width::W64).ok(), addr)
                    }
                    Place::Register(slot) if suspect.scope == innermost => {
                        (Some(m.get(slot)), Addr(0))
                    }
                    _ => (None, Addr(0)),
                };
                let held = held.filter(|held| matches!(held, Value::Term(_)));
                let points_there = held.is_some_and(|it| m.example(it).abs_diff(example) <= NEARBY);
                let fits = distance.map(|distance| {
                    (distance == suspect.distance, distance.is_multiple_of(suspect.distance))
                });
                let fits = fits.unwrap_or((false, suspect.distance <= NEARBY));
                // The outermost frame, which is the highest, has the original.
                ranked.push(((points_there, held.is_some(), fits, addr), suspect));
            }
        }
        ranked.into_iter().max_by_key(|&(rank, _)| rank).map(|(rank, suspect)| (suspect, rank.1))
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
