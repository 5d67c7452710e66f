//! The macros of other tools. Each writes a `#[symbolic_test]`.

pub mod fuzz;
pub mod kani;
pub mod proptest;

use crate::syntax::runtime;
use proc_macro2::{Span, TokenStream};
use quote::quote;

/// A closure that gives one line for a proof's bounds.
fn bound(line: &str) -> TokenStream {
    quote!(|_| ::core::iter::once(::core::convert::From::from(#line)).collect())
}

/// A statement that has a proof state this line.
fn note(line: &str) -> TokenStream {
    let (runtime, bound) = (runtime(Span::call_site()), bound(line));
    quote!(#runtime::note_bounds(#bound);)
}
