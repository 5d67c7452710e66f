//! Finds the small tests of one value in which a search that does not merge keeps forking, and gives
//! the machine their summaries.

use super::Merger;
use super::sites::call_site;
use super::summaries::{Effect, PAYLOADS, Summary};
use crate::abi;
use crate::exec::Executor;
use crate::expr::{Memo, Term, Terms, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Predicate, Read, State, Value};
use crate::tuning::merge::{CALLERS_COUNTED, FORKS_BEFORE_PREDICATE, LONGEST_PREDICATE};
use rustc_hash::{FxHashMap, FxHashSet};

/// The registers in which no function leaves anything for its caller.
const SCRATCH: [Slot; 7] =
    [Slot::RCX, Slot::RSI, Slot::RDI, Slot::R8, Slot::R9, Slot::R10, Slot::R11];

#[derive(Default)]
pub struct Predicates {
    /// The forks at each branch, or below each call.
    forks: FxHashMap<Addr, u32>,
    tried: FxHashSet<Addr>,
}

impl Merger {
    /// Counts the fork that made `side` towards the functions that it is in. No task may be running.
    pub fn consider_predicates(&mut self, exec: &mut Executor, side: &State) {
        let calls = side.frames.iter().skip(2).rev().map(|frame| call_site(frame.returns_to));
        let levels = if self.summaries.enabled { CALLERS_COUNTED + 1 } else { 0 };
        for place in [side.pc].into_iter().chain(calls).take(levels) {
            let forks = self.predicates.forks.entry(place).or_default();
            *forks = forks.saturating_add(1);
            if *forks == FORKS_BEFORE_PREDICATE
                && let Some(function) = exec.m.image.symbols().own_function_at(place)
                && function.end.0 - function.start.0 <= LONGEST_PREDICATE
                && self.predicates.tried.insert(function.start)
                && let Some(summary) = self.summarize(exec, function.start)
                && let Some(predicate) = predicate(exec, &summary, &self.summaries.parameters)
            {
                tracing::debug!(function = function.name(), "a function is a predicate");
                exec.m.code.set_predicate(function.start, predicate);
            }
        }
    }
}

/// The summary as one, if it has merged ways and gives a truth value.
fn predicate(exec: &mut Executor, summary: &Summary, parameters: &[Term]) -> Option<Predicate> {
    let terms = &mut exec.m.terms;
    // A check that a branch is on written bytes passes, as no other value is given to a predicate.
    if summary.merges == 0 || !summary.checks.iter().all(|it| it.1.is_branch()) {
        return None;
    }
    let mut results = Vec::new();
    for &(slot, effect) in &summary.results {
        let value = match effect {
            Effect::Value(value) if !SCRATCH.contains(&slot) => Some(value),
            _ => None,
        };
        results.extend(changes(terms, summary, (slot, parameters[slot.index()]), value));
    }
    let answer = results.iter().rfind(|it| it.0 == abi::RESULT)?.2?;
    let answer = terms.resize(answer, Width::W8);
    let garbage = terms.as_var(parameters[abi::RESULT.index()])?;
    let decided = summary.reads.iter().map(|read| read.address.term(terms, Width::W64));
    let decided: Vec<Term> = decided.chain([answer, summary.escape]).collect();
    if terms.facts(answer).max != 1
        || terms.as_const(answer).is_some()
        || decided.into_iter().any(|it| terms.vars(it).contains(&garbage))
    {
        return None;
    }
    let addresses = summary.reads.iter().map(|read| read.address.term(terms, Width::W64));
    let mut all: Vec<Term> = addresses.collect();
    all.extend(results.iter().filter_map(|it| it.2).chain([summary.escape]));
    // No argument comes in `rax`, but a way that sets only `al` leaves the rest. That may be anything.
    let mut memo = Memo::from_iter([(parameters[abi::RESULT.index()], terms.new_var(Width::W64))]);
    all.iter_mut().for_each(|it| *it = terms.rewrite(*it, &mut memo, &mut |_, _| None));
    let narrow = |&slot: &Slot| Some((slot, narrow(terms, &mut all, parameters[slot.index()])?));
    let arguments = summary.arguments.iter().filter_map(narrow).collect();

    let mut all = all.into_iter();
    let reads = summary.reads.iter().zip(all.by_ref());
    let reads = reads.map(|(read, at)| Read { address: Value::of(terms, at), ..*read }).collect();
    results.iter_mut().filter(|it| it.2.is_some()).for_each(|it| it.2 = all.next());
    let (escape, redirected) = (all.next()?, exec.m.code.redirected.len());
    let used = Vec::from_iter(results.iter().flat_map(|it| it.2).flat_map(|it| terms.vars(it)));
    let mut unknown = summary.unknown.clone();
    unknown.retain(|&it| terms.as_var(it).is_some_and(|var| used.contains(&var)));
    Some(Predicate {
        arguments,
        reads,
        results,
        unknown,
        escape,
        redirected,
        calls: Default::default(),
    })
}

/// What a register gets, in the order in which that is to be written. A write to its low byte leaves
/// the rest as it was, or with what is left of an address in the function's own frame.
fn changes(
    terms: &mut Terms,
    summary: &Summary,
    (slot, before): (Slot, Term),
    value: Option<Value>,
) -> Vec<(Slot, Width, Option<Term>)> {
    let width = if Slot::FLAGS.contains(&slot) { Width::BOOL } else { Width::W64 };
    let Some(whole) = value.map(|it| it.term(terms, width)) else {
        return vec![(slot, width, None)];
    };
    let is_placed = |terms: &Terms, term| {
        terms.vars(term).into_iter().any(|it| summary.unknown.contains(&terms.var_term(it)))
    };
    if PAYLOADS.contains(&slot) && is_placed(terms, whole) {
        return vec![(slot, width, Some(whole))];
    } else if width == Width::W64 {
        let [upper, was] = [whole, before].map(|it| terms.extract(it, 8, Width::new(56)));
        let low = (slot, Width::W8, Some(terms.extract(whole, 0, Width::W8)));
        if upper == was {
            return vec![low];
        } else if is_placed(terms, whole) {
            return vec![(slot, width, None), low];
        }
    }
    vec![(slot, width, Some(whole).filter(|&it| !is_placed(terms, it)))]
}

/// Puts a variable in place of `parameter` that has only the bits which `all` use, if they use any.
fn narrow(terms: &mut Terms, all: &mut [Term], parameter: Term) -> Option<Term> {
    let var = terms.as_var(parameter)?;
    all.iter().any(|&it| terms.vars(it).contains(&var)).then_some(())?;
    for width in [Width::W8, Width::W32] {
        let [low, rest] = [width, Width::new(64 - width.bits())].map(|it| terms.new_var(it));
        let mut memo = Memo::from_iter([(parameter, terms.concat(rest, low))]);
        let narrowed: Vec<_> =
            all.iter().map(|&it| terms.rewrite(it, &mut memo, &mut |_, _| None)).collect();
        if !narrowed.iter().flat_map(|&it| terms.vars(it)).any(|it| terms.var_term(it) == rest) {
            all.copy_from_slice(&narrowed);
            return Some(low);
        }
    }
    Some(parameter)
}
