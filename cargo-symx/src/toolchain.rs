//! Whether the compiler, and the oldest one that a package promises to build with, can build symx.

use cargo_metadata::Package;
use std::process::Command;

/// The oldest Rust that builds symx.
const NEEDED: &str = env!("CARGO_PKG_RUST_VERSION");

/// Whether a version such as `1.70`, `1.88.0` or `1.90.0-nightly` is older than [`NEEDED`].
fn is_too_old(version: &str) -> bool {
    let numbers = |version: &str| {
        let mut parts = version.split(['.', '-']).map(|part| part.parse().unwrap_or(0));
        [(); 3].map(|()| parts.next().unwrap_or(0_u32))
    };
    numbers(version) < numbers(NEEDED)
}

/// The version of the compiler that cargo would use here, or why that one will not do.
pub fn compiler() -> Result<String, String> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    let output = rustc.arg("--version").output();
    let output = output.map_err(|error| format!("could not run rustc: {error}"))?;
    match String::from_utf8_lossy(&output.stdout).split_whitespace().nth(1) {
        Some(version) if is_too_old(version) => Err(format!(
            "symx needs Rust {NEEDED} or later, and this is {version}; run `rustup update`, or \
             raise the version in rust-toolchain.toml"
        )),
        Some(version) => Ok(version.to_owned()),
        None => Err(format!("rustc: {}", String::from_utf8_lossy(&output.stderr).trim())),
    }
}

/// What depending on symx does to the package's `rust-version`, if anything.
pub fn broken_promise(package: &Package) -> Option<String> {
    let promised = package.rust_version.as_ref()?.to_string();
    let promised = promised.strip_suffix(".0").unwrap_or(&promised);
    if !is_too_old(promised) {
        return None;
    }
    Some(format!(
        "{} has `rust-version = \"{promised}\"`, but symx needs Rust {NEEDED}.\n\
         Its tests will not build with {promised}, and an older cargo may not resolve its \
         dependencies at all.\n\
         Raise `rust-version`, or keep the symbolic tests in a package outside this workspace.",
        package.name,
    ))
}

#[test]
fn versions_are_compared_by_their_numbers() {
    assert!(["1", "1.9", "1.70.1", "1.88.0-nightly"].into_iter().all(is_too_old));
    assert!(
        ![NEEDED, &format!("{NEEDED}.0"), "1.1000", "2.0.0-beta.1"].into_iter().any(is_too_old)
    );
}
