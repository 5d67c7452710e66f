//! The speed and merging cases against angr, with start-up left out on both sides.

use crate::Result;
use crate::bench::options::Options;
use crate::bench::package;
use crate::bench::page::{Page, ratio, time};
use crate::bench::peers::angr::{Angr, Outcome};
use crate::bench::suite::{Case, Suite, cases};
use std::collections::HashMap;

/// Each with the technique that angr tries beside its plain search.
const SUITES: [(&str, &str); 2] = [("speed", "unicorn"), ("merging", "veritesting")];

pub fn run(options: &Options) -> Result<Page> {
    let angr = Angr::obtain();
    let mut page = Page::default();
    let angr = match angr {
        angr if options.prepare => {
            SUITES.iter().try_for_each(|(name, _)| Suite::build(name).map(drop))?;
            return angr.map(|_| page);
        }
        Ok(angr) => angr,
        Err(why) => {
            page.note(&format!("angr is missing: {why}."));
            return Ok(page);
        }
    };

    // angr goes first, so that the runs which need a quiet machine are all at the end.
    let mut answers = HashMap::new();
    for (name, technique) in SUITES {
        for case in cases(&package(), name)?.iter().filter(|case| options.wants(&case.name)) {
            answers.insert(case.name.clone(), best(&angr, case, technique, options)?);
        }
    }

    let mut rows = Vec::new();
    for (name, _) in SUITES {
        let suite = Suite::build(name)?;
        for case in suite.wanted(options) {
            let run = suite.median(&case.name, &[], options)?;
            let is_right = run.verdict() == case.verdict;
            let (theirs, seconds, sign) = match &answers[&case.name] {
                (Outcome::Finished(_, seconds), how) => {
                    (format!("{} ({how})", time(*seconds)), *seconds, "")
                }
                (Outcome::OutOfTime, _) => {
                    let limit = limit(case, options);
                    (format!("over {limit} s"), limit.into(), "over ")
                }
                (Outcome::Broke(why), _) => (format!("no answer: {why}"), f64::NAN, ""),
            };
            let factor = seconds / run.exploring();
            rows.push([
                case.name.clone(),
                if is_right { time(run.exploring()) } else { run.verdict().into() },
                time(run.stat("z3_ms") / 1e3),
                theirs,
                if is_right && factor.is_finite() {
                    format!("{sign}{}", ratio(factor))
                } else {
                    String::new()
                },
            ]);
        }
    }
    page.table(["Case", "symx", "Of that in Z3", "angr", "angr ÷ symx"], &rows);
    Ok(page)
}

fn is_concrete(case: &Case) -> bool {
    case.name.contains("concrete")
}

/// symx takes seconds on the concrete case, so the usual limit would say little about the ratio.
fn limit(case: &Case, options: &Options) -> u32 {
    options.angr_limit * if is_concrete(case) { 5 } else { 1 }
}

/// angr's quicker right answer, of plain breadth-first search and the technique meant for the case.
fn best(
    angr: &Angr,
    case: &Case,
    second: &'static str,
    options: &Options,
) -> Result<(Outcome, &'static str)> {
    // Unicorn helps only where no symbol is involved.
    let applies = second != "unicorn" || is_concrete(case);
    let mut outcomes = Vec::new();
    for technique in ["plain"].into_iter().chain(applies.then_some(second)) {
        let outcome = match angr.run(&case.name, technique, limit(case, options), options)? {
            Outcome::Finished(verdict, _) if verdict != case.verdict => {
                Outcome::Broke(format!("it said {verdict}"))
            }
            outcome => outcome,
        };
        outcomes.push((outcome, technique));
    }
    let rank = |(outcome, _): &(Outcome, _)| match outcome {
        Outcome::Finished(_, seconds) => *seconds,
        Outcome::OutOfTime => f64::MAX,
        Outcome::Broke(_) => f64::INFINITY,
    };
    outcomes.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    Ok(outcomes.swap_remove(0))
}
