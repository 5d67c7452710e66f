//! Checks for Z3 before the linker trips over it, and tells one Z3 from another.

use super::{Result, about};
use std::hash::Hash;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};
use symx_setup::z3;

/// The user's `-L` flags, which may be how the linker finds Z3.
pub fn search_flags() -> Vec<String> {
    let rustflags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut flags = rustflags.split_terminator('\x1f');
    let mut kept = Vec::new();
    while let Some(flag) = flags.next() {
        match flag.strip_prefix("-L") {
            Some("") => kept.extend(flags.next().map(|folder| format!("-L{folder}"))),
            Some(_) => kept.push(flag.to_owned()),
            None => {}
        }
    }
    kept
}

/// Returns what identifies the Z3 that the engine will link. One from a folder of its own is copied
/// to `libraries`. `scratch` is a folder to try the linker in.
pub fn find(scratch: &Path, libraries: &Path) -> Result<impl Hash + use<>> {
    const VERSION: &str = "Z3_SYS_Z3_VERSION";
    for variable in [z3::FOLDER, VERSION] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let mut files = Vec::new();
    if !cfg!(any(feature = "vendored", feature = "gh-release")) {
        let mut flags = search_flags();
        let searched = flags.iter().map(|flag| flag[2..].rsplit('=').next().unwrap_or_default());
        files.extend(searched.map(|folder| Path::new(folder).join("libz3.so")));
        flags.extend(env::var("TARGET").map(|target| format!("--target={target}")));
        flags.extend(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
        if let Some(folder) = z3::check(scratch, &flags)? {
            copy_libraries(&folder, libraries).map_err(about(&folder))?;
            files.extend(["libz3.so", "libz3.a"].map(|name| folder.join(name)));
        }
        let answer = |program: &str, question: &[&str]| {
            let output = Command::new(program).args(question).output().ok()?;
            Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
        };
        let folder = answer("pkg-config", &["--variable=libdir", "z3"]);
        files.extend(folder.map(|folder| Path::new(&folder).join("libz3.so")));
        files.extend(answer("cc", &["-print-file-name=libz3.so"]).map(Into::into));
    }
    // Not the folder or the date, which differ between machines that share a cache.
    let identify = |file| {
        let file = fs::canonicalize(file).ok()?;
        Some((file.file_name()?.to_owned(), fs::metadata(&file).ok()?.len()))
    };
    let mut found: Vec<_> = files.into_iter().filter_map(identify).collect();
    found.dedup();
    Ok((found, env::var_os(VERSION)))
}

fn copy_libraries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if name.as_encoded_bytes().starts_with(b"libz3.so") {
            let (library, copy) = (fs::canonicalize(from.join(&name))?, to.join(name));
            fs::hard_link(&library, &copy).or_else(|_| fs::copy(&library, &copy).map(drop))?;
        }
    }
    Ok(())
}
