//! Turns syn's expressions into literals.

use super::{Integer, Literal, Repeat};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::BTreeMap;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Lit, Member, RangeLimits, Result, Token, UnOp};

/// The most tokens that may enclose another. syn's parser recurses about once for each.
const MAX_ENCLOSING_TOKENS: usize = 2000;
const PARSER_STACK_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 400;
/// The most values in one text, with `[x; n]` written out.
const MAX_VALUES: usize = 1 << 22;

/// Methods that change a value's type but not what it holds.
const CONVERSIONS: &str = ".into() .to_string() .to_owned() .to_vec() .clone() .unwrap() .as_str() \
    .as_slice() .as_mut_slice() .as_ref() .as_bytes() .into_bytes() .into_boxed_str() \
    .into_boxed_slice() .into_iter() .iter() .copied() .cloned() .collect() .try_into() \
    .leak()";

/// Reads one expression.
pub(crate) fn read(text: &str) -> Option<Literal> {
    guarded(text, |tokens| Reader::default().literal(&syn::parse2(tokens)?), drop).ok()
}

/// Splits `text` into tokens and runs `parse` on them, such that no text can overflow the stack.
pub(crate) fn guarded<T: Send, E: Send>(
    text: &str,
    parse: impl Fn(TokenStream) -> Result<T> + Sync,
    locate: impl Fn(Error) -> E + Sync,
) -> std::result::Result<T, E> {
    // Spans mean something only on the thread that made them, so errors are located there.
    let work = || tokens(text).and_then(&parse).map_err(&locate);
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, work) {
            Ok(parser) => parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

fn tokens(text: &str) -> Result<TokenStream> {
    let stream: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
        Error::new(error.span(), "unbalanced bracket, or a malformed literal or comment")
    })?;
    // Each open group: its remaining tokens, the count at its start, and the count now.
    let mut open = vec![(stream.clone().into_iter(), 0, 0)];
    while let Some((rest, base, count)) = open.last_mut() {
        let Some(token) = rest.next() else {
            open.pop();
            continue;
        };
        *count += 1;
        let enclosing = *count;
        if enclosing > MAX_ENCLOSING_TOKENS {
            return Err(Error::new(token.span(), "this expression is nested too deeply"));
        }
        match token {
            TokenTree::Punct(punct) if matches!(punct.as_char(), ',' | ';' | '#') => *count = *base,
            TokenTree::Group(group) => {
                if group.delimiter() == Delimiter::Brace {
                    *count = *base;
                }
                open.push((group.stream().into_iter(), enclosing, enclosing));
            }
            _ => {}
        }
    }
    Ok(stream)
}

/// Reads the expressions of one text, within limits on their depth and total size.
#[derive(Default)]
pub(crate) struct Reader {
    depth: usize,
    values: usize,
}

impl Reader {
    pub(crate) fn list<'a>(
        &mut self,
        expressions: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<Literal>> {
        expressions.into_iter().map(|expression| self.literal(expression)).collect()
    }

    pub(crate) fn literal(&mut self, expression: &Expr) -> Result<Literal> {
        if self.depth == MAX_NESTING {
            let message = format!("values may be nested at most {MAX_NESTING} deep");
            return Err(Error::new(expression.span(), message));
        }
        self.values += 1;
        self.depth += 1;
        let literal = self.convert(expression);
        self.depth -= 1;
        literal
    }

    fn convert(&mut self, expression: &Expr) -> Result<Literal> {
        let unreadable = || {
            let message = "saved cases are read, not compiled: write this value as a literal";
            Error::new(expression.span(), message)
        };
        Ok(match expression {
            Expr::Lit(literal) => token(&literal.lit)?,
            Expr::Paren(inner) => self.literal(&inner.expr)?,
            Expr::Group(inner) => self.literal(&inner.expr)?,
            Expr::Path(path) => Literal::Path(path_text(&path.path)),
            Expr::Array(array) => Literal::Array(self.list(&array.elems)?),
            Expr::Repeat(repeat) => self.repeat(&repeat.expr, &repeat.len)?,
            Expr::Block(block) => self.block(&block.block)?,
            Expr::Tuple(tuple) => Literal::Tuple(self.list(&tuple.elems)?),
            Expr::Macro(call) if path_text(&call.mac.path).rsplit("::").next() == Some("vec") => {
                self.vec(&call.mac)?.into_vec()
            }
            Expr::Reference(borrow) => {
                let operator = if borrow.mutability.is_some() { "&mut " } else { "&" };
                self.literal(&borrow.expr)?.prefixed(operator)
            }
            Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => self.literal(&unary.expr)?.prefixed("-"),
                UnOp::Deref(_) => self.literal(&unary.expr)?.prefixed("*"),
                _ => return Err(unreadable()),
            },
            Expr::Binary(binary) => {
                let (left, right) = (self.literal(&binary.left)?, self.literal(&binary.right)?);
                match (&left, &binary.op) {
                    (Literal::Path(path), BinOp::Add(_) | BinOp::Sub(_))
                        if path.ends_with("UNIX_EPOCH") =>
                    {
                        let is_before = matches!(binary.op, BinOp::Sub(_));
                        Literal::Moment { is_before, span: Box::new(right) }
                    }
                    _ => {
                        Literal::Int(arithmetic(&left, &binary.op, &right).ok_or_else(unreadable)?)
                    }
                }
            }
            Expr::Index(index) => match self.literal(&index.index)? {
                Literal::Range { start: None, end: None, .. } => {
                    self.literal(&index.expr)?.followed_by("[..]")
                }
                _ => return Err(unreadable()),
            },
            Expr::MethodCall(call) if call.args.is_empty() => {
                let written = format!(".{}()", call.method);
                let known = CONVERSIONS.split(' ').find(|conversion| *conversion == written);
                self.literal(&call.receiver)?.followed_by(known.ok_or_else(unreadable)?)
            }
            Expr::Call(call) => {
                let function = match &*call.func {
                    Expr::Path(path) => path_text(&path.path),
                    Expr::Paren(_) => "(..)".to_owned(),
                    _ => return Err(unreadable()),
                };
                Literal::Call(function, self.list(&call.args)?)
            }
            Expr::Struct(value) if value.rest.is_none() => {
                let fields = value.fields.iter().map(|field| {
                    let name = match &field.member {
                        Member::Named(name) => name.to_string(),
                        Member::Unnamed(index) => index.index.to_string(),
                    };
                    Ok((name, self.literal(&field.expr)?))
                });
                Literal::Struct(path_text(&value.path), fields.collect::<Result<_>>()?)
            }
            Expr::Range(range) => {
                let mut side = |side: &Option<Box<Expr>>| {
                    side.as_deref().map(|side| self.literal(side).map(Box::new)).transpose()
                };
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                Literal::Range { start: side(&range.start)?, end: side(&range.end)?, inclusive }
            }
            _ => return Err(unreadable()),
        })
    }

    /// What `vec!` is given, as an array.
    fn vec(&mut self, call: &syn::Macro) -> Result<Literal> {
        call.parse_body_with(|input: syn::parse::ParseStream| {
            if input.is_empty() {
                return Ok(Literal::Array(Vec::new()));
            }
            let first: Expr = input.parse()?;
            if input.parse::<Option<Token![;]>>()?.is_some() {
                return self.repeat(&first, &input.parse()?);
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
            let rest = Punctuated::<Expr, Token![,]>::parse_terminated(input)?;
            self.list(std::iter::once(&first).chain(&rest)).map(Literal::Array)
        })
    }

    fn repeat(&mut self, item: &Expr, count: &Expr) -> Result<Literal> {
        let times = self.literal(count)?.integer().and_then(Integer::to::<usize>);
        let times = times.ok_or_else(|| Error::new(count.span(), "expected a number of items"))?;
        let before = self.values;
        let item = self.literal(item)?;
        self.values = (self.values - before).saturating_mul(times).saturating_add(before);
        if self.values > MAX_VALUES {
            let message = format!("a file may hold at most {MAX_VALUES} values");
            return Err(Error::new(count.span(), message));
        }
        let list = Repeat { vec: false, common: item, len: times, others: BTreeMap::new() };
        Ok(Literal::Repeat(Box::new(list)))
    }
}

fn token(token: &Lit) -> Result<Literal> {
    Ok(match token {
        Lit::Bool(value) => Literal::Bool(value.value),
        Lit::Int(value) if value.suffix().starts_with('f') => {
            Literal::Float(value.base10_digits().to_owned())
        }
        Lit::Int(value) => Literal::Int(value.base10_parse::<u128>()?.into()),
        Lit::Float(value) => Literal::Float(value.base10_digits().to_owned()),
        Lit::Byte(value) => Literal::byte(value.value()),
        Lit::Char(value) => Literal::Char(value.value()),
        Lit::Str(value) => Literal::Str(value.value()),
        Lit::ByteStr(value) => Literal::Bytes(value.value()),
        _ => return Err(Error::new(token.span(), "no symbolic type has this kind of literal")),
    })
}

fn arithmetic(left: &Literal, operator: &BinOp, right: &Literal) -> Option<Integer> {
    macro_rules! compute_in {
        ($type:ty) => {
            || {
                let (a, b): ($type, $type) = (left.integer()?.to()?, right.integer()?.to()?);
                let result = match operator {
                    BinOp::Add(_) => a.checked_add(b),
                    BinOp::Sub(_) => a.checked_sub(b),
                    BinOp::Mul(_) => a.checked_mul(b),
                    BinOp::Div(_) => a.checked_div(b),
                    BinOp::BitOr(_) => Some(a | b),
                    BinOp::Shl(_) => a.checked_mul(<$type>::checked_pow(2, b.try_into().ok()?)?),
                    _ => None,
                };
                result.map(Integer::from)
            }
        };
    }
    None.or_else(compute_in!(i128)).or_else(compute_in!(u128))
}

/// A path without its generic arguments.
pub(crate) fn path_text(path: &syn::Path) -> String {
    let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    names.join("::")
}
