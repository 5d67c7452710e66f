//! qemu-user, as the yardstick for emulating concrete code.

use super::plain;
use crate::bench::median;
use crate::bench::options::Options;
use crate::z3::is_root;
use crate::{Result, run};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

const PROGRAM: &str = "qemu-x86_64";
const INSTALL: &str = "apt-get update -qq; apt-get install -y -qq qemu-user";

pub struct Qemu {
    binary: PathBuf,
}

impl Qemu {
    pub fn obtain() -> Result<Self> {
        let is_there = || Command::new(PROGRAM).arg("--version").output().is_ok();
        if !is_there() && is_root() {
            eprintln!("{PROGRAM} is missing; running `{INSTALL}`");
            run(Command::new("sh").args(["-c", INSTALL]).stdout(Stdio::null()))?;
        }
        if !is_there() {
            return Err(format!("{PROGRAM} is not on the path; install the package qemu-user"));
        }
        Ok(Self { binary: plain()? })
    }

    /// The seconds that a case takes on an input of zeros, beyond those of the trivial case.
    pub fn seconds(&self, case: &str, options: &Options) -> Result<f64> {
        let time = |case: &str| -> Result<f64> {
            let once = |_| {
                let started = Instant::now();
                run(Command::new(PROGRAM).arg(&self.binary).arg(case))?;
                Ok(started.elapsed().as_secs_f64())
            };
            Ok(median((0..options.runs).map(once).collect::<Result<Vec<_>>>()?))
        };
        Ok(time(case)? - time("start_up")?)
    }
}
