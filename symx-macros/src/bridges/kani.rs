//! Kani's attributes, its `cover!` and its derive.

use super::note;
use crate::syntax::{runtime, text};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Fields, Ident, ItemFn, Meta, Result, Token};

/// The attribute's last name, if it is one of Kani's.
fn name_of(attribute: &Attribute) -> Option<String> {
    let mut names = attribute.path().segments.iter().rev().map(|it| it.ident.to_string());
    let (name, module) = (names.next()?, names.next());
    let is_imported = module.is_none() && (name.starts_with("proof") || name.starts_with("stub"));
    (is_imported || module.as_deref() == Some("kani")).then_some(name)
}

/// An attribute that belongs to a harness, and was written above its `proof`. It moves below.
pub fn helper(name: &str, arguments: &TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(item)?;
    if !function.attrs.iter().filter_map(name_of).any(|name| name.starts_with("proof")) {
        let message = format!("`kani::{name}` goes on a function that has `#[kani::proof]`");
        return Err(Error::new(Span::call_site(), message));
    }
    let name = Ident::new(name, Span::call_site());
    function.attrs.push(syn::parse_quote!(#[::symx::kani::#name(#arguments)]));
    Ok(function.into_token_stream())
}

/// `contract` is the function of a `proof_for_contract`.
pub fn proof(contract: Option<&TokenStream>, item: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(item)?;
    let (mut options, mut opening) = (quote!(exhaustive), TokenStream::new());
    if let Some(contract) = contract {
        let what = format!("the contract of `{}`, which symx does not check", text(contract, None));
        let runtime = runtime(Span::call_site());
        opening.extend(quote!(if true { #runtime::unsupported(#what) }));
    }
    for attribute in std::mem::take(&mut function.attrs) {
        match name_of(&attribute).as_deref() {
            Some("should_panic") => options = quote!(should_fail),
            Some("stub") => {
                let pair = Punctuated::<Expr, Token![,]>::parse_terminated;
                let pair = attribute.parse_args_with(pair)?;
                if pair.len() != 2 {
                    return Err(Error::new_spanned(
                        attribute,
                        "expected `stub(original, replacement)`",
                    ));
                }
                opening.extend(quote!(::symx::stub!(#pair);));
            }
            Some("stub_verified") => {
                let Meta::List(list) = &attribute.meta else { continue };
                let name = text(&list.tokens, None);
                opening.extend(note(&format!(
                    "`{name}` runs itself, and its contract is not checked"
                )));
            }
            _ => function.attrs.push(attribute),
        }
    }
    // A harness may be an ordinary test too.
    function.attrs.retain(|attribute| !attribute.path().is_ident("test"));
    let body = &function.block;
    *function.block = syn::parse_quote!({ #opening #body });
    Ok(quote!(#[::symx::symbolic_test(#options)] #function))
}

/// With no condition, it asks only that the place be reached.
pub fn cover(input: &TokenStream) -> TokenStream {
    if input.is_empty() {
        let label = format!("line {}", Span::call_site().unwrap().line());
        return quote!(::symx::cover!(true, #label));
    }
    quote!(::symx::cover!(#input))
}

pub fn derive(item: &DeriveInput) -> Result<TokenStream> {
    let value = |path: TokenStream, fields: &Fields| {
        let members = fields.members();
        quote!(#path { #(#members: ::symx::kani::any()),* })
    };
    let any = match &item.data {
        Data::Struct(data) => value(quote!(Self), &data.fields),
        Data::Enum(data) if !data.variants.is_empty() => {
            let last = data.variants.len() - 1;
            let arms = data.variants.iter().enumerate().map(|(index, variant)| {
                let (name, pattern) =
                    (&variant.ident, if index == last { quote!(_) } else { quote!(#index) });
                let value = value(quote!(Self::#name), &variant.fields);
                quote!(#pattern => #value,)
            });
            quote!(match ::symx::any::<::core::primitive::usize>() { #(#arms)* })
        }
        _ => {
            return Err(Error::new_spanned(
                &item.ident,
                "this needs a struct, or an enum with variants",
            ));
        }
    };
    let mut generics = item.generics.clone();
    generics
        .type_params_mut()
        .for_each(|it| it.bounds.push(syn::parse_quote!(::symx::kani::Arbitrary)));
    let (name, (parameters, arguments, conditions)) = (&item.ident, generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        impl #parameters ::symx::kani::Arbitrary for #name #arguments #conditions {
            fn any() -> Self {
                #any
            }
        }
    })
}
