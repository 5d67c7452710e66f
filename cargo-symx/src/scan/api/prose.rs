//! Reads from a function's documentation whether it may panic.

/// Words that deny a panic when they come just before it, as in "will never panic".
const DENIALS: [&str; 10] =
    ["never", "not", "no", "non", "without", "cannot", "t", "instead", "than", "avoid"];
/// How many words before "panic" are searched for a denial.
const REACH: usize = 2;

/// True for a `# Panics` section, and for a sentence such as "Panics if `n` is zero".
pub fn admits_panic(docs: &str) -> bool {
    let prose = docs.split("```").step_by(2).collect::<Vec<_>>().join(".").to_lowercase();
    let is_heading = |line: &str| line.trim_start().starts_with('#') && line.contains("panic");
    let admits = |clause: &str| {
        let words = clause.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<_> = words.collect();
        (0..words.len()).filter(|at| words[*at].starts_with("panic")).any(|at| {
            let is_denied =
                words[at.saturating_sub(REACH)..at].iter().any(|it| DENIALS.contains(it));
            !is_denied && words.get(at + 1) != Some(&"free")
        })
    };
    prose.lines().any(is_heading) || prose.split(['.', ',', ';']).any(admits)
}

#[test]
fn a_panic_is_admitted_by_a_section_or_a_sentence() {
    for docs in [
        "Is not slow\n# Panics\nIf empty.",
        "Panics if `n` is zero.",
        "If it is not, panics.",
        "This *will\npanic* on overflow.",
    ] {
        assert!(admits_panic(docs), "{docs}");
    }
    for docs in [
        "Adds.",
        "This never panics.",
        "Doesn't panic, and is panic-free.",
        "Gives `None` instead of panicking.",
        "```should_panic\n# panic!()\n```",
    ] {
        assert!(!admits_panic(docs), "{docs}");
    }
}
