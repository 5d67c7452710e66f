//! Keeps sealed code's results from depending on where its stack lies.
//!
//! A summary is made on one stack and used on others, so a local's address is not the number that it
//! seems to be. It may be copied, offset, compared with another local's or with null, and tested for
//! an alignment of up to 16: those come out alike on every stack. Any other use gives a new variable.
//! So in `base - &local > LIMIT` the condition is a variable, and the summary is not used.

use super::page::{Byte, assemble};
use super::{Machine, Seal, Stop, Value};
use crate::expr::{BinOp, Memo, Node, Term, Terms, Width};
use crate::ir::{Addr, Op, Src};
use crate::tuning::merge::SUMMARY_STACK;
use std::ops::Range;

/// No stack lies below the first of these or above the second.
const STACKS: Range<u64> = 1 << 16..1 << 47;
/// That of every call's stack.
const ALIGNMENT: u64 = 16;

impl Seal {
    /// Whether the number is an address in the sealed stack, or the end of it.
    pub fn is_local(&self, number: u64) -> bool {
        (self.own.start..=self.own.end).contains(&number)
    }

    /// Whether the value is such an address, or a merge has made it one for some inputs.
    pub fn may_be_local(&self, terms: &Terms, value: Value) -> bool {
        let mut todo = match value {
            Value::Known(number) => return self.is_local(number),
            Value::Term(term) => vec![term],
        };
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(term) = todo.pop() {
            let facts = terms.facts(term);
            if self.is_local(facts.min) || self.is_local(facts.max) {
                return true;
            } else if let Node::Ite(_, a, b) = terms.node(term) {
                todo.extend([a, b].into_iter().filter(|&arm| seen.insert(arm)));
            }
        }
        false
    }

    /// Whether the term could be another on another stack.
    pub fn depends_on_place(&self, terms: &Terms, term: Term) -> bool {
        self.may_be_local(terms, Value::Term(term))
            || terms.vars(term).iter().any(|&var| self.unknown.contains(&terms.var_term(var)))
    }

    /// Whether even the low byte could be another on another stack. Above a narrow result there is often
    /// what is left of an address.
    pub fn is_lost(&self, terms: &mut Terms, term: Term) -> bool {
        let low = terms.resize(term, Width::new(terms.width(term).bits().min(8)));
        self.may_be_local(terms, Value::Term(term)) || self.depends_on_place(terms, low)
    }

    /// The term with an unknown for each local's address. `None` if it is lost, unless it is a choice
    /// that the stack has no say in, and so may be lost on only some ways.
    pub fn without_locals(&mut self, terms: &mut Terms, term: Term) -> Option<Term> {
        let kept =
            terms.rewrite(term, &mut Memo::default(), &mut |terms, way| match terms.node(way) {
                _ if !self.may_be_local(terms, Value::Term(way)) => Some(way),
                Node::Ite(..) => None,
                _ => {
                    let unknown = terms.new_var(terms.width(way));
                    self.unknown.insert(unknown);
                    Some(unknown)
                }
            });
        let mut low = kept;
        while let Node::Concat(_, part) | Node::ZeroExtend(part) = terms.node(low) {
            low = part;
        }
        let is_choice =
            matches!(terms.node(low), Node::Ite(it, ..) if !self.depends_on_place(terms, it));
        (is_choice || !self.is_lost(terms, kept)).then_some(kept)
    }

    /// Whether `a op b`, of which one or both are local, comes out alike on every stack.
    fn is_alike(&self, op: BinOp, a: u64, b: u64) -> bool {
        use BinOp::*;
        let both = self.is_local(a) && self.is_local(b);
        let other = if self.is_local(a) { b } else { a };
        match op {
            Sub if both => true,
            Add | Sub => self.is_local(op.eval(Width::W64, a, b)),
            Eq | Ne | Ult | Ule | Slt | Sle => both || !STACKS.contains(&other),
            And => a == b || other < ALIGNMENT || !other < ALIGNMENT,
            Or | Xor => a == b || other < ALIGNMENT,
            URem => b.is_power_of_two() && b <= ALIGNMENT,
            _ => false,
        }
    }
}

impl Machine {
    /// A seal around the stack that summaries are made on.
    pub fn seal(&self) -> Seal {
        Seal { own: self.workspace(), reads: Vec::new(), unknown: Default::default() }
    }

    /// The stack that summaries are made on.
    pub fn workspace(&self) -> Range<u64> {
        let start = self.image.stack().limit.0.next_multiple_of(ALIGNMENT);
        start..start + SUMMARY_STACK
    }

    /// Whether a word of that stack holds a local's address. Its parts would not be known for one.
    pub(super) fn holds_local(&mut self, word: Addr, bytes: &[Byte; 8]) -> bool {
        self.workspace().contains(&word.0) && !bytes.contains(&Byte::Uninit) && {
            let value = assemble(&mut self.terms, bytes);
            self.seal().may_be_local(&self.terms, value)
        }
    }

    /// Gives an operation that shows the stack's place a variable for its result. Gives false for one
    /// that can run as usual.
    pub(super) fn hide_place(&mut self, op: &Op, seal: &mut Seal) -> Result<bool, Stop> {
        let is_local = |m: &Self, src: Src| seal.may_be_local(&m.terms, m.cpu.read(src));
        let mut reads_local = false;
        op.reads(|slot| reads_local |= is_local(self, Src::Slot(slot)));
        let width = match *op {
            Op::Load { w, base, disp, .. } => {
                return self.hide_parts(w, base, disp, seal).map(|()| false);
            }
            Op::Store { w, base, disp, a } => {
                if !self.is_whole_word(w, base, disp) && is_local(self, a) {
                    return Err(shows_place());
                }
                return self.hide_parts(w, base, disp, seal).map(|()| false);
            }
            // A check of a local comes out alike on every stack.
            Op::Check { .. } => return Ok(false),
            // Its operands are not among those that were looked at.
            Op::Native { .. } => return Err(shows_place()),
            _ if !reads_local => return Ok(false),
            Op::Move { w: Width::W64, .. } | Op::Select { w: Width::W64, .. } => return Ok(false),
            // The sign, and the bits of the alignment.
            Op::Extract { w, low, .. } if low == 63 || u32::from(low) + w.bits() <= 4 => {
                return Ok(false);
            }
            Op::Bin { op, w, a, b, .. } => match (w, self.cpu.read(a), self.cpu.read(b)) {
                (Width::W64, Value::Known(a), Value::Known(b)) if seal.is_alike(op, a, b) => {
                    return Ok(false);
                }
                _ => op.result_width(w),
            },
            Op::Un { op, w, .. } => op.result_width(w),
            // `mov al, 1` keeps the rest of whatever `rax` held.
            Op::Insert { w, low, dst, into, a } if !is_local(self, a) => {
                debug_assert!(is_local(self, into));
                let rest = self.unknown(Width::W64, seal);
                let inserted = self.insert(rest, self.cpu.read(a), low.into(), w);
                self.cpu.set(dst, inserted);
                return Ok(true);
            }
            Op::Insert { .. } => Width::W64,
            Op::Move { w, .. }
            | Op::Tri { w, .. }
            | Op::Extract { w, .. }
            | Op::SignExtend { w, .. }
            | Op::Select { w, .. } => w,
            Op::TrapIf { .. } | Op::Pin { .. } => return Err(shows_place()),
        };
        let unknown = self.unknown(width, seal);
        self.cpu.set(op.dst().expect("these have results"), unknown);
        Ok(true)
    }

    fn is_whole_word(&self, w: Width, base: Src, disp: i32) -> bool {
        let is_aligned = |base: u64| base.wrapping_add(i64::from(disp) as u64).is_multiple_of(8);
        w == Width::W64 && matches!(self.cpu.read(base), Value::Known(base) if is_aligned(base))
    }

    /// Before an access to part of a word, makes a variable of any local address that it holds.
    fn hide_parts(&mut self, w: Width, base: Src, disp: i32, seal: &mut Seal) -> Result<(), Stop> {
        let Value::Known(start) = self.cpu.read(base) else { return Ok(()) };
        let start = start.wrapping_add(i64::from(disp) as u64);
        if self.is_whole_word(w, base, disp) || !seal.own.contains(&start) {
            return Ok(());
        }
        for word in [start, start + w.bytes() as u64 - 1].map(|addr| Addr(addr & !7)) {
            let value = self.load(word, Width::W64)?;
            if seal.may_be_local(&self.terms, value) {
                let unknown = self.unknown(Width::W64, seal);
                self.store(word, Width::W64, unknown)?;
            }
        }
        Ok(())
    }

    fn unknown(&mut self, width: Width, seal: &mut Seal) -> Value {
        let variable = self.terms.new_var(width);
        seal.unknown.insert(variable);
        Value::Term(variable)
    }
}

fn shows_place() -> Stop {
    Stop::unsupported("a use of the stack's own address")
}
