//! `#[derive(Symbolic)]`.

mod expand;
mod parse;
mod validate;

use crate::bounds::Bounds;
use proc_macro2::TokenStream;
use syn::{DeriveInput, Expr, Fields, Ident, Member, Type};

/// A struct or an enum, taken apart.
struct Input<'a> {
    item: &'a DeriveInput,
    max_depth: Option<Expr>,
    /// What is on the type itself. If there is any, a constructor builds every value.
    bounds: Bounds,
    /// Those that are drawn. A struct has one.
    variants: Vec<Variant<'a>>,
    skipped: Vec<&'a Ident>,
}

struct Variant<'a> {
    /// `None` for a struct.
    name: Option<&'a Ident>,
    written: &'a Fields,
    fields: Vec<Field<'a>>,
}

struct Field<'a> {
    member: Member,
    ty: &'a Type,
    bounds: Bounds,
}

pub fn expand(item: &DeriveInput) -> TokenStream {
    match parse::input(item).and_then(|input| validate::input(&input).map(|()| input)) {
        Ok(input) => expand::input(&input),
        Err(error) => expand::failure(&error, item),
    }
}
