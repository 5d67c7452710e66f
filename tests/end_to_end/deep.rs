//! Seeds, kept inputs, and the saved cases of hangs.

use crate::support::{Folder, command, regression_file, run};
use std::fs;

#[test]
fn a_search_starts_from_seeds_with_or_without_the_fuzzer() {
    let folder = Folder::new();
    let test = |name| {
        let mut test = folder.test(name);
        test.env("SYMX_WRITE", "never").env_remove("SYMX_CHECK_SOLVER");
        test
    };
    run(&mut test("deep::seeded")).fails().says("`seeds = \"samples/*.txt\"`: no file in");
    folder.write("samples/a.txt", "open sesame");
    folder.write("samples/b.txt", "more than sixteen bytes of text");
    run(&mut test("deep::seeded")).fails().says("the sample was used").says("open sesame");
    assert!(
        folder.report()["notes"]
            .to_string()
            .contains("first 16 bytes were used of 1 of the 2 files")
    );
    run(test("deep::seeded").env("SYMX_MAX_STEPS", "20M")).fails().says("the sample was used");
    run(&mut test("deep::seeded_number")).fails().says("the parameter is not bytes or text");
}

#[test]
fn an_input_from_a_corpus_is_kept_for_the_next_run() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("target/deps")).unwrap();
    // A process that another test forks could keep a copy open for writing.
    run(command("cp").arg(env!("CARGO_BIN_EXE_fixture")).arg(folder.path("target/deps"))).passes();
    let test = || {
        let mut test = command(folder.path("target/deps/fixture"));
        folder.host(test.args(["--exact", "deep::remembers"]).env_remove("SYMX_CHECK_SOLVER"));
        test
    };
    let kept = || fs::read_dir(folder.path("target/symx-inputs")).map_or(0, Iterator::count);
    folder.write("fuzz/corpus/remembers/0123", "open sesame");
    // Even root cannot read the first byte of this, and it comes first.
    std::os::unix::fs::symlink("/proc/self/mem", folder.path("fuzz/corpus/remembers/00")).unwrap();
    run(test().env("FAILS", "1").env("SYMX_WRITE", "never")).fails().says("the secret is known");
    assert!(folder.report()["notes"].to_string().contains("1 of the 2 files"));
    run(test().env("SYMX_MAX_STEPS", "1000")).passes();
    assert_eq!(kept(), 0);
    // However early this ends, what it has not run yet is kept as well.
    run(test().env("SYMX_TIMEOUT", "700ms")).passes();
    fs::remove_dir_all(folder.path("fuzz")).unwrap();
    run(test().env("FAILS", "1").env("CI", "1")).fails().says("the secret is known");
}

#[test]
fn the_saved_case_of_a_hang_fails_without_hanging_until_it_is_fixed() {
    for (name, limit, input) in [("deep::loops", "none", "201"), ("deep::sleeps", "200ms", "true")]
    {
        let folder = Folder::new();
        let test = || {
            let mut test = folder.test(name);
            test.env("SYMX_MAX_RUN_TIME", limit);
            test
        };
        run(&mut test()).fails();
        assert!(folder.read(&regression_file(name)).contains(input));
        run(test().env("SYMX_MODE", "replay")).fails().says("the saved case");
        assert_eq!(folder.report()["failures"][0]["kind"], "hang");
        let fixed = |mode| {
            run(test().env("SYMX_MODE", mode).env("FIXED", "1").env("SYMX_MAX_RUN_TIME", "1 min"))
        };
        fixed("replay").passes();
        fixed("explore").passes();
        assert!(folder.report()["notes"].to_string().contains("only on the inputs that were run"));
    }
}

#[test]
fn a_slow_input_is_named_and_is_no_failure() {
    let folder = Folder::new();
    // A busy machine may need more time to get to it.
    let named = ["1500ms", "10s", "60s"].into_iter().any(|timeout| {
        let ran = run(folder.test("deep::counts").env("SYMX_TIMEOUT", timeout)).passes();
        ran.text
            .lines()
            .any(|it| it.contains("incomplete") && it.contains("a slow input: `is_slow = true`"))
    });
    assert!(named);
}
