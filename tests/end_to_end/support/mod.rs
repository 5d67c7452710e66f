//! Running commands in scratch folders, and checking what they print.

mod package;

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use tempfile::TempDir;

pub use package::{Package, cargo, cargo_symx, checkout, scratch};

/// A command that has ended.
pub struct Ran {
    pub status: ExitStatus,
    /// Standard output, then standard error.
    pub text: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ran { status: output.status, text }
}

impl Ran {
    #[track_caller]
    pub fn passes(self) -> Self {
        assert!(self.status.success(), "{}:\n{}", self.status, self.text);
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(
            self.status.code().is_some_and(|code| code != 0),
            "{}:\n{}",
            self.status,
            self.text
        );
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.text.contains(part), "{part:?} is not in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(!self.text.contains(part), "{part:?} is in:\n{}", self.text);
        self
    }
}

/// A command that inherits nothing that changes what symx does, but for the solver's self-check.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| name != "SYMX_CHECK_SOLVER") {
        let prefixes = ["SYMX_", "CARGO_PKG_", "CARGO_TERM_", "NEXTEST", "RUST_", "NO_COLOR"];
        if name == "CI" || prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    // However slow the machine is, a search ends in a verdict or at its `max_steps`.
    command.env("SYMX_TIMEOUT", "10 min");
    command
}

/// A temporary folder outside the checkout, with an awkward name.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("symx tëst ").tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root().join(file)
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{old:?} is not in:\n{text}");
        self.write(file, &text.replace(old, new));
    }

    /// Makes this the package of `command`'s tests, and the home of their reports.
    pub fn host(&self, command: &mut Command) {
        command.current_dir(self.root()).env("CARGO_MANIFEST_DIR", self.root());
        command.env("SYMX_REPORT_DIR", self.path("reports"));
    }

    /// The fixture, as if it were this folder's test binary.
    pub fn fixture(&self) -> Command {
        let mut command = command(env!("CARGO_BIN_EXE_fixture"));
        self.host(&mut command);
        command
    }

    /// One of the fixture's tests.
    pub fn test(&self, name: &str) -> Command {
        let mut command = self.fixture();
        command.args(["--exact", name]);
        command
    }

    pub fn reports(&self) -> Vec<Value> {
        let files = fs::read_dir(self.path("reports")).unwrap();
        files
            .map(|file| serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap())
            .collect()
    }

    /// The only report.
    #[track_caller]
    pub fn report(&self) -> Value {
        let mut reports = self.reports();
        assert_eq!(reports.len(), 1);
        reports.remove(0)
    }
}

/// The regression file of one of the fixture's tests.
pub fn regression_file(test: &str) -> String {
    format!("symx-regressions/bin/fixture/{}.rs", test.replace("::", "/"))
}
