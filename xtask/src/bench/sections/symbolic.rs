//! Which real bugs symbolic execution finds without the fuzzer.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, time};
use crate::bench::suite::Suite;

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build("real_bugs")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let limit = options.symbolic_limit;
    let mut rows = Vec::new();
    for case in suite.wanted(options) {
        let timeout = format!("{limit}s");
        let run =
            suite.run(&case.name, &[("SYMX_DISABLE", "fuzzing"), ("SYMX_TIMEOUT", &timeout)])?;
        let result = match run.verdict() {
            "failed" => time(run.wall),
            "incomplete" => format!("none in {limit} s"),
            other => other.into(),
        };
        rows.push([
            case.name.clone(),
            result,
            run.stat("paths").to_string(),
            time(run.stat("z3_ms") / 1e3),
        ]);
    }
    page.table(["Case", "Time to a failure", "Paths", "In Z3"], &rows);
    Ok(page)
}
