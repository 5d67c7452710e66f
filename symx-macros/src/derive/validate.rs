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
    let fields = || input.variants.iter().flat_map(|variant| &variant.fields);
    if input.bounds.has_with() {
        input.bounds.validate(None)?;
        let unused = fields().find_map(|field| field.bounds.first_besides(""));
        if let Some(span) = unused.or(input.skipped.first().map(|name| name.span())) {
            let message = "the type's constructor builds every value, so this has no effect";
            return Err(Error::new(span, message));
        }
    } else if let Some(span) = input.bounds.first_besides("") {
        let message = "a type takes `max_depth`, `with` or `try_with`; other bounds go on fields";
        return Err(Error::new(span, message));
    } else if input.variants.is_empty() {
        let message = match input.skipped[..] {
            [] => "an enum with no variants has no values to test",
            _ => "every variant is skipped, so there are no values to test",
        };
        return Err(Error::new_spanned(&input.item.ident, message));
    }
    if let Some(depth) = &input.max_depth
        && integer(depth).is_some_and(|depth| !(0..=DEPTH_LIMIT as i128).contains(&depth))
    {
        return Err(Error::new_spanned(depth, depth_message()));
    }
    fields().try_for_each(|field| field.bounds.validate(Some(field.ty)))
}
