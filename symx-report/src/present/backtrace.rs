//! Cuts a backtrace down to the calls between the test and its failure.

/// What `#[symbolic_test]` puts before the name of the function that holds the test's body.
const BODY_PREFIX: &str = "__symx_";
/// The functions that report a panic, which are the innermost frames.
const MACHINERY: &[&str] = &["symx::", "std::panic", "std::sys::", "core::panicking::", "__rust"];

/// Takes text in the style of std's backtraces. Gives none if only the test's own frame is left,
/// as the failure's location says the same.
pub fn trim(backtrace: &str) -> Option<String> {
    let mut frames: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in backtrace.lines().map(str::trim) {
        match line.split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok()) {
            Some((_, name)) => frames.push((name, Vec::new())),
            None => frames.last_mut().into_iter().for_each(|(_, places)| places.push(line)),
        }
    }
    if let Some(body) = frames.iter().rposition(|(name, _)| name.contains(BODY_PREFIX)) {
        frames.truncate(body + 1);
    }
    let is_machinery = |name: &str| MACHINERY.iter().any(|prefix| name.starts_with(prefix));
    let first = frames.iter().position(|(name, _)| name.contains("rust_begin_unwind")).unwrap_or(0);
    let mut text = String::new();
    let shown: Vec<_> = frames[first..].iter().skip_while(|(name, _)| is_machinery(name)).collect();
    for (number, (name, places)) in shown.iter().enumerate() {
        text += &format!("{number:2}: {}\n", name.replace(BODY_PREFIX, ""));
        text.extend(places.iter().map(|place| format!("      {place}\n")));
    }
    (shown.len() > 1).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::trim;

    #[test]
    fn only_the_calls_from_the_test_to_the_failure_are_left() {
        let above = "0: symx::hook\n1: <Box<F> as Fn>::call\n2: __rustc::rust_begin_unwind\n\
                     3: core::panicking::panic\n";
        let (inner, below) =
            ("4: a::parse\n at a.rs:1:2\n", "5: a::__symx_t\n6: a::__SYMX_t::run\n");
        let trimmed = trim(&format!("{above}{inner}{below}"));
        assert_eq!(trimmed.unwrap(), " 0: a::parse\n      at a.rs:1:2\n 1: a::t\n");
        assert_eq!(trim(&format!("{above}{below}")), None);
        assert_eq!(trim(""), None);
    }
}
