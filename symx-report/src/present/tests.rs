use super::*;
use crate::outcome::{Failure, FailureKind, HotSpot, Input, ReasonKind, Witness};
use crate::report::{Finding, Identity};

const PLAIN: Palette = Palette(false);

fn report() -> Report {
    let id =
        Identity { test: "codec::round_trip".into(), target: "lib".into(), ..Identity::default() };
    Report { id, explored: true, satisfiable: true, ..Report::default() }
}

fn failed(message: &str) -> Report {
    let mut report = report();
    report.failures.push(Finding::from(Failure {
        kind: FailureKind::Panic,
        message: message.into(),
        location: Some("sum.rs:2:7".into()),
        case: Case {
            inputs: vec![Input { name: "a".into(), value: "255".into() }],
            ..Case::default()
        },
        confirmed_by: Witness::Native,
        output: "adding\n".into(),
        backtrace: None,
    }));
    report.judge();
    report
}

#[test]
fn a_failure_reads_like_a_rustc_diagnostic() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("sum.rs"), "fn sum(a: u8) {\r\n\tshow(a + 1, 2);\r\n}")
        .unwrap();
    let mut report = failed("attempt to add with overflow");
    report.id.root = folder.path().into();
    report.failures[0].regression = Some(report.id.regression_file());
    let expected = "\
error[panic]: attempt to add with overflow
 --> sum.rs:2:7
  |
2 |     show(a + 1, 2);
  |          ^^^^^
  = input: a = 255
  = output:
      adding
  = saved: symx-regressions/lib/codec/round_trip.rs
  = help: commit that file: `cargo test` runs it from now on

";
    assert_eq!(explain(&report, PLAIN), expected);
}

#[test]
fn a_message_cannot_drive_the_terminal() {
    let report = failed("\x1b[2J\rgone");
    assert!(explain(&report, PLAIN).contains(r"\u{1b}[2J\rgone"));
    assert!(explain(&report, Palette(true)).starts_with("\x1b[1m\x1b[31merror[panic]"));
}

#[test]
fn an_incomplete_search_gets_one_line_with_advice() {
    let mut report = report();
    report.add_reason(ReasonKind::Timeout, "after\n10s");
    report.bounds = vec!["body: at most 16 items".into()];
    report.assumptions = vec!["no hash collisions".into()];
    report.stats.forks = 9;
    report.hot_spots = vec![HotSpot { location: "a.rs:3".into(), forks: 9, ..HotSpot::default() }];
    report.judge();
    let line = result_line(&report, PLAIN);
    assert_eq!(line.lines().count(), 1);
    for part in
        ["incomplete: timeout", "most forks at a.rs:3", "`max_len`", "16 items", "collisions"]
    {
        assert!(line.contains(part), "{line}");
    }
}
