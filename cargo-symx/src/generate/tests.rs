use super::*;
use symx_report::outcome::{Case, Coverage, Input};

fn case(values: &[&str]) -> Case {
    let inputs = values.iter().map(|value| Input { name: "x".into(), value: value.to_string() });
    Case { inputs: inputs.collect(), ..Case::default() }
}

fn generated(values: &[&str], bound: &str) -> Generated {
    let mut report = Report { bounds: vec![format!("x: {bound}")], ..Report::default() };
    report.id.test = "text::parse".into();
    let cases = values.iter().map(|value| case(&[value])).collect();
    Generated::new(&report, &Coverage { cases, ..Coverage::default() })
}

fn text(generated: &Generated) -> String {
    generated.formatted(Path::new("."))
}

#[test]
fn names_say_what_the_values_are() {
    for (values, name) in [
        (&["\"-0\"", "None"][..], "minus_0_none"),
        (&["String::from(\"\")", "vec![]"], "empty_empty"),
        (&["Header { version: -3, name: \"é\".into() }"], "header_version_minus_3_name_unicode"),
        (&["'+'"], "plus"),
        (&[r#""\" a""#], "escape_space_a"),
        (&["()"], "case"),
    ] {
        assert_eq!(names::describe(&case(values)), name);
    }
    assert!(names::describe(&case(&[&"1, ".repeat(500)])).len() < 40);
}

#[test]
fn cases_are_sorted_distinct_and_uniquely_named() {
    let text = text(&generated(&["\"A\"", "\"a\"", "\"\"", "\"a\""], ""));
    let names: Vec<_> = text.lines().filter(|line| line.starts_with("fn")).collect();
    assert_eq!(names, ["fn parse_empty() {", "fn parse_a() {", "fn parse_a_2() {"]);
}

#[test]
fn a_file_changes_only_when_its_origin_did_or_its_cases_broke() {
    let old = text(&generated(&["1", "2"], "small"));
    let plan =
        |values: &[&str], bound, hold| generated(values, bound).plan(Some(&old), hold, false);
    assert_eq!(plan(&["2", "1"], "large", true), Plan::Keep);
    assert_eq!(plan(&["1", "3"], "small", true), Plan::Keep);
    assert_eq!(plan(&["1", "3"], "small", false), Plan::Write);
    assert_eq!(plan(&["1", "3"], "large", true), Plan::Write);
}

#[test]
fn formatting_is_no_edit_but_a_comment_or_a_value_is() {
    let old = text(&generated(&["[1, 2]"], "small"));
    let new = generated(&["[3]"], "large");
    let reformatted =
        format!("\u{feff}{}", old.replace("[1, 2]", "[\n1,\n2,\n]").replace('\n', "\r\n"));
    assert_eq!(new.plan(Some(&reformatted), true, false), Plan::Write);
    for edited in [old.replace("[1, 2]", "[1, 9]"), old.clone() + "// Mine.\n"] {
        assert_eq!(new.plan(Some(&edited), true, false), Plan::Edited);
        assert_eq!(new.plan(Some(&edited), true, true), Plan::Write);
    }
}
