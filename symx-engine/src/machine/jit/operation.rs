//! Translates one operation for the case that it meets only plain numbers.
//!
//! Nothing is written before the last escape, so the interpreter can start the operation afresh.

use super::abi::{self, GUARDS, NUMBERS, STACK, ZERO};
use super::block::{Fact, Translator};
use super::encode::*;
use crate::expr::{BinOp, UnOp, Width};
use crate::ir::{Addr, Op, Slot, Src, When};
use crate::machine::cpu::Cpu;
use crate::machine::heap::Heap;
use crate::machine::page::{PAGE, Page};
use crate::machine::tlb::{self, Tlb};
use crate::tuning::machine::TLB_ENTRIES;
use std::mem::offset_of;

const W64: Width = Width::W64;
const BYTES: i32 = offset_of!(Page, bytes) as i32;
const SHADOW: i32 = offset_of!(Page, shadow) as i32;

fn is_native(w: Width) -> bool {
    matches!(w.bits(), 8 | 16 | 32 | 64)
}

/// The others are rare enough to leave to the interpreter.
fn is_translated(op: &Op) -> bool {
    use BinOp::*;
    match *op {
        Op::Un { op, .. } => matches!(op, UnOp::Not | UnOp::Neg),
        Op::Bin { op: RotateLeft, w, .. } | Op::Load { w, .. } | Op::Store { w, .. } => {
            is_native(w)
        }
        Op::Bin { op: MulHighU | MulHighS, w, .. } => w == W64 || w <= Width::W32,
        Op::Bin { op, .. } => {
            !matches!(op, SDiv | SRem | FAdd | FSub | FMul | FDiv | FEq | FLt | FLe | FUnordered)
        }
        Op::Tri { .. } | Op::Native { .. } => false,
        Op::Check { when, .. } => when != When::Always,
        _ => true,
    }
}

impl Translator<'_> {
    pub fn operation(&mut self, op: &Op, index: usize) {
        if let Op::Check { when: When::Interpreted, .. } = op {
            return;
        } else if !is_translated(op) {
            self.code.constant(RSI, index as u64);
            self.code.call(self.routines.interpret);
            match op.dst() {
                Some(dst) => self.facts[dst.index()] = Fact::Anything,
                None if matches!(op, Op::Check { .. }) => {}
                None => self.facts.fill(Fact::Anything),
            }
            return self.facts[Slot::RSP.index()] = Fact::Number;
        }
        if let Some(dst) = op.dst()
            && let Some(number) = self.constant_result(op)
        {
            if let Op::Load { base, disp, .. } = *op
                && self.logged.is_some()
            {
                self.address(base, disp);
            }
            self.code.constant(RAX, number);
            self.write(dst, op);
            return self.facts[dst.index()] = Fact::Exactly(number);
        }
        if let Op::Move { w: W64, dst, a: Src::Slot(a) } = *op
            && self.facts[a.index()] == Fact::Anything
            && dst != Slot::RSP
        {
            return self.copy(dst, a);
        }
        op.reads(|slot| self.expect_number(Src::Slot(slot)));
        self.compute(op);
        if let Some(dst) = op.dst() {
            self.write(dst, op);
        }
    }

    /// Calls through the global offset table become direct ones by this.
    fn constant_result(&self, op: &Op) -> Option<u64> {
        match *op {
            Op::Move { w, a, .. } => match self.fact(a) {
                Fact::Exactly(number) => Some(number & w.mask()),
                _ => None,
            },
            Op::Load { w, base, disp, .. } => {
                let Fact::Exactly(base) = self.fact(base) else { return None };
                let addr = Addr(base).offset(i64::from(disp) as u64);
                self.image.is_read_only_word(addr).then_some(())?;
                let mut bytes = [0; 8];
                self.image.read(addr, &mut bytes).then(|| u64::from_le_bytes(bytes) & w.mask())
            }
            _ => None,
        }
    }

    /// Copies a slot, whether it holds a number or a term.
    fn copy(&mut self, to: Slot, from: Slot) {
        self.code.load(W64, RAX, abi::number(from));
        self.code.load(Width::W32, RCX, abi::term(from));
        self.code.store(W64, abi::number(to), RAX);
        self.code.store(Width::W32, abi::term(to), RCX);
        self.facts[to.index()] = Fact::Anything;
    }

    /// Makes `rax` the result of `op`.
    fn write(&mut self, dst: Slot, op: &Op) {
        self.code.store(W64, abi::number(dst), RAX);
        let mut has_no_term = self.facts[dst.index()] != Fact::Anything;
        op.reads(|slot| has_no_term |= slot == dst);
        if !has_no_term {
            self.code.store(Width::W32, abi::term(dst), ZERO);
        }
        if dst == Slot::RSP {
            self.code.load(W64, STACK, RAX);
        }
        let is_number = self.escapes.is_empty() || dst == Slot::RSP;
        self.facts[dst.index()] = if is_number { Fact::Number } else { Fact::Anything };
    }

    /// Zero-extends the low `w` bits of `src`. It may overwrite `rdx`.
    pub fn read(&mut self, to: Reg, src: Src, w: Width) {
        let from = match (src, self.fact(src)) {
            (Src::Imm(number), _) | (_, Fact::Exactly(number)) => {
                return self.code.constant(to, number & w.mask());
            }
            (Src::Slot(Slot::RSP), _) => STACK.into(),
            (Src::Slot(slot), _) => abi::number(slot),
        };
        if is_native(w) {
            self.code.load(w, to, from);
        } else {
            self.code.load(W64, to, from);
            self.truncate(to, w);
        }
    }

    fn read_signed(&mut self, to: Reg, src: Src, w: Width) {
        self.read(to, src, W64);
        self.code.shift(Shift::Left, W64, to, 64 - w.bits());
        self.code.shift(Shift::RightSigned, W64, to, 64 - w.bits());
    }

    fn truncate(&mut self, reg: Reg, w: Width) {
        match w.bits() {
            64 => {}
            8 | 16 | 32 => self.code.load(w, reg, reg),
            ..32 => self.code.alu_constant(Alu::And, Width::W32, reg, w.mask() as i32),
            _ => {
                self.code.constant(RDX, w.mask());
                self.code.alu(Alu::And, W64, reg, RDX);
            }
        }
    }

    /// Leaves the result, if there is one, in `rax`.
    fn compute(&mut self, op: &Op) {
        match *op {
            Op::Move { w, a, .. } => self.read(RAX, a, w),
            Op::Un { op, w, a, .. } => {
                self.read(RAX, a, W64);
                self.code.unary(if op == UnOp::Not { Unary::Not } else { Unary::Neg }, RAX);
                self.truncate(RAX, w);
            }
            Op::Bin { op, w, a, b, .. } => self.binary(op, w, a, b),
            Op::Extract { w, low, a, .. } => {
                self.read(RAX, Src::Slot(a), W64);
                self.code.shift(Shift::Right, W64, RAX, low.into());
                self.truncate(RAX, w);
            }
            Op::Insert { w, low, into, a, .. } => {
                self.read(RCX, a, w);
                self.code.shift(Shift::Left, W64, RCX, low.into());
                self.read(RAX, into, W64);
                self.apply(Alu::And, Src::Imm(!(w.mask() << low)), W64);
                self.code.alu(Alu::Or, W64, RAX, RCX);
            }
            Op::SignExtend { from, w, a, .. } => {
                self.read_signed(RAX, Src::Slot(a), from);
                self.truncate(RAX, w);
            }
            Op::Select { w, cond, a, b, .. } => {
                self.read(RAX, a, w);
                self.read(RCX, b, w);
                self.code.test_low_bit(abi::number(cond));
                self.code.move_if(Cond::Equal, RAX, RCX);
            }
            Op::Load { w, base, disp, .. } => {
                self.locate(base, disp, w, offset_of!(tlb::Entry, readable));
                self.code.alu_constant(Alu::Cmp, w, at(RAX, SHADOW), 0);
                self.escape_if(Cond::NotEqual);
                self.code.load(w, RAX, at(RAX, BYTES));
            }
            Op::Store { w, base, disp, a } => {
                self.locate(base, disp, w, offset_of!(tlb::Entry, writable));
                self.code.test(w, at(RAX, SHADOW), GUARDS);
                self.escape_if(Cond::NotEqual);
                self.read(RCX, a, W64);
                self.code.store(w, at(RAX, SHADOW), ZERO);
                self.code.store(w, at(RAX, BYTES), RCX);
            }
            Op::TrapIf { cond, .. } => {
                self.code.test_low_bit(abi::number(cond));
                self.escape_if(Cond::NotEqual);
            }
            Op::Check { a, .. } => {
                self.read(RAX, Src::Slot(a), W64);
                self.apply(Alu::Sub, Src::Imm(Heap::SPAN.start), W64);
                self.apply(Alu::Cmp, Src::Imm(Heap::SPAN.end - Heap::SPAN.start), W64);
                self.escape_if(Cond::AboveOrEqual);
            }
            Op::Pin { .. } => {}
            Op::Tri { .. } | Op::Native { .. } => unreachable!("these are interpreted"),
        }
    }

    /// Puts that of an access into `rax`, and into the record if it has a word there.
    fn address(&mut self, base: Src, disp: i32) {
        if base == Src::Slot(Slot::RSP) {
            self.code.lea(RAX, at(STACK, disp));
        } else {
            self.read(RAX, base, W64);
            if disp != 0 {
                self.code.alu_constant(Alu::Add, W64, RAX, disp);
            }
        }
        if let Some(word) = self.logged {
            self.code.store(W64, word, RAX);
        }
    }

    /// Points `rax` at the page, plus the offset in it. The first byte chooses the cache's entry and
    /// the last is compared with it, so an access that spans two pages escapes.
    fn locate(&mut self, base: Src, disp: i32, w: Width, permission: usize) {
        const ENTRIES: usize = offset_of!(Cpu, tlb) + offset_of!(Tlb, entries);
        const ENTRY_BITS: u32 = size_of::<tlb::Entry>().ilog2();
        const { assert!(size_of::<tlb::Entry>().is_power_of_two()) };
        const { assert!(PAGE == 256, "the offset is taken as the address's low byte") };
        let field = |offset| indexed(NUMBERS, RDX, abi::in_cpu(ENTRIES + offset));
        self.address(base, disp);
        let code = &mut *self.code;
        code.lea(RCX, at(RAX, w.bytes() as i32 - 1));
        code.shift(Shift::Right, W64, RCX, PAGE.ilog2());
        code.load(Width::W32, RDX, RAX);
        code.shift(Shift::Right, Width::W32, RDX, PAGE.ilog2() - ENTRY_BITS);
        code.alu_constant(Alu::And, Width::W32, RDX, (TLB_ENTRIES as i32 - 1) << ENTRY_BITS);
        code.alu(Alu::Cmp, W64, RCX, field(permission));
        self.escape_if(Cond::NotEqual);
        self.code.load(Width::W8, RAX, RAX);
        self.code.alu(Alu::Add, W64, RAX, field(offset_of!(tlb::Entry, page)));
    }

    /// Combines `rax` with the low `w` bits of `b`. It may overwrite `rdx` and `rsi`.
    fn apply(&mut self, op: Alu, b: Src, w: Width) {
        if let Fact::Exactly(number) = self.fact(b)
            && let Ok(short) = i32::try_from((number & w.mask()) as i64)
        {
            return self.code.alu_constant(op, W64, RAX, short);
        }
        let spare = if is_native(w) { RDX } else { RSI };
        self.read(spare, b, w);
        self.code.alu(op, W64, RAX, spare);
    }

    fn binary(&mut self, op: BinOp, w: Width, a: Src, b: Src) {
        use BinOp::*;
        if matches!(op, MulHighS | AShr | Slt | Sle) {
            self.read_signed(RAX, a, w);
        } else {
            self.read(RAX, a, w);
        }
        match op {
            Add => self.apply(Alu::Add, b, w),
            Sub => self.apply(Alu::Sub, b, w),
            And => return self.apply(Alu::And, b, w),
            Or => return self.apply(Alu::Or, b, w),
            Xor => return self.apply(Alu::Xor, b, w),
            Eq => return self.compare(Cond::Equal, b, w),
            Ne => return self.compare(Cond::NotEqual, b, w),
            Ult => return self.compare(Cond::Below, b, w),
            Ule => return self.compare(Cond::BelowOrEqual, b, w),
            Slt | Sle => {
                self.read_signed(RCX, b, w);
                self.code.alu(Alu::Cmp, W64, RAX, RCX);
                let cond = if op == Slt { Cond::Less } else { Cond::LessOrEqual };
                return self.code.set_if(cond, RAX);
            }
            Mul => {
                self.read(RCX, b, W64);
                self.code.multiply(RAX, RCX);
            }
            MulHighU => {
                self.read(RCX, b, w);
                self.multiply_high(Unary::Mul, w);
            }
            MulHighS => {
                self.read_signed(RCX, b, w);
                self.multiply_high(Unary::MulSigned, w);
            }
            UDiv | URem => {
                self.read(RCX, b, w);
                self.code.test(W64, RCX, RCX);
                self.escape_if(Cond::Equal);
                self.code.constant(RDX, 0);
                self.code.unary(Unary::Div, RCX);
                if op == URem {
                    self.code.load(W64, RAX, RDX);
                }
            }
            Shl => self.shift(Shift::Left, b, w),
            LShr => self.shift(Shift::Right, b, w),
            AShr => self.shift(Shift::RightSigned, b, w),
            RotateLeft => {
                self.read(RCX, b, w);
                self.code.shift_by_cl(Shift::RotateLeft, w, RAX);
            }
            _ => unreachable!("{op:?} is interpreted"),
        }
        self.truncate(RAX, w);
    }

    fn compare(&mut self, cond: Cond, b: Src, w: Width) {
        self.apply(Alu::Cmp, b, w);
        self.code.set_if(cond, RAX);
    }

    fn multiply_high(&mut self, multiply: Unary, w: Width) {
        if w == W64 {
            self.code.unary(multiply, RCX);
            self.code.load(W64, RAX, RDX);
        } else {
            self.code.multiply(RAX, RCX);
            self.code.shift(Shift::Right, W64, RAX, w.bits());
        }
    }

    /// The processor would take a count of 64 or more modulo 64, so such a one escapes.
    fn shift(&mut self, shift: Shift, count: Src, w: Width) {
        if let Fact::Exactly(count) = self.fact(count)
            && count & w.mask() < 64
        {
            return self.code.shift(shift, W64, RAX, (count & w.mask()) as u32);
        }
        self.read(RCX, count, w);
        self.code.alu_constant(Alu::Cmp, W64, RCX, 64);
        self.escape_if(Cond::AboveOrEqual);
        self.code.shift_by_cl(shift, W64, RAX);
    }
}
