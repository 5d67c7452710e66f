//! What a scan prints: failures, then proofs, then the rest, then what was skipped.

use super::failures::{Failure, Rank, ranked};
use super::plan::{Plan, Test};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use symx_report::present::terminal::{Palette, Style, one_line};
use symx_report::present::{amount, partial, reason, without_cargo_home};
use symx_report::report::{Report, Verdict, word};

/// How many other tests are named under a failure.
const FEW: usize = 3;
const WIDTH: usize = 100;
const PROOF_SCOPE: &str = ", for the types and constructors that the tests use";

pub struct Summary {
    pub text: String,
    pub passes: bool,
}

/// Labels, under what they have in common.
type Groups<'a> = BTreeMap<String, Vec<&'a str>>;

pub fn summarize(root: &Path, plan: &Plan, reports: &[Report], palette: Palette) -> Summary {
    let mut results: Vec<(&Test, &Report)> = Vec::new();
    let [mut errors, mut proved, mut incomplete, mut skipped] = [(); 4].map(|()| Groups::new());
    for test in &plan.tests {
        let report = reports.iter().find(|report| report.id.test == test.name);
        results.extend(report.map(|report| (test, report)));
        let (groups, heading) = match report.map(|report| (report.verdict, report)) {
            None => (&mut errors, "left no report".into()),
            Some((Verdict::Failed, _)) => continue,
            Some((Verdict::Error, it)) => (&mut errors, it.error.clone().unwrap_or_default()),
            Some((Verdict::Proved, it)) => (&mut proved, conditions(it)),
            Some((Verdict::Incomplete, it)) => (&mut incomplete, progress(it)),
            Some((Verdict::Vacuous, _)) => {
                (&mut skipped, "its constructors refuse every input within the bounds".into())
            }
        };
        groups.entry(heading).or_default().push(&test.label);
    }
    for it in &plan.skipped {
        skipped.entry(it.why.clone()).or_default().push(&it.label);
    }

    let failures = ranked(root, &results);
    let mut text = String::new();
    for (number, failure) in failures.iter().enumerate() {
        text += &described(number + 1, failure, palette);
    }
    let failed = results.iter().filter(|(_, report)| report.verdict == Verdict::Failed).count();
    let mut counts = vec![match failed {
        0 => "no failure".to_owned(),
        _ => format!(
            "{} in {}",
            amount(failures.len() as u64, "failure"),
            amount(failed as u64, "test")
        ),
    }];
    for (title, style, groups) in [
        ("could not run", Style::Bad, &errors),
        ("proved", Style::Good, &proved),
        ("incomplete", Style::Caution, &incomplete),
        ("skipped", Style::Strong, &skipped),
    ] {
        if !groups.is_empty() {
            let scope = if title == "proved" { PROOF_SCOPE } else { "" };
            text += &format!("\n{}{scope}\n", palette.paint(style, title));
            text.extend(groups.iter().map(|(heading, labels)| group(heading, labels)));
            counts.push(format!("{} {title}", groups.values().map(Vec::len).sum::<usize>()));
        }
    }
    text += &format!("\n{}\n", counts.join(", "));
    let is_fine = |report: &Report| report.passes() || report.verdict == Verdict::Vacuous;
    Summary { text, passes: errors.is_empty() && results.iter().all(|(_, it)| is_fine(it)) }
}

fn described(number: usize, failure: &Failure, palette: Palette) -> String {
    let Failure { rank, place, test, finding, also } = failure;
    let kind =
        if *rank == Rank::Disagreement { "disagreement".into() } else { word(&finding.kind) };
    let title = palette.paint(Style::Bad, &format!("{number}. {kind}"));
    let mut text = format!("\n{title} in {}: {}\n", test.label, one_line(&finding.message));
    if let Some(place) = place {
        text += &format!("   at {}\n", one_line(without_cargo_home(place)));
    }
    for input in &finding.inputs {
        text += &format!("   {} = {}\n", input.name, one_line(&input.value));
    }
    if !also.is_empty() {
        let mut labels: Vec<_> = also.iter().take(FEW).map(|test| test.label.clone()).collect();
        labels.extend((also.len() > FEW).then(|| format!("and {} more", also.len() - FEW)));
        text += &format!("   also in {}\n", labels.join(", "));
    }
    if *rank == Rank::Deliberate {
        text += "   if this check is meant, document it under `# Panics`\n";
    }
    text
}

/// What a proof holds under.
fn conditions(report: &Report) -> String {
    // Without the parameters' names, most proofs share their bounds with others.
    let bounds =
        report.bounds.iter().map(|it| it.split_once(": ").map_or(&**it, |(_, bound)| bound));
    let all: BTreeSet<_> = bounds.chain(report.assumptions.iter().map(String::as_str)).collect();
    if all.is_empty() { "without bounds".into() } else { Vec::from_iter(all).join("; ") }
}

/// How far a search got that did not finish.
fn progress(report: &Report) -> String {
    match report.partial {
        Some(size) => partial(&symx_report::outcome::Partial { larger_runs: 0, ..size }),
        None => report
            .reasons
            .first()
            .map(|it| match word(&it.kind).as_str() {
                "unsupported" | "divergence" => reason(it),
                kind => kind.to_owned(),
            })
            .unwrap_or_default(),
    }
}

/// A heading, and its labels in filled lines.
fn group(heading: &str, labels: &[&str]) -> String {
    let mut text = format!("  {}:\n   ", one_line(heading));
    let mut column = 3;
    for (position, label) in labels.iter().enumerate() {
        let item = format!(" {label}{}", if position + 1 < labels.len() { "," } else { "\n" });
        if position > 0 && column + item.len() > WIDTH {
            text += "\n   ";
            column = 3;
        }
        column += item.len();
        text += &item;
    }
    text
}
