//! Writes a test's body, descriptor, registration and `#[test]`.

use super::{Parameter, Test, asynchronous};
use crate::syntax::{body_name, descriptor_name, generated, local, pairs, registration, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, ReturnType, parse_quote};

pub fn test(test: &Test) -> TokenStream {
    let name = &test.function.sig.ident;
    let descriptor = descriptor_name(name);
    let runtime = runtime(Span::call_site());
    let cfgs: Vec<_> =
        test.function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect();
    let body = body(test.function.clone());
    let value = descriptor_value(test);
    let registration = registration(&quote!(Registration(&#descriptor)));
    let ignore = test.ignore.as_ref().map(|(attribute, _)| attribute);
    quote! {
        #body

        #(#cfgs)*
        #[doc(hidden)]
        #[allow(non_upper_case_globals)]
        pub(crate) static #descriptor: #runtime::Test = #value;

        #(#cfgs)*
        #registration

        #(#cfgs)*
        #[::core::prelude::v1::test]
        #ignore
        fn #name() {
            ::symx::__private::run_test(&#descriptor);
        }
    }
}

/// The user's function under another name, where `call!` can reach it from anywhere in the crate.
fn body(mut function: ItemFn) -> TokenStream {
    asynchronous::make_blocking(&mut function);
    function.sig.ident = body_name(&function.sig.ident);
    function.sig.ident.set_span(generated(function.sig.ident.span()));
    function.vis = parse_quote!(pub(crate));
    quote! {
        // These lints are about how callers see a signature, and the only caller is symx.
        #[allow(private_interfaces, clippy::needless_pass_by_value, clippy::too_many_arguments)]
        #[allow(clippy::trivially_copy_pass_by_ref, clippy::fn_params_excessive_bools)]
        #function
    }
}

fn optional(text: Option<&String>) -> TokenStream {
    match text {
        Some(text) => quote!(::core::option::Option::Some(#text)),
        None => quote!(::core::option::Option::None),
    }
}

fn descriptor_value(test: &Test) -> TokenStream {
    let name = &test.function.sig.ident;
    let runtime = runtime(Span::call_site());
    let (body, descriptor) = (body_name(name), descriptor_name(name));
    let function = name.unraw().to_string();
    let line = quote_spanned!(name.span()=> ::core::line!());
    let column = quote_spanned!(name.span()=> ::core::column!());
    let ignore = optional(test.ignore.as_ref().map(|(_, reason)| reason));
    let should_panic = optional(test.should_panic.as_ref().map(|(_, expected)| expected));
    let options = test.options.iter().map(|(name, value)| quote!((#name, #value)));
    let names = test.parameters.iter().map(|parameter| &parameter.name);
    let seeds = test.parameters.iter().enumerate();
    let seeds =
        seeds.filter_map(|(index, it)| it.seeds.as_ref().map(|glob| quote!((#index, #glob))));
    let perform = perform(test);
    quote! {
        #runtime::Test {
            function: #function,
            module_path: ::core::module_path!(),
            package: ::core::env!("CARGO_PKG_NAME"),
            crate_name: ::core::env!("CARGO_CRATE_NAME"),
            bin_name: ::core::option_env!("CARGO_BIN_NAME"),
            integration: ::core::option_env!("CARGO_TARGET_TMPDIR").is_some(),
            manifest_dir: ::core::env!("CARGO_MANIFEST_DIR"),
            file: ::core::file!(),
            line: #line,
            column: #column,
            ignore: #ignore,
            should_panic: #should_panic,
            options: &[#(#options),*],
            parameters: &[#(#names),*],
            seeds: &[#(#seeds),*],
            run: {
                extern "C-unwind" fn run() {
                    (#descriptor.perform)(#runtime::Job::Run);
                }
                run
            },
            perform: #perform,
            body_path: || ::core::any::type_name_of_val(&#body),
        }
    }
}

fn perform(test: &Test) -> TokenStream {
    let signature = &test.function.sig;
    let (body, descriptor) = (body_name(&signature.ident), descriptor_name(&signature.ident));
    let count = test.parameters.len();
    let values: Vec<_> = (0..count).map(|index| local(&format!("value{index}"))).collect();
    let (sources, job) = (sources(&test.parameters, &values), local("job"));
    let pattern = pattern(&test.parameters, &values);
    let returned = match &signature.output {
        ReturnType::Type(_, ty) => generated(ty.span()),
        ReturnType::Default => Span::call_site(),
    };
    let call = quote!(|#pattern| #body(#(#values),*));
    quote_spanned!(returned=> |#job| #job.perform(&#descriptor, &#sources, #call))
}

/// The last parameter whose bounds name an earlier one, with those before it and those after it.
fn split(parameters: &[Parameter]) -> Option<(&[Parameter], &Parameter, &[Parameter])> {
    let is_dependent = |index: &usize| {
        let mut earlier = parameters[..*index].iter().filter_map(|it| it.variable.as_ref());
        earlier.any(|name| parameters[*index].bounds.names_parameter(name))
    };
    let index = (0..parameters.len()).rfind(is_dependent)?;
    Some((&parameters[..index], &parameters[index], &parameters[index + 1..]))
}

/// Binds `names` to the values that [`sources`] gives.
fn pattern(parameters: &[Parameter], names: &[Ident]) -> TokenStream {
    let Some((earlier, ..)) = split(parameters) else { return pairs(names) };
    let (own, later) = (&names[earlier.len()], pairs(&names[earlier.len() + 1..]));
    let earlier = pattern(earlier, &names[..earlier.len()]);
    quote!(((#earlier, #own), #later))
}

fn independent(parameters: &[Parameter]) -> TokenStream {
    let fields = parameters.iter().map(|parameter| parameter.bounds.field(&parameter.ty, None));
    pairs(&fields.collect::<Vec<_>>())
}

/// The parameters' sources. `values` has a hidden name for each.
fn sources(parameters: &[Parameter], values: &[Ident]) -> TokenStream {
    let Some((earlier, Parameter { bounds, ty, .. }, later)) = split(parameters) else {
        return independent(parameters);
    };
    // Only the parameters that it names are in scope, so that no other hides a function.
    let named = |it: &Parameter| it.variable.clone().filter(|name| bounds.names_parameter(name));
    let names: Vec<_> = (earlier.iter().zip(values))
        .map(|(parameter, hidden)| named(parameter).unwrap_or_else(|| hidden.clone()))
        .collect();
    let (mut others, mut words) = (bounds.clone(), Vec::new());
    let others = match others.take_dependent(&names.iter().collect::<Vec<_>>(), &mut words) {
        true => {
            let field = others.field(ty, None);
            quote!(::core::option::Option::Some(#field))
        }
        false => quote!(::core::option::Option::<()>::None),
    };
    let (known, field, visit) = (pattern(earlier, &names), bounds.field(ty, None), local("visit"));
    let (earlier, later) = (sources(earlier, values), independent(later));
    let runtime = runtime(Span::call_site());
    let lend = quote!(|#known, #visit| {
        #visit(&#field.0);
        #known
    });
    let marker = quote!(::core::marker::PhantomData::<#ty>);
    quote!((#runtime::dependent(#marker, #earlier, &[#(#words),*], #others, #lend), #later))
}

/// The error, and enough of the test to keep its imports used and its `call!`s resolved.
pub fn failure(error: &Error, mut function: ItemFn) -> TokenStream {
    let error = error.to_compile_error();
    if function.sig.receiver().is_some() || function.sig.variadic.is_some() {
        return error;
    }
    function.attrs.clear();
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(input) = input {
            input.attrs.clear();
        }
    }
    let (descriptor, runtime) = (descriptor_name(&function.sig.ident), runtime(Span::call_site()));
    let body = body(function);
    quote! {
        #[allow(unused)]
        #body

        #[allow(non_upper_case_globals, unused)]
        pub(crate) static #descriptor: #runtime::Test = { #error };
    }
}
