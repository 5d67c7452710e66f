//! The lines that each tool's inputs cover in real parsers and decoders, from nothing and on all cores.

use crate::Result;
use crate::bench::folder;
use crate::bench::options::Options;
use crate::bench::page::Page;
use crate::bench::parsers::{Inputs, Parsers, empty_folder, files};
use crate::bench::peers::{libfuzzer, remembered};
use serde_json::Value;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{io, thread};

/// When the inputs are collected, in seconds.
const MARKS: [u32; 2] = [10, 60];
/// As in `tests/parsers.rs`.
const MAX_LEN: &str = "512";

pub fn run(options: &Options) -> Result<Page> {
    let parsers = Parsers::build()?;
    let (mut rows, mut ratios) = (Vec::new(), [Vec::new(), Vec::new()]);
    for case in parsers.suite.wanted(options).map(|case| case.name.as_str()) {
        let peer = libfuzzer::compile(&parsers.package, "libfuzzer", case)?;
        if options.prepare {
            continue;
        }
        let count = |inputs: &Inputs| parsers.lines(case, inputs);
        let failed = |error: io::Error| format!("`{case}`: {error}");
        let ours: Vec<u64> = parsers
            .start(case, MARKS[1])
            .and_then(|it| watch(vec![it], || parsers.kept()))
            .map_err(failed)?
            .iter()
            .map(count)
            .collect::<Result<_>>()?;
        let theirs = remembered("libfuzzer", &format!("lines-{case}"), options, || {
            with_libfuzzer(&peer).map_err(failed)?.iter().map(count).collect::<Result<Value>>()
        })?;
        let cells = [0, 1].map(|mark| {
            let theirs = theirs[mark].as_u64().unwrap_or(0);
            ratios[mark].push(ours[mark] as f64 / theirs as f64);
            [ours[mark].to_string(), theirs.to_string(), percent(ours[mark] as f64 / theirs as f64)]
        });
        eprintln!("    {case}: {cells:?}");
        let [[a, b, c], [d, e, f]] = cells;
        rows.push([case.into(), a, b, c, d, e, f]);
    }
    let mean = |all: &Vec<f64>| {
        percent((all.iter().map(|it| it.ln()).sum::<f64>() / all.len() as f64).exp())
    };
    let ([early, late], none) = (ratios.each_ref().map(mean), String::new);
    rows.push(["**geometric mean**".into(), none(), none(), early, none(), none(), late]);
    let mut page = Page::default();
    page.table(
        ["Crate", "symx, 10 s", "libFuzzer", "Lead", "symx, 60 s", "libFuzzer", "Lead"],
        &rows,
    );
    Ok(page)
}

fn percent(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}

/// What `collect` gives at the first mark, and once the processes have ended.
fn watch(
    mut processes: Vec<Child>,
    collect: impl Fn() -> io::Result<Inputs>,
) -> io::Result<[Inputs; 2]> {
    let started = Instant::now();
    thread::sleep(Duration::from_secs(MARKS[0].into()));
    let early = collect()?;
    for process in &mut processes {
        if !process.wait()?.success() {
            eprintln!("    a process found a failure, and had ended by {:.0?}", started.elapsed());
        }
    }
    Ok([early, collect()?])
}

fn with_libfuzzer(target: &Path) -> io::Result<[Inputs; 2]> {
    let corpus = empty_folder(folder().join("corpus"))?;
    let processes = (1..=thread::available_parallelism()?.get() as u32).map(|seed| {
        libfuzzer::command(target, seed, MARKS[1], MAX_LEN)
            .arg(&corpus)
            .current_dir(folder())
            .spawn()
    });
    watch(processes.collect::<io::Result<_>>()?, || files(&corpus))
}
