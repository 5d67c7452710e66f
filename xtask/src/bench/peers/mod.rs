//! Installs, builds and runs the tools that symx is compared with. An error says why one is missing.

pub mod angr;
pub mod libfuzzer;
pub mod proptest;
pub mod qemu;

use super::options::Options;
use super::suite::{build, builder};
use super::{package, record};
use crate::Result;
use serde_json::Value;
use std::path::PathBuf;

/// The speed and merging cases without symx, in the dev profile.
fn plain() -> Result<PathBuf> {
    let mut command = builder(&package(), "build", "symx")?;
    Ok(build(command.args(["--bin", "plain", "--features", "plain"]))?.0)
}

/// Measures and records, or with `--reuse` gives what was recorded. `key` holds every setting.
pub fn remembered(
    peer: &str,
    key: &str,
    options: &Options,
    measure: impl FnOnce() -> Result<Value>,
) -> Result<Value> {
    let name = format!("{peer}-{key}");
    if let Some(value) = record::load(&name).filter(|_| options.reuses(peer)) {
        return Ok(value);
    }
    let value = measure()?;
    eprintln!("    {name}: {value}");
    record::store(&name, &value)?;
    Ok(value)
}
