//! Values that emit operations as they are combined, so that semantics read like arithmetic.
//!
//! The right operand of an operation is a value of the same width, or a `u64`. Constants fold.

use super::emitter::Emitter;
use crate::expr::{BinOp, TriOp, UnOp, Width};
use crate::ir::{Op, Slot, Src, Trap};
use std::ops;

/// The low `w` bits of a slot, or a constant.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    emitter: &'a Emitter,
    src: Src,
    pub w: Width,
    /// Whether the slot's other bits are zero.
    whole: bool,
}

/// A right operand.
pub trait Rhs<'a>: Copy {
    fn like(self, left: Value<'a>) -> Value<'a>;
}

impl<'a> Rhs<'a> for Value<'a> {
    fn like(self, left: Value<'a>) -> Value<'a> {
        debug_assert!(self.w == left.w);
        self
    }
}

impl<'a> Rhs<'a> for u64 {
    fn like(self, left: Value<'a>) -> Value<'a> {
        Value::constant(left.emitter, left.w, self)
    }
}

impl<'a> Value<'a> {
    pub fn constant(emitter: &'a Emitter, w: Width, value: u64) -> Self {
        Self::whole(emitter, w, Src::Imm(value & w.mask()))
    }

    /// An operand that has no bits above `w`.
    pub fn whole(emitter: &'a Emitter, w: Width, src: Src) -> Self {
        Self { emitter, src, w, whole: true }
    }

    pub fn src(self) -> Src {
        self.src
    }

    pub fn as_constant(self) -> Option<u64> {
        match self.src {
            Src::Imm(value) => Some(value),
            Src::Slot(_) => None,
        }
    }

    pub fn bits(self) -> u64 {
        self.w.bits().into()
    }

    /// A constant of the same width.
    pub fn of(self, value: u64) -> Self {
        value.like(self)
    }

    /// The most negative number of this width, which is also a float's sign bit.
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn slot(self) -> Slot {
        match self.src {
            Src::Slot(slot) => slot,
            a => self.emitter.compute(|dst| Op::Move { w: self.w, dst, a }),
        }
    }

    fn result(self, w: Width, make: impl FnOnce(Slot) -> Op) -> Self {
        Self::whole(self.emitter, w, Src::Slot(self.emitter.compute(make)))
    }

    pub fn un(self, op: UnOp) -> Self {
        let (w, result) = (self.w, op.result_width(self.w));
        match self.src {
            Src::Imm(a) => Self::constant(self.emitter, result, op.eval(w, a)),
            a => self.result(result, |dst| Op::Un { op, w, dst, a }),
        }
    }

    pub fn bin(self, op: BinOp, other: impl Rhs<'a>) -> Self {
        self.combine(op, other.like(self))
    }

    fn combine(self, op: BinOp, other: Self) -> Self {
        use BinOp::*;
        let (w, result) = (self.w, op.result_width(self.w));
        let constant = |value| Self::constant(self.emitter, result, value);
        match (op, self.src, other.src) {
            (_, Src::Imm(a), Src::Imm(b)) => constant(op.eval(w, a, b)),
            (Add | Mul | And | Or | Xor | Eq | Ne, Src::Imm(_), _) => other.combine(op, self),
            (Add | Sub | Or | Xor | Shl | LShr | AShr | RotateLeft, _, Src::Imm(0)) => self,
            (Mul, _, Src::Imm(1)) => self,
            (And | Mul | Ult, _, Src::Imm(0)) => constant(0),
            (And, _, Src::Imm(b)) if b == w.mask() => self,
            (Or, _, Src::Imm(b)) if b == w.mask() => other,
            (And | Or, a, b) if a == b => self,
            (Sub | Xor | Ne | Ult | Slt, a, b) if a == b => constant(0),
            (Eq | Ule | Sle, a, b) if a == b => constant(1),
            (_, a, b) => self.result(result, |dst| Op::Bin { op, w, dst, a, b }),
        }
    }

    pub fn tri(self, op: TriOp, b: Self, c: Self) -> Self {
        let (w, a, b, c) = (self.w, self.slot(), b.slot(), c.slot());
        self.result(w, |dst| Op::Tri { op, w, dst, a, b, c })
    }

    pub fn eq(self, other: impl Rhs<'a>) -> Self {
        self.bin(BinOp::Eq, other)
    }

    pub fn ne(self, other: impl Rhs<'a>) -> Self {
        self.bin(BinOp::Ne, other)
    }

    /// Unsigned `<`.
    pub fn below(self, other: impl Rhs<'a>) -> Self {
        self.bin(BinOp::Ult, other)
    }

    /// Unsigned `>`.
    pub fn above(self, other: impl Rhs<'a>) -> Self {
        other.like(self).below(self)
    }

    /// Signed `<`.
    pub fn less(self, other: impl Rhs<'a>) -> Self {
        self.bin(BinOp::Slt, other)
    }

    /// Signed `>`.
    pub fn greater(self, other: impl Rhs<'a>) -> Self {
        other.like(self).less(self)
    }

    pub fn is_negative(self) -> Self {
        self.less(0)
    }

    /// Shifts right, copying the sign. `>>` shifts in zeros.
    pub fn sar(self, count: impl Rhs<'a>) -> Self {
        self.bin(BinOp::AShr, count)
    }

    pub fn low(self, w: Width) -> Self {
        debug_assert!(w <= self.w);
        match self.src {
            Src::Imm(value) => Self::constant(self.emitter, w, value),
            Src::Slot(_) => Self { w, whole: self.whole && w == self.w, ..self },
        }
    }

    /// The `w` bits that start at bit `low`.
    pub fn extract(self, low: u32, w: Width) -> Self {
        match self.src {
            _ if low == 0 => self.low(w),
            Src::Imm(value) => Self::constant(self.emitter, w, value >> low),
            Src::Slot(a) => self.result(w, |dst| Op::Extract { w, low: low as u8, dst, a }),
        }
    }

    pub fn bit(self, index: u32) -> Self {
        self.extract(index, Width::BOOL)
    }

    /// This value with the bits from `low` on replaced by `part`.
    pub fn insert(self, low: u32, part: Self) -> Self {
        if part.w == self.w {
            return part;
        }
        match (self.zero_extend(Width::W64).src, part.src) {
            (Src::Imm(into), Src::Imm(a)) => self.of(into & !(part.w.mask() << low) | a << low),
            (Src::Imm(0), _) if low == 0 => part.zero_extend(self.w),
            (into, a) => {
                self.result(self.w, |dst| Op::Insert { w: part.w, low: low as u8, dst, into, a })
            }
        }
    }

    pub fn zero_extend(self, w: Width) -> Self {
        if self.whole || w == self.w {
            return Self { w, ..self };
        }
        self.result(w, |dst| Op::Move { w: self.w, dst, a: self.src })
    }

    pub fn sign_extend(self, w: Width) -> Self {
        match self.src {
            _ if w == self.w => self,
            Src::Imm(value) => Self::constant(self.emitter, w, self.w.signed(value) as u64),
            Src::Slot(a) => self.result(w, |dst| Op::SignExtend { from: self.w, w, dst, a }),
        }
    }

    pub fn extend(self, w: Width, signed: bool) -> Self {
        if signed { self.sign_extend(w) } else { self.zero_extend(w) }
    }

    /// `then` if this bit is set, else `otherwise`.
    pub fn select(self, then: Self, otherwise: impl Rhs<'a>) -> Self {
        let otherwise = otherwise.like(then);
        let (w, a, b) = (then.w, then.src, otherwise.src);
        match self.src {
            Src::Imm(0) => otherwise,
            Src::Slot(cond) if a != b => self.result(w, |dst| Op::Select { w, dst, cond, a, b }),
            _ => then,
        }
    }

    /// All ones if this bit is set, else zero.
    pub fn fill(self, w: Width) -> Self {
        self.sign_extend(w)
    }

    /// Raises the trap if this bit is set.
    pub fn traps(self, trap: Trap) {
        if self.src != Src::Imm(0) {
            let cond = self.slot();
            self.emitter.push(Op::TrapIf { cond, trap });
        }
    }

    /// The same value, made concrete.
    pub fn pinned(self) -> Self {
        if self.as_constant().is_some() {
            return self;
        }
        let copy = self.result(self.w, |dst| Op::Move { w: self.w, dst, a: self.src });
        self.emitter.push(Op::Pin { slot: copy.slot() });
        copy
    }

    /// This value as an address.
    pub fn place(self) -> Place<'a> {
        Place { base: self.zero_extend(Width::W64), disp: 0 }
    }
}

/// An address, in the form that loads and stores take.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    base: Value<'a>,
    disp: i32,
}

impl<'a> Place<'a> {
    pub fn offset(self, bytes: i64) -> Self {
        match i32::try_from(bytes.wrapping_add(self.disp.into())) {
            Ok(disp) if self.base.as_constant().is_none() => Self { disp, ..self },
            _ => Self { base: self.base + bytes as u64, ..self },
        }
    }

    pub fn address(self) -> Value<'a> {
        self.base + i64::from(self.disp) as u64
    }

    pub fn load(self, w: Width) -> Value<'a> {
        self.base.result(w, |dst| Op::Load { w, dst, base: self.base.src, disp: self.disp })
    }

    pub fn store(self, value: Value<'a>) {
        let (base, disp) = (self.base.src, self.disp);
        self.base.emitter.push(Op::Store { w: value.w, base, disp, a: value.src });
    }

    /// Traps unless the address is a multiple of `bytes`.
    pub fn require_alignment(self, bytes: usize) {
        let low_bits = self.base.low(Width::new(bytes.trailing_zeros()));
        low_bits.ne(self.disp.wrapping_neg() as u64).traps(Trap::Protection);
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'a, R: Rhs<'a>> ops::$name<R> for Value<'a> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.bin(BinOp::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Shl shl Shl, Shr shr LShr);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl ops::Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.un(UnOp::Not)
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.un(UnOp::Neg)
    }
}
