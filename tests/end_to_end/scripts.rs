//! What is reported about the script that an interpreter runs.

use crate::support::{Folder, run};
use serde_json::{Value, json};

#[test]
fn the_report_has_the_graph_and_the_missed_lines() {
    let folder = Folder::new();
    let ran = run(folder.test("scripted::covers").arg("--nocapture")).passes();
    ran.says("script: 3 paths, 4 of 5 lines").says("not reached in script.ops: 4");
    let script = folder.report()["script"].take();
    assert_eq!(script["instructions"][0], json!({ "pc": 0, "opcode": 0, "next": [1, 2] }));
}

#[test]
fn each_line_that_can_be_reached_gets_a_case() {
    let folder = Folder::new();
    run(folder.test("scripted::covers").env("SYMX_COVERAGE", "1")).passes();
    let coverage = folder.report()["coverage"].take();
    let lines = coverage["lines"].as_array().unwrap().iter();
    let lines: Vec<_> = lines.filter(|line| line["file"] == "script.ops").collect();
    let input = |line: &Value| {
        let case = &coverage["cases"][line["case"].as_u64()? as usize];
        case["inputs"][0]["value"].as_str()
    };
    assert_eq!([1, 3, 4].map(|index| input(lines[index])), [Some("7"), None, Some("9")]);
}

#[test]
fn an_uncaught_error_is_reported_and_saved_with_its_line() {
    let folder = Folder::new();
    run(&mut folder.test("scripted::raises")).fails().says("--> script.ops:2");
    let failure = folder.report()["failures"][0].take();
    assert!(folder.read(failure["regression"].as_str().unwrap()).contains("raises(7)"));
}
