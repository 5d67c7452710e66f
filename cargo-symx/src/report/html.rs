//! The report as one HTML page, with no script and nothing to fetch.

use super::picture::{self, MAX_STEPS};
use super::sources::Source;
use std::collections::BTreeMap;
use symx_report::outcome::{Case, HotSpot};
use symx_report::present::{self, amount, terminal::tame};
use symx_report::report::{Finding, Report, Verdict, word};

const STYLE: &str = include_str!("style.css");
const MAX_HOT_SPOTS: usize = 12;

/// Makes text safe between tags and in a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in tame(text).chars() {
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            c => escaped.push(c),
        }
    }
    escaped
}

pub fn page(reports: &[Report], sources: &[Source]) -> String {
    let mut reports: Vec<_> = reports.iter().collect();
    reports.sort_by_key(|report| (report.passes(), report.verdict));
    let mut counts = BTreeMap::new();
    for report in &reports {
        *counts.entry((report.verdict, standing(report))).or_insert(0) += 1;
    }
    let badges: String =
        counts.iter().map(|((_, standing), count)| badge(standing, &format!("{count} "))).collect();
    let tests: String = reports.iter().map(|report| test(report, sources)).collect();
    let files: String =
        sources.iter().enumerate().map(|(index, source)| file(index, source)).collect();
    let (reached, lines) = sources
        .iter()
        .fold((0, 0), |sum, source| (sum.0 + source.reached(), sum.1 + source.lines.len()));
    let coverage = match lines {
        0 => "These reports hold no coverage. Set <code>SYMX_COVERAGE=1</code>, and build with debug information.".into(),
        _ => format!("{reached} of {lines} lines reached. Beside a line is an input that reaches it."),
    };
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <title>symx report</title><style>\n{STYLE}</style></head>\n<body><main>\n\
         <header><h1>symx report</h1>{badges}</header>\n\
         <h2>Tests</h2>\n{tests}<h2>Source</h2><p class=\"quiet\">{coverage}</p>\n{files}</main></body></html>\n"
    )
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

fn badge((class, words): &(String, String), prefix: &str) -> String {
    format!("<span class=\"badge {class}\">{prefix}{words}</span>")
}

/// `file:line`, as a link when that line is on the page.
fn place(location: &str, sources: &[Source]) -> String {
    let link = sources.iter().enumerate().find_map(|(index, source)| {
        let rest = location.strip_prefix(&source.name)?.strip_prefix(':')?;
        Some(format!("#f{index}-{}", rest.split(':').next()?.parse::<u32>().ok()?))
    });
    let shown = escape(present::without_cargo_home(location));
    match link {
        Some(link) => format!("<a href=\"{link}\"><code>{shown}</code></a>"),
        None => format!("<code>{shown}</code>"),
    }
}

fn test(report: &Report, sources: &[Source]) -> String {
    let Report { id, stats, .. } = report;
    let texts = |items: &[String]| items.iter().map(|item| escape(item)).collect::<Vec<_>>();
    let or_none = |items: Vec<String>| {
        if items.is_empty() && report.explored { vec!["none".into()] } else { items }
    };
    let covered = report.covered.iter().map(|(label, case)| {
        format!("{}: <code>{}</code>", escape(label), escape(&present::inputs(case)))
    });
    let advice = present::advice(report)
        .filter(|_| report.verdict == Verdict::Incomplete && report.explored);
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
    let facts = [
        ("Test", vec![place(&id.location, sources)]),
        ("Error", texts(report.error.as_slice())),
        ("Bounds", or_none(texts(&report.bounds))),
        ("Assumptions", or_none(texts(&report.assumptions))),
        (
            "Left out",
            report.reasons.iter().map(|reason| escape(&present::reason(reason))).collect(),
        ),
        ("Advice", texts(advice.as_slice())),
        ("Covered", covered.collect()),
        ("Not covered", report.uncovered().map(|label| escape(label)).collect()),
        (
            "Stale cases",
            report
                .stale
                .iter()
                .map(|stale| escape(&format!("{}: {}", stale.case, stale.why)))
                .collect(),
        ),
        ("Work", report.explored.then_some(work).into_iter().collect()),
    ];
    let facts = facts.iter().filter(|(_, items)| !items.is_empty());
    let facts: String = facts
        .map(|(title, items)| format!("<dt>{title}</dt><dd>{}</dd>", items.join("<br>")))
        .collect();
    let failures: String = report.failures.iter().map(|found| failure(found, sources)).collect();
    format!(
        "<details{}><summary>{}<code class=\"name\">{}</code><span class=\"quiet\">{}{} · {} · {:.2} s</span></summary>\
         <div class=\"body\">{failures}<dl>{facts}</dl>{}{}</div></details>\n",
        if report.passes() && report.verdict != Verdict::Incomplete { "" } else { " open" },
        badge(&standing(report), ""),
        escape(&id.test),
        if report.should_fail { "should fail · " } else { "" },
        escape(&format!("{} {}", id.package, id.target)),
        amount(stats.paths, "path"),
        stats.wall_ms as f64 / 1e3,
        hot_spots(&report.hot_spots, sources),
        exploration(report),
    )
}

fn failure(found: &Finding, sources: &[Source]) -> String {
    let case = Case { inputs: found.inputs.clone(), any: found.any.clone(), observed: Vec::new() };
    let at = found.location.as_ref().map(|location| format!(" at {}", place(location, sources)));
    let saved =
        found.regression.as_ref().map(|file| format!(", saved in <code>{}</code>", escape(file)));
    format!(
        "<div class=\"failure\"><b>{}</b>{}{}<pre>{}</pre><pre class=\"input\">{}</pre></div>",
        word(&found.kind),
        at.unwrap_or_default(),
        saved.unwrap_or_default(),
        escape(&found.message),
        escape(&present::inputs(&case)),
    )
}

fn meter(part: u64, whole: u64) -> String {
    format!(
        "<span class=\"meter\"><span style=\"width:{}%\"></span></span>",
        part * 100 / whole.max(1)
    )
}

fn hot_spots(spots: &[HotSpot], sources: &[Source]) -> String {
    let spots = &spots[..spots.len().min(MAX_HOT_SPOTS)];
    if spots.is_empty() {
        return String::new();
    }
    let costs = |spot: &HotSpot| [spot.solver_us, spot.forks, spot.merges, spot.concretizations];
    let most = |column: usize| spots.iter().map(|spot| costs(spot)[column]).max().unwrap_or(0);
    let rows = spots.iter().map(|spot| {
        let cells = costs(spot).into_iter().enumerate().map(|(column, cost)| {
            let number =
                if column == 0 { format!("{:.1} ms", cost as f64 / 1e3) } else { cost.to_string() };
            format!("<td>{}{number}</td>", meter(cost, most(column)))
        });
        format!("<tr><td>{}</td>{}</tr>", place(&spot.location, sources), cells.collect::<String>())
    });
    format!(
        "<h3>Where the work went</h3><div class=\"scroll\"><table class=\"costs\"><tr><th>Line</th><th>Solver time</th>\
         <th>Forks</th><th>Merges</th><th>Concretizations</th></tr>{}</table></div>",
        rows.collect::<String>(),
    )
}

fn exploration(report: &Report) -> String {
    let Some(coverage) = report.coverage.as_ref().filter(|coverage| coverage.steps.len() > 1)
    else {
        return String::new();
    };
    format!(
        "<h3>The exploration</h3><p class=\"quiet\">The first {}, from left to right: <i class=\"fork\"></i>fork \
         <i class=\"merge\"></i>merge <i class=\"end\"></i>passed <i class=\"stop\"></i>failed or unsupported. Point at one to see its line.</p>\
         <div class=\"scroll\">{}</div>",
        amount(coverage.steps.len().min(MAX_STEPS) as u64, "step"),
        picture::svg(&coverage.steps),
    )
}

fn file(index: usize, source: &Source) -> String {
    let text = std::fs::read(&source.path).unwrap_or_default();
    let mut rows = String::new();
    let mut previous = None;
    for (number, line) in (1..).zip(String::from_utf8_lossy(&text).lines()) {
        let visits = source.lines.get(&number);
        let class = visits.map_or("", |visits| if visits.tests > 0 { "reached" } else { "missed" });
        let example = visits.and_then(|visits| visits.example);
        let call = example
            .map(|(report, case)| format!("{}: {}", report.id.function(), present::inputs(case)));
        // A run of lines with one input names it once. Each still has it as its tooltip.
        let title = escape(call.as_deref().unwrap_or_default());
        let note = match class {
            "missed" => "not reached",
            _ if call.is_some() && call == previous => "″",
            _ => &title,
        };
        rows += &format!(
            "<tr id=\"f{index}-{number}\" class=\"{class}\"><th>{number}</th><td>{}</td><td title=\"{title}\">{note}</td></tr>\n",
            escape(line),
        );
        if visits.is_some() {
            previous = call;
        }
    }
    let (reached, lines) = (source.reached(), source.lines.len());
    format!(
        "<details><summary><code class=\"name\">{}</code><span class=\"quiet\">{reached} of {lines} lines</span>{}</summary>\
         <table class=\"source\">\n{rows}</table></details>\n",
        escape(present::without_cargo_home(&source.name)),
        meter(reached as u64, lines as u64),
    )
}
