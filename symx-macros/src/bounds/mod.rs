//! The `#[symx(..)]` attribute on parameters and fields.

mod expand;
mod parse;
mod validate;

pub use validate::is_scalar;

use proc_macro2::Span;
use syn::Expr;

/// The bounds on one value.
#[derive(Default)]
pub struct Bounds {
    len: Option<Expr>,
    max_len: Option<Expr>,
    range: Option<Expr>,
    each: Option<(Span, Box<Bounds>)>,
    filter: Option<Expr>,
    with: Option<Expr>,
}

impl Bounds {
    /// Whether some part of the value comes from a function, so that it may not be `Symbolic`.
    pub fn has_constructor(&self) -> bool {
        self.with.is_some() || self.each.as_ref().is_some_and(|(_, each)| each.has_constructor())
    }
}
