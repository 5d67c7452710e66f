//! The parsers and decoders in `benchmarks/coverage`: fuzzing them with symx, and counting lines.

use super::peers::libfuzzer;
use super::suite::{Suite, build, builder};
use super::{folder, package};
use crate::{Result, run as run_command};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{fs, io};

pub type Inputs = Vec<Vec<u8>>;

pub struct Parsers {
    pub package: PathBuf,
    pub suite: Suite,
    /// Runs inputs with `-C instrument-coverage`.
    replay: PathBuf,
}

impl Parsers {
    pub fn build() -> Result<Self> {
        let package = package().join("coverage");
        let suite = Suite::build_in(&package, "parsers", &[])?;
        let mut command = builder(&package, "build", "lines")?;
        command.args(["--bin", "replay", "--target", libfuzzer::TARGET]);
        command.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTFLAGS", "-Cinstrument-coverage");
        Ok(Self { replay: build(&mut command)?.0, package, suite })
    }

    /// Starts symx on a case, with no inputs from earlier runs.
    pub fn start(&self, case: &str, seconds: u32) -> io::Result<Child> {
        empty_folder(self.suite.kept_inputs())?;
        let timeout = format!("{seconds}s");
        // In CI's mode it keeps inputs, and writes no regression files.
        let variables = [("SYMX_TIMEOUT", &*timeout), ("SYMX_WRITE", "auto"), ("CI", "1")];
        self.suite.command(&variables).args(["--exact", case]).spawn()
    }

    /// The inputs that it has written down so far.
    pub fn kept(&self) -> io::Result<Inputs> {
        Ok(files(&self.suite.kept_inputs())?.iter().flat_map(|file| strings(file)).collect())
    }

    /// How many lines of the subject and its dependencies the inputs cover.
    pub fn lines(&self, case: &str, inputs: &Inputs) -> Result<u64> {
        let replay = &self.replay;
        let scratch = folder().join("lines");
        let (raw, merged) = (scratch.join("lines.profraw"), scratch.join("lines.profdata"));
        let written = empty_folder(scratch.join("inputs")).and_then(|folder| {
            let mut all = inputs.iter().enumerate();
            all.try_for_each(|(index, input)| fs::write(folder.join(index.to_string()), input))?;
            Ok(folder)
        });
        let written = written.map_err(|error| format!("{}: {error}", scratch.display()))?;
        run_command(Command::new(replay).arg(case).arg(written).env("LLVM_PROFILE_FILE", &raw))?;
        run_command(Command::new("llvm-profdata").arg("merge").arg(&raw).arg("-o").arg(&merged))
            .map_err(|why| {
                format!("{why}; it needs the LLVM tools of rustc's version on the path")
            })?;
        let mut export = Command::new("llvm-cov");
        export.args([
            "export",
            "--summary-only",
            "--ignore-filename-regex=benchmarks/coverage/",
            "--instr-profile",
        ]);
        let output = export
            .arg(&merged)
            .arg(replay)
            .output()
            .map_err(|error| format!("llvm-cov: {error}"))?;
        let summary: Value =
            serde_json::from_slice(&output.stdout).map_err(|error| format!("llvm-cov: {error}"))?;
        summary["data"][0]["totals"]["lines"]["covered"]
            .as_u64()
            .ok_or("llvm-cov counted no lines".into())
    }
}

pub fn empty_folder(path: PathBuf) -> io::Result<PathBuf> {
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).map(|()| path)
}

/// The contents of the files in a folder. A fuzzer may remove one meanwhile.
pub fn files(folder: &Path) -> io::Result<Inputs> {
    Ok(fs::read_dir(folder)?.flatten().filter_map(|file| fs::read(file.path()).ok()).collect())
}

/// The inputs in a file that symx has kept, for a test that draws one string. See `fuzz/kept.rs`.
fn strings(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    const HEADER: usize = 16;
    const DRAW_HEADER: usize = 9;
    let mut rest = file.get(HEADER..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (&[_, len @ ..], after) = rest.split_first_chunk::<5>()?;
        let tape;
        (tape, rest) = after.split_at_checked(u32::from_le_bytes(len) as usize)?;
        Some(tape.get(DRAW_HEADER..)?.to_vec())
    })
}
