//! Runs saved cases, each in a process of its own.

use crate::config::Config;
use crate::harness::process::guest::native_failure;
use crate::harness::process::{self, Answer, End, Finished, Job};
use crate::harness::report::{Finding, Identity};
use crate::harness::{NO_ENGINE, watchdog_limit};
use crate::outcome::{Event, Failure, FailureKind, Input, Tape};
use std::collections::BTreeMap;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use symx_runtime::{Test, repeats_a_panic};
use symx_saved::Saved;

/// What a guest gets besides `max_run_time`. It times the case itself, if that ends.
const START_UP: Duration = Duration::from_secs(2);

/// A saved case, and the file that it is in, relative to the package.
#[derive(Clone)]
pub struct Located {
    pub file: String,
    pub saved: Saved,
}

/// What running a saved case showed.
#[derive(Clone)]
pub enum Rerun {
    /// With the draws that would give its values, if those are known.
    Passed(Option<Tape>),
    Failed(Box<Finding>),
    Stale(String),
    /// It cannot run here, for this reason.
    Skipped(String),
}

/// The test's regressions, then its generated cases.
pub fn cases(id: &Identity) -> Result<Vec<Located>, String> {
    let mut all = Vec::new();
    for file in [id.regression_file(), id.generated_file()] {
        let cases = symx_saved::read(&id.root.join(&file))?;
        all.extend(cases.into_iter().map(|saved| Located { file: file.clone(), saved }));
    }
    Ok(all)
}

/// Runs `case`. A case that is also listed as a test of its own still runs only once.
pub fn run(test: &Test, id: &Identity, case: &Located, config: &Config) -> Result<Rerun, String> {
    type Slot = Arc<OnceLock<Result<Rerun, String>>>;
    static RESULTS: Mutex<BTreeMap<(String, String), Slot>> = Mutex::new(BTreeMap::new());
    let key = (case.file.clone(), case.saved.case.name.clone());
    let slot =
        RESULTS.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
    let once = || run_in_guest(test, id, case, config);
    let is_timed = config.max_run_time.is_some() && !case.saved.needs_engine;
    slot.get_or_init(|| match once()? {
        // A busy machine can hold one run up.
        Rerun::Failed(found) if is_timed && found.kind == FailureKind::Hang => once(),
        rerun => Ok(rerun),
    })
    .clone()
}

fn run_in_guest(
    test: &Test,
    id: &Identity,
    case: &Located,
    config: &Config,
) -> Result<Rerun, String> {
    let Saved { case: saved, needs_engine } = &case.saved;
    // Natively it would be undefined behaviour, hang, or write to a path that the solver chose.
    if *needs_engine && !cfg!(engine) {
        return Ok(Rerun::Skipped(format!("it runs in the engine, and {NO_ENGINE}")));
    }
    let overrun = config.max_run_time.filter(|_| !needs_engine).map(|limit| limit + START_UP);
    let limit = overrun.unwrap_or_else(|| watchdog_limit(config));
    // The budgets are for exploring. One input gets as long as it needs, up to the watchdog's limit.
    let job = Job::Replay {
        file: id.root.join(&case.file),
        name: saved.name.clone(),
        config: Config {
            timeout: limit,
            max_steps: None,
            schedule: saved.schedule.clone(),
            ..config.clone()
        },
        in_engine: *needs_engine,
    };
    let (mut last_panic, mut tape) = (None, None);
    let Finished { end, started, output } =
        process::run(&id.test, job, limit, &mut |event| match event {
            Some(Event::Failure(panic))
                if repeats_a_panic(&panic.message) && last_panic.is_some() => {}
            Some(Event::Failure(panic)) => last_panic = Some(*panic),
            Some(Event::Retraced(draws)) => tape = Some(draws),
            _ => {}
        })?;
    let broken = |problem: &str| format!("saved case `{}`: {problem}\n{output}", saved.name);
    let mut failure = match end {
        End::Answered(Answer::Passed) => return Ok(Rerun::Passed(tape)),
        End::Answered(Answer::Stale(why)) => return Ok(Rerun::Stale(why)),
        End::Answered(Answer::Skipped(why)) => return Ok(Rerun::Skipped(why)),
        End::Interrupted => return Ok(Rerun::Skipped("interrupted".into())),
        End::Answered(Answer::Error(problem)) => return Err(broken(&problem)),
        End::Answered(Answer::Failed(failure)) => *failure,
        End::Died(status) if started && !needs_engine => {
            if status.code().is_some_and(|code| config.exit.allows(code)) {
                return Ok(Rerun::Passed(None));
            }
            death(status, &output)
        }
        End::Overdue if started && !needs_engine => match config.overrun(limit) {
            Some(message) => native_failure(FailureKind::Hang, message),
            None => {
                let message = format!("still running after {:.0} s", limit.as_secs_f64());
                native_failure(FailureKind::Deadlock, message)
            }
        },
        End::Died(status) => return Err(broken(&format!("its process ended early ({status})"))),
        _ => return Err(broken("its process gave no answer")),
    };
    if let Some(panic) =
        last_panic.filter(|_| matches!(failure.kind, FailureKind::Panic | FailureKind::Abort))
    {
        if failure.kind == FailureKind::Abort {
            failure.message += &format!(" after a panic: {}", panic.message);
        } else if repeats_a_panic(&failure.message) {
            failure.message = panic.message;
        }
        (failure.location, failure.backtrace) = (panic.location, panic.backtrace);
    }
    if failure.output.is_empty() {
        failure.output = output;
    }
    let inputs = test.parameters.iter().zip(saved.inputs());
    failure.case.inputs =
        inputs.map(|(name, value)| Input { name: name.to_string(), value }).collect();
    failure.case.any = saved.any();
    Ok(Rerun::Failed(Box::new(Finding {
        regression: Some(case.file.clone()),
        saved_case: Some(saved.name.clone()),
        ..failure.into()
    })))
}

/// Tells from how a process ended what the test did.
fn death(status: ExitStatus, output: &str) -> Failure {
    #[cfg(unix)]
    let aborted = std::os::unix::process::ExitStatusExt::signal(&status) == Some(libc::SIGABRT);
    #[cfg(not(unix))]
    let aborted = false;
    let (kind, message) = match status.code() {
        _ if output.contains("has overflowed its stack") => {
            (FailureKind::StackOverflow, "the stack overflowed".into())
        }
        Some(code) => (FailureKind::Exit, format!("the process exited with code {code}")),
        None if aborted => (FailureKind::Abort, "the process aborted".into()),
        None => (FailureKind::Signal, format!("the process was killed by {status}")),
    };
    native_failure(kind, message)
}
