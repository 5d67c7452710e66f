//! `Cow`, both owned and borrowed.

use super::{Notes, Scope, Source, state};
use crate::hooks;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use std::borrow::Cow;

/// Another source's values, each of them once owned and once lent.
pub struct Cows<'a, S, B: ToOwned + ?Sized> {
    pub contents: S,
    pub leak: fn(B::Owned) -> &'a B,
    /// Turns the contents' literal into that of the owned `Cow`, or of what the other borrows.
    pub dress: fn(contents: Literal, borrowed: bool) -> Literal,
}

impl<'a, S, B: ToOwned + ?Sized> Cows<'a, S, B> {
    fn make(&self, contents: B::Owned, borrowed: bool) -> Cow<'a, B> {
        if borrowed { Cow::Borrowed((self.leak)(contents)) } else { Cow::Owned(contents) }
    }
}

impl<'a, S: Source<Value = B::Owned>, B: ToOwned + ?Sized> Source for Cows<'a, S, B> {
    type Value = Cow<'a, B>;

    fn draw(&self, scope: &Scope) -> Cow<'a, B> {
        self.make(self.contents.draw(scope), hooks::choice(2) == 1)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        let contents = self.contents.sketch(scope);
        match hooks::choice(2) {
            0 => (self.dress)(contents, false),
            _ => (self.dress)(contents, true).passed_to("std::borrow::Cow::Borrowed"),
        }
    }

    /// Only `Cow::Borrowed(..)` is borrowed. Saved files have `"text".into()` for an owned one.
    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Cow<'a, B>, Misfit> {
        let contents = self.contents.build(literal, scope)?;
        let borrowed = literal.is_borrowed_cow();
        trail::note(|| Drawn::Choice(borrowed.into()));
        Ok(self.make(contents, borrowed))
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.contents.explain(path, scope, notes);
        notes.states(&[state::FULL, state::APART]);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.contents.fits(scope)
    }
}
