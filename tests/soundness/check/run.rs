//! Explores one claim in a process of its own.

use crate::subject::VARIABLE;
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

const MERGES: [&str; 6] = ["auto", "off", "prune", "static", "dynamic", "always"];
const SEARCHES: [&str; 7] = ["auto", "dfs", "bfs", "random-path", "coverage", "cupa", "concolic"];
/// The lengths have no common factor, so this many turns in a row give every pair.
pub const TURNS: u64 = (MERGES.len() * SEARCHES.len()) as u64;

pub struct Run {
    pub verdict: Verdict,
    pub workers: u64,
    pub pruned: u64,
    pub steps: u64,
    /// The most that any shard says it has proved, if it is incomplete.
    pub proved_up_to: Option<u64>,
    /// What the engine has logged.
    pub log: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    Failed,
    Incomplete(String),
    /// Wrong whatever the claim is.
    Broken(String),
}

/// The variables for one run. The fuzzer is off, as it would try every input before the solver did.
pub struct Options {
    variables: BTreeMap<&'static str, String>,
    shards: u32,
}

impl Options {
    pub fn for_turn(turn: u64, inputs: u32) -> Self {
        // With none of the shortcuts, Z3 needs minutes for some of the widest functions.
        let checks_solver = turn.is_multiple_of(8) && inputs <= 1 << 12;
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
        Self {
            variables: variables.map(|(name, value)| (name, value.to_owned())).into(),
            shards: if turn % 13 == 5 { 2 } else { 1 },
        }
    }

    /// A run with no step budget, which may therefore go by the clock and have workers.
    pub fn timed(turn: u64, timeout: &'static str) -> Self {
        let mut options = Self { shards: 1, ..Self::for_turn(turn, u32::MAX) };
        options.set("SYMX_MAX_STEPS", "none");
        options.set("SYMX_TIMEOUT", timeout);
        options
    }

    pub fn set(&mut self, variable: &'static str, value: impl ToString) {
        self.variables.insert(variable, value.to_string());
    }

    /// A shell command that does the same run.
    pub fn command_line(&self, subject: &str) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value} "));
        let (variables, program) = (variables.collect::<String>(), env::current_exe().unwrap());
        let shards = if self.shards > 1 { " # and SYMX_SHARD=1/2, then 2/2" } else { "" };
        format!("{variables}{VARIABLE}='{subject}' {}{shards}", program.display())
    }

    pub fn explore(&self, subject: &str) -> Run {
        let mut log = String::new();
        let reports = (1..=self.shards).map(|shard| self.report(subject, shard, &mut log));
        match reports.collect::<Result<Vec<_>, _>>() {
            Ok(all) => {
                let sum = |name| all.iter().map(|it| it["stats"][name].as_u64().unwrap()).sum();
                let proved_up_to = all.iter().filter_map(|it| it["proved_up_to"].as_u64()).max();
                Run {
                    verdict: judge(&all),
                    workers: sum("workers"),
                    pruned: sum("pruned"),
                    steps: sum("instructions"),
                    proved_up_to,
                    log,
                }
            }
            Err(problem) => Run {
                verdict: Verdict::Broken(problem),
                workers: 0,
                pruned: 0,
                steps: 0,
                proved_up_to: None,
                log,
            },
        }
    }

    fn report(&self, subject: &str, shard: u32, log: &mut String) -> Result<Value, String> {
        let reports = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.envs(&self.variables).env("SYMX_REPORT_DIR", reports.path());
        if self.shards > 1 {
            command.env("SYMX_SHARD", format!("{shard}/{}", self.shards));
        }
        let output = command.env(VARIABLE, subject).output().unwrap();
        log.push_str(&String::from_utf8_lossy(&output.stderr));
        let file = fs::read_dir(reports.path()).unwrap().next();
        let file = file.ok_or_else(|| log.clone())?;
        Ok(serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap())
    }
}

/// The verdict of one whole run, or of all of its shards.
fn judge(reports: &[Value]) -> Verdict {
    let reasons = reports.iter().flat_map(|report| report["reasons"].as_array().unwrap());
    let reasons: Vec<_> = reasons.filter(|reason| reason["kind"] != "shard").cloned().collect();
    let with = |verdict| reports.iter().find(|report| report["verdict"] == verdict);
    if reasons.iter().any(|reason| reason["kind"] == "divergence") {
        Verdict::Broken(Value::from(reasons).to_string())
    } else if let Some(report) = with("error").or(with("vacuous")) {
        Verdict::Broken(format!("{}: {}", report["verdict"], report["error"]))
    } else if with("failed").is_some() {
        Verdict::Failed
    } else if !reasons.is_empty() {
        Verdict::Incomplete(Value::from(reasons).to_string())
    } else if reports.iter().any(|report| report["fingerprint"] != reports[0]["fingerprint"]) {
        Verdict::Incomplete("the shards divided the input differently".to_owned())
    } else {
        Verdict::Proved
    }
}
