//! `--keep`: copies the tests into the package.

use crate::workspace::{read_manifest, root_of, symx_in};
use crate::{Result, shown, write};
use cargo_metadata::{Edition, Package};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub fn keep(package: &Package, source: &str) -> Result {
    let source = formatted(package, source).unwrap_or_else(|| source.to_owned());
    let path = place(&root_of(package).join("tests"), &source);
    write(&path, &source)?;
    println!("kept the tests in {}", shown(&path));
    if symx_in(package).is_none() {
        println!("they need symx as a dev-dependency, which `cargo symx init` adds");
    }
    let manifest = read_manifest(package.manifest_path.as_std_path())?.1;
    let chosen = manifest.get("package").and_then(|it| it.get("autotests")?.as_bool());
    if !chosen.unwrap_or(package.edition != Edition::E2015 || !manifest.contains_key("test")) {
        println!("cargo runs them once Cargo.toml lists the file as a [[test]]");
    }
    Ok(())
}

/// The file that already has this text, or else the first name that is free.
fn place(folder: &Path, source: &str) -> PathBuf {
    let mut path = folder.join("scan.rs");
    for number in 2.. {
        let is_free = path.symlink_metadata().is_err() && !path.with_extension("").exists();
        if is_free || fs::read(&path).is_ok_and(|old| old == source.as_bytes()) {
            break;
        }
        path = folder.join(format!("scan_{number}.rs"));
    }
    path
}

/// In the package's own style, if rustfmt is installed.
fn formatted(package: &Package, source: &str) -> Option<String> {
    let mut rustfmt = Command::new("rustfmt");
    rustfmt.args(["--edition", package.edition.as_str()]).current_dir(root_of(package));
    rustfmt.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut rustfmt = rustfmt.spawn().ok()?;
    // It reads all of its input before it writes, so the pipes cannot block each other.
    let written = rustfmt.stdin.take()?.write_all(source.as_bytes());
    let output = rustfmt.wait_with_output().ok()?;
    String::from_utf8(output.stdout).ok().filter(|_| written.is_ok() && output.status.success())
}

#[test]
fn no_file_is_replaced_by_other_text() {
    let folder = tempfile::tempdir().unwrap();
    let name = |source| place(folder.path(), source).file_name().unwrap().to_owned();
    assert_eq!(name("new"), "scan.rs");
    fs::write(folder.path().join("scan.rs"), "edited").unwrap();
    fs::create_dir(folder.path().join("scan_2")).unwrap();
    assert_eq!(name("edited"), "scan.rs");
    assert_eq!(name("new"), "scan_3.rs");
}
