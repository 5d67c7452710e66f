//! The real engine, apart from the test that loads it.

use crate::support::{Folder, Package, run};

/// Its allocator ends the process long before it could have served a search of 4,096 paths.
const COUNTED: &str = r#"use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

struct Counting(AtomicUsize);

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if self.0.fetch_add(1, Ordering::Relaxed) > 10_000 {
            std::process::abort();
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

#[symx::symbolic_test(exhaustive, merge = "off")]
fn has_thousands_of_paths(bytes: [u8; 12]) {
    assert!(bytes.iter().filter(|&&byte| byte == 7).fold(0, |count, _| count + 1) <= 12);
}
"#;

#[test]
fn it_does_not_run_on_the_users_allocator() {
    let package = Package::new("own_allocator");
    package.write("tests/counted.rs", COUNTED);
    let mut test = package.cargo("test --test counted -- --nocapture");
    run(&mut test).passes().says("has_thousands_of_paths proved");
}

#[test]
fn the_test_binary_links_no_part_of_it() {
    let tree = run(&mut Package::new("thin").cargo("tree --prefix=none")).passes();
    let tree = tree.says("symx-runtime");
    ["symx-engine", "symx-solver", "z3", "iced-x86", "gimli"]
        .into_iter()
        .fold(tree, |tree, name| tree.never_says(&format!("\n{name} v")));
}

#[test]
fn it_travels_in_a_nextest_archive() {
    let (package, elsewhere) = (Package::new("archived"), Folder::new());
    if !run(&mut package.cargo("nextest --version")).status.success() {
        return eprintln!("cargo-nextest is not installed, so no archive was tried");
    }
    let test = "#[symx::symbolic_test]\nfn halves(x: u8) {\n    assert!(x / 2 <= x);\n}\n";
    package.write("tests/one.rs", test);
    let cargo = |arguments| {
        let mut cargo = package.cargo(arguments);
        cargo.env("CARGO_TARGET_DIR", package.path("target"));
        cargo
    };
    run(&mut cargo("nextest archive --test one --archive-file tests.tar.zst")).passes();
    std::fs::remove_dir_all(package.path("target")).unwrap();
    let mut test = cargo("nextest run --archive-file tests.tar.zst --no-capture");
    run(test.env("XDG_CACHE_HOME", elsewhere.root())).passes().says("halves proved");
}

#[test]
fn naming_symx_changes_no_inference_and_causes_no_warning() {
    let package = Package::new("inferred");
    package.write("tests/inference.rs", include_str!("inference.rs.in"));
    run(&mut package.cargo("test --test inference")).passes().never_says("warning");
}
