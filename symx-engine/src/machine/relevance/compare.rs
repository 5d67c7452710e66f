//! Whether a state agrees with an earlier one on all that was relevant to that.
//!
//! The earlier state was explored for every value of its variables that meets some premises. So it
//! stands just as well for a state that has other terms in their places, as long as each variable is
//! replaced by the same term throughout.

use super::loose;
use super::relevant::{Mask, Relevant};
use crate::expr::{Memo, Node, Term, Terms, Var, Width};
use crate::ir::{Addr, Slot};
use crate::machine::memory::Memory;
use crate::machine::observers::Hashing;
use crate::machine::page::{Byte, PAGE, Page, locate};
use crate::machine::{Machine, State, Trie, Value};
use crate::solver::Path;
use crate::tuning::machine::RENAMED_TERMS;
use rustc_hash::FxHashSet;

/// A byte at which two states were seen to differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    Slot(Slot, u8),
    Memory(Addr),
    /// Not a byte, but how many words they have hashed.
    Hashed,
}

impl Probe {
    /// What it finds in place of a number that has been made loose.
    pub const LOOSE: u64 = 0x300;

    /// The one for a higher byte of the same number.
    pub(super) fn above(self, by: u8) -> Option<Self> {
        match self {
            Self::Slot(slot, part) => (part + by < 8).then_some(Self::Slot(slot, part + by)),
            Self::Memory(addr) => Some(Self::Memory(addr.offset(by.into()))),
            Self::Hashed => None,
        }
    }
}

/// A byte that is that `part` of one term in the earlier state, and of another in the later.
#[derive(Clone, Copy)]
pub struct Pair {
    pub at: Probe,
    pub terms: [Term; 2],
    part: u8,
}

impl Pair {
    /// The later term and the number that it has to be, if the earlier state has a number there.
    pub fn equation(&self, terms: &Terms) -> Option<(Term, u64)> {
        Some((self.terms[1], terms.as_const(self.terms[0])?))
    }
}

/// What each term of the earlier state is in the later one.
#[derive(Default)]
pub struct Renaming(Memo);

impl Renaming {
    /// Whether `old` becomes `new`, once any variables that are still free have been given terms.
    fn unify(&mut self, terms: &Terms, old: Term, new: Term) -> bool {
        let mut pending: smallvec::SmallVec<[_; 8]> = smallvec::smallvec![(old, new)];
        while let Some((old, new)) = pending.pop() {
            let (from, to) = (terms.node(old), terms.node(new));
            let is_alike = match self.0.insert(old, new) {
                Some(bound) if bound == new => continue,
                Some(_) => false,
                None => matches!(from, Node::Var(_)) || from.map(|_| new) == to.map(|_| new),
            };
            if !is_alike || terms.width(old) != terms.width(new) || self.0.len() > RENAMED_TERMS {
                return false;
            }
            pending.extend(from.children().zip(to.children()));
        }
        true
    }

    /// Whether nothing is renamed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `term` can stay itself, which it then must.
    pub fn keep(&mut self, terms: &Terms, term: Term) -> bool {
        self.is_empty() || self.unify(terms, term, term)
    }

    /// The variables that change, each with its term.
    pub fn into_substitution(mut self, terms: &Terms) -> Memo {
        self.0.retain(|&old, new| old != *new && terms.as_var(old).is_some());
        self.0
    }
}

/// Visits the bytes of a page that are in its mask, but for those where both have the same number.
fn each_byte(
    terms: &mut Terms,
    [before, after]: [&Page; 2],
    (number, mask): (u64, &Mask),
    visit: &mut impl FnMut(&mut Terms, Probe, [Byte; 2]) -> Result<(), Option<Probe>>,
) -> Result<(), Option<Probe>> {
    let words = mask.iter().flat_map(|bits| bits.to_le_bytes()).zip((0..).step_by(8));
    for (bits, word) in words.filter(|it| it.0 != 0) {
        let first = before.number(word, Width::W64);
        if first.is_some() && first == after.number(word, Width::W64) {
            continue;
        }
        for at in (word..word + 8).filter(|at| bits >> (at - word) & 1 == 1) {
            match [before.byte(at), after.byte(at)] {
                [Byte::Known(a), Byte::Known(b)] if a == b => {}
                bytes => {
                    visit(terms, Probe::Memory(Addr(number * PAGE as u64 + at as u64)), bytes)?
                }
            }
        }
    }
    Ok(())
}

impl State {
    fn slot(&self, slot: Slot) -> Value {
        match slot.index().checked_sub(Slot::REGISTERS) {
            None => self.registers.get(slot),
            Some(index) => self.temporaries.get(index).copied().unwrap_or(Value::Known(0)),
        }
    }

    fn set_slot(&mut self, slot: Slot, value: Value) {
        match slot.index().checked_sub(Slot::REGISTERS) {
            None => self.registers.set(slot, value),
            Some(index) => self.temporaries[index] = value,
        }
    }
}

impl Machine {
    /// Lends the running state, with its registers up to date. Nothing may run meanwhile.
    pub fn with_state<T>(&mut self, look: impl FnOnce(&mut Self, &State) -> T) -> T {
        self.save();
        let state = std::mem::take(&mut self.state);
        let result = look(self, &state);
        self.state = state;
        result
    }

    /// Frees the pages below the stack pointer that are not `relevant`. The state is then only fit to
    /// be compared with others, on those bytes.
    pub fn shed(&self, state: &mut State, relevant: &Relevant) {
        let dead = self.dead_stack(state.registers.get(Slot::RSP));
        for number in (dead.start / PAGE as u64..dead.end / PAGE as u64).rev() {
            if relevant.pages.get(number).is_none() && !state.memory.pages.free(number) {
                break;
            }
        }
    }

    /// A number that is the same for all states that could agree at the probe. But one that gives
    /// [`Probe::LOOSE`] also stands for those that have any number there.
    pub fn probe(&mut self, state: &State, probe: Probe) -> u64 {
        if probe == Probe::Hashed {
            return state.memory.observers.hashed().shape();
        }
        match self.probed(state, probe) {
            Byte::Known(byte) => byte.into(),
            Byte::Uninit => 0x100,
            Byte::Part(term, part) if !self.loose.decides(&self.terms, term) => {
                0x200 + u64::from(part)
            }
            Byte::Part(_, 0) => Probe::LOOSE,
            Byte::Part(term, part) => state.path.value(&self.terms, term) >> (8 * part) & 0xff,
        }
    }

    pub(super) fn probed(&mut self, state: &State, probe: Probe) -> Byte {
        let byte = match probe {
            Probe::Slot(slot, part) => Byte::of(&self.terms, state.slot(slot), part.into()),
            Probe::Memory(addr) => {
                let (number, at) = locate(addr);
                self.page_of(state, number).map_or(Byte::Uninit, |page| page.byte(at))
            }
            Probe::Hashed => Byte::Uninit,
        };
        alone(&mut self.terms, byte)
    }

    /// What the probe finds, if that is a plain number.
    pub fn probed_number(&mut self, state: &State, probe: Probe) -> Option<u8> {
        if let Byte::Known(number) = self.probed(state, probe) { Some(number) } else { None }
    }

    /// The `relevant` bytes in which the states hold different terms, if they differ in nothing else.
    /// An error may name a byte that differs.
    pub fn compare(
        &mut self,
        [old, new]: [&State; 2],
        relevant: &Relevant,
        ignored: Option<Probe>,
    ) -> Result<Vec<Pair>, Option<Probe>> {
        // The caller sees to the paths. Registers and temporaries are compared as slots.
        let State { pc, resume, frames, answers, memory, path: _, registers: _, temporaries: _ } =
            old;
        // Where later blocks and mappings will lie is open to the allocator in any case.
        let Memory { pages: _, heap, observers, mappings, mapped_end: _ } = memory;
        let (hashed, theirs) = (observers.hashed(), new.memory.observers.hashed());
        if !hashed.is_like(theirs, relevant.hashing) {
            return Err((hashed.shape() != theirs.shape()).then_some(Probe::Hashed));
        }
        let (mut pairs, loose) = (Vec::new(), self.loose.clone());
        let mut compare = |terms: &mut Terms, at: Probe, bytes: [Byte; 2]| {
            let differ = bytes[0] != bytes[1] && Some(at) != ignored;
            let bytes = differ.then(|| bytes.map(|byte| alone(terms, byte)));
            if let Some(terms) = bytes.and_then(|bytes| loose::pair(&loose, terms, bytes)) {
                pairs.push(Pair { at, terms, part: 0 });
                return Ok(());
            }
            match bytes {
                // No other variable can stand for a tainted one, as using it is a failure.
                Some([Byte::Part(old, part), Byte::Part(new, to)])
                    if part == to && !terms.is_tainted(new) && !terms.is_tainted(old) =>
                {
                    pairs.extend((old != new).then_some(Pair { at, terms: [old, new], part }));
                }
                Some([old, new]) if old != new => return Err(Some(at)),
                _ => {}
            }
            Ok(())
        };
        self.each_slot_byte([old, new], relevant, &mut compare)?;
        self.each_unshared_byte([old, new], &relevant.pages, &mut compare)?;
        self.each_unshared_byte([old, new], &relevant.written.0, &mut |terms, _, [old, new]| {
            let is_written = match new {
                Byte::Known(_) => true,
                Byte::Part(term, _) => !terms.is_tainted(term),
                Byte::Uninit => false,
            };
            if is_written || old == new { Ok(()) } else { Err(None) }
        })?;
        let is_alike = (*pc, *resume, frames) == (new.pc, new.resume, &new.frames)
            && answers.is_empty()
            && new.answers.is_empty()
            && *mappings == new.memory.mappings
            && observers.agrees_but_for_hashed(&new.memory.observers)
            // A block that is not relevant is never freed, so one more of them may be a leak.
            && (!self.minds_leaks || heap.live_count() == new.memory.heap.live_count())
            && heap.agrees_on(&new.memory.heap, &relevant.blocks);
        is_alike.then_some(pairs).ok_or(None)
    }

    fn each_unshared_byte(
        &mut self,
        states: [&State; 2],
        masks: &Trie<Mask>,
        visit: &mut impl FnMut(&mut Terms, Probe, [Byte; 2]) -> Result<(), Option<Probe>>,
    ) -> Result<(), Option<Probe>> {
        let mut visited = Ok(());
        masks.all_unshared(states.map(|it| &it.memory.pages), &mut |number, mask, both| {
            visited = match both {
                [Some(before), Some(after)] => {
                    each_byte(&mut self.terms, [before, after], (number, mask), visit)
                }
                _ => self.each_page_byte(states, (number, mask), visit),
            };
            visited.is_ok()
        });
        visited
    }

    /// Leaves out the slots in which both have the same number.
    fn each_slot_byte(
        &mut self,
        states: [&State; 2],
        relevant: &Relevant,
        visit: &mut impl FnMut(&mut Terms, Probe, [Byte; 2]) -> Result<(), Option<Probe>>,
    ) -> Result<(), Option<Probe>> {
        for &(slot, bytes) in &relevant.slots {
            let values = states.map(|state| state.slot(slot));
            if matches!(values, [Value::Known(a), Value::Known(b)] if a == b) {
                continue;
            }
            for part in (0..8).filter(|part| bytes >> part & 1 == 1) {
                let bytes = values.map(|value| Byte::of(&self.terms, value, part.into()));
                visit(&mut self.terms, Probe::Slot(slot, part), bytes)?;
            }
        }
        Ok(())
    }

    /// A page that the earlier state lacks is one that its future makes, or cannot write.
    fn each_page_byte(
        &mut self,
        [old, new]: [&State; 2],
        (number, mask): (u64, &Mask),
        visit: &mut impl FnMut(&mut Terms, Probe, [Byte; 2]) -> Result<(), Option<Probe>>,
    ) -> Result<(), Option<Probe>> {
        let Some(before) = self.page_of(old, number) else { return Ok(()) };
        let after = self.page_of(new, number).ok_or(None)?;
        each_byte(&mut self.terms, [&before, &after], (number, mask), visit)
    }

    /// How the earlier state becomes the later, given the `pairs` in which alone they differ. The caller
    /// sees to their equations.
    pub fn rename(
        &mut self,
        [old, new]: [&State; 2],
        relevant: &Relevant,
        pairs: &[Pair],
    ) -> Option<Renaming> {
        let mut renaming = Renaming::default();
        let words = match relevant.hashing {
            Hashing::Nothing => Vec::new(),
            _ => old.memory.observers.hashed().pairs(new.memory.observers.hashed()),
        };
        if pairs.is_empty() && words.iter().all(|[old, new]| old == new) {
            return Some(renaming);
        }
        let renamed = pairs.iter().filter(|pair| pair.equation(&self.terms).is_none());
        let mut terms = renamed.map(|pair| pair.terms).chain(words);
        terms.all(|[old, new]| renaming.unify(&self.terms, old, new)).then_some(())?;
        // The terms that both have must stay as they are.
        let (mut unwritten, loose) = (Vec::new(), self.loose.clone());
        let mut keep = |terms: &mut Terms, at: Probe, bytes: [Byte; 2]| {
            match (at, bytes.map(|byte| alone(terms, byte))) {
                // That is among the pairs.
                (_, [Byte::Part(old, _), Byte::Part(new, _)])
                    if old != new && loose.has(old) && loose.decides(terms, new) => {}
                (_, [Byte::Part(old, _), Byte::Part(new, _)])
                    if !renaming.unify(terms, old, new) =>
                {
                    return Err(None);
                }
                (Probe::Memory(addr), [Byte::Uninit, _]) => unwritten.push(addr),
                _ => {}
            }
            Ok(())
        };
        let mut fits = self.each_slot_byte([old, new], relevant, &mut keep).is_ok();
        relevant.pages.each(&mut |number, mask| {
            let start = Addr(number * PAGE as u64);
            fits = fits
                && match old.memory.pages.get(number) {
                    Some(page) if page.has_only_numbers() => true,
                    None if old.memory.heap.block(start).is_none() => true,
                    _ => self.each_page_byte([old, new], (number, mask), &mut keep).is_ok(),
                };
        });
        // An unwritten byte reads as the variable of its address.
        unwritten.retain(|&addr| self.backing.has_uninit(addr));
        let unwritten = unwritten.into_iter().map(|it| self.backing.uninit(&mut self.terms, it));
        let unwritten: Vec<Term> = unwritten.collect();
        let mut keep = |term| fits = fits && renaming.keep(&self.terms, term);
        old.memory.heap.each_term(&mut keep);
        old.memory.observers.each_unhashed_term(&mut keep);
        self.shared.terms().chain(unwritten).for_each(keep);
        fits.then_some(renaming)
    }

    /// The variables in the state's `relevant` bytes.
    pub fn relevant_variables(&mut self, state: &State, relevant: &Relevant) -> FxHashSet<Var> {
        let mut found = FxHashSet::default();
        let mut note = |_: &mut Terms, _, [byte, _]: [Byte; 2]| {
            found.extend(if let Byte::Part(term, _) = byte { Some(term) } else { None });
            Ok(())
        };
        _ = self.each_slot_byte([state; 2], relevant, &mut note);
        relevant.pages.each(&mut |number, mask| {
            if state.memory.pages.get(number).is_some_and(|page| !page.has_only_numbers()) {
                _ = self.each_page_byte([state; 2], (number, mask), &mut note);
            }
        });
        found.into_iter().flat_map(|term| self.terms.vars(term)).collect()
    }

    /// Puts a new variable into `wide` for each pair of terms. It has the values that they have on `paths`.
    pub fn cover_pairs(&mut self, wide: &mut State, pairs: &[Pair], paths: [&Path; 2]) {
        let mut variables = rustc_hash::FxHashMap::default();
        let (mut pairs, mut replaced) = (pairs.to_vec(), [Memo::default(), Memo::default()]);
        pairs.sort_by_key(|pair| self.terms.height(pair.terms[1]));
        for Pair { at, terms: [old, new], part } in pairs {
            let variable = *variables.entry([old, new]).or_insert_with(|| {
                // A term that differs only by its parts stays tied to them.
                let [first, second] =
                    [(old, &replaced[0]), (new, &replaced[1])].map(|(term, known)| {
                        self.terms.rewrite(term, &mut known.clone(), &mut |_, _| None)
                    });
                if first == second {
                    return second;
                }
                let of = [(old, paths[0]), (new, paths[1])];
                let variable = self.solver.declare_cover(&mut self.terms, &mut wide.path, of);
                replaced[0].insert(old, variable);
                replaced[1].insert(new, variable);
                variable
            });
            match at {
                Probe::Slot(slot, _) if wide.slot(slot) == Value::Term(variable) => {}
                Probe::Slot(slot, _) if wide.slot(slot) == Value::Term(new) => {
                    wide.set_slot(slot, Value::of(&self.terms, variable));
                }
                _ => self.put_part(wide, at, Value::of(&self.terms, variable), part),
            }
        }
    }

    /// Puts one byte of `value` where the probe looks.
    pub(super) fn put_part(&mut self, state: &mut State, at: Probe, value: Value, part: u8) {
        match at {
            Probe::Memory(addr) => {
                self.put_byte(state, addr, Byte::of(&self.terms, value, part.into()))
            }
            Probe::Slot(slot, at) => {
                let byte = value.bits(&mut self.terms, 8 * u32::from(part), Width::W8);
                let value = self.insert(state.slot(slot), byte, 8 * u32::from(at), Width::W8);
                state.set_slot(slot, value);
            }
            Probe::Hashed => unreachable!("it looks at no byte"),
        }
    }
}

/// The byte with none of its neighbours in its term, where that is only put together from parts. A
/// write to the low byte of a register makes such a term of whatever was there.
fn alone(terms: &mut Terms, byte: Byte) -> Byte {
    match byte {
        Byte::Part(term, part) if matches!(terms.node(term), Node::Concat(..)) => {
            let value = Value::Term(term).bits(terms, 8 * u32::from(part), Width::W8);
            Byte::of(terms, value, 0)
        }
        _ => byte,
    }
}
