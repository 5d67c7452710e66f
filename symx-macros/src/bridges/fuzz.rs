//! `fuzz_target!`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprClosure, Ident, Meta, Pat, Result, ReturnType, Token, Type};

/// libFuzzer's own default.
const MAX_LEN: usize = 4096;

pub struct Target {
    init: Option<Expr>,
    closure: ExprClosure,
}

impl Parse for Target {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut init = None;
        if input.peek(Ident) && input.peek2(Token![:]) {
            let key: Ident = input.parse()?;
            if key != "init" {
                return Err(Error::new(key.span(), "expected `init: ..` or a closure"));
            }
            input.parse::<Token![:]>()?;
            init = Some(input.parse()?);
            input.parse::<Token![,]>()?;
        }
        let closure: ExprClosure = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        if closure.inputs.len() != 1 {
            return Err(Error::new_spanned(&closure, "a fuzz target takes one input"));
        }
        Ok(Self { init, closure })
    }
}

fn is_bytes(ty: &Type) -> bool {
    crate::syntax::text(ty, None).replace(' ', "") == "&[u8]"
}

pub fn expand(Target { init, closure }: &Target) -> TokenStream {
    let (parameter, pattern) = match &closure.inputs[0] {
        Pat::Type(typed) if !is_bytes(&typed.ty) => {
            let ty = &typed.ty;
            (quote!(#[symx(arbitrary)] data: #ty), &*typed.pat)
        }
        Pat::Type(typed) => (quote!(data: &[u8]), &*typed.pat),
        pattern => (quote!(data: &[u8]), pattern),
    };
    let init = init.iter().map(|init| quote!(::symx::setup!(() = { #init; });));
    let body = &closure.body;
    let run = match &closure.output {
        ReturnType::Default => quote!(#body;),
        output => {
            quote!(#[allow(clippy::redundant_closure_call)] let _ = (move || #output #body)();)
        }
    };
    let main = without_main().map(|condition| {
        quote! {
            #[cfg(#condition)]
            #[unsafe(export_name = "main")]
            extern "C" fn __symx_main() -> ::core::ffi::c_int {
                (::symx::__private::main() != ::std::process::ExitCode::SUCCESS).into()
            }
        }
    });
    quote! {
        #[::symx::symbolic_test(max_len = #MAX_LEN)]
        fn fuzz_target(#parameter) {
            #(#init)*
            let #pattern = data;
            #run
        }

        #main
    }
}

/// The condition under which the calling file has `#![no_main]`, as libFuzzer would supply one.
fn without_main() -> Option<TokenStream> {
    let source = std::fs::read_to_string(Span::call_site().unwrap().local_file()?).ok()?;
    syn::parse_file(&source).ok()?.attrs.iter().find_map(|attribute| {
        if attribute.path().is_ident("no_main") {
            return Some(quote!(all()));
        }
        let parts =
            attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
        let has_it = parts.iter().skip(1).any(|part| part.path().is_ident("no_main"));
        parts.first().filter(|_| has_it).map(|condition| quote!(#condition))
    })
}
