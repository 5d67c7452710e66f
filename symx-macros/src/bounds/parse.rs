//! Reads `#[symx(..)]`.

use super::Bounds;
use crate::syntax::{text, unknown};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Result, Token};

const NAMES: &[&str] = &["max_len", "len", "range", "each", "filter", "with"];

impl Bounds {
    /// Gathers the bounds in all of the `symx` attributes.
    pub fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut bounds = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("symx")) {
            attribute.parse_nested_meta(|meta| bounds.add(&meta))?;
        }
        Ok(bounds)
    }

    fn add(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let name = text(&meta.path, None);
        let error = |message: String| Err(syn::Error::new(meta.path.span(), message));
        let slot = match name.as_str() {
            "len" => &mut self.len,
            "max_len" => &mut self.max_len,
            "range" => &mut self.range,
            "filter" => &mut self.filter,
            "with" => &mut self.with,
            "each" if meta.input.peek(syn::token::Paren) => {
                let (_, each) = self.each.get_or_insert_with(|| (meta.path.span(), Box::default()));
                return meta.parse_nested_meta(|meta| each.add(&meta));
            }
            "each" => return error("`each` takes bounds, as in `each(max_len = 4)`".into()),
            "max_depth" => return error("`max_depth` goes on the recursive type itself".into()),
            _ => return Err(unknown(meta.path.span(), "bound", &name, NAMES)),
        };
        if slot.is_some() {
            return error(format!("`{name}` is given twice"));
        }
        if !meta.input.peek(Token![=]) {
            return error(format!("`{name}` needs a value: `{name} = ..`"));
        }
        *slot = Some(meta.value()?.parse()?);
        Ok(())
    }
}
