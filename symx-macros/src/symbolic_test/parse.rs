//! Takes a test function apart.

use super::{Parameter, Test, options};
use crate::bounds::Bounds;
use crate::syntax::{text, ungrouped};
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, FnArg, Item, ItemFn, Lit, LitStr, Meta, Pat, Result};

pub fn function(item: TokenStream) -> Result<ItemFn> {
    match syn::parse2(item)? {
        Item::Fn(function) => Ok(function),
        _ => Err(Error::new(proc_macro2::Span::call_site(), "only a function can be a test")),
    }
}

pub fn test(options: TokenStream, mut function: ItemFn) -> Result<Test> {
    let options = options::parse(options)?;
    let ignore = take(&mut function.attrs, "ignore", None)?;
    let should_panic = take(&mut function.attrs, "should_panic", Some("expected"))?;
    let parameters = function.sig.inputs.iter_mut().map(parameter).collect::<Result<_>>()?;
    Ok(Test { function, options, parameters, ignore, should_panic })
}

fn parameter(input: &mut FnArg) -> Result<Parameter> {
    let FnArg::Typed(input) = input else {
        return Err(Error::new_spanned(input, "a test cannot take `self`"));
    };
    let mut bounds = Bounds::parse(&input.attrs)?;
    let seeds = bounds.take_seeds();
    input.attrs.retain(|attribute| !attribute.path().is_ident("symx"));
    let name = match &*input.pat {
        Pat::Ident(binding) => binding.ident.unraw().to_string(),
        pattern => text(pattern, None),
    };
    let variable = if let Pat::Ident(it) = &*input.pat { Some(it.ident.clone()) } else { None };
    Ok(Parameter { name, variable, ty: (*input.ty).clone(), bounds, seeds })
}

/// Removes `#[name]`, `#[name = "text"]` or `#[name(key = "text")]`, and gives it with its text.
fn take(
    attributes: &mut Vec<Attribute>,
    name: &str,
    key: Option<&str>,
) -> Result<Option<(Attribute, String)>> {
    let mut found = attributes.extract_if(.., |attribute| attribute.path().is_ident(name));
    let Some(attribute) = found.next() else { return Ok(None) };
    if let Some(second) = found.next() {
        return Err(Error::new_spanned(second, format!("`{name}` is given twice")));
    }
    let pair = match &attribute.meta {
        Meta::Path(_) => return Ok(Some((attribute, String::new()))),
        Meta::NameValue(pair) => Some(pair.clone()),
        Meta::List(list) => list
            .parse_args_with(|input: syn::parse::ParseStream| {
                let pair: syn::MetaNameValue = input.parse()?;
                input.parse::<Option<syn::Token![,]>>().map(|_| pair)
            })
            .ok()
            .filter(|pair| key.is_some_and(|key| pair.path.is_ident(key))),
    };
    match pair.as_ref().and_then(|pair| string(&pair.value)) {
        Some(text) => Ok(Some((attribute, text.value()))),
        None => {
            let form = key.map_or(" = \"..\"".to_owned(), |key| format!("({key} = \"..\")"));
            let message = format!("expected `#[{name}]` or `#[{name}{form}]`");
            Err(Error::new_spanned(attribute, message))
        }
    }
}

fn string(value: &Expr) -> Option<&LitStr> {
    match ungrouped(value) {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}
