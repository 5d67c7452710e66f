//! Real packages outside the checkout.
//!
//! They share one target folder with the examples, so that symx is built once for each way in which
//! they depend on it. For that each package needs a name of its own.

use super::{Folder, command, run};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A folder that lasts from one run of these tests to the next.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn share_target(mut command: Command, folder: &Path) -> Command {
    command.current_dir(folder).env("CARGO_TARGET_DIR", scratch("packages"));
    // It builds sooner. The cases and the fixture have all of their debug information.
    command.env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only");
    command
}

pub fn cargo(folder: &Path) -> Command {
    share_target(command(env!("CARGO")), folder)
}

/// This checkout's `cargo symx`.
pub fn cargo_symx(folder: &Path) -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        // The whole workspace's features are those of the build that is running these tests.
        let mut build = Command::new(env!("CARGO"));
        build.args([
            "build",
            "--workspace",
            "--bins",
            "--test=end_to_end",
            "--message-format=json",
        ]);
        let built = run(build.current_dir(checkout())).passes().text;
        let messages = built.lines().filter_map(|line| serde_json::from_str(line).ok());
        let mut programs = messages.filter_map(|message: serde_json::Value| {
            Some(PathBuf::from(message["executable"].as_str()?))
        });
        programs.find(|program| program.ends_with("cargo-symx")).unwrap()
    });
    let mut command = share_target(command(&*PROGRAM), folder);
    command.arg("symx");
    command
}

pub struct Package(Folder);

impl Deref for Package {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.0
    }
}

impl Package {
    /// A package whose manifest ends with `more`.
    pub fn bare(name: &str, more: &str) -> Self {
        let folder = Folder::new();
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n{more}"
        );
        folder.write("Cargo.toml", &manifest);
        folder.write("src/lib.rs", "");
        std::fs::copy(checkout().join("Cargo.lock"), folder.path("Cargo.lock")).unwrap();
        Self(folder)
    }

    /// A package that is set up as the README says.
    pub fn new(name: &str) -> Self {
        let symx = checkout().join("symx");
        Self::bare(name, &format!("[dev-dependencies]\nsymx = {{ path = {symx:?} }}\n"))
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        let mut command = cargo(self.root());
        command.args(arguments.split(' '));
        command
    }

    pub fn symx(&self, arguments: &str) -> Command {
        let mut command = cargo_symx(self.root());
        command.args(arguments.split(' '));
        command
    }
}
