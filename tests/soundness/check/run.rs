//! Explores one claim in a process of its own.

use serde_json::Value;
use std::process::Command;
use std::{env, fs};

const MERGES: [&str; 5] = ["auto", "off", "static", "dynamic", "always"];
const SEARCHES: [&str; 7] = ["auto", "dfs", "bfs", "random-path", "coverage", "cupa", "concolic"];
/// The lengths have no common factor, so this many turns in a row give every pair.
pub const TURNS: u64 = (MERGES.len() * SEARCHES.len()) as u64;

/// Holds the function's seed and the claim, as JSON.
pub const SUBJECT: &str = "SOUNDNESS_SUBJECT";

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Failed,
    Incomplete(String),
    /// Wrong whatever the claim is.
    Broken(String),
}

/// The variables for one run. The fuzzer is off, as it would try every input before the solver did.
pub struct Options(Vec<(&'static str, String)>);

impl Options {
    pub fn for_turn(turn: u64) -> Self {
        let checks_solver = turn.is_multiple_of(16);
        let variables = [
            ("SYMX_MERGE", MERGES[turn as usize % MERGES.len()]),
            ("SYMX_SEARCH", SEARCHES[turn as usize % SEARCHES.len()]),
            ("SYMX_CHECK_SOLVER", if checks_solver { "1" } else { "0" }),
            ("SYMX_DISABLE", "fuzzing"),
            ("SYMX_MAX_STEPS", "50000000"),
            ("SYMX_TIMEOUT", "30s"),
            ("SYMX_CACHE", "0"),
            ("SYMX_WRITE", "never"),
        ];
        Self(variables.map(|(name, value)| (name, value.to_owned())).into())
    }

    /// A shell command that does the same run.
    pub fn command_line(&self, subject: &str) -> String {
        let variables = self.0.iter().map(|(name, value)| format!("{name}={value} "));
        let program = env::current_exe().unwrap();
        format!("{}{SUBJECT}='{subject}' {}", variables.collect::<String>(), program.display())
    }

    pub fn explore(&self, subject: &str) -> Verdict {
        let reports = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.envs(self.0.iter().cloned()).env("SYMX_REPORT_DIR", reports.path());
        let output = command.env(SUBJECT, subject).output().unwrap();
        let Some(file) = fs::read_dir(reports.path()).unwrap().next() else {
            return Verdict::Broken(String::from_utf8_lossy(&output.stderr).into_owned());
        };
        judge(&serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap())
    }
}

fn judge(report: &Value) -> Verdict {
    let reasons = &report["reasons"];
    let has = |kind| reasons.as_array().unwrap().iter().any(|reason| reason["kind"] == kind);
    match report["verdict"].as_str().unwrap() {
        _ if has("divergence") => Verdict::Broken(reasons.to_string()),
        "proved" => Verdict::Proved,
        "failed" => Verdict::Failed,
        "incomplete" => Verdict::Incomplete(reasons.to_string()),
        other => Verdict::Broken(format!("{other}: {}", report["error"])),
    }
}
