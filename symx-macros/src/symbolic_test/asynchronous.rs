//! Turns an `async fn` into a function that runs it.

use crate::syntax::{local, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, FnArg, ItemFn, Meta, parse_quote};

/// Whether an attribute is a runtime's own `#[test]`, such as `#[tokio::test]`.
fn is_runtime(attribute: &Attribute) -> bool {
    let segments = &attribute.path().segments;
    segments.len() > 1 && segments.last().is_some_and(|last| last.ident == "test")
}

/// The runtime's `#[main]`, which builds the same runtime for a function that is not a test.
fn as_main(attribute: &Attribute) -> TokenStream {
    let mut path = attribute.path().clone();
    if let Some(last) = path.segments.last_mut() {
        last.ident = Ident::new("main", last.ident.span());
    }
    let options = match &attribute.meta {
        Meta::List(list) => list.tokens.clone(),
        _ => TokenStream::new(),
    };
    // Only for a test does tokio keep to one thread unless it is told otherwise.
    let needs_flavor = path.segments[0].ident == "tokio"
        && !crate::syntax::mentions(options.clone(), &|word| word == "flavor");
    let flavor = needs_flavor.then(|| quote!(flavor = "current_thread",));
    quote!(#[#path(#flavor #options)])
}

pub fn make_blocking(function: &mut ItemFn) {
    if function.sig.asyncness.is_none() {
        return;
    }
    let own_runtime = function.attrs.extract_if(.., |it| is_runtime(it)).last();
    let name = Ident::new("__symx_future", Span::call_site());
    let mut inner = function.sig.clone();
    inner.ident = name.clone();
    function.sig.asyncness = None;
    let mut arguments = Vec::new();
    for (index, input) in function.sig.inputs.iter_mut().enumerate() {
        if let FnArg::Typed(input) = input {
            let argument = local(&format!("argument{index}"));
            input.attrs.clear();
            *input.pat = parse_quote!(#argument);
            arguments.push(argument);
        }
    }
    let (body, runtime) = (function.block.to_token_stream(), runtime(Span::call_site()));
    *function.block = match own_runtime.as_ref().map(as_main) {
        Some(main) => parse_quote!({ #main #inner #body #name(#(#arguments),*) }),
        None => parse_quote!({
            #[allow(clippy::unused_async)]
            #inner #body
            #runtime::block_on(#name(#(#arguments),*))
        }),
    };
}
