//! An operand that gives an operation a wanted result, while the other operand stays as it is.
//!
//! These are guesses for a local search. A wrong one costs a move and nothing else.

use crate::expr::{BinOp, UnOp, Width};

/// The number that gives 1 when multiplied by `odd`, modulo 2^64.
pub fn reciprocal(odd: u64) -> u64 {
    // Each of Newton's steps doubles the number of correct bits, of which there are three at first.
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

/// The operand, of width `w`, that gives `wanted`.
pub fn unary(op: UnOp, w: Width, wanted: u64) -> u64 {
    let count = wanted.min(64) as u32;
    let value = match op {
        UnOp::Not | UnOp::Neg | UnOp::SwapBytes => op.eval(w, wanted),
        UnOp::Popcount => !u64::MAX.unbounded_shl(count),
        UnOp::LeadingZeros => w.mask().unbounded_shr(count),
        UnOp::TrailingZeros => 1u64.unbounded_shl(count),
        UnOp::FSqrt => BinOp::FMul.eval(w, wanted, wanted),
        UnOp::FRound(_) => wanted,
        UnOp::FConvert(to) => UnOp::FConvert(w).eval(to, wanted),
        UnOp::IntToFloat(to) => UnOp::FloatToInt(w).eval(to, wanted),
        UnOp::FloatToInt(to) => UnOp::IntToFloat(w).eval(to, wanted),
    };
    value & w.mask()
}

/// One operand of a binary operation.
pub struct Operand {
    pub is_left: bool,
    pub value: u64,
    /// The value of the operand that stays.
    pub other: u64,
}

/// The value for `operand` that gives `wanted`. Where many do, `slack` picks one; zero picks the
/// closest to the boundary.
pub fn binary(op: BinOp, w: Width, operand: Operand, wanted: u64, slack: u64) -> Option<u64> {
    let Operand { is_left, value, other } = operand;
    let holds = wanted == 1;
    // For an ordering: whether the operand must be the smaller, and by how much at least.
    let (smaller, gap) = (is_left == holds, u64::from(holds));
    let value = match op {
        BinOp::Add => wanted.wrapping_sub(other),
        BinOp::Sub if is_left => wanted.wrapping_add(other),
        BinOp::Sub => other.wrapping_sub(wanted),
        BinOp::Xor => wanted ^ other,
        BinOp::And => value & !other | wanted,
        BinOp::Or => value & other & wanted | wanted & !other,
        BinOp::Mul if other == 0 => return None,
        BinOp::Mul if wanted.is_multiple_of(other) => wanted / other,
        BinOp::Mul if slack != 0 => wanted / other + (slack & 1),
        BinOp::Mul => {
            let twos = other.trailing_zeros();
            (wanted >> twos).wrapping_mul(reciprocal(other >> twos))
        }
        BinOp::MulHighU if other != 0 => {
            (u128::from(wanted) << w.bits()).div_ceil(other.into()).min(w.mask().into()) as u64
        }
        BinOp::UDiv | BinOp::SDiv if is_left => {
            wanted.wrapping_mul(other).wrapping_add(slack.checked_rem(other)?)
        }
        BinOp::UDiv => other.checked_div(wanted)?,
        BinOp::URem if is_left => (value - value.checked_rem(other)?)
            .wrapping_add(wanted)
            .wrapping_add(other.wrapping_mul(slack)),
        BinOp::SRem if is_left => wanted,
        BinOp::URem => other.checked_sub(wanted)?,
        BinOp::Shl if is_left => {
            BinOp::LShr.eval(w, wanted, other) | value & !BinOp::LShr.eval(w, w.mask(), other)
        }
        BinOp::LShr | BinOp::AShr if is_left => {
            BinOp::Shl.eval(w, wanted, other) | value & !BinOp::Shl.eval(w, w.mask(), other)
        }
        BinOp::RotateLeft if is_left => {
            op.eval(w, wanted, u64::from(w.bits()) - other % u64::from(w.bits()))
        }
        BinOp::Shl | BinOp::LShr | BinOp::AShr | BinOp::RotateLeft => {
            (0..=w.bits().into()).find(|&count| op.eval(w, other, count) == wanted)?
        }
        BinOp::Eq | BinOp::FEq if holds => other,
        BinOp::Eq | BinOp::FEq => other ^ slack.max(1),
        BinOp::Ult | BinOp::Slt => {
            let bias = if op == BinOp::Slt { w.mask() / 2 + 1 } else { 0 };
            let other = other ^ bias;
            let moved = if smaller {
                other.checked_sub(gap)?.saturating_sub(slack)
            } else {
                other
                    .checked_add(gap)
                    .filter(|&least| least <= w.mask())?
                    .saturating_add(slack)
                    .min(w.mask())
            };
            moved ^ bias
        }
        BinOp::FLt | BinOp::FLe if holds == (op == BinOp::FLe) && slack == 0 => other,
        BinOp::FLt | BinOp::FLe => float_step(w, other, smaller, slack.max(1)),
        BinOp::FUnordered if holds => w.mask() >> 1,
        BinOp::FUnordered => 0,
        BinOp::FAdd => BinOp::FSub.eval(w, wanted, other),
        BinOp::FSub if is_left => BinOp::FAdd.eval(w, wanted, other),
        BinOp::FSub => BinOp::FSub.eval(w, other, wanted),
        BinOp::FMul => BinOp::FDiv.eval(w, wanted, other),
        BinOp::FDiv if is_left => BinOp::FMul.eval(w, wanted, other),
        BinOp::FDiv => BinOp::FDiv.eval(w, other, wanted),
        _ => return None,
    };
    Some(value & w.mask())
}

/// The float that is `distance` representable values below or above `from`.
fn float_step(w: Width, from: u64, down: bool, distance: u64) -> u64 {
    let sign = w.mask() / 2 + 1;
    let infinity = if w == Width::W32 { 0xff << 23 } else { 0x7ff << 52 };
    let magnitude = i128::from(from & !sign);
    let rank = if from & sign == 0 { magnitude } else { -magnitude };
    let moved = if down { rank - i128::from(distance) } else { rank + i128::from(distance) };
    moved.abs().min(infinity) as u64 | if moved < 0 { sign } else { 0 }
}
