//! Gives the copy's crates the flags that Kani or cargo-fuzz would, and their dependencies none.
//!
//! `RUSTFLAGS` would reach every crate, so this program stands in as cargo's `RUSTC_WRAPPER`.

use crate::Result;
use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

/// The folder of the crates that get the flags.
const FOLDER: &str = "CARGO_SYMX_TRY_FOLDER";
/// The name that they are to have set by `--cfg`, if any.
const CFG: &str = "CARGO_SYMX_TRY_CFG";

pub fn wrap(cargo: &mut Command, folder: &Path, cfg: Option<&str>) -> Result {
    let own = env::current_exe().map_err(|error| format!("cannot find this program: {error}"))?;
    cargo.env("RUSTC_WRAPPER", own).env(FOLDER, folder).env(CFG, cfg.unwrap_or_default());
    Ok(())
}

/// If cargo has started this process as its compiler, compiles.
pub fn serve_as_compiler() -> Option<ExitCode> {
    let folder = env::var_os(FOLDER)?;
    let mut words = env::args_os().skip(1);
    let mut rustc = Command::new(words.next()?);
    rustc.args(words);
    if env::var_os("CARGO_MANIFEST_DIR").is_some_and(|root| Path::new(&root).starts_with(folder)) {
        // A crate's `deny(warnings)` is not about the code that symx's macros write.
        rustc.arg("--cap-lints=allow");
        let cfg = env::var(CFG).unwrap_or_default();
        rustc.args((!cfg.is_empty()).then(|| format!("--cfg={cfg}")));
        // Both tools build with a nightly compiler.
        rustc.envs((!cfg.is_empty()).then_some(("RUSTC_BOOTSTRAP", "1")));
    }
    Some(match rustc.status() {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => {
            eprintln!("error: could not run rustc: {error}");
            ExitCode::FAILURE
        }
    })
}
