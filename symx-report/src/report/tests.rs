use super::*;

fn explored(change: impl FnOnce(&mut Report)) -> Report {
    let mut report =
        Report { schema: SCHEMA, explored: true, satisfiable: true, ..Report::default() };
    change(&mut report);
    report.judge();
    report
}

fn shard(index: u32, change: impl FnOnce(&mut Report)) -> Report {
    explored(|report| {
        report.shard = Some(Shard { index, count: 2 });
        report.fingerprint = Some("one build".into());
        change(report);
    })
}

fn fail(report: &mut Report) {
    report.failures.push(Finding { kind: FailureKind::Panic, ..report.uncovered_finding("") });
}

fn time_out(report: &mut Report) {
    report.add_reason(ReasonKind::Timeout, "1s");
}

fn outcome(report: Report) -> (Verdict, bool) {
    (report.verdict, report.passes())
}

#[test]
fn verdicts_rank_failure_then_dropped_inputs_then_vacuity() {
    assert_eq!(outcome(explored(|_| ())), (Verdict::Proved, true));
    let mut report = explored(|report| report.satisfiable = false);
    assert_eq!(outcome(report.clone()), (Verdict::Vacuous, false));
    time_out(&mut report);
    report.judge();
    assert_eq!(outcome(report.clone()), (Verdict::Incomplete, true));
    report.error = Some("the engine crashed".into());
    report.judge();
    assert_eq!(outcome(report.clone()), (Verdict::Error, false));
    fail(&mut report);
    report.judge();
    assert_eq!(outcome(report), (Verdict::Failed, false));
}

#[test]
fn should_fail_and_exhaustive_change_what_passes() {
    let expecting = |report: Report| Report { should_fail: true, ..report }.passes();
    assert!(expecting(explored(fail)));
    assert!(!expecting(explored(time_out)) && !expecting(explored(|_| ())));
    let strict = |report: Report| Report { exhaustive: true, ..report }.passes();
    assert!(strict(explored(|_| ())) && !strict(explored(time_out)));
    assert!(strict(shard(1, |_| ())) && !strict(shard(1, time_out)));
}

#[test]
fn only_a_complete_search_makes_a_label_uncovered() {
    let labelled = |report: &mut Report| report.cover_labels = vec!["big".into()];
    assert_eq!(explored(labelled).failures[0].kind, FailureKind::Uncovered);
    let cut_short = explored(|report| {
        labelled(report);
        time_out(report);
    });
    assert_eq!(cut_short.verdict, Verdict::Incomplete);
}

#[test]
fn shards_prove_only_when_all_are_there_and_complete() {
    let verdict = |parts: Vec<Report>| combine(parts)[0].verdict;
    let first = || shard(1, |_| ());
    assert_eq!(first().verdict, Verdict::Incomplete);
    assert_eq!(verdict(vec![first(), shard(2, |_| ())]), Verdict::Proved);
    assert_eq!(verdict(vec![first(), shard(2, |part| part.satisfiable = false)]), Verdict::Proved);
    assert_eq!(verdict(vec![first()]), Verdict::Incomplete);
    assert_eq!(verdict(vec![first(), first()]), Verdict::Incomplete);
    assert_eq!(verdict(vec![first(), shard(2, time_out)]), Verdict::Incomplete);
    assert_eq!(verdict(vec![first(), shard(2, fail)]), Verdict::Failed);
    let other_build = shard(2, |part| part.fingerprint = Some("another".into()));
    assert_eq!(verdict(vec![first(), other_build]), Verdict::Incomplete);
}

#[test]
fn a_label_needs_only_one_shard_to_cover_it() {
    let labelled = |report: &mut Report| report.cover_labels = vec!["big".into()];
    let covering = shard(2, |part| part.covered = vec![("big".into(), Case::default())]);
    assert_eq!(combine(vec![shard(1, labelled), covering])[0].verdict, Verdict::Proved);
    assert_eq!(combine(vec![shard(1, labelled), shard(2, labelled)])[0].verdict, Verdict::Failed);
}

#[test]
fn json_keeps_hostile_text_and_the_agreed_names() {
    let mut report = explored(fail);
    report.id.test = "codec::round_trip".into();
    report.failures[0].message = "\"},\n{\\ \u{0}".into();
    let text = serde_json::to_string(&report).unwrap();
    assert_eq!(serde_json::from_str::<Report>(&text).unwrap(), report);
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(json["test"], "codec::round_trip");
    assert_eq!(json["verdict"], "failed");
    assert_eq!(json["failures"][0]["confirmed_by"], "engine");
}

#[test]
fn file_names_differ_where_tests_do() {
    let name = |test: &str| explored(|report| report.id.test = test.into()).file_name();
    assert_ne!(name("é"), name("ü"));
    assert!(name(&"long::".repeat(100)).len() < 200);
    assert_ne!(shard(1, |_| ()).file_name(), shard(2, |_| ()).file_name());
}
