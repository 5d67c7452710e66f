//! `one_of`.

use super::float::Floats;
use super::{Limits, Notes, Ranged, Scope, Source, integer, no_value};
use crate::hooks;
use crate::literal::{self, Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use std::marker::PhantomData;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

/// A type whose `one_of` may hold ranges.
#[diagnostic::on_unimplemented(
    message = "`one_of` cannot give numbers, characters or ranges for `{Self}`",
    note = "to bound the items of a collection, write `each(one_of = [..])`"
)]
pub trait Listed: Ranged<End = Self> + Copy + PartialOrd {
    fn literal(self) -> Literal;
}

macro_rules! listed {
    ($($($type:ty),* => $literal:expr;)*) => {$($(
        impl Listed for $type {
            fn literal(self) -> Literal {
                $literal(self)
            }
        }
    )*)*};
}

listed! {
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize => integer::literal;
    char => Literal::Char;
    f32 => Floats::<f32>::literal;
    f64 => Floats::<f64>::literal;
}

/// The values in some ranges. One is drawn from the range around them all, so no path forks.
struct Ranges<T, L> {
    /// There is at least one.
    ranges: L,
    written: &'static str,
    value: PhantomData<T>,
}

/// Applies `one_of` to numbers or characters. A single value is a range too.
pub fn one_of_ranges<T: Listed, const N: usize>(
    _: PhantomData<T>,
    written: &'static str,
    ranges: [Limits<T>; N],
) -> impl Source<Value = T> {
    in_ranges(written, ranges)
}

pub(crate) fn in_ranges<T: Listed>(
    written: &'static str,
    ranges: impl AsRef<[Limits<T>]>,
) -> impl Source<Value = T> {
    Ranges { ranges, written, value: PhantomData }
}

impl<T: Listed, L: AsRef<[Limits<T>]>> Ranges<T, L> {
    fn hull(&self) -> impl Source<Value = T> {
        let (mut start, mut end) = self.ranges.as_ref()[0];
        for &(first, last) in &self.ranges.as_ref()[1..] {
            start = match (start, first) {
                (Included(a), Included(b)) => Included(if b < a { b } else { a }),
                _ => Unbounded,
            };
            end = match (end, last) {
                (Included(a) | Excluded(a), Included(b) | Excluded(b)) => {
                    Included(if b > a { b } else { a })
                }
                _ => Unbounded,
            };
        }
        T::within((start, end))
    }

    /// It does not branch on `value`.
    fn holds(&self, value: T) -> bool {
        let mut found = false;
        for &(start, end) in self.ranges.as_ref() {
            let from = if let Included(start) = start { value >= start } else { true };
            let to = match end {
                Included(end) => value <= end,
                Excluded(end) => value < end,
                Unbounded => true,
            };
            found |= from & to;
        }
        found
    }

    /// The first listed value above one that is not listed, or else the first of all.
    fn mended(&self, value: T) -> T {
        let starts = self.ranges.as_ref().iter().filter_map(|range| match range.0 {
            Included(start) if range.contains(&start) => Some(start),
            _ => None,
        });
        let least = |a: T, b: T| if b < a { b } else { a };
        let above = starts.clone().filter(|start| *start > value).reduce(least);
        above.or(starts.reduce(least)).unwrap_or_else(|| no_value())
    }
}

impl<T: Listed, L: AsRef<[Limits<T>]>> Source for Ranges<T, L> {
    type Value = T;

    fn draw(&self, scope: &Scope) -> T {
        let value = self.hull().draw(scope);
        if hooks::insist(self.holds(value) as u64) == 0 { self.mended(value) } else { value }
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.draw(scope).literal()
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        let value = self.hull().build(literal, scope).ok().filter(|value| self.holds(*value));
        value.ok_or_else(|| Misfit::expected(&format!("one of {}", self.written), literal))
    }

    fn explain(&self, path: &str, _: &Scope, notes: &mut Notes) {
        notes.bound(path, format_args!("one of {}", self.written));
    }
}

/// Some values of any type, each on a path of its own.
struct Values<M> {
    written: &'static str,
    /// Each value, as Rust source.
    texts: &'static [&'static str],
    make: M,
}

/// Applies `one_of` to other values. `make` gives the one at an index.
pub fn one_of_values<T>(
    _: PhantomData<T>,
    written: &'static str,
    texts: &'static [&'static str],
    make: impl Fn(usize) -> T,
) -> impl Source<Value = T> {
    Values { written, texts, make }
}

impl<T, M: Fn(usize) -> T> Source for Values<M> {
    type Value = T;

    fn draw(&self, _: &Scope) -> T {
        (self.make)(hooks::choice(self.texts.len()))
    }

    fn sketch(&self, _: &Scope) -> Literal {
        Literal::Path(self.texts[hooks::choice(self.texts.len())].to_owned())
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<T, Misfit> {
        let spellings: Vec<_> = literal.layers().map(ToString::to_string).collect();
        let is_spelled = |text: &&str| spellings.iter().any(|spelling| spelling == text);
        let is_same = |text: &&str| literal::read(text).is_some_and(|it| it.same_value(literal));
        let texts = || self.texts.iter();
        let index = texts().position(is_spelled).or_else(|| texts().position(is_same));
        let index =
            index.ok_or_else(|| Misfit::expected(&format!("one of {}", self.written), literal))?;
        trail::note(|| Drawn::Choice(index));
        Ok((self.make)(index))
    }

    fn explain(&self, path: &str, _: &Scope, notes: &mut Notes) {
        notes.bound(path, format_args!("one of {}", self.written));
    }
}
