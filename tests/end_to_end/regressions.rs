//! Writing and running saved cases, and the faults on the way.

use crate::support::{Folder, command, regression_file, run};
use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

const MISBEHAVES: &str = "replayed::misbehaves";
const PASSING_CASE: &str = "#[test]\nfn quiet() {\n    symx::call!(fails(0, false));\n}\n";

fn save_misbehaviour(folder: &Folder, cases: &[(&str, &str)]) {
    let cases = cases
        .iter()
        .map(|(name, how)| format!("#[test]\nfn {name}() {{ symx::call!(misbehaves({how})); }}\n"));
    folder.write(&regression_file(MISBEHAVES), &cases.collect::<String>());
}

#[test]
fn a_saved_case_runs_first_is_listed_and_is_not_saved_twice() {
    let (folder, file) = (Folder::new(), regression_file("fails"));
    run(&mut folder.test("fails")).fails().says(&format!("saved: {file}"));
    let text = folder.read(&file);
    run(&mut folder.test("fails"))
        .fails()
        .says("the saved case `fails_too_loud`")
        .says("loud = true");
    assert_eq!(folder.report()["explored"], false);
    run(folder.fixture().arg("--list")).says("fails::fails_too_loud: test");
    run(&mut folder.test("fails::fails_too_loud"))
        .fails()
        .says("too loud")
        .says("the failing path");
    run(folder.test("fails").env("SYMX_COVERAGE", "1")).fails();
    assert_eq!(folder.read(&file), text);
}

#[test]
fn nothing_is_written_in_ci_unless_asked_for() {
    let folder = Folder::new();
    for setting in [("CI", "true"), ("SYMX_WRITE", "never")] {
        run(folder.test("fails").envs([setting]))
            .fails()
            .says("not saved")
            .says("symx::call!(fails(");
        assert!(!folder.path("symx-regressions").exists());
    }
    run(folder.test("fails").envs([("CI", "true"), ("SYMX_WRITE", "always")])).fails();
    assert!(folder.path(&regression_file("fails")).exists());
}

#[test]
fn a_rude_message_stays_in_its_comment() {
    let folder = Folder::new();
    run(&mut folder.test("fails_rudely")).fails().never_says("\x1b");
    assert!(folder.report()["failures"][0]["message"].as_str().unwrap().contains("\r\x1b[2J\n"));
    run(command("rustfmt").arg(folder.path(&regression_file("fails_rudely")))).passes();
    run(folder.fixture().arg("--list")).says("fails_rudely::").never_says("::smuggled");
}

#[test]
fn a_case_survives_rustfmt_crlf_and_a_bom() {
    let (folder, file) = (Folder::new(), regression_file("fails"));
    run(&mut folder.test("fails")).fails();
    run(command("rustfmt").args(["--config", "max_width=24"]).arg(folder.path(&file))).passes();
    folder.write(&file, &format!("\u{feff}{}", folder.read(&file).replace('\n', "\r\n")));
    run(folder.test("fails").env("SYMX_MODE", "replay")).fails().says("the saved case");
}

#[test]
fn saved_cases_cannot_harm_the_runner_or_each_other() {
    let folder = Folder::new();
    let cases =
        [("a", "0"), ("b", "1"), ("c", "2"), ("d", "3"), ("e", "4"), ("f", "5"), ("g", "6")];
    save_misbehaviour(&folder, &cases);
    run(folder.test(MISBEHAVES).envs([("SYMX_MODE", "replay"), ("SYMX_TIMEOUT", "1ms")])).fails();
    let report = folder.report();
    let kinds: Vec<_> =
        report["failures"].as_array().unwrap().iter().map(|found| &found["kind"]).collect();
    assert_eq!(kinds, ["abort", "exit", "signal", "stack-overflow", "deadlock"]);
    assert_eq!(report["saved_cases"], 7);
}

#[test]
fn stale_cases_are_named_and_kept() {
    let folder = Folder::new();
    save_misbehaviour(&folder, &[("wrong_type", "\"1\""), ("assumed_away", "9"), ("fine", "0")]);
    let text = folder.read(&regression_file(MISBEHAVES));
    let ran = run(folder.fixture().arg(MISBEHAVES).env("SYMX_MODE", "replay")).passes();
    let ran =
        ran.says("saved case `wrong_type`").says("saved case `assumed_away`").says("is stale");
    ran.says("did not explore").says("2 passed; 0 failed; 2 ignored");
    assert_eq!(folder.read(&regression_file(MISBEHAVES)), text);
}

#[test]
fn a_memory_error_is_replayed_in_the_engine() {
    let folder = Folder::new();
    run(&mut folder.test("reads_past_the_end")).fails().says("error[out-of-bounds]");
    let ran = run(folder.test("reads_past_the_end").env("SYMX_MODE", "replay")).fails();
    ran.says("error[out-of-bounds]").says("the saved case");
}

#[test]
fn a_file_that_does_not_parse_is_an_error_and_is_left_alone() {
    let (folder, file) = (Folder::new(), regression_file("fails"));
    let text = format!("{PASSING_CASE}fn oops( {{}}\n");
    folder.write(&file, &text);
    run(&mut folder.test("fails")).fails().says("fails.rs:5: ");
    assert_eq!(folder.report()["verdict"], "error");
    assert_eq!(folder.read(&file), text);
}

#[test]
fn two_runs_at_once_save_one_case() {
    let folder = Folder::new();
    let start = || folder.test("fails").stdout(Stdio::null()).spawn().unwrap();
    for mut writer in [start(), start()] {
        assert_eq!(writer.wait().unwrap().code(), Some(101));
    }
    assert_eq!(folder.read(&regression_file("fails")).matches("#[test]").count(), 1);
}

#[test]
fn on_a_full_disk_the_test_is_printed_and_earlier_cases_are_kept() {
    let (folder, file) = (Folder::new(), regression_file("fails"));
    folder.write(&file, PASSING_CASE);
    // The new text goes to this name first.
    std::os::unix::fs::symlink("/dev/full", folder.path(&file).with_file_name(".fails.rs.tmp"))
        .unwrap();
    let ran = run(&mut folder.test("fails")).fails().says("too loud");
    ran.says("No space left on device").says("symx::call!(fails(");
    assert_eq!(folder.read(&file), PASSING_CASE);
}

#[test]
fn a_kill_in_mid_write_loses_nothing() {
    let (folder, file) = (Folder::new(), regression_file("fails"));
    let text = format!("{PASSING_CASE}// {}\n", "padding ".repeat(50_000));
    folder.write(&file, &text);
    // The new text goes to this name first. It is more than a pipe holds, so the writer waits.
    let draft = folder.path(&file).with_file_name(".fails.rs.tmp");
    run(command("mkfifo").arg(&draft)).passes();
    let mut writer = folder.test("fails").stdout(Stdio::null()).spawn().unwrap();
    let (sender, written) = std::sync::mpsc::channel();
    let pipe = draft.clone();
    std::thread::spawn(move || {
        let (mut pipe, mut part) = (fs::File::open(pipe).unwrap(), [0; 100]);
        pipe.read_exact(&mut part).unwrap();
        sender.send((pipe, part)).unwrap();
    });
    let written = written.recv_timeout(Duration::from_secs(300));
    writer.kill().unwrap();
    assert_eq!(writer.wait().unwrap().signal(), Some(libc::SIGKILL));
    fs::remove_file(&draft).unwrap();
    fs::write(&draft, written.unwrap().1).unwrap();

    assert_eq!(folder.read(&file), text);
    run(&mut folder.test("fails")).fails().says("saved: ");
    assert!(folder.read(&file).starts_with(&text));
    assert_eq!(fs::read_dir(folder.path(&file).parent().unwrap()).unwrap().count(), 1);
}
