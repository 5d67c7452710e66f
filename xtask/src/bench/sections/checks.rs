//! What the checks for undefined behaviour cost, on the cases that are proved.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::package;
use crate::bench::page::{Page, time};
use crate::bench::suite::Suite;

pub fn run(options: &Options) -> Result<Page> {
    let (mut page, mut rows) = (Page::default(), Vec::new());
    for name in ["proofs", "speed", "core", "merging", "runtime"] {
        let suite = match name {
            "proofs" => Suite::build_in(&package().join(name), name, &[])?,
            _ => Suite::build(name)?,
        };
        let (mut seconds, mut proofs) = ([0.0; 2], [0; 2]);
        let cases = suite.wanted(options).filter(|case| case.verdict == "proved");
        for case in cases.filter(|_| !options.prepare) {
            let run = |checks| suite.median(&case.name, &[("SYMX_CHECKS", checks)], options);
            let runs = [run("basic")?, run("all")?];
            let is_timed = runs.iter().all(|run| run.verdict() == "proved");
            for (index, run) in runs.iter().enumerate() {
                seconds[index] += if is_timed { run.wall } else { 0.0 };
                proofs[index] += u32::from(run.verdict() == "proved");
            }
        }
        if seconds[0] > 0.0 {
            let ratio = format!("{:.2}×", seconds[1] / seconds[0]);
            let proofs = format!("{} and {}", proofs[0], proofs[1]);
            rows.push([name.into(), time(seconds[0]), time(seconds[1]), ratio, proofs]);
        }
    }
    if !options.prepare {
        page.table(["Cases", "`basic`", "`all`", "Ratio", "Proofs"], &rows);
    }
    Ok(page)
}
