//! `call!`.

use crate::bounds::is_scalar;
use crate::syntax::{body_name, descriptor_name, runtime, ungrouped, unknown};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Path, Result, Stmt, Token};

type List = Punctuated<Expr, Token![,]>;

pub struct Call {
    test: Path,
    arguments: List,
    any: Option<List>,
    observed: Option<Expr>,
}

fn parenthesized(input: ParseStream, example: &str) -> Result<List> {
    if !input.peek(syn::token::Paren) {
        return Err(input.error(format!("expected values in parentheses, as in `{example}`")));
    }
    let inside;
    syn::parenthesized!(inside in input);
    List::parse_terminated(&inside)
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let test = input.parse()?;
        let arguments = parenthesized(input, "call!(my_test(1, 2))")?;
        let mut call = Self { test, arguments, any: None, observed: None };
        let mut schedule = None;
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            let repeated = match key.to_string().as_str() {
                "any" => call.any.replace(parenthesized(input, "any = (1, 2)")?).is_some(),
                "observed" => call.observed.replace(input.parse()?).is_some(),
                // Only the engine can follow one. Here the system picks the order.
                "schedule" => schedule.replace(input.parse::<syn::ExprArray>()?).is_some(),
                other => {
                    let known = ["any", "observed", "schedule"];
                    return Err(unknown(key.span(), "argument", other, &known));
                }
            };
            if repeated {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
        }
        Ok(call)
    }
}

pub fn expand(call: &Call) -> TokenStream {
    let runtime = runtime(Span::call_site());
    let beside = |rename: fn(&Ident) -> Ident| {
        let mut path = call.test.clone();
        if let Some(last) = path.segments.last_mut() {
            last.ident = rename(&last.ident);
        }
        path
    };
    let (body, descriptor, arguments) =
        (beside(body_name), beside(descriptor_name), &call.arguments);
    // Only the body knows which type each `any` draws. So a literal such as `3` or `None`, whose
    // type the compiler could not infer here, is handed over as text and read like a saved case.
    let any = call.any.iter().flatten().map(|value| {
        if is_literal(value, true) {
            let text = value.to_token_stream().to_string();
            quote!(#runtime::given_literal(#text))
        } else {
            quote!(#runtime::given_value(#value))
        }
    });
    let observed = call.observed.as_ref().map_or(quote!([]), ToTokens::to_token_stream);
    let host = quote!(&::symx::__private::HOST);
    quote!(#runtime::call(&#descriptor, #host, [#(#any),*], &#observed, || #body(#arguments)))
}

/// Whether an expression can be read without compiling it. Within a struct or a variant, a call may
/// be that of a field's `with` function. Outside of any (`outermost`), it is one to be compiled.
fn is_literal(expression: &Expr, outermost: bool) -> bool {
    let is = |inner: &Expr| is_literal(inner, outermost);
    match ungrouped(expression) {
        Expr::Lit(_) => true,
        Expr::Path(path) => is_constructor(&path.path) || is_standard(&path.path),
        Expr::Array(array) => array.elems.iter().all(is),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is),
        Expr::Repeat(repeat) => is(&repeat.expr) && is(&repeat.len),
        Expr::Paren(inner) => is(&inner.expr),
        Expr::Reference(inner) => is(&inner.expr),
        Expr::Unary(unary) => !matches!(unary.op, syn::UnOp::Not(_)) && is(&unary.expr),
        Expr::Index(index) => is(&index.expr) && is(&index.index),
        Expr::Range(range) => range.start.iter().chain(&range.end).all(|end| is(end)),
        Expr::MethodCall(call) => {
            call.args.is_empty() && is_conversion(&call.method) && is(&call.receiver)
        }
        Expr::Struct(value) => {
            value.rest.is_none() && value.fields.iter().all(|field| is_literal(&field.expr, false))
        }
        Expr::Call(call) => match &*call.func {
            Expr::Path(path) if is_standard(&path.path) => call.args.iter().all(is),
            Expr::Path(path) if outermost && !is_constructor(&path.path) => false,
            _ => call.args.iter().all(|argument| is_literal(argument, false)),
        },
        // The blocks that symx writes for a deque that wraps, and for a long list.
        Expr::Block(block) => match &block.block.stmts[..] {
            [Stmt::Local(local), changes @ .., Stmt::Expr(Expr::Path(_), None)] => {
                let is_change = |change: &Stmt| match change {
                    Stmt::Expr(Expr::Assign(assignment), _) => {
                        matches!(&*assignment.left, Expr::Index(place) if is(&place.index))
                            && is(&assignment.right)
                    }
                    Stmt::Expr(Expr::MethodCall(call), _) => {
                        call.method == "rotate_left" && call.args.iter().all(is)
                    }
                    _ => false,
                };
                let is_written = |name: &Ident| name == "deque" || name == "items";
                matches!(&local.pat, syn::Pat::Ident(variable) if is_written(&variable.ident))
                    && local.init.as_ref().is_some_and(|first| is(&first.expr))
                    && changes.iter().all(is_change)
            }
            _ => false,
        },
        Expr::Macro(call) if call.mac.path.is_ident("vec") => {
            let items = &call.mac.tokens;
            syn::parse2(quote!([#items])).is_ok_and(|array| is(&array))
        }
        _ => false,
    }
}

fn is_conversion(method: &Ident) -> bool {
    ["into", "to_string", "to_owned", "to_vec", "as_str", "unwrap", "leak", "try_into"]
        .iter()
        .any(|name| method == name)
}

/// Whether a path names a struct or a variant, going by how Rust names are capitalized.
fn is_constructor(path: &Path) -> bool {
    let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
    name.starts_with(char::is_uppercase) && !is_constant
}

/// Whether a path is one that symx writes for a standard type, such as `u8::MAX` or `Box::new`.
fn is_standard(path: &Path) -> bool {
    let first = path.segments.first().map(|first| first.ident.to_string()).unwrap_or_default();
    path.segments.len() > 1
        && (is_scalar(&first) || matches!(first.as_str(), "std" | "Box" | "String" | "Vec"))
}
