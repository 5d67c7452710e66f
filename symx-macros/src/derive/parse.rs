//! Takes a struct or an enum apart.

use super::{Field, Input, Variant};
use crate::bounds::Bounds;
use syn::{Data, DeriveInput, Error, Expr, Fields, Ident, Result};

pub fn input(item: &DeriveInput) -> Result<Input<'_>> {
    let (max_depth, bounds) = on_type(item)?;
    let (mut variants, mut skipped) = (Vec::new(), Vec::new());
    match &item.data {
        Data::Struct(data) => variants.push(variant(None, &data.fields)?),
        Data::Enum(data) => {
            for found in &data.variants {
                let bounds = Bounds::parse(&found.attrs)?;
                if let Some(span) = bounds.first_besides("skip") {
                    let message = "a variant takes only `skip`; bounds go on its fields";
                    return Err(Error::new(span, message));
                } else if bounds.is_skipped() {
                    skipped.push(&found.ident);
                } else {
                    variants.push(variant(Some(&found.ident), &found.fields)?);
                }
            }
        }
        Data::Union(_) if bounds.has_with() => {}
        Data::Union(data) => {
            let message = "a union cannot be `Symbolic`; build it with `#[symx(with = function)]`";
            return Err(Error::new_spanned(data.union_token, message));
        }
    }
    Ok(Input { item, max_depth, bounds, variants, skipped })
}

fn on_type(item: &DeriveInput) -> Result<(Option<Expr>, Bounds)> {
    let (mut depth, mut bounds) = (None, Bounds::default());
    for attribute in item.attrs.iter().filter(|attribute| attribute.path().is_ident("symx")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("max_depth") {
                return bounds.add(&meta);
            }
            match depth.replace(meta.value()?.parse()?) {
                Some(_) => Err(Error::new_spanned(&meta.path, "`max_depth` is given twice")),
                None => Ok(()),
            }
        })?;
    }
    Ok((depth, bounds))
}

fn variant<'a>(name: Option<&'a Ident>, written: &'a Fields) -> Result<Variant<'a>> {
    let fields = written.iter().zip(written.members()).map(|(field, member)| {
        Ok(Field { member, ty: &field.ty, bounds: Bounds::parse(&field.attrs)? })
    });
    Ok(Variant { name, written, fields: fields.collect::<Result<_>>()? })
}
