//! Intervals of floats, read from and written to the facts about their bits.
//!
//! Among floats of one sign, the bits grow with the size. So the signed upper bound of the bits is
//! that of the positive floats, the unsigned one is that of the negative floats, and a NaN lies beyond.

use super::facts::sign_bit;
use super::{BinOp, Facts, UnOp, Width};

/// The bits of positive infinity.
pub fn infinity(w: Width) -> u64 {
    if w == Width::W32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() }
}

/// The least and the greatest float, as bits. None is a NaN, and minus zero is below zero.
#[derive(Clone, Copy)]
struct Ends([u64; 2]);

impl Ends {
    /// The ends of the floats that fit `facts`, and whether a NaN may too. `None` if only a NaN does.
    fn of(facts: Facts, w: Width) -> Option<(Self, bool)> {
        let (sign, infinity) = (sign_bit(w), infinity(w));
        let sizes =
            |low: u64, high: u64| (low <= high.min(infinity)).then_some((low, high.min(infinity)));
        let most_positive = u64::try_from(facts.signed_max).ok();
        let most_negative = facts.max.checked_sub(sign);
        let positive = most_positive.and_then(|most| sizes(facts.min, most));
        let negative =
            most_negative.and_then(|most| sizes(facts.signed_min as u64 & (sign - 1), most));
        let least = negative.map(|sizes| sign | sizes.1).or(positive.map(|sizes| sizes.0))?;
        let greatest = positive.map(|sizes| sizes.1).or(negative.map(|sizes| sign | sizes.0))?;
        Some((Self([least, greatest]), most_positive.max(most_negative) > Some(infinity)))
    }

    fn of_numbers(facts: Facts, w: Width) -> Option<Self> {
        Self::of(facts, w).filter(|&(_, may_be_nan)| !may_be_nan).map(|(ends, _)| ends)
    }

    fn has_zero(self, w: Width) -> bool {
        BinOp::FLe.eval(w, self.0[0], 0) & BinOp::FLe.eval(w, 0, self.0[1]) == 1
    }

    fn is_finite(self, w: Width) -> bool {
        self.0.iter().all(|end| end & !sign_bit(w) < infinity(w))
    }
}

/// The least and the greatest float that fits `facts`, if only finite ones do.
pub fn finite_range(facts: Facts, w: Width) -> Option<[f64; 2]> {
    let ends = Ends::of_numbers(facts, w).filter(|ends| ends.is_finite(w))?;
    Some(ends.0.map(|end| f64::from_bits(UnOp::FConvert(Width::W64).eval(w, end))))
}

/// The facts of the floats between the least and the greatest of `values`, unless one is a NaN.
fn hull(values: &[u64], w: Width) -> Option<Facts> {
    let (sign, mask) = (sign_bit(w), w.mask());
    if values.iter().any(|value| value & !sign > infinity(w)) {
        return None;
    }
    let signs = values.iter().fold(0, |seen, value| seen | if value & sign == 0 { 1 } else { 2 });
    let zeros = if signs == 3 { &[0, sign][..] } else { &[] };
    let ends = values
        .iter()
        .chain(zeros)
        .map(|&value| Facts::constant(w, value & mask))
        .reduce(Facts::join)?;
    Some(Facts { zeros: 0, ones: 0, ..ends }.tighten(w))
}

/// The facts of a result, if any are known. Each of these operations keeps the order of its operands.
pub fn unary(op: UnOp, w: Width, a: Facts) -> Option<Facts> {
    let to = op.result_width(w);
    let ends = match op {
        UnOp::IntToFloat(_) => [a.signed_min, a.signed_max].map(|end| end as u64 & w.mask()),
        _ => Ends::of_numbers(a, w)?.0,
    };
    let results = ends.map(|end| op.eval(w, end));
    match op {
        UnOp::FloatToInt(_) => (!results.contains(&sign_bit(to)))
            .then(|| Facts::signed_range(to, to.signed(results[0]), to.signed(results[1]))),
        _ => hull(&results, to),
    }
}

pub fn binary(op: BinOp, w: Width, a: Facts, b: Facts) -> Option<Facts> {
    let ((x, x_nan), (y, y_nan)) = (Ends::of(a, w)?, Ends::of(b, w)?);
    let (ordered, holds) = (!x_nan && !y_nan, |op: BinOp, a, b| op.eval(w, a, b) == 1);
    let (always, never) = match op {
        BinOp::FUnordered => (false, ordered),
        BinOp::FEq => {
            (false, holds(BinOp::FLt, x.0[1], y.0[0]) || holds(BinOp::FLt, y.0[1], x.0[0]))
        }
        BinOp::FLt | BinOp::FLe => {
            (ordered && holds(op, x.0[1], y.0[0]), !holds(op, x.0[0], y.0[1]))
        }
        // Away from infinities and from a zero divisor, the extremes are at the corners.
        _ if !ordered || !x.is_finite(w) || !y.is_finite(w) => return None,
        BinOp::FDiv if y.has_zero(w) => return None,
        _ => {
            return hull(
                &[(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| op.eval(w, x.0[i], y.0[j])),
                w,
            );
        }
    };
    (always || never).then(|| Facts::constant(Width::BOOL, always.into()))
}
