//! Makes the checks for undefined behaviour that `analysis::checks` plans.
//!
//! A check works out one bit, which is set for the inputs that break its rule, and asks about that
//! as about any other condition. While code is run speculatively nothing can be asked, so the bit
//! becomes a *doubt*: the inputs for which it is set are taken out of the formula, and run one by
//! one. A summary does not know its callers' objects, so it keeps its checks for each use.

mod instrument;
mod leaks;
mod logic;
mod objects;
mod spans;
mod uninit;
mod values;

pub use instrument::Instrumenter;
pub use uninit::Decision;

use super::{Machine, Mode, Stop, Value};
use crate::analysis::checks::{Rule, View};
use crate::expr::{Memo, Term, Width};
use crate::ir::Addr;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// What a concrete run does besides running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replay {
    #[default]
    Plain,
    /// It remembers the frames that have ended, so as to name their variables.
    Recalling,
    /// A block from Rust's allocator gets only the alignment that its `Layout` asks for.
    Skewed,
}

/// What checks have met in speculative code.
#[derive(Default)]
pub struct Doubts {
    /// Each is set for some inputs that may break a rule.
    pub conditions: Vec<Term>,
    /// Present while a summary is made.
    pub postponed: Option<Vec<Postponed>>,
}

/// A check that a summary leaves to its uses.
#[derive(Clone, Copy)]
pub struct Postponed {
    what: Subject,
    pub operands: [Value; 3],
}

#[derive(Clone, Copy)]
enum Subject {
    Rule(u32),
    /// The branch of the block here, whose condition is the first operand.
    Branch(Addr),
}

impl Postponed {
    pub fn is_branch(&self) -> bool {
        matches!(self.what, Subject::Branch(_))
    }
}

/// The checks' data that belongs to no one state.
#[derive(Default)]
pub struct Checks {
    pub(super) replay: Replay,
    doubts: Option<Doubts>,
    /// For a tainted term: the condition on which an uninitialized byte reaches it.
    reach: Memo,
    /// For a tainted term: what it is if all such bytes are zero.
    zeroed: Memo,
    ended: objects::Ended,
    /// How often each block of code has needed more alignment than a heap block was asked to have.
    luck: FxHashMap<Addr, u32>,
    was_lucky: bool,
    /// How many pages have been searched for pointers.
    searched_pages: u64,
}

impl Checks {
    pub(super) fn forget_terms(&mut self) {
        let Self { reach, zeroed, doubts, .. } = self;
        assert!(doubts.is_none(), "terms are collected between runs");
        reach.clear();
        zeroed.clear();
    }
}

impl Machine {
    /// Whether all checks are on.
    pub fn checks_all(&self) -> bool {
        self.code.instrumenter.is_some()
    }

    /// Whether the code at `addr` is known to do just what its source says.
    pub fn is_unoptimized(&mut self, addr: Addr) -> bool {
        self.code.instrumenter.as_mut().is_some_and(|it| it.catalog.is_unoptimized(addr))
    }

    /// The crates in which code has run that not every check could be made in.
    pub fn unchecked_crates(&mut self) -> BTreeSet<String> {
        let Some(instrumenter) = &mut self.code.instrumenter else { return BTreeSet::new() };
        let plans = self.code.reached.iter().map(|&start| instrumenter.catalog.plan(start));
        plans.filter_map(|plan| plan.unchecked.clone()).collect()
    }

    /// Holds for the concrete run that has just been entered.
    pub fn set_replay(&mut self, replay: Replay) {
        self.checks.replay = replay;
        self.checks.was_lucky = false;
        self.checks.ended = objects::Ended::default();
    }

    /// Says once that the running path has needed more alignment than a heap block was asked to have.
    pub fn take_luck(&mut self) -> bool {
        std::mem::take(&mut self.checks.was_lucky)
    }

    /// From now on checks ask nothing, or with `None` they do again. Gives what they have met so far.
    pub fn swap_doubts(&mut self, doubts: Option<Doubts>) -> Option<Doubts> {
        std::mem::replace(&mut self.checks.doubts, doubts)
    }

    /// The condition on which a summary's check may fail in the call that has just been entered.
    pub fn doubt(&mut self, check: Postponed) -> Option<Term> {
        let outer = self.swap_doubts(Some(Doubts::default()));
        let made = match (check.what, check.operands[0]) {
            (Subject::Rule(rule), _) => self.apply_rule(rule, Some(View::Outside), check.operands),
            (Subject::Branch(at), Value::Term(cond)) if self.is_unoptimized(at) => {
                self.require_defined(cond, Decision::Branch).map(drop)
            }
            (Subject::Branch(_), _) => Ok(()),
        };
        let conditions = self.swap_doubts(outer).filter(|_| made.is_ok())?.conditions;
        Some(conditions.into_iter().fold(self.terms.truth(false), |any, it| self.terms.or(any, it)))
    }

    fn postponed(&mut self) -> Option<&mut Vec<Postponed>> {
        self.checks.doubts.as_mut()?.postponed.as_mut()
    }

    #[inline(never)]
    pub(super) fn run_check(&mut self, rule: u32, operands: [Value; 3]) -> Result<(), Stop> {
        let operands = operands.map(|it| self.unseeded(it));
        if self.postponed().is_some() {
            let seal = self.seal();
            let needs_caller = match self.code.check(rule).rule {
                Rule::Value { .. } | Rule::Unwritten { .. } => false,
                Rule::Alignment(_) => return Ok(()),
                Rule::Unset => false,
                _ => !operands.iter().any(|&it| seal.may_be_local(&self.terms, it)),
            };
            if let Some(postponed) = self.postponed().filter(|_| needs_caller) {
                postponed.push(Postponed { what: Subject::Rule(rule), operands });
                return Ok(());
            }
        }
        self.apply_rule(rule, None, operands)
    }

    fn apply_rule(&mut self, rule: u32, view: Option<View>, given: [Value; 3]) -> Result<(), Stop> {
        let (check, [a, b, c]) = (self.code.check(rule), given);
        let view = view.unwrap_or(check.view);
        match check.rule {
            Rule::Span(ref span) => self.check_span(span, view, a, b, c),
            Rule::Offset { name, unit, direction } => {
                self.check_offset(name, view, a, (b, unit), direction)
            }
            Rule::Distance { name } => self.check_distance(name, view, [a, b]),
            Rule::Value { ref field, ref place } => self.check_value(field, place, a),
            Rule::Text { name } => self.check_text(name, a, b),
            Rule::Alignment(align) => {
                self.note_alignment(a, align);
                Ok(())
            }
            Rule::Unset => {
                if let (Value::Known(start), Value::Known(len)) = (a, b) {
                    self.unset(Addr(start), len);
                }
                Ok(())
            }
            Rule::Unwritten { ref frame, ref parts } => {
                self.mark_unwritten(frame, parts);
                Ok(())
            }
        }
    }

    /// Whether the one-bit `violation` is set for the running path's inputs, or a request to fork on it.
    pub fn is_violated(&mut self, violation: Value) -> Result<bool, Stop> {
        let violation = match violation {
            Value::Known(0) => return Ok(false),
            _ => violation.term(&mut self.terms, Width::BOOL),
        };
        let violation = self.require_defined(violation, Decision::Check)?;
        if let Some(doubts) = &mut self.checks.doubts {
            doubts.conditions.push(violation);
            return Ok(false);
        }
        self.ask(violation)
    }

    /// Where the running code counts as being. For a model that is the call of its function.
    pub(super) fn acting_at(&self) -> Addr {
        match self.state.frames.last() {
            Some(call) if self.state.resume.is_none() && self.code.is_modelled(self.state.pc) => {
                call.returns_to.offset(u64::MAX)
            }
            _ => self.state.pc,
        }
    }

    fn note_alignment(&mut self, pointer: Value, align: u64) {
        let block = self.state.memory.heap.block(Addr(self.example(pointer)));
        if block.and_then(|it| it.layout).is_some_and(|layout| layout.align < align) {
            let count = self.checks.luck.entry(self.state.pc).or_default();
            *count = count.saturating_add(1);
            let is_due = count.is_power_of_two() && *count <= crate::tuning::machine::LUCKY_VISITS;
            self.checks.was_lucky |= is_due || self.mode == Mode::Concrete;
        }
    }
}
