//! Runs a workspace's symbolic tests through `cargo test`, and collects their reports.

use crate::features::Features;
use crate::workspace::{Workspace, cargo};
use crate::{Result, about};
use cargo_metadata::Package;
use clap::ColorChoice;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use symx_report::listing::{self, Listed};
use symx_report::report::Report;

/// Which tests to run. These mean what they do to `cargo test`.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Selecting tests")]
pub struct Selection {
    /// Only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Match filters exactly
    #[arg(long)]
    exact: bool,
    /// Also run the ignored tests
    #[arg(long)]
    include_ignored: bool,
    /// Only this package
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Every package in the workspace
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// Only the library's tests
    #[arg(long)]
    lib: bool,
    /// Only this integration test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Only this binary's tests
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    #[command(flatten)]
    features: Features,
    /// Build with the release profile
    #[arg(short, long)]
    release: bool,
    /// The folder for build output
    #[arg(long, value_name = "DIR")]
    pub target_dir: Option<PathBuf>,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
}

/// What a run found.
pub struct Suite {
    /// Every symbolic test in the selected targets, whether or not it ran.
    pub listed: Vec<Listed>,
    pub reports: Vec<Report>,
}

impl Selection {
    pub fn packages<'w>(&self, workspace: &'w Workspace) -> Result<Vec<&'w Package>> {
        if self.workspace {
            Ok(workspace.packages.iter().collect())
        } else {
            workspace.select(&self.package)
        }
    }

    /// Whether every target of the selected packages is built.
    pub fn has_all_targets(&self) -> bool {
        !self.lib && self.test.is_empty() && self.bin.is_empty()
    }

    /// Whether the filters let a test of this name through.
    pub fn matches(&self, name: &str) -> bool {
        let matches =
            |filter: &String| if self.exact { name == filter } else { name.contains(filter) };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }

    fn cargo_test(&self, color: ColorChoice) -> Command {
        let mut command = cargo();
        command.arg("test");
        let switches = [
            ("--tests", self.has_all_targets()),
            ("--workspace", self.workspace),
            ("--lib", self.lib),
            ("--release", self.release),
        ];
        command.args(switches.iter().filter(|(_, on)| *on).map(|(switch, _)| switch));
        command.args(self.features.flags());
        let lists = [("package", &self.package), ("test", &self.test), ("bin", &self.bin)];
        for (option, values) in lists {
            command.args(values.iter().map(|value| format!("--{option}={value}")));
        }
        for (option, path) in
            [("--target-dir", &self.target_dir), ("--manifest-path", &self.manifest_path)]
        {
            if let Some(path) = path {
                command.arg(option).arg(path);
            }
        }
        if color != ColorChoice::Auto {
            command.env("CARGO_TERM_COLOR", color.to_string()).env_remove("NO_COLOR");
        }
        command
    }

    fn list(&self, color: ColorChoice) -> Result<Vec<Listed>> {
        let launch = |error| format!("could not run cargo: {error}");
        if !self.cargo_test(color).arg("--no-run").status().map_err(launch)?.success() {
            return Err("the tests did not build".into());
        }
        let folder = scratch()?;
        let mut command = self.cargo_test(color);
        command.args(["--quiet", "--", "--list"]).env(listing::VARIABLE, folder.path());
        let output = command.stdout(Stdio::null()).output().map_err(launch)?;
        if !output.status.success() {
            return Err(format!(
                "could not list the tests\n{}",
                String::from_utf8_lossy(&output.stderr)
            ));
        }
        read_listed(folder.path())
    }

    /// Explores the selected tests with these variables set. They print as under `cargo test`.
    pub fn run(&self, color: ColorChoice, variables: &[(&str, &str)]) -> Result<Suite> {
        let listed = self.list(color)?;
        let is_wanted =
            |test: &&Listed| self.matches(&test.id.test) && (self.include_ignored || !test.ignored);
        let wanted: Vec<_> = listed.iter().filter(is_wanted).map(|test| &test.id).collect();
        if wanted.is_empty() {
            return Ok(Suite { listed, reports: Vec::new() });
        }
        let folder = scratch()?;
        let mut command = self.cargo_test(color);
        command.args(["--quiet", "--no-fail-fast", "--", "--exact"]);
        command.args(self.include_ignored.then_some("--include-ignored"));
        command.args(wanted.iter().map(|id| &id.test));
        command.env("SYMX_REPORT_DIR", folder.path()).env("SYMX_MODE", "explore");
        // A failing test is no error here: its report says so.
        let status = command.envs(variables.iter().copied()).status();
        status.map_err(|error| format!("could not run cargo: {error}"))?;
        let reports = read_reports(folder.path())?;
        if let Some(silent) =
            wanted.iter().find(|id| reports.iter().all(|report| report.id != ***id))
        {
            return Err(format!("`{}` left no report; see the output above", silent.test));
        }
        Ok(Suite { listed, reports })
    }
}

/// A warning for each test target whose coverage names no source line.
pub fn missing_lines(reports: &[Report]) -> BTreeSet<String> {
    let has_none =
        |report: &&Report| report.coverage.as_ref().is_some_and(|it| it.lines.is_empty());
    let warning = |Report { id, .. }: &Report| {
        format!(
            "warning: no source lines are known for {} {}; build it with `strip = false`, and \
             `debug = \"line-tables-only\"` or more",
            id.package, id.target,
        )
    };
    reports.iter().filter(has_none).map(warning).collect()
}

/// The tests that executables have listed in `folder`.
pub fn read_listed(folder: &Path) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for path in files_under(folder)? {
        let json = fs::read(&path).map_err(about(&path))?;
        listed.extend(serde_json::from_slice::<Vec<Listed>>(&json).map_err(about(&path))?);
    }
    Ok(listed)
}

pub fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| format!("could not make a temporary folder: {error}"))
}

/// Every file under `folder`, sorted. Links to folders are not followed.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(about(folder))? {
        let entry = entry.map_err(about(folder))?;
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_under(&entry.path())?);
        } else {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

/// The JSON reports anywhere under `folder`.
pub fn read_reports(folder: &Path) -> Result<Vec<Report>> {
    let files = files_under(folder)?;
    let is_json = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "json");
    files.iter().filter(is_json).map(|path| Report::read(path)).collect()
}
