//! The guest's side: carries out one job on the test's own thread, and exits.

#[cfg(engine)]
use super::engine::call as call_engine;
use super::{Answer, EngineOrders, Job, MARK, Message, Orders};
use crate::config::Config;
use crate::harness::{HOST, settings};
use crate::outcome::{Case, Draw, Event, Failure, FailureKind, Witness};
use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::panic::PanicHookInfo;
use std::path::Path;
use std::process::exit;
use std::time::Instant;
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
    let Some(Orders { runner, job, engine: orders, .. }) = orders() else { return };
    die_with(runner);
    send(&Message::Started);
    let orders = orders.as_ref();
    let (Job::Explore(config) | Job::Replay { config, .. }) = &job;
    symx_runtime::host::become_guest(&HOST, settings(config));
    let answered = match job {
        Job::Explore(config) => call_engine(test, None, &config, orders),
        Job::Replay { file, name, config, in_engine } => {
            replay(test, &file, &name, (&config, in_engine), orders)
        }
    };
    if let Err(why) = answered {
        send(&Message::Answer(Answer::Error(why)));
    }
    exit(0);
}

pub(super) fn send(message: &Message) {
    send_json(&crate::json::to_string(message).expect("messages hold only text and numbers"));
}

pub(super) fn send_json(json: &str) {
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

/// Unless this fails, the answer has been sent.
fn replay(
    test: &'static Test,
    file: &Path,
    name: &str,
    (config, in_engine): (&Config, bool),
    orders: Option<&EngineOrders>,
) -> Result<(), String> {
    let cases = symx_saved::read(file)?;
    let found = cases.iter().find(|saved| saved.case.name == name);
    let saved = found.ok_or_else(|| format!("`{name}` is no longer in {}", file.display()))?;
    let replay = Replay::new(test, &saved.case);
    let began = Instant::now();
    let answer = match in_engine {
        false => match (replay_natively(&replay)?, config.overrun(began.elapsed())) {
            (Answer::Passed, Some(message)) => {
                Answer::Failed(Box::new(native_failure(FailureKind::Hang, message)))
            }
            (answer, _) => answer,
        },
        true => match replay.fits() {
            Ok(()) => return call_engine(test, Some(&replay), config, orders),
            Err(why) => Answer::Stale(why),
        },
    };
    send(&Message::Answer(answer));
    Ok(())
}

fn replay_natively(replay: &Replay) -> Result<Answer, String> {
    std::panic::set_hook(Box::new(|panic| symx_runtime::paused(|| on_panic(panic))));
    // Elsewhere the thread's destructors run as the process exits.
    #[cfg(engine)]
    // SAFETY: a guest runs one test.
    unsafe { symx_runtime::table::prepare_thread() }?;
    let (replayed, draws) = trail::record(|| replay.run());
    if replayed == Replayed::Passed {
        #[cfg(engine)]
        symx_runtime::table::end_thread();
        send(&Message::Event(Event::Retraced(draws.into_iter().map(draw).collect())));
    }
    Ok(answer(replayed))
}

/// Sends the panic at once, because it may be followed by an abort.
fn on_panic(panic: &PanicHookInfo) {
    if let Some(replayed) = Replayed::cut_short() {
        send(&Message::Answer(answer(replayed)));
        exit(0);
    }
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
}

fn answer(replayed: Replayed) -> Answer {
    match replayed {
        Replayed::Passed => Answer::Passed,
        Replayed::Stale(why) => Answer::Stale(why),
        Replayed::Skipped(why) => Answer::Skipped(why),
        Replayed::Failed { fault, message } => {
            let kind = match fault {
                None => FailureKind::Panic,
                Some(Fault::ErrorReturned) => FailureKind::ErrorReturned,
                Some(Fault::DidNotPanic) => FailureKind::DidNotPanic,
            };
            Answer::Failed(Box::new(native_failure(kind, message)))
        }
    }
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

#[cfg(not(engine))]
fn call_engine(
    _: &Test,
    _: Option<&Replay>,
    _: &Config,
    _: Option<&EngineOrders>,
) -> Result<(), String> {
    Err(crate::harness::NO_ENGINE.into())
}
