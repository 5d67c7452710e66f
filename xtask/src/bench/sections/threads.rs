//! Every schedule of a few programs, beside loom and shuttle.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::suite::{Suite, build, builder};
use crate::bench::{median, package};
use std::path::Path;
use std::process::Command;

/// The seconds that each tool gets for a program.
const LIMIT: u32 = 10;

/// The median seconds and the schedules, unless the tool does not finish.
fn peer(program: &Path, tool: &str, case: &str, options: &Options) -> Result<Option<(f64, f64)>> {
    let (mut times, mut schedules) = (Vec::new(), 0.0);
    for _ in 0..options.runs {
        let output = Command::new(program).args([tool, case, &LIMIT.to_string()]).output();
        let output = output.map_err(|error| format!("could not run {tool}: {error}"))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let numbers: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
        let [seconds, count] = numbers[..] else {
            return Err(format!(
                "{tool} failed on {case}: {}",
                String::from_utf8_lossy(&output.stderr)
            ));
        };
        if seconds >= LIMIT.into() {
            return Ok(None);
        }
        times.push(seconds);
        schedules = count;
    }
    Ok(Some((median(times), schedules)))
}

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build("threads")?;
    let mut command = builder(&package(), "build", "symx")?;
    let program = build(command.args(["--bin", "schedulers", "--features", "schedulers"]))?.0;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let (mut rows, mut logarithms) = (Vec::new(), Vec::new());
    for case in suite.wanted(options) {
        let run = suite.median(&case.name, &[("SYMX_TIMEOUT", &LIMIT.to_string())], options)?;
        let own = (run.verdict() == "proved").then(|| (run.exploring(), run.stat("schedules")));
        let loom = peer(&program, "loom", &case.name, options)?;
        let shuttle = peer(&program, "shuttle", &case.name, options)?;
        let slowdown = own.zip(loom).map(|(own, loom)| own.0 / loom.0);
        logarithms.extend(slowdown.map(f64::ln));
        let [own, loom, shuttle] = [own, loom, shuttle].map(|it| {
            it.map_or("—".into(), |(seconds, count)| format!("{} ({count})", time(seconds)))
        });
        rows.push([case.name.clone(), own, loom, shuttle, slowdown.map_or("—".into(), ratio)]);
    }
    page.table(["Program", "symx", "loom", "shuttle", "symx over loom"], &rows);
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    page.note(&format!(
        "Schedules are in brackets, and a dash is no end in {LIMIT} s. On the {} that both finish, \
         symx takes {} loom's time by geometric mean.",
        logarithms.len(),
        ratio(mean)
    ));
    Ok(page)
}
