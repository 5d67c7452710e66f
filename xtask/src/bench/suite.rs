//! Builds a file of symbolic tests as a user would, and runs its cases one process at a time.

use super::options::Options;
use super::{folder, package};
use crate::{Result, cargo};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

/// A symbolic test, with the verdict that the `//=` line above it expects.
pub struct Case {
    pub name: String,
    pub verdict: String,
}

pub struct Suite {
    package: PathBuf,
    executable: PathBuf,
    /// What cargo would put in `LD_LIBRARY_PATH`.
    libraries: Vec<PathBuf>,
    pub cases: Vec<Case>,
}

/// One run of one case.
pub struct Run {
    /// Seconds from starting the process until it had exited.
    pub wall: f64,
    pub report: Value,
}

impl Run {
    pub fn verdict(&self) -> &str {
        self.report["verdict"].as_str().unwrap_or_default()
    }

    /// A counter under `stats`.
    pub fn stat(&self, name: &str) -> f64 {
        self.report["stats"][name].as_f64().unwrap_or(f64::NAN)
    }

    /// Seconds spent exploring, with start-up left out.
    pub fn exploring(&self) -> f64 {
        self.stat("explore_us") / 1e6
    }
}

/// Runs a cargo build command. Gives its test or else its last program, and the library folders.
pub fn build(command: &mut Command) -> Result<(PathBuf, Vec<PathBuf>)> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("could not run cargo: {error}"))?;
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let messages: Vec<Value> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let linked = messages.iter().filter_map(|message| message["linked_paths"].as_array()).flatten();
    let libraries = linked.filter_map(|path| path.as_str()?.rsplit('=').next().map(PathBuf::from));
    // Cargo builds a package's programs beside its test, in any order.
    let made = messages.iter().filter(|message| message["executable"].is_string());
    let wanted = made.max_by_key(|message| message["profile"]["test"] == true);
    let executable = wanted.and_then(|message| message["executable"].as_str());
    match executable.filter(|_| output.status.success()) {
        Some(executable) => Ok((executable.into(), libraries.collect())),
        None => Err("the build failed".into()),
    }
}

/// A cargo command for [`build`], with a target folder of this name.
pub fn builder(package: &Path, subcommand: &str, target: &str) -> Result<Command> {
    let mut command = cargo()?;
    command.current_dir(package).env("CARGO_TARGET_DIR", folder().join(target));
    command.args([subcommand, "--quiet", "--message-format=json-render-diagnostics"]);
    Ok(command)
}

/// The cases in the file `tests/NAME.rs` of a package.
pub fn cases(package: &Path, name: &str) -> Result<Vec<Case>> {
    let path = package.join(format!("tests/{name}.rs"));
    let text = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let case = |rest: &str| {
        let verdict = rest.split_whitespace().next()?.to_owned();
        let name = rest.split_once("\nfn ")?.1.split_once('(')?.0.to_owned();
        Some(Case { name, verdict })
    };
    Ok(text.split("\n//= ").skip(1).filter_map(case).collect())
}

impl Suite {
    /// Builds `benchmarks/tests/NAME.rs`.
    pub fn build(name: &str) -> Result<Self> {
        let features: &[&str] = match name {
            "real_bugs" | "held_out" | "unseen_bugs" => &["--features", "bugs"],
            "coreutils" => &["--features", "coreutils"],
            _ => &[],
        };
        Self::build_in(&package(), name, features)
    }

    /// Builds `tests/NAME.rs` of any package, in the dev profile.
    pub fn build_in(package: &Path, name: &str, arguments: &[&str]) -> Result<Self> {
        let mut command = builder(package, "test", "symx")?;
        let (executable, libraries) =
            build(command.args(["--no-run", "--test", name]).args(arguments))?;
        Ok(Self { package: package.into(), executable, libraries, cases: cases(package, name)? })
    }

    /// The folder in which its tests keep their inputs.
    pub fn kept_inputs(&self) -> PathBuf {
        self.executable.ancestors().nth(2).unwrap_or(&self.package).join("symx-inputs")
    }

    /// The cases that `--only` leaves.
    pub fn wanted(&self, options: &Options) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| options.wants(&case.name))
    }

    /// The test binary, with default options but for `variables`. It writes no regression files.
    pub fn command(&self, variables: &[(&str, &str)]) -> Command {
        let mut command = Command::new(&self.executable);
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SYMX_"))
        {
            command.env_remove(name);
        }
        command.current_dir(&self.package).env("CARGO_MANIFEST_DIR", &self.package);
        command.env_remove("CARGO_PKG_NAME").env_remove("RUST_BACKTRACE");
        command.env("LD_LIBRARY_PATH", env::join_paths(&self.libraries).unwrap_or_default());
        command.env("SYMX_WRITE", "never").envs(variables.iter().copied());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub fn run(&self, case: &str, variables: &[(&str, &str)]) -> Result<Run> {
        let reports = folder().join(format!("reports-{}", std::process::id()));
        let mut command = self.command(variables);
        command.args(["--exact", case]).env("SYMX_REPORT_DIR", &reports);
        let started = Instant::now();
        command.status().map_err(|error| format!("could not run `{case}`: {error}"))?;
        let wall = started.elapsed().as_secs_f64();
        let file = fs::read_dir(&reports).into_iter().flatten().flatten().next();
        let report =
            file.and_then(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok());
        let _ = fs::remove_dir_all(&reports);
        let run = Run { wall, report: report.ok_or(format!("`{case}` wrote no report"))? };
        eprintln!("    {case}: {} in {}", run.verdict(), super::page::time(wall));
        Ok(run)
    }

    /// The run of median time, among runs with the seeds from zero up. Once most have run out of
    /// time, so has the median, and the rest are not made.
    pub fn median(&self, case: &str, variables: &[(&str, &str)], options: &Options) -> Result<Run> {
        let mut runs = Vec::new();
        for seed in 0..options.runs {
            let seed = seed.to_string();
            runs.push(self.run(case, &[variables, &[("SYMX_SEED", &seed)]].concat())?);
            let unfinished = runs.iter().filter(|run| run.verdict() == "incomplete").count();
            if 2 * unfinished > options.runs as usize {
                break;
            }
        }
        runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
        Ok(runs.swap_remove((options.runs as usize / 2).min(runs.len() - 1)))
    }
}
