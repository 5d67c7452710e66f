//! The result of one test, as it is shown and as it is written to `SYMX_REPORT_DIR`.

mod shards;
#[cfg(test)]
mod tests;

use super::files;
use crate::config::{Config, Shard};
use crate::outcome::{
    Case, Coverage, Failure, FailureKind, HotSpot, Input, Outcome, Partial, Reason, ReasonKind,
    Stats, Witness,
};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use symx_abi::BOUND;

pub use shards::combine;

/// The version of the JSON format.
pub const SCHEMA: u32 = 1;
/// The folder in a package that holds its saved cases.
pub const REGRESSIONS: &str = "symx-regressions";

/// The file at a workspace's root that lists its proved tests.
pub const PROVED: &str = "symx-proved.txt";

/// What a run showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    #[default]
    Error,
    Failed,
    Vacuous,
    Incomplete,
    Proved,
}

/// A [`Failure`] as it is reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FailureKind,
    pub message: String,
    pub location: Option<String>,
    pub inputs: Vec<Input>,
    /// The values drawn in the body, in order.
    pub any: Vec<String>,
    /// What the values that can only be written as bytes or numbers stand for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<crate::outcome::Schedule>,
    pub confirmed_by: Witness,
    /// The file that holds this input, relative to the package.
    pub regression: Option<String>,
    /// The saved case that failed, when exploring did not find this.
    pub saved_case: Option<String>,
    /// Why the input is in no file, and the test to paste into one, which is empty if the input is
    /// not known.
    pub unsaved: Option<(String, String)>,
    pub output: String,
    pub backtrace: Option<String>,
}

impl From<Failure> for Finding {
    fn from(failure: Failure) -> Self {
        let Failure { kind, message, location, case, confirmed_by, output, backtrace } = failure;
        Self {
            kind,
            message,
            location,
            inputs: case.inputs,
            any: case.any,
            remarks: case.remarks,
            schedule: case.schedule,
            confirmed_by,
            regression: None,
            saved_case: None,
            unsaved: None,
            output,
            backtrace,
        }
    }
}

/// A saved case that no longer fits its test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stale {
    pub case: String,
    /// Relative to the package.
    pub file: String,
    pub why: String,
}

/// Where a test is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub package: String,
    /// The crate that holds the test, as its folder under `symx-regressions`.
    pub target: String,
    /// The module path and name.
    pub test: String,
    /// The package's folder.
    pub root: PathBuf,
    /// `file:line`.
    pub location: String,
}

impl Identity {
    /// A name that no other test in the workspace has.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.package, self.target, self.test)
    }

    /// The function's own name.
    pub fn function(&self) -> &str {
        self.test.rsplit("::").next().unwrap_or_default()
    }

    /// The test's regression file, relative to the package.
    pub fn regression_file(&self) -> String {
        let path = self.test.replace("r#", "").replace("::", "/");
        format!("{}/{}/{path}.rs", REGRESSIONS, self.target)
    }

    /// The file that `cargo symx gen-tests` writes for the test, relative to the package.
    pub fn generated_file(&self) -> String {
        let file = self.regression_file();
        format!("{}.generated.rs", file.strip_suffix(".rs").unwrap_or(&file))
    }

    /// Finds a source file by the name that the compiler gave it, which is relative to the workspace.
    pub fn find_source(&self, file: &str) -> Option<PathBuf> {
        let own_file = self.location.rsplit_once(':').map_or("", |(file, _)| file);
        let workspace = self.root.ancestors().find(|folder| folder.join(own_file).is_file());
        let folders = workspace.into_iter().chain(self.root.ancestors());
        folders.map(|folder| folder.join(file)).find(|path| path.is_file())
    }
}

/// Everything known about one run of one test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub schema: u32,
    #[serde(flatten)]
    pub id: Identity,
    pub verdict: Verdict,
    /// What went wrong, when the verdict is `error`.
    pub error: Option<String>,
    pub bounds: Vec<String>,
    pub assumptions: Vec<String>,
    /// The crates in which code ran that some checks could not be made in.
    pub unchecked: Vec<String>,
    /// What else is worth knowing, and changes no verdict.
    pub notes: Vec<String>,
    pub reasons: Vec<Reason>,
    /// If it is incomplete: every input in which no collection has more items than this was covered.
    pub proved_up_to: Option<usize>,
    /// The same, with what the result line says about it.
    pub partial: Option<Partial>,
    /// Whether it gave up before its timeout.
    pub stopped_early: bool,
    pub failures: Vec<Finding>,
    pub stats: Stats,
    /// The settings of the exploration.
    pub config: Option<Config>,
    pub should_fail: bool,
    pub exhaustive: bool,
    /// False when only saved cases ran.
    pub explored: bool,
    /// Whether this is an earlier run's proof.
    pub cached: bool,
    pub satisfiable: bool,
    pub shard: Option<Shard>,
    /// Equal for the shards of one run: a hash of the binary and the options.
    pub fingerprint: Option<String>,
    /// How many saved cases ran.
    pub saved_cases: usize,
    pub stale: Vec<Stale>,
    /// Every `cover!` label.
    pub cover_labels: Vec<String>,
    /// The labels that held, each with an input.
    pub covered: Vec<(String, Case)>,
    pub script: Option<crate::outcome::ScriptCoverage>,
    pub hot_spots: Vec<HotSpot>,
    pub coverage: Option<Coverage>,
}

impl Report {
    /// Takes in what an exploration found, but for its failures, which are saved first.
    pub fn absorb(&mut self, outcome: Outcome) {
        self.reasons.extend(outcome.reasons);
        self.partial = outcome.partial;
        self.stopped_early = outcome.stopped_early;
        self.assumptions.clear();
        for line in outcome.assumptions {
            match line.strip_prefix(BOUND) {
                Some(bound) if self.bounds.iter().any(|known| known == bound) => {}
                Some(bound) => self.bounds.push(bound.to_owned()),
                None => self.assumptions.push(line),
            }
        }
        self.unchecked = outcome.unchecked;
        self.notes = outcome.notes;
        self.satisfiable = outcome.satisfiable;
        self.cover_labels.extend(outcome.cover_labels);
        self.covered = outcome.covered;
        self.script = outcome.script;
        self.hot_spots = outcome.hot_spots;
        self.coverage = outcome.coverage;
        self.stats = outcome.stats;
        if let (Some(fingerprint), Some(division)) = (&mut self.fingerprint, outcome.division) {
            *fingerprint += &format!("-{division:016x}");
        }
    }

    /// Records that some inputs were not covered.
    pub fn add_reason(&mut self, kind: ReasonKind, detail: impl Into<String>) {
        self.reasons.push(Reason { kind, detail: detail.into(), location: None });
    }

    /// Sets the verdict from everything else.
    pub fn judge(&mut self) {
        if let Some(Shard { index, count }) = self.shard.filter(|shard| shard.count > 1)
            && self.reasons.iter().all(|reason| reason.kind != ReasonKind::Shard)
        {
            self.add_reason(ReasonKind::Shard, format!("{index}/{count}"));
        }
        self.cover_labels.sort();
        self.cover_labels.dedup();
        self.verdict = if !self.failures.is_empty() {
            Verdict::Failed
        } else if self.error.is_some() {
            Verdict::Error
        } else if !self.reasons.is_empty() {
            Verdict::Incomplete
        } else if !self.satisfiable {
            Verdict::Vacuous
        } else {
            self.failures = self.uncovered().map(|label| self.uncovered_finding(label)).collect();
            if self.failures.is_empty() { Verdict::Proved } else { Verdict::Failed }
        };
        self.partial.take_if(|_| self.verdict != Verdict::Incomplete);
        self.proved_up_to = self.partial.map(|partial| partial.size);
    }

    /// The `cover!` labels that no input has made true.
    pub fn uncovered(&self) -> impl Iterator<Item = &String> {
        self.cover_labels.iter().filter(|label| self.covered.iter().all(|(held, _)| held != *label))
    }

    fn uncovered_finding(&self, label: &str) -> Finding {
        Finding::from(Failure {
            kind: FailureKind::Uncovered,
            message: format!("no input covers \"{label}\""),
            location: Some(self.id.location.clone()),
            case: Case::default(),
            confirmed_by: Witness::Engine,
            output: String::new(),
            backtrace: None,
        })
    }

    /// Whether the test passes.
    pub fn passes(&self) -> bool {
        let only_a_shard = self.reasons.iter().all(|reason| reason.kind == ReasonKind::Shard);
        match self.verdict {
            Verdict::Error | Verdict::Vacuous => false,
            Verdict::Failed => self.should_fail,
            Verdict::Proved => !self.should_fail,
            // What a shard or a replay leaves out is judged where the whole test is.
            Verdict::Incomplete if !self.explored || only_a_shard => true,
            Verdict::Incomplete => !self.exhaustive && (!self.should_fail || self.shard.is_some()),
        }
    }

    /// A file name that is valid everywhere and that differs for each test and shard.
    pub fn file_name(&self) -> String {
        let key = self.id.key();
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        let readable: String = key.replace("::", " ").chars().map(plain).take(160).collect();
        let shard = self.shard.map(|shard| format!(".{}-of-{}", shard.index, shard.count));
        format!("{readable}.{:08x}{}.json", hasher.finish() as u32, shard.unwrap_or_default())
    }

    /// Writes this report into `folder`.
    pub fn write(&self, folder: &Path) -> Result<(), String> {
        let path = folder.join(self.file_name());
        let written = crate::json::to_string_pretty(self)
            .map_err(std::io::Error::from)
            .and_then(|json| files::replace(&path, &(json + "\n")));
        written.map_err(|error| format!("could not write {}: {error}", path.display()))
    }

    /// Reads a report that [`Report::write`] wrote.
    pub fn read(path: &Path) -> Result<Self, String> {
        let parsed =
            std::fs::read(path).and_then(|bytes| Ok(crate::json::from_slice::<Self>(&bytes)?));
        match parsed {
            Ok(report) if report.schema == SCHEMA => Ok(report),
            Ok(_) => Err(format!("{} is not a symx report of schema {SCHEMA}", path.display())),
            Err(error) => Err(format!("could not read {}: {error}", path.display())),
        }
    }
}

/// The name that the JSON report has for a verdict or a kind.
pub fn word(value: &impl Serialize) -> String {
    crate::json::to_string(value).unwrap_or_default().trim_matches('"').to_owned()
}
