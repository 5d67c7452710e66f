//! proptest, in the dev profile like any other test.

use super::remembered;
use crate::Result;
use crate::bench::options::Options;
use crate::bench::package;
use crate::bench::suite::{build, builder};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Its default number of cases, and a generous one.
pub const CASES: [u32; 2] = [256, 100_000];

pub struct Proptest(PathBuf);

impl Proptest {
    pub fn obtain() -> Result<Self> {
        let mut command = builder(&package(), "build", "symx")?;
        Ok(Self(build(command.args(["--bin", "proptest", "--features", "proptest,bugs"]))?.0))
    }

    /// The first of [`CASES`] that is enough to find the failure within the time limit.
    pub fn cases_needed(&self, case: &str, options: &Options) -> Result<Option<u64>> {
        let needed =
            remembered("proptest", &format!("{case}-{}", options.bug_limit), options, || {
                for cases in CASES {
                    let mut command = Command::new(&self.0);
                    command
                        .args([case, &cases.to_string()])
                        .stdout(Stdio::null())
                        .stderr(Stdio::null());
                    let status = status_within(&mut command, options.bug_limit)
                        .map_err(|error| format!("could not run proptest: {error}"))?;
                    let Some(status) = status else { break };
                    // A signal is the case crashing.
                    match status.code() {
                        Some(0) => {}
                        Some(10) | None => return Ok(cases.into()),
                        Some(_) => return Err(format!("proptest failed on `{case}` ({status})")),
                    }
                }
                Ok(().into())
            })?;
        Ok(needed.as_u64())
    }
}

/// `None` if it had to be stopped, as proptest waits for ever on an input that hangs.
fn status_within(command: &mut Command, seconds: u32) -> std::io::Result<Option<ExitStatus>> {
    let (mut child, began) = (command.spawn()?, Instant::now());
    while began.elapsed() < Duration::from_secs(seconds.into()) {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill()?;
    child.wait().map(|_| None)
}
