//! What `SYMX_LOG` shows.

use crate::support::{Folder, run};

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    let folder = Folder::new();
    run(&mut folder.test("holds")).passes().never_says("symx_engine");
    run(folder.test("holds").env("SYMX_LOG", "")).passes().never_says("symx_engine");
}

#[test]
fn each_line_goes_to_standard_error_and_names_its_test() {
    let folder = Folder::new();
    let output = folder.test("holds").env("SYMX_LOG", "debug").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success() && !stdout.contains("symx_engine"), "{stdout}{stderr}");
    for event in ["DEBUG symx_engine::entry: the snapshot is taken", "the search has ended"] {
        let line = stderr.lines().find(|line| line.contains(event));
        assert!(line.is_some_and(|line| line.starts_with("holds [")), "{event}:\n{stderr}");
    }
    assert_eq!(folder.report()["verdict"], "proved");
}

#[test]
fn a_level_leaves_out_what_is_below_it() {
    let folder = Folder::new();
    let ran = run(folder.test("fails").env("SYMX_LOG", "info")).fails();
    ran.says("a failure is confirmed").says("error[panic]: too loud").never_says("DEBUG");
}

#[test]
fn a_target_leaves_out_the_others() {
    let folder = Folder::new();
    let ran = run(folder.test("holds").env("SYMX_LOG", "symx_engine::drive=debug")).passes();
    ran.says("the search has ended").never_says("the snapshot is taken");
}

#[test]
fn a_filter_that_cannot_be_read_is_an_error() {
    let folder = Folder::new();
    let ran = run(folder.test("holds").env("SYMX_LOG", "symx_engine=loud")).fails();
    ran.says("SYMX_LOG=symx_engine=loud").says("try `debug`");
}
