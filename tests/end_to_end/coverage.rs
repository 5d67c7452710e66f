//! The cases and lines that exploring reports, with and without merging.

use crate::support::{Folder, checkout, command, run};
use serde_json::Value;

const SOURCE: &str = "tests/fixture/main.rs";

fn coverage(test: &str, merge: &str) -> Value {
    let folder = Folder::new();
    let mut command = folder.test(&format!("covered::{test}"));
    run(command.envs([("SYMX_COVERAGE", "1"), ("SYMX_MERGE", merge)])).passes().says("proved");
    folder.report()["coverage"].take()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Compares the test's lines with the comments at their ends.
fn check_lines(test: &str, coverage: &Value) {
    let source = std::fs::read_to_string(checkout().join(SOURCE)).unwrap();
    let body = (1..).zip(source.lines()).skip_while(|(_, line)| !line.contains(test));
    let body = body.take_while(|(_, line)| *line != "    }");
    for (number, expected) in body.filter_map(|(at, line)| Some((at, line.split_once("; // ")?.1)))
    {
        let is_it = |line: &&Value| line["file"] == SOURCE && line["line"] == number;
        let line = items(&coverage["lines"]).iter().find(is_it).expect("the line has code");
        let found = match (line["reached"] == true, line["case"].is_null()) {
            (true, false) => "reached",
            (true, true) => "no case",
            (false, _) => "missed",
        };
        assert_eq!(found, expected, "line {number}: {}", coverage["cases"]);
    }
}

#[test]
fn every_branch_gets_a_case_from_a_small_set() {
    for merge in ["off", "auto", "always"] {
        for test in ["in_merged_states", "before_an_assumption"] {
            let coverage = coverage(test, merge);
            check_lines(test, &coverage);
            assert!(items(&coverage["cases"]).len() <= 4, "{}", coverage["cases"]);
        }
    }
}

#[test]
fn both_sides_of_a_branch_within_a_line_get_simple_cases() {
    let coverage = coverage("on_one_line", "auto");
    let values =
        |case: &Value| [0, 1].map(|at| case["inputs"][at]["value"].as_str().unwrap().to_owned());
    let mut cases: Vec<_> = items(&coverage["cases"]).iter().map(values).collect();
    cases.sort();
    assert_eq!(cases[..2], [["0", "0"], ["5", "0"]]);
    assert!(cases.len() == 3 && cases[2][1].starts_with("20"), "{cases:?}");
}

#[test]
fn the_steps_show_merges_only_when_there_are_some() {
    let merges = |merge| {
        let coverage = coverage("in_merged_states", merge);
        let steps = items(&coverage["steps"]);
        assert!(
            steps
                .iter()
                .any(|step| step["location"].as_str().is_some_and(|at| at.starts_with(SOURCE)))
        );
        steps.iter().filter(|step| items(&step["after"]).len() == 2).count()
    };
    assert_eq!(merges("off"), 0);
    assert!(merges("static") > 0);
}

#[test]
fn compressed_debug_information_gives_the_same_lines() {
    let folder = Folder::new();
    let (test, copy) = ("in_merged_states", folder.path("fixture"));
    let fixture = env!("CARGO_BIN_EXE_fixture");
    run(command("objcopy").args(["--compress-debug-sections=zlib", fixture]).arg(&copy)).passes();
    let mut compressed = command(&copy);
    folder.host(&mut compressed);
    run(compressed.args(["--exact", &format!("covered::{test}")]).env("SYMX_COVERAGE", "1"))
        .passes();
    check_lines(test, &folder.report()["coverage"]);
}
