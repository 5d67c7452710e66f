//! `cargo symx scan` on real packages. Its unit tests cover which tests it plans.

use crate::support::{Package, checkout, run};
use std::process::Command;

const LIBRARY: &str = r#"use std::{fmt, hash, str::FromStr};

pub struct Month(u8);
impl FromStr for Month {
    type Err = ();
    fn from_str(text: &str) -> Result<Self, ()> {
        match text.as_bytes() {
            [b'm', digit] => Ok(Self(digit - b'0')),
            _ => Err(()),
        }
    }
}
impl Month {
    pub fn days(&self) -> u8 {
        [31, 28][usize::from(self.0)]
    }
}
impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0 == 7 { "July" } else { "m1" })
    }
}

#[derive(Eq, PartialOrd, Ord)]
pub struct Parity(pub u8);
impl PartialEq for Parity {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 2 == other.0 % 2
    }
}
impl hash::Hash for Parity {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        state.write_u8(self.0);
    }
}

pub fn encode(number: u16) -> [u8; 1] {
    [number as u8]
}
pub fn decode(bytes: [u8; 1]) -> u16 {
    bytes[0].into()
}

/// # Panics
/// If `number` is zero.
pub fn inverse(number: u8) -> u8 {
    255 / number
}

pub fn needs_a_float<T: From<f32>>() {}
pub fn fails_late<const N: usize>() {
    const { assert!(N > 100) }
}

pub fn tidy() {
    let _ = std::fs::remove_file(concat!(env!("CARGO_MANIFEST_DIR"), "/precious"));
}
"#;

fn scan(package: &Package, arguments: &str) -> Command {
    let mut command = package.symx(arguments);
    command.env("SYMX_MAX_STEPS", "2M").env("SYMX_MAX_LEN", "2");
    command
}

#[test]
fn a_scan_finds_panics_and_disagreements_and_changes_nothing() {
    let package = Package::bare("scanned", "");
    package.write("src/lib.rs", LIBRARY);
    package.write("precious", "mine");
    let files = || ["Cargo.toml", "Cargo.lock", "precious"].map(|file| package.read(file));
    let before = files();

    let ran = run(scan(&package, "scan").env("SYMX_REPORT_DIR", "reports"))
        .says("1. panic in <Month as FromStr>::from_str: attempt to subtract with overflow")
        .says("   at src/lib.rs:8:")
        .says("2. panic in Month::days: index out of bounds")
        .says("this = Month::from_str(\"m")
        .says("in Month: Display and FromStr: prints \"July\", which is refused")
        .says("in Parity: Eq and Hash: equal values hash differently")
        .says("in Parity: Eq and Ord: `cmp` and `==` disagree")
        .says("in encode and decode: gives [0], which decodes to another value\n   value = 256")
        .says("  at most 2 bytes")
        .says("  documents a panic:\n    inverse\n")
        .says("From<f32>` is not satisfied:\n    needs_a_float\n")
        .says("N > 100:\n    fails_late\n")
        .says("6 failures in 6 tests, 6 proved, 3 skipped")
        // The constructor's panic is blamed on the constructor alone.
        .never_says("also in");
    assert_eq!(ran.status.code(), Some(1));
    assert_eq!(package.reports().len(), 12);
    assert_eq!(files(), before);
    assert_eq!(std::fs::read_dir(package.root()).unwrap().count(), 5);
}

#[test]
fn kept_tests_run_in_the_package_and_replace_no_file() {
    let symx = checkout().join("symx");
    let more = format!("[features]\nmore = []\n[dev-dependencies]\nsymx = {{ path = {symx:?} }}\n");
    let package = Package::bare("scanned-2015", &more);
    package.edit("Cargo.toml", "2024", "2015");
    package.write("src/lib.rs", "#[cfg(feature = \"more\")]\npub fn half(n: u8) -> u8 { n / 2 }");
    package.write("tests/scan.rs", "// Mine.");

    run(&mut scan(&package, "scan -F less")).fails().says("has no feature `less`");
    run(&mut scan(&package, "scan half")).fails().says("no public function matches `half`");
    run(&mut scan(&package, "scan -F more --keep"))
        .passes()
        .says("no failure, 1 proved")
        .says("kept the tests in tests/scan_2.rs");
    assert_eq!(package.read("tests/scan.rs"), "// Mine.");
    run(&mut package.cargo("test -F more --test scan_2 -- --nocapture"))
        .passes()
        .says("half_never_panics proved");
}

#[test]
fn a_package_that_cannot_be_scanned_gets_the_cause() {
    let package = Package::bare("unscanned", "");
    package.write("src/lib.rs", "pub fn f(_: Missing) {}");
    run(&mut scan(&package, "scan")).fails().says("cannot find type `Missing`");
    package.write("src/lib.rs", "pub fn f() -> u8 { \"\" }");
    run(&mut scan(&package, "scan")).fails().says("unscanned did not build").says("mismatched");
    std::fs::rename(package.path("src/lib.rs"), package.path("src/main.rs")).unwrap();
    run(&mut scan(&package, "scan")).fails().says("there is no library to scan");
}
