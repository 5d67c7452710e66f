//! Finds the cases in a regression file.

use super::SavedCase;
use super::attributes::Marks;
use crate::literal::{Literal, Reader, guarded, path_text, tail, unraw};
use proc_macro2::{Span, TokenStream, TokenTree};
use std::fmt;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Error, Expr, Item, ItemFn, Macro, Result, Stmt, Token};

/// Why a regression file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: usize,
    /// The column, counted from 1.
    pub column: usize,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

/// Reads the cases in a regression file, in order.
///
/// Every function must hold nothing but `symx::call!`s. Modules are looked into, and items that
/// run nothing, such as `use`, are skipped.
///
/// # Errors
/// If the text is not Rust, or if it holds code that would have to be compiled to be run.
pub fn parse(text: &str) -> std::result::Result<Vec<SavedCase>, ParseError> {
    let text =
        text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
    let read = |tokens| {
        let mut cases = Vec::new();
        let file: syn::File = syn::parse2(tokens)?;
        let marks = Marks::default().within(&file.attrs)?;
        read_items(&file.items, marks, &mut Reader::default(), &mut cases)?;
        Ok(cases)
    };
    guarded(&text, read, |error| {
        let (start, message) = (error.span().start(), error.to_string());
        // syn has no token to point at when the text ends too soon.
        if error.span().byte_range().is_empty() && message.contains("end of input") {
            return ParseError { line: text.lines().count().max(1), column: 1, message };
        }
        ParseError { line: start.line, column: start.column + 1, message }
    })
}

fn read_items(
    items: &[Item],
    marks: Marks,
    reader: &mut Reader,
    cases: &mut Vec<SavedCase>,
) -> Result<()> {
    for item in items {
        match item {
            Item::Fn(function) => read_function(function, marks, reader, cases)?,
            Item::Mod(syn::ItemMod { content: Some((_, items)), attrs, .. }) => {
                read_items(items, marks.within(attrs)?, reader, cases)?;
            }
            Item::Mod(module) => {
                return Err(Error::new(module.span(), "cases in another file would not be read"));
            }
            Item::Macro(call) => {
                return Err(Error::new(call.span(), "a case belongs in a `#[test]` function"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn read_function(
    function: &ItemFn,
    marks: Marks,
    reader: &mut Reader,
    cases: &mut Vec<SavedCase>,
) -> Result<()> {
    let marks = marks.within_function(&function.attrs)?;
    let name = unraw(&function.sig.ident.to_string()).to_owned();
    let mut count = 0;
    for statement in &function.block.stmts {
        let (call, attributes) = match statement {
            Stmt::Macro(syn::StmtMacro { mac, attrs, .. })
            | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, attrs, .. }), _)
                if tail(&path_text(&mac.path)).1 == "call" =>
            {
                (mac, attrs)
            }
            Stmt::Item(Item::Use(_)) => continue,
            _ => {
                let message =
                    "saved cases are read, not compiled: only `symx::call!(..)` can go here";
                return Err(Error::new(statement.span(), message));
            }
        };
        count += 1;
        let Marks { ignored, excluded } = marks.within(attributes)?;
        let mut case = SavedCase {
            name: if count == 1 { name.clone() } else { format!("{name}_{count}") },
            line: function.sig.ident.span().start().line,
            lines: function.span().start().line..=function.block.span().end().line,
            ignored,
            excluded,
            function: String::new(),
            observed: Vec::new(),
            schedule: None,
            inputs: Vec::new(),
            any: Vec::new(),
        };
        read_call(call, reader, &mut case)?;
        cases.push(case);
    }
    Ok(())
}

/// Where the first attribute among `tokens` starts.
fn first_attribute(tokens: TokenStream) -> Option<Span> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Punct(punct) if punct.as_char() == '#' => Some(punct.span()),
        TokenTree::Group(group) => first_attribute(group.stream()),
        _ => None,
    })
}

fn read_call(call: &Macro, reader: &mut Reader, case: &mut SavedCase) -> Result<()> {
    if let Some(span) = first_attribute(call.tokens.clone()) {
        return Err(Error::new(span, "an attribute cannot be applied to a part of a saved case"));
    }
    call.parse_body_with(|input: ParseStream| {
        case.function = tail(&path_text(&input.parse()?)).1.to_owned();
        case.inputs = read_parenthesized(input, reader)?;
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: syn::Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            if key == "any" {
                case.any = read_parenthesized(input, reader)?;
            } else if key == "observed" {
                let list: Expr = input.parse()?;
                case.observed = observations(&reader.literal(&list)?).ok_or_else(|| {
                    Error::new(list.span(), r#"expected `[("label", "text"), ..]`"#)
                })?;
            } else if key == "schedule" {
                let inside;
                syn::bracketed!(inside in input);
                let turns = inside.parse_terminated(|it| it.parse::<syn::LitStr>(), Token![,])?;
                case.schedule = Some(turns.iter().map(syn::LitStr::value).collect());
            } else {
                return Err(Error::new(key.span(), "expected `any`, `observed` or `schedule`"));
            }
        }
        Ok(())
    })
}

fn read_parenthesized(input: ParseStream, reader: &mut Reader) -> Result<Vec<Literal>> {
    let inside;
    syn::parenthesized!(inside in input);
    reader.list(&inside.parse_terminated(<Expr as syn::parse::Parse>::parse, Token![,])?)
}

fn observations(list: &Literal) -> Option<Vec<(String, String)>> {
    let pair = |item: &Literal| match item {
        Literal::Tuple(pair) => match &pair[..] {
            [Literal::Str(label), Literal::Str(text)] => Some((label.clone(), text.clone())),
            _ => None,
        },
        _ => None,
    };
    list.items()?.iter().map(pair).collect()
}
