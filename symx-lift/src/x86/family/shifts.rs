//! Shifts and rotations.

use crate::expr::{BinOp, Width};
use crate::ir::Flag::{self, *};
use crate::x86::cpu::Cpu;
use crate::x86::flags::parity;
use crate::x86::value::Value;
use iced_x86::Mnemonic::*;

impl<'a> Cpu<'a> {
    pub(super) fn shifts(&self) -> bool {
        match self.mnemonic {
            Shl | Sal | Shr | Sar | Shld | Shrd => self.shift(),
            Rol | Ror | Rcl | Rcr => self.rotate(),
            Shlx => self.write(0, self.read(1) << self.count()),
            Shrx => self.write(0, self.read(1) >> self.count()),
            Sarx => self.write(0, self.read(1).sar(self.count())),
            Rorx => self.write(0, self.read(1).bin(BinOp::RotateLeft, -self.count())),
            _ => return false,
        }
        true
    }

    /// The last operand, masked as the processor does, at the width of the first.
    fn count(&self) -> Value<'a> {
        let w = self.width(0);
        let used = Width::new(if w == Width::W64 { 6 } else { 5 });
        self.read_low(self.operand_count - 1, used).zero_extend(w)
    }

    /// A count of zero leaves the flags alone.
    fn set_flags_unless_zero(&self, count: Value<'a>, flags: &[(Flag, Value<'a>)]) {
        let idle = count.eq(0);
        for &(flag, value) in flags {
            self.set_flag(flag, idle.select(self.flag(flag), value));
        }
    }

    fn shift(&self) {
        let (a, count) = (self.read(0), self.count());
        let rest = a.of(a.bits()) - count;
        let carry = match self.mnemonic {
            Shl | Sal | Shld => a >> rest,
            Sar => a.sar(count - 1),
            _ => a >> (count - 1),
        };
        let was_negative = a.is_negative();
        let result = match self.mnemonic {
            Shl | Sal => a << count,
            Shr => a >> count,
            Sar => a.sar(count),
            Shld => a << count | self.read(1) >> rest,
            _ => a >> count | self.read(1) << rest,
        };
        let sign = result.is_negative();
        let flags = [
            (Carry, carry.bit(0)),
            (Overflow, sign ^ was_negative),
            (Zero, result.eq(0)),
            (Sign, sign),
            (Parity, parity(result)),
            (Adjust, sign.of(0)),
        ];
        self.set_flags_unless_zero(count, &flags);
        self.write(0, result);
    }

    fn rotate(&self) {
        let (a, count) = (self.read(0), self.count());
        let was_negative = a.is_negative();
        let (result, carry) = match self.mnemonic {
            Rol => {
                let result = a.bin(BinOp::RotateLeft, count);
                (result, result.bit(0))
            }
            Ror => {
                let result = a.bin(BinOp::RotateLeft, -count);
                (result, result.is_negative())
            }
            _ => self.rotate_through_carry(a, count),
        };
        let overflow = result.is_negative() ^ was_negative;
        self.set_flags_unless_zero(count, &[(Carry, carry), (Overflow, overflow)]);
        self.write(0, result);
    }

    /// Rotates a ring that is one bit wider than `a`. Gives the result and the new carry.
    fn rotate_through_carry(&self, a: Value<'a>, count: Value<'a>) -> (Value<'a>, Value<'a>) {
        let ring = a.of(a.bits() + 1);
        let count = if a.w < Width::W32 { count.bin(BinOp::URem, ring) } else { count };
        let left = if self.mnemonic == Rcl { count } else { ring - count };
        let carry = self.flag(Carry).zero_extend(a.w);
        let result = a << left | carry << (left - 1) | a >> (ring - left);
        (result, count.eq(0).select(carry, a >> (a.of(a.bits()) - left)).bit(0))
    }
}
