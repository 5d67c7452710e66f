//! What each merge mode, and each part of merging, is worth.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::suite::{Run, Suite};

/// Each column's heading, merge mode and disabled part.
const COLUMNS: [(&str, &str, &str); 12] = [
    ("off", "off", ""),
    ("prune", "prune", ""),
    ("always", "always", ""),
    ("dynamic", "dynamic", ""),
    ("auto", "auto", ""),
    ("static", "static", ""),
    ("no QCE", "static", ",qce"),
    ("no learning", "static", ",learning"),
    ("no QCE or learning", "static", ",qce,learning"),
    ("no veritesting", "static", ",veritesting"),
    ("no summaries", "static", ",summaries"),
    ("no veritesting or summaries", "static", ",veritesting,summaries"),
];
/// The seconds that one cell of the table may take.
const LIMIT: f64 = 2.0;

/// One run on one worker with no fuzzing, so that only merging differs.
fn run_alone(suite: &Suite, case: &str, (mode, disabled): (&str, &str)) -> Result<Run> {
    let (disabled, limit) = (format!("fuzzing{disabled}"), format!("{LIMIT}s"));
    let fixed = [("SYMX_JOBS", "1"), ("SYMX_DISABLE", &disabled), ("SYMX_TIMEOUT", &limit)];
    suite.run(case, &[&fixed[..], &[("SYMX_MERGE", mode)]].concat())
}

pub fn ablation(options: &Options) -> Result<Page> {
    let suites = [Suite::build("merging")?, Suite::build("ablation")?];
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let mut rows = Vec::new();
    for (suite, case) in suites.iter().flat_map(|it| it.wanted(options).map(move |case| (it, case)))
    {
        let each = COLUMNS.map(|(_, mode, off)| run_alone(suite, &case.name, (mode, off)));
        let runs = each.into_iter().collect::<Result<Vec<_>>>()?;
        let cell = |run: &Run| match run.verdict() {
            "incomplete" => "—".into(),
            verdict if verdict == case.verdict => time(run.exploring()),
            other => other.into(),
        };
        rows.push(std::array::from_fn::<_, { COLUMNS.len() + 1 }, _>(|at| match at {
            0 => case.name.clone(),
            _ => cell(&runs[at - 1]),
        }));
    }
    page.table(std::array::from_fn(|at| if at == 0 { "Case" } else { COLUMNS[at - 1].0 }), &rows);
    page.note(&format!("A dash is no verdict in {LIMIT} s. The columns after `static` are that mode with parts switched off."));
    Ok(page)
}

/// `auto` against `off` on programs that were not written for merging.
pub fn harm(options: &Options) -> Result<Page> {
    let suites = [Suite::build("core")?, Suite::build("runtime")?, Suite::build("speed")?];
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let mut rows = Vec::new();
    for (suite, case) in suites.iter().flat_map(|it| it.wanted(options).map(move |case| (it, case)))
    {
        let measure = |mode| suite.median(&case.name, &[("SYMX_MERGE", mode)], options);
        // A case that ends at its timeout by design says nothing.
        if !matches!(case.verdict.trim_end_matches('?'), "proved" | "failed") {
            continue;
        }
        let (off, auto) = (measure("off")?.wall, measure("auto")?.wall);
        if off.max(auto) > 0.1 {
            rows.push([case.name.clone(), time(off), time(auto), ratio(auto / off)]);
        }
    }
    page.table(["Case over 100 ms", "off", "auto", "Ratio"], &rows);
    Ok(page)
}
