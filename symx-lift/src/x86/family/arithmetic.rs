//! Integer arithmetic and logic.

use crate::expr::{BinOp, TriOp, Width};
use crate::ir::Flag::{self, *};
use crate::ir::{Slot, Trap};
use crate::x86::cpu::Cpu;
use crate::x86::value::Value;
use iced_x86::Mnemonic::*;

impl<'a> Cpu<'a> {
    pub(super) fn arithmetic(&self) -> bool {
        let both = || {
            let a = self.read(0);
            (a, if self.operands[0] == self.operands[1] { a } else { self.read_low(1, a.w) })
        };
        let logic = |op| {
            let (a, b) = both();
            let result = a.bin(op, b);
            self.set_logic_flags(result);
            result
        };
        let subtract = |(a, b)| self.subtract_with_flags(a, b, true);
        match self.mnemonic {
            Add => {
                let (a, b) = both();
                self.write(0, self.add_with_flags(a, b, true));
            }
            Sub => self.write(0, subtract(both())),
            Cmp => _ = subtract(both()),
            Neg => self.write(0, subtract((self.constant(self.width(0), 0), self.read(0)))),
            Inc | Dec => {
                let a = self.read(0);
                let step = if self.mnemonic == Inc {
                    Self::add_with_flags
                } else {
                    Self::subtract_with_flags
                };
                self.write(0, step(self, a, a.of(1), false));
            }
            Adc => self.add_with_carry(both()),
            Sbb => self.subtract_with_borrow(both()),
            Adcx => self.add_through(Carry, both()),
            Adox => self.add_through(Overflow, both()),
            And => self.write(0, logic(BinOp::And)),
            Or => self.write(0, logic(BinOp::Or)),
            Xor => self.write(0, logic(BinOp::Xor)),
            Test => _ = logic(BinOp::And),
            Not => self.write(0, !self.read(0)),
            Mul => self.multiply_wide(false),
            Imul if self.operand_count == 1 => self.multiply_wide(true),
            Imul => {
                let (a, b) = (self.read(self.operand_count - 2), self.read(self.operand_count - 1));
                self.write(0, self.multiply(a, b, true).1);
            }
            Mulx => {
                let b = self.read(2);
                let a = self.get(Slot::RDX).low(b.w);
                self.write(1, a * b);
                self.write(0, a.bin(BinOp::MulHighU, b));
            }
            Div => self.divide(false),
            Idiv => self.divide(true),
            _ => return false,
        }
        true
    }

    fn add_with_carry(&self, (a, b): (Value<'a>, Value<'a>)) {
        let (sum, carry) = full_add(a, b, self.flag(Carry));
        self.set_flag(Carry, carry);
        self.set_flag(Overflow, ((a ^ sum) & (b ^ sum)).is_negative());
        self.set_flag(Adjust, (a ^ b ^ sum).bit(4));
        self.set_result_flags(sum);
        self.write(0, sum);
    }

    /// Adds with one flag as the carry, and leaves the others alone.
    fn add_through(&self, flag: Flag, (a, b): (Value<'a>, Value<'a>)) {
        let (sum, carry) = full_add(a, b, self.flag(flag));
        self.set_flag(flag, carry);
        self.write(0, sum);
    }

    fn subtract_with_borrow(&self, (a, b): (Value<'a>, Value<'a>)) {
        let borrow = self.flag(Carry);
        // After `cmp` on the low halves, these two are a 128-bit comparison.
        let tipped = a.eq(b) & borrow;
        self.set_flag(Carry, a.below(b) | tipped);
        self.set_flag(Less, a.less(b) | tipped);
        let difference = a - b - borrow.zero_extend(a.w);
        self.set_flag(Overflow, ((a ^ b) & (a ^ difference)).is_negative());
        self.set_flag(Adjust, (a ^ b ^ difference).bit(4));
        self.set_result_flags(difference);
        self.write(0, difference);
    }

    /// The high and low halves of a product, with its flags.
    fn multiply(&self, a: Value<'a>, b: Value<'a>, signed: bool) -> (Value<'a>, Value<'a>) {
        let high = a.bin(if signed { BinOp::MulHighS } else { BinOp::MulHighU }, b);
        let low = a * b;
        let overflow = high.ne(if signed { low.sar(low.bits() - 1) } else { low.of(0) });
        self.set_flag(Carry, overflow);
        self.set_flag(Overflow, overflow);
        self.clear_flags(&[Zero, Sign, Parity, Adjust]);
        (high, low)
    }

    fn multiply_wide(&self, signed: bool) {
        let b = self.read(0);
        let (high, low) = self.multiply(self.get(Slot::RAX).low(b.w), b, signed);
        self.set_pair(high, low);
    }

    /// Writes `rdx:rax`, or `ah:al`.
    fn set_pair(&self, high: Value<'a>, low: Value<'a>) {
        self.set(Slot::RAX, low);
        match low.w {
            Width::W8 => self.set_part(Slot::RAX, 8, high),
            _ => self.set(Slot::RDX, high),
        }
    }

    fn divide(&self, signed: bool) {
        let divisor = self.read(0);
        let w = divisor.w;
        let low = self.get(Slot::RAX).low(w);
        let high = match w {
            Width::W8 => self.get(Slot::RAX).extract(8, w),
            _ => self.get(Slot::RDX).low(w),
        };
        let (remainder, quotient) = if !signed && high.as_constant() == Some(0) {
            divisor.eq(0).traps(Trap::Divide);
            (low.bin(BinOp::URem, divisor), low.bin(BinOp::UDiv, divisor))
        } else if !signed {
            divisor.bin(BinOp::Ule, high).traps(Trap::Divide);
            (high.tri(TriOp::URemWide, low, divisor), high.tri(TriOp::UDivWide, low, divisor))
        } else if self.emitter.rdx_is_sign_of_rax(w) {
            (divisor.eq(0) | low.eq(low.sign_bit()) & divisor.eq(u64::MAX)).traps(Trap::Divide);
            (low.bin(BinOp::SRem, divisor), low.bin(BinOp::SDiv, divisor))
        } else {
            signed_quotient_overflows(high, low, divisor).traps(Trap::Divide);
            (high.tri(TriOp::SRemWide, low, divisor), high.tri(TriOp::SDivWide, low, divisor))
        };
        self.set_pair(remainder, quotient);
        self.clear_flags(&[Carry, Overflow, Zero, Sign, Parity, Adjust]);
    }
}

/// The sum and its carry.
fn full_add<'a>(a: Value<'a>, b: Value<'a>, carry: Value<'a>) -> (Value<'a>, Value<'a>) {
    let partial = a + b;
    let wrapped = partial.below(a) | carry & partial.eq(u64::MAX);
    (partial + carry.zero_extend(a.w), wrapped)
}

/// Whether `high:low / divisor` is undefined or too large, decided without dividing.
fn signed_quotient_overflows<'a>(high: Value<'a>, low: Value<'a>, divisor: Value<'a>) -> Value<'a> {
    let negative = high.is_negative();
    let size_low = negative.select(-low, low);
    let size_high = negative.select(!high + low.eq(0).zero_extend(low.w), high);
    let step = divisor.is_negative().select(-divisor, divisor);
    // The least size that is too large is step * 2^(w-1), and one step more for a negative quotient.
    let extra = (negative ^ divisor.is_negative()).select(step, 0);
    let limit_low = (step << (step.bits() - 1)) + extra;
    let limit_high = (step >> 1) + limit_low.below(extra).zero_extend(low.w);
    size_high.above(limit_high) | size_high.eq(limit_high) & !size_low.below(limit_low)
}
