//! Runs each case in a process of its own, and compares its report with its `//=` line.

mod expectation;

use expectation::Expectation;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};
use symx_runtime::Test;

/// With this variable, the executable is an ordinary file of symbolic tests.
const PLAIN: &str = "PLAIN_CASES";
const OPTIMIZED: bool = !cfg!(debug_assertions);
const HAS_ENGINE: bool = cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"));

pub fn main() -> ExitCode {
    if env::var_os(PLAIN).is_some() {
        return symx::__private::main();
    }
    let trials = symx_runtime::tests().into_iter().map(|test| {
        let ignored = test.ignore.is_some() || !HAS_ENGINE;
        Trial::ignorable_test(test.name(), || check(test)).with_ignored_flag(ignored)
    });
    let trials = trials.chain(crate::kernel::trials());
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// The package whose options, saved cases and files the cases use, whichever package built them.
fn package(test: &Test) -> &Path {
    let built_in = Path::new(test.manifest_dir);
    built_in.parent().filter(|_| built_in.ends_with("optimized")).unwrap_or(built_in)
}

/// The text after the `//=` that is above the test's function, with no blank line in between.
fn line_above(test: &Test) -> Result<String, Failed> {
    let source = fs::read_to_string(package(test).join("..").join(test.file))?;
    let above: Vec<_> = source.lines().take(test.line as usize).map(str::trim).collect();
    let header = above.iter().rev().take_while(|line| !matches!(**line, "" | "}"));
    let (special, plain): (Vec<_>, Vec<_>) = header
        .filter_map(|line| line.strip_prefix("//="))
        .partition(|line| line.starts_with(" optimized:"));
    let special = special.first().filter(|_| OPTIMIZED).and_then(|line| line.split_once(':'));
    Ok(special.map(|(_, line)| line).or(plain.first().copied()).unwrap_or("proved").to_owned())
}

fn check(test: &Test) -> Result<Completion, Failed> {
    let line = line_above(test)?;
    if let Some(why) = line.strip_prefix(" skip ").filter(|_| OPTIMIZED) {
        return Ok(Completion::ignored_with(why));
    }
    let expectation = Expectation::parse(&line)?;
    let reports = tempfile::tempdir()?;
    let mut command = Command::new(env::current_exe()?);
    command.args(["--exact", &test.name(), "--include-ignored"]).env(PLAIN, "1");
    command.env("SYMX_REPORT_DIR", reports.path()).env("SYMX_WRITE", "never");
    command.current_dir(package(test)).env("CARGO_MANIFEST_DIR", package(test));
    command.env("CARGO_PKG_NAME", test.package);
    let output = command.envs(expectation.variables()).output()?;
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let Some(file) = fs::read_dir(reports.path())?.next() else {
        return Err(format!("no report ({})\n{printed}", output.status).into());
    };
    let report = serde_json::from_slice(&fs::read(file?.path())?)?;
    expectation.check(&report).map_err(|problem| format!("{problem}\n//={line}\n{printed}"))?;
    Ok(Completion::Completed)
}
