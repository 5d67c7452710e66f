//! `cover!`.

use crate::syntax::{registration, runtime, text};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, LitStr, Result, Token};

pub struct Cover {
    condition: Expr,
    label: String,
}

impl Parse for Cover {
    fn parse(input: ParseStream) -> Result<Self> {
        let condition: Expr = input.parse()?;
        let mut label = text(&condition, None);
        if input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let not_text = |error: Error| Error::new(error.span(), "a label is a string literal");
            label = input.parse::<LitStr>().map_err(not_text)?.value();
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(Self { condition, label })
    }
}

/// The label is registered too, so that a test knows of the `cover!`s that it never reaches.
pub fn expand(Cover { condition, label }: &Cover) -> TokenStream {
    let runtime = runtime(Span::call_site());
    let path = quote!(|| ::core::any::type_name_of_val(&|| ()));
    let registration = registration(&quote!(CoverSite { label: #label, path: #path }));
    quote!({
        #registration
        #runtime::cover(#condition, #label)
    })
}
