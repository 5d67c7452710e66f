//! `cargo symx` on real packages.

use crate::support::{Folder, Package, cargo, cargo_symx, checkout, command, run};
use std::fs;

const SIGN: &str = r#"pub fn sign(text: &str) -> Option<i8> {
    match text.as_bytes() {
        [b'-', b'0'..=b'9'] => Some(-1),
        [b'0'] => Some(0),
        [b'1'..=b'9'] => Some(1),
        [_, _, _, ..] => {
            unimplemented!("long numbers")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[symx::symbolic_test]
    fn signs(#[symx(max_len = 2)] text: &str) {
        symx::observe("sign", &super::sign(text));
    }
    // The compiled cases go here.
}
"#;
const GENERATED: &str = "symx-regressions/lib/tests/signs.generated.rs";

fn package(name: &str) -> Package {
    let package = Package::new(name);
    package.write("src/lib.rs", SIGN);
    package
}

#[test]
fn init_sets_up_a_workspace_member_once_and_doctor_agrees() {
    let workspace = Package::bare("init_root", "[workspace] # Ours.\nmembers = [ \"mem bér\" ]\n");
    let member = "[package]\nname    = 'init_member'\nedition = '2021'\n";
    workspace.write("mem bér/Cargo.toml", member);
    workspace.write("mem bér/src/lib.rs", "");
    let root = workspace.read("Cargo.toml");
    run(&mut workspace.symx("doctor")).fails().says("cargo symx init");
    run(&mut workspace.symx("init -p nothing")).fails().says("init_member");

    run(&mut workspace.symx("init -p init_member")).passes();
    assert!(workspace.read("mem bér/Cargo.toml").starts_with(member));
    assert_eq!(workspace.read("Cargo.toml"), root);
    run(&mut workspace.symx("doctor")).passes().says("ok   Z3");
    let test = "test -p init_member --test symbolic -- --nocapture";
    run(&mut workspace.cargo(test)).passes().says("midpoint_is_in_between proved");

    workspace.edit(
        "mem bér/tests/symbolic.rs",
        "    low + (high - low) / 2",
        "    (low + high) / 2",
    );
    run(&mut workspace.symx("init -p init_member")).passes().never_says("added").says("kept");
    run(&mut workspace.cargo(test)).fails().says("|     (low + high) / 2");
    assert!(
        workspace
            .path("mem bér/symx-regressions/tests/symbolic/midpoint_is_in_between.rs")
            .exists()
    );
}

#[test]
fn init_and_doctor_name_a_rust_version_that_symx_does_not_build_with() {
    let package = Package::bare("promising", "rust-version = \"1.85\"\n");
    let cause = "promising has `rust-version = \"1.85\"`, but symx needs Rust";
    run(&mut package.symx("init -p promising@0.1")).passes().says(cause);
    run(&mut package.symx("doctor")).passes().says(cause);
    package.edit("Cargo.toml", "1.85", env!("CARGO_PKG_RUST_VERSION"));
    run(&mut package.symx("init")).passes().never_says("rust-version");
    run(&mut package.symx("doctor")).passes().never_says("rust-version");
}

#[test]
fn doctor_says_how_to_get_z3() {
    let folder = Folder::new();
    let mut doctor = cargo_symx(folder.root());
    doctor.arg("doctor").env("Z3_LIBRARY_PATH_OVERRIDE", folder.root());
    run(&mut doctor).fails().says("FIX  Z3").says("pip install");
}

#[test]
fn generated_tests_take_every_branch_pin_results_and_compile() {
    let package = package("generating");
    run(&mut package.symx("gen-tests --check")).fails().says("out of date");
    assert!(!package.path("symx-regressions").exists());
    run(&mut package.symx("gen-tests nothing")).fails().says("no symbolic test matches");
    run(&mut package.symx("gen-tests --compiled")).passes().says("mod generated");
    let text = package.read(GENERATED);
    for result in ["Some(-1)", "Some(0)", "Some(1)", "None"] {
        assert!(text.contains(&format!("(\"sign\", \"{result}\")")), "{text}");
    }
    run(&mut package.symx("gen-tests")).passes().says("up to date");
    run(&mut package.symx("gen-tests --check -p generating@0.1")).passes();
    assert_eq!(package.read(GENERATED), text);
    run(command("rustfmt").arg("--check").arg(package.path(GENERATED))).passes();

    let module = "mod generated {\n        include!(\"../symx-regressions/lib/tests/generated.mod.rs\");\n    }";
    package.edit("src/lib.rs", "// The compiled cases go here.", module);
    let count = text.matches("#[test]").count();
    run(&mut package.cargo("test --lib generated")).passes().says(&format!("{count} passed"));
    run(&mut package.cargo("clippy --tests -- -D warnings")).passes();

    package.edit("src/lib.rs", "Some(-1)", "Some(-2)");
    run(&mut package.cargo("test --lib generated")).fails().says("Some(-2)");
    run(&mut package.cargo("test --lib -- --exact tests::signs")).fails().says("Some(-2)");
    run(&mut package.symx("gen-tests")).passes().says("wrote");
    run(&mut package.cargo("test --lib")).passes();
}

#[test]
fn stale_cases_and_orphans_go_only_when_asked() {
    let package = package("pruning");
    let (saved, orphan) =
        ("symx-regressions/lib/tests/signs.rs", "symx-regressions/lib/tests/gone.rs");
    let fine = "#[test]\nfn fine() {\n    symx::call!(signs(\"7\"));\n}\n";
    package.write(
        saved,
        &format!("{fine}\n#[test]\nfn outdated() {{\n    symx::call!(signs(7));\n}}\n"),
    );
    package.write(orphan, fine);
    run(&mut package.symx("gen-tests"))
        .passes()
        .says("stale: `outdated`")
        .says(&format!("orphaned: {orphan}"));
    run(&mut package.symx("gen-tests --check")).fails().says("2 problems");
    assert!(package.path(orphan).exists() && package.read(saved).contains("outdated"));
    run(&mut package.symx("gen-tests --prune")).passes();
    assert!(!package.path(orphan).exists());
    assert_eq!(package.read(saved), fine);
}

#[test]
fn a_report_shows_coverage_and_its_check_guards_proofs() {
    let package = package("reporting");
    run(&mut package.symx("report --check")).fails().says("no symx-proved.txt");
    run(&mut package.symx("report --out out")).passes().says("tests::signs proved");
    let lcov = package.read("out/lcov.info");
    assert!(
        ["DA:3,1", "DA:4,1", "DA:5,1", "DA:7,0"].iter().all(|line| lcov.contains(line)),
        "{lcov}"
    );
    let page = package.read("out/index.html");
    for part in ["tests::signs", "at most 2", "signs: text = &quot;0&quot;", "not reached", "<svg"]
    {
        assert!(page.contains(part), "{part} is not in:\n{page}");
    }
    assert!(!page.contains("src=") && !page.contains("<link"));

    run(&mut package.symx("report --check -p reporting@0.1.0")).passes();
    let starved = |arguments| run(package.symx(arguments).env("SYMX_MAX_STEPS", "10"));
    starved("report --check")
        .fails()
        .says("no longer proved: reporting lib tests::signs (incomplete)");
    starved("report --accept --out out").passes();
    starved("report --check").passes();
}

#[test]
fn shards_combine_into_a_proof_only_when_all_are_there() {
    let package = package("sharding");
    for index in 1..=3 {
        let mut shard = package.cargo("test --lib");
        shard
            .env("SYMX_SHARD", format!("{index}/3"))
            .env("SYMX_REPORT_DIR", format!("shards/{index}"));
        run(shard.env("SYMX_EXHAUSTIVE", "1")).passes().says("incomplete: shard");
    }
    run(&mut package.symx("report --from shards --out out")).passes().says("tests::signs proved");
    fs::remove_dir_all(package.path("shards/2")).unwrap();
    run(&mut package.symx("report --from shards --check")).fails().says("no report for 2/3");
}

#[test]
fn a_nextest_archive_is_partitioned_and_sharded_on_another_machine() {
    let (package, elsewhere) = (package("archiving"), Folder::new());
    if !run(&mut package.cargo("nextest --version")).status.success() {
        return eprintln!("cargo-nextest is not installed, so archives were not tried");
    }
    let second = "#[symx::symbolic_test]\n    fn halves(n: u8) { assert!(n / 2 < 128); }";
    package.edit("src/lib.rs", "// The compiled cases go here.", second);
    run(package.cargo("nextest archive --archive-file").arg(elsewhere.path("tests.tar.zst")))
        .passes();
    for file in ["Cargo.toml", "src/lib.rs"] {
        elsewhere.write(file, &package.read(file));
    }
    drop(package);
    let case = "#[test]\nfn mine() {\n    symx::call!(signs(\"7\"));\n}\n";
    elsewhere.write("symx-regressions/lib/tests/signs.rs", case);
    for (partition, shard) in [(1, 1), (1, 2), (2, 1), (2, 2)] {
        let mut nextest = cargo(elsewhere.root());
        nextest.args("nextest run --archive-file tests.tar.zst --workspace-remap .".split(' '));
        nextest
            .arg(format!("--partition=count:{partition}/2"))
            .env("SYMX_SHARD", format!("{shard}/2"));
        run(nextest.env("SYMX_REPORT_DIR", elsewhere.path("reports"))).passes().says("1 passed");
    }
    assert_eq!(elsewhere.reports().iter().filter(|report| report["saved_cases"] == 1).count(), 2);
    let combined =
        run(cargo_symx(elsewhere.root()).args("report --from reports --out out".split(' ')));
    combined.passes().says("tests::signs proved").says("tests::halves proved");
}

#[test]
fn the_example_s_generated_tests_are_current() {
    let mut generate = cargo_symx(&checkout().join("examples/roman"));
    run(generate.args(["gen-tests", "--check"]).env_remove("SYMX_TIMEOUT")).passes();
}
