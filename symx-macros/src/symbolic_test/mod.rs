//! `#[symbolic_test]`.

mod asynchronous;
mod expand;
mod options;
mod parse;
mod validate;

use crate::bounds::Bounds;
use proc_macro2::TokenStream;
use syn::{Attribute, Ident, ItemFn, Type};

/// A test function, taken apart.
struct Test {
    /// The function, without the attributes that are held below.
    function: ItemFn,
    options: Vec<(String, String)>,
    parameters: Vec<Parameter>,
    /// The attribute and its reason.
    ignore: Option<(Attribute, String)>,
    /// The attribute and its expected text.
    should_panic: Option<(Attribute, String)>,
}

struct Parameter {
    name: String,
    /// The name that later bounds know it by, unless it is a pattern.
    variable: Option<Ident>,
    ty: Type,
    bounds: Bounds,
    seeds: Option<syn::LitStr>,
}

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let function: ItemFn = match parse::function(item) {
        Ok(function) => function,
        Err(error) => return error.into_compile_error(),
    };
    let test = parse::test(options, function.clone());
    match test.and_then(|test| validate::test(&test).map(|()| test)) {
        Ok(test) => expand::test(&test),
        Err(error) => expand::failure(&error, function),
    }
}
