//! Turns a type and its bounds into an expression for their source.

use super::Bounds;
use crate::syntax::{generated, integer, local, runtime, text, ungrouped};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprArray, ExprLit, Lit, Type};

/// As many as the runtime's `Spread` takes.
const MOST_ARGUMENTS: usize = 12;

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
        let mut source = match &self.with {
            None => self.plain(marker, span, owner),
            Some(function) if self.may_refuse => {
                let results = self.results(function, &quote!(::core::marker::PhantomData), owner);
                apply("accepted", function.span(), &quote!(#marker, #results))
            }
            Some(function) => self.results(function, marker, owner),
        };
        if let Some(regex) = &self.regex {
            let pattern = regex.pattern();
            source = apply("regex", span, &quote!(#source, #pattern));
        }
        let none = quote!(::core::option::Option::None);
        match (&self.len, &self.max_len, &self.regex) {
            _ if self.has_computed_len => apply("computed_len", span, &source),
            (None, None, None) => source,
            (None, None, Some(regex)) => {
                let (min, max) = regex.lengths;
                apply("len", span, &quote!(#source, #min..=#max, #none))
            }
            (None, Some(max), _) => apply("max_len", max.span(), &quote!(#source, #max)),
            (Some(len), None, _) => apply("len", len.span(), &quote!(#source, #len, #none)),
            (Some(len), Some(max), _) => {
                apply("len", len.span(), &quote!(#source, #len, ::core::option::Option::Some(#max)))
            }
        }
    }

    /// What `function` returns, when the other bounds apply to each of its arguments.
    fn results(&self, function: &Expr, marker: &TokenStream, owner: Option<&Ident>) -> TokenStream {
        let span = function.span();
        let name = match ungrouped(function) {
            Expr::Path(_) | Expr::Paren(_) => text(function, owner),
            _ => format!("({})", text(function, owner)),
        };
        if self.range.is_none() && self.each.is_none() && self.one_of.is_none() {
            return apply("with", span, &quote!(#marker, #name, #function));
        }
        let inner = local("argument");
        let argument = self.plain(&inner.to_token_stream(), span, owner);
        let bound = quote!(|#inner| #argument);
        // This way, a closure need not name the type of its parameter.
        if matches!(ungrouped(function), Expr::Closure(closure) if closure.inputs.len() == 1) {
            return apply("with_one", span, &quote!(#marker, #name, #function, #bound));
        }
        let (runtime, bounds) = (runtime(span), std::iter::repeat_n(&bound, MOST_ARGUMENTS));
        quote_spanned!(generated(span)=> #runtime::Spread::over(#function, #marker, #name, #(#bounds),*))
    }

    fn plain(&self, marker: &TokenStream, span: Span, owner: Option<&Ident>) -> TokenStream {
        if let Some(range) = &self.range {
            apply("range", span, &quote!(#marker, #range))
        } else if let Some((at, each)) = &self.each {
            let item = Ident::new("item", Span::mixed_site().located_at(*at));
            let source =
                each.filtered(each.unfiltered(&item.to_token_stream(), span, owner), owner);
            apply("each", span, &quote!(#marker, |#item| #source))
        } else if let Some(list) = &self.one_of {
            one_of(list, marker, owner)
        } else if self.skip.is_some() {
            apply("skipped", span, marker)
        } else if self.arbitrary.is_some() {
            let has_len = self.len.is_some() || self.max_len.is_some() || self.has_computed_len;
            apply("from_bytes", span, &quote!(#marker, #has_len))
        } else {
            apply("whole", span, marker)
        }
    }
}

fn one_of(list: &ExprArray, marker: &TokenStream, owner: Option<&Ident>) -> TokenStream {
    let (span, written) = (list.span(), text(list, owner));
    let entries: Vec<_> = list.elems.iter().map(ungrouped).collect();
    let is_range = |entry: &&Expr| matches!(entry, Expr::Range(_));
    let is_scalar = |entry: &&Expr| match entry {
        Expr::Lit(ExprLit { lit: Lit::Char(_) | Lit::Byte(_), .. }) => true,
        _ => integer(entry).is_some(),
    };
    if entries.iter().any(is_range) || entries.iter().all(is_scalar) {
        let ranges = entries.iter().map(|entry| {
            let range = if is_range(entry) { quote!(#entry) } else { quote!(#entry..=#entry) };
            apply("limits", entry.span(), &range)
        });
        return apply("one_of_ranges", span, &quote!(#marker, #written, [#(#ranges),*]));
    }
    // A string stands for whichever type of string is asked for.
    let (values, texts): (Vec<_>, Vec<_>) = (entries.iter())
        .map(|entry| {
            let (value, conversion) = match entry {
                Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => (quote!(#entry.into()), ".into()"),
                Expr::Lit(ExprLit { lit: Lit::ByteStr(_), .. }) => {
                    (quote!(#entry.as_slice().into()), ".as_slice().into()")
                }
                _ => (quote!(#entry), ""),
            };
            (value, text(entry, owner) + conversion)
        })
        .unzip();
    let last = entries.len() - 1;
    let patterns = (0..last).map(|index| quote!(#index)).chain([quote!(_)]);
    let index = local("index");
    let make = quote!(|#index| match #index { #(#patterns => #values,)* });
    apply("one_of_values", span, &quote!(#marker, #written, &[#(#texts),*], #make))
}
