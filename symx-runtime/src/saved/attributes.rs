//! What the attributes around a saved case ask for.
//!
//! The file is never compiled, so each attribute is applied here, has no effect on a run, or is
//! refused.

use crate::literal::path_text;
use std::env::consts;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Ident, LitBool, LitStr, Meta, Result, Token};

/// The first words of the attributes that do not change what a test does.
const INERT: &[&str] = &[
    "allow",
    "clippy",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "rustfmt",
    "track_caller",
    "warn",
];

/// The sum of the attributes on something and on all that encloses it.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// A `#[cfg]` is false.
    pub excluded: bool,
    pub ignored: bool,
}

impl Marks {
    /// Adds the attributes of a file, a module or a statement.
    pub fn within(self, attributes: &[Attribute]) -> Result<Self> {
        attributes.iter().try_fold(self, |marks, attribute| marks.add(&attribute.meta, false))
    }

    /// Adds the attributes of a function.
    pub fn within_function(self, attributes: &[Attribute]) -> Result<Self> {
        attributes.iter().try_fold(self, |marks, attribute| marks.add(&attribute.meta, true))
    }

    fn add(self, meta: &Meta, on_function: bool) -> Result<Self> {
        let name = path_text(meta.path());
        let problem = match name.as_str() {
            "cfg" => {
                let holds = meta.require_list()?.parse_args_with(only_condition)?;
                return Ok(Self { excluded: self.excluded || !holds, ..self });
            }
            "cfg_attr" => {
                return meta.require_list()?.parse_args_with(|input: ParseStream| {
                    self.add_conditional(input, on_function)
                });
            }
            "ignore" if on_function => return Ok(Self { ignored: true, ..self }),
            "ignore" => "`#[ignore]` belongs on a function".to_owned(),
            "should_panic" => {
                "`#[should_panic]` belongs on the symbolic test, not on a saved case".to_owned()
            }
            _ if is_inert(meta) => return Ok(self),
            _ => format!("saved cases are read, not compiled, so `#[{name}]` cannot be applied"),
        };
        Err(Error::new(meta.span(), problem))
    }

    /// Adds what is between the brackets of a `cfg_attr`.
    fn add_conditional(self, input: ParseStream, on_function: bool) -> Result<Self> {
        let holds = condition(input)?;
        input.parse::<Token![,]>()?;
        let attributes = Punctuated::<Meta, Token![,]>::parse_terminated(input)?;
        if attributes.iter().all(is_inert) || !holds? {
            return Ok(self);
        }
        attributes.iter().try_fold(self, |marks, meta| marks.add(meta, on_function))
    }
}

fn is_inert(meta: &Meta) -> bool {
    let words = &meta.path().segments;
    words.first().is_some_and(|first| INERT.iter().any(|name| first.ident == name))
        || words.last().is_some_and(|last| last.ident == "test")
}

fn only_condition(input: ParseStream) -> Result<bool> {
    let holds = condition(input)?;
    input.parse::<Option<Token![,]>>()?;
    holds
}

/// Evaluates a predicate of `cfg`. The inner error is for one that is well formed, but unknown.
fn condition(input: ParseStream) -> Result<Result<bool>> {
    if let Some(constant) = input.parse::<Option<LitBool>>()? {
        return Ok(Ok(constant.value));
    }
    let name: Ident = input.parse()?;
    if name == "all" || name == "any" || name == "not" {
        let inside;
        syn::parenthesized!(inside in input);
        let parts = inside.parse_terminated(condition, Token![,])?;
        if name == "not" && parts.len() != 1 {
            return Err(Error::new(name.span(), "`not` takes one condition"));
        }
        let parts: Result<Vec<bool>> = parts.into_iter().collect();
        return Ok(parts.map(|parts| match name.to_string().as_str() {
            "any" => parts.contains(&true),
            "all" => !parts.contains(&false),
            _ => parts == [false],
        }));
    }
    let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse::<LitStr>()).transpose()?;
    Ok(option(&name.to_string(), value.map(|text| text.value()).as_deref()).ok_or_else(|| {
        let message = format!(
            "saved cases are read, not compiled, so symx cannot tell whether this `{name}` \
             condition holds; use `#[ignore]` or a condition on the platform, or move the case \
             among your ordinary tests"
        );
        Error::new(name.span(), message)
    }))
}

/// Whether an option is set, if this crate is sure to be built with the same value as the test's.
fn option(name: &str, value: Option<&str>) -> Option<bool> {
    Some(match (name, value) {
        ("test", None) => true,
        ("unix", None) => cfg!(unix),
        ("windows", None) => cfg!(windows),
        ("miri", None) => cfg!(miri),
        ("target_os", Some(os)) => os == consts::OS,
        ("target_arch", Some(arch)) => arch == consts::ARCH,
        ("target_family", Some("unix")) => cfg!(unix),
        ("target_family", Some("windows")) => cfg!(windows),
        ("target_family", Some("wasm")) => cfg!(target_family = "wasm"),
        ("target_env", Some("gnu")) => cfg!(target_env = "gnu"),
        ("target_env", Some("msvc")) => cfg!(target_env = "msvc"),
        ("target_env", Some("musl")) => cfg!(target_env = "musl"),
        ("target_endian", Some("big")) => cfg!(target_endian = "big"),
        ("target_endian", Some("little")) => cfg!(target_endian = "little"),
        ("target_pointer_width", Some(bits)) => bits == usize::BITS.to_string(),
        _ => return None,
    })
}
