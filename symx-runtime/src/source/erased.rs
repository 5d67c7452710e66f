//! A source whose type says nothing of the traits that it relies on.
//!
//! If a macro's expansion held `impl Source` for a type that lacks a trait, the compiler would
//! report that once for the type and again wherever the source is used.

use super::{Notes, Scope, Source};
use crate::literal::{Literal, Misfit};

/// Bounds, and what a source of `T` within them does.
pub struct Erased<B, T> {
    pub(crate) bounds: B,
    pub(crate) draw: fn(&B, &Scope) -> T,
    pub(crate) sketch: fn(&B, &Scope) -> Literal,
    pub(crate) build: fn(&B, &Literal, &Scope) -> Result<T, Misfit>,
    pub(crate) explain: fn(&B, &str, &Scope, &mut Notes),
    pub(crate) fits: fn(&B, &Scope) -> bool,
    pub(crate) is_flat: fn(&B) -> bool,
    /// Makes a value concrete.
    pub fix: fn(&T),
}

/// Erases the source that `$source` makes from a reference to the bounds.
macro_rules! erase {
    ($value:expr, $fix:expr, |$bounds:pat_param| $source:expr) => {
        $crate::source::erased::Erased {
            bounds: $value,
            draw: |$bounds, scope| $source.draw(scope),
            sketch: |$bounds, scope| $source.sketch(scope),
            build: |$bounds, literal, scope| $source.build(literal, scope),
            explain: |$bounds, path, scope, notes| $source.explain(path, scope, notes),
            fits: |$bounds, scope| $source.fits(scope),
            is_flat: |$bounds| $source.is_flat(),
            fix: $fix,
        }
    };
}

pub(crate) use erase;

impl<B, T> Source for Erased<B, T> {
    type Value = T;

    fn is_flat(&self) -> bool {
        (self.is_flat)(&self.bounds)
    }

    fn draw(&self, scope: &Scope) -> T {
        (self.draw)(&self.bounds, scope)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        (self.sketch)(&self.bounds, scope)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        (self.build)(&self.bounds, literal, scope)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        (self.explain)(&self.bounds, path, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        (self.fits)(&self.bounds, scope)
    }
}

/// A source that is only borrowed.
pub(crate) fn borrowed<S: Source>(source: &S) -> Erased<&S, S::Value> {
    erase!(source, crate::symbolic::fix_bytes, |source| source)
}
