//! Testing, counting and gathering bits, with BMI1 and BMI2.

use crate::expr::{UnOp, Width};
use crate::ir::Flag::*;
use crate::x86::cpu::{Cpu, Operand};
use crate::x86::value::Value;
use iced_x86::Mnemonic::*;

/// The Castagnoli polynomial, reflected.
const CRC32C: u64 = 0x82f6_3b78;

impl<'a> Cpu<'a> {
    pub(super) fn bits(&self) -> bool {
        match self.mnemonic {
            Bt | Bts | Btr | Btc => self.bit_test(),
            Bsf | Bsr => self.bit_scan(),
            Bswap if self.width(0) >= Width::W32 => self.write(0, self.read(0).un(UnOp::SwapBytes)),
            Tzcnt => self.count_zeros(UnOp::TrailingZeros),
            Lzcnt => self.count_zeros(UnOp::LeadingZeros),
            Popcnt => {
                let a = self.read(1);
                self.clear_flags(&[Carry, Overflow, Sign, Parity, Adjust]);
                self.set_flag(Zero, a.eq(0));
                self.write(0, a.un(UnOp::Popcount));
            }
            Andn => self.write_bmi(!self.read(1) & self.read(2), None),
            Blsi | Blsr | Blsmsk => {
                let a = self.read(1);
                let (carry, result) = match self.mnemonic {
                    Blsi => (a.ne(0), a & -a),
                    Blsr => (a.eq(0), a & (a - 1)),
                    _ => (a.eq(0), a ^ (a - 1)),
                };
                self.write_bmi(result, Some(carry));
            }
            Bzhi => {
                let (a, length) = (self.read(1), self.control_byte(0));
                self.write_bmi(keep_low(a, length), Some(length.above(a.bits() - 1)));
            }
            Bextr => {
                let shifted = self.read(1) >> self.control_byte(0);
                self.write_bmi(keep_low(shifted, self.control_byte(8)), None);
            }
            Pdep => self.write(0, deposit(self.read(1), self.read(2))),
            Pext => self.write(0, gather(self.read(1), self.read(2))),
            Crc32 => {
                let sum = crc32(self.read_low(0, Width::W32), self.read(1));
                self.write(0, sum);
            }
            _ => return false,
        }
        true
    }

    fn bit_test(&self) {
        let offset = self.read(1);
        let index_bits = u64::from(offset.w.bits().trailing_zeros());
        let index = offset & (offset.bits() - 1);
        // A register offset reaches beyond a memory operand, in both directions.
        let place = match self.operands[..2] {
            [Operand::Memory, Operand::General { .. }] => {
                let bytes = offset.sign_extend(Width::W64).sar(index_bits) << (index_bits - 3);
                Some((self.memory().address() + bytes).place())
            }
            _ => None,
        };
        let a = place.map_or_else(|| self.read(0), |place| place.load(offset.w));
        self.set_flag(Carry, (a >> index).bit(0));
        self.clear_flags(&[Overflow, Sign, Parity, Adjust]);
        let bit = a.of(1) << index;
        let result = match self.mnemonic {
            Bts => a | bit,
            Btr => a & !bit,
            Btc => a ^ bit,
            _ => return,
        };
        place.map_or_else(|| self.write(0, result), |place| place.store(result));
    }

    fn bit_scan(&self) {
        let a = self.read(1);
        let index = match self.mnemonic {
            Bsf => a.un(UnOp::TrailingZeros),
            _ => a.un(UnOp::LeadingZeros) ^ (a.bits() - 1),
        };
        self.clear_flags(&[Carry, Overflow, Sign, Parity, Adjust]);
        self.set_flag(Zero, a.eq(0));
        // Compilers rely on a source of zero leaving the destination alone.
        if let Operand::General { slot, .. } = self.operands[0] {
            self.set_if(a.ne(0), slot, 0, index);
        }
    }

    fn count_zeros(&self, op: UnOp) {
        let a = self.read(1);
        self.clear_flags(&[Overflow, Sign, Parity, Adjust]);
        self.set_flag(Carry, a.eq(0));
        let count = a.un(op);
        self.set_flag(Zero, count.eq(0));
        self.write(0, count);
    }

    fn control_byte(&self, low: u32) -> Value<'a> {
        self.read(2).extract(low, Width::W8).zero_extend(self.width(0))
    }

    fn write_bmi(&self, result: Value<'a>, carry: Option<Value<'a>>) {
        self.clear_flags(&[Overflow, Parity, Adjust]);
        self.set_flag(Carry, carry.unwrap_or(self.constant(Width::BOOL, 0)));
        self.set_flag(Zero, result.eq(0));
        self.set_flag(Sign, result.is_negative());
        self.write(0, result);
    }
}

fn keep_low<'a>(a: Value<'a>, length: Value<'a>) -> Value<'a> {
    a & !(a.of(u64::MAX) << length)
}

/// Spreads the low bits of `a` over the ones of `mask`.
fn deposit<'a>(a: Value<'a>, mask: Value<'a>) -> Value<'a> {
    let (mut result, mut rest) = (a.of(0), mask);
    for index in 0..a.w.bits() {
        let next = rest & (rest - 1);
        result = result | (rest ^ next) & a.bit(index).fill(a.w);
        rest = next;
    }
    result
}

/// Packs the bits of `a` that are under the ones of `mask`.
fn gather<'a>(a: Value<'a>, mask: Value<'a>) -> Value<'a> {
    let (mut result, mut rest) = (a.of(0), mask);
    for index in 0..a.w.bits() {
        let next = rest & (rest - 1);
        result = result.insert(index, (a & (rest ^ next)).ne(0));
        rest = next;
    }
    result
}

fn crc32<'a>(mut sum: Value<'a>, data: Value<'a>) -> Value<'a> {
    let unit = data.w.min(Width::W32);
    for low in (0..data.w.bits()).step_by(32) {
        sum = sum ^ data.extract(low, unit).zero_extend(Width::W32);
        for _ in 0..unit.bits() {
            sum = sum >> 1 ^ sum.bit(0).fill(Width::W32) & CRC32C;
        }
    }
    sum
}
