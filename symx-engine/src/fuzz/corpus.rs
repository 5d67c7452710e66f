//! The inputs that are worth mutating, and the choice of the next one.
//!
//! An input is kept when it reaches a new block. That alone would leave its other parts as they
//! happened to be, so a copy of it *drifts*: each mutant that still reaches the block replaces it.
//! If `(7, "")` was kept for passing `if a == 7`, its copy keeps the 7 while its text wanders, and
//! so can grow a text that takes several edits, none of which reaches new code.

use super::dictionary::Dictionary;
use super::feedback::{Origin, Worth};
use super::weighted::Weighted;
use crate::ir::Addr;
use crate::native::tape::Layout;
use crate::outcome::Tape;
use crate::tuning::fuzz::{BURST, DRIFT_BURSTS, MAX_CORPUS, NEWEST_PARENTS, TOURNAMENT};
use fastrand::Rng;

/// A tape as a run drew it.
type Input = (Tape, Layout);

struct Entry {
    input: Input,
    /// The blocks that it was the first to reach, and what their code compares with.
    blocks: Vec<Addr>,
    hints: Dictionary,
    /// A descendant that still reaches this one of the blocks.
    drifted: Option<(Addr, Input)>,
    bursts: u32,
}

/// What the next mutant is made from.
pub struct Parent<'a> {
    pub input: &'a Input,
    pub hints: &'a Dictionary,
    /// Another input, to take parts from.
    pub other: &'a Tape,
    /// That of the mutant.
    pub origin: Origin,
}

#[derive(Clone, Copy)]
enum Schedule {
    Walk,
    Any,
    Newest,
    LeastTried,
}

/// Favours inputs that are new, as they lie at the edge of what has been reached.
const SCHEDULES: Weighted<Schedule, 8> = {
    use Schedule::*;
    Weighted::new(&[(Walk, 1), (Any, 2), (Newest, 2), (LeastTried, 3)])
};

/// The index of the random walk's latest step.
const WALK: usize = 0;

#[derive(Default)]
pub struct Corpus {
    entries: Vec<Entry>,
    /// The entry that this burst of mutants comes from, and whether from its drifting copy.
    current: usize,
    drifts: bool,
    burst_left: u32,
}

impl Corpus {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn add(
        &mut self,
        worth: Worth,
        input: Input,
        blocks: Vec<Addr>,
        hints: Dictionary,
        rng: &mut Rng,
    ) {
        let entry = Entry { input, blocks, hints, drifted: None, bursts: 0 };
        match worth {
            Worth::Step if !self.is_empty() => self.entries[WALK] = entry,
            Worth::Interesting if self.entries.len() == MAX_CORPUS => {
                self.entries[rng.usize(WALK + 1..MAX_CORPUS)] = entry;
            }
            Worth::Step | Worth::Interesting => self.entries.push(entry),
        }
    }

    /// Replaces the current entry's drifting copy with a mutant of it that reached `block` too.
    pub fn drift(&mut self, block: Addr, input: Input) {
        self.entries[self.current].drifted = Some((block, input));
    }

    /// Removes all but the walk, for them to be run again.
    pub fn take_interesting(&mut self) -> Vec<Tape> {
        self.burst_left = 0;
        let first = self.entries.len().min(WALK + 1);
        self.entries.drain(first..).map(|entry| entry.input.0).collect()
    }

    /// `None` if the corpus is empty.
    pub fn next_parent(&mut self, rng: &mut Rng) -> Option<Parent<'_>> {
        if self.is_empty() {
            return None;
        }
        if self.burst_left == 0 {
            self.start_burst(rng);
        }
        self.burst_left -= 1;
        let other = &self.entries[rng.usize(..self.entries.len())].input.0;
        let entry = &self.entries[self.current];
        let (input, origin) = match &entry.drifted {
            Some((block, input)) if self.drifts => (input, Origin::Drift(*block)),
            _ => (&entry.input, Origin::Mutant),
        };
        Some(Parent { input, hints: &entry.hints, other, origin })
    }

    fn start_burst(&mut self, rng: &mut Rng) {
        self.current = self.choose(rng);
        self.drifts = rng.bool();
        self.burst_left = BURST;
        let entry = &mut self.entries[self.current];
        entry.bursts += 1;
        let is_due = entry.drifted.is_none() || rng.u32(..DRIFT_BURSTS) == 0;
        if self.drifts && is_due && !entry.blocks.is_empty() {
            // The first block is where the input left the known paths.
            let at = if rng.bool() { 0 } else { rng.usize(..entry.blocks.len()) };
            entry.drifted = Some((entry.blocks[at], entry.input.clone()));
        }
    }

    fn choose(&self, rng: &mut Rng) -> usize {
        let count = self.entries.len();
        match SCHEDULES.choose(rng) {
            Schedule::Walk => WALK,
            Schedule::Any => rng.usize(..count),
            Schedule::Newest => count - 1 - rng.usize(..count.min(NEWEST_PARENTS)),
            Schedule::LeastTried => {
                let sample = std::iter::repeat_with(|| rng.usize(..count)).take(TOURNAMENT);
                let tries = |&index: &usize| (index == WALK, self.entries[index].bursts);
                sample.min_by_key(tries).unwrap_or(WALK)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::Draw;
    use std::collections::BTreeSet;

    fn input(number: u64) -> Input {
        (vec![Draw::Int(number)], Layout::default())
    }

    fn add(corpus: &mut Corpus, worth: Worth, number: u64, blocks: &[Addr]) {
        corpus.add(
            worth,
            input(number),
            blocks.into(),
            Dictionary::default(),
            &mut Rng::with_seed(number),
        );
    }

    fn number(parent: &Parent) -> u64 {
        let [Draw::Int(number)] = parent.input.0[..] else { unreachable!() };
        number
    }

    #[test]
    fn a_step_replaces_the_last_one_and_every_entry_gets_turns() {
        let (mut corpus, mut rng) = (Corpus::default(), Rng::with_seed(1));
        assert!(corpus.next_parent(&mut rng).is_none());
        add(&mut corpus, Worth::Step, 1, &[]);
        add(&mut corpus, Worth::Interesting, 2, &[]);
        add(&mut corpus, Worth::Step, 3, &[]);
        add(&mut corpus, Worth::Interesting, 4, &[]);
        let parents = (0..100 * BURST).map(|_| number(&corpus.next_parent(&mut rng).unwrap()));
        assert_eq!(parents.collect::<BTreeSet<_>>(), [2, 3, 4].into());
        assert_eq!(corpus.take_interesting(), [input(2).0, input(4).0]);
    }

    #[test]
    fn a_copy_drifts_and_the_original_stays() {
        let (mut corpus, mut rng) = (Corpus::default(), Rng::with_seed(1));
        add(&mut corpus, Worth::Interesting, 1, &[Addr(64)]);
        let mut seen = BTreeSet::new();
        for _ in 0..100 * BURST {
            let parent = corpus.next_parent(&mut rng).unwrap();
            seen.insert((number(&parent), parent.origin != Origin::Mutant));
            if let Origin::Drift(block) = parent.origin {
                corpus.drift(block, input(2));
            }
        }
        assert_eq!(seen, [(1, false), (1, true), (2, true)].into());
    }

    #[test]
    fn a_full_corpus_keeps_its_size_and_its_walk() {
        let mut corpus = Corpus::default();
        (0..2 * MAX_CORPUS as u64).for_each(|at| add(&mut corpus, Worth::Interesting, at, &[]));
        assert_eq!((corpus.entries.len(), &corpus.entries[WALK].input), (MAX_CORPUS, &input(0)));
    }
}
