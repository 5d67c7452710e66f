//! Takes a struct or an enum apart.

use super::{Field, Input, Variant};
use crate::bounds::Bounds;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Fields, Ident, Result};

pub fn input(item: &DeriveInput) -> Result<Input<'_>> {
    let max_depth = max_depth(&item.attrs)?;
    let variants = match &item.data {
        Data::Struct(data) => vec![variant(None, &data.fields)?],
        Data::Enum(data) => data.variants.iter().map(enum_variant).collect::<Result<_>>()?,
        Data::Union(data) => {
            let message = "a union cannot be `Symbolic`; build it with `#[symx(with = function)]`";
            return Err(Error::new_spanned(data.union_token, message));
        }
    };
    Ok(Input { item, max_depth, variants })
}

fn own(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("symx"))
}

fn max_depth(attributes: &[Attribute]) -> Result<Option<Expr>> {
    let mut depth = None;
    for attribute in own(attributes) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("max_depth") {
                let message = "a type takes only `max_depth`; other bounds go on fields";
                return Err(Error::new_spanned(&meta.path, message));
            }
            match depth.replace(meta.value()?.parse()?) {
                Some(_) => Err(Error::new_spanned(&meta.path, "`max_depth` is given twice")),
                None => Ok(()),
            }
        })?;
    }
    Ok(depth)
}

fn enum_variant(found: &syn::Variant) -> Result<Variant<'_>> {
    match own(&found.attrs).next() {
        Some(attribute) => Err(Error::new_spanned(attribute, "bounds go on the variant's fields")),
        None => variant(Some(&found.ident), &found.fields),
    }
}

fn variant<'a>(name: Option<&'a Ident>, written: &'a Fields) -> Result<Variant<'a>> {
    let fields = written.iter().zip(written.members()).map(|(field, member)| {
        Ok(Field { member, ty: &field.ty, bounds: Bounds::parse(&field.attrs)? })
    });
    Ok(Variant { name, written, fields: fields.collect::<Result<_>>()? })
}
