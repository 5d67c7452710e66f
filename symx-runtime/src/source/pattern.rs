//! `regex`: text and bytes that are drawn to match.

use super::{Notes, Scope, Source, no_value};
use crate::hooks::{self, Automaton};
use crate::literal::{Literal, Misfit};
use std::fmt;
use symx_abi::Slice;

/// A regular expression, as the macro compiled it.
pub struct Pattern {
    written: &'static str,
    /// Whether all of its matches are UTF-8.
    is_text: bool,
    automaton: Automaton,
}

impl Pattern {
    /// The tables are those of an [`Automaton`].
    pub const fn new(
        written: &'static str,
        is_text: bool,
        classes: &'static [u8; 256],
        successors: &'static [u8],
        accepting: &'static [u8],
    ) -> Self {
        let (successors, accepting) = (Slice::new(successors), Slice::new(accepting));
        Self { written, is_text, automaton: Automaton { classes, successors, accepting } }
    }

    /// Comes before the bytes are drawn.
    pub(crate) fn announce(&'static self, text: bool) {
        if text && !self.is_text {
            no_value();
        }
        hooks::pattern(&self.automaton);
    }

    /// Drops the inputs for which the bytes do not match.
    pub(crate) fn require(&self, bytes: &[u8]) {
        let (mut state, mut at, len) = (Automaton::START, 0, bytes.len());
        while at < len {
            state = hooks::step(&self.automaton, state, bytes[at] as u64, len - at - 1);
            at += 1;
        }
        hooks::assume(self.automaton.accepts(state) as u64);
    }

    pub(crate) fn check(&self, bytes: &[u8], literal: &Literal) -> Result<(), Misfit> {
        if self.automaton.matches(bytes) {
            return Ok(());
        }
        Err(Misfit::expected(&format!("a match of `{}`", self.written), literal))
    }

    pub(crate) fn explain(&self, path: &str, text: bool, notes: &mut Notes) {
        notes.patterns += 1;
        if text && !self.is_text {
            notes.problem(path, "it is text, but its regex matches bytes that are not UTF-8");
        }
        notes.bound(path, format_args!("matches `{}`", self.written));
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

/// A source whose outermost text or bytes match a pattern.
pub struct Shaped<S>(S, &'static Pattern);

/// Applies `regex`.
pub fn regex<S: Source>(inner: S, pattern: &'static Pattern) -> Shaped<S> {
    Shaped(inner, pattern)
}

impl<S> Shaped<S> {
    fn scope<'a>(&self, outer: &Scope<'a>) -> Scope<'a> {
        Scope { pattern: Some(self.1), ..*outer }
    }
}

impl<S: Source> Source for Shaped<S> {
    type Value = S::Value;

    fn draw(&self, scope: &Scope) -> S::Value {
        self.0.draw(&self.scope(scope))
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.sketch(&self.scope(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<S::Value, Misfit> {
        self.0.build(literal, &self.scope(scope))
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        let before = notes.patterns;
        self.0.explain(path, &self.scope(scope), notes);
        if notes.patterns == before {
            notes.problem(path, "it has a regex, but is neither text nor a list of bytes");
        }
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.fits(scope)
    }
}
