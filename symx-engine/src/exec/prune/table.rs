//! The states whose futures are known, indexed by the bytes that have told them apart.
//!
//! The index only decides which states are compared. One that it files badly is explored again.

use super::tree::Need;
use crate::expr::Term;
use crate::machine::{Machine, Pair, Probe, State, Value};
use crate::solver::ByteTest;
use crate::tuning::exec::{KEPT_FUTURES, LISTED_FUTURES};
use crate::world::Local;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::hash::BuildHasher;

/// A state and its part of the world, at a node.
pub struct Snapshot {
    pub state: State,
    local: Local,
    /// That of its task. It is only looked for by others of that size.
    size: usize,
}

impl Snapshot {
    pub fn new(state: State, local: &Local) -> Self {
        Self { state, local: local.without_inputs(), size: local.inputs.size() }
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { state, local, size: _ } = self;
        state.each_term(visit);
        state.path.roots().into_iter().for_each(&mut *visit);
        local.each_term(visit);
    }
}

struct Future {
    snapshot: Snapshot,
    need: Need,
}

#[derive(Clone, Copy, Debug)]
enum Test {
    Byte(Probe),
    Premise(ByteTest),
}

impl Test {
    fn outcome(self, m: &mut Machine, state: &State) -> u64 {
        match self {
            Self::Byte(probe) => m.probe(state, probe),
            Self::Premise(test) => test.holds(&m.terms, &state.path).into(),
        }
    }
}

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
}

pub fn place(state: &State) -> u64 {
    FxBuildHasher.hash_one((state.pc, state.resume, &state.frames))
}

fn below(key: u64, outcome: u64) -> u64 {
    FxBuildHasher.hash_one((key, outcome))
}

impl Shelf {
    /// The key of the list that the state belongs in.
    fn descend(&self, m: &mut Machine, state: &State, mut key: u64) -> u64 {
        while let Some(&Index::Split(test)) = self.entries.get(&key) {
            key = below(key, test.outcome(m, state));
        }
        key
    }

    /// The futures that the state is to be compared with, the newest last.
    fn candidates(&self, m: &mut Machine, state: &State) -> &[Box<Future>] {
        match self.entries.get(&self.descend(m, state, place(state))) {
            Some(Index::Futures(futures)) => futures,
            _ => &[],
        }
    }

    fn insert(&mut self, m: &mut Machine, mut future: Future, by_premises: impl Fn(usize) -> bool) {
        let snapshot = &future.snapshot;
        let key = self.descend(m, &snapshot.state, place(&snapshot.state));
        let mut futures = match self.entries.remove(&key) {
            Some(Index::Futures(futures)) => futures,
            _ => Vec::new(),
        };
        let by_premises = by_premises(futures.len());
        let test = futures.last().and_then(|last| last.obstacle(m, &snapshot.state, by_premises));
        tracing::trace!(
            at = m.image.symbols().name(snapshot.state.pc),
            ?test,
            listed = futures.len(),
            "a future is known"
        );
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
            let key = below(key, test.outcome(m, &future.snapshot.state));
            if let Index::Futures(list) = self.entries.entry(key).or_insert(Index::Futures(vec![]))
            {
                list.push(future);
            }
        }
    }
}

impl Table {
    /// What the running state needs for a known future. The solver notes the premises. An error counts
    /// the futures that only terms or premises kept it from.
    pub fn look_up(&self, m: &mut Machine, local: &Local) -> Result<Need, usize> {
        let shelf = self.shelves.get(&local.inputs.size());
        let shelf = shelf.filter(|it| it.entries.contains_key(&place(&m.state))).ok_or(0usize)?;
        m.with_state(|m, state| {
            let mut near = 0;
            for future in shelf.candidates(m, state).iter().rev() {
                let Some(pairs) = future.compare(m, state, local) else { continue };
                if future.fits(m, state, &pairs) {
                    let Need { relevant, steps, premises: _ } = &future.need;
                    return Ok(Need {
                        relevant: relevant.clone(),
                        steps: *steps,
                        ..Need::default()
                    });
                }
                near += 1;
            }
            Err(near)
        })
    }

    /// The running state, widened by the newest future that is near it. With it come its place, and
    /// that future's need.
    pub fn widen(&self, m: &mut Machine, local: &Local) -> Option<(u64, State, &Need)> {
        let key = Some(place(&m.state)).filter(|key| !self.exact.contains(key))?;
        // The copy will share the running state's pages.
        let state = m.fork();
        let mut futures =
            self.shelves.get(&local.inputs.size())?.candidates(m, &state).iter().rev();
        let (future, pairs) = futures.find_map(|it| Some((it, it.compare(m, &state, local)?)))?;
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
        shelf.insert(m, Future { snapshot, need }, by_premises);
    }

    /// Frees the futures of the sizes below this one.
    pub fn forget_below(&mut self, size: usize) {
        while self
            .shelves
            .first_entry()
            .filter(|it| *it.key() < size)
            .map(|it| it.remove())
            .is_some()
        {}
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

impl Future {
    /// The terms in which alone the state differs from this future's own.
    fn compare(&self, m: &mut Machine, state: &State, local: &Local) -> Option<Vec<Pair>> {
        let Snapshot { state: own, local: own_local, size: _ } = &self.snapshot;
        let pairs = m.compare([own, state], &self.need.relevant).ok()?;
        (own_local.can_merge(local) && own.path.has_texts_of(&state.path)).then_some(pairs)
    }

    fn fits(&self, m: &mut Machine, state: &State, pairs: &[Pair]) -> bool {
        let Snapshot { state: own, local, size: _ } = &self.snapshot;
        let Some(mut renaming) = m.rename([own, state], &self.need.relevant, pairs) else {
            return false;
        };
        // The world is the same term for term, and premises about a text rest on its validity.
        let mut fits = true;
        if !renaming.is_empty() {
            let mut keep = |term| fits = fits && renaming.keep(&m.terms, term);
            local.each_term(&mut keep);
            own.path.text_variables().for_each(|var| keep(m.terms.var_term(var)));
        }
        let substitution = renaming.into_substitution(&m.terms);
        fits && m.solver.meets(&mut m.terms, &state.path, &self.need.premises, substitution)
    }

    /// A state that has all of the inputs of `state`, and that is like this future's own too.
    fn widen(&self, m: &mut Machine, state: &State, pairs: &[Pair]) -> Option<State> {
        let own = &self.snapshot.state.path;
        let is_in_text = |var| own.text_variables().any(|it| it == var);
        let is_renamed = |pair: &Pair| match pair.terms.map(|term| m.terms.as_var(term)) {
            [Some(old), Some(new)] => !is_in_text(old) && !is_in_text(new),
            _ => false,
        };
        // What the paths say of such variables cannot be set side by side.
        let is_unfit = |pair: &Pair| {
            let [old, new] = pair.terms;
            m.terms.width(old) != m.terms.width(new) || m.is_keyed(Value::Term(new))
        };
        if pairs.iter().any(is_unfit) || !pairs.is_empty() && pairs.iter().all(is_renamed) {
            return None;
        }
        let path = state.path.widened(&m.terms, own, &self.need.premises);
        let mut wide = state.clone();
        wide.path = path.or_else(|| (!pairs.is_empty()).then(|| state.path.clone()))?;
        m.cover_pairs(&mut wide, pairs, [own, &state.path]);
        Some(wide)
    }

    /// A test that the state fails, and that this future's own state passes.
    fn obstacle(&self, m: &mut Machine, state: &State, by_premises: bool) -> Option<Test> {
        let own = &self.snapshot.state;
        match m.compare([own, state], &self.need.relevant) {
            Err(probe) => probe.map(Test::Byte),
            Ok(pairs) if pairs.is_empty() && by_premises => {
                let unmet = self.need.premises.unmet_byte(&m.terms, &state.path);
                unmet.filter(|test| test.holds(&m.terms, &own.path)).map(Test::Premise)
            }
            Ok(_) => None,
        }
    }
}
