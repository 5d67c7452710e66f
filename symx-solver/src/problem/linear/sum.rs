//! Linear combinations of unknown integers, and intervals. Nothing here wraps around.

use smallvec::SmallVec;

/// An unknown integer. One is only defined in terms of lesser ones.
pub type Atom = usize;

pub type Parts = SmallVec<[(Atom, i128); 3]>;

/// Factors and constants stay below this, so that negating or adding a few cannot overflow.
const LIMIT: u128 = 1 << 124;

#[inline]
pub fn small(value: Option<i128>) -> Option<i128> {
    value.filter(|value| value.unsigned_abs() < LIMIT)
}

/// A checked product, which is slow only for large operands.
#[inline]
pub fn times(a: i128, b: i128) -> Option<i128> {
    if (a.unsigned_abs() | b.unsigned_abs()) >> 61 == 0 {
        Some(a.wrapping_mul(b))
    } else {
        small(a.checked_mul(b))
    }
}

pub fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b > 1 {
        (a, b) = (b, a % b);
    }
    if b == 1 { 1 } else { a as i128 }
}

/// Rounds down. `divisor` is positive.
#[inline]
pub fn floor(value: i128, divisor: i128) -> i128 {
    if divisor & (divisor - 1) == 0 {
        value >> divisor.trailing_zeros()
    } else {
        value.div_euclid(divisor)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    /// Sorted by atom. No factor is zero.
    pub parts: Parts,
    pub constant: i128,
}

impl Sum {
    pub fn constant(constant: i128) -> Self {
        Self { parts: Parts::new(), constant }
    }

    pub fn atom(atom: Atom) -> Self {
        Self { parts: smallvec::smallvec![(atom, 1)], constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.parts.is_empty().then_some(self.constant)
    }

    /// `self + other * factor`.
    pub fn add(&self, other: &Self, factor: i128) -> Option<Self> {
        Some(Self {
            parts: combine(&self.parts, 1, &other.parts, factor)?,
            constant: small(self.constant.checked_add(times(other.constant, factor)?))?,
        })
    }

    pub fn negated(&self) -> Self {
        let parts = self.parts.iter().map(|&(atom, factor)| (atom, -factor)).collect();
        Self { parts, constant: -self.constant }
    }
}

/// `a * p + b * q`.
pub fn combine(a: &[(Atom, i128)], p: i128, b: &[(Atom, i128)], q: i128) -> Option<Parts> {
    let [mut a, mut b] = [a, b];
    let mut parts = Parts::new();
    while let Some(atom) = a.first().into_iter().chain(b.first()).map(|part| part.0).min() {
        let mut total = 0;
        for (side, scale) in [(&mut a, p), (&mut b, q)] {
            if let [(first, factor), rest @ ..] = *side
                && *first == atom
            {
                total += times(*factor, scale)?;
                *side = rest;
            }
        }
        if total != 0 {
            parts.push((atom, small(Some(total))?));
        }
    }
    Some(parts)
}

/// Divides the factors so that they are coprime and the last is positive, and gives the divisor.
pub fn normalize(parts: &mut Parts) -> i128 {
    let Some(&(_, last)) = parts.last() else { return 1 };
    let unit = parts.iter().any(|part| part.1.unsigned_abs() == 1);
    let size = if unit { 1 } else { parts.iter().fold(0, |all, part| gcd(all, part.1)) };
    let divisor = size * last.signum();
    match divisor {
        1 => {}
        -1 => parts.iter_mut().for_each(|part| part.1 = -part.1),
        _ => parts.iter_mut().for_each(|part| part.1 /= divisor),
    }
    divisor
}

/// Both ends are included. An end that would be too large to hold is left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: Option<i128>,
    pub high: Option<i128>,
}

impl Interval {
    pub const ALL: Self = Self { low: None, high: None };
    pub const BIT: Self = Self::new(0, 1);
    pub const NATURAL: Self = Self { low: Some(0), high: None };
    pub const NEGATIVE: Self = Self { low: None, high: Some(-1) };
    pub const POSITIVE: Self = Self { low: Some(1), high: None };

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low: Some(low), high: Some(high) }
    }

    pub const fn only(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn ends(self) -> Option<(i128, i128)> {
        self.low.zip(self.high)
    }

    pub fn single(self) -> Option<i128> {
        self.low.filter(|_| self.low == self.high)
    }

    pub fn is_empty(self) -> bool {
        self.ends().is_some_and(|(low, high)| low > high)
    }

    pub fn is_within(self, other: Self) -> bool {
        self.meet(other) == self
    }

    pub fn meets(self, other: Self) -> bool {
        !self.meet(other).is_empty()
    }

    pub fn clamp(self, value: i128) -> i128 {
        value.max(self.low.unwrap_or(value)).min(self.high.unwrap_or(i128::MAX))
    }

    #[inline]
    pub fn meet(self, other: Self) -> Self {
        let high = self.high.zip(other.high).map(|(a, b)| a.min(b));
        Self { low: self.low.max(other.low), high: high.or(self.high).or(other.high) }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.zip(other.high).map(|(a, b)| a.max(b)),
        }
    }

    #[inline]
    pub fn add(self, other: Self) -> Self {
        let end = |a: Option<i128>, b: Option<i128>| small(a?.checked_add(b?));
        Self { low: end(self.low, other.low), high: end(self.high, other.high) }
    }

    #[inline]
    pub fn shifted(self, by: i128) -> Self {
        self.add(Self::only(by))
    }

    #[inline]
    pub fn scaled(self, factor: i128) -> Self {
        let end = |end: Option<i128>| times(end?, factor);
        match factor {
            0 => Self::only(0),
            1 => self,
            2.. => Self { low: end(self.low), high: end(self.high) },
            _ => Self { low: end(self.high), high: end(self.low) },
        }
    }

    pub fn multiplied(self, other: Self) -> Self {
        match (self.ends(), other.ends()) {
            (_, Some((low, high))) => self.scaled(low).join(self.scaled(high)),
            (Some(_), None) => other.multiplied(self),
            (None, None) => Self::ALL,
        }
    }

    /// The integers whose product with `factor`, which is not zero, is in the interval.
    #[inline]
    pub fn unscaled(self, factor: i128) -> Self {
        match factor {
            1 => self,
            ..=-1 => self.scaled(-1).unscaled(-factor),
            _ => Self {
                low: self.low.map(|low| -floor(-low, factor)),
                high: self.high.map(|high| floor(high, factor)),
            },
        }
    }

    /// The quotients, rounded down, by a positive divisor.
    pub fn floored(self, divisor: i128) -> Self {
        let end = |end: Option<i128>| Some(floor(end?, divisor));
        Self { low: end(self.low), high: end(self.high) }
    }
}
