//! The speed cases under default options.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, time};
use crate::bench::suite::Suite;

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build("speed")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let mut rows = Vec::new();
    for case in suite.wanted(options) {
        let (name, run) = (case.name.as_str(), suite.median(&case.name, &[], options)?);
        let share = 100.0 * run.stat("z3_queries") / run.stat("queries").max(1.0);
        rows.push([
            name.into(),
            run.verdict().into(),
            time(run.wall),
            run.stat("paths").to_string(),
            run.stat("queries").to_string(),
            format!("{} ({share:.1}%)", run.stat("z3_queries")),
        ]);
    }
    page.table(["Case", "Verdict", "Whole process", "Paths", "Queries", "Reaching Z3"], &rows);
    Ok(page)
}
