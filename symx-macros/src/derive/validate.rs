//! Rejects the types that have no values to draw, and bad bounds.

use super::Input;
use crate::syntax::integer;
use syn::{Error, Result};

/// The greatest `max_depth`. Deeper values could overflow the stack while they are drawn or read.
pub const DEPTH_LIMIT: usize = 64;

pub fn depth_message() -> String {
    format!("`max_depth` must be 0 to {DEPTH_LIMIT}")
}

pub fn input(input: &Input) -> Result<()> {
    if input.variants.is_empty() {
        let message = "an enum with no variants has no values to test";
        return Err(Error::new_spanned(&input.item.ident, message));
    }
    if let Some(depth) = &input.max_depth
        && integer(depth).is_some_and(|depth| !(0..=DEPTH_LIMIT as i128).contains(&depth))
    {
        return Err(Error::new_spanned(depth, depth_message()));
    }
    let mut fields = input.variants.iter().flat_map(|variant| &variant.fields);
    fields.try_for_each(|field| field.bounds.validate(Some(field.ty)))
}
