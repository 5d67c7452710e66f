//! Parses TOML 1.1.
//!
//! The parser is toml-span. The `toml` crate would link winnow into the user's tests, where its
//! `AsRef` impls for `[u8]` and `str` change type inference. toml-span knows no dates or times,
//! which another tool's metadata may hold, so these are read as strings.

use std::borrow::Cow;
use std::ops::Range;
pub use toml_span::Value;
pub use toml_span::value::{Table, ValueInner};

/// Gives `read` the document in `text`.
pub fn parse<T>(text: &str, read: impl FnOnce(&Value) -> T) -> Result<T, String> {
    let mut text = Cow::from(text.strip_prefix('\u{feff}').unwrap_or(text));
    loop {
        let error = match toml_span::parse(&text) {
            Ok(document) => return Ok(read(&document)),
            Err(error) => error,
        };
        let Some(date) = date_at(text.as_bytes(), error.span.start) else {
            let line = 1 + text.bytes().take(error.span.start).filter(|&it| it == b'\n').count();
            return Err(format!("invalid TOML at line {line}: {error}"));
        };
        text.to_mut().insert(date.end, '"');
        text.to_mut().insert(date.start, '"');
    }
}

/// The unquoted date or time in whose first number, or just after which, the parser stopped.
fn date_at(text: &[u8], stop: usize) -> Option<Range<usize>> {
    let start = text.get(..stop)?.iter().rposition(|byte| !byte.is_ascii_digit())? + 1;
    let rest = &text[start..];
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if text[start - 1] == b'"' || !matches!((digits, rest.get(digits)?), (4, b'-') | (2, b':')) {
        return None;
    }
    let len = rest.iter().take_while(|byte| b"0123456789-+:.TtZz ".contains(byte)).count();
    Some(start..start + rest[..len].trim_ascii_end().len())
}
