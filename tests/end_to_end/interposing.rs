//! Test binaries whose own functions decide what is modelled.

use crate::support::{Package, run};

const OWN_STRINGS: &str = r#"use std::hint::black_box;

#[unsafe(no_mangle)]
unsafe extern "C" fn wcslen(text: *const i32) -> usize {
    (0..).find(|&at| matches!(unsafe { *text.add(at) }, 0 | 7)).unwrap()
}

#[symx::symbolic_test(should_fail)]
fn its_own_bug_is_found(letter: u8) {
    assert_eq!(unsafe { wcslen(black_box([1, i32::from(letter | 1), 0].as_ptr())) }, 2);
}

#[unsafe(no_mangle)]
extern "C" fn valloc(_: usize) -> *mut u8 {
    std::ptr::null_mut()
}

#[symx::symbolic_test]
fn any(_x: u8) {}
"#;
const OWN_CLOCK: &str = r#"#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(_: i32, time: *mut [i64; 2]) -> i32 {
    unsafe { *time = [1000, 0] };
    0
}

#[symx::symbolic_test(exhaustive)]
fn reads_its_own_clock() {
    assert_eq!(std::time::UNIX_EPOCH.elapsed().unwrap().as_secs(), 1000);
}

#[symx::symbolic_test]
fn is_endless() {
    while std::hint::black_box(true) {}
}
"#;
const OWN_VIEW: &str = r#"use std::io::{BufWriter, Write, stdout};

#[symx::symbolic_test(should_fail)]
fn the_buffer_is_seen(byte: u8) {
    let mut output = BufWriter::new(stdout());
    output.write_all(&[byte]).unwrap();
    assert_ne!(output.buffer(), b"x");
}
"#;

#[test]
fn a_buffer_that_is_looked_into_keeps_its_bytes() {
    let package = Package::new("own_view");
    package.write("tests/view.rs", OWN_VIEW);
    run(package.cargo("test --test view").env("SYMX_DISABLE", "fuzzing")).passes();
}

#[test]
fn such_a_function_runs_as_written_but_for_an_allocator() {
    let package = Package::new("own_strings");
    package.write("tests/own.rs", OWN_STRINGS);
    let mut test = package.cargo("test --test own -- --nocapture");
    run(test.env("SYMX_DISABLE", "fuzzing")).passes().says("the `malloc` that replaces glibc's");
}

#[test]
fn a_clock_that_stands_still_does_not_stop_the_watchdog() {
    let package = Package::new("own_clock");
    package.write("tests/clock.rs", OWN_CLOCK);
    run(&mut package.cargo("test --test clock reads")).passes();
    let mut endless = package.cargo("test --test clock endless");
    run(endless.env("SYMX_TIMEOUT", "100ms")).passes().says("stopped by the watchdog");
}
