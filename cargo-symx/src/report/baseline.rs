//! The committed list of tests that have been proved.

use crate::{Result, about, shown, write};
use std::collections::BTreeSet;
use std::path::PathBuf;
use symx_report::files;
use symx_report::report::{Report, Verdict, word};

const HEADER: &str = "# Proved tests: package, target, name. `cargo symx report --check` fails when one no longer is.\n";

pub struct Baseline {
    path: PathBuf,
    tests: BTreeSet<String>,
    line_end: &'static str,
}

impl Baseline {
    pub fn read(path: PathBuf, required: bool) -> Result<Self> {
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && !required => {
                String::new()
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                let path = shown(&path);
                return Err(format!(
                    "there is no {path} to check against; run `cargo symx report` and commit it"
                ));
            }
            text => text.map_err(about(&path))?,
        };
        let mut tests = BTreeSet::new();
        for (number, line) in (1..).zip(files::lines(text.trim_start_matches('\u{feff}'))) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                [first, ..] if first.starts_with('#') => {}
                [package, target, test] => drop(tests.insert(format!("{package} {target} {test}"))),
                _ => {
                    return Err(format!(
                        "{}:{number}: expected `PACKAGE TARGET TEST`",
                        shown(&path)
                    ));
                }
            }
        }
        Ok(Self { path, tests, line_end: files::line_end(&text) })
    }

    /// Each listed test that is not proved, and what it is now. `is_expected` says from a package's
    /// and a test's name whether it should have a report.
    pub fn lost(
        &self,
        reports: &[Report],
        is_expected: &dyn Fn(&str, &str) -> bool,
    ) -> Vec<(String, String)> {
        let state = |key: &String| match reports.iter().find(|report| report.id.key() == *key) {
            Some(report) => (report.verdict != Verdict::Proved).then(|| word(&report.verdict)),
            None => is_expected(key.split(' ').next()?, key.rsplit(' ').next()?)
                .then(|| "no report".into()),
        };
        self.tests.iter().filter_map(|key| Some((key.clone(), state(key)?))).collect()
    }

    /// Adds the proved tests, and takes off those whose loss was `accepted`.
    pub fn update(&mut self, reports: &[Report], accepted: &[(String, String)]) -> Result {
        let before = self.tests.clone();
        let proved = reports.iter().filter(|report| report.verdict == Verdict::Proved);
        self.tests.extend(proved.map(|report| report.id.key()));
        self.tests.retain(|key| accepted.iter().all(|(lost, _)| lost != key));
        if self.tests == before && self.path.exists() {
            return Ok(());
        }
        let lines: String = self.tests.iter().map(|key| format!("{key}\n")).collect();
        write(&self.path, &format!("{HEADER}{lines}").replace('\n', self.line_end))?;
        println!("wrote {}; commit it for `--check`", shown(&self.path));
        Ok(())
    }
}
