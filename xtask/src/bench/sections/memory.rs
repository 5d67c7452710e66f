//! The memory of waiting states, and of long runs.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::page::Page;
use crate::bench::parsers::Parsers;
use crate::bench::suite::Suite;
use std::fs;
use std::time::{Duration, Instant};

const CASE: &str = "too_many_paths";
const PARSER: &str = "regex_syntax";
const STATES: f64 = 100_000.0;
const ONE_LANE: [(&str, &str); 2] = [("SYMX_MERGE", "off"), ("SYMX_JOBS", "1")];
/// The long run is shown in this many equal parts.
const PARTS: usize = 4;
const MIB: f64 = (1 << 20) as f64;

pub fn per_state(options: &Options) -> Result<Page> {
    let suite = Suite::build("scaling")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let mut steps = 1_u64 << 20;
    let run = loop {
        let budget = steps.to_string();
        let settings =
            [("SYMX_SEARCH", "bfs"), ("SYMX_MAX_STEPS", &budget), ("SYMX_MAX_MEMORY", "8GiB")];
        let run = suite.run(CASE, &[&ONE_LANE[..], &settings].concat())?;
        if run.stat("peak_states") >= STATES || run.stat("instructions") < steps as f64 {
            break run;
        }
        steps *= 2;
    };
    let (states, bytes) = (run.stat("peak_states"), run.stat("peak_memory_bytes"));
    let each = format!("{:.1} KiB", bytes / states / 1024.0);
    let row = [states.to_string(), format!("{:.0} MiB", bytes / MIB), each];
    page.table(["Waiting states", "Whole process", "Per state"], &[row]);
    Ok(page)
}

pub fn growth(options: &Options) -> Result<Page> {
    let suite = Suite::build("scaling")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let (length, timeout) = (f64::from(options.memory_time), format!("{}s", options.memory_time));
    let settings = [("SYMX_SEARCH", "dfs"), ("SYMX_TIMEOUT", &timeout)];
    let mut command = suite.command(&[&ONE_LANE[..], &settings].concat());
    let mut test = command.args(["--exact", CASE]).spawn().map_err(|error| error.to_string())?;
    let (started, mut peaks) = (Instant::now(), [0.0_f64; PARTS]);
    while test.try_wait().map_err(|error| error.to_string())?.is_none() {
        let part = (started.elapsed().as_secs_f64() / length * PARTS as f64) as usize;
        if let Some(peak) = peaks.get_mut(part) {
            *peak = peak.max(resident(test.id(), f64::max));
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    if started.elapsed().as_secs_f64() < length {
        return Err(format!(
            "`{CASE}` ended after {:.0?}, before its time was up",
            started.elapsed()
        ));
    }
    let row = |part: usize| {
        let [from, to] = [part, part + 1].map(|end| length * end as f64 / PARTS as f64);
        [format!("{from:.0} to {to:.0} s"), format!("{:.1} MiB", peaks[part] / MIB)]
    };
    page.table(
        ["Part of the run", "Most resident memory"],
        &(0..PARTS).map(row).collect::<Vec<_>>(),
    );
    Ok(page)
}

/// What a long run on all cores gains, and what all of its processes hold.
pub fn campaign(options: &Options) -> Result<Page> {
    let (parsers, mut page, mut rows) = (Parsers::build()?, Page::default(), Vec::new());
    if options.prepare {
        return Ok(page);
    }
    let failed = |error: std::io::Error| format!("`{PARSER}`: {error}");
    let mut test = parsers.start(PARSER, options.memory_time).map_err(failed)?;
    let started = Instant::now();
    for part in 1..=PARTS as u32 {
        let (end, mut peak) = (options.memory_time * part / PARTS as u32, 0.0_f64);
        while started.elapsed().as_secs() < end.into() {
            peak = peak.max(resident(test.id(), |a, b| a + b));
            std::thread::sleep(Duration::from_millis(250));
            let has_ended = test.try_wait().map_err(failed)?.is_some();
            if has_ended && started.elapsed().as_secs() < options.memory_time.into() {
                return Err(format!("`{PARSER}` ended before its time was up"));
            }
        }
        let inputs = parsers.kept().map_err(failed)?;
        let lines = parsers.lines(PARSER, &inputs)?.to_string();
        let memory = format!("{:.0} MiB", peak / MIB);
        rows.push([format!("{end} s"), lines, inputs.len().to_string(), memory]);
    }
    test.wait().map_err(failed)?;
    page.table(["After", "Lines", "Kept inputs", "Most resident memory in that quarter"], &rows);
    Ok(page)
}

/// The resident bytes of this process and of each of its descendants, combined.
fn resident(pid: u32, combine: fn(f64, f64) -> f64) -> f64 {
    let sizes = fs::read_to_string(format!("/proc/{pid}/statm")).unwrap_or_default();
    let pages: f64 = sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0.0);
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    children.map(|child| resident(child, combine)).fold(pages * 4096.0, combine)
}
