//! The speed cases under default options.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, time};
use crate::bench::suite::Suite;

const QUICK: [&str; 2] = ["bracket_matcher", "decimal_parse"];
const PARSERS: [&str; 4] = ["utf8_validation", "decimal_parse", "ipv4_parser", "bracket_matcher"];

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build("speed")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let (mut rows, mut right, mut worst_share) = (Vec::new(), 0, None::<f64>);
    for case in suite.wanted(options) {
        let (name, run) = (case.name.as_str(), suite.median(&case.name, &[], options)?);
        let is_right = run.verdict() == case.verdict;
        right += usize::from(is_right);
        if QUICK.contains(&name) {
            page.target(name, "under 500 ms", &time(run.wall), Some(is_right && run.wall < 0.5));
        }
        let share = 100.0 * run.stat("z3_queries") / run.stat("queries").max(1.0);
        if PARSERS.contains(&name) {
            worst_share = Some(share.max(worst_share.unwrap_or(0.0)));
        }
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
    let measured = format!("{right} of {}", rows.len());
    page.target("Speed cases with the right verdict", "all", &measured, Some(right == rows.len()));
    if let Some(share) = worst_share {
        let measured = format!("{share:.1}% in the worst case");
        page.target("Parsers' queries that reach Z3", "under 5%", &measured, Some(share < 5.0));
    }
    Ok(page)
}
