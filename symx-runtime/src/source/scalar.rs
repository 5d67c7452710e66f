//! `bool`, `char`, `Ordering` and `Duration`.

use super::integer::{Ints, Primitive};
use super::{Limits, Notes, Ranged, Scope, Source, no_value};
use crate::Symbolic;
use crate::hooks::{self, Flavor};
use crate::literal::{Literal, Misfit, tail};
use crate::saved::trail;
use std::cmp::Ordering;
use std::ops::Bound;
use std::time::Duration;

struct Bools;

impl Source for Bools {
    type Value = bool;

    fn is_flat(&self) -> bool {
        true
    }

    fn draw(&self, _: &Scope) -> bool {
        hooks::int(8, 0, 1, Flavor::Unsigned) != 0
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::Bool(self.draw(scope))
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<bool, Misfit> {
        match literal.core() {
            Literal::Bool(value) => {
                trail::int((*value).into());
                Ok(*value)
            }
            _ => Err(Misfit::expected("a `bool`", literal)),
        }
    }
}

impl Symbolic for bool {
    fn source() -> impl Source<Value = Self> {
        Bools
    }
}

/// The characters between two ends, both included. `None` if there are none.
struct Chars(Option<(char, char)>);

impl Source for Chars {
    type Value = char;

    fn is_flat(&self) -> bool {
        self.0.is_some()
    }

    #[expect(unnecessary_transmutes, reason = "`from_u32_unchecked` branches in debug builds")]
    fn draw(&self, _: &Scope) -> char {
        let Some((low, high)) = self.0 else { no_value() };
        let code = hooks::int(32, low as u64, high as u64, Flavor::Char) as u32;
        // SAFETY: the hook gives a number between two characters, and never a surrogate.
        unsafe { std::mem::transmute::<u32, char>(code) }
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::Char(self.draw(scope))
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<char, Misfit> {
        let value = match literal.core() {
            Literal::Char(value) => *value,
            Literal::Path(path) if tail(path) == ("char", "MAX") => char::MAX,
            Literal::Path(path) if tail(path) == ("char", "MIN") => char::MIN,
            _ => return Err(Misfit::expected("a `char`", literal)),
        };
        match self.0 {
            Some((low, high)) if (low..=high).contains(&value) => {
                trail::int(value.into());
                Ok(value)
            }
            _ => Err(Misfit::expected("a `char` within the range", literal)),
        }
    }

    fn explain(&self, path: &str, _: &Scope, notes: &mut Notes) {
        match self.0 {
            Some((char::MIN, char::MAX)) => {}
            Some((low, high)) => notes.range(path, &format!("{low:?}..={high:?}"), false),
            None => notes.range(path, "", true),
        }
    }
}

impl Symbolic for char {
    fn source() -> impl Source<Value = Self> {
        Chars(Some((char::MIN, char::MAX)))
    }
}

impl Ranged for char {
    type End = Self;

    fn within((start, end): Limits<Self>) -> impl Source<Value = Self> {
        let codes = Ints::new((start.map(u32::from), end.map(u32::from))).ends();
        let codes = codes.filter(|(low, _)| *low <= u32::from(char::MAX));
        let ends = codes.map(|(low, high)| {
            let high = high.min(char::MAX.into());
            (char::from_u32(low).unwrap_or('\u{e000}'), char::from_u32(high).unwrap_or('\u{d7ff}'))
        });
        Chars(ends.filter(|(low, high)| low <= high))
    }
}

struct Orderings;

impl Source for Orderings {
    type Value = Ordering;

    fn is_flat(&self) -> bool {
        true
    }

    fn draw(&self, _: &Scope) -> Ordering {
        // SAFETY: `Ordering` is `repr(i8)`, and its variants are -1, 0 and 1.
        unsafe { std::mem::transmute::<i8, Ordering>(i8::draw(-1, 1)) }
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::Path(format!("std::cmp::Ordering::{:?}", self.draw(scope)))
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<Ordering, Misfit> {
        let name = if let Literal::Path(path) = literal.core() { tail(path).1 } else { "" };
        let value = match name {
            "Less" => Ordering::Less,
            "Equal" => Ordering::Equal,
            "Greater" => Ordering::Greater,
            _ => return Err(Misfit::expected("an `Ordering`", literal)),
        };
        (value as i8).retrace(-1, 1);
        Ok(value)
    }
}

impl Symbolic for Ordering {
    fn source() -> impl Source<Value = Self> {
        Orderings
    }
}

/// The durations between two ends, both included. `None` if there are none.
struct Durations(Option<(Duration, Duration)>);

impl Durations {
    const LAST_NANO: u32 = 999_999_999;

    fn read(literal: &Literal) -> Option<Duration> {
        let number = |literal: &Literal| literal.integer()?.to::<u64>();
        match literal.core() {
            Literal::Path(path) if tail(path) == ("Duration", "ZERO") => Some(Duration::ZERO),
            Literal::Path(path) if tail(path) == ("Duration", "MAX") => Some(Duration::MAX),
            Literal::Call(path, arguments) => match (tail(path).1, &arguments[..]) {
                ("new", [secs, nanos]) => Duration::from_secs(number(secs)?)
                    .checked_add(Duration::from_nanos(number(nanos)?)),
                ("from_secs", [count]) => number(count).map(Duration::from_secs),
                ("from_millis", [count]) => number(count).map(Duration::from_millis),
                ("from_micros", [count]) => number(count).map(Duration::from_micros),
                ("from_nanos", [count]) => number(count).map(Duration::from_nanos),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Source for Durations {
    type Value = Duration;

    fn draw(&self, _: &Scope) -> Duration {
        let Some((low, high)) = self.0 else { no_value() };
        let (first, last) = (low.as_secs(), high.as_secs());
        let (from, to) = (low.subsec_nanos(), high.subsec_nanos());
        let secs = u64::draw(first, last);
        let nanos = if first == last { u32::draw(from, to) } else { u32::draw(0, Self::LAST_NANO) };
        let within = ((secs != first) | (nanos >= from)) & ((secs != last) | (nanos <= to));
        hooks::assume(within as u64);
        Duration::new(secs, nanos)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        let value = self.draw(scope);
        let secs = Literal::Int(u128::from(value.as_secs()).into());
        let nanos = Literal::Int(u128::from(value.subsec_nanos()).into());
        match value.subsec_nanos() {
            0 => secs.passed_to("std::time::Duration::from_secs"),
            _ => Literal::Call("std::time::Duration::new".to_owned(), vec![secs, nanos]),
        }
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<Duration, Misfit> {
        let value = Self::read(literal).ok_or_else(|| Misfit::expected("a `Duration`", literal))?;
        match self.0 {
            Some((low, high)) if (low..=high).contains(&value) => {
                trail::int(value.as_secs());
                trail::int(value.subsec_nanos().into());
                Ok(value)
            }
            _ => Err(Misfit::expected("a `Duration` within the range", literal)),
        }
    }

    fn explain(&self, path: &str, _: &Scope, notes: &mut Notes) {
        match self.0 {
            Some((Duration::ZERO, Duration::MAX)) => {}
            Some((low, high)) => notes.range(path, &format!("{low:?}..={high:?}"), false),
            None => notes.range(path, "", true),
        }
    }
}

impl Symbolic for Duration {
    fn source() -> impl Source<Value = Self> {
        Durations(Some((Duration::ZERO, Duration::MAX)))
    }
}

impl Ranged for Duration {
    type End = Self;

    fn within((start, end): Limits<Self>) -> impl Source<Value = Self> {
        const STEP: Duration = Duration::from_nanos(1);
        let low = match start {
            Bound::Included(low) => Some(low),
            Bound::Excluded(low) => low.checked_add(STEP),
            Bound::Unbounded => Some(Duration::ZERO),
        };
        let high = match end {
            Bound::Included(high) => Some(high),
            Bound::Excluded(high) => high.checked_sub(STEP),
            Bound::Unbounded => Some(Duration::MAX),
        };
        Durations(low.zip(high).filter(|(low, high)| low <= high))
    }
}
