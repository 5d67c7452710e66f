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
/// The seconds and the input size with which paths are counted.
const COUNTING: (f64, usize) = (10.0, 96);
/// A time that grows by a higher power of the size than this is not called polynomial.
const HIGHEST_POWER: f64 = 4.0;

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
        if case == "echo" {
            let measure = format!(
                "`auto` against `off` on the largest echo that `off` finishes in {limit} s"
            );
            page.target(
                &measure,
                "at least 1,000×",
                &ratio(off / merged),
                Some(off / merged >= 1e3),
            );
            let power = (tenfold / merged).log10().max((tenfold / fivefold).log2());
            let measured = format!("as the size to the power {power:.1}");
            let measure = "Growth of `auto` on echo, up to ten times that size";
            page.target(measure, "polynomial", &measured, Some(power <= HIGHEST_POWER));
        }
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

pub fn multiplicity(options: &Options) -> Result<Page> {
    let suite = Suite::build("sized")?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let (mut rows, mut met) = (Vec::new(), 0);
    for case in suite.wanted(options) {
        let run = |mode| run_alone(&suite, &case.name, (mode, ""), COUNTING.0, COUNTING.1);
        let (off, dynamic) = (run("off")?, run("dynamic")?);
        let [few, many] = [&off, &dynamic].map(|run| run.stat("path_multiplicity"));
        met += usize::from(many / few >= 1e11);
        let ended = format!("{} in {}", dynamic.verdict(), time(dynamic.exploring()));
        let [few, many, gain] = [few, many, many / few].map(|count| format!("{count:.1e}"));
        rows.push([case.name.clone(), few, many, gain, ended]);
    }
    page.table(["Program", "Paths, off", "Paths, dynamic", "Ratio", "dynamic ended"], &rows);
    let measure = "Programs where `dynamic` covers 10^11 times the paths of `off` in 10 s";
    page.target(measure, "at least 3", &format!("{met} of {}", rows.len()), Some(met >= 3));
    Ok(page)
}
