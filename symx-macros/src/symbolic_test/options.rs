//! The attribute's options. The harness parses their values again, along with the environment's.

use crate::syntax::{text, unknown};
use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Lit, Result};

enum Kind {
    Flag,
    /// A number, with or without one of some units, and an example.
    Amount(&'static str, &'static str),
    Word(&'static [&'static str]),
}

const TIME_UNITS: &str = "ms msec millis millisecond milliseconds s sec secs second \
                          seconds m min mins minute minutes h hr hrs hour hours d day days";
const SIZE_UNITS: &str = "b bytes k ki kb kib m mi mb mib g gi gb gib t ti tb tib";

const OPTIONS: &[(&str, Kind)] = &[
    ("timeout", Kind::Amount(TIME_UNITS, r#"a duration, such as "30s" or "2 min""#)),
    ("max_steps", Kind::Amount("k m g", "a number, such as 1_000_000")),
    ("max_memory", Kind::Amount(SIZE_UNITS, r#"a size, such as "512MiB""#)),
    ("max_failures", Kind::Amount("", "a number, such as 5")),
    ("max_len", Kind::Amount("", "a number, such as 16")),
    ("merge", Kind::Word(&["auto", "off", "prune", "static", "dynamic", "always"])),
    (
        "search",
        Kind::Word(&[
            "auto",
            "dfs",
            "bfs",
            "random-path",
            "coverage",
            "cupa",
            "cupa-coverage",
            "concolic",
        ]),
    ),
    ("ffi", Kind::Word(&["concretize", "symbolic", "unconstrained"])),
    ("exit", Kind::Word(&["fail", "allow-zero", "allow"])),
    ("clock", Kind::Word(&["fixed", "any"])),
    ("random", Kind::Word(&["fixed", "any"])),
    ("checks", Kind::Word(&["all", "basic"])),
    ("leaks", Kind::Word(&["report", "fail", "ignore"])),
    ("schedules", Kind::Word(&["auto", "one", "all"])),
    ("max_preemptions", Kind::Amount("", "a number, such as 2")),
    ("max_run_time", Kind::Amount(TIME_UNITS, r#"a duration, such as "100ms""#)),
    ("max_allocation", Kind::Amount(SIZE_UNITS, r#"a size, such as "16MiB""#)),
    ("exhaustive", Kind::Flag),
    ("should_fail", Kind::Flag),
];

/// Each option's name and value.
pub fn parse(tokens: TokenStream) -> Result<Vec<(String, String)>> {
    let mut options: Vec<(String, String)> = Vec::new();
    let parser = syn::meta::parser(|meta| {
        let name = text(&meta.path, None);
        let Some((_, kind)) = OPTIONS.iter().find(|(known, _)| *known == name) else {
            let names: Vec<_> = OPTIONS.iter().map(|(name, _)| *name).collect();
            return Err(unknown(meta.path.span(), "option", &name, &names));
        };
        if options.iter().any(|(earlier, _)| *earlier == name) {
            return Err(Error::new(meta.path.span(), format!("`{name}` is given twice")));
        }
        let value = value(&meta, &name, kind)?;
        options.push((name, value));
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok(options)
}

fn value(meta: &ParseNestedMeta, name: &str, kind: &Kind) -> Result<String> {
    if !meta.input.peek(syn::Token![=]) {
        return match kind {
            Kind::Flag => Ok("true".to_owned()),
            _ => {
                Err(Error::new(meta.path.span(), format!("`{name}` needs a value: `{name} = ..`")))
            }
        };
    }
    let literal: Lit = meta.value()?.parse().map_err(|error| {
        Error::new(error.span(), format!("`{name}` takes a literal; put words in quotes"))
    })?;
    let value = match &literal {
        Lit::Str(text) => text.value().trim().to_owned(),
        Lit::Int(number) => number.base10_digits().to_owned() + unit(number.suffix()),
        Lit::Float(number) => number.base10_digits().to_owned() + unit(number.suffix()),
        other => text(other, None),
    };
    let word = value.to_lowercase().replace('_', "-");
    let expected = |what| Err(Error::new(literal.span(), format!("`{name}` takes {what}")));
    match kind {
        Kind::Flag if matches!(word.as_str(), "true" | "false") => Ok(word),
        Kind::Flag => expected("`true` or `false`, or no value"),
        Kind::Word(words) if words.contains(&word.as_str()) => Ok(word),
        Kind::Word(words) => {
            Err(unknown(literal.span(), &format!("`{name}` value"), &value, words))
        }
        Kind::Amount(..)
            if matches!(
                (name, &*word),
                ("max_failures", "auto")
                    | ("max_steps" | "max_preemptions" | "max_run_time" | "max_allocation", "none")
            ) =>
        {
            Ok(word)
        }
        Kind::Amount(units, _) if is_amount(&value.to_lowercase(), units) => Ok(value),
        Kind::Amount(_, example) => expected(example),
    }
}

/// A literal's suffix, unless it only names a type.
fn unit(suffix: &str) -> &str {
    if crate::bounds::is_scalar(suffix) { "" } else { suffix }
}

/// Whether the text starts with a number, and every word in it is one of `units`.
fn is_amount(text: &str, units: &str) -> bool {
    let in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | '_' | ',' | ' ');
    let is_unit =
        |word: &str| word.is_empty() || word == "e" || units.split(' ').any(|unit| unit == word);
    text.starts_with(|c: char| c.is_ascii_digit() || c == '.') && text.split(in_number).all(is_unit)
}
