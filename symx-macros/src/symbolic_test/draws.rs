//! Finds the calls of `any` in a test's body, whose default lengths are bounds on its verdict too.

use crate::bounds::is_scalar;
use crate::syntax::{mentions, text};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A call that may draw a collection, and its `max_len` if it has one.
pub type Draw = (String, Option<String>);

/// It goes by tokens, so that it also sees the calls inside macros such as `assert!`.
pub fn find(body: TokenStream, draws: &mut Vec<Draw>) {
    let tokens: Vec<_> = body.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => find(group.stream(), draws),
            TokenTree::Ident(name)
                if name == "any" || name == "any_where" || name == "any_bounded" =>
            {
                let draw = call(&tokens[..index], &tokens[index..]);
                draws.extend(draw.filter(|draw| !draws.contains(draw)));
            }
            _ => {}
        }
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// `from_name` starts at the function's name.
fn call(before: &[TokenTree], from_name: &[TokenTree]) -> Option<Draw> {
    if before.last().is_some_and(|last| is_punct(last, '.')) {
        return None;
    }
    let (callee, arguments) = split_call(from_name)?;
    let name = callee[0].to_string();
    if name == "any" && !arguments.is_empty() {
        return None;
    }
    let ty = match &callee[1..] {
        [] => closure_type(&arguments).or_else(|| let_type(before)),
        generics => Some(generics.iter().cloned().collect()),
    };
    if ty.is_some_and(|ty| !mentions(ty, &|word| !is_scalar(&word.to_string()))) {
        return None;
    }
    let callee = text(&callee.iter().cloned().collect::<TokenStream>(), None);
    Some((callee, (name == "any_bounded").then(|| text(&arguments, None))))
}

/// Splits `name::<T>(arguments) ..` into `name::<T>` and the arguments.
fn split_call(tokens: &[TokenTree]) -> Option<(&[TokenTree], TokenStream)> {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate().skip(1) {
        match token {
            TokenTree::Group(group) if depth == 0 => {
                let is_call = group.delimiter() == Delimiter::Parenthesis;
                return is_call.then(|| (&tokens[..index], group.stream()));
            }
            _ if is_punct(token, '<') => depth += 1,
            _ if is_punct(token, '>') => depth = depth.checked_sub(1)?,
            _ if depth == 0 && !is_punct(token, ':') => return None,
            _ => {}
        }
    }
    None
}

/// The `T` of `|value: T| ..`.
fn closure_type(arguments: &TokenStream) -> Option<TokenStream> {
    let closure: syn::ExprClosure = syn::parse2(arguments.clone()).ok()?;
    let syn::Pat::Type(typed) = closure.inputs.first()? else { return None };
    Some(quote::ToTokens::to_token_stream(&typed.ty))
}

/// The `T` of tokens that end in `let value: T =`, with or without a path after it.
fn let_type(before: &[TokenTree]) -> Option<TokenStream> {
    let in_path = |token: &TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':');
    let end = before.iter().rposition(|token| !in_path(token))?;
    match &before[..=end] {
        [.., colon, ty, equals] if is_punct(colon, ':') && is_punct(equals, '=') => {
            Some(ty.clone().into())
        }
        _ => None,
    }
}
