//! Compiles the C and C++ that the cases call.

use std::path::Path;

fn main() {
    // The optimized cases are a package in a folder below this one.
    let tests = if Path::new("cases").is_dir() { "." } else { ".." };
    let source = Path::new(tests).join("cases/exceptions.cpp");
    println!("cargo::rerun-if-changed={}", source.display());
    // The cases name the libraries, so that the other targets do without them.
    let mut build = cc::Build::new();
    build.cpp(true).std("c++14").cargo_metadata(false).file(source).compile("exceptions");
    let source = Path::new(tests).join("cases/pointers.c");
    println!("cargo::rerun-if-changed={}", source.display());
    cc::Build::new().warnings(false).cargo_metadata(false).file(source).compile("pointers");
    let folder = std::env::var("OUT_DIR").expect("Cargo sets it");
    println!("cargo::rustc-link-search=native={folder}");
}
