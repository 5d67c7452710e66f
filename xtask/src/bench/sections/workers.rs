//! What a second worker is worth.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, time};
use crate::bench::suite::Suite;

/// The first case that takes one worker this many seconds is measured.
const LONG_ENOUGH: f64 = 3.0;

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build("scaling")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    // Merging would prove these cases at once, and leave no work to share.
    let jobs = |count| [("SYMX_JOBS", count), ("SYMX_MERGE", "off")];
    for case in suite.wanted(options).filter(|case| case.verdict == "proved") {
        if suite.run(&case.name, &jobs("1"))?.wall < LONG_ENOUGH {
            continue;
        }
        let one = suite.median(&case.name, &jobs("1"), options)?;
        let two = suite.median(&case.name, &jobs("2"), options)?;
        let rows = [(1, &one), (2, &two)].map(|(jobs, run)| {
            [
                case.name.clone(),
                jobs.to_string(),
                run.verdict().into(),
                time(run.wall),
                run.stat("paths").to_string(),
            ]
        });
        page.table(["Case", "Workers", "Verdict", "Whole process", "Paths"], &rows);
        return Ok(page);
    }
    page.note("No case in `benchmarks/tests/scaling.rs` takes long enough.");
    Ok(page)
}
