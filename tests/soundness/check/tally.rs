//! Judges each run, and counts the verdicts. A test in which nothing is settled would show nothing.

use crate::generated::SOURCE;
use crate::run::{Options, Run, Verdict};
use crate::subject::Subject;
use libtest_mimic::Failed;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Tally {
    name: &'static str,
    /// The greatest share of the runs that may be incomplete, in percent.
    tolerance: usize,
    runs: AtomicUsize,
    holding: AtomicUsize,
    incomplete: AtomicUsize,
}

pub static NARROW: Tally = Tally::new("narrow", 2);
pub static WIDE: Tally = Tally::new("wide", 25);
pub static SCANNER: Tally = Tally::new("scanner", 2);
/// These are cut short, by the clock or on purpose, so any number may be incomplete.
pub static TIMED: Tally = Tally::new("timed", 100);

impl Tally {
    const fn new(name: &'static str, tolerance: usize) -> Self {
        let [runs, holding, incomplete] = [const { AtomicUsize::new(0) }; 3];
        Self { name, tolerance, runs, holding, incomplete }
    }

    /// Explores a claim, and fails if the verdict is wrong.
    pub fn check(&self, options: &Options, subject: &Subject, holds: bool) -> Result<Run, Failed> {
        let subject = serde_json::to_string(subject)?;
        let run = options.explore(&subject);
        let again = options.command_line(&subject);
        self.runs.fetch_add(1, Relaxed);
        self.holding.fetch_add(holds.into(), Relaxed);
        match (&run.verdict, holds) {
            (Verdict::Proved, true) | (Verdict::Failed, false) => {}
            (Verdict::Incomplete(reasons), _) => {
                self.incomplete.fetch_add(1, Relaxed);
                if self.tolerance < 100 {
                    eprintln!("incomplete: {reasons}\n{again}");
                }
            }
            (verdict, _) => {
                let problem = format!("{verdict:?}, but the claim is {holds}");
                return Err(format!("{problem}\nsource: {SOURCE}\nagain: {again}").into());
            }
        }
        Ok(run)
    }

    pub fn runs(&self) -> usize {
        self.runs.load(Relaxed)
    }

    /// Prints the counts, and tells whether enough runs were settled.
    pub fn report(&self) -> bool {
        let Self { name, tolerance, runs, holding, incomplete } = self;
        let [runs, holding, incomplete] = [runs, holding, incomplete].map(|it| it.load(Relaxed));
        if runs > 0 {
            println!("{runs} {name} runs: {holding} of true claims, {incomplete} incomplete");
        }
        let is_enough = 100 * incomplete <= tolerance * runs;
        if !is_enough {
            println!("error: at most {tolerance}% may be incomplete");
        }
        is_enough
    }
}
