//! What `try` prints: each test's result as it comes, then what did not run, then the counts.

use crate::Result;
use std::collections::BTreeMap;
use std::path::Path;
use symx_report::present::terminal::{Palette, Style};
use symx_report::present::{amount, explain, result_line};
use symx_report::report::{Identity, Report, Verdict, word};

pub struct Summary {
    palette: Palette,
    /// How paths in the copy begin. Without it, they lead to the originals.
    prefix: String,
    verdicts: BTreeMap<String, u64>,
    failing: u64,
    /// What did not run, and why.
    left_out: Vec<(String, String)>,
}

/// Every fuzz target's test has the same name, so it goes by its executable's.
pub fn label(id: &Identity) -> String {
    match id.target.strip_prefix("bin/") {
        Some(executable) if id.test == "fuzz_target" => executable.to_owned(),
        _ => id.test.clone(),
    }
}

impl Summary {
    pub fn new(palette: Palette, copy: &Path) -> Self {
        let prefix = copy.join("").display().to_string();
        Self { palette, prefix, verdicts: BTreeMap::new(), failing: 0, left_out: Vec::new() }
    }

    pub fn add(&mut self, report: &Report) {
        let is_expected = report.verdict == Verdict::Failed && report.passes();
        let verdict = if is_expected { "failed as expected".into() } else { word(&report.verdict) };
        *self.verdicts.entry(verdict).or_default() += 1;
        self.failing += u64::from(!report.passes());
        let mut shown = report.clone();
        shown.id.test = label(&report.id);
        // There is no file to paste a case into.
        shown.failures.iter_mut().for_each(|finding| finding.unsaved = None);
        let present = if report.passes() { result_line } else { explain };
        print!("{}", present(&shown, self.palette).replace(&self.prefix, ""));
    }

    pub fn leave_out(&mut self, what: String, why: &str) {
        self.left_out.push((what, why.to_owned()));
    }

    /// The same, for something that makes the whole run fail.
    pub fn fail(&mut self, what: String, why: &str) {
        self.failing += 1;
        self.leave_out(what, why);
    }

    pub fn finish(self) -> Result {
        if !self.left_out.is_empty() {
            println!("\n{}", self.palette.paint(Style::Caution, "not run"));
        }
        for (what, why) in &self.left_out {
            println!("  {what}: {}", why.trim_end().replace('\n', "\n    "));
        }
        let ran: u64 = self.verdicts.values().sum();
        let counts = self.verdicts.iter().map(|(verdict, count)| format!(", {count} {verdict}"));
        let counts: String = counts.collect();
        println!("\n{} ran{counts}; {} not run", amount(ran, "test"), self.left_out.len());
        match (self.failing, ran) {
            (0, 0) => Err("no test ran".into()),
            (0, _) => Ok(()),
            (failing, _) => Err(format!("{failing} did not pass")),
        }
    }
}
