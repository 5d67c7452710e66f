//! Fused multiply-add on bit-vectors. Z3's own circuit drops a sticky bit, up to version 5.1.
//!
//! The product of two significands of `p` bits is exact in `2p` bits, so what is left is one
//! addition at that precision. Both terms are normalized, and the smaller is shifted right into three
//! further bits, the last of which records whether anything fell off. If something did, the terms
//! are over two places apart and the sum loses at most one leading bit. That last bit so stays below
//! the place where the sum is rounded, and decides just what the lost bits would have.

use crate::expr::{Width, infinity};
use z3::ast::{BV, Bool};

/// The width of a signed exponent. It holds the sum of any two.
const EXPONENT: u32 = 16;
/// The exponent of zero, which is below that of any product.
const LOWEST: i64 = -8192;
/// The guard, round and sticky bits.
const EXTRA: u32 = 3;

/// The size of a finite number.
struct Magnitude {
    /// The biased exponent of the top bit of `digits`.
    exponent: BV,
    digits: BV,
}

struct Operand {
    is_negative: Bool,
    is_infinite: Bool,
    size: Magnitude,
}

/// The bits of `a * b + c` where none is a NaN, and whether the operation is invalid.
pub fn mul_add(w: Width, operands: &[BV; 3]) -> (BV, Bool) {
    let precision = if w == Width::W32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let bias = (infinity(w) >> precision) as i64;
    let [a, b, c] = operands.each_ref().map(|bits| Operand::unpack(w, precision, bits));

    let product_is_negative = a.is_negative.xor(&b.is_negative);
    let subtracts = product_is_negative.xor(&c.is_negative);
    let product = Magnitude {
        exponent: a.size.exponent.bvadd(&b.size.exponent).bvsub(exponent(bias - 1)),
        digits: a.size.digits.zero_ext(precision).bvmul(b.size.digits.zero_ext(precision)),
    };
    let addend = Magnitude { digits: c.size.digits.concat(zeros(precision)), ..c.size };
    let (product, addend) = (product.normalized(), addend.normalized());
    let product_leads = addend.rank().bvslt(product.rank());
    let larger = Magnitude::choose(&product_leads, &product, &addend);
    let smaller = Magnitude::choose(&product_leads, &addend, &product);
    let sum = larger.plus(&smaller, &subtracts).normalized();

    let product_is_infinite = Bool::or(&[&a.is_infinite, &b.is_infinite]);
    let is_infinite = Bool::or(&[&product_is_infinite, &c.is_infinite]);
    let size = is_infinite.ite(&BV::from_u64(infinity(w), w.bits() - 1), &sum.round(w, precision));
    let finite_is_negative = is_zero(&sum.digits).ite(
        &Bool::and(&[&product_is_negative, &c.is_negative]),
        &product_leads.ite(&product_is_negative, &c.is_negative),
    );
    let is_negative = product_is_infinite
        .ite(&product_is_negative, &c.is_infinite.ite(&c.is_negative, &finite_is_negative));
    let is_invalid = Bool::or(&[
        Bool::and(&[&a.is_infinite, &is_zero(&b.size.digits)]),
        Bool::and(&[&b.is_infinite, &is_zero(&a.size.digits)]),
        Bool::and(&[&product_is_infinite, &c.is_infinite, &subtracts]),
    ]);
    (as_bits(&is_negative, 1).concat(size), is_invalid)
}

impl Operand {
    fn unpack(w: Width, precision: u32, bits: &BV) -> Self {
        let top = w.bits() - 1;
        let field = bits.extract(top - 1, precision - 1);
        let is_subnormal = is_zero(&field);
        Self {
            is_negative: is_set(bits, top),
            is_infinite: bits.extract(top - 1, 0).eq(BV::from_u64(infinity(w), top)),
            size: Magnitude {
                exponent: is_subnormal
                    .ite(&exponent(1), &field.zero_ext(EXPONENT - field.get_size())),
                digits: as_bits(&is_subnormal.not(), 1).concat(bits.extract(precision - 2, 0)),
            },
        }
    }
}

impl Magnitude {
    fn choose(condition: &Bool, then: &Self, otherwise: &Self) -> Self {
        Self {
            exponent: condition.ite(&then.exponent, &otherwise.exponent),
            digits: condition.ite(&then.digits, &otherwise.digits),
        }
    }

    /// The same number with its top bit set, or zero with the lowest exponent.
    fn normalized(mut self) -> Self {
        let (len, is_nothing) = (self.digits.get_size(), is_zero(&self.digits));
        for count in (0..=(len - 1).ilog2()).rev().map(|power| 1 << power) {
            let shifted = Self {
                exponent: self.exponent.bvsub(exponent(count.into())),
                digits: self.digits.extract(len - count - 1, 0).concat(zeros(count)),
            };
            let has_room = is_zero(&self.digits.extract(len - 1, len - count));
            self = Self::choose(&has_room, &shifted, &self);
        }
        Self { exponent: is_nothing.ite(&exponent(LOWEST), &self.exponent), ..self }
    }

    /// A signed number that is ordered as normalized magnitudes are.
    fn rank(&self) -> BV {
        self.exponent.concat(&self.digits)
    }

    /// The sum or difference of normalized magnitudes.
    fn plus(&self, smaller: &Self, subtracts: &Bool) -> Self {
        let [own, other] = [self, smaller].map(|it| it.digits.zero_ext(1).concat(zeros(EXTRA)));
        let other = shift_sticky(&other, &self.exponent.bvsub(&smaller.exponent));
        Self {
            exponent: self.exponent.bvadd(exponent(1)),
            digits: subtracts.ite(&own.bvsub(&other), &own.bvadd(&other)),
        }
    }

    /// The float nearest to a normalized magnitude, without its sign bit.
    fn round(&self, w: Width, precision: u32) -> BV {
        let least = exponent(1);
        let raised = self.exponent.bvslt(&least).ite(&least, &self.exponent);
        let digits = shift_sticky(&self.digits, &raised.bvsub(&self.exponent));
        let last = digits.get_size() - precision;
        let breaks_tie =
            Bool::or(&[is_set(&digits, last), is_zero(&digits.extract(last - 2, 0)).not()]);
        let rounds_up = Bool::and(&[is_set(&digits, last - 1), breaks_tie]);
        // The top digit, and a carry out of the digits, each add one to the exponent's field.
        let len = EXPONENT + precision - 1;
        let packed = (raised.bvsub(&least).concat(zeros(precision - 1)))
            .bvadd(digits.extract(last + precision - 1, last).zero_ext(len - precision))
            .bvadd(as_bits(&rounds_up, len));
        let limit = BV::from_u64(infinity(w), len);
        packed.bvult(&limit).ite(&packed, &limit).extract(w.bits() - 2, 0)
    }
}

/// Shifts right, and sets the lowest bit if a one was lost.
fn shift_sticky(digits: &BV, count: &BV) -> BV {
    let len = digits.get_size();
    let count = count.zero_ext(len - EXPONENT);
    let lost = digits.bvand(zeros(len).bvnot().bvshl(&count).bvnot());
    digits.bvlshr(&count).bvor(as_bits(&is_zero(&lost).not(), len))
}

fn exponent(value: i64) -> BV {
    BV::from_i64(value, EXPONENT)
}

fn zeros(len: u32) -> BV {
    BV::from_u64(0, len)
}

fn is_zero(bits: &BV) -> Bool {
    bits.eq(zeros(bits.get_size()))
}

fn is_set(bits: &BV, at: u32) -> Bool {
    is_zero(&bits.extract(at, at)).not()
}

fn as_bits(truth: &Bool, len: u32) -> BV {
    truth.ite(&BV::from_u64(1, len), &zeros(len))
}
