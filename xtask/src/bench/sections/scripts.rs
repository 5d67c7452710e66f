//! What class-uniform search and the interpreter hints are worth, on the scripts of `examples/lua`.

use crate::bench::options::Options;
use crate::bench::page::{Page, ratio};
use crate::bench::suite::{Run, Suite};
use crate::{Result, root};

const SCRIPTS: [&str; 4] = ["json", "arguments", "csv", "ini"];
/// The search and the disabled techniques of each column.
const SETTINGS: [(&str, &str); 4] = [
    ("random-path", "fuzzing,interpreter-hints"),
    ("cupa", "fuzzing,interpreter-hints"),
    ("random-path", "fuzzing"),
    ("cupa", "fuzzing"),
];

pub fn run(options: &Options) -> Result<Page> {
    let suite = Suite::build_in(&root().join("examples/lua"), "scripts", &[])?;
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let timeout = format!("{}s", options.script_limit);
    let common = [("SYMX_TIMEOUT", timeout.as_str()), ("SYMX_JOBS", "1")];
    let mut rows = Vec::new();
    for script in SCRIPTS.into_iter().filter(|script| options.wants(script)) {
        let run = |more: &[_]| suite.run(script, &[&common, more].concat());
        let mut paths = [0.0; 4];
        for (found, (search, disabled)) in paths.iter_mut().zip(SETTINGS) {
            let run = run(&[("SYMX_SEARCH", search), ("SYMX_DISABLE", disabled)])?;
            *found = run.stat("high_level_paths");
        }
        let gain = paths[3] / paths[0].max(1.0);
        let (cases, covered, lines) = line_coverage(&run(&[("SYMX_COVERAGE", "1")])?, script);
        let [plain, cupa, hints, both] = paths.map(|count| count.to_string());
        let coverage = format!("{covered} of {lines}, by {cases} tests");
        rows.push([format!("{script}.lua"), plain, cupa, hints, both, ratio(gain), coverage]);
    }
    if rows.is_empty() {
        return Ok(page);
    }
    page.note(&format!("Script paths found in {timeout} by one worker, with fuzzing off."));
    let heading =
        ["Script", "Plain", "CUPA", "Hints", "Both", "Both over plain", "Lines that tests cover"];
    page.table(heading, &rows);
    Ok(page)
}

/// How many tests were generated, how many of the script's lines they reach, and how many have code.
fn line_coverage(run: &Run, script: &str) -> (usize, usize, usize) {
    let list = |name| run.report["coverage"][name].as_array().map_or(&[][..], Vec::as_slice);
    let file = format!("scripts/{script}.lua");
    let lines = || list("lines").iter().filter(|line| line["file"] == file.as_str());
    (list("cases").len(), lines().filter(|line| !line["case"].is_null()).count(), lines().count())
}
