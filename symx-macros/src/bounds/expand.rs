//! Turns a type and its bounds into an expression for their source.

use super::Bounds;
use crate::syntax::{generated, local, runtime, text, ungrouped};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Type};

/// A call of a runtime function, which errors blame on `span`.
fn apply(function: &str, span: Span, arguments: &TokenStream) -> TokenStream {
    let (runtime, function) = (runtime(span), Ident::new(function, generated(span)));
    quote_spanned!(generated(span)=> #runtime::#function(#arguments))
}

impl Bounds {
    /// The source of a field or parameter of type `ty`. `owner` is the type that has the field.
    pub fn field(&self, ty: &Type, owner: Option<&Ident>) -> TokenStream {
        let span = ty.span();
        let marker = |ty: &dyn ToTokens| quote_spanned!(generated(span)=> ::core::marker::PhantomData::<#ty>);
        let source = match ty {
            // The function returns an owned value, which the reference then borrows.
            Type::Reference(reference) if self.with.is_some() => {
                let owned = self.unfiltered(&marker(&quote!(_)), span, owner);
                let lend = if reference.mutability.is_some() { "lend_mut" } else { "lend" };
                let marker = marker(ty);
                apply(lend, span, &quote!(#marker, #owned))
            }
            _ => self.unfiltered(&marker(ty), span, owner),
        };
        apply("Field", span, &self.filtered(source, owner))
    }

    fn filtered(&self, source: TokenStream, owner: Option<&Ident>) -> TokenStream {
        let Some(filter) = &self.filter else { return source };
        let written = text(filter, owner);
        apply("filter", filter.span(), &quote!(#source, #written, #filter))
    }

    /// `marker` is an expression that names the type. Errors about that type go to `span`.
    fn unfiltered(&self, marker: &TokenStream, span: Span, owner: Option<&Ident>) -> TokenStream {
        let source = match &self.with {
            None => self.plain(marker, span, owner),
            Some(function) => {
                let name = match ungrouped(function) {
                    Expr::Path(_) | Expr::Paren(_) => text(function, owner),
                    _ => format!("({})", text(function, owner)),
                };
                if self.range.is_none() && self.each.is_none() {
                    apply("with", function.span(), &quote!(#marker, #name, #function))
                } else {
                    let inner = local("argument");
                    let argument = self.plain(&inner.to_token_stream(), function.span(), owner);
                    let arguments = quote!(#marker, #name, #function, |#inner| #argument);
                    apply("with_one", function.span(), &arguments)
                }
            }
        };
        match (&self.len, &self.max_len) {
            (None, None) => source,
            (None, Some(max)) => apply("max_len", max.span(), &quote!(#source, #max)),
            (Some(len), None) => {
                apply("len", len.span(), &quote!(#source, #len, ::core::option::Option::None))
            }
            (Some(len), Some(max)) => {
                apply("len", len.span(), &quote!(#source, #len, ::core::option::Option::Some(#max)))
            }
        }
    }

    fn plain(&self, marker: &TokenStream, span: Span, owner: Option<&Ident>) -> TokenStream {
        if let Some(range) = &self.range {
            apply("range", span, &quote!(#marker, #range))
        } else if let Some((at, each)) = &self.each {
            let item = Ident::new("item", Span::mixed_site().located_at(*at));
            let source =
                each.filtered(each.unfiltered(&item.to_token_stream(), span, owner), owner);
            apply("each", span, &quote!(#marker, |#item| #source))
        } else {
            apply("whole", span, marker)
        }
    }
}
