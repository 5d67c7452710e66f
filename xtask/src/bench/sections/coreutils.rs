//! The time to prove each of the Rust Coreutils against the size of its input, with merging off and on.

use super::merging::{is_finished, run_alone};
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::plot::{self, Series};
use crate::bench::suite::Suite;
use crate::{Result, root};

const SIZES: [usize; 17] = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64];

/// The seconds that the proof takes, if it ends within the limit.
fn prove(suite: &Suite, case: &str, mode: &str, size: usize, limit: f64) -> Result<Option<f64>> {
    let run = run_alone(suite, case, (mode, ""), limit, Some(size))?;
    Ok(is_finished(&run).then(|| run.exploring()))
}

/// Each size with the time of `off`, until the growth so far says that the next would not finish.
fn without_merging(suite: &Suite, case: &str, limit: f64) -> Result<Vec<(usize, f64)>> {
    let mut times: Vec<(usize, f64)> = Vec::new();
    for size in SIZES {
        if let [.., (first, before), (last, then)] = times[..] {
            let steps = (size - last) as f64 / (last - first) as f64;
            if then * (then / before).powf(steps) > limit {
                break;
            }
        }
        let Some(seconds) = prove(suite, case, "off", size, limit)? else { break };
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
        let off = without_merging(&suite, case, limit)?;
        let Some(&(size, last)) = off.last() else { continue };
        let mut auto = Vec::new();
        for &(size, _) in &off {
            auto.extend(prove(&suite, case, "auto", size, limit)?.map(|seconds| (size, seconds)));
        }
        let merged = auto.last().filter(|it| it.0 == size).map(|it| it.1);
        let shown = |seconds: Option<f64>| seconds.map_or("—".into(), time);
        let gain = merged.map_or("—".into(), |merged| ratio(last / merged));
        rows.push([case.clone(), size.to_string(), time(last), shown(merged), gain]);
        let curves = [("off", off), ("auto", auto)].map(|(name, points)| Series { name, points });
        charts.push((case.as_str(), curves));
    }
    page.table(["Program", "Bytes", "off", "auto", "Speed-up"], &rows);
    page.note(&format!("The size is the last before `off` was on course to take over {limit} s."));
    if options.write && options.only.is_none() {
        std::fs::write(root().join("docs/coreutils.svg"), plot::times(&charts))
            .map_err(|error| format!("docs/coreutils.svg: {error}"))?;
    }
    Ok(page)
}
