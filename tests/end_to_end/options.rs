//! Options and command lines that could be misread.

use crate::support::{Folder, regression_file, run};

/// Three saved cases of `fails`, of which the first two fail.
fn with_cases() -> Folder {
    let folder = Folder::new();
    run(&mut folder.test("fails")).fails();
    let saved = folder.read(&regression_file("fails"));
    let passing = "#[test]\nfn quiet() { symx::call!(fails(0, false)); }\n";
    let cases = ["a", "b"].map(|name| saved.replace("fails_too_loud", name)).concat();
    folder.write(&regression_file("fails"), &(cases + passing));
    folder
}

#[test]
fn main_takes_libtest_s_flags() {
    let folder = with_cases();
    for flags in [
        "--nocapture --no-capture --show-output --include-ignored --color never",
        "--test --bench --force-run-in-process --exclude-should-panic --fail-fast",
        "-q --format pretty --skip -x --skip=y --test-threads 1",
        "-Z unstable-options --format=json --report-time --ensure-time",
        "-Zunstable-options --shuffle",
        "other --",
    ] {
        let ran = run(folder.fixture().args(flags.split(' ')).arg("fails::quiet")).passes();
        ran.says(if flags.contains("json") { "\"passed\": 1" } else { "1 passed" });
    }
    for (flags, cause) in [
        ("--test-threads=0", "at least 1"),
        ("--shuffle-seed x", "takes a number"),
        ("--skip", "needs a value"),
        ("--no-such-flag", "--no-such-flag"),
    ] {
        run(folder.fixture().args(flags.split(' '))).fails().says(cause);
    }
}

#[test]
fn main_stops_early_and_shuffles_when_asked() {
    let folder = with_cases();
    let cases = |flag: &str| {
        let names = ["--exact", "fails::a", "fails::b", "fails::quiet"];
        run(folder.fixture().args(names).args(["--test-threads=1", flag])).fails()
    };
    cases("--fail-fast").says("0 passed; 1 failed; 2 ignored");
    let first = |seed: u32| {
        let text = cases(&format!("--shuffle-seed={seed}")).says("1 passed; 2 failed").text;
        text.split_once("test fails::").unwrap().1.chars().next()
    };
    assert_eq!(first(0), first(0));
    assert!((1..20).any(|seed| first(seed) != first(0)));
}

#[test]
fn a_size_with_no_unit_gets_one_warning() {
    let folder = with_cases();
    let warning = "is 512 bytes, as it has no unit";
    let ran = run(folder.test("fails::quiet").arg("fails::a").env("SYMX_MAX_MEMORY", "512"));
    assert_eq!(ran.says("`SYMX_MAX_MEMORY` in the environment").text.matches(warning).count(), 1);
    folder.write("Cargo.toml", "[workspace.metadata.symx]\nmax_memory = 512\n");
    run(&mut folder.test("fails::quiet")).says(warning).says("[workspace.metadata.symx]");
    folder.edit("Cargo.toml", "512", "'512MiB'");
    run(&mut folder.test("fails::quiet")).passes().never_says("warning");
}

#[test]
fn a_saved_case_may_exit_where_that_is_allowed() {
    let (folder, name) = (Folder::new(), "replayed::misbehaves");
    folder.write(&regression_file(name), "#[test]\nfn exits() { symx::call!(misbehaves(2)); }\n");
    let case = || folder.test(&format!("{name}::exits"));
    run(&mut case()).fails().says("exited");
    run(case().env("SYMX_EXIT", "allow-zero")).passes().says("1 passed");
    folder.write("Cargo.toml", "[workspace.metadata.symx]\nexit = 'allow'\n");
    run(&mut case()).passes().says("1 passed");
}

#[test]
fn max_len_decides_whether_a_saved_case_is_stale() {
    let (folder, name) = (Folder::new(), "unbounded");
    let case = "#[test]\nfn long() { symx::call!(unbounded(vec![0; 10])); }\n";
    folder.write(&regression_file(name), case);
    run(&mut folder.test(name)).passes().says("expected at most 8 items, found 10");
    folder.write("Cargo.toml", "[package.metadata.symx]\nmax_len = 10\n");
    run(&mut folder.test(name)).fails().says("the saved case `long`").says("ten bytes");
    run(folder.test(name).env("SYMX_MAX_LEN", "many")).fails().says("a number from 0 to");
}

#[test]
fn a_proof_is_not_reused_under_another_max_len() {
    let folder = Folder::new();
    let cached = |max_len| {
        run(folder.test("unbounded").envs([("SYMX_CACHE", "1"), ("SYMX_MAX_LEN", max_len)]))
    };
    cached("2").passes().says("at most 2 items");
    cached("10").fails().says("ten bytes");
}

#[symx::symbolic_test(max_len = 10)]
fn draws_text() {
    assert!(symx::any::<String>().len() <= 10);
}

#[test]
#[should_panic = "expected at most 10 bytes, found 11"]
fn call_obeys_max_len() {
    symx::call!(draws_text(), any = ("nine byte",));
    symx::call!(draws_text(), any = ("eleven byte",));
}
