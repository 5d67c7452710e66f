//! The time to a failure in published crates.

use crate::Result;
use crate::bench::median;
use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::peers::libfuzzer::Target;
use crate::bench::peers::proptest::{CASES, Proptest};
use crate::bench::suite::Suite;

/// One tool's seconds to each failure, where `None` is a bug that it missed.
struct Times {
    each: Vec<Option<f64>>,
    limit: f64,
}

impl Times {
    fn found(&self) -> String {
        format!("{} of {}", self.each.iter().flatten().count(), self.each.len())
    }

    /// A miss counts as the limit.
    fn seconds(&self) -> impl Iterator<Item = f64> {
        self.each.iter().map(|seconds| seconds.unwrap_or(self.limit))
    }
}

pub fn real(options: &Options) -> Result<Page> {
    compare("real_bugs", Some(Proptest::obtain()), options)
}

pub fn held_out(options: &Options) -> Result<Page> {
    compare("held_out", Some(Proptest::obtain()), options)
}

/// Random inputs have no chance at these, so proptest is left out.
pub fn unseen(options: &Options) -> Result<Page> {
    compare("unseen_bugs", None, options)
}

fn compare(name: &str, proptest: Option<Result<Proptest>>, options: &Options) -> Result<Page> {
    let suite = Suite::build(name)?;
    let cases: Vec<&str> = suite.wanted(options).map(|case| case.name.as_str()).collect();
    let targets: Result<Vec<_>> = cases.iter().map(|case| Target::build(name, case)).collect();
    let (has_proptest, proptest) = (proptest.is_some(), proptest.transpose());
    let limit = options.bug_limit;
    let [mut ours, mut theirs] = [(); 2].map(|()| Times { each: Vec::new(), limit: limit.into() });
    let mut page = Page::default();
    if options.prepare {
        return targets.and(proptest).map(|_| page);
    }

    let show = |seconds: Option<f64>| seconds.map_or(format!("none in {limit} s"), time);
    let (mut rows, mut by_proptest) = (Vec::new(), Vec::new());
    for (index, &case) in cases.iter().enumerate() {
        let run = suite.median(case, &[("SYMX_TIMEOUT", &format!("{limit}s"))], options)?;
        let symx = (run.verdict() == "failed").then_some(run.wall);
        ours.each.push(symx);
        let mut row = [case.into(), show(symx), "missing".into(), String::new(), "missing".into()];
        if let Ok(targets) = &targets {
            let libfuzzer = targets[index].median(options)?;
            theirs.each.push(libfuzzer);
            row[2] = show(libfuzzer);
            row[3] =
                libfuzzer.zip(symx).map_or_else(String::new, |(theirs, ours)| ratio(theirs / ours));
        }
        if let Ok(Some(proptest)) = &proptest {
            let needed = proptest.cases_needed(case, options)?;
            by_proptest.extend(needed);
            row[4] = needed.map_or("none".into(), |cases| format!("within {cases} cases"));
        }
        rows.push(row);
    }

    let within = CASES.map(|most| {
        let found = by_proptest.iter().filter(|&&needed| needed <= most.into()).count();
        format!("{found} within {most}")
    });
    let within = if proptest.is_ok() { within.join(", ") } else { String::new() };
    rows.push(["**found**".into(), ours.found(), theirs.found(), String::new(), within]);
    if targets.is_ok() {
        let both = ours.each.iter().zip(&theirs.each).filter_map(|(a, b)| a.zip(*b));
        let summaries = [
            ("**median**", (median(ours.seconds()), median(theirs.seconds()))),
            ("**total**", (ours.seconds().sum(), theirs.seconds().sum())),
            (
                "**total where both found it**",
                both.fold((0.0, 0.0), |sum, (a, b)| (sum.0 + a, sum.1 + b)),
            ),
        ];
        for (label, (a, b)) in summaries {
            rows.push([label.into(), time(a), time(b), ratio(b / a), String::new()]);
        }
    }
    if has_proptest {
        page.table(["Case", "symx", "libFuzzer", "libFuzzer ÷ symx", "proptest"], &rows);
    } else {
        let rows: Vec<_> = rows.into_iter().map(|[row @ .., _]| row).collect();
        page.table(["Case", "symx", "libFuzzer", "libFuzzer ÷ symx"], &rows);
    }
    for (peer, problem) in [("libFuzzer", targets.err()), ("proptest", proptest.err())] {
        problem.inspect(|why| page.note(&format!("{peer} is missing: {why}.")));
    }
    Ok(page)
}
