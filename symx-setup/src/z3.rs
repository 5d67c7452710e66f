//! Finds out whether Z3 can be linked, and says how to get it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The variable that names a folder with `libz3.so` in it. The z3-sys crate reads it too.
pub const FOLDER: &str = "Z3_LIBRARY_PATH_OVERRIDE";

/// The command with which root installs Z3 on this system.
pub fn install_command() -> Option<&'static str> {
    const COMMANDS: &[(&str, &str)] = &[
        ("debian", "apt-get install -y libz3-dev"),
        ("ubuntu", "apt-get install -y libz3-dev"),
        ("fedora", "dnf install -y z3-devel"),
        ("suse", "zypper install -y z3-devel"),
        ("arch", "pacman -S --noconfirm z3"),
    ];
    let release = fs::read_to_string("/etc/os-release").ok()?;
    let mut families = release.lines().filter(|line| line.starts_with("ID"));
    families.find_map(|line| Some(COMMANDS.iter().find(|(name, _)| line.contains(name))?.1))
}

fn advice(problem: &str) -> String {
    let system = match install_command() {
        Some(command) => format!("Install it:\n    sudo {command}"),
        None => "Install your system's Z3 development package.".into(),
    };
    format!(
        "symx needs the Z3 library, and {problem}.\n{system}\n\
         Or, without root, take it from Z3's own wheel:\n    \
         python3 -m pip install --target ~/.local/share/z3 z3-solver\n    \
         export {FOLDER}=~/.local/share/z3/z3/lib\n\
         Or build it from source with symx's `vendored` feature, or run only saved cases with \
         `default-features = false`."
    )
}

/// Checks that a program can link Z3, and returns the folder that [`FOLDER`] names, if any.
/// `scratch` is a folder to try it in, and `flags` go to rustc.
pub fn check(scratch: &Path, flags: &[String]) -> Result<Option<PathBuf>, String> {
    if let Some(folder) = env::var_os(FOLDER).filter(|folder| !folder.is_empty()) {
        let folder = PathBuf::from(folder);
        if ["libz3.so", "libz3.a"].iter().any(|name| folder.join(name).exists()) {
            return Ok(Some(folder));
        }
        return Err(advice(&format!("{FOLDER} is {}, which has no libz3.so", folder.display())));
    }
    let pkg_config =
        Command::new(tool("PKG_CONFIG", "pkg-config")).args(["--exists", "z3"]).status();
    if pkg_config.is_ok_and(|status| status.success()) || !is_missing("z3", scratch, flags) {
        return Ok(None);
    }
    Err(advice("the linker cannot find it"))
}

fn tool(variable: &str, default: &str) -> PathBuf {
    env::var_os(variable).map_or_else(|| default.into(), PathBuf::from)
}

/// Only the linker knows all the places where it looks. Any other trouble is left to the real build.
fn is_missing(library: &str, scratch: &Path, flags: &[String]) -> bool {
    let source = scratch.join("link_probe.rs");
    let linked = fs::write(&source, "fn main() {}").and_then(|()| {
        let mut rustc = Command::new(tool("RUSTC", "rustc"));
        rustc.arg(&source).args(["-l", library]).args(flags).arg("--out-dir").arg(scratch).output()
    });
    // The program is of no use, and it may not even exist.
    let _ = fs::remove_file(scratch.join("link_probe"));
    linked.is_ok_and(|output| {
        let complains =
            |line: &str| line.contains("find") && line.contains(&format!("-l{library}"));
        !output.status.success() && String::from_utf8_lossy(&output.stderr).lines().any(complains)
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_linker_tells_a_missing_library_from_one_that_is_there() {
        let scratch = tempfile::tempdir().unwrap();
        let missing =
            ["m", "symx_no_such_library"].map(|name| is_missing(name, scratch.path(), &[]));
        assert_eq!(missing, [false, true]);
    }
}
