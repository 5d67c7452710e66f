//! The benchmark's command line.

use super::sections::{self, Section};
use crate::Result;
use std::fmt::Write as _;

const OPTIONS: &str = "\
  --prepare           only install and build what the sections need
  --write             put the recorded results into the pages under docs/
  --no-run            run no section, as for --write alone
  --only TEXT         only the cases whose name has TEXT; the section is not recorded
  --runs N            runs of each measurement, of which the median counts (3)
  --reuse PEERS       take these peers' recorded results where there are any: angr,libfuzzer,proptest
  --angr-limit S      seconds of processor time for angr on one case (60), five times that on the concrete one
  --bug-limit S       seconds for symx or libFuzzer on one bug (60)
  --symbolic-limit S  seconds for symx on one bug with fuzzing off (10)
  --script-limit S    seconds for each of the five searches of a script (30)
  --off-limit S       seconds for one of the Coreutils at one size (60)
  --memory-time S     seconds of each long run (600)";
const PEERS: [&str; 3] = ["angr", "libfuzzer", "proptest"];

pub struct Options {
    pub sections: Vec<&'static Section>,
    /// A section returns an empty page as soon as it has built what it needs.
    pub prepare: bool,
    pub write: bool,
    pub only: Option<String>,
    pub runs: u32,
    reuse: Vec<String>,
    pub angr_limit: u32,
    pub bug_limit: u32,
    pub symbolic_limit: u32,
    pub script_limit: u32,
    pub off_limit: u32,
    pub memory_time: u32,
}

pub fn usage() -> String {
    let mut text =
        "usage: cargo xtask bench [SECTION..] [OPTIONS]\n\nsections (all by default):\n".to_owned();
    for section in sections::ALL {
        let _ = writeln!(text, "  {:18}  {}", section.name, section.about);
    }
    format!("{text}\noptions:\n{OPTIONS}")
}

impl Options {
    /// `None` if help was asked for.
    pub fn parse(arguments: &[String]) -> Result<Option<Self>> {
        let mut options = Self {
            sections: Vec::new(),
            prepare: false,
            write: false,
            only: None,
            runs: 3,
            reuse: Vec::new(),
            angr_limit: 60,
            bug_limit: 60,
            symbolic_limit: 10,
            script_limit: 30,
            off_limit: 60,
            memory_time: 600,
        };
        let mut runs_sections = true;
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().cloned().ok_or(format!("`{word}` needs a value"));
            let number = |text: String| {
                let parsed = text.parse().ok().filter(|&number| number > 0);
                parsed.ok_or(format!("`{word}` takes a whole number above zero, not `{text}`"))
            };
            match word.as_str() {
                "--help" | "-h" => return Ok(None),
                "--prepare" => options.prepare = true,
                "--write" => options.write = true,
                "--no-run" => runs_sections = false,
                "--only" => options.only = Some(value()?),
                "--runs" => options.runs = number(value()?)?,
                "--reuse" => options.reuse.extend(value()?.split(',').map(String::from)),
                "--angr-limit" => options.angr_limit = number(value()?)?,
                "--bug-limit" => options.bug_limit = number(value()?)?,
                "--symbolic-limit" => options.symbolic_limit = number(value()?)?,
                "--script-limit" => options.script_limit = number(value()?)?,
                "--off-limit" => options.off_limit = number(value()?)?,
                "--memory-time" => options.memory_time = number(value()?)?,
                name => match sections::ALL.iter().find(|section| section.name == name) {
                    Some(section) => options.sections.push(section),
                    None => return Err(format!("`{name}` is no section or option\n\n{}", usage())),
                },
            }
        }
        if let Some(peer) = options.reuse.iter().find(|peer| !PEERS.contains(&peer.as_str())) {
            return Err(format!("`--reuse` takes {}, not `{peer}`", PEERS.join(", ")));
        }
        if !runs_sections {
            options.sections.clear();
        } else if options.sections.is_empty() {
            options.sections.extend(sections::ALL);
        }
        Ok(Some(options))
    }

    pub fn reuses(&self, peer: &str) -> bool {
        self.reuse.iter().any(|name| name == peer)
    }

    pub fn wants(&self, case: &str) -> bool {
        self.only.as_ref().is_none_or(|text| case.contains(text))
    }
}
