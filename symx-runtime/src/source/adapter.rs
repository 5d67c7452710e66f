//! The bounds that apply to any source: `len`, `max_len` and `filter`.

use super::integer::Ints;
use super::{Len, Limits, Notes, Scope, Source, no_value};
use crate::hooks;
use crate::literal::{Literal, Misfit};
use std::ops::{self, Bound, RangeBounds};

/// What `len = ..` takes.
#[diagnostic::on_unimplemented(message = "`len` takes a `usize` or a range of them, not `{Self}`")]
pub trait Lengths {
    fn limits(self) -> Limits<usize>;
}

impl Lengths for usize {
    fn limits(self) -> Limits<usize> {
        (Bound::Included(self), Bound::Included(self))
    }
}

macro_rules! lengths {
    ($($range:ty),*) => {$(
        impl Lengths for $range {
            fn limits(self) -> Limits<usize> {
                (self.start_bound().cloned(), self.end_bound().cloned())
            }
        }
    )*};
}

lengths!(
    ops::Range<usize>,
    ops::RangeInclusive<usize>,
    ops::RangeFrom<usize>,
    ops::RangeTo<usize>,
    ops::RangeToInclusive<usize>,
    ops::RangeFull
);

/// A source whose outermost collections have a given length.
pub struct Measured<S> {
    inner: S,
    min: usize,
    /// `None` leaves it at the default, or at `min` if that is more.
    max: Option<usize>,
}

/// Applies `max_len`.
pub fn max_len<S: Source>(inner: S, max: usize) -> Measured<S> {
    Measured { inner, min: 0, max: Some(max) }
}

/// Applies `len`, and `max_len` too if there is one.
pub fn len<S: Source>(inner: S, lengths: impl Lengths, max_len: Option<usize>) -> Measured<S> {
    let limits = lengths.limits();
    let (min, max) = Ints::new(limits).ends().unwrap_or((1, 0));
    let max = match max_len {
        Some(max_len) => Some(max.min(max_len)),
        None => (limits.1 != Bound::Unbounded).then_some(max),
    };
    Measured { inner, min, max }
}

impl<S> Measured<S> {
    fn scope<'a>(&self, outer: &Scope<'a>) -> Scope<'a> {
        let max = match self.max {
            Some(max) => max,
            None => self.min.max(outer.default_len),
        };
        Scope { len: Len { min: self.min, max }, ..*outer }
    }

    /// The same, for drawing. Parameters were checked beforehand, but values in the body were not.
    fn checked_scope<'a>(&self, outer: &Scope<'a>) -> Scope<'a> {
        let scope = self.scope(outer);
        match scope.len.problem() {
            None => scope,
            Some(_) if scope.len.min > scope.len.max => no_value(),
            Some(problem) => panic!("symx cannot draw this value: {problem}"),
        }
    }
}

impl<S: Source> Source for Measured<S> {
    type Value = S::Value;

    fn draw(&self, scope: &Scope) -> S::Value {
        self.inner.draw(&self.checked_scope(scope))
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.inner.sketch(&self.checked_scope(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<S::Value, Misfit> {
        self.inner.build(literal, &self.scope(scope))
    }

    fn draw_boxed(&self, scope: &Scope) -> Box<S::Value> {
        self.inner.draw_boxed(&self.checked_scope(scope))
    }

    fn build_boxed(&self, literal: &Literal, scope: &Scope) -> Result<Box<S::Value>, Misfit> {
        self.inner.build_boxed(literal, &self.scope(scope))
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        let before = notes.collections;
        self.inner.explain(path, &self.scope(scope), notes);
        if notes.collections == before {
            notes.problem(path, "it has a length bound, but holds no collection or string");
        }
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.inner.fits(&self.scope(scope))
    }
}

/// The values of a source that satisfy a predicate.
pub struct Filtered<S, P> {
    inner: S,
    predicate: P,
    text: &'static str,
}

/// Applies `filter`. `text` is the predicate as the user wrote it.
pub fn filter<S, P>(inner: S, text: &'static str, predicate: P) -> Filtered<S, P>
where
    S: Source,
    P: Fn(&S::Value) -> bool,
{
    Filtered { inner, predicate, text }
}

impl<S: Source, P: Fn(&S::Value) -> bool> Source for Filtered<S, P> {
    type Value = S::Value;

    fn draw(&self, scope: &Scope) -> S::Value {
        let value = self.inner.draw(scope);
        hooks::assume((self.predicate)(&value) as u64);
        value
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.inner.sketch(scope)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<S::Value, Misfit> {
        let value = self.inner.build(literal, scope)?;
        if (self.predicate)(&value) {
            Ok(value)
        } else {
            Err(Misfit::expected(&format!("a value that satisfies `{}`", self.text), literal))
        }
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.inner.explain(path, scope, notes);
        notes.bound(path, format_args!("satisfies `{}`", self.text));
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.inner.fits(scope)
    }
}
