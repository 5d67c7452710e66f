//! The status flags.
//!
//! Semantics write every flag that the manual lists, and `optimize` drops those that nothing reads.
//! The three combined flags follow from the others unless an instruction has a simpler form for them.

use super::cpu::Cpu;
use super::value::Value;
use crate::expr::{BinOp, UnOp, Width};
use crate::ir::Flag::{self, *};
use crate::ir::{Slot, Src};

/// The flags that the processor really has, with their bits in RFLAGS.
pub const RFLAGS: [(Flag, u32); 6] =
    [(Carry, 0), (Parity, 2), (Adjust, 4), (Zero, 6), (Sign, 7), (Overflow, 11)];

const NIBBLE: Width = Width::new(4);

impl<'a> Cpu<'a> {
    pub fn flag(&self, flag: Flag) -> Value<'a> {
        Value::whole(self.emitter, Width::BOOL, Src::Slot(Slot::flag(flag)))
    }

    pub fn set_flag(&self, flag: Flag, value: Value<'a>) {
        debug_assert!(value.w == Width::BOOL);
        self.emitter.set(Slot::flag(flag), value);
    }

    /// Also what is done to flags that the manual leaves undefined.
    pub fn clear_flags(&self, flags: &[Flag]) {
        flags.iter().for_each(|&flag| self.set_flag(flag, self.constant(Width::BOOL, 0)));
    }

    /// Writes the combined flags whose parts this instruction has changed.
    pub fn combine_flags(&self) {
        let written = |flag| self.emitter.written(Slot::flag(flag));
        let latest = |flag| match written(flag) {
            Some(src) => Value::whole(self.emitter, Width::BOOL, src),
            None => self.flag(flag),
        };
        for (flag, a, op, b) in [
            (BelowOrEqual, Carry, BinOp::Or, Zero),
            (Less, Sign, BinOp::Xor, Overflow),
            (LessOrEqual, Less, BinOp::Or, Zero),
        ] {
            if (written(a).is_some() || written(b).is_some()) && written(flag).is_none() {
                self.set_flag(flag, latest(a).bin(op, latest(b)));
            }
        }
    }

    /// Zero, sign and parity.
    pub fn set_result_flags(&self, result: Value<'a>) {
        self.set_flag(Zero, result.eq(0));
        self.set_flag(Sign, result.is_negative());
        self.set_flag(Parity, parity(result));
    }

    /// The flags of `and`, `or`, `xor` and `test`.
    pub fn set_logic_flags(&self, result: Value<'a>) {
        self.clear_flags(&[Carry, Overflow, Adjust]);
        self.set_result_flags(result);
        self.set_flag(LessOrEqual, result.bin(BinOp::Sle, 0));
    }

    /// `a + b`, with its flags. `inc` leaves the carry alone.
    pub fn add_with_flags(&self, a: Value<'a>, b: Value<'a>, sets_carry: bool) -> Value<'a> {
        // Against a constant, each flag is a bound on `a`, which an interval can decide.
        let bounds = b.as_constant().map(|b| (a.above(!b), leaves_range(a, a.w.signed(b).into())));
        let sum = a + b;
        let (carry, overflow) =
            bounds.unwrap_or_else(|| (sum.below(b), ((a ^ sum) & (b ^ sum)).is_negative()));
        if sets_carry {
            self.set_flag(Carry, carry);
        }
        self.set_flag(Overflow, overflow);
        self.set_flag(Adjust, sum.low(NIBBLE).below(b.low(NIBBLE)));
        self.set_result_flags(sum);
        sum
    }

    /// `a - b`, with its flags as comparisons of `a` and `b`. `dec` leaves the carry alone.
    pub fn subtract_with_flags(&self, a: Value<'a>, b: Value<'a>, sets_carry: bool) -> Value<'a> {
        if sets_carry {
            self.set_flag(Carry, a.below(b));
            self.set_flag(BelowOrEqual, a.bin(BinOp::Ule, b));
        }
        self.set_flag(Zero, a.eq(b));
        self.set_flag(Less, a.less(b));
        self.set_flag(LessOrEqual, a.bin(BinOp::Sle, b));
        self.set_flag(Adjust, a.low(NIBBLE).below(b.low(NIBBLE)));
        let bound = b.as_constant().map(|b| leaves_range(a, -i128::from(a.w.signed(b))));
        let difference = a - b;
        let overflow = bound.unwrap_or_else(|| ((a ^ b) & (a ^ difference)).is_negative());
        self.set_flag(Overflow, overflow);
        self.set_flag(Sign, difference.is_negative());
        self.set_flag(Parity, parity(difference));
        difference
    }

    /// The status flags in their places in RFLAGS, with the bit that is always set.
    pub fn pack_flags(&self) -> Value<'a> {
        let fixed = self.constant(Width::W64, 2);
        RFLAGS.iter().fold(fixed, |all, &(flag, bit)| all.insert(bit, self.flag(flag)))
    }

    /// Sets the status flags whose bits `rflags` is wide enough to hold.
    pub fn unpack_flags(&self, rflags: Value<'a>) {
        for (flag, bit) in RFLAGS.into_iter().filter(|&(_, bit)| bit < rflags.w.bits()) {
            self.set_flag(flag, rflags.bit(bit));
        }
    }
}

/// Whether the low byte has an even number of ones.
pub fn parity(value: Value<'_>) -> Value<'_> {
    !value.low(Width::W8).un(UnOp::Popcount).bit(0)
}

/// Whether adding `step` to `a` overflows as a signed number.
fn leaves_range(a: Value<'_>, step: i128) -> Value<'_> {
    let least = -i128::from(a.sign_bit());
    match step {
        0 => a.ne(a),
        1.. => a.greater((!least - step) as u64),
        _ => a.less((least - step) as u64),
    }
}
