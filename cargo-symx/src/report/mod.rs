//! `cargo symx report`: verdicts, coverage and costs, and the check that proofs still hold.

mod baseline;
mod html;
mod picture;
mod sources;
#[cfg(test)]
mod tests;

use crate::suite::{Selection, missing_lines, read_reports};
use crate::workspace::{Workspace, root_of};
use crate::{Result, shown, write};
use baseline::Baseline;
use clap::ColorChoice;
use std::path::PathBuf;
use symx_report::present::terminal::Palette;
use symx_report::present::{self, amount};
use symx_report::report::{Report, combine};

#[derive(clap::Args)]
pub struct Arguments {
    /// Read and combine the reports under this SYMX_REPORT_DIR, and run nothing
    #[arg(long, value_name = "DIR", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Fail if a test that the baseline lists is no longer proved; write nothing unless `--out` is given
    #[arg(long)]
    check: bool,
    /// Take the tests that are no longer proved off the baseline
    #[arg(long, conflicts_with = "check")]
    accept: bool,
    /// The list of proved tests [default: symx-proved.txt in the workspace]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The folder for index.html and lcov.info [default: symx in the target folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments, color: ColorChoice) -> Result {
    let selection = &arguments.selection;
    let workspace = Workspace::find(selection.manifest_path.as_deref())?;
    let packages = selection.packages(&workspace)?;
    let target = selection.target_dir.as_ref().unwrap_or(&workspace.target_directory);
    let out = arguments.out.clone().or((!arguments.check).then(|| target.join("symx")));
    let baseline =
        arguments.baseline.clone().unwrap_or(workspace.root.join(symx_report::report::PROVED));
    let mut baseline = Baseline::read(baseline, arguments.check)?;
    let reports = collect(arguments, &workspace, out.is_some(), color)?;

    for report in &reports {
        let palette = Palette::detect();
        print!("{}", present::result_line(report, palette));
        // A run has already said why, but no single shard can.
        if !arguments.from.is_empty() && !report.passes() && !report.failures.is_empty() {
            print!("{}", present::explain(report, palette));
        }
    }
    if let Some(out) = out {
        missing_lines(&reports).iter().for_each(|warning| eprintln!("{warning}"));
        let sources = sources::collect(&reports, &workspace.root);
        write(&out.join("lcov.info"), &sources::lcov(&sources))?;
        write(&out.join("index.html"), &html::page(&reports, &sources))?;
        println!("wrote {} and lcov.info beside it", shown(&out.join("index.html")));
    }

    // A test that has no report counts only if it should have had one.
    let is_expected = |package: &str, test: &str| {
        let is_gone = workspace.packages.iter().all(|member| member.name != package);
        let is_selected = is_gone || packages.iter().any(|selected| selected.name == package);
        is_selected && selection.has_all_targets() && selection.matches(test)
    };
    let lost = baseline.lost(&reports, &is_expected);
    for (test, now) in &lost {
        println!("no longer proved: {test} ({now})");
    }
    if !arguments.check {
        baseline.update(&reports, if arguments.accept { &lost } else { &[] })?;
    }
    let failing = reports.iter().filter(|report| !report.passes()).count() as u64;
    if arguments.check && !lost.is_empty() {
        let count = amount(lost.len() as u64, "proof");
        return Err(format!("{count} lost; if that is intended, run `cargo symx report --accept`"));
    }
    if failing > 0 { Err(format!("{} did not pass", amount(failing, "test"))) } else { Ok(()) }
}

fn collect(
    arguments: &Arguments,
    workspace: &Workspace,
    coverage: bool,
    color: ColorChoice,
) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    if arguments.from.is_empty() {
        let variables = [("SYMX_COVERAGE", if coverage { "1" } else { "0" })];
        reports = arguments.selection.run(color, &variables)?.reports;
    }
    for folder in &arguments.from {
        reports.extend(read_reports(folder)?);
    }
    reports.retain(|report| arguments.selection.matches(&report.id.test));
    // Reports from other machines name the folders that the packages had there.
    for report in &mut reports {
        if let Some(package) =
            workspace.packages.iter().find(|member| member.name == report.id.package)
        {
            report.id.root = root_of(package).to_owned();
        }
    }
    if reports.is_empty() { Err("no symbolic test matches".into()) } else { Ok(combine(reports)) }
}
