//! Stubs and readings outside the engine: in saved cases and in `call!`.

use crate::support::{Folder, Package, regression_file, run};

#[test]
fn a_saved_case_replays_with_its_stub_its_readings_or_its_bytes() {
    for (test, message, saved) in [
        ("stubbed::teapot", "a teapot", "any = (418"),
        ("stubbed::late", "too late", "UNIX_EPOCH + "),
        ("stubbed::decoded", "seven", "// (7, true)\n"),
    ] {
        let folder = Folder::new();
        run(&mut folder.test(test)).fails().says(message);
        let text = folder.read(&regression_file(test));
        assert!(text.contains(saved), "{text}");
        run(folder.test(test).env("SYMX_MODE", "replay")).fails().says("saved case").says(message);
    }
}

#[test]
fn the_fuzzer_and_the_engine_each_hold_a_stub() {
    for disabled in ["fuzzing", "jit"] {
        let folder = Folder::new();
        run(folder.test("stubbed::teapot").env("SYMX_DISABLE", disabled)).fails();
        assert_eq!(folder.report()["failures"][0]["confirmed_by"], "native");
    }
}

#[test]
fn a_threads_panic_is_shown_at_its_own_line() {
    let folder = Folder::new();
    run(&mut folder.test("stubbed::spawned")).fails();
    let failure = &folder.report()["failures"][0];
    let lines = include_str!("../fixture/stubbed.rs").lines();
    let line = lines.take_while(|line| !line.contains("255 / number")).count() + 1;
    assert!(failure["location"].as_str().unwrap().contains(&format!("stubbed.rs:{line}:")));
    assert!(failure["message"].as_str().unwrap().contains("divide by zero"), "{failure}");
}

const CALLS: &str = r#"#![cfg(test)]
use std::sync::Barrier;

static MEETING: Barrier = Barrier::new(2);

fn status() -> u16 { 200 }

#[symx::symbolic_test]
#[ignore]
fn stubbed(expected: u16) {
    symx::stub!(status, symx::any::<u16>);
    MEETING.wait();
    assert_eq!(status(), expected);
    MEETING.wait();
}

#[test]
fn with_a_stub() {
    symx::call!(stubbed(418), any = (418));
    assert_eq!(status(), 200);
}

#[test]
fn beside_it() {
    MEETING.wait();
    let seen = status();
    MEETING.wait();
    assert_eq!(seen, 200);
}
"#;

#[test]
fn a_stub_in_a_call_touches_no_other_test() {
    let package = Package::new("stub-calls");
    package.write("src/lib.rs", CALLS);
    run(&mut package.cargo("test --lib -- --test-threads=2")).passes().says("2 passed");
}
