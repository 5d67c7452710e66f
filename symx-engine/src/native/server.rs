//! The process that forks native runs, and watches their time, memory and output.

use super::driver::{self, Purpose};
use super::ending::Ending;
use super::process::{close_from, die_with, leave};
use super::shared::Shared;
use super::{crash, memory, sandbox};
use crate::config::Exit;
use crate::image::{Entry, Stack};
use crate::outcome::{FailureKind, Tape};
use crate::tuning::native::{KEPT_OUTPUT, WATCH_PERIOD};
use std::io::{PipeReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// What a run is sent when it has shown no progress for a while. By default it is ignored.
pub const NUDGE: libc::c_int = libc::SIGURG;

/// The test that a snapshot is about to run.
#[derive(Clone, Copy)]
pub struct Subject {
    pub entry: Entry,
    pub stack: Stack,
    pub max_memory: u64,
    pub exit: Exit,
}

pub struct Server {
    client: UnixStream,
    pid: u32,
    allowance: u64,
    pub shared: &'static Shared,
    pub entry: Entry,
}

impl Server {
    pub(super) fn new(client: UnixStream, shared: &'static Shared, subject: Subject) -> Self {
        let Subject { entry, stack, max_memory, exit } = subject;
        // SAFETY: these change only this process.
        unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            // A limit of one byte also stops dumps that are piped to a program, and zero does not.
            if libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 1, rlim_max: 1 }) != 0 {
                libc::prctl(libc::PR_SET_DUMPABLE, 0_u64);
            }
        }
        // First, as a unit test has one std and needs the guest's hook.
        crash::contain_engine_panics(shared);
        driver::install(shared);
        crash::install(stack, exit);
        Self {
            client,
            pid: std::process::id(),
            allowance: memory::allowance(max_memory),
            shared,
            entry,
        }
    }

    /// Waits for the client's signal to start. Returns whether it came.
    pub fn wait(&self) -> bool {
        (&self.client).read_exact(&mut [0]).is_ok()
    }

    /// Sleeps while the condition holds.
    pub fn wait_while(&self, holds: impl Fn() -> bool) {
        while holds() {
            let mut wait =
                libc::pollfd { fd: self.client.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
            // SAFETY: there is one entry.
            if unsafe { libc::poll(&mut wait, 1, WATCH_PERIOD.as_millis() as i32) } > 0 {
                leave();
            }
        }
    }

    /// Tells the client that its request is done. Returns whether it is still there.
    pub(super) fn answer(&self) -> bool {
        (&self.client).write_all(&[0]).is_ok()
    }

    /// Runs the test in a process of its own.
    pub fn run_fresh(&self, tape: Tape, limit: Duration) -> Ending {
        self.supervise(limit, || driver::call_test(self.entry, tape, Purpose::Check))
    }

    /// Runs the test in this process, which [`Self::supervise`] must have started. That is a
    /// hundred times faster than a fork, but earlier runs may have changed the test's statics.
    pub fn run_again(&self, tape: Tape) -> Ending {
        self.run_copy(self.entry, tape);
        Ending::of(self.shared)
    }

    /// The same, from another address at which the test's code is.
    pub fn run_copy(&self, entry: Entry, tape: Tape) {
        self.reset();
        self.beat();
        driver::call_test(entry, tape, Purpose::Repeat);
    }

    /// The longest collection that [`Self::run_again`] last drew.
    pub fn latest_size(&self) -> usize {
        driver::latest_size()
    }

    /// How many bytes and other draws it had.
    pub fn latest_weight(&self) -> u32 {
        driver::latest_weight()
    }

    /// Shows the supervisor that this process has not hung.
    pub fn beat(&self) {
        self.shared.heartbeat.fetch_add(1, Ordering::Relaxed);
    }

    /// Forgets the previous run.
    fn reset(&self) {
        self.shared.ending.clear();
        self.shared.notes.clear();
        self.shared.trace.clear();
        crash::forget_panic();
    }

    /// Does `work` in a sandboxed fork, which is stopped after `limit` without a heartbeat.
    pub fn supervise(&self, limit: Duration, work: impl FnOnce()) -> Ending {
        self.reset();
        self.shared.output.clear();
        self.shared.wants_nudges.store(0, Ordering::Relaxed);
        let Ok((output, input)) = std::io::pipe() else { leave() };
        // SAFETY: this process has one thread, and the child never returns.
        let child = unsafe { libc::fork() };
        if child == 0 {
            die_with(self.pid);
            // SAFETY: the child uses no other descriptor again. The third copy keeps the pipe open
            // until it exits, whatever the test does with the first two.
            unsafe {
                for fd in 1..=3 {
                    libc::dup2(input.as_raw_fd(), fd);
                }
                close_from(4);
            }
            if sandbox::enter() {
                work();
            } else {
                Ending::Effect.record(self.shared, "");
            }
            leave();
        } else if child < 0 {
            leave();
        }
        drop(input);
        self.watch(child, output, limit);
        let mut status = 0;
        // SAFETY: the process is our child. Killing does not change the status of one that is
        // already exiting.
        unsafe {
            libc::kill(child, libc::SIGKILL);
            libc::waitpid(child, &mut status, 0);
        }
        if self.shared.ending.is_empty() {
            crash::forget_panic();
            match libc::WTERMSIG(status) {
                0 => crash::record_exit(libc::WEXITSTATUS(status)),
                libc::SIGKILL => Ending::Hung.record(self.shared, ""),
                libc::SIGSYS => Ending::Effect.record(self.shared, ""),
                signal => crash::record_signal(signal, None),
            }
        }
        if Ending::of(self.shared) == Ending::Failed(FailureKind::Abort)
            && self.shared.output.records().any(|output| memory::was_starved(&output.text()))
        {
            self.shared.ending.clear();
            Ending::Hung.record(self.shared, "");
        }
        Ending::of(self.shared)
    }

    /// Collects the child's output until it exits or must be stopped.
    fn watch(&self, child: libc::pid_t, mut output: PipeReader, limit: Duration) {
        let mut kept = Output::default();
        let (mut progressed, mut checked) = (Instant::now(), Instant::now());
        let mut heartbeat = self.shared.heartbeat.load(Ordering::Relaxed);
        loop {
            let mut waits =
                [(output.as_raw_fd(), libc::POLLIN), (self.client.as_raw_fd(), libc::POLLRDHUP)]
                    .map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
            // SAFETY: the array has two entries.
            unsafe { libc::poll(waits.as_mut_ptr(), 2, WATCH_PERIOD.as_millis() as i32) };
            if waits[1].revents != 0 {
                leave();
            }
            if waits[0].revents != 0 && !kept.read_from(&mut output) {
                break;
            }
            if checked.elapsed() >= WATCH_PERIOD {
                checked = Instant::now();
                let latest = self.shared.heartbeat.load(Ordering::Relaxed);
                if std::mem::replace(&mut heartbeat, latest) != latest {
                    progressed = checked;
                } else if self.shared.wants_nudges.load(Ordering::Relaxed) != 0 {
                    // SAFETY: the process is our child.
                    unsafe { libc::syscall(libc::SYS_tgkill, child, child, NUDGE) };
                }
                if progressed.elapsed() > limit || memory::resident(child) > Some(self.allowance) {
                    break;
                }
            }
        }
        kept.publish(self.shared);
    }
}

/// The start and the end of what a run printed.
#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    dropped: usize,
}

impl Output {
    /// Returns whether more may come.
    fn read_from(&mut self, pipe: &mut PipeReader) -> bool {
        let mut chunk = [0; 4096];
        let len = pipe.read(&mut chunk).unwrap_or(0);
        self.bytes.extend(&chunk[..len]);
        if self.bytes.len() > 3 * KEPT_OUTPUT {
            self.dropped += self.bytes.drain(KEPT_OUTPUT..self.bytes.len() - KEPT_OUTPUT).len();
        }
        len > 0
    }

    fn publish(mut self, shared: &Shared) {
        if self.dropped > 0 {
            let gap = format!("\n[{} bytes left out]\n", self.dropped);
            self.bytes.splice(KEPT_OUTPUT..KEPT_OUTPUT, gap.bytes());
        }
        if !self.bytes.is_empty() {
            shared.output.push(0, &[], &self.bytes);
        }
    }
}
