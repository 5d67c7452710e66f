//! A forked process that explores part of one lane, and then ends.

use super::board::{Board, Signals};
use super::channel::{Account, Message, Sender};
use super::seats::Seats;
use crate::explore::engine::Engine;
use crate::outcome::{Outcome, ReasonKind, Stats};
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(5);

pub struct Worker {
    id: u32,
    pub signals: &'static Signals,
    pub sender: Rc<Sender>,
    pub passed_to: Vec<u32>,
    pub left: usize,
    pub ran_out: Option<ReasonKind>,
    first_step: u64,
    failures_sent: usize,
}

impl Worker {
    /// Makes a fresh fork's engine report only what it does from now on.
    pub fn new(
        engine: &mut Engine,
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
        std::mem::forget(std::mem::take(&mut engine.hybrid));
        engine.guess.give_up();
        engine.stats = Stats::default();
        engine.findings.start_afresh();
        engine.budget.after_fork();
        engine.m.solver.after_fork();
        engine.m.solver.set_alarm(&signals.stop);
        engine.failures.is_forked = true;
        engine.m.solver.set_deadline(engine.budget.deadline);
        Self {
            id,
            signals,
            sender,
            passed_to: Vec::new(),
            left: 0,
            ran_out: None,
            first_step: engine.m.steps,
            failures_sent: engine.failures.reported.len(),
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

    pub fn is_recalled(&self) -> bool {
        self.signals.stop.load(SeqCst) != 0
    }

    pub fn ask_for_restart(&self, hash_key_stage: u8, board: &Board) {
        self.send(&Message::Restart(hash_key_stage));
        board.news.store(1, SeqCst);
    }

    pub fn send_failures(&mut self, engine: &Engine, board: &Board) {
        for failure in &engine.failures.reported[self.failures_sent..] {
            self.send(&Message::Failure(Box::new(failure.clone())));
            self.failures_sent += 1;
            board.news.store(1, SeqCst);
        }
    }

    /// Waits while another test needs the core, unless its own test has nothing else running.
    pub fn give_way(&self, seats: &mut Seats, board: &Board) {
        let may_run = |seats: &mut Seats| !seats.is_wanted() && seats.take();
        if may_run(seats) || !board.leave_to_others() {
            return;
        }
        seats.give_up();
        while !board.join(1) {
            std::thread::sleep(PAUSE);
            if may_run(seats) || self.is_recalled() {
                board.busy.fetch_add(1, SeqCst);
                return;
            }
        }
    }

    pub fn finish(mut self, mut outcome: Outcome, script_paths: Vec<u64>, board: &Board) -> ! {
        outcome.stats.instructions -= self.first_step;
        outcome.failures.clear();
        let (passed_to, left, ran_out) =
            (std::mem::take(&mut self.passed_to), self.left, self.ran_out);
        let account = Account { outcome, script_paths, passed_to, left, ran_out };
        self.send(&Message::Done(Box::new(account)));
        if self.signals.holders.fetch_sub(1, SeqCst) == 1 || ran_out.is_some() {
            board.news.store(1, SeqCst);
        }
        end()
    }
}

/// Ends this process without running anything that the test registered.
fn end() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}
