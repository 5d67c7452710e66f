//! The guest's side: carries out one job on the test's own thread, and exits.

use super::{Answer, Job, MARK, Message, Orders};
use crate::config::Config;
use crate::harness::regressions;
use crate::outcome::{Case, Draw, Event, Failure, FailureKind, Witness};
use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::path::Path;
use std::process::exit;
use symx_runtime::Test;
use symx_runtime::hooks::Fault;
use symx_runtime::saved::trail::{self, Drawn};
use symx_runtime::saved::{Replay, Replayed};

fn orders() -> Option<Orders> {
    let orders = crate::json::from_slice(symx_runtime::guest::orders()?.as_bytes());
    Some(orders.expect("the runner is the same executable, so its orders parse"))
}

/// The name of the test that this process was started for, if it is a guest.
pub fn test_name() -> Option<String> {
    orders().map(|orders| orders.test)
}

/// In a guest, does the job and exits. In a runner, does nothing.
pub fn serve(test: &'static Test) {
    let Some(Orders { runner, job, .. }) = orders() else { return };
    die_with(runner);
    send(&Message::Started);
    let answer = match job {
        Job::Explore(config) => explore(test, &config),
        Job::Replay { file, name, engine } => replay(test, &file, &name, engine.as_ref()),
    };
    send(&Message::Answer(answer.unwrap_or_else(Answer::Error)));
    exit(0);
}

fn send(message: &Message) {
    let json = crate::json::to_string(message).expect("messages hold only text and numbers");
    let mut channel = std::io::stdout().lock();
    // If the runner is gone, this process is about to be killed.
    let _ =
        channel.write_all(format!("\n{MARK}{json}\n").as_bytes()).and_then(|()| channel.flush());
}

/// Makes the runner's death kill this process and all that it starts.
#[cfg(target_os = "linux")]
fn die_with(runner: u32) {
    extern "C" fn kill_group(_: libc::c_int) {
        // SAFETY: `kill` is async-signal-safe, and this process leads a group of its own.
        unsafe { libc::kill(0, libc::SIGKILL) };
    }
    // SAFETY: these calls take only numbers and an async-signal-safe handler.
    unsafe {
        libc::signal(libc::SIGHUP, kill_group as extern "C" fn(libc::c_int) as libc::sighandler_t);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGHUP as libc::c_ulong);
    }
    if std::os::unix::process::parent_id() != runner {
        exit(1);
    }
}

#[cfg(not(target_os = "linux"))]
fn die_with(_runner: u32) {}

fn replay(
    test: &'static Test,
    file: &Path,
    name: &str,
    engine: Option<&Config>,
) -> Result<Answer, String> {
    let cases = regressions::read(file)?;
    let found = cases.iter().find(|saved| saved.case.name == name);
    let saved = found.ok_or_else(|| format!("`{name}` is no longer in {}", file.display()))?;
    let replay = Replay::new(test, &saved.case);
    if let Some(config) = engine {
        return match replay.fits() {
            Ok(()) => replay_in_engine(test, &replay, config),
            Err(why) => Ok(Answer::Stale(why)),
        };
    }
    // Sent at once, because a panic may be followed by an abort.
    std::panic::set_hook(Box::new(|panic| {
        let payload = panic.payload();
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("Box<dyn Any>");
        let backtrace = Backtrace::capture();
        let captured = backtrace.status() == BacktraceStatus::Captured;
        send(&Message::Event(Event::Failure(Box::new(Failure {
            location: panic.location().map(ToString::to_string),
            backtrace: captured.then(|| backtrace.to_string()),
            ..native_failure(FailureKind::Panic, text.to_owned())
        }))));
    }));
    // Elsewhere the thread's destructors run as the process exits.
    #[cfg(engine)]
    symx_engine::prepare_thread()?;
    let (replayed, draws) = trail::record(|| replay.run());
    Ok(match replayed {
        Replayed::Passed => {
            #[cfg(engine)]
            symx_engine::end_thread();
            send(&Message::Event(Event::Retraced(draws.into_iter().map(draw).collect())));
            Answer::Passed
        }
        Replayed::Stale(why) => Answer::Stale(why),
        Replayed::Failed { fault, message } => {
            let kind = match fault {
                None => FailureKind::Panic,
                Some(Fault::ErrorReturned) => FailureKind::ErrorReturned,
                Some(Fault::DidNotPanic) => FailureKind::DidNotPanic,
            };
            Answer::Failed(Box::new(native_failure(kind, message)))
        }
    })
}

fn draw(drawn: Drawn) -> Draw {
    match drawn {
        Drawn::Int(value) => Draw::Int(value),
        Drawn::Choice(index) => Draw::Choice(index),
        Drawn::Len(len) => Draw::Len(len),
        Drawn::Bytes(bytes) => Draw::Bytes(bytes),
    }
}

/// A failure of a native run, of which nothing else is known yet.
pub fn native_failure(kind: FailureKind, message: String) -> Failure {
    Failure {
        kind,
        message,
        location: None,
        case: Case::default(),
        confirmed_by: Witness::Native,
        output: String::new(),
        backtrace: None,
    }
}

/// Turns a panic in the engine into an error. The panic hook has printed where it was.
#[cfg(engine)]
fn guarded<T>(engine: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(engine));
    result.unwrap_or_else(|_| Err("the engine panicked, which is a bug in symx".into()))
}

#[cfg(engine)]
fn explore(test: &'static Test, config: &Config) -> Result<Answer, String> {
    let forward = |event| send(&Message::Event(event));
    let outcome = guarded(|| symx_engine::run(test, config, &forward))?;
    Ok(Answer::Explored(Box::new(outcome)))
}

#[cfg(engine)]
fn replay_in_engine(
    test: &'static Test,
    replay: &Replay,
    config: &Config,
) -> Result<Answer, String> {
    extern "C-unwind" fn whole_case(address: usize) {
        Replay::ENTRY(address);
        symx_engine::end_thread();
    }
    let failure = guarded(|| symx_engine::replay(test, whole_case, replay.address(), config))?;
    Ok(failure.map_or(Answer::Passed, |failure| Answer::Failed(Box::new(failure))))
}

#[cfg(not(engine))]
fn explore(_: &'static Test, _: &Config) -> Result<Answer, String> {
    Err(crate::harness::NO_ENGINE.into())
}

#[cfg(not(engine))]
fn replay_in_engine(_: &'static Test, _: &Replay, _: &Config) -> Result<Answer, String> {
    Err(crate::harness::NO_ENGINE.into())
}
