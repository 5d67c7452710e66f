//! Rejects the bounds that can be seen to be wrong without knowing any types or constants.
//! The runtime checks the rest before a test is explored.

use super::Bounds;
use crate::syntax::{integer, text, ungrouped};
use syn::{Error, Expr, RangeLimits, Result, Type};

/// The same limit as the runtime's.
const MAX_LEN: i128 = 1 << 20;

/// Whether `name` is a primitive type that holds no collection.
pub fn is_scalar(name: &str) -> bool {
    let width = name.strip_prefix(['u', 'i', 'f']).unwrap_or_default();
    matches!(name, "bool" | "char") || matches!(width, "8" | "16" | "32" | "64" | "128" | "size")
}

impl Bounds {
    /// Checks the bounds, and that they suit `ty` if that is known.
    pub fn validate(&self, ty: Option<&Type>) -> Result<()> {
        if let (Some(range), Some(_)) = (&self.range, &self.each) {
            let message =
                "`range` is for a number and `each` for a collection; move it into `each(..)`";
            return Err(Error::new_spanned(range, message));
        }
        if let Some(seeds) = &self.seeds {
            return Err(Error::new(seeds.span(), "`seeds` goes on a test's parameter itself"));
        }
        self.refuse_conflicts()?;
        for entry in self.one_of.iter().flat_map(|list| &list.elems) {
            ends(entry)?;
        }
        if let Some(range) = &self.range {
            if let Expr::Lit(_) = ungrouped(range) {
                return Err(Error::new_spanned(range, "expected a range, such as `1..=12`"));
            }
            ends(range)?;
        }
        for function in self.filter.iter().chain(&self.with) {
            if let Expr::Lit(_) = ungrouped(function) {
                let message = "expected a function or a closure, without quotes";
                return Err(Error::new_spanned(function, message));
            }
        }
        self.validate_lengths(ty.filter(|_| self.with.is_none() && self.arbitrary.is_none()))?;
        self.each.as_ref().map_or(Ok(()), |(_, each)| each.validate(None))
    }

    fn refuse_conflicts(&self) -> Result<()> {
        const LENGTHS: [&str; 2] = ["len", "max_len"];
        const FUNCTIONS: [&str; 2] = ["with", "try_with"];
        let allows = |first: &str, second: &str| match first {
            "skip" => false,
            "arbitrary" => second == "filter" || LENGTHS.contains(&second),
            "one_of" => second == "filter" || FUNCTIONS.contains(&second),
            "regex" => !matches!(second, "range" | "each"),
            "with" => second != "try_with",
            _ => true,
        };
        for (index, (name, span)) in self.given.iter().enumerate() {
            let mut earlier = self.given[..index].iter().map(|(earlier, _)| earlier);
            if let Some(other) = earlier.find(|it| !allows(it, name) || !allows(name, it)) {
                return Err(Error::new(*span, format!("`{name}` does not go with `{other}`")));
            }
        }
        Ok(())
    }

    fn validate_lengths(&self, ty: Option<&Type>) -> Result<()> {
        for len in self.len.iter().chain(&self.max_len) {
            if let Some(name) = ty.map(|ty| text(ty, None)).filter(|name| is_scalar(name)) {
                let message = format!("`{name}` has no length; bound its value with `range = ..`");
                return Err(Error::new_spanned(len, message));
            }
            let (low, high) = ends(len)?;
            if low.into_iter().chain(high).any(|end| !(0..=MAX_LEN).contains(&end)) {
                return Err(Error::new_spanned(len, format!("a length must be 0 to {MAX_LEN}")));
            }
        }
        if let Some(range @ Expr::Range(_)) = self.max_len.as_ref().map(ungrouped) {
            return Err(Error::new_spanned(
                range,
                "`max_len` takes a number; a range goes in `len`",
            ));
        }
        Ok(())
    }
}

/// The first and last value of a range or of a single number, where they are integer literals.
fn ends(expression: &Expr) -> Result<(Option<i128>, Option<i128>)> {
    let Expr::Range(range) = ungrouped(expression) else {
        return Ok((integer(expression), integer(expression)));
    };
    let excluded = i128::from(matches!(range.limits, RangeLimits::HalfOpen(_)));
    let low = range.start.as_deref().and_then(integer);
    let high = range.end.as_deref().and_then(integer).map(|end| end.saturating_sub(excluded));
    match low.zip(high) {
        Some((low, high)) if low > high => Err(Error::new_spanned(range, "this range is empty")),
        _ => Ok((low, high)),
    }
}
