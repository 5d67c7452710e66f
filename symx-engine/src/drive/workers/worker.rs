//! A forked process that explores part of one search, and then ends.

use super::channel::{Account, Message, Sender};
use super::cores::Cores;
use super::shared::{Counters, Signals};
use crate::exec::{Executor, Work};
use crate::outcome::{Failure, Outcome, ReasonKind, Stats};
use crate::tuning::drive::GIVE_WAY_PERIOD;
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

pub struct Worker {
    id: u32,
    pub signals: &'static Signals,
    pub sender: Rc<Sender>,
    pub passed_to: Vec<u32>,
    pub ran_out: Option<ReasonKind>,
    first_step: u64,
    failures_sent: usize,
    size_sent: Option<usize>,
}

impl Worker {
    /// Makes a fresh fork report only what it does from now on.
    pub fn new(
        exec: &mut Executor,
        id: u32,
        signals: &'static Signals,
        sender: Rc<Sender>,
    ) -> Self {
        // Only the leader talks to the harness, which reads standard output.
        if let Ok(null) = std::fs::File::options().write(true).open("/dev/null") {
            // SAFETY: no memory is involved.
            unsafe { libc::dup2(null.as_raw_fd(), libc::STDOUT_FILENO) };
        }
        // SAFETY: it only spares this process from waiting for its own workers.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        exec.after_fork();
        exec.m.solver.set_alarm(&signals.stop);
        Self {
            id,
            signals,
            sender,
            passed_to: Vec::new(),
            ran_out: None,
            first_step: exec.m.steps,
            failures_sent: 0,
            size_sent: None,
        }
    }

    fn send(&self, message: &Message) {
        if self.sender.send(self.id, message).is_err() {
            end();
        }
    }

    pub fn send_progress(&self, stats: Stats) {
        let instructions = stats.instructions - self.first_step;
        self.send(&Message::Progress(Stats { instructions, ..stats }));
    }

    pub fn send_size(&mut self, size: Option<usize>) {
        if let Some(size) = size.filter(|_| std::mem::replace(&mut self.size_sent, size) != size) {
            self.send(&Message::Reached(size));
        }
    }

    pub fn is_recalled(&self) -> bool {
        self.signals.stop.load(SeqCst) != 0
    }

    pub fn ask_for_restart(&self, hash_key_stage: u8, counters: &Counters) {
        self.send(&Message::Restart(hash_key_stage));
        counters.news.store(1, SeqCst);
    }

    pub fn send_failures(&mut self, failures: &[Failure], counters: &Counters) {
        for failure in &failures[self.failures_sent..] {
            self.send(&Message::Failure(Box::new(failure.clone())));
            self.failures_sent += 1;
            counters.news.store(1, SeqCst);
        }
    }

    /// Waits while another test needs the core, unless its own test has nothing else running, or has
    /// only larger inputs elsewhere. A worker at rest would then hold the proved size back for good.
    pub fn give_way(&self, cores: &mut Cores, counters: &Counters) {
        let may_run = |cores: &mut Cores| !cores.is_wanted() && cores.take();
        let is_awaited =
            || self.size_sent.is_some_and(|it| it < self.signals.leader_at.load(SeqCst));
        if may_run(cores) || is_awaited() || !counters.leave_to_others() {
            return;
        }
        tracing::trace!("this worker leaves its core to another test");
        cores.give_up();
        while !counters.join(1) {
            std::thread::sleep(GIVE_WAY_PERIOD);
            if may_run(cores) || is_awaited() || self.is_recalled() {
                counters.busy.fetch_add(1, SeqCst);
                return;
            }
        }
    }

    pub fn finish(
        mut self,
        mut outcome: Outcome,
        work: &Work,
        (left, least_open): (usize, Option<usize>),
        counters: &Counters,
    ) -> ! {
        outcome.stats.instructions -= self.first_step;
        outcome.failures.clear();
        let (passed_to, ran_out) = (std::mem::take(&mut self.passed_to), self.ran_out);
        let (script_paths, costs) = (work.script_paths.iter().copied().collect(), work.costliest());
        let account =
            Account { outcome, script_paths, costs, passed_to, left, ran_out, least_open };
        self.send(&Message::Done(Box::new(account)));
        if self.signals.holders.fetch_sub(1, SeqCst) == 1 || ran_out.is_some() {
            counters.news.store(1, SeqCst);
        }
        end()
    }
}

/// Ends this process without running anything that the test registered.
fn end() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}
