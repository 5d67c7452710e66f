//! The constraint that a row of byte variables is valid UTF-8.
//!
//! It is kept as an automaton over the bytes' value sets. That answers every question about one byte
//! exactly, and does not tie the bytes together in the queries that mention several.

use super::restriction::Restriction;
use super::sets::ByteSet;
use crate::expr::{Model, Term, Terms, Var};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use std::rc::Rc;

const fn span(low: u8, high: u8) -> ByteSet {
    ByteSet::range(low, high)
}

/// A set of automaton states, one bit each.
type States = u8;

const BOUNDARY: States = 1;
const NEED_1: States = 2;
const NEED_2: States = 4;
const NEED_3: States = 8;
const AFTER_E0: States = 16;
const AFTER_ED: States = 32;
const AFTER_F0: States = 64;
const AFTER_F4: States = 128;

const TAIL: ByteSet = span(0x80, 0xbf);

/// The well-formed byte sequences of the Unicode standard.
const MOVES: [(States, ByteSet, States); 16] = [
    (BOUNDARY, span(0x00, 0x7f), BOUNDARY),
    (BOUNDARY, span(0xc2, 0xdf), NEED_1),
    (BOUNDARY, span(0xe0, 0xe0), AFTER_E0),
    (BOUNDARY, span(0xe1, 0xec), NEED_2),
    (BOUNDARY, span(0xed, 0xed), AFTER_ED),
    (BOUNDARY, span(0xee, 0xef), NEED_2),
    (BOUNDARY, span(0xf0, 0xf0), AFTER_F0),
    (BOUNDARY, span(0xf1, 0xf3), NEED_3),
    (BOUNDARY, span(0xf4, 0xf4), AFTER_F4),
    (NEED_1, TAIL, BOUNDARY),
    (NEED_2, TAIL, NEED_1),
    (NEED_3, TAIL, NEED_2),
    (AFTER_E0, span(0xa0, 0xbf), NEED_1),
    (AFTER_ED, span(0x80, 0x9f), NEED_1),
    (AFTER_F0, span(0x90, 0xbf), NEED_2),
    (AFTER_F4, span(0x80, 0x8f), NEED_2),
];

/// The same language as rules: if a byte is in the first set, then one of the bytes at the given
/// distances is in its set.
const RULES: [(ByteSet, &[(isize, ByteSet)]); 10] = [
    (span(0xc0, 0xc1), &[]),
    (span(0xf5, 0xff), &[]),
    (span(0xc2, 0xff), &[(1, TAIL)]),
    (span(0xe0, 0xff), &[(2, TAIL)]),
    (span(0xf0, 0xff), &[(3, TAIL)]),
    (span(0xe0, 0xe0), &[(1, span(0xa0, 0xbf))]),
    (span(0xed, 0xed), &[(1, span(0x80, 0x9f))]),
    (span(0xf0, 0xf0), &[(1, span(0x90, 0xbf))]),
    (span(0xf4, 0xf4), &[(1, span(0x80, 0x8f))]),
    (TAIL, &[(-1, span(0xc2, 0xff)), (-2, span(0xe0, 0xff)), (-3, span(0xf0, 0xff))]),
];

#[derive(Clone)]
pub struct Text {
    pub vars: Rc<[Var]>,
    /// For each byte, exactly the values that it has in some valid text.
    pub sets: Vec<ByteSet>,
    /// The states that a valid text can be in before each byte, and at the end.
    states: Vec<States>,
    /// Where each variable is, unless they are numbered in a row.
    positions: Option<Rc<FxHashMap<Var, usize>>>,
}

fn positions(vars: &[Var]) -> Option<Rc<FxHashMap<Var, usize>>> {
    let is_row = vars.windows(2).all(|pair| pair[0].index() + 1 == pair[1].index());
    (!is_row).then(|| Rc::new(vars.iter().copied().zip(0..).collect()))
}

impl Text {
    /// Bytes about which nothing has been worked out yet.
    pub fn new(vars: Rc<[Var]>) -> Self {
        let (sets, states) = (vec![!ByteSet::EMPTY; vars.len()], vec![!0; vars.len() + 1]);
        Self { sets, states, positions: positions(&vars), vars }
    }

    /// Bytes that must be valid and each in its set.
    pub fn within(vars: Rc<[Var]>, sets: Vec<ByteSet>) -> Self {
        let mut states = vec![BOUNDARY; vars.len() + 1];
        for (at, &set) in sets.iter().enumerate() {
            states[at + 1] = successors(states[at], set);
        }
        states[vars.len()] &= BOUNDARY;
        let mut text = Self { positions: positions(&vars), vars, sets, states };
        for at in (0..text.vars.len()).rev() {
            text.prune(at);
        }
        text
    }

    /// The same bytes, with nothing known of them but that they are valid.
    pub fn unconstrained(&self) -> Self {
        Self::within(self.vars.clone(), vec![!ByteSet::EMPTY; self.vars.len()])
    }

    /// The values of a variable that this text rules out.
    pub fn excluded(&self, var: Var) -> ByteSet {
        self.position(var).map_or(ByteSet::EMPTY, |at| !self.sets[at])
    }

    #[inline]
    pub fn position(&self, var: Var) -> Option<usize> {
        if let Some(positions) = &self.positions {
            return positions.get(&var).copied();
        }
        var.index().checked_sub(self.vars.first()?.index()).filter(|&at| at < self.vars.len())
    }

    /// The bytes around `at`, from one that surely starts a character to just before the next such.
    /// Validity ties none of them to a byte outside.
    pub fn stretch(&self, at: usize) -> Range<usize> {
        let starts = |&at: &usize| !self.sets[at].meets(TAIL);
        let len = self.vars.len();
        (0..=at).rfind(starts).unwrap_or(0)..(at + 1..len).find(starts).unwrap_or(len)
    }

    /// The stretches that hold any of `vars`, in order.
    pub fn stretches(&self, vars: impl IntoIterator<Item = Var>) -> Vec<Range<usize>> {
        let mut places: Vec<_> = vars.into_iter().filter_map(|var| self.position(var)).collect();
        places.sort_unstable();
        let mut all: Vec<Range<usize>> = Vec::new();
        for at in places {
            all.extend(all.last().is_none_or(|last| last.end <= at).then(|| self.stretch(at)));
        }
        all
    }

    /// What makes a stretch what it is: its bytes' sets, and that a character starts after it.
    pub fn premises(&self, stretch: Range<usize>) -> impl Iterator<Item = (Var, ByteSet)> {
        let next = self.vars.get(stretch.end).map(|&var| (var, !TAIL));
        stretch.map(|at| (self.vars[at], self.sets[at])).chain(next)
    }

    /// Keeps the texts whose byte `at` is in `allowed`. There must be one.
    pub fn narrow(&mut self, at: usize, allowed: ByteSet) {
        self.sets[at] = self.sets[at] & allowed;
        let (mut before, mut after) = self.prune(at);
        for earlier in (0..at).rev() {
            if !before {
                break;
            }
            before = self.prune(earlier).0;
        }
        for later in at + 1..self.vars.len() {
            if !after {
                break;
            }
            after = self.prune(later).1;
        }
    }

    /// Drops the values and states around one byte that no move uses. Says which side lost a state.
    fn prune(&mut self, at: usize) -> (bool, bool) {
        let (before, after) = (self.states[at], self.states[at + 1]);
        let (mut sources, mut used, mut targets) = (0, ByteSet::EMPTY, 0);
        for (from, bytes, to) in MOVES {
            if from & before != 0 && to & after != 0 && bytes.meets(self.sets[at]) {
                (sources, used, targets) = (sources | from, used | bytes, targets | to);
            }
        }
        self.sets[at] = self.sets[at] & used;
        (self.states[at], self.states[at + 1]) = (sources, targets);
        (sources != before, targets != after)
    }

    pub fn holds(&self, model: &Model) -> bool {
        let bytes: SmallVec<[u8; 64]> = self.vars.iter().map(|&var| model.get(var) as u8).collect();
        std::str::from_utf8(&bytes).is_ok()
            && bytes.iter().zip(&self.sets).all(|(&byte, set)| set.contains(byte))
    }

    /// Makes the text valid in `model` without touching the frozen bytes, if that can be done.
    pub fn repair(&self, model: &mut Model, frozen: impl Fn(Var) -> bool) -> bool {
        let current = |model: &Model, at: usize| ByteSet::only(model.get(self.vars[at]) as u8);
        let allowed = |model: &Model, at: usize| {
            if frozen(self.vars[at]) { self.sets[at] & current(model, at) } else { self.sets[at] }
        };
        let mut viable: SmallVec<[States; 64]> = smallvec![BOUNDARY; self.vars.len() + 1];
        for at in (0..self.vars.len()).rev() {
            let set = allowed(model, at);
            let moves =
                MOVES.iter().filter(|(_, bytes, to)| to & viable[at + 1] != 0 && bytes.meets(set));
            viable[at] = moves.fold(0, |states, (from, ..)| states | from);
        }
        let (mut state, mut bytes) = (BOUNDARY, SmallVec::<[u64; 64]>::new());
        for at in 0..self.vars.len() {
            let moves =
                MOVES.iter().filter(|(from, _, to)| *from == state && to & viable[at + 1] != 0);
            let options =
                moves.fold(ByteSet::EMPTY, |all, &(_, bytes, _)| all | bytes) & allowed(model, at);
            let Some(byte) = (options & current(model, at)).first().or(options.first()) else {
                return false;
            };
            bytes.push(byte.into());
            state = successors(state, ByteSet::only(byte));
        }
        model.set_all(self.vars.iter().copied().zip(bytes));
        true
    }

    /// Truth values that all hold exactly when the text is valid, given that each byte is in its set.
    pub fn clauses(&self, terms: &mut Terms) -> Vec<Term> {
        (0..self.vars.len()).flat_map(|at| self.clauses_at(terms, at)).collect()
    }

    /// Those of [`Self::clauses`] that one byte sets off.
    pub fn clauses_at(&self, terms: &mut Terms, at: usize) -> Vec<Term> {
        let mut clauses = Vec::new();
        for (trigger, options) in RULES {
            let options = options.iter().filter_map(|&(distance, set)| {
                Some((at.checked_add_signed(distance).filter(|&at| at < self.vars.len())?, set))
            });
            let literals = options.chain([(at, !trigger)]);
            if literals.clone().any(|(at, set)| self.sets[at].is_subset(set)) {
                continue;
            }
            let possible = literals.filter(|&(at, set)| self.sets[at].meets(set));
            clauses.push(possible.fold(terms.truth(false), |clause, (at, set)| {
                let literal = Restriction::Byte(self.vars[at], set).to_term(terms);
                terms.or(clause, literal)
            }));
        }
        clauses
    }
}

fn successors(states: States, set: ByteSet) -> States {
    let moves = MOVES.iter().filter(|(from, bytes, _)| from & states != 0 && bytes.meets(set));
    moves.fold(0, |states, (.., to)| states | to)
}
