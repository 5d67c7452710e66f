//! Errors in the shape of rustc's: what failed, where, on which input, and what next.
//!
//! annotate-snippets would lay these out, but every package that uses symx would then have to build
//! it and unicode-width, to quote one line of source.

use super::terminal::{Palette, Style, tame};
use crate::outcome::{FailureKind, Witness};
use crate::report::{Finding, Report, word};

/// A longer line is generated code, and quoting it helps nobody.
const MAX_SOURCE_LINE: usize = 400;
/// How many characters of an input are shown.
const MAX_LITERAL: usize = 2000;

struct Diagnostic {
    text: String,
    /// As wide as the line number.
    margin: String,
    palette: Palette,
}

/// Splits `file:line` or `file:line:column`.
fn split_location(location: &str) -> Option<(&str, usize, Option<usize>)> {
    let number_after =
        |text| str::rsplit_once(text, ':').and_then(|(a, b)| Some((a, b.parse().ok()?)));
    let (rest, last) = number_after(location)?;
    Some(number_after(rest).map_or((rest, last, None), |(file, line)| (file, line, Some(last))))
}

impl Diagnostic {
    fn new(
        report: &Report,
        title: &str,
        message: &str,
        at: Option<&str>,
        palette: Palette,
    ) -> Self {
        let message = tame(message.trim_end());
        let (first, rest) = message.split_once('\n').unwrap_or((&message, ""));
        let headline = palette.paint(Style::Strong, &format!(": {first}"));
        let mut text = format!("{}{headline}\n", palette.paint(Style::Bad, title));
        text.extend(rest.lines().map(|line| format!("    {line}\n")));
        let digits = at.and_then(split_location).map_or(1, |(_, line, _)| line.to_string().len());
        let mut diagnostic = Self { text, margin: " ".repeat(digits), palette };
        if let Some(location) = at {
            diagnostic.gutter(&format!("{}-->", diagnostic.margin), &tame(location));
            diagnostic.quote_source(report, location);
        }
        diagnostic
    }

    fn gutter(&mut self, gutter: &str, text: &str) {
        let line = format!("{} {text}", self.palette.paint(Style::Gutter, gutter));
        self.text += line.trim_end();
        self.text.push('\n');
    }

    fn quote_source(&mut self, report: &Report, location: &str) -> Option<()> {
        let (file, number, column) = split_location(location)?;
        let source = std::fs::read_to_string(report.id.find_source(file)?).ok()?;
        let line = source.lines().nth(number.checked_sub(1)?)?;
        if line.len() > MAX_SOURCE_LINE {
            return None;
        }
        let shown = |text: &str| tame(text).replace('\t', "    ");
        let bar = format!("{} |", self.margin);
        self.gutter(&bar, "");
        self.gutter(&format!("{number} |"), &shown(line));
        let underline = column.filter(|&column| column > 0).map(|column| {
            let start = line.char_indices().nth(column - 1).map_or(line.len(), |(at, _)| at);
            let (before, after) = line.split_at(start);
            let carets = "^".repeat(expression_width(after));
            " ".repeat(shown(before).chars().count()) + &self.palette.paint(Style::Bad, &carets)
        });
        self.gutter(&bar, &underline.unwrap_or_default());
        Some(())
    }

    /// A labelled remark. Text of several lines goes below its label.
    fn note(&mut self, label: &str, text: &str) {
        let (label, text) = (self.palette.paint(Style::Strong, label), tame(text.trim_end()));
        let mut lines = text.split('\n');
        let first = lines.next().unwrap_or_default();
        self.gutter(&format!("{} =", self.margin), &format!("{label}: {first}"));
        for line in lines {
            self.text += format!("{}     {line}", self.margin).trim_end();
            self.text.push('\n');
        }
    }
}

/// A guess at how many characters the expression at the start of `text` has.
fn expression_width(text: &str) -> usize {
    let mut depth = 0;
    let end = text.find(|c| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        depth < 0 || depth == 0 && matches!(c, ';' | ',' | '{' | '}')
    });
    text[..end.unwrap_or(text.len())].trim_end().chars().count().max(1)
}

/// An error about the test as a whole.
pub fn plain(report: &Report, message: &str, help: &str, palette: Palette) -> String {
    let mut diagnostic =
        Diagnostic::new(report, "error", message, Some(&report.id.location), palette);
    if !help.is_empty() {
        diagnostic.note("help", help);
    }
    diagnostic.text + "\n"
}

/// The start of a very long literal. The saved case has all of it.
fn abridged(literal: &str) -> String {
    match literal.char_indices().nth(MAX_LITERAL) {
        Some((end, _)) => format!("{}… ({} more bytes)", &literal[..end], literal.len() - end),
        None => literal.to_owned(),
    }
}

/// An error about one failing input.
pub fn failure(report: &Report, found: &Finding, palette: Palette) -> String {
    let title = format!("error[{}]", word(&found.kind));
    let location = found.location.as_deref().unwrap_or(&report.id.location);
    let mut diagnostic = Diagnostic::new(report, &title, &found.message, Some(location), palette);
    for input in &found.inputs {
        diagnostic.note("input", &format!("{} = {}", input.name, abridged(&input.value)));
    }
    for (index, value) in found.any.iter().enumerate() {
        diagnostic.note("input", &format!("any #{} = {}", index + 1, abridged(value)));
    }
    for remark in &found.remarks {
        diagnostic.note("that is", &abridged(remark));
    }
    if let Some(schedule) = &found.schedule {
        diagnostic.note("schedule", &format!("\n{}", super::story(schedule).join("\n")));
    }
    let backtrace = found.backtrace.as_deref().and_then(super::backtrace::trim);
    for (label, text) in [("output", Some(&found.output)), ("backtrace", backtrace.as_ref())] {
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            diagnostic.note(label, &format!("\n{text}"));
        }
    }
    if found.kind == FailureKind::Uncovered {
        diagnostic.note("note", "every input within the bounds was tried");
    } else if found.confirmed_by == Witness::Engine {
        diagnostic.note("note", "confirmed by running this input in the engine, with checks on");
    }
    match (&found.saved_case, &found.regression, &found.unsaved) {
        (Some(case), Some(file), _) => {
            diagnostic.note("note", &format!("this is the saved case `{case}` in {file}"));
        }
        (None, Some(file), _) => {
            diagnostic.note("saved", file);
            diagnostic.note("help", "commit that file: `cargo test` runs it from now on");
        }
        (_, None, Some((why, test))) => {
            diagnostic.note("not saved", why);
            let file = report.id.regression_file();
            if !test.is_empty() {
                diagnostic.note("help", &format!("to keep this input, add to {file}:\n{test}"));
            }
        }
        (_, None, None) => {}
    }
    diagnostic.text + "\n"
}
