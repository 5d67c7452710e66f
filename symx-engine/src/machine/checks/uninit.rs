//! Finds decisions that rest on bytes which were never written.
//!
//! Such a byte reads as a *tainted* variable, and may be copied and computed with freely. A term
//! *depends* on those variables if it differs from what it is when they are all zero. That is exact,
//! so `(x & 0xf0 | 1) & 1` does not, but it can be a hard query. Most tainted terms come from merges,
//! as in `if c { 7 } else { x }` on a path where `c` holds. So the first question is an easy one, about
//! such conditions alone: whether a tainted variable is reached at all.
//!
//! An optimizer may test a value before it knows that there is one. So only unoptimized code, and the
//! pointers and lengths that libc and the kernel are given, are held to this. Any other code goes both ways.

use super::objects::What;
use super::{Postponed, Subject};
use crate::analysis::checks::{FrameMap, View};
use crate::expr::{BinOp, Memo, Node, Term, Terms, Width};
use crate::ir::{Addr, Block, Op, Slot};
use crate::machine::heap::Heap;
use crate::machine::page::{PAGE, locate};
use crate::machine::relevance::Event;
use crate::machine::{Machine, Mode, Stop, Value};
use crate::outcome::FailureKind;
use crate::solver::{Answer, Effort};
use crate::tuning::machine::UNWRITTEN_BYTES;
use crate::x86;
use std::ops::Range;

/// What a value decides.
#[derive(Clone, Copy)]
pub enum Decision {
    Branch,
    Address,
    Syscall,
    Check,
}

/// The condition on which a tainted variable is reached from `term`, through the chosen arms.
fn reach(terms: &mut Terms, memo: &mut Memo, term: Term) -> Term {
    let mut pending = vec![term];
    while let Some(&top) = pending.last() {
        let (node, never) = (terms.node(top), terms.truth(false));
        let is_missing = |it: &Term| terms.is_tainted(*it) && !memo.contains_key(it);
        if !is_missing(&top) {
            pending.pop();
            continue;
        } else if let Some(missing) = node.children().find(is_missing) {
            pending.push(missing);
            continue;
        }
        let of = |it: Term| memo.get(&it).copied().unwrap_or(never);
        let found = match node {
            Node::Var(_) => terms.truth(true),
            Node::Ite(cond, a, b) => {
                let arm = terms.ite(cond, of(a), of(b));
                terms.or(of(cond), arm)
            }
            // A choice between bits is rewritten to these, and a clean operand may settle them.
            Node::Bin(op @ (BinOp::And | BinOp::Or), a, b) if terms.width(top) == Width::BOOL => {
                let [first, second] = [(a, b), (b, a)].map(|(tainted, other)| {
                    let is_neutral = if op == BinOp::And { other } else { terms.not(other) };
                    let matters = terms.or(is_neutral, of(other));
                    terms.and(of(tainted), matters)
                });
                terms.or(first, second)
            }
            _ => node.children().fold(never, |any, it| terms.or(any, of(it))),
        };
        memo.insert(top, found);
    }
    memo.get(&term).copied().unwrap_or(terms.truth(false))
}

/// `term` with zero for each tainted variable that is `wanted`.
fn zeroed(terms: &mut Terms, memo: &mut Memo, term: Term, wanted: impl Fn(Term) -> bool) -> Term {
    terms.rewrite(term, memo, &mut |terms, part| match terms.as_var(part) {
        _ if !terms.is_tainted(part) => Some(part),
        Some(_) if wanted(part) => Some(terms.constant(terms.width(part), 0)),
        _ => None,
    })
}

impl Machine {
    /// Checks a decision of the running code, and gives a term that is the same on this path.
    #[inline]
    pub(in crate::machine) fn decides(
        &mut self,
        term: Term,
        decision: Decision,
    ) -> Result<Term, Stop> {
        if !self.terms.is_tainted(term) {
            return Ok(term);
        }
        let at = self.acting_at();
        // No optimizer calls `free` or `memcpy` before it knows that it should.
        let is_argument = at != self.state.pc && matches!(decision, Decision::Address);
        if is_argument || self.is_unoptimized(at) {
            self.require_defined(term, decision)
        } else {
            Ok(term)
        }
    }

    /// The same for the condition of the running block's branch.
    #[inline]
    pub(in crate::machine) fn branches_on(&mut self, cond: Term) -> Result<Term, Stop> {
        let (what, is_on) = (Subject::Branch(self.state.pc), self.checks_all());
        if let Some(postponed) = self.postponed().filter(|_| is_on) {
            postponed.push(Postponed { what, operands: [Value::Term(cond); 3] });
        }
        self.decides(cond, Decision::Branch)
    }

    /// The same for the result of one of the block's operations, if it is a comparison that becomes a
    /// `bool`. That is a decision too, even where no branch is made of it.
    #[inline]
    pub(in crate::machine) fn compares(
        &mut self,
        result: Term,
        block: &Block,
        op: &Op,
    ) -> Result<Term, Stop> {
        let matters = self.terms.is_tainted(result) || self.postponed().is_some();
        if matters
            && self.terms.width(result) == Width::BOOL
            && let Some(index) = block.ops.iter().position(|it| std::ptr::eq(it, op))
            && self.image.code(block.addr_of(index)).is_some_and(x86::keeps_comparison)
        {
            return self.branches_on(result);
        }
        Ok(result)
    }

    /// Checks a value that the kernel is given.
    pub fn check_passed(&mut self, value: Value) -> Result<(), Stop> {
        let Value::Term(term) = value else { return Ok(()) };
        self.require_defined(term, Decision::Syscall).map(drop)
    }

    /// Checks a byte that a model reads in place of code which would test it.
    pub fn check_tested(&mut self, value: Value) -> Result<(), Stop> {
        let Value::Term(term) = value else { return Ok(()) };
        self.require_defined(term, Decision::Branch).map(drop)
    }

    pub fn is_tainted(&self, value: Value) -> bool {
        matches!(value, Value::Term(term) if self.terms.is_tainted(term))
    }

    pub(super) fn require_defined(&mut self, term: Term, decision: Decision) -> Result<Term, Stop> {
        if !self.terms.is_tainted(term) {
            return Ok(term);
        }
        let is_reached = reach(&mut self.terms, &mut self.checks.reach, term);
        let is_asked = self.checks.doubts.is_none() && self.mode != Mode::Concrete;
        if is_asked && !self.ask(is_reached)? {
            return Ok(term);
        }
        let plain = zeroed(&mut self.terms, &mut self.checks.zeroed, term, |_| true);
        let differs = self.terms.bin(BinOp::Ne, term, plain);
        let depends = if is_asked {
            self.ask(differs)?
        } else if let Some(doubts) = &mut self.checks.doubts {
            doubts.conditions.push(self.terms.and(is_reached, differs));
            return Ok(term);
        } else {
            // A concrete run follows a guess at these bytes, and that is most often zero.
            let answer =
                self.solver.check(&mut self.terms, &self.state.path, differs, Effort::Brief);
            if matches!(answer, Answer::Unknown) {
                return Ok(term);
            }
            matches!(answer, Answer::Sat(_))
        };
        if depends { Err(self.undefined(term, decision)) } else { Ok(plain) }
    }

    #[cold]
    fn undefined(&mut self, term: Term, decision: Decision) -> Stop {
        let what = match decision {
            Decision::Branch | Decision::Address if self.acting_at() != self.state.pc => {
                "decides what a library's function does"
            }
            Decision::Branch => "decides a branch or a comparison",
            Decision::Address => "decides an address",
            Decision::Syscall => "is given to a system call",
            Decision::Check => "is used as a pointer, a length or a typed value",
        };
        let variables = self.terms.vars(term).into_iter().map(|it| self.terms.var_term(it));
        let addr = variables.filter_map(|it| self.backing.uninit_at(it)).min();
        let here = self.acting_at();
        let object = addr.map(|addr| (addr, self.object_at(addr.0, View::Whole(here)).opened()));
        let message = format!("uninitialized memory {what}");
        match object {
            Some((addr, object)) if !matches!(object.what, What::Unknown) => {
                let place = self.describe_place(&object, addr.0);
                let message = format!("{message}: the byte {place}");
                self.fault_in(&object, FailureKind::Uninitialized, message)
            }
            Some(_) => Stop::fault(FailureKind::Uninitialized, message + ": a byte from the stack"),
            None => Stop::fault(FailureKind::Uninitialized, message),
        }
    }

    /// A shared library may compute with bytes that it then ignores, and would fork on each. There
    /// an unwritten byte of the stack reads as zero, as one that was never used does.
    pub(in crate::machine) fn settle_stack(&mut self, value: Value) -> Value {
        match value {
            Value::Term(term) if self.terms.is_tainted(term) => {
                let is_on_stack =
                    |it| self.backing.uninit_at(it).is_some_and(|it| !Heap::spans(it));
                let settled = zeroed(&mut self.terms, &mut Memo::default(), term, is_on_stack);
                Value::of(&self.terms, settled)
            }
            _ => value,
        }
    }

    /// Marks parts of the frame of the function that has just been entered.
    pub(super) fn mark_unwritten(&mut self, frame: &FrameMap, parts: &[Range<i64>]) {
        let Value::Known(rsp) = self.get(Slot::RSP) else { return };
        let origin = Addr(frame.origin(Addr(rsp)));
        for part in parts {
            self.unset(origin.offset(part.start as u64), part.end.abs_diff(part.start));
        }
    }

    pub(super) fn unset(&mut self, start: Addr, len: u64) {
        let (mut done, len) = (0, len.min(UNWRITTEN_BYTES));
        while done < len {
            let (number, at) = locate(start.offset(done));
            let run = (len - done).min((PAGE - at) as u64);
            // A prologue is about to overflow the stack.
            let Some(page) = self.page_mut(number) else { return };
            page.set_uninit(at..at + run as usize);
            done += run;
        }
        self.recorder.hear(Event::Wrote(start, len));
    }
}
