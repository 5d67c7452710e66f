//! The report as one HTML page, with no script and nothing to fetch.

use super::picture::{self, MAX_STEPS};
use super::sources::Source;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::BTreeMap;
use symx_report::outcome::{Case, HotSpot};
use symx_report::present::{self, amount, terminal::tame};
use symx_report::report::{Finding, Report, Verdict, word};

const STYLE: &str = include_str!("style.css");
const MAX_HOT_SPOTS: usize = 12;

pub fn page(reports: &[Report], sources: &[Source]) -> String {
    let mut reports: Vec<_> = reports.iter().collect();
    reports.sort_by_key(|report| (report.passes(), report.verdict));
    let mut counts = BTreeMap::new();
    for report in &reports {
        *counts.entry((report.verdict, standing(report))).or_insert(0) += 1;
    }
    let reached: usize = sources.iter().map(Source::reached).sum();
    let lines: usize = sources.iter().map(|source| source.lines.len()).sum();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "symx report" }
                style { (PreEscaped(STYLE)) }
            }
            body { main {
                header {
                    h1 { "symx report" }
                    @for ((_, standing), count) in &counts { (badge(standing, &format!("{count} "))) }
                }
                h2 { "Tests" }
                @for report in &reports { (test(report, sources)) "\n" }
                h2 { "Source" }
                p.quiet {
                    @if lines == 0 {
                        "These reports hold no coverage. Set " code { "SYMX_COVERAGE=1" }
                        ", and build with debug information."
                    } @else {
                        (reached) " of " (lines) " lines reached. "
                        "Beside a line is an input that reaches it."
                    }
                }
                @for (index, source) in sources.iter().enumerate() { (file(index, source)) "\n" }
            } }
        }
    };
    page.into_string()
}

/// The class and the words of a test's badge. Under `should_fail` a failure is the good result.
fn standing(report: &Report) -> (String, String) {
    match report.verdict {
        Verdict::Failed if report.should_fail => ("expected".into(), "passed (should fail)".into()),
        Verdict::Proved | Verdict::Incomplete if report.should_fail && !report.passes() => {
            ("failed".into(), "did not fail".into())
        }
        verdict => (word(&verdict), word(&verdict)),
    }
}

fn badge((class, words): &(String, String), prefix: &str) -> Markup {
    html! { span.badge.(class) { (prefix) (words) } }
}

/// `file:line`, as a link when that line is on the page.
fn place(location: &str, sources: &[Source]) -> Markup {
    let link = sources.iter().enumerate().find_map(|(index, source)| {
        let rest = location.strip_prefix(&source.name)?.strip_prefix(':')?;
        Some(format!("#f{index}-{}", rest.split(':').next()?.parse::<u32>().ok()?))
    });
    let shown = html! { code { (tame(present::without_cargo_home(location))) } };
    html! { @if let Some(link) = link { a href=(link) { (shown) } } @else { (shown) } }
}

/// A test's text, with its control characters spelled out.
fn text(text: impl AsRef<str>) -> Markup {
    html! { (tame(text.as_ref())) }
}

/// What is known about a test, as titled lists.
fn facts(report: &Report, sources: &[Source]) -> [(&'static str, Vec<Markup>); 12] {
    let Report { id, stats, .. } = report;
    let or_none = |items: &[String]| match items {
        [] if report.explored => vec![text("none")],
        _ => items.iter().map(text).collect(),
    };
    let covered = report.covered.iter().map(|(label, case)| {
        html! { (text(label)) ": " code { (text(present::inputs(case))) } }
    });
    let advice = present::advice(report)
        .filter(|_| report.verdict == Verdict::Incomplete && report.explored);
    let stale = report.stale.iter().map(|stale| text(format!("{}: {}", stale.case, stale.why)));
    let work = format!(
        "{}, {}, {}, {} solver queries ({} to Z3, {} ms), {} MiB",
        amount(stats.instructions, "instruction"),
        amount(stats.forks, "fork"),
        amount(stats.merges, "merge"),
        stats.queries,
        stats.z3_queries,
        stats.z3_ms,
        stats.peak_memory_bytes >> 20,
    );
    [
        ("Test", vec![place(&id.location, sources)]),
        ("Error", report.error.iter().map(text).collect()),
        ("Result", report.partial.iter().map(present::partial).map(text).collect()),
        ("Bounds", or_none(&report.bounds)),
        ("Assumptions", or_none(&report.assumptions)),
        ("Notes", present::notes(report).iter().map(text).collect()),
        ("Left out", report.reasons.iter().map(present::reason).map(text).collect()),
        ("Advice", advice.iter().map(text).collect()),
        ("Covered", covered.collect()),
        ("Not covered", report.uncovered().map(text).collect()),
        ("Stale cases", stale.collect()),
        ("Work", report.explored.then(|| text(work)).into_iter().collect()),
    ]
}

fn test(report: &Report, sources: &[Source]) -> Markup {
    let Report { id, stats, .. } = report;
    html! {
        details open[!report.passes() || report.verdict == Verdict::Incomplete] {
            summary {
                (badge(&standing(report), ""))
                code.name { (text(&id.test)) }
                span.quiet {
                    @if report.should_fail { "should fail · " }
                    (text(&id.package)) " " (text(&id.target)) " · " (amount(stats.paths, "path"))
                    (format!(" · {:.2} s", stats.wall_ms as f64 / 1e3))
                }
            }
            div.body {
                @for found in &report.failures { (failure(found, sources)) }
                dl {
                    @for (title, items) in facts(report, sources) {
                        @if let [first, rest @ ..] = &items[..] {
                            dt { (title) }
                            dd { (first) @for item in rest { br; (item) } }
                        }
                    }
                }
                (hot_spots(&report.hot_spots, sources))
                (exploration(report))
            }
        }
    }
}

fn failure(found: &Finding, sources: &[Source]) -> Markup {
    let case = Case { inputs: found.inputs.clone(), any: found.any.clone(), ..Case::default() };
    html! {
        div.failure {
            b { (word(&found.kind)) }
            @if let Some(location) = &found.location { " at " (place(location, sources)) }
            @if let Some(file) = &found.regression { ", saved in " code { (text(file)) } }
            pre { (text(&found.message)) }
            pre.input { (text(present::inputs(&case))) }
        }
    }
}

fn meter(part: u64, whole: u64) -> Markup {
    html! { span.meter { span style={ "width:" (part * 100 / whole.max(1)) "%" } {} } }
}

fn hot_spots(spots: &[HotSpot], sources: &[Source]) -> Markup {
    let spots = &spots[..spots.len().min(MAX_HOT_SPOTS)];
    let costs = |spot: &HotSpot| [spot.solver_us, spot.forks, spot.merges, spot.concretizations];
    let most = |column: usize| spots.iter().map(|spot| costs(spot)[column]).max().unwrap_or(0);
    html! {
        @if !spots.is_empty() {
            h3 { "Where the work went" }
            div.scroll { table.costs {
                tr {
                    @for title in ["Line", "Solver time", "Forks", "Merges", "Concretizations"] {
                        th { (title) }
                    }
                }
                @for spot in spots { tr {
                    td { (place(&spot.location, sources)) }
                    @for (column, cost) in costs(spot).into_iter().enumerate() { td {
                        (meter(cost, most(column)))
                        @if column == 0 { (format!("{:.1} ms", cost as f64 / 1e3)) } @else { (cost) }
                    } }
                } }
            } }
        }
    }
}

fn exploration(report: &Report) -> Markup {
    html! {
        @if let Some(coverage) = report.coverage.as_ref().filter(|it| it.steps.len() > 1) {
            h3 { "The exploration" }
            p.quiet {
                "The first " (amount(coverage.steps.len().min(MAX_STEPS) as u64, "step"))
                ", from left to right: " i.fork {} "fork " i.merge {} "merge " i.end {} "passed "
                i.stop {} "failed or unsupported. Point at one to see its line."
            }
            div.scroll { (picture::svg(&coverage.steps)) }
        }
    }
}

fn file(index: usize, source: &Source) -> Markup {
    let bytes = std::fs::read(&source.path).unwrap_or_default();
    let mut rows = Vec::new();
    let mut previous = None;
    for (number, line) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
        let visits = source.lines.get(&number);
        let class = visits.map_or("", |visits| if visits.tests > 0 { "reached" } else { "missed" });
        let example = visits.and_then(|visits| visits.example);
        let call = example
            .map(|(report, case)| format!("{}: {}", report.id.function(), present::inputs(case)));
        // A run of lines with one input names it once. Each still has it as its tooltip.
        let title = tame(call.as_deref().unwrap_or_default());
        let note = match class {
            "missed" => "not reached",
            _ if call.is_some() && call == previous => "″",
            _ => &title,
        };
        rows.push(html! {
            tr id={ "f" (index) "-" (number) } class=(class) {
                th { (number) } td { (text(line)) } td title=(title) { (note) }
            }
        });
        if visits.is_some() {
            previous = call;
        }
    }
    let (reached, lines) = (source.reached(), source.lines.len());
    html! {
        details {
            summary {
                code.name { (text(present::without_cargo_home(&source.name))) }
                span.quiet { (reached) " of " (lines) " lines" }
                (meter(reached as u64, lines as u64))
            }
            table.source { @for row in rows { (row) "\n" } }
        }
    }
}
