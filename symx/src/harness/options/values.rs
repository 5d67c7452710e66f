//! Reads option values in the spellings that people write. Each error says what was expected.
//!
//! The crates for this would be linked into the user's tests, and change type inference there:
//! humantime has `From` impls for `Duration` and `SystemTime`, parse-size one for `IntErrorKind`,
//! and bytesize has operators for integers.

use crate::config::Shard;
use std::time::Duration;
use symx_runtime::guest::MAX_LEN;

/// The longest timeout. It keeps deadline arithmetic far from overflow.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// A value, or what was expected in its place.
pub type Parsed<T> = Result<T, String>;

/// Folds case and the separators of a name, so that `Random_Path` matches `random-path`.
pub fn normalize(text: &str) -> String {
    text.trim().to_lowercase().replace(['_', ' '], "-")
}

/// One of the named `choices`.
pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let wanted = normalize(text).replace('-', "");
    let found = choices.iter().find(|(name, _)| name.replace('-', "") == wanted);
    found
        .map(|&(_, value)| value)
        .ok_or_else(|| format!("one of {}", list(choices.iter().map(|(name, _)| *name))))
}

/// Names in backquotes, with commas between them.
pub fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// On or off.
pub fn switch(text: &str) -> Parsed<bool> {
    match normalize(text).as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("one of `true`, `false`, `on`, `off`, `yes`, `no`, `1`, `0`".into()),
    }
}

/// Splits `12.5 MiB ..` into the number, its unit in lower case, and the rest.
fn quantity(text: &str) -> Option<(f64, String, &str)> {
    let text = text.trim_start();
    let bytes = text.as_bytes();
    let is_exponent = |at: usize| {
        matches!(bytes[at], b'e' | b'E') && bytes.get(at + 1).is_some_and(u8::is_ascii_digit)
    };
    let in_number = |&at: &usize| matches!(bytes[at], b'0'..=b'9' | b'.' | b'_') || is_exponent(at);
    let (number, rest) = text.split_at((0..bytes.len()).take_while(in_number).count());
    let rest = rest.trim_start();
    let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
    Some((number.replace('_', "").parse().ok()?, unit.to_lowercase(), rest.trim()))
}

/// A duration such as `30`, `1.5s`, `2 min` or `1h 30m`. A bare number counts seconds.
pub fn duration(text: &str) -> Parsed<Duration> {
    let expected = || "a duration above zero and at most a year, such as `30s` or `2 min`".into();
    let (mut rest, mut seconds) = (text.trim(), 0.0);
    while !rest.is_empty() {
        let (number, unit, after) = quantity(rest).ok_or_else(expected)?;
        let scale = match unit.as_str() {
            "" if rest == text.trim() && after.is_empty() => 1.0,
            "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86400.0,
            _ => return Err(expected()),
        };
        seconds += number * scale;
        rest = after;
    }
    let total = Duration::try_from_secs_f64(seconds).ok();
    total.filter(|total| !total.is_zero() && *total <= MAX_TIMEOUT).ok_or_else(expected)
}

fn whole(number: f64) -> Option<u64> {
    (number >= 1.0 && number < u64::MAX as f64).then_some(number.round() as u64)
}

/// A number of bytes such as `2GiB`, `500 MB` or `1g`.
pub fn size(text: &str) -> Parsed<u64> {
    let bytes = quantity(text).and_then(|(number, unit, rest)| {
        let scale: u64 = match unit.as_str() {
            "" | "b" | "bytes" => 1,
            "k" | "ki" | "kib" => 1 << 10,
            "m" | "mi" | "mib" => 1 << 20,
            "g" | "gi" | "gib" => 1 << 30,
            "t" | "ti" | "tib" => 1 << 40,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "tb" => 1_000_000_000_000,
            _ => return None,
        };
        whole(number * scale as f64).filter(|_| rest.is_empty())
    });
    bytes.ok_or_else(|| "a size above zero, such as `512MiB` or `2 GB`".into())
}

/// Whether `text` is a bare number that is too small to be meant as bytes.
pub fn size_lacks_unit(text: &str) -> bool {
    // The engine's process is about this large before it explores anything.
    const LEAST_USEFUL: f64 = (16 << 20) as f64;
    quantity(text).is_some_and(|(number, unit, _)| unit.is_empty() && number < LEAST_USEFUL)
}

/// A budget such as `1_000_000`, `1e6` or `10M`, or `none`.
pub fn budget(text: &str) -> Parsed<Option<u64>> {
    if matches!(normalize(text).as_str(), "none" | "off" | "unlimited") {
        return Ok(None);
    }
    let count = quantity(text).and_then(|(number, unit, rest)| {
        let scale = match unit.as_str() {
            "" if number.fract() == 0.0 => 1.0,
            "k" => 1e3,
            "m" => 1e6,
            "g" => 1e9,
            _ => return None,
        };
        whole(number * scale).filter(|_| rest.is_empty())
    });
    count
        .map(Some)
        .ok_or_else(|| "a count above zero, such as `500_000` or `10M`, or `none`".into())
}

/// A whole number from 1 to `most`.
pub fn count(text: &str, most: usize) -> Parsed<usize> {
    let number = text.trim().replace('_', "").parse().ok();
    number.filter(|n| (1..=most).contains(n)).ok_or_else(|| format!("a number from 1 to {most}"))
}

/// The length of a collection.
pub fn length(text: &str) -> Parsed<usize> {
    let number = text.trim().replace('_', "").parse().ok();
    number.filter(|&n| n <= MAX_LEN).ok_or_else(|| format!("a number from 0 to {MAX_LEN}"))
}

/// The same, or `none`.
pub fn bound(text: &str) -> Parsed<Option<usize>> {
    match normalize(text).as_str() {
        "none" => Ok(None),
        _ => length(text).map(Some).map_err(|expected| expected + ", or `none`"),
    }
}

/// A 64-bit number, decimal or hexadecimal.
pub fn seed(text: &str) -> Parsed<u64> {
    let digits = text.trim().to_lowercase().replace('_', "");
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    number.map_err(|_| "a 64-bit number, such as `42` or `0x2a`".into())
}

/// `i/n`, counting from 1.
pub fn shard(text: &str) -> Parsed<Shard> {
    const MOST: usize = 4096;
    let parts = text.split_once('/').and_then(|(index, total)| {
        let total = count(total, MOST).ok()?;
        Some(Shard { index: count(index, total).ok()? as u32, count: total as u32 })
    });
    parts.ok_or_else(|| format!("`i/n` with 1 <= i <= n <= {MOST}, such as `2/4`"))
}
