//! Summaries: a function that writes only to its own frames is run once, on fresh variables, and
//! its later calls substitute into the result.
//!
//! Such a function's results depend only on its registers and on what it reads, and both become
//! variables. `fn is_digit(b: &u8) -> bool` gives one read, `v = [rdi]`, and `rax = v - 48 < 10`. A call
//! makes the reads for real, so their checks hold. It runs the function after all if a read fails or
//! asks a question, and inputs on which the function would panic are forked off to run it too.

use super::Merger;
use super::sites::call_site;
use super::speculate::Formula;
use super::veritest::count_merges;
use crate::analysis::Use;
use crate::exec::{Executor, Run};
use crate::expr::{Memo, Term, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Machine, Mode, Place, Postponed, Read, State, Value};
use crate::tuning::merge::{BRANCHES_BEFORE_SUMMARY, CALLERS_COUNTED};
use crate::world::TEST_RETURN;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The registers for the second half of a result.
pub const PAYLOADS: [Slot; 3] = [crate::abi::RESULTS[1], Slot::vector(0, 0), Slot::vector(1, 0)];

pub struct Summary {
    /// What the function reads outside its frames, in order.
    pub reads: Vec<Read>,
    /// The registers that it changes.
    pub results: Vec<(Slot, Effect)>,
    /// The registers that any of this depends on.
    pub arguments: Vec<Slot>,
    /// The variables in the results that stand for numbers made from its stack's addresses.
    pub unknown: Vec<Term>,
    pub escape: Term,
    /// The checks that need the caller's objects or values, each with the condition for making it.
    pub checks: Vec<(Term, Postponed)>,
    pub merges: u64,
    paths: f64,
}

/// What a function leaves in a register.
#[derive(Clone, Copy)]
pub enum Effect {
    Value(Value),
    /// The address this far below the caller's `rsp`.
    Local(u64),
    /// Something else that depends on where the stack lies.
    Unknown,
}

#[derive(Default)]
struct Candidate {
    branches: u32,
    summary: Option<Rc<Summary>>,
    /// Uses, less the calls that it did not fit.
    merit: i32,
}

pub struct Summaries {
    pub enabled: bool,
    by_entry: FxHashMap<Addr, Candidate>,
    entry_of: FxHashMap<Addr, Option<Addr>>,
    /// A variable for each register's value at the call.
    pub parameters: Vec<Term>,
    /// How many functions were stubbed when these were made.
    redirected: usize,
}

impl Summaries {
    pub fn new(enabled: bool) -> Self {
        let (by_entry, entry_of) = Default::default();
        Self { enabled, by_entry, entry_of, parameters: Vec::new(), redirected: 0 }
    }

    pub fn forget_terms(&mut self) {
        self.by_entry.retain(|_, candidate| candidate.summary.is_none());
    }
}

impl Merger {
    /// Counts the running state's symbolic branch towards the functions that it is in.
    pub(super) fn consider_summaries(&mut self, run: &mut Run) {
        let depth = run.exec.m.state.frames.len();
        // The outermost frame is the test itself, which is called only once.
        let levels = if self.summaries.enabled { depth.saturating_sub(1) } else { 0 };
        for level in 0..levels.min(CALLERS_COUNTED) {
            let (m, summaries) = (&run.exec.m, &mut self.summaries);
            let inside = match level {
                0 => m.state.pc,
                _ => call_site(m.state.frames[depth - level].returns_to),
            };
            let find = || Some(m.image.symbols().function_at(inside)?.start);
            let Some(entry) = *summaries.entry_of.entry(inside).or_insert_with(find) else {
                return;
            };
            let candidate = summaries.by_entry.entry(entry).or_default();
            candidate.branches = candidate.branches.saturating_add(1);
            let is_summarized = if candidate.branches == BRANCHES_BEFORE_SUMMARY {
                let summary = run.aside(|exec| self.summarize(exec, entry)).map(Rc::new);
                let candidate = self.summaries.by_entry.entry(entry).or_default();
                candidate.summary = summary;
                candidate.summary.is_some()
            } else {
                candidate.summary.is_some()
            };
            if is_summarized {
                self.watch.extend(depth - level);
            }
        }
    }

    pub(super) fn summarize(&mut self, exec: &mut Executor, entry: Addr) -> Option<Summary> {
        let (m, parameters) = (&mut exec.m, &mut self.summaries.parameters);
        parameters.resize_with(Slot::REGISTERS, || m.terms.new_var(Width::W64));
        let parameters = parameters.clone();
        let (stack, mut seal) = (m.workspace(), m.seal());
        m.enter(State::default(), Mode::Merging);
        (0..).zip(&parameters).for_each(|(slot, &var)| m.set(Slot(slot), Value::Term(var)));
        m.set(Slot::RSP, Value::Known(stack.end));
        let called = m.call(entry, TEST_RETURN).ok();
        let formula = called.and_then(|()| self.speculate_call(exec, &mut seal));
        let m = &mut exec.m;

        let Formula { task, escape, merges, postponed: mut checks } = formula?;
        let registers = &task.state.registers;
        let has_returned =
            task.state.pc == TEST_RETURN && registers.get(Slot::RSP) == Value::Known(stack.end);
        let slots = (0..Slot::REGISTERS as u16).map(Slot).filter(|&slot| slot != Slot::RSP);
        let is_placed = |term| seal.depends_on_place(&m.terms, term);
        let reads_by_place =
            seal.reads.iter().any(|read| matches!(read.address, Value::Term(it) if is_placed(it)));
        let terms_of = |&(guard, check): &(Term, Postponed)| {
            let term = |it| if let Value::Term(term) = it { Some(term) } else { None };
            check.operands.into_iter().filter_map(term).chain([guard])
        };
        // A branch on the stack's place is one on a number.
        checks.retain(|it| !(it.1.is_branch() && terms_of(it).any(is_placed)));
        if is_placed(escape) || reads_by_place || checks.iter().flat_map(terms_of).any(is_placed) {
            return None;
        }
        let mut effect = |slot: Slot, value: Value| match value {
            Value::Known(number) if seal.is_local(number) => Effect::Local(stack.end - number),
            // The payload of a `None` is whatever the stack held, but that of a `Some` is needed.
            Value::Term(term) if PAYLOADS.contains(&slot) => {
                let kept = seal.without_locals(&mut m.terms, term);
                kept.map_or(Effect::Unknown, |it| Effect::Value(Value::Term(it)))
            }
            Value::Term(term) if seal.is_lost(&mut m.terms, term) => Effect::Unknown,
            _ => Effect::Value(value),
        };
        let results: Vec<(Slot, Effect)> = (slots.clone().map(|slot| (slot, registers.get(slot))))
            .filter(|&(slot, value)| value != Value::Term(parameters[slot.index()]))
            .map(|(slot, value)| (slot, effect(slot, value)))
            .collect();
        let values = results.iter().filter_map(|&(_, effect)| match effect {
            Effect::Value(value) => Some(value),
            Effect::Local(_) | Effect::Unknown => None,
        });
        let mut used = m.terms.vars(escape);
        used.extend(checks.iter().flat_map(terms_of).flat_map(|it| m.terms.vars(it)));
        for value in values.chain(seal.reads.iter().map(|read| read.address)) {
            if let Value::Term(term) = value {
                used.extend(m.terms.vars(term));
            }
        }
        let is_used =
            |slot: &Slot| used.iter().any(|&it| m.terms.var_term(it) == parameters[slot.index()]);
        let arguments = slots.filter(is_used).collect();
        let mut unknown: Vec<Term> = used.iter().map(|&it| m.terms.var_term(it)).collect();
        unknown.retain(|variable| seal.unknown.remove(variable));
        let paths = task.info.merged_paths;
        has_returned.then_some(Summary {
            reads: seal.reads,
            results,
            arguments,
            unknown,
            escape,
            checks,
            merges,
            paths,
        })
    }

    /// Returns from the function that the running state has just entered, if it has a summary that fits.
    pub(super) fn use_summary(&mut self, run: &mut Run) -> bool {
        let (entry, depth) = (run.exec.m.state.pc, run.exec.m.state.frames.len());
        // A summary may have run through a function that has been stubbed since.
        if self.summaries.redirected != run.exec.m.code.redirected.len() {
            self.summaries.redirected = run.exec.m.code.redirected.len();
            self.summaries.by_entry.clear();
        }
        let known = self.summaries.by_entry.get(&entry);
        let Some(summary) = known.and_then(|candidate| candidate.summary.clone()) else {
            return false;
        };
        let used = self.apply(run, &summary).is_some();
        let candidate = self.summaries.by_entry.entry(entry).or_default();
        candidate.merit = (candidate.merit + if used { 8 } else { -1 }).min(1000);
        if used {
            self.watch.extend(depth);
        } else if candidate.merit < -200 {
            candidate.summary = None;
        }
        used
    }

    fn apply(&mut self, run: &mut Run, summary: &Summary) -> Option<()> {
        let m = &mut run.exec.m;
        let call = m.usual_call()?;
        let mut memo = Memo::default();
        let (mut is_symbolic, mut is_hashing, mut is_tainted) = (false, false, false);
        let mut bind = |m: &mut Machine, memo: &mut Memo, variable: Term, value: Value| {
            is_hashing |= m.is_keyed(value);
            is_tainted |= m.is_tainted(value);
            is_symbolic |= matches!(value, Value::Term(_));
            let width = m.terms.width(variable);
            memo.insert(variable, value.term(&mut m.terms, width));
        };
        let substitute = |m: &mut Machine, memo: &mut Memo, value: Value| match value {
            Value::Term(term) => {
                let term = m.terms.rewrite(term, memo, &mut |_, _| None);
                Value::of(&m.terms, term)
            }
            known => known,
        };
        for &slot in &summary.arguments {
            let value = m.get(slot);
            bind(m, &mut memo, self.summaries.parameters[slot.index()], value);
        }
        for read in &summary.reads {
            let Value::Known(addr) = substitute(m, &mut memo, read.address) else { return None };
            m.is_beyond(call, addr).then_some(())?;
            let value = m.load(Addr(addr), m.terms.width(read.variable)).ok()?;
            bind(m, &mut memo, read.variable, value);
        }
        // A hasher's state has to go through the machine, which keeps it away from the solver.
        if !is_symbolic || is_hashing {
            return None;
        }
        let escape = substitute(m, &mut memo, Value::Term(summary.escape));
        let mut escape = escape.term(&mut m.terms, Width::BOOL);
        for &(guard, mut check) in
            summary.checks.iter().filter(|it| is_tainted || !it.1.is_branch())
        {
            let guard = substitute(m, &mut memo, Value::Term(guard));
            if guard != Value::Known(0) {
                check.operands = check.operands.map(|it| substitute(m, &mut memo, it));
                let (guard, doubt) = (guard.term(&mut m.terms, Width::BOOL), m.doubt(check)?);
                let doubt = m.terms.and(guard, doubt);
                escape = m.terms.or(escape, doubt);
            }
        }
        let caller = self.sites.function(m, call_site(call.returns_to))?;
        let live = caller.live(call.returns_to);
        let is_lost = |&(slot, effect): &(Slot, Effect)| {
            matches!((live.register(slot), effect), (Use::Live, Effect::Unknown))
        };
        if summary.results.iter().any(is_lost) || !run.set_aside(escape) {
            return None;
        }

        let m = &mut run.exec.m;
        m.bind_to_poison(&summary.unknown, &mut memo);
        for &(slot, effect) in &summary.results {
            let value = match (live.register(slot), effect) {
                (Use::Dead, _) | (_, Effect::Unknown) => m.poison(Place::Register(slot)),
                (_, Effect::Local(below)) => Value::Known(call.slot.0 + 8 - below),
                (_, Effect::Value(value)) => substitute(m, &mut memo, value),
            };
            m.set(slot, value);
        }
        m.came_from = m.state.pc;
        m.return_from(call);
        count_merges(run, summary.merges, summary.paths);
        Some(())
    }
}
