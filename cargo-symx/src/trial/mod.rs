//! `cargo symx try`: runs the tests that a package has for other tools.
//!
//! It works on a `copy` of the workspace in the target folder. There, each of the `manifests` takes
//! Kani, proptest and libFuzzer from a crate that re-exports symx's. `build` takes out of the
//! `sources` each test that does not compile, and `summary` names it.

mod build;
mod compiler;
mod copy;
mod manifests;
mod sources;
mod summary;

pub use compiler::serve_as_compiler;

use crate::features::Features;
use crate::suite::{read_listed, read_reports, scratch};
use crate::workspace::{Workspace, root_of};
use crate::{Result, about, own, toolchain};
use build::Binary;
use cargo_metadata::Package;
use copy::Copy;
use manifests::{Tools, uses_libfuzzer};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use summary::Summary;
use symx_report::listing;
use symx_report::present::terminal::Palette;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the tests and fuzz targets whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Only this package
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Every package in the workspace
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    #[command(flatten)]
    features: Features,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result {
    toolchain::compiler()?;
    let workspace = Workspace::find(arguments.manifest_path.as_deref())?;
    let selected = match arguments.workspace {
        true => workspace.packages.iter().collect(),
        false => workspace.select(&arguments.package)?,
    };
    let fuzzers = fuzz_packages(&workspace, &selected)?;
    let mut copy = Copy::read(&workspace)?;
    let symx = match workspace.packages.iter().find(|it| crate::workspace::symx_in(it).is_some()) {
        Some(package) => own::symx(package)?,
        None => own::of_this_command()?,
    };
    let packages: Vec<_> = workspace.packages.iter().chain(&fuzzers).collect();
    let tools = manifests::redirect(&mut copy, &packages, &symx)?;
    let tools_of = |package: &Package| tools.get(root_of(package)).copied().unwrap_or_default();
    let has_tests = |package: &&Package| tools_of(package).kani || tools_of(package).proptest;
    let tested: Vec<_> = selected.into_iter().filter(has_tests).collect();
    if tested.is_empty() && fuzzers.is_empty() {
        return Err("there is no Kani harness, proptest or cargo-fuzz target here; \
                    `cargo symx scan` needs none"
            .into());
    }
    copy.edit_sources(sources::make_closures_symbolic);
    copy.write()?;

    let mut summary = Summary::new(Palette::detect(), &copy.folder);
    let kani = tested.iter().any(|package| tools_of(package).kani);
    let tests = tested.iter().map(|&it| (it, Tools { kani, ..Tools::default() }));
    let targets = fuzzers.iter().map(|it| (it, Tools { libfuzzer: true, ..Tools::default() }));
    for (package, tools) in tests.chain(targets) {
        eprintln!("trying {} {}", package.name, package.version);
        for binary in build::build(&mut copy, package, tools, arguments, &mut summary)? {
            run_binary(&binary, arguments, &mut summary)?;
        }
    }
    summary.finish()
}

/// The packages of fuzz targets: those that are selected, and any in a selected one's `fuzz` folder.
fn fuzz_packages(workspace: &Workspace, selected: &[&Package]) -> Result<Vec<Package>> {
    let mut found: Vec<Package> = selected.iter().map(|&it| it.clone()).collect();
    let is_virtual = workspace.packages.iter().all(|package| root_of(package) != workspace.root);
    let roots = selected.iter().map(|it| root_of(it)).chain(is_virtual.then_some(&*workspace.root));
    for manifest in roots.map(|root| root.join("fuzz/Cargo.toml")).filter(|path| path.is_file()) {
        let packages = Workspace::find(Some(&manifest))?.packages;
        let own = packages.into_iter().find(|package| package.manifest_path == manifest);
        found.extend(own.filter(|own| found.iter().all(|other| other.id != own.id)));
    }
    found.retain(uses_libfuzzer);
    Ok(found)
}

/// Runs the symbolic tests of one executable. Its ordinary tests are left to `cargo test`.
fn run_binary(binary: &Binary, arguments: &Arguments, summary: &mut Summary) -> Result {
    let command = || {
        let mut command = Command::new(&binary.executable);
        command.current_dir(&binary.root).env("CARGO_MANIFEST_DIR", &binary.root);
        command.env_remove("CARGO_PKG_NAME").stdin(Stdio::null());
        command
    };
    let (lists, reports) = (scratch()?, scratch()?);
    let listing = command().arg("--list").env(listing::VARIABLE, lists.path()).output();
    listing.map_err(about(&binary.executable))?;
    let mut tests = read_listed(lists.path())?;
    let is_wanted = |name: &str| arguments.filters.iter().any(|filter| name.contains(filter));
    tests.retain(|it| arguments.filters.is_empty() || is_wanted(&summary::label(&it.id)));
    for test in tests.extract_if(.., |test| test.ignored) {
        summary.leave_out(summary::label(&test.id), "it has `#[ignore]`");
    }
    if tests.is_empty() {
        return Ok(());
    }
    let mut run = command();
    run.arg("--exact").args(tests.iter().map(|test| &test.id.test));
    // The copy is made anew each time, so a case that is saved there would be lost.
    run.env("SYMX_REPORT_DIR", reports.path()).env("SYMX_WRITE", "never");
    let output = run.output().map_err(about(&binary.executable))?;
    let reports = read_reports(reports.path())?;
    let wanted = std::env::var_os("SYMX_REPORT_DIR").filter(|folder| !folder.is_empty());
    for test in &tests {
        let Some(report) = reports.iter().find(|report| report.id == test.id) else {
            let printed = String::from_utf8_lossy(&output.stderr);
            summary
                .fail(summary::label(&test.id), &format!("it left no report: {}", printed.trim()));
            continue;
        };
        wanted.iter().try_for_each(|folder| report.write(folder.as_ref()))?;
        summary.add(report);
    }
    Ok(())
}
