//! What is known about a value: some of its bits, and an interval in each signedness.

use super::Width;

/// A superset of the values that a term can take. A value is in it if it fits every field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// Bits that are known to be 0. Bits above the width are in neither mask.
    pub zeros: u64,
    /// Bits that are known to be 1.
    pub ones: u64,
    pub min: u64,
    pub max: u64,
    pub signed_min: i64,
    pub signed_max: i64,
}

/// The value with only the top bit of the width set.
#[inline]
pub(super) const fn sign_bit(w: Width) -> u64 {
    w.mask() ^ (w.mask() >> 1)
}

/// The value whose low `bits` bits are set, for 0 to 64 bits.
#[inline]
pub(super) const fn low_mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// How many bits `value` needs.
#[inline]
pub(super) const fn bit_length(value: u64) -> u32 {
    64u32.wrapping_sub(value.leading_zeros())
}

impl Facts {
    #[inline]
    pub fn unknown(w: Width) -> Self {
        let signed_max = (w.mask() >> 1) as i64;
        Self { zeros: 0, ones: 0, min: 0, max: w.mask(), signed_min: !signed_max, signed_max }
    }

    #[inline]
    pub fn constant(w: Width, value: u64) -> Self {
        let signed = w.signed(value);
        Self {
            zeros: !value & w.mask(),
            ones: value,
            min: value,
            max: value,
            signed_min: signed,
            signed_max: signed,
        }
    }

    /// The unsigned values from `min` to `max`.
    pub fn range(w: Width, min: u64, max: u64) -> Self {
        Self { min, max, ..Self::unknown(w) }.tighten(w)
    }

    /// The signed values from `signed_min` to `signed_max`.
    pub fn signed_range(w: Width, signed_min: i64, signed_max: i64) -> Self {
        Self { signed_min, signed_max, ..Self::unknown(w) }.tighten(w)
    }

    #[inline]
    pub fn as_const(&self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn contains(&self, w: Width, value: u64) -> bool {
        value & self.zeros == 0
            && !value & self.ones == 0
            && (self.min..=self.max).contains(&value)
            && (self.signed_min..=self.signed_max).contains(&w.signed(value))
    }

    /// Whether the fields plainly contradict each other.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.zeros & self.ones != 0 || self.min > self.max || self.signed_min > self.signed_max
    }

    /// What holds for a value that fits either.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            signed_min: self.signed_min.min(other.signed_min),
            signed_max: self.signed_max.max(other.signed_max),
        }
    }

    /// What holds for a value that fits both, or `None` exactly if no value does.
    ///
    /// The facts of an operation are only ordered (`min <= max`) if each operand has a value, so a
    /// contradiction between the bits and an interval must not get past here.
    #[inline]
    pub fn meet(self, w: Width, other: Self) -> Option<Self> {
        let both = Self {
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            signed_min: self.signed_min.max(other.signed_min),
            signed_max: self.signed_max.min(other.signed_max),
        };
        Some(both.tighten(w)).filter(|both| both.has_value(w))
    }

    /// Whether some value fits every field.
    #[inline]
    pub fn has_value(&self, w: Width) -> bool {
        let mut parts = self.by_sign(w).into_iter().flatten();
        self.zeros & self.ones == 0
            && parts.any(|(low, high)| self.next_fitting(low).is_some_and(|value| value <= high))
    }

    /// The least value from `low` up that has the known bits.
    #[inline]
    fn next_fitting(&self, low: u64) -> Option<u64> {
        let Some(top_misfit) = (low & self.zeros | !low & self.ones).checked_ilog2() else {
            return Some(low);
        };
        // It first differs from `low` by a one, at the highest bit that does not fit or above.
        let raised = (!low & !self.zeros & !low_mask(top_misfit)).trailing_zeros();
        Some(low & !low_mask(raised) | 1u64.checked_shl(raised)? | self.ones)
    }

    /// What both intervals allow of the non-negative and of the negative values, as unsigned bounds.
    #[inline]
    fn by_sign(&self, w: Width) -> [Option<(u64, u64)>; 2] {
        let (low, high, mask) = (self.signed_min, self.signed_max, w.mask());
        let plus = (self.min.max(low.max(0) as u64), self.max.min(high as u64));
        let minus = (self.min.max(low as u64 & mask), self.max.min(high.min(-1) as u64 & mask));
        [
            (high >= 0 && plus.0 <= plus.1).then_some(plus),
            (low < 0 && minus.0 <= minus.1).then_some(minus),
        ]
    }

    /// Lets each field sharpen the others.
    pub fn tighten(mut self, w: Width) -> Self {
        let (mask, sign) = (w.mask(), sign_bit(w));
        let possible = !self.zeros & mask;
        self.min = self.min.max(self.ones);
        self.max = self.max.min(possible);
        self.signed_min = self.signed_min.max(w.signed(self.ones | possible & sign));
        self.signed_max = self.signed_max.min(w.signed(possible & !sign | self.ones & sign));

        let (unsigned, signed) = match self.by_sign(w) {
            [Some(plus), Some(minus)] => ((plus.0, minus.1), (minus.0, plus.1)),
            [Some(only), None] | [None, Some(only)] => (only, only),
            [None, None] => return Self { zeros: mask, ones: mask, ..self },
        };
        (self.min, self.max) = unsigned;
        (self.signed_min, self.signed_max) = (w.signed(signed.0), w.signed(signed.1));

        let shared = !low_mask(bit_length(self.min ^ self.max)) & mask;
        self.zeros |= !self.min & shared;
        self.ones |= self.min & shared;
        self
    }
}
