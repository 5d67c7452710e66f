//! Calls of a small test of one value, such as `is_ascii_hexdigit`, with no fork inside.
//!
//! The caller then forks once on the result, in place of once for each range that the function tries.
//! The merging layer makes the formulas, as it does for its own summaries.

use super::relevance::Event;
use super::{Frame, Machine, Place, Read, Value};
use crate::abi;
use crate::expr::{Memo, Term, Width};
use crate::ir::{Addr, Slot};
use crate::tuning::machine::REMEMBERED_CALLS;
use crate::tuning::merge::SUMMARY_STACK;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;

/// What a function that writes only to its own frames does, in terms of variables for what it reads.
pub struct Predicate {
    /// A variable for the low bits of each register that it depends on.
    pub arguments: Vec<(Slot, Term)>,
    pub reads: Vec<Read>,
    /// The low bits of each register that it changes. `None` is something that no caller can use.
    pub results: Vec<(Slot, Width, Option<Term>)>,
    /// The variables in those that are something else in each call.
    pub unknown: Vec<Term>,
    /// When it would panic.
    pub escape: Term,
    /// How many functions were stubbed when it was made.
    pub redirected: usize,
    /// The escape and then the results, by the values of the arguments and reads.
    pub calls: RefCell<FxHashMap<SmallVec<[Term; 4]>, Vec<Term>>>,
}

impl Predicate {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        // Variables are never freed, and the calls are forgotten.
        let Self { arguments: _, reads, results, unknown: _, escape, redirected: _, calls } = self;
        calls.take();
        for Read { address, variable: _ } in reads {
            if let Value::Term(term) = *address {
                visit(term);
            }
        }
        results.iter().filter_map(|it| it.2).chain([*escape]).for_each(visit);
    }
}

impl Machine {
    /// The call that has just been made, if its stack is as a summary takes it to be.
    pub fn usual_call(&mut self) -> Option<Frame> {
        let call = *self.state.frames.last()?;
        let is_usual = self.state.resume.is_none()
            && self.get(Slot::RSP) == Value::Known(call.slot.0)
            && call.slot.0 % 16 == 8
            && self.load(call.slot, Width::W64).ok()? == Value::Known(call.returns_to.0)
            && self.has_stack_room(call.slot, 2 * SUMMARY_STACK);
        is_usual.then_some(call)
    }

    /// Whether a summary may read there. An address that was computed from the function's own frame,
    /// as it was summarized or as it is now called, means nothing.
    pub fn is_beyond(&self, call: Frame, address: u64) -> bool {
        let (workspace, top) = (self.workspace(), call.slot.0);
        !(workspace.start..workspace.end + SUMMARY_STACK).contains(&address)
            && !(top.saturating_sub(SUMMARY_STACK + abi::RED_ZONE)..top).contains(&address)
    }

    /// Returns from the function that has just been entered. Gives `None`, having changed nothing,
    /// unless just one of the values that it looks at is a term, and it cannot panic.
    #[inline(never)]
    pub(super) fn call_predicate(&mut self, predicate: &Predicate) -> Option<()> {
        let call =
            self.usual_call().filter(|_| predicate.redirected == self.code.redirected.len())?;
        let (mut memo, values) = self.bind(predicate, call)?;
        let mut calls = predicate.calls.borrow_mut();
        if calls.len() >= REMEMBERED_CALLS {
            calls.clear();
        }
        let results = calls.entry(values).or_insert_with(|| {
            let all =
                [predicate.escape].into_iter().chain(predicate.results.iter().flat_map(|it| it.2));
            all.map(|term| self.terms.rewrite(term, &mut memo, &mut |_, _| None)).collect()
        });
        let mut unknown = Memo::default();
        self.bind_to_poison(&predicate.unknown, &mut unknown);
        let results = results.iter().map(|&term| match unknown.is_empty() {
            true => Value::of(&self.terms, term),
            false => {
                let term = self.terms.rewrite(term, &mut unknown, &mut |_, _| None);
                Value::of(&self.terms, term)
            }
        });
        let mut results = results.collect::<SmallVec<[_; 8]>>().into_iter();
        if self.range(results.next()?) != (0, 0) {
            return None;
        }
        for &(slot, width, term) in &predicate.results {
            let low = term.and_then(|_| results.next());
            let low = low.unwrap_or_else(|| self.poison(Place::Register(slot)));
            let value = self.insert(self.cpu.get(slot), low, 0, width);
            self.recorder.hear_in_order(Event::Set(slot, width));
            self.cpu.set(slot, value);
        }
        self.came_from = self.state.pc;
        self.return_from(call);
        Some(())
    }

    /// The value of each of its variables, by the variable and in order.
    fn bind(&mut self, predicate: &Predicate, call: Frame) -> Option<(Memo, SmallVec<[Term; 4]>)> {
        let (mut memo, mut values) = (Memo::default(), SmallVec::<[Term; 4]>::new());
        for &(slot, variable) in &predicate.arguments {
            let width = self.terms.width(variable);
            self.recorder.hear_in_order(Event::Used(slot, width));
            let value = self.cpu.get(slot);
            (!self.is_keyed(value)).then_some(())?;
            values.push(value.bits(&mut self.terms, 0, width).term(&mut self.terms, width));
            memo.extend(values.last().map(|&value| (variable, value)));
        }
        for &Read { address, variable } in &predicate.reads {
            let address = address.term(&mut self.terms, Width::W64);
            let address = self.terms.rewrite(address, &mut memo, &mut |_, _| None);
            let address = self.terms.as_const(address).filter(|&it| self.is_beyond(call, it))?;
            let width = self.terms.width(variable);
            let value = self.load(Addr(address), width).ok().filter(|&it| !self.is_keyed(it))?;
            values.push(value.term(&mut self.terms, width));
            memo.extend(values.last().map(|&value| (variable, value)));
        }
        let mut terms = values.iter().filter(|&&it| self.terms.as_const(it).is_none());
        let only = *terms.next()?;
        (terms.all(|&it| it == only) && !self.terms.is_tainted(only)).then_some((memo, values))
    }
}
