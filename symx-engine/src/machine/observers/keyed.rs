//! Hash neutralization: keeps the SipHash of `RandomState` away from the solver, inlined or not.
//!
//! The two words of the random key are marked terms, and so is each word of hasher state that is
//! computed from them. Such a word is a number, the [`role`]s that went into it, and whatever has
//! been XORed in from outside. SipHash takes its message by XOR into `v3`. When that word is next
//! used, a symbolic message word is compared with those that came before it in the same state,
//! forking if need be, and a number stands in for it. So equal bytes get the same concrete hash,
//! and different bytes different ones. A hasher with fixed keys is never marked, and stays exact.
//!
//! [`folded`] does the same for hashers that multiply.
//!
//! Marked arithmetic is slow. A test that hashes a lot, and nothing symbolic, starts again with a
//! plain key, and once more with a marked one if a symbolic value then gets into a SipHash.

mod folded;
mod seeds;

use super::Observer;
use crate::expr::{BinOp, Node, Term, Terms, TriOp, Width};
use crate::ir::Addr;
use crate::machine::trie::Trie;
use crate::machine::{Machine, Mode, Stop, Value};
use crate::tuning::machine::{KEYS_ASKED_SINGLY, MANY_HASHED_WORDS};
use std::rc::Rc;

/// Where the parts of a word came from. XOR combines them by parity, so their order is immaterial.
mod role {
    pub const KEY_0: u8 = 1;
    pub const KEY_1: u8 = 2;
    pub const SUM: u8 = 4;
    pub const ROTATED_17: u8 = 8;
    pub const ROTATED_21: u8 = 16;
    pub const ROTATED_32: u8 = 32;
    pub const OTHER: u8 = 64;
    pub const V3: u8 = ROTATED_21 | SUM;
    /// `v0 ^ v1 ^ v2 ^ v3`.
    pub const FINISHED: u8 = ROTATED_17 | ROTATED_21 | ROTATED_32 | SUM;

    pub fn rotated(count: u64) -> u8 {
        match count % 64 {
            17 => ROTATED_17,
            21 => ROTATED_21,
            32 => ROTATED_32,
            _ => OTHER,
        }
    }
}

/// The arithmetic is on this many bits, which leaves room for the roles in one constant.
const STATE: Width = Width::new(56);
/// SipHash makes `v1` from the second word of the key and this.
const V1_START: u64 = u64::from_be_bytes(*b"dorandom");
/// No rule rewrites this operation, so it serves as a record of the marker and a word's two parts.
const RECORD: TriOp = TriOp::FMulAdd;
const PLAIN_KEY: &[u8; 16] = b"a fixed hash key";
const UNKNOWN_USE: &str = "a hash map's hasher that was compiled in an unfamiliar way";

/// Which kind of key all paths get. Either is sound, but a plain one leaves the hash to the solver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    MarkedSoFar,
    Plain,
    Marked,
}

/// The choice of key, which all paths share.
#[derive(Default)]
pub struct HashKeys {
    /// The symbol that marks words, once there are any.
    marker: Option<Term>,
    stage: Stage,
    wants_restart: bool,
    /// Whether a hasher that multiplies has been given a seed.
    has_seeds: bool,
    seeds: seeds::Seeds,
}

impl HashKeys {
    pub(super) fn marker(&self) -> Option<Term> {
        self.marker
    }

    /// Whether the search should start again, to get the other kind of key. It says so once.
    pub fn take_restart(&mut self) -> bool {
        std::mem::take(&mut self.wants_restart)
    }

    /// How far the choice of key has come. It only grows.
    pub fn stage(&self) -> u8 {
        self.stage as u8
    }

    /// Takes over the stage that a worker has reached, and wants a restart if that is a later one.
    pub fn adopt_stage(&mut self, stage: u8) {
        if stage > self.stage() {
            self.restart_at(if stage == Stage::Plain as u8 { Stage::Plain } else { Stage::Marked });
        }
    }

    #[cold]
    fn restart_at(&mut self, stage: Stage) {
        tracing::debug!(?stage, "changed the kind of hash key");
        self.stage = stage;
        self.wants_restart = true;
    }
}

#[derive(Clone, Copy)]
struct Word {
    number: u64,
    roles: u8,
    outside: Value,
}

/// The message words that a path has hashed, each by the state that took it.
#[derive(Clone, Default)]
pub struct Hashed {
    /// A state and a word, keyed by their mix.
    concrete: Trie<(u64, u64)>,
    concrete_count: u32,
    /// Each state's symbolic words. Each differs from all earlier words, and its place gives its stand-in.
    symbolic: Trie<Rc<[Term]>>,
}

/// What a run has hashed, and so how much of [`Hashed`] it has looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hashing {
    #[default]
    Nothing,
    Numbers,
    Terms,
}

impl Hashed {
    /// A number that is the same for all that [`Self::is_like`] each other.
    pub fn shape(&self) -> u64 {
        let mut sum = 0u64;
        self.symbolic.each(&mut |state, words| sum ^= mix(state, words.len() as u64));
        sum
    }

    /// Whether a run that does this much hashing could tell the two apart only by their terms.
    pub fn is_like(&self, other: &Self, hashing: Hashing) -> bool {
        let Self { concrete, concrete_count: _, symbolic } = self;
        let count = |it: &Self, state| it.symbolic.get(state).map(|words| words.len());
        let is_as_long = |state| count(self, state) == count(other, state);
        let is_same = |key| concrete.get(key) == other.concrete.get(key);
        (hashing < Hashing::Numbers
            || symbolic.unshared(&other.symbolic).into_iter().all(is_as_long))
            && (hashing < Hashing::Terms
                || concrete.unshared(&other.concrete).into_iter().all(is_same))
    }

    /// The words that have the same stand-in, in two that are alike.
    pub fn pairs(&self, other: &Self) -> Vec<[Term; 2]> {
        let mut pairs = Vec::new();
        self.symbolic.each(&mut |state, words| {
            let theirs = other.symbolic.get(state).into_iter().flat_map(|it| it.iter());
            pairs.extend(words.iter().zip(theirs).map(|(&own, &theirs)| [own, theirs]));
        });
        pairs
    }
}

fn mix(a: u64, b: u64) -> u64 {
    let mixed = (a.rotate_left(29) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 32).wrapping_add(a).wrapping_mul(0xd6e8_feb8_6659_fd93);
    mixed ^ mixed >> 29
}

impl Observer for Hashed {
    const IS_RENAMED: bool = true;

    fn agrees_with(&self, other: &Self) -> bool {
        let Self { concrete: _, concrete_count: _, symbolic } = self;
        let unshared = symbolic.unshared(&other.symbolic);
        unshared.into_iter().all(|state| symbolic.get(state) == other.symbolic.get(state))
    }

    /// Comparing with words that only the other state has hashed is needless, but harmless.
    fn merge(&mut self, other: &Self, _: Term) {
        let Self { concrete, concrete_count: _, symbolic: _ } = self;
        for key in concrete.unshared(&other.concrete) {
            other.concrete.get(key).into_iter().for_each(|&seen| concrete.insert(key, seen));
        }
    }

    fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { concrete: _, concrete_count: _, symbolic } = self;
        symbolic.each(&mut |_, words| words.iter().copied().for_each(&mut *visit));
    }

    #[inline]
    fn on_symbolic_operation(
        m: &mut Machine,
        op: BinOp,
        width: Width,
        operands: [Value; 2],
    ) -> Result<Option<Value>, Stop> {
        m.keyed_operation(op, width, operands)
    }
}

fn xor(terms: &mut Terms, a: Value, b: Value) -> Value {
    match (a, b) {
        (Value::Known(a), Value::Known(b)) => Value::Known(a ^ b),
        (Value::Known(0), only) | (only, Value::Known(0)) => only,
        _ => {
            let [a, b] = [a, b].map(|value| value.term(terms, Width::W64));
            let result = terms.bin(BinOp::Xor, a, b);
            Value::of(terms, result)
        }
    }
}

impl Machine {
    pub fn hash_keys(&self) -> &HashKeys {
        &self.shared.keys
    }

    pub fn hash_keys_mut(&mut self) -> &mut HashKeys {
        &mut self.shared.keys
    }

    /// What marks a new key, unless that is to be plain. A run on concrete inputs needs no marks.
    fn key_marker(&mut self) -> Option<Term> {
        let is_plain = self.mode == Mode::Concrete || self.shared.keys.stage == Stage::Plain;
        let marker = &mut self.shared.keys.marker;
        (!is_plain).then(|| *marker.get_or_insert_with(|| self.terms.new_var(Width::W64)))
    }

    /// Writes one of many keys for `RandomState`.
    pub fn write_hash_key(&mut self, to: Addr, which: u64) -> Result<(), Stop> {
        let own = [mix(which, 0), mix(0, which)];
        let Some(marker) = self.key_marker() else {
            let key =
                u128::from_le_bytes(*PLAIN_KEY) ^ u128::from(own[0]) ^ u128::from(own[1]) << 64;
            return self.write_bytes(to, &key.to_le_bytes());
        };
        for (offset, roles, own) in [(0, role::KEY_0, own[0]), (8, role::KEY_1, own[1])] {
            let word = Word { number: mix(1, offset) ^ own, roles, outside: Value::Known(0) };
            let value = self.marked(marker, word);
            self.store(to.offset(offset), Width::W64, value)?;
        }
        Ok(())
    }

    /// Whether the value is a word of a key or of hasher state, which must not be merged.
    pub fn is_keyed(&self, value: Value) -> bool {
        self.word(value).is_some() || self.is_seeded(value)
    }

    /// Fails if the path has branched on hasher state that got past [`Self::keyed_operation`].
    pub fn check_hashing(&self) -> Result<(), Stop> {
        let marker = self.shared.keys.marker.and_then(|marker| self.terms.as_var(marker));
        let Some(marker) = marker else { return Ok(()) };
        let has_marker = |&term: &Term| self.terms.vars(term).contains(&marker);
        if self.state.path.roots().iter().any(has_marker) {
            return Err(Stop::unsupported(UNKNOWN_USE));
        }
        Ok(())
    }

    /// The result of the operation, if either operand is keyed.
    #[inline]
    fn keyed_operation(
        &mut self,
        op: BinOp,
        width: Width,
        operands: [Value; 2],
    ) -> Result<Option<Value>, Stop> {
        let Some(marker) = self.shared.keys.marker else { return Ok(None) };
        // Anything else, such as a flag that nothing reads, makes an ordinary term of the marker.
        let is_sip = matches!(op, BinOp::Xor | BinOp::Add | BinOp::Sub | BinOp::RotateLeft);
        if !is_sip || width != Width::W64 || operands.iter().all(|&it| self.word(it).is_none()) {
            let is_round = op == BinOp::RotateLeft
                && matches!(operands[1], Value::Known(count) if count % 64 == 21);
            if is_round && self.shared.keys.stage == Stage::Plain {
                self.shared.keys.restart_at(Stage::Marked);
            }
            let is_seeded = self.shared.keys.has_seeds && width == Width::W64;
            return if is_seeded { self.seeded_operation(marker, op, operands) } else { Ok(None) };
        }
        let word = self.combine(op, operands.map(|it| self.unseeded(it)))?;
        Ok(Some(self.marked(marker, word)))
    }

    fn combine(&mut self, op: BinOp, operands: [Value; 2]) -> Result<Word, Stop> {
        let [a, b] = operands
            .map(|outside| self.word(outside).unwrap_or(Word { number: 0, roles: 0, outside }));
        if op == BinOp::Xor {
            let outside = xor(&mut self.terms, a.outside, b.outside);
            return Ok(Word { number: a.number ^ b.number, roles: a.roles ^ b.roles, outside });
        }
        let [x, y] = [self.settle(a)?, self.settle(b)?];
        let (number, roles) = match (op, b.roles) {
            (BinOp::Add, _) => (x.wrapping_add(y), role::SUM),
            (BinOp::Sub, 0) => (x.wrapping_sub(y), role::SUM),
            (BinOp::RotateLeft, 0) => (mix(x, y % 64), role::rotated(y)),
            _ => return Err(Stop::unsupported(UNKNOWN_USE)),
        };
        // Each new `RandomState` adds one to the first word of the key.
        let is_key = op != BinOp::RotateLeft && a.roles ^ b.roles == role::KEY_0;
        Ok(Word {
            number,
            roles: if is_key { role::KEY_0 } else { roles },
            outside: Value::Known(0),
        })
    }

    /// The number that a word is once it is used for anything but XOR.
    fn settle(&mut self, word: Word) -> Result<u64, Stop> {
        let outside = match (word.roles, word.outside) {
            (0, Value::Known(number)) if word.number == 0 => return Ok(number),
            (role::KEY_1, Value::Known(V1_START)) => V1_START,
            (role::KEY_1, message @ Value::Term(_)) => {
                // One first word makes `v3` equal `v1`, and cannot be told from it by the arm above.
                self.remember(word.number, V1_START);
                self.stand_in(word.number, message)?
            }
            (role::KEY_1 | role::V3, message) => self.stand_in(word.number, message)?,
            // `v0` takes each message word a second time, which tells nothing new.
            (role::SUM, _) => 0,
            (_, Value::Known(number)) => number,
            (_, Value::Term(_)) => return Err(Stop::unsupported(UNKNOWN_USE)),
        };
        Ok(if outside == 0 { word.number } else { mix(word.number, outside) })
    }

    /// The same number for equal message words that meet `state`, and for no others.
    fn stand_in(&mut self, state: u64, message: Value) -> Result<u64, Stop> {
        let is_symbolic = matches!(message, Value::Term(_));
        self.recorder.hear_hashing(if is_symbolic { Hashing::Terms } else { Hashing::Numbers });
        let earlier =
            self.state.memory.observers.hashed.symbolic.get(state).cloned().unwrap_or_default();
        let word = match message {
            Value::Known(number) if earlier.is_empty() => return Ok(self.remember(state, number)),
            _ => message.term(&mut self.terms, Width::W64),
        };
        if self.shared.keys.stage == Stage::MarkedSoFar {
            self.shared.keys.stage = Stage::Marked;
        }
        let stand_in = |index: usize| mix(state, !(index as u64));
        if let Some(index) = earlier.iter().position(|&seen| seen == word) {
            return Ok(stand_in(index));
        }
        let symbolic = earlier.iter().enumerate().map(|(at, &it)| (Value::Term(it), stand_in(at)));
        let mut others: Vec<_> = symbolic.collect();
        if is_symbolic {
            self.state.memory.observers.hashed.concrete.each(&mut |_, &(taker, number)| {
                others.extend((taker == state).then_some((Value::Known(number), number)));
            });
        }
        match (self.first_equal(word, &others)?, message) {
            (Some((equation, stand_in)), _) => {
                self.apply_equation(equation);
                Ok(stand_in)
            }
            (None, Value::Known(number)) => Ok(self.remember(state, number)),
            (None, Value::Term(_)) => {
                let all = earlier.iter().copied().chain([word]).collect();
                self.state.memory.observers.hashed.symbolic.insert(state, all);
                Ok(stand_in(earlier.len()))
            }
        }
    }

    /// The equation of `word` with the one of `others` that it equals, and that one's stand-in. No
    /// two of them are equal.
    fn first_equal(
        &mut self,
        word: Term,
        others: &[(Value, u64)],
    ) -> Result<Option<(Term, u64)>, Stop> {
        let mut candidates = Vec::new();
        for &(other, stand_in) in others {
            let other = other.term(&mut self.terms, Width::W64);
            let equal = self.terms.bin(BinOp::Eq, word, other);
            if self.terms.as_const(equal) != Some(0) {
                candidates.push((equal, stand_in));
            }
        }
        // Halving keeps the questions of one path few, however large the map.
        let mut rest = &candidates[..];
        while rest.len() > KEYS_ASKED_SINGLY {
            let (first, second) = rest.split_at(rest.len() / 2);
            let none = self.terms.truth(false);
            let any = first.iter().fold(none, |any, &(equal, _)| self.terms.or(any, equal));
            rest = if self.decide_by_fork(any)? { first } else { second };
        }
        for &candidate in rest {
            if self.decide_by_fork(candidate.0)? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    fn remember(&mut self, state: u64, number: u64) -> u64 {
        let (hashed, keys) = (&mut self.state.memory.observers.hashed, &mut self.shared.keys);
        if hashed.concrete.get(mix(state, number)).is_none() {
            hashed.concrete.insert(mix(state, number), (state, number));
            hashed.concrete_count += 1;
        }
        if hashed.concrete_count > MANY_HASHED_WORDS && keys.stage == Stage::MarkedSoFar {
            keys.restart_at(Stage::Plain);
        }
        number
    }

    fn word(&self, value: Value) -> Option<Word> {
        let Value::Term(term) = value else { return None };
        let Node::Tri(RECORD, marker, packed, outside) = self.terms.node(term) else { return None };
        let packed =
            self.terms.as_const(packed).filter(|_| Some(marker) == self.shared.keys.marker)?;
        let (number, roles) = (packed & STATE.mask(), (packed >> STATE.bits()) as u8);
        Some(Word { number, roles, outside: Value::of(&self.terms, outside) })
    }

    fn marked(&mut self, marker: Term, word: Word) -> Value {
        let number = word.number & STATE.mask();
        if word.roles == role::FINISHED {
            let hash = xor(&mut self.terms, Value::Known(mix(0, number)), word.outside);
            if let (Value::Known(hash), 1..) = (hash, self.code.inspections) {
                self.shared.keys.seeds.note_hash(hash);
            }
            return hash;
        } else if (word.roles, number) == (0, 0) {
            return word.outside;
        }
        let packed =
            self.terms.constant(Width::W64, number | u64::from(word.roles) << STATE.bits());
        let outside = word.outside.term(&mut self.terms, Width::W64);
        Value::Term(self.terms.tri(RECORD, marker, packed, outside))
    }
}
