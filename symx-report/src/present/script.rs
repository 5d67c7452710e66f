//! What a report says about the scripts that an interpreter ran.

use super::amount;
use crate::report::Report;

/// `script: 12 paths, 58 of 61 lines`.
pub fn summary(report: &Report) -> Option<String> {
    let script = report.script.as_ref()?;
    let reached = match script.lines.len() {
        0 => amount(script.instructions.len() as u64, "instruction"),
        all => format!("{} of {all} lines", script.lines.iter().filter(|it| it.reached).count()),
    };
    Some(format!("script: {}, {reached}", amount(report.stats.high_level_paths, "path")))
}

/// For each script with lines that no input reached, `not reached in json.lua: 12, 40-43`.
pub fn missed_lines(report: &Report) -> Vec<String> {
    let lines = report.script.as_ref().map_or(&[][..], |script| &script.lines);
    let files = lines.chunk_by(|a, b| a.file == b.file).filter_map(|lines| {
        let missed = lines.chunk_by(|a, b| a.reached == b.reached).filter(|run| !run[0].reached);
        let runs: Vec<_> = missed
            .map(|run| match run {
                [first, .., last] => format!("{}-{}", first.line, last.line),
                _ => run[0].line.to_string(),
            })
            .collect();
        (!runs.is_empty()).then(|| format!("not reached in {}: {}", lines[0].file, runs.join(", ")))
    });
    files.collect()
}
