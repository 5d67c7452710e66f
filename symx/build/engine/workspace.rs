//! The workspace in which the engine is built. It shares the user's lock file and sources of crates,
//! and none of the user's features, profiles, flags or wrappers.

use super::caller::Caller;
use super::{Result, about, from_cargo, manifest, z3};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The library exports what the engine marks `no_mangle`.
const LIB: &str = "extern crate symx_engine;\n";
/// Lets the engine find a copy of Z3 that lies beside it.
pub const RUSTFLAGS: [&str; 2] = ["-Clink-arg=-Wl,-rpath,$ORIGIN", "--cap-lints=allow"];

pub struct Workspace<'a> {
    folder: PathBuf,
    caller: &'a Caller,
}

impl<'a> Workspace<'a> {
    pub fn create(folder: &Path, caller: &'a Caller) -> Result<Self> {
        let user = caller.workspace();
        let lock = user.as_ref().map(|it| fs::read_to_string(it.with_file_name("Cargo.lock")));
        // Without one, cargo chooses the versions.
        let lock = lock.and_then(|read| read.ok()).unwrap_or_default();
        let manifest = manifest::text(user.as_deref(), &lock)?;
        fs::create_dir_all(folder).map_err(about(folder))?;
        for (name, text) in [("Cargo.toml", &*manifest), ("Cargo.lock", &lock), ("lib.rs", LIB)] {
            fs::write(folder.join(name), text).map_err(about(folder))?;
        }
        Ok(Self { folder: folder.to_owned(), caller })
    }

    /// It lasts until `cargo clean`, so that a killed build goes on, and an edit rebuilds little.
    pub fn target_folder(&self) -> PathBuf {
        self.folder.join("target")
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = self.caller.cargo(subcommand);
        cargo.arg("--manifest-path").arg(self.folder.join("Cargo.toml"));
        cargo.arg("--target").arg(from_cargo("TARGET"));
        // Cargo adds these to a build script's environment, and never takes one away.
        let inherited = ["CARGO_FEATURE_", "CARGO_CFG_", "CARGO_PROFILE_", "RUSTC_LINKER"];
        for (name, _) in env::vars_os() {
            if inherited.iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes())) {
                cargo.env_remove(name);
            }
        }
        let flags = RUSTFLAGS.map(String::from).into_iter().chain(z3::search_flags());
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.collect::<Vec<_>>().join("\x1f"));
        cargo.envs([("RUSTC_WRAPPER", ""), ("RUSTC_WORKSPACE_WRAPPER", "")]);
        cargo.env("CARGO_INCREMENTAL", "0");
        // The caller holds the locks on its own folders.
        cargo.envs(
            ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|it| (it, self.target_folder())),
        );
        cargo
    }

    /// Fetches the crates that are missing, and lists all of them as `NAME vVERSION (SOURCE)`.
    pub fn crates(&self) -> Result<String> {
        let tree = || {
            let mut tree = self.cargo("tree");
            tree.args(["--package=symx-engine", "--edges=normal,build", "--prefix=none"]);
            tree
        };
        match run(tree().arg("--offline")) {
            Err(problem) if self.caller.is_offline() => Err(format!(
                "the crates of symx's engine are not on this machine; run `cargo fetch`, without \
                 `--target`\n{problem}"
            )),
            Err(_) => {
                self.caller.say("Fetching", "the crates of symx's engine");
                run(&mut tree())
                    .map_err(|problem| format!("could not fetch symx's engine\n{problem}"))
            }
            listed => listed,
        }
    }

    /// Makes the next build compile the crate again.
    pub fn forget(&self, name: &str) -> Result {
        run(self.cargo("clean").args(["--offline", "--profile=engine", "--package", name]))
            .map(drop)
    }

    /// Returns the shared library.
    pub fn build(&self) -> Result<Vec<u8>> {
        run(self.cargo("build").args(["--offline", "--profile=engine"]))
            .map_err(|problem| format!("could not build symx's engine\n{problem}"))?;
        let built = self.target_folder().join(from_cargo("TARGET"));
        let library = built.join("engine/libsymx_engine_library.so");
        fs::read(&library).map_err(about(&library))
    }
}

/// Returns what the command printed, or else its errors.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(about(Path::new(command.get_program())))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
