//! The files of saved cases under `symx-regressions/`: reading them, and editing them.
//! Depend on `symx`, not on this crate.
//!
//! The harness and `cargo symx` share this. It is apart from symx-report because it parses Rust,
//! which the engine has no need to build.

#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::path::Path;
use symx_report::files::{self, Lock};
use symx_report::outcome::{Case, Failure, FailureKind, Witness};
use symx_report::present::{story, terminal::one_line, without_cargo_home};
use symx_report::report::{Identity, word};
use symx_runtime::saved::{self, SavedCase};

/// The comment above a case whose failure only the engine can show.
const IN_ENGINE: &str = "// symx: replay in the engine";
/// Far above any real file, and refused before it is parsed.
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_REMARK_CHARS: usize = 1000;

/// A case in a file.
#[derive(Clone)]
pub struct Saved {
    pub case: SavedCase,
    pub needs_engine: bool,
}

fn read_text(path: &Path) -> io::Result<String> {
    match std::fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(String::new())
        }
        Ok(file) if file.len() > MAX_FILE_BYTES => {
            Err(io::Error::other("it is larger than 16 MiB"))
        }
        _ => std::fs::read_to_string(path),
    }
}

/// The cases in the file at `path` that no `#[cfg]` leaves out: none if there is no such file.
pub fn read(path: &Path) -> Result<Vec<Saved>, String> {
    let text =
        read_text(path).map_err(|error| format!("could not read {}: {error}", path.display()))?;
    let mut cases = parse(path, &text)?;
    cases.retain(|saved| !saved.case.excluded);
    Ok(cases)
}

fn parse(path: &Path, text: &str) -> Result<Vec<Saved>, String> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let problem = |line: usize, message: &str| {
        format!(
            "{}:{line}: {message}\nfix or delete that file: symx leaves it as it is",
            path.display()
        )
    };
    let cases = saved::parse(text).map_err(|error| problem(error.line, &error.message))?;
    let mut names = std::collections::HashSet::new();
    if let Some(again) = cases.iter().find(|case| !case.excluded && !names.insert(&case.name)) {
        return Err(problem(again.line, &format!("two cases are named `{}`", again.name)));
    }
    let lines: Vec<_> = files::lines(text.trim_start_matches('\u{feff}')).map(str::trim).collect();
    let cases = cases.into_iter().map(|case| {
        let above = lines[..(case.line - 1).min(lines.len())].iter().rev();
        let mut heading = above.take_while(|line| line.is_empty() || line.starts_with(['/', '#']));
        let needs_engine = case.schedule.is_some() || heading.any(|line| *line == IN_ENGINE);
        Saved { needs_engine, case }
    });
    Ok(cases.collect())
}

/// A `#[test]` called `name` that calls `function` on `case`.
pub fn render(function: &str, name: &str, case: &Case) -> String {
    let inputs: Vec<_> = case.inputs.iter().map(|input| input.value.as_str()).collect();
    let mut call = saved::render_call(function, &inputs, &case.any, &case.observed);
    if let Some(schedule) = &case.schedule {
        call.insert_str(call.len() - ");".len(), &format!(", schedule = {:?}", schedule.turns));
    }
    let remark = |remark: &String| {
        let shown: String = remark.chars().take(MAX_REMARK_CHARS).collect();
        format!(
            "    // {}{}\n",
            one_line(&shown),
            if shown.len() < remark.len() { "…" } else { "" }
        )
    };
    let story = case.schedule.as_ref().map(story).unwrap_or_default();
    let remarks: String = case.remarks.iter().chain(&story).map(remark).collect();
    format!("#[test]\nfn {name}() {{\n{remarks}    {call}\n}}\n")
}

/// The test that keeps `failure`, with a name that `taken` does not claim.
pub fn render_failure(id: &Identity, failure: &Failure, taken: &dyn Fn(&str) -> bool) -> String {
    let summary: String =
        failure.message.lines().next().unwrap_or_default().chars().take(160).collect();
    let mut comment =
        format!("// {}", if summary.trim().is_empty() { word(&failure.kind) } else { summary });
    if let Some(location) = &failure.location {
        let has_column = location.rsplit(':').take(2).all(|part| part.parse::<u32>().is_ok());
        let line =
            location.rsplit_once(':').filter(|_| has_column).map_or(&**location, |(line, _)| line);
        comment += &format!(", {}", without_cargo_home(line));
    }
    let mut text = one_line(comment.trim_end()) + "\n";
    if failure.confirmed_by == Witness::Engine {
        text += &format!("{IN_ENGINE}\n");
    }
    let name = unique_name(&format!("{}_{}", id.function(), gist(failure)), taken);
    // What a failing run observed is the bug's doing, and must not outlive the fix.
    let case = Case { observed: Vec::new(), ..failure.case.clone() };
    text + &render(id.function(), &name, &case)
}

/// A few words of the message, as part of a function's name.
fn gist(failure: &Failure) -> String {
    const FILLER: &[&str] =
        &["a", "an", "attempt", "but", "called", "is", "left", "on", "right", "the", "to", "with"];
    let first_line = failure.message.lines().next().unwrap_or_default().to_lowercase();
    let words = first_line.split(|c: char| !c.is_ascii_alphabetic());
    let words = words.filter(|word| (2..16).contains(&word.len()) && !FILLER.contains(word));
    match words.take(4).collect::<Vec<_>>().join("_") {
        gist if failure.kind == FailureKind::Panic && !gist.is_empty() => gist,
        _ => word(&failure.kind).replace('-', "_"),
    }
}

/// `base` in snake case, with a number after it if that is needed to make it differ.
pub fn unique_name(base: &str, taken: &dyn Fn(&str) -> bool) -> String {
    let words: Vec<_> = base.split('_').filter(|word| !word.is_empty()).collect();
    let base = words.join("_").to_lowercase();
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    std::iter::once(base.clone()).chain(numbered).find(|name| !taken(name)).unwrap_or(base)
}

/// Adds `failure` to the test's file, unless its input is already there.
pub fn save(id: &Identity, failure: &Failure) -> Result<(), String> {
    let path = id.root.join(id.regression_file());
    let unwritable = |error| format!("could not write {}: {error}", path.display());
    let lock = Lock::acquire(&path).map_err(unwritable)?;
    let mut text = read_text(&path).map_err(unwritable)?;
    let earlier = parse(&path, &text)?;
    let test = render_failure(id, failure, &|name| earlier.iter().any(|old| old.case.name == name));
    let new =
        parse(&path, &test).map_err(|_| "this input has no literal that symx can read back")?;
    let repeats = |new: &Saved| {
        let as_strict = |old: &&Saved| {
            !old.case.excluded
                && (old.needs_engine || !new.needs_engine)
                && (new.case.schedule.is_none() || old.case.schedule == new.case.schedule)
        };
        earlier.iter().filter(as_strict).any(|old| old.case.same_input(&new.case))
    };
    if new.iter().all(repeats) {
        return Ok(());
    }
    let line_end = files::line_end(&text);
    if text.is_empty() {
        text = format!(
            "// Saved cases for `{}`. symx reads this file whenever that test runs.\n",
            id.test
        );
    } else if !text.ends_with(['\n', '\r']) {
        text += line_end;
    }
    text += &format!("\n{test}").replace('\n', line_end);
    lock.replace_durably(&text).map_err(unwritable)
}

/// Takes the cases with these names out of a file, with the comments just above them, and removes
/// the file if it has no others. A function that also holds another case stays.
pub fn remove(path: &Path, names: &[&str]) -> Result<(), String> {
    let unwritable = |error| format!("could not change {}: {error}", path.display());
    let lock = Lock::acquire(path).map_err(unwritable)?;
    let text = read_text(path).map_err(unwritable)?;
    let cases = parse(path, &text)?.into_iter().map(|saved| saved.case);
    let (doomed, kept): (Vec<_>, Vec<_>) =
        cases.partition(|case| !case.excluded && names.contains(&&*case.name));
    if kept.is_empty() {
        return std::fs::remove_file(path).map_err(unwritable);
    }
    let mut lines: Vec<_> = files::lines(&text).collect();
    for case in doomed {
        let (mut first, last) = (case.lines.start() - 1, *case.lines.end());
        if kept.iter().any(|other| *other.lines.start() <= last && first < *other.lines.end()) {
            continue;
        }
        while first > 0 && lines[first - 1].trim_start().starts_with("//") {
            first -= 1;
        }
        first -= usize::from(first > 0 && lines[first - 1].trim().is_empty());
        lines[first..last].fill("");
    }
    lock.replace_durably(&lines.concat()).map_err(unwritable)
}
