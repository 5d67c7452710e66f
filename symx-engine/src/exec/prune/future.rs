//! A state whose future is known, and whether another state has the same.

use super::tree::Need;
use crate::expr::Term;
use crate::machine::{Machine, Pair, Probe, State, Value};
use crate::solver::ByteTest;
use crate::world::Local;

/// A state and its part of the world, at a node.
pub struct Snapshot {
    pub state: State,
    local: Local,
    /// That of its task. It is only looked for by others of that size.
    pub size: usize,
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

pub struct Future {
    pub snapshot: Snapshot,
    pub need: Need,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Byte(Probe),
    Premise(ByteTest),
}

impl Test {
    pub fn outcome(self, m: &mut Machine, state: &State) -> u64 {
        match self {
            Self::Byte(probe) => m.probe(state, probe),
            Self::Premise(test) => test.holds(&m.terms, &state.path).into(),
        }
    }

    /// The outcome that the future is filed under.
    pub fn branch(self, m: &mut Machine, Future { snapshot, need }: &Future) -> u64 {
        let matters = match self {
            Self::Byte(probe) => need.relevant.has(probe),
            Self::Premise(test) => test.bears_on(&need.premises),
        };
        if matters { self.outcome(m, &snapshot.state) } else { ANY }
    }
}

/// The branch for futures that may fit a state with any outcome, as they ignore the byte or have it loose.
pub const ANY: u64 = Probe::LOOSE;

impl Future {
    /// The terms in which alone the state differs from this future's own.
    pub fn compare(&self, m: &mut Machine, state: &State, local: &Local) -> Option<Vec<Pair>> {
        let Snapshot { state: own, local: own_local, size: _ } = &self.snapshot;
        let pairs = m.compare([own, state], &self.need.relevant, None).ok()?;
        own_local.can_merge(local).then_some(pairs)
    }

    /// Whether its premises allow the numbers that the state has in place of its loose ones.
    pub fn has_numbers_of(
        &self,
        m: &Machine,
        state: &State,
        pairs: &[Pair],
        loose: &[Term],
    ) -> bool {
        let renamed = pairs.iter().map(|pair| pair.terms).filter(|it| m.loose.has(it[0]));
        renamed.chain(loose.iter().map(|&it| [it; 2])).all(|[old, new]| {
            self.need.premises.allow(&m.terms, old, state.path.value(&m.terms, new) as u8)
        })
    }

    pub fn fits(&self, m: &mut Machine, state: &State, pairs: &[Pair], loose: &[Term]) -> bool {
        let Snapshot { state: own, local, size: _ } = &self.snapshot;
        if !state.path.has_texts_of(&own.path) {
            return false;
        }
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
        let equations: Vec<_> = pairs.iter().filter_map(|pair| pair.equation(&m.terms)).collect();
        let substitution = renaming.into_substitution(&m.terms);
        fits && m.solver.meets(
            &mut m.terms,
            &state.path,
            (&self.need.premises, &equations),
            substitution,
            loose,
        )
    }

    /// A state that has all of the inputs of `state`, and that is like this future's own too.
    pub fn widen(&self, m: &mut Machine, state: &State, pairs: &[Pair]) -> Option<State> {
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
        let mut wide = state.clone();
        let has_forgotten = !state.path.has_texts_of(own) && self.forget_texts(m, &mut wide)?;
        match wide.path.widened(&m.terms, own, &self.need.premises) {
            Some(path) => wide.path = path,
            None if has_forgotten || !pairs.is_empty() => {}
            None => return None,
        }
        m.cover_pairs(&mut wide, pairs, [own, &state.path]);
        Some(wide)
    }

    /// Where earlier parts of the input were cut into other texts, forgets those that will not be read
    /// again. Says whether there were any. `None` if the rest still differ.
    fn forget_texts(&self, m: &mut Machine, wide: &mut State) -> Option<bool> {
        let mut needed = m.relevant_variables(wide, &self.need.relevant);
        needed.extend(m.relevant_variables(&self.snapshot.state, &self.need.relevant));
        let mut own = self.snapshot.state.path.clone();
        own.forget_texts(|var| needed.contains(&var));
        let has_forgotten = wide.path.forget_texts(|var| needed.contains(&var));
        wide.path.has_texts_of(&own).then_some(has_forgotten)
    }

    /// Whether the state has another number than this future's own at the probe, and is else alike.
    pub fn differs_only_at(&self, m: &mut Machine, state: &State, probe: Probe) -> bool {
        let states = [&self.snapshot.state, state];
        states.iter().all(|it| m.probed_number(it, probe).is_some())
            && (m.compare(states, &self.need.relevant, Some(probe)))
                .is_ok_and(|pairs| pairs.iter().all(|pair| m.loose.has(pair.terms[0])))
    }

    /// A test that the state fails, and that this future's own state passes.
    pub fn obstacle(&self, m: &mut Machine, state: &State, by_premises: bool) -> Option<Test> {
        let own = &self.snapshot.state;
        match m.compare([own, state], &self.need.relevant, None) {
            Err(probe) => probe.map(Test::Byte),
            Ok(pairs) if pairs.is_empty() && by_premises => {
                let unmet = self.need.premises.unmet_byte(&m.terms, &state.path);
                unmet.filter(|test| test.holds(&m.terms, &own.path)).map(Test::Premise)
            }
            Ok(_) => None,
        }
    }
}
