//! How fast code that touches no symbol runs.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::peers::qemu::Qemu;
use crate::bench::suite::Suite;

const CASE: &str = "long_concrete_prefix";

pub fn run(options: &Options) -> Result<Page> {
    let (suite, qemu) = (Suite::build("speed")?, Qemu::obtain());
    let mut page = Page::default();
    if options.prepare {
        return qemu.map(|_| page);
    }
    let run = suite.median(CASE, &[], options)?;
    let finished = run.verdict() == "failed";
    let rate = |seconds: f64| run.stat("instructions") / seconds / 1e6;
    let row = |name: &str, seconds| [name.into(), time(seconds), format!("{:.0} M", rate(seconds))];
    let mut rows = vec![row("symx", run.exploring())];
    let (measure, target) = (CASE, "at most 5× qemu-user's time");
    match qemu {
        Ok(qemu) => {
            let seconds = qemu.seconds(CASE, options)?;
            rows.push(row("qemu-user", seconds));
            let factor = run.exploring() / seconds;
            page.target(measure, target, &ratio(factor), Some(finished && factor <= 5.0));
        }
        Err(why) => {
            page.note(&format!("qemu-user is missing: {why}."));
            page.target(measure, target, "qemu-user is missing", None);
        }
    }
    page.table(["Tool", "Time", "Instructions per second"], &rows);
    let met = rate(run.exploring()) >= 50.0;
    page.target("Concrete instructions per second", "at least 50 M", &rows[0][2], Some(met));
    Ok(page)
}
