//! What the terminal can show, and writing to it past the test harness's capture.
//!
//! Colour is decided here, and not by a stream of anstream's: most text goes into libtest's capture
//! or a panic's payload, and it follows libtest's `--color` and cargo's variable.

use anstyle::{AnsiColor, Color};
use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

/// A role that text has in a diagnostic.
#[derive(Clone, Copy)]
pub enum Style {
    Bad,
    Caution,
    Good,
    Gutter,
    Strong,
}

/// Whether text is coloured.
#[derive(Clone, Copy)]
pub struct Palette(pub bool);

impl Palette {
    /// Follows `--color`, then `NO_COLOR` and `CARGO_TERM_COLOR`, then whether this is a terminal.
    pub fn detect() -> Self {
        static COLORED: LazyLock<bool> = LazyLock::new(|| {
            let arguments: Vec<_> = env::args_os().map(|word| word.display().to_string()).collect();
            let flag = arguments.iter().enumerate().find_map(|(at, word)| match word.as_str() {
                "--color" => arguments.get(at + 1).cloned(),
                _ => word.strip_prefix("--color=").map(String::from),
            });
            let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
            let choice = flag
                .filter(|flag| flag != "auto")
                .or(refused.then(|| "never".into()))
                .or_else(|| env::var("CARGO_TERM_COLOR").ok());
            match choice.as_deref() {
                Some("always") => true,
                Some("never") => false,
                _ => is_interactive(),
            }
        });
        Self(*COLORED)
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        let colour = match style {
            Style::Bad => Some(AnsiColor::Red),
            Style::Caution => Some(AnsiColor::Yellow),
            Style::Good => Some(AnsiColor::Green),
            Style::Gutter => Some(AnsiColor::Blue),
            Style::Strong => None,
        };
        let style = anstyle::Style::new().bold().fg_color(colour.map(Color::Ansi));
        if self.0 { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// Whether a person is watching, as opposed to a log.
pub fn is_interactive() -> bool {
    io::stdout().is_terminal()
        && io::stderr().is_terminal()
        && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Writes to standard error even while the harness captures output.
pub fn show(text: &str) {
    // With nowhere to write, there is nowhere to complain either.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Escapes control characters, so that a test's text cannot drive the terminal.
pub fn tame(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// The same as [`tame`], and escapes line breaks too.
pub fn one_line(text: &str) -> String {
    escape(text, &[])
}

fn escape(text: &str, allowed: &[char]) -> String {
    let mut tamed = String::with_capacity(text.len());
    for c in text.chars() {
        // rustc rejects comments that hold the characters which reorder text.
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders) && !allowed.contains(&c) {
            tamed.extend(c.escape_default());
        } else {
            tamed.push(c);
        }
    }
    tamed
}
