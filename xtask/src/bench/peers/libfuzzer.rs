//! libFuzzer, through `libfuzzer-sys` and the instrumentation that stable rustc offers.

use super::remembered;
use crate::Result;
use crate::bench::options::Options;
use crate::bench::suite::{build, builder};
use crate::bench::{folder, package};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

const INSTRUMENTATION: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Cllvm-args=-simplifycfg-branch-fold-threshold=0 \
    -Ccodegen-units=1";
/// Naming a target keeps the instrumentation out of build scripts.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";

/// Builds a package's program `libfuzzer` for one case. The next build replaces it.
pub fn compile(package: &Path, features: &str, case: &str) -> Result<PathBuf> {
    let mut command = builder(package, "rustc", "libfuzzer")?;
    command.args(["--release", "--target", TARGET, "--bin", "libfuzzer", "--features", features]);
    command.args(["--", "--cfg", &format!("case=\"{case}\"")]);
    command.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTFLAGS", INSTRUMENTATION);
    Ok(build(&mut command).map_err(|why| format!("{why}; it needs a C++ compiler"))?.0)
}

/// A quiet run of a target.
pub fn command(executable: &Path, seed: u32, seconds: u32, max_len: &str) -> Command {
    let mut command = Command::new(executable);
    command.args(["-use_value_profile=1", "-len_control=0", "-timeout=1", "-verbosity=0"]);
    command.args([format!("-seed={seed}"), format!("-max_total_time={seconds}")]);
    command.arg(format!("-max_len={max_len}"));
    command.env_remove("RUST_BACKTRACE").stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The fuzz target of one case.
pub struct Target {
    case: String,
    executable: PathBuf,
    max_len: String,
}

impl Target {
    /// Builds the target for a case in `tests/SUITE.rs`, unless it is up to date.
    pub fn build(suite: &str, case: &str) -> Result<Self> {
        let executable = folder().join("libfuzzer").join(case);
        let changed = |path: PathBuf| fs::metadata(path).and_then(|it| it.modified()).ok();
        let sources = [&format!("tests/{suite}.rs"), "peers/libfuzzer.rs", "Cargo.lock"];
        let newest: Option<SystemTime> =
            sources.iter().filter_map(|file| changed(package().join(file))).max();
        if changed(executable.clone()) < newest {
            eprintln!("building libFuzzer's target for {case}");
            let built = compile(&package(), "libfuzzer,bugs", case)?;
            fs::copy(built, &executable).map_err(|error| error.to_string())?;
        }
        let size = Command::new(&executable).env("PRINT_SIZE", "1").output();
        let size =
            size.map_err(|error| format!("could not run {}: {error}", executable.display()))?;
        let max_len = String::from_utf8_lossy(&size.stdout).trim().to_owned();
        Ok(Self { case: case.into(), executable, max_len })
    }

    /// The median seconds to a failure over the seeds from one up, or `None` for none in time.
    pub fn median(&self, options: &Options) -> Result<Option<f64>> {
        let mut times = Vec::new();
        for seed in 1..=options.runs {
            let key = format!("{}-{seed}-{}", self.case, options.bug_limit);
            let time = remembered("libfuzzer", &key, options, || {
                Ok(self.run(seed, options.bug_limit)?.into())
            })?;
            times.extend(time.as_f64());
            if 2 * (seed as usize - times.len()) > options.runs as usize {
                break;
            }
        }
        times.sort_by(f64::total_cmp);
        Ok(times.get(options.runs as usize / 2).copied())
    }

    fn run(&self, seed: u32, limit: u32) -> Result<Option<f64>> {
        let crash = self.executable.with_extension("crash");
        let _ = fs::remove_file(&crash);
        let mut command = command(&self.executable, seed, limit, &self.max_len);
        command.arg(format!("-exact_artifact_path={}", crash.display()));
        let started = Instant::now();
        let status =
            command.status().map_err(|error| format!("could not run libFuzzer: {error}"))?;
        let seconds = started.elapsed().as_secs_f64();
        match (crash.exists(), status.success()) {
            (true, _) => Ok(Some(seconds)),
            (false, true) => Ok(None),
            (false, false) => Err(format!("libFuzzer failed on `{}` ({status})", self.case)),
        }
    }
}
