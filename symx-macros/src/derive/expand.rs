//! Writes the impls for a derived type.

use super::validate::{DEPTH_LIMIT, depth_message};
use super::{Field, Input, Variant};
use crate::bounds::Bounds;
use crate::syntax::{local, mentions, pairs, runtime};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{DeriveInput, Error, Fields, Generics, parse_quote};

const DEFAULT_DEPTH: usize = 3;

pub fn input(input: &Input) -> TokenStream {
    let name = &input.item.ident;
    let runtime = runtime(Span::call_site());
    let generics = generics(input);
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let depth = input.max_depth.as_ref().map_or(quote!(#DEFAULT_DEPTH), |depth| {
        let (value, message) = (local("depth"), depth_message());
        quote!({
            let #value: ::core::primitive::usize = #depth;
            ::core::assert!(#value <= #DEPTH_LIMIT, #message);
            #value
        })
    });

    // Choice 0 must be the simplest, so variants that recur go last.
    let mut variants: Vec<_> = input.variants.iter().collect();
    variants.sort_by_key(|variant| {
        let is_own = |word: &Ident| word == name || word == "Self";
        variant.fields.iter().any(|field| mentions(field.ty.to_token_stream(), &is_own))
    });
    let (index, visitor) = (local("index"), local("visitor"));
    let sources: Vec<_> = if input.bounds.has_with() {
        let field = input.bounds.field(&parse_quote!(Self), Some(name));
        vec![quote!(#runtime::Constructed(#field))]
    } else {
        variants.iter().map(|variant| source(name, variant)).collect()
    };
    let count = sources.len();
    let skipped = input.skipped.iter().map(|variant| format!("{name}::{variant}"));
    let arms = sources.iter().enumerate().map(|(number, source)| {
        let pattern = if number + 1 == count { quote!(_) } else { quote!(#number) };
        quote!(#pattern => #visitor(&#source),)
    });
    let fix = fix(input);

    quote! {
        #[automatically_derived]
        impl #parameters ::symx::Symbolic for #name #arguments #conditions {
            fn source() -> impl #runtime::Source<Value = Self> {
                #runtime::Derived(::core::marker::PhantomData)
            }

            #fix
        }

        #[automatically_derived]
        impl #parameters #runtime::Derive for #name #arguments #conditions {
            const VARIANTS: ::core::primitive::usize = #count;
            const MAX_DEPTH: ::core::primitive::usize = #depth;
            const SKIPPED: &'static [&'static ::core::primitive::str] = &[#(#skipped),*];

            fn visit<__R>(
                #index: ::core::primitive::usize,
                #visitor: impl ::core::ops::FnOnce(&dyn #runtime::Variant<Value = Self>) -> __R,
            ) -> __R {
                match #index {
                    #(#arms)*
                }
            }
        }
    }
}

/// The type's generics, with `Symbolic` asked of the parameters whose values are drawn.
fn generics(input: &Input) -> Generics {
    let mut generics = input.item.generics.clone();
    let parameters: Vec<_> = generics.type_params().map(|found| found.ident.clone()).collect();
    let (mut drawn, mut defaults) = (Vec::new(), Vec::new());
    for field in input.variants.iter().flat_map(|variant| &variant.fields) {
        let ty = field.ty.to_token_stream();
        if !field.bounds.has_constructor() {
            find_parameters(ty, &parameters, &mut drawn);
        } else if field.bounds.is_skipped() && mentions(ty, &|word| parameters.contains(word)) {
            defaults.push(field.ty);
        }
    }
    let conditions = &mut generics.make_where_clause().predicates;
    conditions.extend(
        drawn.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: ::symx::Symbolic) }),
    );
    conditions.extend(
        defaults
            .iter()
            .map(|ty| -> syn::WherePredicate { parse_quote!(#ty: ::core::default::Default) }),
    );
    generics
}

/// Collects each `T` and `T::Associated` among the tokens, except inside `PhantomData<..>`.
fn find_parameters(ty: TokenStream, parameters: &[Ident], found: &mut Vec<TokenStream>) {
    let tokens: Vec<_> = ty.into_iter().collect();
    let mut phantom_depth = None;
    for (index, token) in tokens.iter().enumerate() {
        match (token, phantom_depth) {
            (TokenTree::Punct(punct), Some(depth)) => match punct.as_char() {
                '<' => phantom_depth = Some(depth + 1),
                '>' => phantom_depth = Some(depth - 1).filter(|depth| *depth > 0),
                _ => {}
            },
            (_, Some(_)) => {}
            (TokenTree::Ident(word), None) if word == "PhantomData" => phantom_depth = Some(0),
            (TokenTree::Ident(word), None) if parameters.contains(word) => {
                found.push(match &tokens[index + 1..] {
                    [TokenTree::Punct(colon), _, TokenTree::Ident(associated), ..]
                        if colon.as_char() == ':' =>
                    {
                        quote!(#word::#associated)
                    }
                    _ => quote!(#word),
                });
            }
            (TokenTree::Group(group), None) => find_parameters(group.stream(), parameters, found),
            _ => {}
        }
    }
}

impl Variant<'_> {
    /// A variable for each field.
    fn values(&self) -> Vec<Ident> {
        (0..self.fields.len()).map(|index| local(&format!("value{index}"))).collect()
    }

    /// The expression or pattern that has [`Self::values`] for its fields.
    fn with_values(&self) -> TokenStream {
        let (name, values) = (self.name.iter(), self.values());
        let members = self.fields.iter().map(|field| &field.member);
        quote!(Self #(::#name)* { #(#members: #values),* })
    }
}

fn source(owner: &Ident, variant: &Variant) -> TokenStream {
    let runtime = runtime(Span::call_site());
    let path = variant.name.map_or(owner.to_string(), |name| format!("{owner}::{name}"));
    let count = variant.fields.len();
    let shape = match variant.written {
        Fields::Unit => quote!(Unit(#path)),
        Fields::Unnamed(_) => quote!(Positional(#path, #count)),
        Fields::Named(_) => {
            let names =
                variant.fields.iter().map(|field| field.member.to_token_stream().to_string());
            quote!(Named(#path, &[#(#names),*]))
        }
    };
    let field_source = |field: &Field| field.bounds.field(field.ty, Some(owner));
    let sources = pairs(&variant.fields.iter().map(field_source).collect::<Vec<_>>());
    let (pattern, value) = (pairs(&variant.values()), variant.with_values());
    quote!(#runtime::product(#runtime::Shape::#shape, #sources, |#pattern| #value))
}

/// Concretizing goes field by field, to follow pointers and to skip padding.
fn fix(input: &Input) -> Option<TokenStream> {
    let is_packed = input.item.attrs.iter().any(|attribute| {
        attribute.path().is_ident("repr")
            && mentions(attribute.to_token_stream(), &|word| word == "packed")
    });
    if is_packed || input.bounds.has_with() {
        // Its fields cannot be borrowed or may not be `Symbolic`, so the trait's default takes its bytes whole.
        return None;
    }
    let runtime = runtime(Span::call_site());
    let arms = input.variants.iter().map(|variant| {
        let pattern = variant.with_values();
        let steps = variant.fields.iter().zip(variant.values()).map(|(field, value)| {
            if field.bounds.has_constructor() {
                quote!(#runtime::fix_bytes(#value);)
            } else {
                // Spelled as it is for drawing, so that an error about the type is not repeated.
                let field = Bounds::default().field(field.ty, None);
                quote!((#field.0.fix)(#value);)
            }
        });
        quote!(#pattern => { #(#steps)* })
    });
    let skipped = &input.skipped;
    Some(quote! {
        fn fix(&self) {
            match self {
                #(#arms)*
                #(Self::#skipped { .. } => #runtime::fix_bytes(self),)*
            }
        }
    })
}

/// The error, and an impl that keeps each use of the type from adding another.
pub fn failure(error: &Error, item: &DeriveInput) -> TokenStream {
    let (error, name, runtime) =
        (error.to_compile_error(), &item.ident, runtime(Span::call_site()));
    let (parameters, arguments, conditions) = item.generics.split_for_impl();
    quote! {
        impl #parameters ::symx::Symbolic for #name #arguments #conditions {
            fn source() -> impl #runtime::Source<Value = Self> {
                #error
            }
        }
    }
}
