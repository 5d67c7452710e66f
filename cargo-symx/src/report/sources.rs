//! Every test's coverage, gathered by source file.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use symx_report::outcome::Case;
use symx_report::report::Report;

/// How a line that has code was reached.
#[derive(Default)]
pub struct Visits<'r> {
    /// How many tests reached it.
    pub tests: usize,
    /// A test, and an input with which it gets there.
    pub example: Option<(&'r Report, &'r Case)>,
}

/// One source file.
pub struct Source<'r> {
    /// Relative to the workspace, if it is in there.
    pub name: String,
    pub path: PathBuf,
    pub lines: BTreeMap<u32, Visits<'r>>,
}

impl Source<'_> {
    pub fn reached(&self) -> usize {
        self.lines.values().filter(|visits| visits.tests > 0).count()
    }
}

/// The files that can be found, the workspace's own first.
pub fn collect<'r>(reports: &'r [Report], workspace: &Path) -> Vec<Source<'r>> {
    let mut files: BTreeMap<PathBuf, BTreeMap<u32, Visits>> = BTreeMap::new();
    for report in reports {
        let Some(coverage) = &report.coverage else { continue };
        let mut paths = BTreeMap::new();
        for line in &coverage.lines {
            let path = paths.entry(&line.file).or_insert_with(|| report.id.find_source(&line.file));
            let Some(path) = path else { continue };
            let visits = files.entry(path.clone()).or_default().entry(line.line).or_default();
            visits.tests += usize::from(line.reached);
            let case = line.case.and_then(|index| coverage.cases.get(index));
            visits.example = visits.example.or(case.map(|case| (report, case)));
        }
    }
    let sources = files.into_iter().map(|(path, lines)| {
        let name = path.strip_prefix(workspace).unwrap_or(&path).display().to_string();
        Source { name, path, lines }
    });
    let mut sources: Vec<_> = sources.collect();
    sources.sort_by_key(|source| !source.path.starts_with(workspace));
    sources
}

/// The lcov trace. A line's count is the number of tests that reached it.
pub fn lcov(sources: &[Source]) -> String {
    let mut text = String::new();
    for source in sources.iter().filter(|source| !source.name.contains('\n')) {
        let _ = writeln!(text, "SF:{}", source.path.display());
        for (line, visits) in &source.lines {
            let _ = writeln!(text, "DA:{line},{}", visits.tests);
        }
        let _ = writeln!(text, "LF:{}\nLH:{}\nend_of_record", source.lines.len(), source.reached());
    }
    text
}
