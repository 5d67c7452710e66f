//! Obtains Z3: the system's package as root, and otherwise Z3's own wheel.

use crate::{Result, run, target};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use symx_setup::z3;

/// Returns the variable that a build needs to find Z3, if it needs one.
pub fn obtain() -> Result<Option<(&'static str, PathBuf)>> {
    static FOLDER: LazyLock<Result<Option<PathBuf>>> = LazyLock::new(find_or_install);
    Ok(FOLDER.clone()?.map(|folder| (z3::FOLDER, folder)))
}

fn find_or_install() -> Result<Option<PathBuf>> {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
        return Ok(None);
    }
    let check = || z3::check(&target(), &[]);
    let advice = match check() {
        // Installing another Z3 would not mend a variable that points at the wrong place.
        Err(advice) if std::env::var_os(z3::FOLDER).is_none() => advice,
        settled => return settled,
    };
    let wheel = target().join("z3-wheel");
    let libraries = wheel.join("z3/lib");
    if libraries.join("libz3.so").exists() {
        return Ok(Some(libraries));
    }
    if z3::install_command().is_some_and(|install| install_as_root("Z3", install)) {
        if check().is_ok() {
            return Ok(None);
        }
        eprintln!("the linker still cannot find it");
    }
    eprintln!("Z3 is missing; unpacking its wheel into {}", wheel.display());
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--upgrade"]);
    run(pip.arg("--target").arg(&wheel).arg("z3-solver"))
        .map_err(|problem| format!("{problem}\n{advice}"))?;
    Ok(Some(libraries))
}

/// Runs a package manager's `install` command if this is root, and returns whether that worked.
pub fn install_as_root(name: &str, install: &str) -> bool {
    if !is_root() {
        return false;
    }
    eprintln!("{name} is missing; running `{install}`");
    let refresh = if install.starts_with("apt-get") { "apt-get update -qq; " } else { "" };
    let ran = run(Command::new("sh").args(["-c", &format!("{refresh}{install}")]));
    ran.inspect_err(|problem| eprintln!("{problem}")).is_ok()
}

pub fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0")
}
