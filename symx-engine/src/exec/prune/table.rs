//! The states whose futures are known, indexed by the bytes that have told them apart.
//!
//! The index only decides which states are compared. One that it files badly is explored again.

use super::future::{ANY, Future, Snapshot, Test};
use super::numbers::Numbers;
use super::tree::Need;
use crate::expr::Term;
use crate::machine::{Machine, Probe, State};
use crate::tuning::exec::{KEPT_FUTURES, LISTED_FUTURES};
use crate::world::Local;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

enum Index {
    /// The newest last.
    Futures(Vec<Box<Future>>),
    Split(Test),
}

/// The futures of one size. States of two sizes seldom agree, and fresh memory is slow.
#[derive(Default)]
struct Shelf {
    /// By a hash of the place, and of the outcomes of the tests above.
    entries: FxHashMap<u64, Index>,
    futures: usize,
}

#[derive(Default)]
pub struct Table {
    shelves: BTreeMap<usize, Shelf>,
    /// The places where a trial has failed.
    exact: FxHashSet<u64>,
    /// Whether no more trials are made anywhere.
    pub is_exact: bool,
    pub numbers: Numbers,
    /// The bytes that kept the state which was last looked up from some futures.
    pub unmet: Vec<Probe>,
    /// Whether a future that was near that state has premises about bytes of the input.
    pub is_near_by_bytes: bool,
}

pub fn place(state: &State) -> u64 {
    FxBuildHasher.hash_one((state.pc, state.resume, &state.frames))
}

fn below(key: u64, outcome: u64) -> u64 {
    FxBuildHasher.hash_one((key, outcome))
}

impl Shelf {
    /// The key of the list that the future belongs in.
    fn descend(&self, m: &mut Machine, future: &Future) -> u64 {
        let mut key = place(&future.snapshot.state);
        while let Some(&Index::Split(test)) = self.entries.get(&key) {
            key = below(key, test.branch(m, future));
        }
        key
    }

    /// The futures that the state is to be compared with: the nearest first, and the newest first in a list.
    /// `unmet` gets each byte of the state with which no future has been filed.
    fn candidates(
        &self,
        m: &mut Machine,
        state: &State,
        unmet: &mut Vec<Probe>,
    ) -> SmallVec<[&Future; LISTED_FUTURES]> {
        let (mut found, mut keys) = (SmallVec::new(), SmallVec::<[u64; 4]>::new());
        keys.push(place(state));
        while let Some(key) = keys.pop() {
            match self.entries.get(&key) {
                Some(Index::Futures(futures)) => found.extend(futures.iter().rev().map(|it| &**it)),
                Some(&Index::Split(test)) => {
                    let outcome = test.outcome(m, state);
                    keys.extend((outcome != ANY).then(|| below(key, ANY)));
                    match test {
                        Test::Byte(probe) if !self.entries.contains_key(&below(key, outcome)) => {
                            unmet.push(probe);
                        }
                        _ => keys.push(below(key, outcome)),
                    }
                }
                None => {}
            }
        }
        found
    }

    fn insert(
        &mut self,
        m: &mut Machine,
        mut future: Future,
        numbers: &mut Numbers,
        by_premises: impl Fn(usize) -> bool,
    ) {
        let snapshot = &future.snapshot;
        let key = self.descend(m, &future);
        let mut futures = match self.entries.remove(&key) {
            Some(Index::Futures(futures)) => futures,
            _ => Vec::new(),
        };
        let by_premises = by_premises(futures.len());
        let test = futures.last().and_then(|last| {
            let test = last.obstacle(m, &snapshot.state, by_premises)?;
            (test.branch(m, last) != test.branch(m, &future)).then_some(test)
        });
        tracing::trace!(
            at = m.image.symbols().name(snapshot.state.pc),
            ?test,
            listed = futures.len(),
            "a future is known"
        );
        if let (Some(Test::Byte(probe)), Some(last)) = (test, futures.last())
            && future.need.relevant.has(probe)
            && !numbers.is_known(probe)
            && last.differs_only_at(m, &snapshot.state, probe)
        {
            numbers.note(probe);
        }
        m.shed(&mut future.snapshot.state, &future.need.relevant);
        futures.push(Box::new(future));
        self.futures += 1;
        let Some(test) = test else {
            self.futures -= futures.drain(..futures.len().saturating_sub(LISTED_FUTURES)).len();
            self.entries.insert(key, Index::Futures(futures));
            return;
        };
        self.entries.insert(key, Index::Split(test));
        for future in futures {
            let key = below(key, test.branch(m, &future));
            if let Index::Futures(list) = self.entries.entry(key).or_insert(Index::Futures(vec![]))
            {
                list.push(future);
            }
        }
    }
}

impl Table {
    /// What the running state needs for a known future. The solver notes the premises. An error counts
    /// the futures that only terms or premises kept it from. `loose` has the state's loose numbers.
    pub fn look_up(
        &mut self,
        m: &mut Machine,
        local: &Local,
        loose: &[Term],
    ) -> Result<Need, usize> {
        self.unmet.clear();
        self.is_near_by_bytes = false;
        let shelf = self.shelves.get(&local.inputs.size());
        let shelf = shelf.filter(|it| it.entries.contains_key(&place(&m.state))).ok_or(0usize)?;
        m.with_state(|m, state| {
            let mut near = 0;
            for future in shelf.candidates(m, state, &mut self.unmet) {
                let Some(pairs) = future.compare(m, state, local) else { continue };
                if future.fits(m, state, &pairs, loose) {
                    let used = pairs.iter().filter(|it| m.loose.has(it.terms[0]));
                    used.for_each(|pair| self.numbers.count_use(pair.at));
                    let Need { relevant, steps, premises: _ } = &future.need;
                    return Ok(Need {
                        relevant: relevant.clone(),
                        steps: *steps,
                        ..Need::default()
                    });
                }
                if future.has_numbers_of(m, state, &pairs, loose) {
                    near += 1;
                    let is_input = |var| !m.loose.has(m.terms.var_term(var));
                    self.is_near_by_bytes |= future.need.premises.bytes().any(is_input);
                }
            }
            Err(near)
        })
    }

    /// The running state, widened by the newest future that is near it. With it come its place, and
    /// that future's need.
    pub fn widen(
        &self,
        m: &mut Machine,
        local: &Local,
        loose: &[Term],
    ) -> Option<(u64, State, &Need)> {
        let key = Some(place(&m.state)).filter(|key| !self.exact.contains(key))?;
        // The copy will share the running state's pages.
        let state = m.fork();
        let mut futures = self
            .shelves
            .get(&local.inputs.size())?
            .candidates(m, &state, &mut Vec::new())
            .into_iter();
        let (future, mut pairs) = futures.find_map(|it| {
            let pairs = it.compare(m, &state, local)?;
            it.has_numbers_of(m, &state, &pairs, loose).then_some((it, pairs))
        })?;
        pairs.retain(|pair| !pair.terms.iter().any(|&it| m.loose.decides(&m.terms, it)));
        Some((key, future.widen(m, &state, &pairs)?, &future.need))
    }

    /// Keeps the states at this place as they are from now on.
    pub fn refuse_widening(&mut self, key: u64) {
        self.exact.insert(key);
    }

    pub fn insert(&mut self, m: &mut Machine, snapshot: Snapshot, need: Need) {
        if self.shelves.values().map(|shelf| shelf.futures).sum::<usize>() >= KEPT_FUTURES {
            self.clear();
        }
        // Futures that differ in their premises stay side by side while a trial could join them.
        let is_refused = self.exact.contains(&place(&snapshot.state));
        let by_premises = |listed| self.is_exact || listed >= LISTED_FUTURES && is_refused;
        let shelf = self.shelves.entry(snapshot.size).or_default();
        shelf.insert(m, Future { snapshot, need }, &mut self.numbers, by_premises);
    }

    /// Frees the futures of the sizes below this one.
    pub fn forget_below(&mut self, size: usize) {
        if self.shelves.first_key_value().is_some_and(|(&least, _)| least < size) {
            self.shelves = self.shelves.split_off(&size);
        }
    }

    pub fn clear(&mut self) {
        self.shelves.clear();
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        for index in self.shelves.values().flat_map(|shelf| shelf.entries.values()) {
            let Index::Futures(futures) = index else { continue };
            for Future { snapshot, need } in futures.iter().map(|future| &**future) {
                snapshot.each_term(visit);
                need.premises.each_term(visit);
            }
        }
    }
}
