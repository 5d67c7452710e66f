//! Sets of values of any width.

use crate::expr::{Facts, Width};
use smallvec::SmallVec;

/// A set of values as inclusive ranges that ascend and never touch, so equal sets compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ranges(SmallVec<[(u64, u64); 2]>);

impl Ranges {
    /// The values from `low` to `high`; none if `low` is the greater.
    pub fn between(low: u64, high: u64) -> Self {
        let mut ranges = Self::default();
        if low <= high {
            ranges.0.push((low, high));
        }
        ranges
    }

    pub fn only(value: u64) -> Self {
        Self::between(value, value)
    }

    /// The values met when counting up from `low` to `high`, past the largest value if need be.
    pub fn wrapping(low: u64, high: u64, width: Width) -> Self {
        if low <= high {
            Self::between(low, high)
        } else {
            Self::collect([(0, high), (low, width.mask())])
        }
    }

    /// The union of ranges given in any order.
    pub fn collect(ranges: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let mut sorted: SmallVec<[(u64, u64); 4]> = ranges.into_iter().collect();
        sorted.sort_unstable();
        let mut joined = Self::default();
        for (low, high) in sorted {
            match joined.0.last_mut() {
                Some(last) if low <= last.1.saturating_add(1) => last.1 = last.1.max(high),
                _ => joined.0.push((low, high)),
            }
        }
        joined
    }

    pub fn runs(&self) -> &[(u64, u64)] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The least and the greatest member.
    pub fn hull(&self) -> Option<(u64, u64)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    /// The bounds of the members, in both signednesses.
    pub fn facts(&self, width: Width) -> Option<Facts> {
        let ((min, max), greatest) = (self.hull()?, width.mask() / 2);
        let ends =
            [self.at_least(greatest + 1).unwrap_or(min), self.at_most(greatest).unwrap_or(max)];
        let [signed_min, signed_max] = ends.map(|end| width.signed(end));
        Some(Facts { zeros: 0, ones: 0, min, max, signed_min, signed_max }.tighten(width))
    }

    /// The member, if there is exactly one.
    pub fn single(&self) -> Option<u64> {
        self.hull().filter(|(low, high)| low == high).map(|(low, _)| low)
    }

    pub fn contains(&self, value: u64) -> bool {
        self.at_least(value) == Some(value)
    }

    /// The least member that is not below `value`.
    pub fn at_least(&self, value: u64) -> Option<u64> {
        self.0.get(self.0.partition_point(|run| run.1 < value)).map(|run| run.0.max(value))
    }

    /// The greatest member that is not above `value`.
    pub fn at_most(&self, value: u64) -> Option<u64> {
        let after = self.0.partition_point(|run| run.0 <= value);
        Some(self.0[after.checked_sub(1)?].1.min(value))
    }

    /// The member closest to `value`, which is itself if the set is empty.
    pub fn nearest(&self, value: u64) -> u64 {
        let sides = [self.at_most(value), self.at_least(value)];
        sides.into_iter().flatten().min_by_key(|side| side.abs_diff(value)).unwrap_or(value)
    }

    pub fn intersect(&self, other: &Self) -> Self {
        let (mut a, mut b) = (self.runs(), other.runs());
        let mut both = Self::default();
        while let ([x, after_x @ ..], [y, after_y @ ..]) = (a, b) {
            let (low, high) = (x.0.max(y.0), x.1.min(y.1));
            if low <= high {
                both.0.push((low, high));
            }
            if x.1 < y.1 { a = after_x } else { b = after_y }
        }
        both
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::collect(self.0.iter().chain(&other.0).copied())
    }

    pub fn complement(&self, width: Width) -> Self {
        let mut gaps = Self::default();
        let mut next = 0;
        for &(low, high) in &self.0 {
            if low > next {
                gaps.0.push((next, low - 1));
            }
            if high >= width.mask() {
                return gaps;
            }
            next = high + 1;
        }
        gaps.0.push((next, width.mask()));
        gaps
    }

    /// Each member plus `offset`.
    pub fn shifted(&self, offset: u64, width: Width) -> Self {
        let add = |value: u64| value.wrapping_add(offset) & width.mask();
        Self::collect(
            self.0.iter().flat_map(|&(low, high)| Self::wrapping(add(low), add(high), width).0),
        )
    }

    /// Each member with its bits flipped.
    pub fn inverted(&self, width: Width) -> Self {
        Self(
            self.0
                .iter()
                .rev()
                .map(|&(low, high)| (high ^ width.mask(), low ^ width.mask()))
                .collect(),
        )
    }
}
