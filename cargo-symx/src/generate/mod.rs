//! `cargo symx gen-tests`: writes concrete tests that take every branch that exploring reached.

mod file;
mod names;
#[cfg(test)]
mod tests;
mod tidy;

use crate::suite::{Selection, missing_lines};
use crate::workspace::Workspace;
use crate::{Result, about, shown, write};
use clap::ColorChoice;
use file::{Generated, Plan};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use symx_report::present::amount;
use symx_report::report::{Finding, Report, Verdict, word};

/// Follows a test's name in the name of its generated file.
const SUFFIX: &str = ".generated.rs";
/// The file that includes a folder's generated files, for the compiler.
const MODULE: &str = "generated.mod.rs";

#[derive(clap::Args)]
pub struct Arguments {
    /// Write nothing, and fail if anything would change
    #[arg(long)]
    check: bool,
    /// Also write a module with which the cases compile as ordinary #[test]s
    #[arg(long)]
    compiled: bool,
    /// Remove stale cases, and files whose test is gone
    #[arg(long, conflicts_with = "check")]
    prune: bool,
    /// Replace generated files even if they were edited, or if the code has not changed
    #[arg(long, conflicts_with = "check")]
    force: bool,
    #[command(flatten)]
    selection: Selection,
}

/// Makes the changes, or with `--check` only counts them.
struct Session<'a> {
    arguments: &'a Arguments,
    problems: u64,
}

pub fn run(arguments: &Arguments, color: ColorChoice) -> Result {
    let selection = &arguments.selection;
    let workspace = Workspace::find(selection.manifest_path.as_deref())?;
    let packages = selection.packages(&workspace)?;
    let mut variables = vec![("SYMX_COVERAGE", "1"), ("SYMX_SHARD", "")];
    variables.extend(arguments.check.then_some(("SYMX_WRITE", "never")));
    let suite = selection.run(color, &variables)?;
    missing_lines(&suite.reports).iter().for_each(|warning| eprintln!("{warning}"));

    let mut session = Session { arguments, problems: 0 };
    let mut folders = BTreeSet::new();
    for report in &suite.reports {
        let path = report.id.root.join(report.id.generated_file());
        session.generate(report, &path)?;
        session.tidy_stale(report)?;
        folders.extend(path.parent().map(PathBuf::from));
    }
    let mut orphans = Vec::new();
    for package in packages.iter().filter(|_| selection.has_all_targets()) {
        orphans.extend(tidy::orphans(package, &suite.listed)?);
    }
    for orphan in &orphans {
        if session.may_prune(&format!("orphaned: {} has no test", shown(orphan))) {
            fs::remove_file(orphan).map_err(about(orphan))?;
            folders.extend(orphan.parent().map(PathBuf::from));
        }
    }
    for folder in folders {
        session.update_module(&folder)?;
    }
    match session.problems {
        0 if suite.reports.is_empty() && orphans.is_empty() => {
            Err("no symbolic test matches".into())
        }
        0 => Ok(()),
        count => Err(format!("{}; see above", amount(count, "problem"))),
    }
}

impl Session<'_> {
    fn problem(&mut self, message: &str) {
        println!("{message}");
        self.problems += 1;
    }

    fn change(&mut self, path: &Path, text: &str, summary: &str) -> Result {
        if self.arguments.check {
            self.problem(&format!("out of date: {}; run `cargo symx gen-tests`", shown(path)));
            return Ok(());
        }
        write(path, text)?;
        println!("wrote {}: {summary}", shown(path));
        Ok(())
    }

    /// Lists something that is no longer of use, and says whether to remove it.
    fn may_prune(&mut self, finding: &str) -> bool {
        let Arguments { prune, check, .. } = *self.arguments;
        println!("{finding} ({})", if prune { "removed" } else { "`--prune` removes it" });
        self.problems += u64::from(check);
        prune
    }

    fn generate(&mut self, report: &Report, path: &Path) -> Result {
        let (name, generated_file) = (&report.id.test, report.id.generated_file());
        // A generated case fails when what it pins has changed, and regenerating is the cure.
        let is_old_pin = |found: &Finding| found.regression.as_ref() == Some(&generated_file);
        let usable = match report.verdict {
            _ if report.should_fail => return Ok(()),
            Verdict::Error | Verdict::Vacuous => false,
            _ => report.error.is_none() && report.failures.iter().all(is_old_pin),
        };
        let Some(coverage) = report.coverage.as_ref().filter(|_| usable) else {
            let why = if usable {
                "it was not explored".into()
            } else {
                format!("its verdict is `{}`", word(&report.verdict))
            };
            self.problem(&format!("no tests generated for `{name}`: {why}"));
            return Ok(());
        };
        let new = Generated::new(report, coverage);
        let old =
            path.exists().then(|| fs::read_to_string(path)).transpose().map_err(about(path))?;
        let old_cases_hold = report.failures.is_empty()
            && report.stale.iter().all(|stale| stale.file != generated_file);
        let reached = coverage.lines.iter().filter(|line| line.reached).count() as u64;
        let summary =
            format!("{} for {}", amount(new.count, "case"), amount(reached, "reached line"));
        let plan = new.plan(old.as_deref(), old_cases_hold, self.arguments.force);
        match plan {
            Plan::Keep => println!("up to date: {}", shown(path)),
            Plan::Write => self.change(path, &new.formatted(&report.id.root), &summary)?,
            Plan::Edited => self.problem(&format!(
                "edited by hand: {}; move your cases to {}, then use `--force`",
                shown(path),
                report.id.regression_file(),
            )),
        }
        Ok(())
    }

    fn tidy_stale(&mut self, report: &Report) -> Result {
        let file = report.id.regression_file();
        let path = report.id.root.join(&file);
        let mut doomed = Vec::new();
        for stale in report.stale.iter().filter(|stale| stale.file == file) {
            if self.may_prune(&format!("stale: `{}` in {}", stale.case, shown(&path))) {
                doomed.push(stale.case.as_str());
            }
        }
        if doomed.is_empty() { Ok(()) } else { symx_saved::remove(&path, &doomed) }
    }

    /// Keeps a folder's module in step with its generated files, once it has been asked for.
    fn update_module(&mut self, folder: &Path) -> Result {
        let path = folder.join(MODULE);
        let old = fs::read_to_string(&path).ok();
        if old.is_none() && !(self.arguments.compiled && folder.is_dir()) {
            return Ok(());
        }
        let entries = fs::read_dir(folder).map_err(about(folder))?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let new = file::module(&names.filter(|name| name.ends_with(SUFFIX)).collect());
        if old.is_some_and(|old| file::checksum(&old) == file::checksum(&new)) {
            return Ok(());
        }
        let inside =
            path.ancestors().find(|above| above.ends_with(symx_report::report::REGRESSIONS));
        let relative = inside.and_then(Path::parent).and_then(|root| path.strip_prefix(root).ok());
        let literal = format!("{:?}", Path::new("/").join(relative.unwrap_or(&path)));
        let usage = format!(
            "to compile it, add this beside the symbolic tests\n    #[cfg(test)]\n    mod generated {{\n        \
             include!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {literal}));\n    }}"
        );
        self.change(&path, &new, &usage)
    }
}
