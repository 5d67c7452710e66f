//! The fixed cost of a test.

use crate::Result;
use crate::bench::median;
use crate::bench::options::Options;
use crate::bench::page::{Page, time};
use crate::bench::suite::Suite;
use std::time::Instant;

pub fn run(options: &Options) -> Result<Page> {
    let (one, many) = (Suite::build("speed")?, Suite::build("trivial")?);
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    // `exhaustive` makes the exit status say whether every test was proved.
    let seconds = |suite: &Suite, arguments: &[&str], runs: u32| -> Result<f64> {
        let once = |_| {
            let started = Instant::now();
            crate::run(suite.command(&[("SYMX_EXHAUSTIVE", "1")]).args(arguments))?;
            Ok(started.elapsed().as_secs_f64())
        };
        Ok(median((0..runs).map(once).collect::<Result<Vec<_>>>()?))
    };
    let single = seconds(&one, &["--exact", "start_up"], 7 * options.runs)?;
    let file = seconds(&many, &[], options.runs)?;
    let rows = [["One trivial test".into(), time(single)], ["A file of 200".into(), time(file)]];
    page.table(["Proving", "Whole process"], &rows);
    Ok(page)
}
