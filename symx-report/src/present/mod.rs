//! Turns a report into text for a person.

mod advice;
mod backtrace;
mod diagnostic;
mod script;
pub mod terminal;
#[cfg(test)]
mod tests;

use super::report::{Report, Stale, Verdict, word};
use crate::outcome::{Case, Partial, Reason, ReasonKind, SLOW_INPUT};
use terminal::{Palette, Style, one_line};

pub use advice::advice;

/// How many reasons fit on the result line, and how many hot spots are listed under it.
const FEW: usize = 3;

/// `1 path`, `12 paths`, `3.4M paths`.
pub fn amount(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        0..10_000 => format!("{count} {noun}s"),
        10_000..1_000_000 => format!("{}k {noun}s", count / 1000),
        1_000_000..1_000_000_000 => format!("{:.1}M {noun}s", count as f64 / 1e6),
        _ => format!("{:.1}G {noun}s", count as f64 / 1e9),
    }
}

/// `a = 1, b = "x", any = (3)`.
pub fn inputs(case: &Case) -> String {
    let mut parts: Vec<_> =
        case.inputs.iter().map(|input| format!("{} = {}", input.name, input.value)).collect();
    if !case.any.is_empty() {
        parts.push(format!("any = ({})", case.any.join(", ")));
    }
    if parts.is_empty() { "no input".into() } else { parts.join(", ") }
}

/// A dependency's file from its crate's folder on, as the rest differs on each machine.
pub fn without_cargo_home(location: &str) -> &str {
    let registry = || Some(location.split_once("/registry/src/")?.1.split_once('/')?.1);
    let git = || Some(location.split_once("/git/checkouts/")?.1);
    registry().or_else(git).unwrap_or(location)
}

/// The lines of a schedule's story, with the places in it shortened likewise.
pub fn story(schedule: &crate::outcome::Schedule) -> Vec<String> {
    let shorten = |line: &String| Vec::from_iter(line.split(' ').map(without_cargo_home)).join(" ");
    schedule.story.iter().map(shorten).collect()
}

/// `concretized (sin) at src/geo.rs:41:9`.
pub fn reason(reason: &Reason) -> String {
    let mut text = word(&reason.kind);
    if !reason.detail.is_empty() {
        text += &format!(" ({})", reason.detail);
    }
    if let Some(location) = &reason.location {
        text += &format!(" at {}", without_cargo_home(location));
    }
    text
}

/// `proved up to 5 of 8 bytes; 2.8M larger inputs ran without a failure`.
pub fn partial(partial: &Partial) -> String {
    let Partial { size, of, in_bytes, larger_runs } = *partial;
    let whole = amount(of as u64, if in_bytes { "byte" } else { "item" });
    let mut text = format!("proved up to {size} of {whole}");
    if larger_runs > 0 {
        text += &format!("; {} ran without a failure", amount(larger_runs, "larger input"));
    }
    text
}

/// The first reasons, each kind once. The details list the others.
fn brief_reasons(report: &Report) -> String {
    let is_slow = |reason: &&Reason| reason.detail.starts_with(SLOW_INPUT);
    let (slow, mut firsts): (Vec<_>, Vec<_>) = report.reasons.iter().partition(is_slow);
    firsts.dedup_by_key(|reason| reason.kind);
    let brief = |it: &Reason| match it.kind {
        ReasonKind::Timeout if report.stopped_early => "stopped early".into(),
        _ => reason(it),
    };
    let mut reasons: Vec<_> = firsts.into_iter().take(FEW).map(brief).collect();
    reasons.extend(slow.first().map(|it| one_line(&it.detail)));
    if report.reasons.len() > reasons.len() {
        reasons.push(format!("and {} more", report.reasons.len() - reasons.len()));
    }
    reasons.join(", ")
}

/// Which checks were not made, and the report's other notes.
pub fn notes(report: &Report) -> Vec<String> {
    let mut names = report.unchecked[..report.unchecked.len().min(FEW)].join(", ");
    if report.unchecked.len() > FEW {
        names += &format!(" and {} more", report.unchecked.len() - FEW);
    }
    let unchecked = format!(
        "`uninitialized`, `invalid-value`, `misaligned`, `dangling` and bounds other than accesses \
        to the heap were not checked in optimized code or without debug information ({names}), \
        and an optimizer may remove a `wrong-layout`, `overlap` or `leak`"
    );
    let unchecked = Some(unchecked).filter(|_| !names.is_empty());
    unchecked.into_iter().chain(report.notes.iter().cloned()).collect()
}

/// One line: the verdict, why, and what it rests on.
pub fn result_line(report: &Report, palette: Palette) -> String {
    let mut parts = Vec::new();
    let work = || {
        let (paths, seconds) = (report.stats.paths, report.stats.wall_ms as f64 / 1e3);
        let runs = match (report.verdict, report.stats.native_runs) {
            (Verdict::Incomplete, runs @ 1..) => format!(" and {}", amount(runs, "native run")),
            _ => String::new(),
        };
        let runs = match report.stats.schedules {
            0 => runs,
            schedules => format!(", {}{runs}", amount(schedules, "schedule")),
        };
        format!("{}{runs} in {seconds:.2}s", amount(paths, "path"))
    };
    match report.verdict {
        Verdict::Incomplete if !report.explored => {
            let why = report.reasons.first().map_or("", |reason| &reason.detail);
            parts.push(format!("did not explore: {why}"));
            parts.push(format!("ran {}", amount(report.saved_cases as u64, "saved case")));
        }
        Verdict::Incomplete => {
            parts.extend(report.partial.as_ref().map(partial));
            parts.extend([brief_reasons(report), format!("no failure on {}", work())]);
            let uncovered: Vec<_> = report.uncovered().map(|label| format!("{label:?}")).collect();
            if !uncovered.is_empty() {
                parts.push(format!("not yet covered: {}", uncovered.join(", ")));
            }
            parts.extend(advice(report));
        }
        Verdict::Failed if report.should_fail => {
            let first = report.failures.first().and_then(|found| found.message.lines().next());
            parts.push(format!("as expected: {}", first.unwrap_or_default()));
        }
        Verdict::Proved if report.cached => parts.push("cached".into()),
        Verdict::Proved | Verdict::Vacuous => parts.push(work()),
        Verdict::Failed => parts.push(amount(report.failures.len() as u64, "failure")),
        Verdict::Error => parts.extend(report.error.clone()),
    }
    if report.explored && report.verdict != Verdict::Failed {
        parts.extend(script::summary(report));
        for (title, items) in [("bounds", &report.bounds), ("assuming", &report.assumptions)] {
            if !items.is_empty() {
                parts.push(format!("{title}: {}", items.join(", ")));
            }
        }
        parts.extend(notes(report).into_iter().map(|note| format!("note: {note}")));
    }
    let style = match report.verdict {
        _ if !report.passes() => Style::Bad,
        Verdict::Incomplete => Style::Caution,
        _ => Style::Good,
    };
    let verdict = palette.paint(style, &word(&report.verdict));
    format!("symx: {} {verdict}: {}\n", report.id.test, one_line(&parts.join("; ")))
}

/// A line for each saved case that no longer fits.
pub fn stale_lines(report: &Report, palette: Palette) -> String {
    let label = palette.paint(Style::Caution, "stale");
    let lines = report.stale.iter().map(|Stale { case, file, why }| {
        format!("symx: saved case `{case}` in {file} is {label}: {}\n", one_line(why))
    });
    lines.collect()
}

/// What the result line has no room for.
pub fn details(report: &Report) -> String {
    let mut lines = Vec::new();
    for (label, case) in &report.covered {
        lines.push(format!("covered {label:?}: {}", inputs(case)));
    }
    if report.verdict != Verdict::Failed {
        lines.extend(script::missed_lines(report));
    }
    if report.verdict == Verdict::Incomplete {
        let brief = brief_reasons(report);
        let others = report.reasons.iter().map(reason).filter(|text| !brief.contains(text));
        lines.extend(others.map(|more| format!("also {more}")));
        for spot in report.hot_spots.iter().take(FEW) {
            let (forks, merges) = (amount(spot.forks, "fork"), amount(spot.merges, "merge"));
            let (at, solver_ms) = (without_cargo_home(&spot.location), spot.solver_us / 1000);
            lines.push(format!("hot spot {at}: {forks}, {merges}, {solver_ms} ms in the solver"));
        }
    }
    lines.iter().map(|line| format!("      {}\n", one_line(line))).collect()
}

/// Why a test that does not pass does not.
pub fn explain(report: &Report, palette: Palette) -> String {
    let error = |message: &str, help: &str| diagnostic::plain(report, message, help, palette);
    let name = &report.id.test;
    let mut text = match report.verdict {
        Verdict::Failed => report
            .failures
            .iter()
            .map(|found| diagnostic::failure(report, found, palette))
            .collect(),
        Verdict::Error => String::new(),
        Verdict::Vacuous => error(
            &format!("no input satisfies the assumptions of `{name}`, so it checks nothing"),
            "look for an `assume`, `any_where` or `filter` that contradicts another one or a bound",
        ),
        _ if report.should_fail => error(
            &format!("`{name}` is marked `should_fail`, but no failure was found"),
            "if the bug is fixed, remove `should_fail`",
        ),
        _ => error(&format!("`{name}` must be `exhaustive`, but some inputs were not covered"), ""),
    };
    match &report.error {
        Some(problem) => text += &error(&format!("symx could not run `{name}`: {problem}"), ""),
        None if report.verdict != Verdict::Failed => {
            text += &(result_line(report, palette) + &details(report));
        }
        None => {}
    }
    text
}
