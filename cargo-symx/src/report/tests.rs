use super::*;
use std::fs;
use std::path::Path;
use symx_report::outcome::{Case, Coverage, HotSpot, Input, Line, ReasonKind, Step, StepKind};
use symx_report::report::Verdict;

const HOSTILE: &str = "</pre><script>\"'&";

fn proved(root: &Path, test: &str) -> Report {
    let mut report = Report { verdict: Verdict::Proved, explored: true, ..Report::default() };
    (report.id.package, report.id.target) = ("app".into(), "lib".into());
    (report.id.root, report.id.test) = (root.into(), test.into());
    report
}

fn covering(root: &Path, reached: [bool; 2]) -> Report {
    let line = |(line, reached): (u32, bool)| Line {
        file: "a.rs".into(),
        line,
        reached,
        case: reached.then_some(0),
    };
    let step = |after: &[usize]| Step {
        kind: [StepKind::Start, StepKind::Fork, StepKind::Merge][after.len()],
        after: after.to_vec(),
        location: Some(HOSTILE.into()),
    };
    let coverage = Coverage {
        cases: vec![Case {
            inputs: vec![Input { name: "x".into(), value: HOSTILE.into() }],
            ..Case::default()
        }],
        lines: (1..).zip(reached).map(line).collect(),
        steps: vec![step(&[]), step(&[0]), step(&[0]), step(&[1, 2]), step(&[3, 99])],
    };
    Report { coverage: Some(coverage), ..proved(root, "a") }
}

#[test]
fn lcov_counts_the_tests_that_reach_each_line() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::write(root.join("a.rs"), "one\ntwo\n").unwrap();
    let reports = [covering(root, [true, false]), covering(root, [true, false])];
    let expected =
        format!("SF:{}\nDA:1,2\nDA:2,0\nLF:2\nLH:1\nend_of_record\n", root.join("a.rs").display());
    assert_eq!(sources::lcov(&sources::collect(&reports, root)), expected);
}

#[test]
fn no_text_from_a_test_becomes_markup() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.rs"), HOSTILE).unwrap();
    let mut report = covering(folder.path(), [true, false]);
    let hostile = || HOSTILE.to_owned();
    (report.id.test, report.id.location, report.id.package) = (hostile(), hostile(), hostile());
    (report.bounds, report.assumptions) = (vec![hostile()], vec![hostile()]);
    (report.cover_labels, report.satisfiable) = (vec![hostile()], true);
    report.hot_spots = vec![HotSpot { location: hostile(), ..HotSpot::default() }];
    report.judge();
    report.covered = vec![(hostile(), Case::default())];
    report.error = Some(hostile());
    report.add_reason(ReasonKind::Unsupported, HOSTILE);
    let reports = [report];
    let page = html::page(&reports, &sources::collect(&reports, folder.path()));
    assert!(!page.contains("<script") && !page.contains("\"'&"));
    assert!(page.matches("&lt;/pre&gt;&lt;script&gt;&quot;'&amp;").count() >= 15);
    assert!(page.contains("<circle class=\"merge\""));
}

#[test]
fn the_baseline_keeps_a_lost_proof_until_that_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let (root, path) = (folder.path(), folder.path().join("symx-proved.txt"));
    assert!(Baseline::read(path.clone(), true).is_err());
    let read = || Baseline::read(path.clone(), false).unwrap();
    read().update(&[proved(root, "a"), proved(root, "b"), proved(root, "c")], &[]).unwrap();

    let now = [Report { verdict: Verdict::Incomplete, ..proved(root, "a") }];
    read().update(&now, &[]).unwrap();
    let lost = read().lost(&now, &|_, test| test != "c");
    let expected = [("app lib a", "incomplete"), ("app lib b", "no report")];
    assert_eq!(lost, expected.map(|(test, state)| (test.to_owned(), state.to_owned())));
    read().update(&now, &lost).unwrap();
    assert_eq!(read().lost(&now, &|_, _| true).len(), 1);
}

#[test]
fn the_baseline_is_read_and_extended_with_any_line_ends() {
    let folder = tempfile::tempdir().unwrap();
    let (root, path) = (folder.path(), folder.path().join("symx-proved.txt"));
    for end in ["\n", "\r\n", "\r"] {
        fs::write(&path, "\u{feff}# Ours.\napp lib a\napp lib b\n".replace('\n', end)).unwrap();
        let mut baseline = Baseline::read(path.clone(), true).unwrap();
        assert_eq!(baseline.lost(&[], &|_, _| true).len(), 2, "{end:?}");
        baseline.update(&[proved(root, "c")], &[]).unwrap();
        assert!(fs::read_to_string(&path).unwrap().ends_with(&format!("b{end}app lib c{end}")));
    }
}

#[test]
fn a_test_that_should_fail_is_counted_by_whether_it_did() {
    let report =
        |verdict, should_fail| Report { verdict, should_fail, ..proved(Path::new(""), "a") };
    let header = |report| {
        let page = html::page(&[report], &[]);
        page.split_once("</h1>").unwrap().1.split_once("</header>").unwrap().0.to_owned()
    };
    let badge = |class, words| format!("<span class=\"badge {class}\">1 {words}</span>");
    assert_eq!(header(report(Verdict::Failed, false)), badge("failed", "failed"));
    assert_eq!(header(report(Verdict::Failed, true)), badge("expected", "passed (should fail)"));
    assert_eq!(header(report(Verdict::Proved, true)), badge("failed", "did not fail"));
}

#[test]
fn coverage_without_lines_gets_one_warning_for_its_target() {
    let root = Path::new("");
    let bare = |test| Report { coverage: Some(Coverage::default()), ..proved(root, test) };
    assert_eq!(missing_lines(&[bare("a"), bare("b")]).len(), 1);
    assert!(missing_lines(&[covering(root, [false, false]), proved(root, "b")]).is_empty());
}
