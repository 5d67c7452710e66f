//! angr, in a Python environment of its own.

use super::{plain, remembered};
use crate::bench::options::Options;
use crate::bench::{folder, package};
use crate::{Result, run};
use serde_json::json;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Later versions of its dependencies do not work with it.
const PACKAGES: [&str; 4] =
    ["angr==9.2.213", "bitstring==4.3.1", "pycparser==3.0", "unicorn==2.1.4"];

pub struct Angr {
    python: PathBuf,
    binary: PathBuf,
}

pub enum Outcome {
    /// The verdict, and the seconds of processor time that it took.
    Finished(String, f64),
    OutOfTime,
    /// It could not run the case, for this reason.
    Broke(String),
}

impl Angr {
    pub fn obtain() -> Result<Self> {
        let environment = folder().join("angr");
        let (python, installed) = (environment.join("bin/python"), environment.join("installed"));
        if std::fs::read_to_string(&installed).ok() != Some(PACKAGES.join(" ")) {
            eprintln!("installing angr into {}", environment.display());
            run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
            run(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(PACKAGES))?;
            std::fs::write(&installed, PACKAGES.join(" ")).map_err(|error| error.to_string())?;
        }
        Ok(Self { python, binary: plain()? })
    }

    /// `technique` is one that `peers/run_angr.py` knows.
    pub fn run(
        &self,
        case: &str,
        technique: &str,
        seconds: u32,
        options: &Options,
    ) -> Result<Outcome> {
        let limit = seconds.to_string();
        let result = remembered("angr", &format!("{case}-{technique}-{limit}"), options, || {
            let mut command = Command::new(&self.python);
            command.arg(package().join("peers/run_angr.py")).arg(&self.binary);
            let output = command.args([case, technique, &limit]).stderr(Stdio::inherit()).output();
            let output = output.map_err(|error| format!("could not run angr: {error}"))?;
            match serde_json::from_slice(&output.stdout) {
                Ok(result) => Ok(result),
                Err(_) if ran_out_of_time(output.status) => Ok(json!({ "verdict": "timeout" })),
                Err(_) => Err(format!("angr failed on `{case}` ({})", output.status)),
            }
        })?;
        Ok(match (result["verdict"].as_str().unwrap_or_default(), result["seconds"].as_f64()) {
            ("timeout", _) => Outcome::OutOfTime,
            (verdict @ ("proved" | "failed"), Some(seconds)) => {
                Outcome::Finished(verdict.into(), seconds)
            }
            _ => Outcome::Broke(result["why"].as_str().unwrap_or_default().into()),
        })
    }
}

/// The driver's timer ends it with `SIGPROF`, which works inside Z3 too.
fn ran_out_of_time(status: std::process::ExitStatus) -> bool {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status) == Some(27);
    #[cfg(not(unix))]
    return status.code().is_none();
}
