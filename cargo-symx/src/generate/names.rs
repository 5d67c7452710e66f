//! Names a case after its values: `("-0", None)` is `minus_0_none`.

use symx_report::outcome::Case;

/// Words stop being added at this length.
const ENOUGH: usize = 32;
/// Words that come from how a literal is spelled, and say nothing about its value.
const NOISE: &[&str] = &[
    "arc", "b", "box", "chars", "collect", "from", "into", "new", "rc", "std", "string", "to",
    "unwrap", "vec",
];

fn punctuation(c: char) -> Option<&'static str> {
    Some(match c {
        ' ' => "space",
        '+' => "plus",
        '-' => "minus",
        '.' => "dot",
        ',' => "comma",
        ':' => "colon",
        ';' => "semicolon",
        '/' => "slash",
        '=' => "equals",
        '*' => "star",
        '#' => "hash",
        '%' => "percent",
        '@' => "at",
        '\\' => "escape",
        '(' | '[' | '{' | '<' => "open",
        ')' | ']' | '}' | '>' => "close",
        _ if !c.is_ascii() => "unicode",
        _ => return None,
    })
}

fn words(literal: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut rest, mut in_text) = (literal, false);
    while let Some(c) = rest.chars().next() {
        let run = rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len());
        let mut used = run.max(c.len_utf8());
        if run > 0 {
            let word = rest[..run].to_lowercase();
            words.extend((in_text || !NOISE.contains(&&*word)).then_some(word));
        } else if !in_text && (rest.starts_with("\"\"") || rest.starts_with("[]")) {
            words.push("empty".into());
            used = 2;
        } else if c == '"' || c == '\'' && (!in_text || literal.starts_with('\'')) {
            in_text = !in_text;
        } else if in_text || c == '-' {
            words.extend(punctuation(c).map(String::from));
            used += usize::from(rest.starts_with("\\\"") || rest.starts_with("\\\\"));
        }
        rest = &rest[used..];
    }
    words
}

/// A few words in snake case.
pub fn describe(case: &Case) -> String {
    let literals = case.inputs.iter().map(|input| &input.value).chain(&case.any);
    let mut name = String::new();
    for word in literals.flat_map(|literal| words(literal)) {
        if name.len() >= ENOUGH {
            break;
        }
        name += &format!("_{:.ENOUGH$}", word);
    }
    name.strip_prefix('_').unwrap_or("case").to_owned()
}
