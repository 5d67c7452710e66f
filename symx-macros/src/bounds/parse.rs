//! Reads `#[symx(..)]`.

use super::{Bounds, Regex};
use crate::syntax::{text, ungrouped, unknown};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Lit, Result, Token};

const NAMES: &[&str] = &[
    "max_len",
    "len",
    "range",
    "each",
    "filter",
    "with",
    "try_with",
    "regex",
    "one_of",
    "skip",
    "arbitrary",
    "seeds",
];

impl Bounds {
    /// Gathers the bounds in all of the `symx` attributes.
    pub fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut bounds = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("symx")) {
            attribute.parse_nested_meta(|meta| bounds.add(&meta))?;
        }
        Ok(bounds)
    }

    pub fn add(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let (name, span) = (text(&meta.path, None), meta.path.span());
        let error = |message: String| Err(Error::new(span, message));
        let is_repeated = self.given.iter().any(|(earlier, _)| *earlier == name);
        self.given.push((name.clone(), span));
        match name.as_str() {
            "each" if meta.input.peek(syn::token::Paren) => {
                let (_, each) = self.each.get_or_insert_with(|| (span, Box::default()));
                return meta.parse_nested_meta(|meta| each.add(&meta));
            }
            "each" => return error("`each` takes bounds, as in `each(max_len = 4)`".into()),
            "max_depth" => return error("`max_depth` goes on the recursive type itself".into()),
            _ if !NAMES.contains(&&*name) => return Err(unknown(span, "bound", &name, NAMES)),
            _ if is_repeated => return error(format!("`{name}` is given twice")),
            "skip" | "arbitrary" if meta.input.peek(Token![=]) => {
                return error(format!("`{name}` takes no value"));
            }
            "skip" => self.skip = Some(span),
            "arbitrary" => self.arbitrary = Some(span),
            _ if !meta.input.peek(Token![=]) => {
                return error(format!("`{name}` needs a value: `{name} = ..`"));
            }
            _ => self.set(&name, meta.value()?.parse()?)?,
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: Expr) -> Result<()> {
        let expected = |what| Err(Error::new_spanned(&value, format!("`{name}` takes {what}")));
        match (name, ungrouped(&value)) {
            ("regex", Expr::Lit(syn::ExprLit { lit: Lit::Str(written), .. })) => {
                self.regex = Some(Regex::compile(written)?.into());
            }
            ("seeds", Expr::Lit(syn::ExprLit { lit: Lit::Str(written), .. })) => {
                self.seeds = Some(written.clone());
            }
            ("regex" | "seeds", _) => return expected("a string literal"),
            ("one_of", Expr::Array(list)) if list.elems.is_empty() => {
                return expected("at least one value");
            }
            ("one_of", Expr::Array(list)) => self.one_of = Some(list.clone()),
            ("one_of", _) => return expected("a list, such as `[1, 10..=20]`"),
            ("len", _) => self.len = Some(value),
            ("max_len", _) => self.max_len = Some(value),
            ("range", _) => self.range = Some(value),
            ("filter", _) => self.filter = Some(value),
            _ => {
                self.may_refuse = name == "try_with";
                self.with = Some(value);
            }
        }
        Ok(())
    }
}
