//! The `#[symx(..)]` attribute on parameters, fields and types.

mod expand;
mod names;
mod parse;
mod regex;
mod validate;

pub use validate::is_scalar;

use proc_macro2::Span;
use regex::Regex;
use std::rc::Rc;
use syn::{Expr, ExprArray, LitStr};

/// The bounds on one value.
#[derive(Clone, Default)]
pub struct Bounds {
    len: Option<Expr>,
    max_len: Option<Expr>,
    range: Option<Expr>,
    each: Option<(Span, Box<Bounds>)>,
    filter: Option<Expr>,
    with: Option<Expr>,
    /// Whether `with` was written as `try_with`.
    may_refuse: bool,
    regex: Option<Rc<Regex>>,
    one_of: Option<ExprArray>,
    skip: Option<Span>,
    arbitrary: Option<Span>,
    /// It limits nothing, and is taken out of a test's parameter before the rest is looked at.
    seeds: Option<LitStr>,
    /// Whether a length bound has been taken out, as it names a parameter.
    has_computed_len: bool,
    /// Each bound's name and place, in the order in which they were written.
    given: Vec<(String, Span)>,
}

impl Bounds {
    /// Whether some part of the value comes from a function, so that it may not be `Symbolic`.
    pub fn has_constructor(&self) -> bool {
        self.with.is_some()
            || self.one_of.is_some()
            || self.skip.or(self.arbitrary).is_some()
            || self.each.as_ref().is_some_and(|(_, each)| each.has_constructor())
    }

    pub fn take_seeds(&mut self) -> Option<LitStr> {
        self.given.retain(|(name, _)| name != "seeds");
        self.seeds.take()
    }

    pub fn has_with(&self) -> bool {
        self.with.is_some()
    }

    pub fn is_skipped(&self) -> bool {
        self.skip.is_some()
    }

    /// Where the first bound is written, of those that have another name than `allowed`.
    pub fn first_besides(&self, allowed: &str) -> Option<Span> {
        self.given.iter().find(|(name, _)| name != allowed).map(|(_, span)| *span)
    }
}
