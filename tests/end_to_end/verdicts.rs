//! Verdicts, reports, options and output, under libtest-mimic.

use crate::support::{Folder, command, run};
use serde_json::json;

#[test]
fn a_proof_states_its_bounds_and_prints_nothing_of_the_test() {
    let folder = Folder::new();
    let ran = run(&mut folder.test("holds")).passes().says("symx: holds proved");
    ran.says("bytes: at most 2").never_says("a passing path").never_says("\x1b");
    let report = folder.report();
    assert_eq!((&report["schema"], &report["test"]), (&json!(1), &json!("holds")));
    assert_eq!((&report["verdict"], &report["reasons"]), (&json!("proved"), &json!([])));
    assert!(report["stats"]["instructions"].as_u64() > Some(0));
}

#[test]
fn a_failure_shows_its_input_and_only_its_own_output() {
    let folder = Folder::new();
    let ran = run(folder.test("fails").env("RUST_BACKTRACE", "1")).fails();
    let ran =
        ran.says("error[panic]: too loud").says("input: loud = true").says("1: fixture::fails\n");
    ran.says("the failing path").never_says("a passing path");
    let failure = &folder.report()["failures"][0];
    assert_eq!((&failure["kind"], &failure["confirmed_by"]), (&json!("panic"), &json!("native")));
    assert_eq!(failure["inputs"][1], json!({ "name": "loud", "value": "true" }));
    assert_eq!(failure["regression"], "symx-regressions/bin/fixture/fails.rs");
    assert!(failure["location"].as_str().unwrap().starts_with("tests/fixture/main.rs:"));
}

#[test]
fn each_failing_location_is_reported_once() {
    let folder = Folder::new();
    run(&mut folder.test("fails_in_two_places")).fails().says("a teenager").says("two hundred");
    assert_eq!(folder.report()["failures"].as_array().unwrap().len(), 2);
}

#[test]
fn contradictory_assumptions_are_vacuous() {
    let folder = Folder::new();
    run(&mut folder.test("contradicts_itself")).fails().says("no input satisfies");
    assert_eq!(folder.report()["verdict"], "vacuous");
}

#[test]
fn an_endless_loop_is_incomplete_and_fails_only_when_exhaustive() {
    let folder = Folder::new();
    run(&mut folder.test("never_ends")).passes().says("never_ends incomplete: steps");
    assert_eq!(folder.report()["reasons"][0]["kind"], "steps");
    run(folder.test("never_ends").env("SYMX_EXHAUSTIVE", "on"))
        .fails()
        .says("must be `exhaustive`");
}

#[test]
fn should_fail_needs_a_failure_and_saves_none() {
    let folder = Folder::new();
    run(&mut folder.test("fails_as_expected")).passes().says("as expected");
    run(&mut folder.test("holds_unexpectedly")).fails().says("no failure was found");
    assert!(!folder.path("symx-regressions").exists());
}

#[test]
fn cover_gives_an_input_or_fails() {
    run(&mut Folder::new().test("covers")).passes().says("\"an inverse of three\": number = 171");
    let folder = Folder::new();
    run(&mut folder.test("cannot_cover")).fails().says("an inverse of two");
    let failure = &folder.report()["failures"][0];
    assert_eq!((&failure["kind"], &failure["inputs"]), (&json!("uncovered"), &json!([])));
    assert!(!folder.path("symx-regressions").exists());
}

#[test]
fn the_environment_beats_the_attribute_which_beats_the_manifest() {
    let folder = Folder::new();
    folder.write("Cargo.toml", "[package.metadata.symx]\nmax_steps = 100_000\nsearch = 'bfs'\n");
    let config = |steps: &str| {
        run(folder.test("never_ends").env("SYMX_MAX_STEPS", steps)).passes();
        folder.report()["config"].clone()
    };
    assert_eq!(config("")["max_steps"], 200_000);
    let overridden = config(" 50 k ");
    assert_eq!((&overridden["max_steps"], &overridden["search"]), (&json!(50_000), &json!("Bfs")));
}

#[test]
fn a_mistyped_option_is_an_error_with_a_report() {
    for (name, value, valid) in
        [("SYMX_SEARCH", "deep", "`dfs`"), ("SYMX_SERCH", "dfs", "`SYMX_SEARCH`")]
    {
        let folder = Folder::new();
        run(folder.test("holds").env(name, value)).fails().says(name).says(valid);
        assert_eq!(folder.report()["verdict"], "error");
    }
}

#[test]
fn a_report_that_cannot_be_written_fails_the_test() {
    let folder = Folder::new();
    folder.write("reports", "a file where the folder should be");
    run(&mut folder.test("holds")).fails().says("SYMX_REPORT_DIR");
}

#[test]
fn libtest_arguments_work() {
    let folder = Folder::new();
    let with = |arguments: &str| run(folder.fixture().args(arguments.split(' '))).passes();
    with("--list").says("replayed::misbehaves: test");
    with("--list --ignored").says("is_ignored: test").never_says("holds");
    with("is_ignored").says("0 passed; 0 failed; 1 ignored");
    with("is_ignored --ignored --nocapture").says("1 passed");
    with("--exact holds covers --test-threads 2 --no-capture").says("2 passed");
    with("holds --skip unexpectedly").says("1 passed");
}

#[test]
fn colour_follows_the_flag_before_no_color() {
    let folder = Folder::new();
    let green = "\x1b[1m\x1b[32mproved";
    run(folder.test("holds").args(["--color", "always"]).env("NO_COLOR", "1")).says(green);
    run(folder.test("holds").env("CARGO_TERM_COLOR", "always")).says(green);
    run(folder.test("holds").env("CARGO_TERM_COLOR", "always").env("NO_COLOR", "1"))
        .never_says("\x1b");
}

#[test]
fn the_cache_keeps_only_self_contained_proofs_with_the_same_options() {
    let folder = Folder::new();
    let binary = folder.path("fixture");
    // Copied by another process, so that no thread of this one has it open when it is started.
    run(command("cp").arg(env!("CARGO_BIN_EXE_fixture")).arg(&binary)).passes();
    let cached = |test: &str, seed: &str| {
        let mut command = command(&binary);
        folder.host(&mut command);
        let ran =
            run(command.args(["--exact", test]).envs([("SYMX_CACHE", "1"), ("SYMX_SEED", seed)]));
        ran.passes().text.contains("proved: cached")
    };
    assert_eq!(
        [cached("holds", "1"), cached("holds", "1"), cached("holds", "2")],
        [false, true, false]
    );
    run(command("sh").args(["-c", "echo changed >> \"$0\""]).arg(&binary)).passes();
    assert!(!cached("holds", "2"));
    for test in ["reads_a_file", "never_ends"] {
        assert_eq!([cached(test, "1"), cached(test, "1")], [false, false]);
    }
}

#[test]
fn a_test_that_cannot_finish_says_how_far_it_is_proved() {
    let sizes = ["1M", "20M"].map(|steps| {
        let folder = Folder::new();
        let ran = run(folder.test("has_too_many_paths").env("SYMX_MAX_STEPS", steps));
        let size = folder.report()["proved_up_to"].as_u64().unwrap();
        ran.passes().says(&format!("proved up to {size} of 40 bytes")).says("lower a `max_len`");
        size
    });
    assert!(0 < sizes[0] && sizes[0] < sizes[1], "{sizes:?}");
}

#[test]
fn a_test_with_no_collection_claims_no_size() {
    let folder = Folder::new();
    run(&mut folder.test("never_ends")).passes().never_says("proved up to").never_says("lower a");
    assert!(folder.report()["proved_up_to"].is_null());
}
