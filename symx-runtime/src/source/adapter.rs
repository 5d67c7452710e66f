//! The bounds that apply to any source: `len`, `max_len`, `filter`, `try_with` and `skip`.

use super::integer::Ints;
use super::product::{Shape, product};
use super::{Len, Limits, Notes, Scope, Source, no_value};
use crate::hooks;
use crate::literal::{Literal, Misfit};
use std::marker::PhantomData;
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

/// A source whose length bound names an earlier parameter. It is only explained.
pub struct ComputedLen<S>(S);

/// Keeps `inner` from stating the default length.
pub fn computed_len<S: Source>(inner: S) -> ComputedLen<S> {
    ComputedLen(inner)
}

impl<S: Source> Source for ComputedLen<S> {
    type Value = S::Value;

    fn draw(&self, scope: &Scope) -> S::Value {
        self.0.draw(scope)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.sketch(scope)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<S::Value, Misfit> {
        self.0.build(literal, scope)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.0.explain(path, &Scope { len: Len::COMPUTED, ..*scope }, notes);
    }
}

/// What a function for `try_with` returns.
#[diagnostic::on_unimplemented(
    message = "`try_with` needs a function that returns an `Option` or a `Result`, not `{Self}`",
    note = "for a function that never refuses, write `with`"
)]
pub trait Refusable {
    type Value;

    fn accepted(self) -> Option<Self::Value>;
}

impl<T> Refusable for Option<T> {
    type Value = T;

    fn accepted(self) -> Self {
        self
    }
}

impl<T, E> Refusable for Result<T, E> {
    type Value = T;

    fn accepted(self) -> Option<T> {
        self.ok()
    }
}

/// The results of a function, less its refusals.
pub struct Accepted<S>(S);

/// Applies `try_with`, given the source of its function's results.
pub fn accepted<T, S: Source<Value: Refusable<Value = T>>>(
    _: PhantomData<T>,
    results: S,
) -> Accepted<S> {
    Accepted(results)
}

impl<S: Source<Value: Refusable>> Source for Accepted<S> {
    type Value = <S::Value as Refusable>::Value;

    fn draw(&self, scope: &Scope) -> Self::Value {
        self.0.draw(scope).accepted().unwrap_or_else(|| no_value())
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.sketch(scope).followed_by(".unwrap()")
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Self::Value, Misfit> {
        let value = self.0.build(literal, scope)?.accepted();
        value.ok_or_else(|| Misfit::expected("arguments that its function takes", literal))
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.0.explain(path, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.fits(scope)
    }
}

/// Applies `skip`.
pub fn skipped<T: Default>(_: PhantomData<T>) -> impl Source<Value = T> {
    product(Shape::Call("Default::default", 0), (), |()| T::default())
}
