//! `cargo symx scan`: writes tests for a library's public interface, and runs them.
//!
//! Each module uses only those before it: `api` reads the interface, `plan` writes tests for it,
//! `project` is the package that holds them, `compile` drops what does not build, and `failures`
//! and `summary` present the reports.

mod api;
mod compile;
mod failures;
mod keep;
mod plan;
mod project;
mod summary;

use crate::features::Features;
use crate::workspace::{Workspace, root_of};
use crate::{Result, shown, toolchain};
use plan::Plan;
use project::{Project, TESTS};
use std::path::PathBuf;
use symx_report::present::amount;
use symx_report::present::terminal::Palette;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the functions and types whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Copy the tests to the package's `tests` folder
    #[arg(long)]
    keep: bool,
    /// Only this package
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    #[command(flatten)]
    features: Features,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result {
    toolchain::compiler()?;
    let workspace = Workspace::find(arguments.manifest_path.as_deref())?;
    let packages = workspace.select(&arguments.package)?;
    let mut failed = Vec::new();
    if packages.iter().all(|package| project::library(package).is_none()) {
        return Err("there is no library to scan; `scan` calls public functions from another \
                    crate, which a binary or a procedural macro does not allow"
            .into());
    }
    for package in packages {
        let Some(library) = project::library(package) else {
            eprintln!("skipping {}, which has no library", package.name);
            continue;
        };
        eprintln!("scanning {} {}", package.name, package.version);
        let project = Project::create(&workspace, package, library, &arguments.features);
        let passes = project.and_then(|project| scan(&project, arguments));
        // One package that cannot be scanned does not stop the others.
        if !passes.inspect_err(|problem| eprintln!("error: {problem}")).unwrap_or(false) {
            failed.push(package.name.as_str());
        }
    }
    if failed.is_empty() {
        Ok(())
    } else {
        Err(format!("the scan of {} failed", failed.join(", ")))
    }
}

/// Gives whether every test passed.
fn scan(project: &Project, arguments: &Arguments) -> Result<bool> {
    let api = api::read(&project.describe()?)?;
    let plan = compile::settle(project, |rejected| Plan::new(&api, &arguments.filters, rejected))?;
    if plan.tests.is_empty() && plan.skipped.is_empty() && !arguments.filters.is_empty() {
        return Err(format!("no public function matches `{}`", arguments.filters.join("` or `")));
    }
    let count = amount(plan.tests.len() as u64, "test");
    eprintln!("running {count} from {}", shown(&project.folder.join(TESTS)));
    let reports = if plan.tests.is_empty() { Vec::new() } else { project.run()? };
    let summary = summary::summarize(root_of(project.package), &plan, &reports, Palette::detect());
    print!("{}", summary.text);
    if !summary.passes {
        println!("each test's own output is in {}", shown(&project.log()));
    }
    if arguments.keep && !plan.tests.is_empty() {
        keep::keep(project.package, &plan.source())?;
    }
    Ok(summary.passes)
}
