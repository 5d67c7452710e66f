//! How fast code that touches no symbol runs.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, time};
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
    if run.verdict() != "failed" {
        return Err(format!("`{CASE}` ended as {}", run.verdict()));
    }
    let rate = |seconds: f64| run.stat("instructions") / seconds / 1e6;
    let row = |name: &str, seconds| [name.into(), time(seconds), format!("{:.0} M", rate(seconds))];
    let mut rows = vec![row("symx", run.exploring())];
    match qemu {
        Ok(qemu) => rows.push(row("qemu-user", qemu.seconds(CASE, options)?)),
        Err(why) => page.note(&format!("qemu-user is missing: {why}.")),
    }
    page.table(["Tool", "Time", "Instructions per second"], &rows);
    Ok(page)
}
