//! The time to prove each of the Rust Coreutils against the size of its input, with merging off and on.

use crate::bench::median;
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::plot::{self, Series};
use crate::bench::suite::Suite;
use crate::{Result, root};

const LARGEST: usize = 64;
/// A size is tried if the growth so far puts it within this many times the limit.
const MARGIN: f64 = 1.3;
/// The least that one more byte is taken to multiply the time by.
const LEAST_GROWTH: f64 = 1.3;

/// The speed-up is by the median of this many runs of `auto`. Where the first shows less than this one,
/// `off` runs as often, in turn with it.
const REPEATS: usize = 5;
const CLEAR_GAIN: f64 = 2.0;

/// The seconds that the proof takes, if it ends within the limit.
fn prove(suite: &Suite, case: &str, mode: &str, size: usize, limit: f64) -> Result<Option<f64>> {
    let (size, limit) = (size.to_string(), format!("{limit}s"));
    let run = suite
        .run(case, &[("SYMX_MERGE", mode), ("SYMX_MAX_LEN", &size), ("SYMX_TIMEOUT", &limit)])?;
    match run.verdict() {
        "proved" => Ok(Some(run.exploring())),
        "incomplete" => Ok(None),
        verdict => Err(format!("{case} is `{verdict}` at {size} bytes under `{mode}`")),
    }
}

/// The size to try after these. It should take at most four times as long, and end about in time.
fn next_size(times: &[(usize, f64)], limit: f64) -> Option<usize> {
    let [.., (first, before), (last, then)] = *times else { return Some(times.len() + 1) };
    let growth = (then / before).powf(1.0 / (last - first) as f64).max(LEAST_GROWTH);
    let step = (limit / then).min(4.0).log(growth) as usize;
    (last < LARGEST && then * growth <= MARGIN * limit)
        .then(|| LARGEST.min(last + step.clamp(1, last.div_ceil(4))))
}

/// Growing sizes, each with the time of `off`.
fn without_merging(suite: &Suite, case: &str, limit: f64) -> Result<Vec<(usize, f64)>> {
    let mut times = Vec::new();
    while let Some(size) = next_size(&times, limit)
        && let Some(seconds) = prove(suite, case, "off", size, limit)?
    {
        times.push((size, seconds));
    }
    Ok(times)
}

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build("coreutils")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let (limit, mut rows, mut charts) = (options.off_limit.into(), Vec::new(), Vec::new());
    for case in suite.wanted(options).map(|case| &case.name) {
        let mut off = without_merging(&suite, case, limit)?;
        let Some(&(size, _)) = off.last() else { continue };
        let mut auto = Vec::new();
        for &(size, _) in &off {
            auto.extend(prove(&suite, case, "auto", size, limit)?.map(|seconds| (size, seconds)));
        }
        let (_, last) = off.last_mut().expect("it has that size");
        if let Some((_, seconds)) = auto.last_mut().filter(|it| it.0 == size) {
            let again = |mode| prove(&suite, case, mode, size, limit).map(|it| it.unwrap_or(limit));
            let (mut apart, mut merged) = (vec![*last], vec![*seconds]);
            for _ in 1..REPEATS {
                if *last < CLEAR_GAIN * *seconds {
                    apart.push(again("off")?);
                }
                merged.push(again("auto")?);
            }
            (*last, *seconds) = (median(apart), median(merged));
        }
        let last = *last;
        let merged = auto.last().filter(|it| it.0 == size).map(|it| it.1);
        let shown = |seconds: Option<f64>| seconds.map_or("—".into(), time);
        let gain = merged.map_or("—".into(), |merged| ratio(last / merged));
        rows.push([case.clone(), size.to_string(), time(last), shown(merged), gain]);
        let curves = [("off", off), ("auto", auto)].map(|(name, points)| Series { name, points });
        charts.push((case.as_str(), curves));
    }
    page.table(["Program", "Bytes", "off", "auto", "Speed-up"], &rows);
    page.note(&format!(
        "The size is the last before `off` took over {limit} s, or was clearly on course to."
    ));
    if options.write && options.only.is_none() {
        std::fs::write(root().join("docs/coreutils.svg"), plot::times(&charts))
            .map_err(|error| format!("docs/coreutils.svg: {error}"))?;
    }
    Ok(page)
}
