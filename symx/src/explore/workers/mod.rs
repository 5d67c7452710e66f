//! Spreads one test over the cores.
//!
//! Whenever a core is free, a process that has work to spare forks, and the fork takes half of its
//! waiting states. So nothing is serialized but results, and a worker starts with warm caches. A lane
//! is done only once every worker that had part of it has accounted for that part. The harness ends
//! any workers that are left, along with the leader.

mod board;
mod channel;
mod leader;
mod seats;
mod worker;

use super::engine::Engine;
use super::portfolio::{Offer, Portfolio};
use crate::config::Ffi;
use crate::outcome::{Event, Outcome, ReasonKind};
use board::Board;
use leader::{Family, Leader};
use seats::Seats;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use worker::Worker;

/// A test that takes less than this has no dealings with cores or workers.
const HEAD_START: Duration = Duration::from_millis(100);
/// The head start ends early once no new code has turned up for this long, as a proof is then likely.
const SETTLED: Duration = Duration::from_millis(25);
const LOOK_PERIOD: Duration = Duration::from_millis(2);
/// A process works for this long, and for this many times what forking took, before it forks again.
const FORK_GAP: Duration = Duration::from_millis(8);
const FORK_PAYBACK: u32 = 10;
/// How long workers get to report, once a budget is spent.
const GRACE: Duration = Duration::from_secs(2);

enum Role {
    Leader(Box<Leader>),
    Worker(Worker),
}

/// One process's part in the work on a test.
pub struct Crew {
    role: Role,
    /// Made after the head start.
    shared: Option<(&'static Board, Seats)>,
    next_look: Instant,
    next_fork: Instant,
    /// When the favoured lane was last seen to have work to share.
    last_divisible: Instant,
    /// How many blocks have been reached, and since when.
    reached: (usize, Instant),
}

impl Crew {
    pub fn new() -> Self {
        let next = Instant::now() + HEAD_START;
        let role = Role::Leader(Box::default());
        let reached = (0, next);
        Self { role, shared: None, next_look: next, next_fork: next, last_divisible: next, reached }
    }

    /// Passes results and work between processes. It is called between quanta, and when it has
    /// forked it returns in both processes, each with its own part of the portfolio.
    pub fn attend(&mut self, engine: &mut Engine, portfolio: &mut Portfolio) {
        let now = Instant::now();
        if self.reached.0 != engine.m.code.reached.len() {
            self.reached = (engine.m.code.reached.len(), now);
        } else if self.shared.is_none() && now > self.reached.1 + SETTLED {
            (self.next_look, self.next_fork) = (now, now);
        }
        let has_news = self.shared.as_ref().is_some_and(|(board, _)| board.news.load(SeqCst) != 0);
        if now < self.next_look && !has_news && !engine.has_enough_failures() {
            return;
        }
        self.next_look = now + LOOK_PERIOD;
        if self.shared.is_none() && !engine.has_enough_failures() {
            self.shared = Board::new().map(|board| (board, Seats::new()));
            if let Some((board, _)) = self.shared {
                engine.budget.share_memory(&board.memory);
            }
        }
        let Some((board, seats)) = &mut self.shared else { return };
        match &mut self.role {
            Role::Leader(leader) => {
                leader.read_messages(engine, &mut portfolio.lanes, board);
                let is_idle = portfolio.is_waiting_for_workers();
                match (std::mem::replace(&mut leader.is_idle, is_idle), is_idle) {
                    (false, true) => _ = board.busy.fetch_sub(1, SeqCst),
                    (true, false) => _ = board.busy.fetch_add(1, SeqCst),
                    _ => {}
                }
                if is_idle {
                    self.last_divisible = now;
                    return seats.give_up();
                }
                leader.make_up_for_waiting(engine, seats.take_or_ask());
            }
            Role::Worker(worker) => {
                worker.send_failures(engine, board);
                if engine.config.jobs.is_some() {
                    seats.take();
                } else {
                    worker.give_way(seats, board);
                }
            }
        }
        let Some(offer) = portfolio.offer() else { return };
        // A whole lane is never taken back, so it does not go for a passing lack of other work.
        if !offer.is_whole {
            self.last_divisible = now;
        }
        let is_due = !offer.is_whole || now >= self.last_divisible + HEAD_START;
        if is_due && now >= self.next_fork && may_fork(engine) {
            self.share_work(engine, portfolio, offer);
        }
    }

    fn share_work(&mut self, engine: &mut Engine, portfolio: &mut Portfolio, offer: Offer) {
        let Some((board, seats)) = &mut self.shared else { return };
        let (board, jobs) = (*board, engine.config.jobs);
        let most = jobs.unwrap_or(seats.count());
        if board.busy.load(SeqCst) >= most || jobs.is_none() && !seats.has_spare() {
            return;
        }
        let lender = portfolio.lanes[offer.lane].generation;
        let (signals, sender, receiver) = match &mut self.role {
            Role::Worker(worker) => (worker.signals, Rc::clone(&worker.sender), None),
            Role::Leader(leader) => match (leader.signals_of(lender), channel::open()) {
                (Some(signals), Ok((sender, receiver))) => {
                    (signals, Rc::new(sender), Some(receiver))
                }
                _ => return,
            },
        };
        if !board.join(most) {
            return;
        }
        let (id, began) = (board.new_id(), Instant::now());
        signals.holders.fetch_add(1, SeqCst);
        // SAFETY: the only other threads are the test harness's and Z3's, which are idle.
        match (unsafe { libc::fork() }, &mut self.role, receiver) {
            (-1, ..) => {
                signals.holders.fetch_sub(1, SeqCst);
                board.busy.fetch_sub(1, SeqCst);
            }
            (0, ..) => {
                seats.after_fork();
                seats.take();
                portfolio.take(offer);
                self.role = Role::Worker(Worker::new(engine, id, signals, sender));
            }
            (process, Role::Leader(leader), Some(receiver)) => {
                portfolio.give(offer);
                engine.stats.workers += 1;
                portfolio.lanes[offer.lane].loans += 1;
                leader.families.push(Family::new(process, id, lender, receiver));
                engine.m.solver.set_alarm(&board.news);
            }
            (_, Role::Worker(worker), _) => {
                portfolio.give(offer);
                engine.stats.workers += 1;
                worker.passed_to.push(id);
            }
            (_, Role::Leader(_), None) => unreachable!("the leader has opened a channel"),
        }
        self.next_fork = Instant::now() + FORK_GAP.max(FORK_PAYBACK * began.elapsed());
    }

    /// The budget that this process or another has run out of.
    pub fn spent(&self, engine: &mut Engine) -> Option<ReasonKind> {
        let elsewhere = match &self.role {
            Role::Leader(leader) => leader.ran_out,
            Role::Worker(worker) => worker.is_recalled().then_some(ReasonKind::Timeout),
        };
        elsewhere.or_else(|| engine.budget.spent(engine.m.steps))
    }

    /// Stops every process's search, and records what is left undone.
    pub fn abandon(&mut self, engine: &mut Engine, portfolio: &mut Portfolio, kind: ReasonKind) {
        match (&mut self.role, &self.shared) {
            (Role::Worker(worker), _) => {
                worker.ran_out = Some(kind);
                return portfolio.leader().explain_put_off(engine);
            }
            (Role::Leader(leader), Some((board, _))) => {
                leader.recall_all_but(&[]);
                let deadline = Instant::now() + GRACE;
                while portfolio.lanes.iter().any(|lane| lane.loans > 0) && Instant::now() < deadline
                {
                    std::thread::sleep(LOOK_PERIOD);
                    leader.read_messages(engine, &mut portfolio.lanes, board);
                }
            }
            (Role::Leader(_), None) => {}
        }
        if !portfolio.is_done() {
            portfolio.leader().abandon(engine, kind);
        }
    }

    /// In a worker, asks the leader to restart the search. Gives false in the leader.
    pub fn pass_on_restart(&self, engine: &Engine) -> bool {
        let (Role::Worker(worker), Some((board, _))) = (&self.role, &self.shared) else {
            return false;
        };
        worker.ask_for_restart(engine.m.hash_key_stage(), board);
        true
    }

    /// The search has ended, for whatever reason.
    pub fn note_end(&mut self, portfolio: &Portfolio) {
        if let Role::Worker(worker) = &mut self.role {
            worker.left = portfolio.waiting();
        }
    }

    pub fn report_progress(&self, engine: &mut Engine) {
        let mut stats = engine.current_stats();
        match &self.role {
            Role::Worker(worker) => worker.send_progress(stats),
            Role::Leader(leader) => {
                leader.add_stats(&mut stats);
                (engine.sink)(Event::Progress(stats));
            }
        }
    }

    /// The outcome of the whole test. In a worker this does not return.
    pub fn conclude(self, mut engine: Engine) -> Outcome {
        match (self.role, self.shared) {
            (Role::Worker(mut worker), Some((board, mut seats))) => {
                worker.send_failures(&engine, board);
                seats.give_up();
                board.busy.fetch_sub(1, SeqCst);
                engine.budget.stop_sharing_memory();
                let script_paths = engine.script_paths.iter().copied().collect();
                worker.finish(engine.into_outcome(), script_paths, board)
            }
            (Role::Worker(_), None) => unreachable!("workers are forked with a board"),
            (Role::Leader(mut leader), _) => {
                leader.recall_all_but(&[]);
                let mut outcome = engine.into_outcome();
                leader.complete(&mut outcome);
                outcome
            }
        }
    }
}

/// A step budget has to repeat exactly, coverage needs every path in one place, and an unconstrained
/// search may have to start again. An encore is too short, and has a thread that is minimizing. A fork
/// may come to need as much memory as its parent.
fn may_fork(engine: &mut Engine) -> bool {
    !engine.budget.is_counted()
        && !engine.config.coverage
        && !engine.is_in_encore()
        && engine.ffi != Ffi::Unconstrained
        && engine.budget.has_room_for_a_copy()
        && !engine.must_stop()
}
