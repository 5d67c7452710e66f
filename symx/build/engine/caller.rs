//! The cargo that runs this script.
//!
//! It tells a script neither where it was started nor with which flags, yet those decide where
//! crates come from. Nor does it show what a script prints. Linux has all three under `/proc`.

use super::from_cargo;
use std::fs::{self, File};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::Command;

pub struct Caller {
    process: PathBuf,
    /// Where it was started, which decides the configuration files that it read.
    folder: PathBuf,
    arguments: Vec<String>,
}

impl Caller {
    pub fn find() -> Self {
        #[cfg(unix)]
        let process = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        #[cfg(not(unix))]
        let process = PathBuf::from("/proc/none");
        let line = fs::read(process.join("cmdline")).unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        let arguments = line.split('\0').take_while(|word| *word != "--").map(String::from);
        // Without `/proc`, the best guess is that the target folder lies in the workspace.
        let folder = fs::read_link(process.join("cwd")).unwrap_or_else(|_| from_cargo("OUT_DIR"));
        Self { arguments: arguments.collect(), folder, process }
    }

    /// The values that `flag` was given.
    fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().enumerate().filter_map(move |(at, word)| {
            match word.strip_prefix(flag)? {
                "" => self.arguments.get(at + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    pub fn is_offline(&self) -> bool {
        self.arguments.iter().any(|word| word == "--offline" || word == "--frozen")
    }

    /// The same cargo, with the same configuration.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(from_cargo("CARGO"));
        cargo.current_dir(&self.folder).args([subcommand, "--color=never"]);
        cargo.args(self.values("--config").map(|value| format!("--config={value}")));
        cargo
    }

    /// The root manifest of the workspace that it builds.
    pub fn workspace(&self) -> Option<PathBuf> {
        let mut locate = self.cargo("locate-project");
        locate.args(["--workspace", "--message-format=plain"]);
        locate.args(self.values("--manifest-path").map(|path| format!("--manifest-path={path}")));
        let found = locate.output().ok().filter(|output| output.status.success())?;
        let path = String::from_utf8(found.stdout).ok()?;
        Some(path.trim_end_matches('\n').into())
    }

    /// Adds a line to cargo's output, in cargo's style.
    pub fn say(&self, verb: &str, rest: &str) {
        let Ok(mut stderr) = File::options().append(true).open(self.process.join("fd/2")) else {
            return;
        };
        let line = if stderr.is_terminal() {
            // Wipes the progress bar, which cargo draws again.
            format!("\r\x1b[K{verb:>12} {rest}\n")
        } else if stderr.metadata().is_ok_and(|it| it.is_file()) && !self.appends() {
            // Cargo has its own position in the file, and would write over the line.
            return;
        } else {
            format!("{verb:>12} {rest}\n")
        };
        // The build does not depend on being watched.
        let _ = stderr.write_all(line.as_bytes());
    }

    /// Whether its standard error was opened with `O_APPEND`.
    fn appends(&self) -> bool {
        const APPEND: u32 = 0o2000;
        let info = fs::read_to_string(self.process.join("fdinfo/2")).unwrap_or_default();
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"));
        flags.and_then(|it| u32::from_str_radix(it.trim(), 8).ok()).unwrap_or(0) & APPEND != 0
    }
}
