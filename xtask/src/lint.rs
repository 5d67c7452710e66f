//! Runs rustfmt, clippy and rustdoc, with warnings denied.

use crate::{Result, packages_target, root, run};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const DENY: [&str; 3] = ["--", "-D", "warnings"];

/// Nothing is run, so no engine is built.
fn cargo() -> Result<Command> {
    let mut cargo = crate::cargo()?;
    cargo.env("SYMX_SKIP_ENGINE", "1");
    Ok(cargo)
}

pub fn everything() -> Result {
    run(cargo()?.args(["fmt", "--all", "--check"]))?;
    run(cargo()?.args(["clippy", "--workspace", "--all-targets"]).args(DENY))?;
    run(cargo()?.args(["clippy", "-p", "symx-engine", "--no-default-features"]).args(DENY))?;
    for features in ["--features=", "--features=engine"] {
        run(cargo()?.args(["clippy", "-p", "symx", "--no-default-features", features]).args(DENY))?;
    }
    run(cargo()?.args(["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings"))?;
    for package in other_workspaces()? {
        run(cargo()?.current_dir(&package).args(["fmt", "--all", "--check"]))?;
        let mut clippy = cargo()?;
        clippy.current_dir(&package).env("CARGO_TARGET_DIR", packages_target());
        // Nothing is linked, so this spares the build of libFuzzer and the need for a C++ compiler.
        clippy.env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a");
        run(clippy.args(["clippy", "--workspace", "--all-targets", "--all-features"]).args(DENY))?;
    }
    Ok(())
}

/// The benchmarks and the examples, which need profiles of their own.
fn other_workspaces() -> Result<Vec<PathBuf>> {
    let examples = fs::read_dir(root().join("examples"))
        .map_err(|error| format!("could not list the examples: {error}"))?;
    let mut folders: Vec<_> = examples.flatten().map(|entry| entry.path()).collect();
    folders.retain(|folder| folder.join("Cargo.toml").exists());
    folders.extend(
        ["benchmarks", "benchmarks/coverage", "benchmarks/proofs"].map(|it| root().join(it)),
    );
    folders.sort();
    Ok(folders)
}
