//! The text of a generated file, and the decision to replace an older one.

use super::names;
use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use symx_report::files;
use symx_report::outcome::Coverage;
use symx_report::report::Report;

/// Starts the line with two hashes: of the rest of the file, and of the code and options behind it.
const STAMP: &str = "// symx-stamp:";

/// What to do with a generated file.
#[derive(Debug, PartialEq, Eq)]
pub enum Plan {
    Keep,
    Write,
    /// It should change, but that would lose somebody's work.
    Edited,
}

/// A generated file that has not been written yet.
pub struct Generated {
    pub count: u64,
    text: String,
    checksum: String,
    origin: String,
}

/// FNV-1a. Stamps are committed, so unlike std's hashes this must never change.
fn hash(text: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// A hash of the code and comments in `text` that formatting does not change.
pub fn checksum(text: &str) -> String {
    fn flatten(tokens: TokenStream, words: &mut Vec<String>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => {
                    words.push(format!("{:?}", group.delimiter()));
                    flatten(group.stream(), words);
                    words.pop_if(|last| last == ",");
                    words.push(String::new());
                }
                token => words.push(token.to_string()),
            }
        }
    }
    let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let comments = text.lines().map(str::trim).filter(|line| line.starts_with("//"));
    let mut words = comments.filter(|line| !line.starts_with(STAMP)).map(String::from).collect();
    match text.parse() {
        Ok(tokens) => flatten(tokens, &mut words),
        Err(_) => return hash(text),
    }
    hash(&words.join(" "))
}

/// A hash of what the cases were made from: the sources, the bounds and the budget.
fn origin(report: &Report, coverage: &Coverage) -> String {
    let files: BTreeSet<_> = coverage.lines.iter().map(|line| &line.file).collect();
    let read = |file: &&String| fs::read_to_string(report.id.find_source(file)?).ok();
    let sources: BTreeSet<_> =
        files.iter().filter_map(read).map(|text| hash(&text.replace("\r\n", "\n"))).collect();
    let budget =
        report.config.as_ref().map(|config| (config.timeout, config.max_steps, config.seed));
    // Remarks on whole types follow from the sources. Committed stamps were made without them.
    let bounds: Vec<_> = report.bounds.iter().filter(|line| line.contains(": ")).collect();
    hash(&format!("{sources:?} {bounds:?} {budget:?}"))
}

impl Generated {
    pub fn new(report: &Report, coverage: &Coverage) -> Self {
        let function = report.id.function();
        let mut cases: Vec<_> = coverage.cases.iter().collect();
        cases.sort_by_cached_key(|case| {
            let call = symx_saved::render(function, "", case);
            (call.len(), call)
        });
        cases.dedup_by(|a, b| a.inputs == b.inputs && a.any == b.any);
        let mut taken = BTreeSet::new();
        let mut body = String::new();
        for case in &cases {
            let base = format!("{function}_{}", names::describe(case));
            let name = symx_saved::unique_name(&base, &|name| taken.contains(name));
            body += &format!("\n{}", symx_saved::render(function, &name, case));
            taken.insert(name);
        }
        let title =
            format!("// Cases for `{}`, written by `cargo symx gen-tests`.\n", report.id.test);
        let (checksum, origin) = (checksum(&format!("{title}{body}")), origin(report, coverage));
        let text = format!("{title}{STAMP} {checksum} {origin}\n{body}");
        Self { count: cases.len() as u64, text, checksum, origin }
    }

    /// A search that runs out of time ends somewhere else each time. So cases that still hold are
    /// kept for as long as what they were made from is the same.
    pub fn plan(&self, old: Option<&str>, old_cases_hold: bool, force: bool) -> Plan {
        let Some(old) = old else { return Plan::Write };
        let stamp =
            files::lines(old).find_map(|line| line.strip_prefix(STAMP)?.trim().split_once(' '));
        let (stamped, origin) = stamp.unwrap_or_default();
        match checksum(old) {
            actual if actual == self.checksum => Plan::Keep,
            _ if force => Plan::Write,
            _ if origin == self.origin && old_cases_hold => Plan::Keep,
            actual if actual == stamped => Plan::Write,
            _ => Plan::Edited,
        }
    }

    /// The text as rustfmt would have it in the package at `root`, or as it is without rustfmt.
    pub fn formatted(&self, root: &Path) -> String {
        let formatted = || {
            let mut rustfmt = Command::new("rustfmt");
            rustfmt.arg("--edition=2021").current_dir(root).stderr(Stdio::null());
            let mut child = rustfmt.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
            // rustfmt reads all of its input before it writes.
            let sent = child.stdin.take()?.write_all(self.text.as_bytes());
            let output = child.wait_with_output().ok()?;
            String::from_utf8(output.stdout)
                .ok()
                .filter(|_| sent.is_ok() && output.status.success())
        };
        // A configuration that rewrites literals would make the file look edited.
        formatted()
            .filter(|text| checksum(text) == self.checksum)
            .unwrap_or_else(|| self.text.clone())
    }
}

/// The module that includes the generated files with these names.
pub fn module(files: &BTreeSet<String>) -> String {
    let mut text = String::from("// Written by `cargo symx gen-tests --compiled`.\n");
    if !files.is_empty() {
        text += "\nuse super::*;\n\n";
    }
    text.extend(files.iter().map(|file| format!("include!({file:?});\n")));
    text
}
