//! Small helpers that several macros share.

use proc_macro2::{Delimiter, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, Expr, Lit};

/// The module that expansions refer to, placed at `span` so that errors about it point there.
pub fn runtime(span: Span) -> TokenStream {
    quote_spanned!(generated(span)=> ::symx::__private::expansion)
}

/// An item that adds `entry` to the registry.
pub fn registration(entry: &TokenStream) -> TokenStream {
    let runtime = runtime(Span::call_site());
    quote!(#runtime::submit!(#runtime::#entry);)
}

/// A span that errors show at `span`, but that lints know to be a macro's work.
pub fn generated(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// A local variable that the user's code cannot see.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The function that holds the body of the test `name`.
pub fn body_name(name: &Ident) -> Ident {
    format_ident!("__symx_{}", name.unraw(), span = name.span())
}

/// The static that describes the test `name`.
pub fn descriptor_name(name: &Ident) -> Ident {
    format_ident!("__SYMX_{}", name.unraw(), span = name.span())
}

/// Nests expressions or patterns into a balanced tree of pairs, which has no limit on its size.
pub fn pairs<T: ToTokens>(items: &[T]) -> TokenStream {
    match items {
        [] => quote!(()),
        [only] => only.to_token_stream(),
        _ => {
            let (left, right) = items.split_at(items.len() / 2);
            let (left, right) = (pairs(left), pairs(right));
            quote!((#left, #right))
        }
    }
}

/// An error for a word that is not one of `valid`.
pub fn unknown(span: Span, what: &str, found: &str, valid: &[&str]) -> Error {
    let valid: Vec<_> = valid.iter().map(|word| format!("`{word}`")).collect();
    Error::new(span, format!("unknown {what} `{found}`; expected one of {}", valid.join(", ")))
}

/// The expression without the invisible groups that `macro_rules!` puts around it.
pub fn ungrouped(mut expression: &Expr) -> &Expr {
    while let Expr::Group(group) = expression {
        expression = &group.expr;
    }
    expression
}

/// The value of an integer literal, with or without a minus sign.
pub fn integer(expression: &Expr) -> Option<i128> {
    match ungrouped(expression) {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(value), .. }) => value.base10_parse().ok(),
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
            integer(expr)?.checked_neg()
        }
        _ => None,
    }
}

/// Whether any identifier among the tokens satisfies `wanted`.
pub fn mentions(tokens: TokenStream, wanted: &impl Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => wanted(&name),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

/// Code as one line of text, with spaces where the user put them. `Self` is written as `owner`.
pub fn text(code: &impl ToTokens, owner: Option<&Ident>) -> String {
    let mut writer = Writer { text: String::new(), end: None, owner };
    writer.stream(code.to_token_stream());
    writer.text
}

struct Writer<'a> {
    text: String,
    /// The line and column where the last token ended. `None` if the next is joined to it.
    end: Option<(usize, usize)>,
    owner: Option<&'a Ident>,
}

impl Writer<'_> {
    fn stream(&mut self, tokens: TokenStream) {
        for token in tokens {
            match (&token, self.owner) {
                (TokenTree::Group(group), _) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::None => ("", ""),
                    };
                    self.word(open, group.span());
                    self.end = None;
                    self.stream(group.stream());
                    self.end = None;
                    self.word(close, group.span());
                }
                (TokenTree::Ident(name), Some(owner)) if name == "Self" => {
                    self.word(&owner.to_string(), name.span());
                }
                _ => self.word(&token.to_string(), token.span()),
            }
            if matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint) {
                self.end = None;
            }
        }
    }

    fn word(&mut self, word: &str, span: Span) {
        let (start, end) = (span.unwrap().start(), span.unwrap().end());
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let apart = self.end.is_some_and(|last| last != (start.line(), start.column()));
        if apart || (self.text.ends_with(in_word) && word.starts_with(in_word)) {
            self.text.push(' ');
        }
        self.text.push_str(word);
        self.end = Some((end.line(), end.column()));
    }
}
