//! Spreads one test over the cores.
//!
//! Whenever a core is free, a process that has work to spare forks, and the fork takes half of its
//! waiting states. So nothing is serialized but results, and a worker starts with warm caches. A search
//! is done only once every worker that had part of it has accounted for that part. The harness ends
//! any workers that are left, along with the leader.
//!
//! Say that the leader forks worker 0, which later forks worker 1. The account of 0 says that it
//! passed states to 1, so the leader expects both accounts, in either order. If the channel closes
//! with one missing, those inputs count as dropped, and there is no proof.

mod channel;
mod cores;
mod leader;
mod shared;
mod worker;

use super::Sink;
use super::failures::Failures;
use super::load::has_idle_core;
use super::portfolio::{Offer, Portfolio};
use crate::config::Config;
use crate::exec::{Executor, Work};
use crate::outcome::{Event, Outcome, ReasonKind, Stats};
use crate::search::{Part, Search};
use crate::tuning::drive::{
    CORE_HANDOVER, FORK_GAP, FORK_PAYBACK, LOAD_HEEDED, LOOK_PERIOD, SETTLED, WORKERS_DELAY,
    WORKERS_GRACE,
};
use cores::Cores;
use leader::{Leader, Loan};
use shared::Counters;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;
use worker::Worker;

enum Role {
    Leader(Box<Leader>),
    Worker(Worker),
}

/// Which process has come back from [`Pool::attend`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Same,
    NewWorker,
}

/// One process's part in the work on a test.
pub struct Pool {
    role: Role,
    /// The most processes that may work at once, if that is not left to the idle cores.
    jobs: Option<usize>,
    /// How many workers this process has started.
    forked: u64,
    /// Made after the head start.
    shared: Option<(&'static Counters, Cores)>,
    next_look: Instant,
    next_fork: Instant,
    /// Until then a free core is left to the next test.
    contended_until: Instant,
    /// When the favoured search was last seen to have work to share.
    last_divisible: Instant,
    /// How many blocks have been reached, and since when.
    reached: (usize, Instant),
}

impl Pool {
    pub fn new(config: &Config) -> Self {
        let next = Instant::now() + WORKERS_DELAY;
        let role = Role::Leader(Box::default());
        let reached = (0, next);
        Self {
            role,
            jobs: config.jobs,
            forked: 0,
            shared: None,
            next_look: next,
            next_fork: next,
            contended_until: Instant::now(),
            last_divisible: next,
            reached,
        }
    }

    /// Passes results and work between processes. It is called between quanta, and when it has
    /// forked it returns in both processes, each with its own part of the portfolio.
    pub fn attend(
        &mut self,
        exec: &mut Executor,
        portfolio: &mut Portfolio,
        failures: &mut Failures,
    ) -> Side {
        let offer = self.exchange(exec, portfolio, failures);
        let side = offer.map_or(Side::Same, |offer| self.share_work(exec, portfolio, offer));
        if side == Side::NewWorker {
            failures.after_fork();
        }
        side
    }

    pub fn forked(&self) -> u64 {
        self.forked
    }

    /// The most processes that may work at once.
    pub fn most(&self) -> usize {
        self.jobs.or(self.shared.as_ref().map(|(_, cores)| cores.count())).unwrap_or(1)
    }

    /// Tells every process whether to leave its core to a fuzzer. Gives how many cores fuzzers have.
    pub fn let_fuzzers_lead(&self, lead: bool) -> usize {
        let Some((counters, cores)) = &self.shared else { return 0 };
        counters.fuzzers_lead.store(lead, SeqCst);
        let ours = || counters.busy.load(SeqCst).max(1) + cores.spare();
        if lead { self.jobs.unwrap_or_else(ours).min(self.most()) } else { 0 }
    }

    pub fn do_fuzzers_lead(&self) -> bool {
        self.shared.as_ref().is_some_and(|(counters, _)| counters.fuzzers_lead.load(SeqCst))
    }

    pub fn is_worker(&self) -> bool {
        matches!(self.role, Role::Worker(_))
    }

    /// Passes results on, and gives the work that a new worker should get, if one is due.
    fn exchange(
        &mut self,
        exec: &mut Executor,
        portfolio: &mut Portfolio,
        failures: &mut Failures,
    ) -> Option<Offer> {
        let now = Instant::now();
        if self.reached.0 != exec.m.code.reached.len() {
            self.reached = (exec.m.code.reached.len(), now);
        } else if self.shared.is_none() && now > self.reached.1 + SETTLED {
            self.next_look = now;
            self.next_fork = now;
        }
        let has_news =
            self.shared.as_ref().is_some_and(|(counters, _)| counters.news.load(SeqCst) != 0);
        if now < self.next_look && !has_news && !exec.has_enough_failures() {
            return None;
        }
        self.next_look = now + LOOK_PERIOD;
        if self.shared.is_none() && !exec.has_enough_failures() {
            self.shared = Counters::new().map(|counters| (counters, Cores::new()));
            if let Some((counters, _)) = self.shared {
                exec.budget.share_memory(&counters.memory);
            }
        }
        let (counters, cores) = self.shared.as_mut()?;
        match &mut self.role {
            Role::Leader(leader) => {
                leader.read_messages(exec, failures, portfolio.searches(), counters);
                let is_idle = portfolio.is_waiting_for_workers();
                match (std::mem::replace(&mut leader.is_idle, is_idle), is_idle) {
                    (false, true) => _ = counters.busy.fetch_sub(1, SeqCst),
                    (true, false) => _ = counters.busy.fetch_add(1, SeqCst),
                    _ => {}
                }
                if is_idle {
                    self.last_divisible = now;
                    cores.give_up();
                    return None;
                }
                leader.make_up_for_waiting(exec, cores.take_or_ask());
            }
            Role::Worker(worker) => {
                worker.send_failures(failures.reported(), counters);
                worker.send_size(portfolio.best().least_busy());
                if self.jobs.is_some() {
                    cores.take();
                } else {
                    worker.give_way(cores, counters);
                }
            }
        }
        let offer = portfolio.offer()?;
        // A whole search is never taken back, so it does not go for a passing lack of other work.
        if offer.part == Part::Half {
            self.last_divisible = now;
        }
        let is_due = offer.part == Part::Half || now >= self.last_divisible + WORKERS_DELAY;
        (is_due && now >= self.next_fork && !self.do_fuzzers_lead() && may_fork(exec))
            .then_some(offer)
    }

    fn share_work(&mut self, exec: &mut Executor, portfolio: &mut Portfolio, offer: Offer) -> Side {
        let Some((counters, cores)) = &mut self.shared else { return Side::Same };
        let (counters, jobs) = (*counters, self.jobs);
        let most = jobs.unwrap_or(cores.count());
        if counters.busy.load(SeqCst) >= most {
            return Side::Same;
        } else if jobs.is_none() && cores.spare() == 0 {
            self.contended_until = Instant::now() + CORE_HANDOVER;
        }
        // A test that has just started has asked for no core yet.
        let is_crowded =
            || jobs.is_none() && exec.budget.elapsed() < LOAD_HEEDED && !has_idle_core();
        if Instant::now() < self.contended_until || is_crowded() {
            return Side::Same;
        }
        let (signals, sender, receiver) = match &mut self.role {
            Role::Worker(worker) => (worker.signals, Rc::clone(&worker.sender), None),
            Role::Leader(leader) => match (leader.signals_of(offer.lender), channel::open()) {
                (Some(signals), Ok((sender, receiver))) => {
                    (signals, Rc::new(sender), Some(receiver))
                }
                _ => return Side::Same,
            },
        };
        if !counters.join(most) {
            return Side::Same;
        }
        let (id, began) = (counters.new_id(), Instant::now());
        signals.holders.fetch_add(1, SeqCst);
        let mut side = Side::Same;
        // SAFETY: the only other threads are the test harness's and Z3's, which are idle.
        match (unsafe { libc::fork() }, &mut self.role, receiver) {
            (-1, ..) => {
                tracing::debug!(id, "no worker could be forked");
                signals.holders.fetch_sub(1, SeqCst);
                counters.busy.fetch_sub(1, SeqCst);
            }
            (0, ..) => {
                cores.after_fork();
                cores.take();
                portfolio.take(exec, offer);
                self.role = Role::Worker(Worker::new(exec, id, signals, sender));
                self.forked = 0;
                side = Side::NewWorker;
            }
            (process, Role::Leader(leader), Some(receiver)) => {
                tracing::debug!(id, ?offer, "a worker starts");
                portfolio.give(exec, offer).await_loan();
                self.forked += 1;
                leader.loans.push(Loan::new(process, id, offer.lender, receiver));
                exec.m.solver.set_alarm(&counters.news);
            }
            (_, Role::Worker(worker), _) => {
                tracing::debug!(id, ?offer, "a worker starts");
                portfolio.give(exec, offer);
                self.forked += 1;
                worker.passed_to.push(id);
            }
            (_, Role::Leader(_), None) => unreachable!("the leader has opened a channel"),
        }
        self.next_fork = Instant::now() + FORK_GAP.max(FORK_PAYBACK * began.elapsed());
        side
    }

    /// The budget that this process or another has run out of.
    pub fn spent(&self, exec: &mut Executor) -> Option<ReasonKind> {
        let elsewhere = match &self.role {
            Role::Leader(leader) => leader.ran_out,
            Role::Worker(worker) => worker.is_recalled().then_some(ReasonKind::Timeout),
        };
        elsewhere.or_else(|| exec.budget.spent(exec.m.steps))
    }

    /// Stops every process's search, and records what is left undone.
    pub fn abandon(
        &mut self,
        exec: &mut Executor,
        portfolio: &mut Portfolio,
        failures: &mut Failures,
        kind: ReasonKind,
    ) {
        match (&mut self.role, &self.shared) {
            (Role::Worker(worker), _) => {
                worker.ran_out = Some(kind);
                return portfolio.best().explain_deferred(exec);
            }
            (Role::Leader(leader), Some((counters, _))) => {
                leader.recall_all_but(&[]);
                let deadline = Instant::now() + WORKERS_GRACE;
                while portfolio.searches().iter().any(Search::has_loans)
                    && Instant::now() < deadline
                {
                    std::thread::sleep(LOOK_PERIOD);
                    leader.read_messages(exec, failures, portfolio.searches(), counters);
                }
            }
            (Role::Leader(_), None) => {}
        }
        if !portfolio.is_done() {
            portfolio.best().abandon(exec, kind);
        }
    }

    /// In a worker, asks the leader to restart the search. Gives false in the leader.
    pub fn pass_on_restart(&self, exec: &Executor) -> bool {
        let (Role::Worker(worker), Some((counters, _))) = (&self.role, &self.shared) else {
            return false;
        };
        worker.ask_for_restart(exec.m.hash_keys().stage(), counters);
        true
    }

    /// Passes on what this process has done, with what its workers have.
    pub fn report_progress(&self, mut stats: Stats, sink: Sink) {
        match &self.role {
            Role::Worker(worker) => worker.send_progress(stats),
            Role::Leader(leader) => {
                leader.add_stats(&mut stats);
                sink(Event::Progress(stats));
            }
        }
    }

    /// Adds the workers' outcomes to this process's, which has `left` a count of states, from a
    /// least size up. In a worker this does not return.
    pub fn conclude(
        self,
        exec: &mut Executor,
        mut outcome: Outcome,
        work: &Work,
        left: (usize, Option<usize>),
    ) -> Outcome {
        match (self.role, self.shared) {
            (Role::Worker(mut worker), Some((counters, mut cores))) => {
                worker.send_failures(&outcome.failures, counters);
                cores.give_up();
                counters.busy.fetch_sub(1, SeqCst);
                exec.budget.stop_sharing_memory();
                worker.finish(outcome, work, left, counters)
            }
            (Role::Worker(_), None) => unreachable!("workers are forked with counters"),
            (Role::Leader(mut leader), _) => {
                leader.recall_all_but(&[]);
                leader.complete(&mut outcome);
                outcome
            }
        }
    }
}

/// A step budget has to repeat exactly, coverage needs every path in one place, and an unconstrained
/// search may have to start again. A wind-down is too short, and has a thread that is minimizing. A fork
/// may come to need as much memory as its parent.
fn may_fork(exec: &mut Executor) -> bool {
    !exec.budget.is_counted()
        && exec.coverage().is_none()
        && !exec.budget.is_winding_down()
        && !exec.is_unconstrained()
        && exec.budget.has_room_for_a_copy()
        && !exec.must_stop()
}
