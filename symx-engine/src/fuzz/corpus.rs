//! The inputs that are worth mutating, and the choice of the next one.
//!
//! An input is kept for as long as it is the smallest with some feature. That alone would leave its
//! other parts as they happened to be, so a copy of it *drifts*: each mutant that still takes the
//! edge replaces it. If `(7, "")` was kept for passing `if a == 7`, its copy keeps the 7 while its
//! text wanders, and so can grow a text that takes several edits, none of which reaches new code.

use super::dictionary::Dictionary;
use super::feedback::{Feature, Features};
use super::fix::Fix;
use super::weighted::Weighted;
use crate::native::tape::Layout;
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::{
    DRIFT_BURSTS, MAX_CORPUS_BYTES, MAX_SEEDS, NEWEST_FEATURES, SMALL_PROGRAM,
};
use fastrand::Rng;
use std::rc::Rc;

/// A tape as a run drew it.
pub type Input = (Tape, Layout);

/// What makes one input simpler than another.
pub fn size(tape: &Tape) -> u32 {
    tape.iter().map(|draw| if let Draw::Bytes(bytes) = draw { bytes.len() as u32 } else { 1 }).sum()
}

/// Roughly the memory that an entry for it takes.
fn weight(tape: &Tape) -> usize {
    size(tape) as usize + 100 * tape.len() + 4096
}

#[derive(Clone, Default)]
pub struct Entry {
    pub input: Rc<Input>,
    /// What the code that it was the first to reach compares with.
    pub hints: Rc<Dictionary>,
    /// Present once it has been studied.
    pub fixes: Option<Rc<[Fix]>>,
    /// A descendant.
    drifted: Option<(Drift, Rc<Input>)>,
    /// How many features it is the smallest with.
    owned: u32,
}

/// What a burst of mutants is made from.
pub struct Parent {
    pub entry: Entry,
    /// Its index and what it was chosen for, unless it is a seed or the walk.
    pub owner: Option<(usize, Feature)>,
    /// Present if it is a drifting copy.
    pub drift: Option<Drift>,
}

/// What a mutant has to do to replace a drifting copy.
#[derive(Clone, Copy)]
pub struct Drift {
    pub edge: u32,
    /// If present, it must also take at least this many edges. The copy then comes to combine its
    /// rare edge with ever more of the rest of the program.
    pub breadth: Option<u32>,
}

#[derive(Clone, Copy)]
enum Schedule {
    Walk,
    Seed,
    Any,
    Newest,
    RareFeature,
    RareEdge,
}

/// Once a small program's edges are all known, only blind search is left.
const SMALL_SCHEDULES: Weighted<Schedule, 16> = {
    use Schedule::*;
    Weighted::new(&[(Walk, 2), (Seed, 2), (Any, 2), (Newest, 3), (RareFeature, 2), (RareEdge, 5)])
};

const SCHEDULES: Weighted<Schedule, 32> = {
    use Schedule::*;
    Weighted::new(&[(Walk, 1), (Seed, 1), (Any, 2), (Newest, 3), (RareFeature, 9), (RareEdge, 16)])
};

#[derive(Default)]
pub struct Corpus {
    pub features: Features,
    /// Those that own nothing are empty, and listed in `free`.
    entries: Vec<Entry>,
    free: Vec<usize>,
    bytes: usize,
    /// The latest step of a random walk, along which mutations pile up.
    pub walk: Option<Rc<Input>>,
    /// Some of the inputs that it was given, whatever they showed.
    seeds: Vec<Rc<Input>>,
}

impl Corpus {
    pub fn add_seed(&mut self, input: Input, rng: &mut Rng) {
        if self.seeds.len() == MAX_SEEDS {
            self.seeds.swap_remove(rng.usize(..MAX_SEEDS));
        }
        self.seeds.push(Rc::new(input));
    }

    pub fn seeds(&self) -> impl Iterator<Item = &Tape> {
        self.seeds.iter().map(|input| &input.0)
    }

    /// Keeps an input for these features, unless there is no room. Gives its index.
    pub fn add(&mut self, input: Input, gains: &[Feature], hints: Dictionary) -> Option<usize> {
        let features = &mut self.features;
        let is_needed =
            |&gain: &Feature| features.size(gain).is_some() || features.is_new_edge(gain);
        if self.bytes > MAX_CORPUS_BYTES && !gains.iter().any(is_needed) {
            return None;
        }
        let (size, index) = (size(&input.0), self.free.pop().unwrap_or(self.entries.len()));
        self.entries.resize_with(self.entries.len().max(index + 1), Entry::default);
        self.bytes += weight(&input.0);
        let mut entry = Entry {
            input: Rc::new(input),
            hints: Rc::new(hints),
            owned: gains.len() as u32,
            ..Entry::default()
        };
        for old in gains.iter().filter_map(|&gain| features.assign(gain, size, index)) {
            self.entries[old].owned -= 1;
            if self.entries[old].owned == 0 {
                let Entry { input, hints, .. } = std::mem::take(&mut self.entries[old]);
                self.bytes -= weight(&input.0);
                self.free.push(old);
                if entry.hints.is_empty() {
                    entry.hints = hints;
                }
            }
        }
        self.entries[index] = entry;
        Some(index)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.owned > 0)
    }

    /// The entry at `index`, if it is still for this input.
    pub fn entry_of(&mut self, index: usize, input: &Rc<Input>) -> Option<&mut Entry> {
        Some(&mut self.entries[index]).filter(|entry| Rc::ptr_eq(&entry.input, input))
    }

    pub fn get(&mut self, index: usize) -> &mut Entry {
        &mut self.entries[index]
    }

    /// Makes `input` the drifting copy of an entry.
    pub fn drift(&mut self, index: usize, drift: Drift, input: Rc<Input>) {
        if self.entries[index].owned > 0 {
            self.entries[index].drifted = Some((drift, input));
        }
    }

    /// The smallest input for the edge that was found after so many others.
    pub fn first_to_take(&self, order: usize) -> &Rc<Input> {
        &self.entries[self.features.owner(self.features.first_of(order))].input
    }

    /// An input to take parts from.
    pub fn donor(&self, rng: &mut Rng) -> Option<&Rc<Input>> {
        let feature = match rng.u8(..4) {
            0 => self.features.rare(rng),
            1 => self.features.any(rng),
            _ => self.features.first_of_an_edge(rng),
        };
        let entry = feature.map(|it| &self.entries[self.features.owner(it)].input);
        entry.or_else(|| rng.choice(&self.seeds)).or(self.walk.as_ref())
    }

    /// `None` if the corpus is empty.
    pub fn next_parent(&self, rng: &mut Rng) -> Option<Parent> {
        let features = &self.features;
        let is_small = features.edge_count() < SMALL_PROGRAM;
        let schedule = if is_small { SMALL_SCHEDULES.choose(rng) } else { SCHEDULES.choose(rng) };
        let feature = match schedule {
            Schedule::Walk | Schedule::Seed => None,
            Schedule::Any => features.any(rng),
            Schedule::Newest => features.newest(NEWEST_FEATURES, rng),
            Schedule::RareFeature => features.rare(rng),
            Schedule::RareEdge => features.of_rare_edge(rng),
        };
        let Some(feature) = feature else {
            let seed = rng.choice(&self.seeds).filter(|_| !matches!(schedule, Schedule::Walk));
            let input = Rc::clone(seed.or(self.walk.as_ref())?);
            return Some(Parent {
                entry: Entry { input, ..Entry::default() },
                owner: None,
                drift: None,
            });
        };
        let index = features.owner(feature);
        let mut entry = self.entries[index].clone();
        let drifts = rng.bool();
        let drift = feature.edge().filter(|_| drifts).map(|edge| match entry.drifted.take() {
            Some((drift, input)) if rng.u32(..DRIFT_BURSTS) != 0 => {
                entry.input = input;
                drift
            }
            _ => Drift { edge, breadth: rng.bool().then_some(0) },
        });
        Some(Parent { entry, owner: Some((index, feature)), drift })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers a run of so many bytes, with these counts for the first edges.
    fn offer(corpus: &mut Corpus, len: usize, counts: [u8; 8]) -> bool {
        let gains = corpus.features.gains(
            &mut [u64::from_le_bytes(counts)],
            std::iter::empty(),
            len as u32,
        );
        let input = (vec![Draw::Bytes(vec![0; len])], Layout::default());
        !gains.is_empty() && corpus.add(input, &gains, Dictionary::default()).is_some()
    }

    fn sizes(corpus: &Corpus) -> Vec<u32> {
        corpus.entries().map(|entry| size(&entry.input.0)).collect()
    }

    #[test]
    fn an_input_stays_while_it_is_the_smallest_with_some_count_of_some_edge() {
        let corpus = &mut Corpus::default();
        assert!(offer(corpus, 9, [1, 8, 0, 0, 0, 0, 0, 0]));
        assert!(!offer(corpus, 9, [1, 15, 0, 0, 0, 0, 0, 0]));
        assert!(offer(corpus, 10, [2, 8, 0, 0, 0, 0, 0, 0]));
        assert!(offer(corpus, 5, [1, 0, 0, 0, 0, 0, 0, 0]));
        assert_eq!(sizes(corpus), [9, 10, 5]);
        assert!(offer(corpus, 7, [0, 9, 0, 0, 0, 0, 0, 0]));
        assert_eq!(sizes(corpus), [10, 5, 7]);
    }

    #[test]
    fn a_full_corpus_takes_only_new_edges_and_smaller_inputs() {
        let corpus = &mut Corpus::default();
        assert!(offer(corpus, MAX_CORPUS_BYTES, [1, 0, 0, 0, 0, 0, 0, 0]));
        assert!(!offer(corpus, 9, [2, 0, 0, 0, 0, 0, 0, 0]));
        assert!(offer(corpus, 9, [0, 1, 0, 0, 0, 0, 0, 0]));
        assert!(offer(corpus, 9, [1, 0, 0, 0, 0, 0, 0, 0]));
        assert!(offer(corpus, 9, [3, 0, 0, 0, 0, 0, 0, 0]));
    }

    #[test]
    fn a_drifting_copy_gets_turns_and_does_not_replace_its_entry() {
        let (corpus, rng) = (&mut Corpus::default(), &mut Rng::with_seed(1));
        offer(corpus, 1, [1, 0, 0, 0, 0, 0, 0, 0]);
        corpus.features.weigh_edges(|_| None);
        let copy = Rc::new((vec![Draw::Bytes(vec![0; 7])], Layout::default()));
        corpus.drift(0, Drift { edge: 0, breadth: None }, copy);
        let parents: Vec<_> = (0..200).filter_map(|_| corpus.next_parent(rng)).collect();
        let (copies, others): (Vec<_>, _) =
            parents.iter().partition(|it| size(&it.entry.input.0) == 7);
        assert!(copies.len() > 20 && others.len() > 20);
        assert!(copies.iter().all(|it| it.drift.is_some()) && sizes(corpus) == [1]);
    }

    #[test]
    fn the_input_with_a_rare_edge_gets_most_turns() {
        let (corpus, rng) = (&mut Corpus::default(), &mut Rng::with_seed(1));
        offer(corpus, 1, [1, 1, 1, 0, 0, 0, 0, 0]);
        offer(corpus, 2, [1, 1, 1, 1, 0, 0, 0, 0]);
        assert!((0..10_000).all(|_| !offer(corpus, 3, [1, 1, 1, 0, 0, 0, 0, 0])));
        corpus.features.weigh_edges(|_| None);
        let parents: Vec<_> = (0..1000).filter_map(|_| corpus.next_parent(rng)).collect();
        let rare = parents.iter().filter(|it| size(&it.entry.input.0) == 2).count();
        assert!(rare > parents.len() / 2 && rare < parents.len(), "{rare}");
    }
}
