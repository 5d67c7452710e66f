//! Plans for small libraries, read by the real rustdoc. tests/end_to_end/scan.rs runs such plans.

use super::{Plan, Rejected};
use crate::scan::api::{Api, read};
use std::fs;
use std::process::Command;

fn api(library: &str) -> Api {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lib.rs");
    fs::write(&file, library).unwrap();
    let mut rustdoc = Command::new("rustdoc");
    rustdoc.args([
        "--edition=2021",
        "--crate-name=k",
        "-Zunstable-options",
        "--output-format=json",
    ]);
    rustdoc.arg(&file).arg("-o").arg(folder.path()).env("RUSTC_BOOTSTRAP", "k");
    let output = rustdoc.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    read(&fs::read_to_string(folder.path().join("k.json")).unwrap()).unwrap()
}

fn plan(library: &str) -> Plan {
    Plan::new(&api(library), &[], &Rejected::new())
}

fn labels(plan: &Plan) -> Vec<&str> {
    plan.tests.iter().map(|test| test.label.as_str()).collect()
}

fn skipped(plan: &Plan) -> Vec<String> {
    plan.skipped.iter().map(|it| format!("{}: {}", it.label, it.why)).collect()
}

#[track_caller]
fn assert_writes(plan: &Plan, parts: &[&str]) {
    let source = plan.source();
    for part in parts {
        assert!(source.contains(part), "{part:?} is not in:\n{source}");
    }
}

#[test]
fn functions_are_called_by_their_public_paths() {
    let plan = plan(
        "mod private { pub fn moved() {} pub fn unreachable() {} pub mod all { pub fn globbed() {} } }
         pub use private::{all::*, moved as renamed};
         pub mod r#mod { pub use crate::*; pub fn r#type(r#fn: u8, (a, b): (u8, u8)) {} }
         #[doc(hidden)] pub fn hidden() {}",
    );
    assert_eq!(labels(&plan), ["renamed", "globbed", "r#mod::type"]);
    assert_writes(
        &plan,
        &["::k::renamed()", "::k::globbed()", "::k::r#mod::r#type(input, input_)"],
    );
}

#[test]
fn generic_parameters_follow_their_bounds() {
    let plan = plan(
        "pub trait Unit { fn provided(&self) {} }
         pub struct Marker; impl Unit for Marker {}
         pub enum Any { A } impl Unit for Any {}
         pub struct Ring<T, const N: usize>([T; N]);
         impl<T, const N: usize> Ring<T, N> { pub fn new(items: [T; N]) -> Self { Self(items) } }
         impl<T: AsRef<str>, const N: usize> Ring<T, N> { pub fn join(&self) {} }
         pub fn bytes<I: IntoIterator<Item = T>, T: AsRef<[u8]>>(all: I) {}
         pub fn unit(unit: impl Unit, to: &mut dyn std::io::Write) {}",
    );
    assert_writes(
        &plan,
        &[
            "<::k::Marker as ::k::Unit>::provided(this)",
            "<::k::Ring<String, 4>>::new(items)",
            "<::k::Ring<String, 4>>::join(this)",
            "::k::bytes::<Vec<Vec<u8>>, Vec<u8>>(all)",
            "(unit: Any, to: &mut Vec<u8>)",
        ],
    );
}

#[test]
fn each_skipped_function_has_its_reason() {
    let plan = plan(
        "pub struct Sealed(());
         pub fn sealed(it: Option<&Sealed>) {}
         pub unsafe fn risky() {}
         pub async fn later() {}
         pub fn each(f: impl Fn()) {}
         /// # Panics
         pub fn documented() {}
         pub trait Get { #[doc = \"Panics if empty.\"] fn get(&self); }
         impl Get for u8 { fn get(&self) {} }
         impl std::ops::Neg for Sealed { type Output = (); fn neg(self) {} }
         pub fn kilo(n: u64) -> u64 { n * 1000 }
         pub fn huge() -> [u8; 1 << 20] { todo!() }",
    );
    assert!(plan.tests.is_empty());
    assert_eq!(
        skipped(&plan),
        [
            "risky: is `unsafe`",
            "later: is `async`",
            "documented: documents a panic",
            "<u8 as Get>::get: documents a panic",
            "<Sealed as Neg>::neg: is an operator that panics in std too",
            "kilo: is one arithmetic operation, and overflows as the operator does",
            "huge: has an array that may not fit on the stack",
            "sealed: no way to build `Sealed`",
            "each: no way to build `impl Fn(..)`",
        ]
    );
}

#[test]
fn a_parsed_type_is_never_built_against_its_invariants() {
    let plan = plan(
        "pub struct Date { pub month: u8 }
         impl Date {
             pub fn parse(text: &str) -> Option<Self> { None }
             pub fn new_unchecked(month: u8) -> Self { Self { month } }
             pub fn name(&self) {}
         }
         pub struct Point { pub x: u8 }
         pub fn draw(point: Point) {}",
    );
    assert_writes(&plan, &["enum Date {\n    parse(&'static str),\n}", "    Point { x: u8 },\n"]);
}

#[test]
fn types_that_are_built_from_each_other_need_a_way_in() {
    let plan = plan(
        "pub struct A(()); pub struct B(()); pub struct C(()); pub struct D(());
         pub fn a() -> A { A(()) }
         pub fn a_of(b: B) -> A { A(()) }
         pub fn b_of(a: A) -> B { B(()) }
         pub fn c_of(d: D) -> C { C(()) }
         pub fn d_of(c: C) -> D { D(()) }",
    );
    assert_writes(&plan, &["enum A {\n    a,\n}", "enum B {\n    b_of(A),\n}"]);
    assert_eq!(skipped(&plan), ["c_of: no way to build `D`", "d_of: no way to build `C`"]);
}

#[test]
fn a_rejected_constructor_costs_only_what_needs_it() {
    let api = api("pub struct A(());
         pub fn one() -> A { A(()) }
         pub fn two() -> A { A(()) }
         pub fn take(a: A) {}");
    let without = |names: &[&str]| {
        let keys = names.iter().map(|name| (format!("building ::k::A by ::k::{name}"), "".into()));
        Plan::new(&api, &["take".into()], &keys.collect())
    };
    assert_writes(&without(&["one"]), &["enum A {\n    two,\n}"]);
    assert_eq!(skipped(&without(&["one", "two"])), ["take: no way to build `A`"]);
}

#[test]
fn pairs_are_found_by_name_type_and_trait() {
    let plan = plan(
        "pub fn encode(wide: bool, data: &[u8]) -> String { todo!() }
         pub fn decode(wide: bool, text: &str) -> Option<Vec<u8>> { None }
         pub fn encode_len(n: u8) -> u8 { n }
         pub fn decode_len(n: u8) -> u8 { n }
         #[derive(PartialEq, Eq, Hash, PartialOrd, Ord)] pub struct Derived(pub u8);
         #[derive(Hash)] pub struct Mixed(pub u8);
         impl PartialEq for Mixed { fn eq(&self, other: &Self) -> bool { true } }
         impl Eq for Mixed {}",
    );
    assert_eq!(
        labels(&plan)[4..],
        ["<Mixed as PartialEq>::eq", "Mixed: Eq and Hash", "encode and decode"]
    );
}
