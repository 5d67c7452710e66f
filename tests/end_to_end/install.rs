//! A new package goes round the whole loop, with each way of getting symx.

use crate::support::{Folder, Package, cargo, checkout, command, run, scratch};
use std::fs;
use std::process::Command;
use std::sync::Mutex;

const LIBRARY: &str = r#"#![deny(warnings)]

pub fn mean(a: u8, b: u8) -> u8 {
    (a + b) / 2
}

#[cfg(test)]
mod tests {
    use symx::{Symbolic, symbolic_test};

    #[derive(Symbolic, Debug)]
    struct Pair {
        low: u8,
        high: u8,
    }

    #[symbolic_test]
    fn is_between(pair: Pair) {
        symx::assume(pair.low <= pair.high);
        assert!((pair.low..=pair.high).contains(&super::mean(pair.low, pair.high)));
    }

    #[symbolic_test(max_steps = 1000)]
    fn is_endless() {
        while std::hint::black_box(true) {}
    }

    #[test]
    fn is_ordinary() {
        symx::call!(is_between(Pair { low: 1, high: 3 }));
        // Types like these cannot be inferred once some crates, such as serde_json, are linked.
        assert_eq!(Vec::<u8>::new(), []);
        assert_eq!(3u32, [1u32, 2].iter().sum());
    }
}
"#;
const OWN_HARNESS: &str = r#"#![deny(warnings)]

symx::main!();

#[symx::symbolic_test]
fn is_idempotent(a: u8) {
    assert_eq!(library::mean(a, a), a);
}
"#;
/// The first two have 2^24 paths, so only merging ends them within their steps.
const MERGED: &str = r#"use symx::symbolic_test;

fn sevens(bytes: &[u8]) -> usize {
    let mut count = 0;
    for &byte in bytes {
        if byte == 7 {
            count += 1;
        }
    }
    count
}

#[symbolic_test(exhaustive, max_steps = "20M")]
fn is_bounded(bytes: [u8; 24]) {
    assert!(sevens(&bytes) <= 24);
}

#[symbolic_test(should_fail, max_steps = "20M")]
fn has_a_rare_count(bytes: [u8; 24]) {
    assert!(sevens(&bytes) != 17);
}

#[symbolic_test(should_fail, max_steps = "20M")]
fn indexes_by_a_merged_count(bytes: [u8; 4]) {
    std::hint::black_box([0; 4][sevens(&bytes)]);
}
"#;
const SAVED: &str = "symx-regressions/lib/tests/is_between.rs";

fn buggy_package(name: &str, more: &str) -> Package {
    let package =
        Package::bare(name, &format!("[[test]]\nname = \"own\"\nharness = false\n\n{more}"));
    package.write("src/lib.rs", LIBRARY);
    package.write("tests/own.rs", &OWN_HARNESS.replace("library", name));
    package
}

fn fix(package: &Package) {
    package.edit("src/lib.rs", "(a + b) / 2", "a / 2 + b / 2 + (a & b & 1)");
}

/// A failure, a written test, that test failing by itself, the fix, and everything green.
fn go_round(package: &Package, test: &str) {
    package.write("src/lib.rs", LIBRARY);
    let _ = fs::remove_dir_all(package.path("symx-regressions"));
    let ran = run(&mut package.cargo(test)).fails().says("attempt to add with overflow");
    ran.says("--> src/lib.rs:4:5").says("(a + b) / 2").says("input: pair = Pair {").says(SAVED);
    assert!(package.read(SAVED).contains("symx::call!(is_between(Pair {"));
    let ran = run(package.cargo(test).env("SYMX_MODE", "replay")).fails();
    ran.says("the saved case `is_between_add_overflow`")
        .says("is_idempotent::is_idempotent_add_overflow");
    fix(package);
    run(&mut package.cargo(test)).passes();
}

/// Installs `cargo-symx` under `root`, and returns the command.
fn install(root: &Folder, source: &[&str]) -> Command {
    // Cargo copies the program out of the shared folder after it has let go of its own lock.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut install = cargo(root.root());
    install.args(["install", "--debug", "--root", ".", "--target-dir"]).arg(scratch("packages"));
    run(install.args(source)).passes();
    let mut installed = command(root.path("bin/cargo-symx"));
    installed.arg("symx");
    installed
}

/// Commits the working tree to a repository, and returns its URL. The same files make the same
/// commit, so that cargo need not build them again.
fn publish_to_git() -> String {
    let repository = scratch("symx.git");
    let _ = fs::remove_dir_all(&repository);
    for arguments in
        ["init --quiet --initial-branch=main", "add --all", "commit --quiet --message=symx"]
    {
        let mut git = command("git");
        git.current_dir(checkout()).env("GIT_DIR", &repository).env("GIT_WORK_TREE", checkout());
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_INDEX_FILE");
        for role in ["AUTHOR", "COMMITTER"] {
            let fields =
                [("NAME", "test"), ("EMAIL", "test@example.com"), ("DATE", "2000-01-01T00:00Z")];
            git.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        run(git.args(arguments.split(' '))).passes();
    }
    format!("file://{}", repository.display())
}

#[test]
fn from_a_git_url_under_both_harnesses_and_nextest() {
    let url = publish_to_git();
    let (tools, package) = (Folder::new(), buggy_package("from_git", ""));
    let mut cargo_symx = install(&tools, &["--locked", "--git", &url, "cargo-symx"]);
    run(cargo_symx.arg("init").current_dir(package.root())).passes();
    assert!(package.read("Cargo.toml").contains(&format!("symx = {{ git = \"{url}\" }}")));
    // The text of the engine is the checkout's, so the engine of these tests serves here too.
    run(&mut package.cargo("test --no-run")).passes().never_says("Building symx's engine");

    go_round(&package, "test --no-fail-fast");
    let ran = run(&mut package.cargo("test --lib")).passes().says("3 passed");
    ran.says("is_endless incomplete: steps").never_says("is_between proved");

    if run(&mut package.cargo("nextest --version")).status.success() {
        go_round(&package, "nextest run --no-fail-fast");
    } else {
        eprintln!("cargo-nextest is not installed, so the loop ran only under `cargo test`");
    }
}

#[test]
fn from_the_package_archives_and_without_qce() {
    let folders = fs::read_dir(checkout()).unwrap().map(|it| it.unwrap().file_name());
    let folders = folders.map(|name| name.into_string().unwrap());
    let crates: Vec<_> =
        folders.filter(|name| name.starts_with("symx") || name == "cargo-symx").collect();
    let (archives, version) = (scratch("archives"), env!("CARGO_PKG_VERSION"));
    let _ = fs::remove_dir_all(&archives);
    let mut pack = cargo(checkout());
    pack.args(["package", "--no-verify", "--allow-dirty", "--exclude-lockfile", "--target-dir"])
        .arg(&archives);
    run(pack.args(crates.iter().map(|name| format!("--package={name}")))).passes();
    let unpacked = |name: &str| archives.join(format!("{name}-{version}"));
    let mut patches = String::from("[patch.crates-io]\n");
    for name in &crates {
        let archive = format!("package/{name}-{version}.crate");
        run(command("tar").args(["-xmf", &archive]).current_dir(&archives)).passes();
        assert!(unpacked(name).join("LICENSE-MIT").is_file());
        // Otherwise cargo takes it for a stray member of the checkout around it.
        let manifest = unpacked(name).join("Cargo.toml");
        fs::write(&manifest, fs::read_to_string(&manifest).unwrap() + "\n[workspace]\n").unwrap();
        if name != "cargo-symx" {
            patches += &format!("{name} = {{ path = {:?} }}\n", unpacked(name));
        }
    }

    // These searches are small, and an engine that is not optimized builds minutes sooner.
    let profile = unpacked("symx").join("build/engine/profile.toml");
    let optimized = fs::read_to_string(&profile).unwrap();
    fs::write(profile, optimized.replace("opt-level = 3", "opt-level = 0")).unwrap();

    let (tools, package) = (Folder::new(), buggy_package("from_archives", &patches));
    let source = unpacked("cargo-symx");
    fs::write(
        source.join("Cargo.toml"),
        fs::read_to_string(source.join("Cargo.toml")).unwrap() + &patches,
    )
    .unwrap();
    let mut cargo_symx = install(&tools, &["--path", source.to_str().unwrap()]);
    run(cargo_symx.arg("init").current_dir(package.root())).passes();
    assert!(package.read("Cargo.toml").contains(&format!("symx = \"{version}\"")));
    // The engine has to be built for this package anyway, so this is the build that has no QCE.
    let without_qce = "default-features = false, features = [\"engine\"]";
    let dependency = format!("symx = {{ version = \"{version}\", {without_qce} }}");
    package.edit("Cargo.toml", &format!("symx = \"{version}\""), &dependency);
    run(&mut package.cargo("tree --edges=features --invert=symx"))
        .passes()
        .says("feature \"engine\"")
        .never_says("feature \"qce\"");
    go_round(&package, "test --no-fail-fast");

    package.write("tests/merged.rs", MERGED);
    for mode in ["auto", "static", "dynamic", "always"] {
        let mut test = package.cargo("test --test merged");
        run(test.env("SYMX_MERGE", mode)).passes().says("3 passed");
    }
}

#[test]
fn without_the_engine_saved_cases_still_run() {
    let symx = checkout().join("symx");
    let dependency =
        format!("[dev-dependencies]\nsymx = {{ path = {symx:?}, default-features = false }}\n");
    let package = buggy_package("no_engine", &dependency);
    run(&mut package.cargo("tree --edges=all")).passes().never_says("z3");
    package.write(
        SAVED,
        "#[test]\nfn large() {\n    symx::call!(is_between(Pair { low: 1, high: 255 }));\n}\n",
    );
    run(&mut package.cargo("test")).fails().says("the saved case `large`");
    fix(&package);
    let ran = run(package.cargo("test").env("SYMX_EXHAUSTIVE", "1")).passes().never_says("warning");
    ran.says("did not explore: symx's `engine` feature is off; ran 1 saved case");

    let test = "#[symx::symbolic_test]\nfn stubbed() {\n    \
                symx::stub!(std::process::id, symx::any::<u32>);\n    panic!();\n}\n";
    package.write("tests/stubs.rs", test);
    let case = "#[test]\nfn replaced() {\n    symx::call!(stubbed());\n}\n";
    package.write("symx-regressions/tests/stubs/stubbed.rs", case);
    run(&mut package.cargo("test --test stubs")).passes().says("`replaced`").says("skipped");
}
