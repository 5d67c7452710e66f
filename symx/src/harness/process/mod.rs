//! Runs a job in a fresh copy of the test binary, the *guest*, so that nothing it does can harm the
//! runner.
//!
//! The guest's standard output and error share one pipe. Lines that start with [`MARK`] are messages;
//! the rest is what the test printed. This works the same on every platform.

#[cfg(engine)]
mod engine;
pub mod guest;
pub mod interrupt;
#[cfg(all(test, unix))]
mod tests;

use crate::config::Config;
use crate::outcome::{Event, Failure, Outcome};
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

const MARK: &str = "\u{1}symx:";
/// How much of the end of a guest's output is kept.
const MAX_OUTPUT: usize = 64 << 10;
const TICK: Duration = Duration::from_millis(50);
/// On a busy machine, reading what a guest wrote before it ended can take many ticks.
const LAST_WORDS: Duration = Duration::from_secs(3);

/// What a guest is to do.
#[derive(Debug, Serialize, Deserialize)]
pub enum Job {
    Explore(Config),
    /// Run the saved case called `name`. It may have to run in the engine.
    Replay {
        file: PathBuf,
        name: String,
        config: Config,
        in_engine: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
struct Orders {
    runner: u32,
    test: String,
    job: Job,
    engine: Option<EngineOrders>,
}

/// What a guest needs for a job that the engine does.
#[derive(Debug, Serialize, Deserialize)]
struct EngineOrders {
    library: PathBuf,
    log: Option<Log>,
}

/// What `SYMX_LOG` asks the engine to log, and the descriptor that the guest inherits for it.
#[derive(Debug, Serialize, Deserialize)]
struct Log {
    filter: String,
    descriptor: i32,
}

/// The result of a job.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Explored(Box<Outcome>),
    Passed,
    Failed(Box<Failure>),
    /// The saved case no longer fits the test, for this reason.
    Stale(String),
    /// The saved case cannot run here, for this reason.
    Skipped(String),
    Error(String),
}

#[derive(Debug, Serialize, Deserialize)]
enum Message {
    /// The guest reached the test. What it printed before was the test harness's banner.
    Started,
    Event(Event),
    Answer(Answer),
}

/// How a guest's run ended.
#[derive(Debug, PartialEq)]
pub enum End {
    Answered(Answer),
    /// It ended without an answer.
    Died(ExitStatus),
    /// It was killed at its time limit.
    Overdue,
    /// It was killed because the runner was told to stop.
    Interrupted,
}

/// A guest that has ended, with every process that it started.
#[derive(Debug)]
pub struct Finished {
    pub end: End,
    /// Whether it got as far as the test.
    pub started: bool,
    pub output: String,
}

/// Runs `job` for the test that the harness calls `name`. `listen` hears each event, and `None`
/// several times a second when there is none.
pub fn run(
    name: &str,
    job: Job,
    limit: Duration,
    listen: &mut dyn FnMut(Option<Event>),
) -> Result<Finished, String> {
    let library = match job {
        #[cfg(engine)]
        Job::Explore(_) | Job::Replay { in_engine: true, .. } => Some(super::library::path()?),
        _ => None::<&Path>,
    };
    let launch = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--exact", name, "--nocapture", "--test-threads=1", "--include-ignored"]);
        let loader_env = match library {
            #[cfg(engine)]
            Some(_) => symx_runtime::table::ENVIRONMENT,
            _ => &[],
        };
        let log = share_stderr(&mut command)?;
        let engine = library.map(|path| EngineOrders { library: path.to_owned(), log });
        let orders = Orders { runner: std::process::id(), test: name.to_owned(), job, engine };
        symx_runtime::guest::prepare(&mut command, &crate::json::to_string(&orders)?, loader_env);
        #[cfg(engine)]
        bound_stack(&mut command);
        supervise(command, limit, listen)
    };
    launch().map_err(|error| format!("could not start the test binary again: {error}"))
}

/// If a log is wanted, lets the guest write it straight to this process's standard error. In the
/// guest's own pipe, a worker's line could land in the middle of a message.
#[cfg(engine)]
fn share_stderr(command: &mut Command) -> io::Result<Option<Log>> {
    use std::os::fd::{AsFd, AsRawFd};
    let Some(filter) = std::env::var_os("SYMX_LOG").filter(|filter| !filter.is_empty()) else {
        return Ok(None);
    };
    let copy = io::stderr().as_fd().try_clone_to_owned()?;
    let log = Log { filter: filter.to_string_lossy().into_owned(), descriptor: copy.as_raw_fd() };
    // SAFETY: `fcntl` may be called between fork and exec. It keeps the copy open in this guest alone.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            match libc::fcntl(copy.as_raw_fd(), libc::F_SETFD, 0) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        });
    }
    Ok(Some(log))
}

#[cfg(not(engine))]
fn share_stderr(_: &mut Command) -> io::Result<Option<Log>> {
    Ok(None)
}

/// The kernel maps libraries below all the room that the stack may grow into. With no limit on the
/// stack, they would land among the addresses of the machine's heap.
#[cfg(engine)]
fn bound_stack(command: &mut Command) {
    const HUGE: u64 = 1 << 30;
    const AMPLE: u64 = 256 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: only `limit` is written, and `setrlimit` may be called between fork and exec.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_STACK, &mut limit) == 0 && limit.rlim_cur > HUGE {
            limit.rlim_cur = AMPLE;
            std::os::unix::process::CommandExt::pre_exec(command, move || {
                match libc::setrlimit(libc::RLIMIT_STACK, &limit) {
                    0 => Ok(()),
                    _ => Err(io::Error::last_os_error()),
                }
            });
        }
    }
}

enum Line {
    Message(Message),
    Output(Vec<u8>),
    /// Another [`TICK`] has passed.
    Tick,
    Closed,
}

fn supervise(
    mut command: Command,
    limit: Duration,
    listen: &mut dyn FnMut(Option<Event>),
) -> io::Result<Finished> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // Only Linux can tell a guest that its runner has died. Elsewhere the guest stays in the
    // runner's group, where the terminal's signals reach it.
    #[cfg(target_os = "linux")]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut family = Family { guest: spawn(&mut command)?, status: None };
    drop(command);

    let (sender, lines) = mpsc::sync_channel(256);
    let ticker = sender.clone();
    std::thread::Builder::new().spawn(move || {
        read_lines(reader, &sender);
        sender.send(Line::Closed).is_ok()
    })?;
    // The test binary may define `clock_gettime` itself, and a wait for a deadline may then never end.
    std::thread::Builder::new().spawn(move || {
        std::thread::sleep(TICK);
        while ticker.send(Line::Tick).is_ok() {
            std::thread::sleep(TICK);
        }
    })?;

    let (mut waited, mut is_closed) = (Duration::ZERO, false);
    let (mut output, mut started, mut passed) = (Vec::new(), false, false);
    let mut ended = None;
    let end = loop {
        let line = if is_closed { lines.try_recv().ok() } else { lines.recv().ok() };
        match line.unwrap_or(Line::Closed) {
            Line::Message(message) => {
                // Each message is sent with a line break before it.
                output.pop_if(|byte| *byte == b'\n');
                match message {
                    Message::Started => (output, started) = (Vec::new(), true),
                    Message::Event(event) => listen(Some(event)),
                    // It exits by itself, so that coverage tools get to write their counts.
                    Message::Answer(Answer::Passed) => passed = true,
                    Message::Answer(answer) => break End::Answered(answer),
                }
            }
            Line::Output(bytes) => {
                output.extend(bytes);
                if output.len() > 2 * MAX_OUTPUT {
                    output.drain(..output.len() - MAX_OUTPUT);
                }
            }
            quiet @ (Line::Tick | Line::Closed) => {
                match quiet {
                    Line::Tick => waited += TICK,
                    _ => is_closed = true,
                }
                // The guest's own children may hold the pipe open after it has died.
                if let Some(status) = family.guest.try_wait()? {
                    if is_closed || waited > *ended.get_or_insert(waited) + LAST_WORDS {
                        break End::Died(status);
                    }
                    family.stop()?;
                } else if is_closed {
                    std::thread::sleep(Duration::from_millis(1));
                }
                listen(None);
            }
        }
        if interrupt::requested() {
            break End::Interrupted;
        }
        if waited > limit {
            break End::Overdue;
        }
    };
    family.stop()?;
    let end = match end {
        // What runs as a process exits can still fail a plain test.
        End::Died(status) if !status.success() => end,
        _ if passed => End::Answered(Answer::Passed),
        _ => end,
    };
    Ok(Finished { end, started, output: String::from_utf8_lossy(&output).into_owned() })
}

/// Starts the guest at the same addresses each time, where the system allows that. Addresses get into
/// terms and hashes, and so into the order of a search that has to repeat.
fn spawn(command: &mut Command) -> io::Result<Child> {
    #[cfg(target_os = "linux")]
    // SAFETY: these calls change only what this thread's children inherit.
    unsafe {
        const QUERY: libc::c_ulong = 0xffff_ffff;
        if let Ok(usual) = libc::c_ulong::try_from(libc::personality(QUERY)) {
            libc::personality(usual | libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
            let child = command.spawn();
            libc::personality(usual);
            return child;
        }
    }
    command.spawn()
}

fn read_lines(pipe: impl Read, sender: &SyncSender<Line>) -> Option<()> {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        if pipe.by_ref().take(MAX_OUTPUT as u64).read_until(b'\n', &mut line).ok()? == 0 {
            return Some(());
        }
        if line.starts_with(MARK.as_bytes()) && !line.ends_with(b"\n") {
            pipe.read_until(b'\n', &mut line).ok()?;
        }
        let body = line.strip_prefix(MARK.as_bytes());
        let message = body.and_then(|body| crate::json::from_slice(body).ok());
        sender.send(message.map_or(Line::Output(line), Line::Message)).ok()?;
    }
}

/// A guest and its descendants, which never outlive this value.
struct Family {
    guest: Child,
    /// Set once all have been killed.
    status: Option<ExitStatus>,
}

impl Family {
    fn stop(&mut self) -> io::Result<()> {
        if self.status.is_none() {
            #[cfg(target_os = "linux")]
            // SAFETY: no memory is involved, and the guest leads a group that holds only its own.
            unsafe {
                libc::killpg(self.guest.id() as libc::pid_t, libc::SIGKILL);
            }
            self.guest.kill()?;
            self.status = Some(self.guest.wait()?);
        }
        Ok(())
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        // An error here follows another one, which is the one to report.
        let _ = self.stop();
    }
}
