//! `proptest!`.

use super::{bound, note};
use crate::syntax::{local, text};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Block, Expr, Ident, Pat, Result, Token, Type};

/// The most characters of a strategy that a proof's bounds repeat.
const LONGEST_STRATEGY: usize = 80;

/// `pattern in strategy`, or `pattern: Type`.
struct Argument {
    pattern: Pat,
    strategy: TokenStream,
    /// What a proof covers, in words.
    covered: String,
}

impl Parse for Argument {
    fn parse(input: ParseStream) -> Result<Self> {
        let pattern = Pat::parse_single(input)?;
        let (strategy, written) = if input.parse::<Option<Token![:]>>()?.is_some() {
            let ty: Type = input.parse()?;
            let written = format!("any::<{}>()", text(&ty, None));
            (quote!(::symx::proptest::arbitrary::any::<#ty>()), written)
        } else {
            input.parse::<Token![in]>()?;
            let strategy: Expr = input.parse()?;
            (strategy.to_token_stream(), text(&strategy, None))
        };
        let covered = match written.len() {
            ..=LONGEST_STRATEGY => format!("every value of `{written}`"),
            _ => "every value of its strategy".into(),
        };
        Ok(Self { pattern, strategy, covered })
    }
}

/// A function or a closure.
struct Property {
    arguments: Punctuated<Argument, Token![,]>,
    /// The arguments as they were written, for proptest's own macro.
    written: TokenStream,
    body: TokenStream,
}

impl Property {
    fn open(input: ParseStream) -> Result<Self> {
        let inside;
        syn::parenthesized!(inside in input);
        let written = inside.fork().parse()?;
        Ok(Self {
            arguments: Punctuated::parse_terminated(&inside)?,
            written,
            body: TokenStream::new(),
        })
    }

    /// Draws the arguments and runs the body.
    fn symbolic(&self, config: Option<&TokenStream>) -> TokenStream {
        let (generator, module) = (local("generator"), quote!(::symx::__private::strategy));
        let values: Vec<_> =
            (0..self.arguments.len()).map(|it| local(&format!("value{it}"))).collect();
        let draws = self.arguments.iter().map(|Argument { pattern, strategy, covered }| {
            let name = match pattern {
                Pat::Ident(binding) => binding.ident.to_string(),
                _ => text(pattern, None),
            };
            let bound = bound(&format!("{name}: {covered}"));
            quote!(#generator.value(#name, #bound, #strategy))
        });
        let (patterns, body) = (self.arguments.iter().map(|it| &it.pattern), &self.body);
        // The number of cases, and how they are shrunk, mean nothing here.
        let config = config.iter();
        quote!({
            #(let _ = || { let _ = &#config; };)*
            let mut #generator = #module::Generator::start();
            #(let #values = #draws;)*
            #[allow(unreachable_code, clippy::redundant_closure_call)]
            #module::judge((|| -> ::symx::proptest::test_runner::TestCaseResult {
                #(let #patterns = #values;)*
                let (): () = #body;
                ::core::result::Result::Ok(())
            })());
        })
    }

    /// The same inside a symbolic test, and proptest's own run in any other.
    fn either(&self, config: Option<&TokenStream>, capture: Option<Token![move]>) -> TokenStream {
        let (symbolic, Self { written, body, .. }) = (self.symbolic(None), self);
        let config = config.iter();
        quote! {
            if ::symx::__private::strategy::is_symbolic() #symbolic else {
                ::symx::__private::strategy::original::proptest!(#(#config,)* #capture |(#written)| #body);
            }
        }
    }
}

pub fn expand(input: ParseStream) -> Result<TokenStream> {
    if !(input.is_empty() || input.peek(Token![#]) || input.peek(Token![fn])) {
        return closure(input);
    }
    let inner = Attribute::parse_inner(input)?;
    let config = inner.first().map(Attribute::parse_args::<TokenStream>).transpose()?;
    let mut functions = TokenStream::new();
    while !input.is_empty() {
        functions.extend(function(input, config.as_ref())?);
    }
    Ok(functions)
}

fn closure(input: ParseStream) -> Result<TokenStream> {
    let mut config = None;
    if !(input.peek(Token![|]) || input.peek(Token![move])) {
        config = Some(input.parse::<Expr>()?.into_token_stream());
        input.parse::<Token![,]>()?;
    }
    let capture = input.parse()?;
    input.parse::<Token![|]>()?;
    let mut property = Property::open(input)?;
    input.parse::<Token![|]>()?;
    property.body = input.parse::<Expr>()?.into_token_stream();
    Ok(property.either(config.as_ref(), capture))
}

fn function(input: ParseStream, config: Option<&TokenStream>) -> Result<TokenStream> {
    let mut attributes = Attribute::parse_outer(input)?;
    input.parse::<Token![fn]>()?;
    let name: Ident = input.parse()?;
    let mut property = Property::open(input)?;
    input.fork().parse::<Block>()?;
    property.body = input.parse::<TokenTree>()?.into();
    let mut take = |wanted: &str| {
        let is_it =
            |it: &mut Attribute| it.path().segments.last().is_some_and(|it| it.ident == wanted);
        attributes.extract_if(.., is_it).last()
    };
    if take("test").is_none() {
        let body = property.either(config, None);
        return Ok(quote!(#(#attributes)* fn #name() { #body }));
    }
    // Under proptest it takes one input that panics.
    let should_panic = take("should_panic");
    let option = should_panic.as_ref().map(|_| Ident::new("should_fail", Span::call_site()));
    let unchecked = should_panic.filter(|it| it.meta.require_path_only().is_err());
    let unchecked = unchecked.map(|_| note("the text that `should_panic` expects is not checked"));
    let body = property.symbolic(config);
    Ok(quote!(#[::symx::symbolic_test(#option)] #(#attributes)* fn #name() { #unchecked #body }))
}
