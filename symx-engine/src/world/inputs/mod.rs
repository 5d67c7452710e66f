//! The symbols that a path has drawn, and the tape that a model makes of them.

pub mod blend;
mod bounds;
mod log;
pub mod pattern;

use super::Call;
use crate::expr::{Model, Term, Terms, Width};
use crate::fuzz::Cell;
use crate::machine::{Need, Stop, Value};
use crate::outcome::{Draw, Tape};
use crate::solver::Wish;
use crate::tuning::world::{MANY_COLLECTIONS, MOST_WISHES, RECENT_DRAWS};
use bounds::Bounds;
use log::Log;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;
use symx_abi::{BOUND, Flavor};

/// What all paths have drawn.
#[derive(Default)]
pub struct Variables {
    /// Paths share their n-th variable of a width, so that they build the same terms and share
    /// caches.
    terms: FxHashMap<(u32, Width), Term>,
    bounds: Bounds,
    /// The greatest length of each collection whose length varies, and whether it holds bytes.
    pub limits: BTreeSet<(usize, bool)>,
    /// Those that seem to be of the items of a longer collection. It only steers.
    pub nested_limits: BTreeSet<usize>,
    /// Those of `terms` that have selected a variant on some path.
    pub selectors: FxHashSet<Term>,
}

impl Variables {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { terms, bounds: _, limits: _, nested_limits: _, selectors: _ } = self;
        terms.values().for_each(|&term| visit(term));
    }
}

#[derive(Clone, PartialEq)]
enum Drawn {
    Int(Term, Flavor),
    Choice(usize),
    /// A choice that the path has not forked on.
    Variant(Term),
    Len(usize),
    Bytes {
        bytes: Rc<[Term]>,
        text: bool,
    },
}

#[derive(Clone, PartialEq)]
struct Entry {
    /// After a merge, the inputs for which this draw happened.
    guard: Option<Term>,
    drawn: Drawn,
}

/// A tape that decides what a path draws.
#[derive(Clone)]
struct Guide {
    tape: Rc<Tape>,
    /// Whether it gives the values themselves, or only the model of their symbols.
    concrete: bool,
    /// The parts that get symbols even so.
    free: Rc<[Cell]>,
}

#[derive(Clone, Default)]
pub struct Inputs {
    log: Log<Entry>,
    variables: u32,
    /// The symbol of a choice or length that is waiting to be forked on.
    counting: Option<(Term, Count)>,
    guide: Option<Guide>,
    blend: Option<Rc<blend::Blend>>,
    /// Every input of the path has a collection with at least this many items.
    size: usize,
}

/// Which hook a count is drawn for.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Choice,
    Items,
    Bytes,
}

impl Inputs {
    /// Inputs that are exactly the tape's.
    pub fn replaying(tape: Tape) -> Self {
        Self::varying(tape, &[])
    }

    /// The same, but for some numbers and bytes. In text, those are ASCII and stay so.
    pub fn varying(tape: Tape, free: &[Cell]) -> Self {
        let guide = Guide { tape: Rc::new(tape), concrete: true, free: free.into() };
        Self { guide: Some(guide), ..Self::default() }
    }

    /// Symbolic inputs whose first model is the tape.
    pub fn seeded(tape: Tape) -> Self {
        let guide = Guide { tape: Rc::new(tape), concrete: false, free: Rc::default() };
        Self { guide: Some(guide), ..Self::default() }
    }

    pub fn draws(&self) -> usize {
        self.log.len()
    }

    /// How many symbols the path has drawn.
    pub fn variables(&self) -> u32 {
        self.variables
    }

    /// Whether the path has just forked on a collection's length.
    pub fn is_drawing_length(&self) -> bool {
        matches!(self.counting, Some((_, Count::Items | Count::Bytes)))
    }

    /// Whether it is in the middle of a draw, which its machine state does not show.
    pub fn is_counting(&self) -> bool {
        self.counting.is_some() || self.blend.is_some()
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether a collection with this limit comes after a longer one, and after many others.
    fn is_within_longer(&self, limit: usize) -> bool {
        let recent = self.log.iter_from(self.log.len().saturating_sub(RECENT_DRAWS));
        let lengths = recent.filter(|it| matches!(it.drawn, Drawn::Len(_) | Drawn::Bytes { .. }));
        limit < self.size && lengths.count() >= MANY_COLLECTIONS
    }

    /// Notes that the path's inputs have `term` at `least` or above, in case it is a length.
    pub fn note_least(&mut self, term: Term, least: u64) {
        if self.is_drawing_length() && self.counting.is_some_and(|(length, _)| length == term) {
            self.size = self.size.max(least as usize);
        }
    }

    pub fn tape(&self, terms: &Terms, model: &Model) -> Tape {
        let happened =
            |entry: &&Entry| entry.guard.is_none_or(|guard| terms.eval(guard, model) != 0);
        let draw = |entry: &Entry| match &entry.drawn {
            Drawn::Int(term, _) => Draw::Int(terms.eval(*term, model)),
            Drawn::Choice(index) => Draw::Choice(*index),
            Drawn::Variant(term) => Draw::Choice(terms.eval(*term, model) as usize),
            Drawn::Len(len) => Draw::Len(*len),
            Drawn::Bytes { bytes, .. } => {
                Draw::Bytes(bytes.iter().map(|&b| terms.eval(b, model) as u8).collect())
            }
        };
        self.log.iter().filter(happened).map(draw).collect()
    }

    /// What would make each symbol easy to read. A long input has no wishes, and is left to
    /// concrete runs: each wish is a query that may span all symbols, which takes quadratic time.
    pub fn wishes(&self) -> Vec<(Term, Wish)> {
        if self.variables > MOST_WISHES {
            return Vec::new();
        }
        let mut wishes = Vec::new();
        for entry in self.log.iter() {
            match &entry.drawn {
                Drawn::Int(term, Flavor::Signed) => wishes.push((*term, Wish::SmallSigned)),
                Drawn::Int(term, Flavor::Char) => wishes.push((*term, Wish::Printable)),
                Drawn::Int(term, _) | Drawn::Variant(term) => wishes.push((*term, Wish::Small)),
                Drawn::Bytes { bytes, text } => {
                    wishes.extend(
                        bytes
                            .iter()
                            .map(|&b| (b, if *text { Wish::Printable } else { Wish::Small })),
                    );
                }
                Drawn::Choice(_) | Drawn::Len(_) => {}
            }
        }
        wishes
    }

    pub(super) fn merge(&mut self, other: &Self, terms: &mut Terms, guard: Term) {
        // States at one point are drawing the same variants.
        let Self { log, variables, counting, guide, size, blend: _ } = self;
        *size = other.size.min(*size);
        *variables = other.variables.max(*variables);
        // A count that waits belongs to its own path. The hook draws a new one for both.
        if *counting != other.counting {
            *counting = None;
        }
        let shared = log.shared_len(&other.log);
        if shared == log.len() && shared == other.log.len() {
            return;
        }
        let mut merged = log.prefix(shared);
        for (side, cond) in [(&*log, guard), (&other.log, terms.not(guard))] {
            for Entry { guard, drawn } in side.iter_from(shared) {
                let guard = Some(guard.map_or(cond, |inner| terms.and(cond, inner)));
                merged.push(Entry { guard, drawn: drawn.clone() });
            }
        }
        *log = merged;
        *guide = None;
    }

    pub(super) fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { log, counting, blend, variables: _, guide: _, size: _ } = self;
        blend.iter().for_each(|blend| blend.each_term(visit));
        // The symbols themselves are kept by `Variables`, but a replayed draw is a constant.
        counting.iter().for_each(|&(term, _)| visit(term));
        for Entry { guard, drawn } in log.iter() {
            guard.iter().for_each(|&guard| visit(guard));
            match drawn {
                Drawn::Int(term, _) | Drawn::Variant(term) => visit(*term),
                Drawn::Bytes { bytes, text: _ } => bytes.iter().for_each(|&byte| visit(byte)),
                Drawn::Choice(_) | Drawn::Len(_) => {}
            }
        }
    }

    fn suggested(&self) -> Option<&Draw> {
        self.guide.as_ref()?.tape.get(self.log.len())
    }

    fn is_free(&self, cell: Cell) -> bool {
        self.guide.as_ref().is_some_and(|guide| guide.free.contains(&cell))
    }

    fn is_concrete(&self) -> bool {
        self.guide.as_ref().is_some_and(|guide| guide.concrete)
    }
}

impl Call<'_> {
    pub(super) fn note_bounds(&mut self, explain: u64, max_len: usize) {
        for line in self.world.variables.bounds.news(explain, max_len) {
            // There are a few lines for each type, and they are needed until the process ends.
            self.world.assumptions.insert(format!("{BOUND}{line}").leak());
        }
    }

    fn record(&mut self, drawn: Drawn) {
        let inputs = &mut self.local.inputs;
        let guard = inputs.blend.as_ref().map(|blend| blend.guard(&mut self.m.terms));
        inputs.log.push(Entry { guard, drawn });
    }

    fn fresh(&mut self, width: Width) -> Term {
        let index = self.local.inputs.variables;
        self.local.inputs.variables += 1;
        *self
            .world
            .variables
            .terms
            .entry((index, width))
            .or_insert_with(|| self.m.terms.new_var(width))
    }

    /// A new symbol in the wrapping range, or its guide's value.
    fn ranged(
        &mut self,
        width: Width,
        (low, high): (u64, u64),
        wanted: Option<u64>,
        cell: Option<Cell>,
    ) -> Term {
        let fits = |value: &u64| {
            value.wrapping_sub(low) & width.mask() <= high.wrapping_sub(low) & width.mask()
        };
        let wanted = wanted.map(|value| value & width.mask()).filter(fits);
        let inputs = &self.local.inputs;
        if inputs.is_concrete() && !cell.is_some_and(|it| inputs.is_free(it)) || low == high {
            let simplest = if fits(&0) { 0 } else { low };
            return self.m.terms.constant(width, wanted.unwrap_or(simplest));
        }
        let term = self.fresh(width);
        self.m.solver.declare_range(&mut self.m.terms, &mut self.m.state.path, term, low, high);
        self.prefer(&[term], wanted);
        term
    }

    /// Moves the path's model to these values of new symbols, which their declarations allow.
    fn prefer(&mut self, symbols: &[Term], values: impl IntoIterator<Item = u64>) {
        let m = &mut *self.m;
        for (&symbol, value) in symbols.iter().zip(values) {
            m.solver.prefer(&m.terms, &mut m.state.path, symbol, value);
        }
    }

    pub(super) fn draw_int(&mut self, width: Width, low: u64, high: u64, flavor: Flavor) -> Term {
        let wanted = match self.local.inputs.suggested() {
            Some(&Draw::Int(value)) => Some(value),
            _ => None,
        };
        let cell = Some(Cell::Number(self.local.inputs.draws()));
        let term = self.ranged(width, (low & width.mask(), high & width.mask()), wanted, cell);
        self.record(Drawn::Int(term, flavor));
        term
    }

    /// Forks on every number from `min` to `max`.
    pub(super) fn draw_count(&mut self, count: Count, min: u64, max: u64) -> Result<u64, Stop> {
        let term = self.local.inputs.counting.map(|(term, _)| term).unwrap_or_else(|| {
            let wanted = match self.local.inputs.suggested() {
                Some(&(Draw::Choice(value) | Draw::Len(value))) => Some(value as u64),
                Some(Draw::Bytes(bytes)) => Some(bytes.len() as u64),
                _ => None,
            };
            self.ranged(if max < 256 { Width::W8 } else { Width::W64 }, (min, max), wanted, None)
        });
        self.local.inputs.counting = Some((term, count));
        let value = self.m.concrete(Value::of(&self.m.terms, term), Need::Exact)?;
        if min < max && count != Count::Choice {
            self.local.inputs.note_least(term, value);
            self.world.variables.limits.insert((max as usize, count == Count::Bytes));
            if self.local.inputs.is_within_longer(max as usize) {
                self.world.variables.nested_limits.insert(max as usize);
            }
        }
        self.local.inputs.counting = None;
        match count {
            Count::Choice => self.record(Drawn::Choice(value as usize)),
            Count::Items => self.record(Drawn::Len(value as usize)),
            Count::Bytes => {}
        }
        Ok(value)
    }

    pub(super) fn draw_bytes(&mut self, len: usize, text: bool) -> Rc<[Term]> {
        let wanted = match self.local.inputs.suggested() {
            Some(Draw::Bytes(bytes))
                if bytes.len() == len && (!text || str::from_utf8(bytes).is_ok()) =>
            {
                bytes.clone()
            }
            // The first path goes furthest with a digit, which most parsers take, and NUL ends.
            _ if text && !self.local.inputs.is_concrete() => vec![b'1'; len],
            _ => Vec::new(),
        };
        let bytes: Rc<[Term]> = if self.local.inputs.is_concrete() {
            let (draw, most) = (self.local.inputs.draws(), if text { 0x7f } else { 0xff });
            let byte = |at: usize| {
                let value = wanted.get(at).map_or(0, |&byte| byte.into());
                let range = if value > most { (value, value) } else { (0, most) };
                self.ranged(Width::W8, range, Some(value), Some(Cell::Byte(draw, at)))
            };
            (0..len).map(byte).collect()
        } else {
            let bytes: Rc<[Term]> = (0..len).map(|_| self.fresh(Width::W8)).collect();
            if text {
                self.m.solver.declare_utf8(&mut self.m.terms, &mut self.m.state.path, &bytes);
            }
            self.prefer(&bytes, wanted.into_iter().map(u64::from));
            bytes
        };
        self.record(Drawn::Bytes { bytes: Rc::clone(&bytes), text });
        bytes
    }
}
