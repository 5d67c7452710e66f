//! Obtains g++, with which the tests build their C++ cases.

use crate::Result;
use crate::z3::install_as_root;
use std::process::Command;
use symx_setup::z3;

pub fn obtain() -> Result {
    let is_there = || Command::new("g++").arg("--version").output().is_ok();
    if !cfg!(target_os = "linux") || is_there() {
        return Ok(());
    }
    let Some((installer, _z3)) = z3::install_command().and_then(|line| line.rsplit_once(' '))
    else {
        return Err("the tests need g++; install your system's package".into());
    };
    let package = match installer.split(' ').next() {
        Some("apt-get") => "g++",
        Some("pacman") => "gcc",
        _ => "gcc-c++",
    };
    let install = format!("{installer} {package}");
    install_as_root("g++", &install);
    if is_there() { Ok(()) } else { Err(format!("the tests need g++; run `sudo {install}`")) }
}
