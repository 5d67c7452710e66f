//! How merging's gain grows with the size of the input.

use super::merging::{is_finished, run_alone};
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::plot::{self, Series};
use crate::bench::suite::Suite;
use crate::{Result, root};

/// Each program, and the bytes by which its input grows from one point to the next.
const PROGRAMS: [(&str, usize); 3] = [("echo", 6), ("basename", 2), ("word_counter", 2)];
/// The seconds for `off` on the programs other than echo, which are only plotted.
const SHORT_LIMIT: f64 = 5.0;

/// The seconds that `auto` explores for, in the median of its runs.
fn auto(suite: &Suite, case: &str, size: usize, options: &Options) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..options.runs {
        let run = run_alone(suite, case, ("auto", ""), 60.0, size)?;
        if !is_finished(&run) {
            return Ok(f64::INFINITY);
        }
        times.push(run.exploring());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

pub fn speed_up(options: &Options) -> Result<Page> {
    let suite = Suite::build("sized")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let (mut rows, mut curves) = (Vec::new(), Vec::new());
    for (case, step) in PROGRAMS.into_iter().filter(|(case, _)| options.wants(case)) {
        let limit = if case == "echo" { options.off_limit.into() } else { SHORT_LIMIT };
        let mut points = Vec::new();
        for size in (step..).step_by(step) {
            let off = run_alone(&suite, case, ("off", ""), limit, size)?;
            if !is_finished(&off) {
                break;
            }
            points.push((size, off.exploring(), auto(&suite, case, size, options)?));
        }
        let Some(&(size, off, merged)) = points.last() else { continue };
        let [fivefold, tenfold] = [5, 10].map(|times| auto(&suite, case, times * size, options));
        let (fivefold, tenfold) = (fivefold?, tenfold?);
        let shown = |seconds: f64| if seconds.is_finite() { time(seconds) } else { "—".into() };
        let sized = [case.into(), size.to_string(), time(off), shown(merged), ratio(off / merged)];
        let [a, b, c, d, e] = sized;
        rows.push([a, b, c, d, e, shown(fivefold), shown(tenfold)]);
        let points = points.iter().map(|&(size, off, merged)| (size as f64, off / merged));
        curves.push(Series { name: case, points: points.filter(|point| point.1 > 0.0).collect() });
    }
    page.table(
        ["Program", "Bytes", "off", "auto", "Speed-up", "auto, 5× the bytes", "auto, 10×"],
        &rows,
    );
    if options.write && options.only.is_none() {
        let picture = plot::logarithmic("input bytes", "speed-up of auto over off", &curves);
        std::fs::write(root().join("docs/speed-up.svg"), picture)
            .map_err(|error| format!("docs/speed-up.svg: {error}"))?;
    }
    Ok(page)
}
