//! Sets of byte values.

use std::ops::{BitAnd, BitOr, Not};

/// A set of byte values, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet(pub [u64; 4]);

impl ByteSet {
    pub const EMPTY: Self = Self([0; 4]);

    /// The values from `low` to `high`, both included.
    pub const fn range(low: u8, high: u8) -> Self {
        const fn below(end: u32, word: u32) -> u64 {
            match end.saturating_sub(64 * word) {
                64.. => u64::MAX,
                count => (1 << count) - 1,
            }
        }
        let mut words = [0; 4];
        let mut word = 0;
        while word < 4 {
            words[word as usize] = below(high as u32 + 1, word) & !below(low as u32, word);
            word += 1;
        }
        Self(words)
    }

    pub const fn only(value: u8) -> Self {
        let mut words = [0; 4];
        words[value as usize / 64] = 1 << (value % 64);
        Self(words)
    }

    #[inline]
    pub fn contains(self, value: u8) -> bool {
        self.0[usize::from(value / 64)] >> (value % 64) & 1 == 1
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] | self.0[2] | self.0[3] == 0
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    #[inline]
    pub fn is_subset(self, other: Self) -> bool {
        !self.meets(!other)
    }

    pub fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn first(self) -> Option<u8> {
        self.iter().next()
    }

    pub fn last(self) -> Option<u8> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some((word as u32 * 64 + self.0[word].ilog2()) as u8)
    }

    /// The members in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u8> {
        let (mut word, mut rest) = (0, self.0[0]);
        std::iter::from_fn(move || {
            while rest == 0 {
                word += 1;
                rest = *self.0.get(word)?;
            }
            let bit = rest.trailing_zeros();
            rest &= rest - 1;
            Some((word as u32 * 64 + bit) as u8)
        })
    }

    /// The members that satisfy `keep`.
    #[inline]
    pub fn filter(self, mut keep: impl FnMut(u8) -> bool) -> Self {
        let mut kept = Self::EMPTY;
        for (word, kept) in kept.0.iter_mut().enumerate() {
            let mut rest = self.0[word];
            while rest != 0 {
                let bit = rest.trailing_zeros();
                rest &= rest - 1;
                *kept |= u64::from(keep((word as u32 * 64 + bit) as u8)) << bit;
            }
        }
        kept
    }

    /// The maximal runs of consecutive members, each as its first and last value.
    pub fn runs(self) -> impl Iterator<Item = (u8, u8)> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let low = rest.first()?;
            let high = (!rest & Self::range(low, 255)).first().map_or(255, |gap| gap - 1);
            rest = rest & !Self::range(low, high);
            Some((low, high))
        })
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self([a[0] & b[0], a[1] & b[1], a[2] & b[2], a[3] & b[3]])
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

impl Not for ByteSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        let a = self.0;
        Self([!a[0], !a[1], !a[2], !a[3]])
    }
}
