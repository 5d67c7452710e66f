//! The process that the test started in. It keeps account of the states that workers have.

use super::channel::{Account, Message, Receiver};
use super::shared::{Counters, Signals};
use crate::drive::failures::Failures;
use crate::drive::load::time_queued;
use crate::exec::Executor;
use crate::outcome::{Outcome, ReasonKind, Stats};
use crate::search::{Generation, Search};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// The states that one of the leader's workers was given, which it may have shared out in turn.
pub struct Loan {
    process: libc::pid_t,
    /// The search that lent the states. Once that is replaced, no search is waiting for them.
    lender: Generation,
    receiver: Receiver,
    /// The workers that are known to have been given states, and those that have accounted for them.
    /// A worker names its own workers in its account, so the first is whole once it is all accounted for.
    given: Vec<u32>,
    accounted: FxHashSet<u32>,
    is_settled: bool,
    /// The least size that each of its running workers still has.
    sizes: FxHashMap<u32, usize>,
}

impl Loan {
    pub fn new(process: libc::pid_t, id: u32, lender: Generation, receiver: Receiver) -> Self {
        let (given, accounted) = (vec![id], FxHashSet::default());
        Self {
            process,
            lender,
            receiver,
            given,
            accounted,
            is_settled: false,
            sizes: FxHashMap::default(),
        }
    }
}

#[derive(Default)]
pub struct Leader {
    pub loans: Vec<Loan>,
    signals: FxHashMap<Generation, &'static Signals>,
    /// The latest counters of the workers that are still running.
    running: FxHashMap<u32, Stats>,
    finished: Outcome,
    /// The budget that a worker ran out of.
    pub ran_out: Option<ReasonKind>,
    /// Whether the work that it would rather do is all with workers.
    pub is_idle: bool,
    /// How long this thread had waited for a core, when it last found that it had none of its own.
    queued: Option<Duration>,
    last_read: Option<Instant>,
}

impl Leader {
    /// What the workers that take parts of a search will share.
    pub fn signals_of(&mut self, search: Generation) -> Option<&'static Signals> {
        let signals = self.signals.get(&search).copied().or_else(Signals::new)?;
        self.signals.insert(search, signals);
        Some(signals)
    }

    /// Tells the workers of every search but these to end.
    pub fn recall_all_but(&mut self, searches: &[Search]) {
        self.signals.retain(|&generation, signals| {
            let stays = searches.iter().any(|search| search.generation() == generation);
            signals.stop.store(u64::from(!stays), SeqCst);
            stays
        });
    }

    pub fn read_messages(
        &mut self,
        exec: &mut Executor,
        failures: &mut Failures,
        searches: &mut [Search],
        counters: &Counters,
    ) {
        self.recall_all_but(searches);
        counters.news.store(0, SeqCst);
        for search in &*searches {
            if let (Some(signals), Some(size)) =
                (self.signals.get(&search.generation()), search.least_waiting())
            {
                signals.leader_at.store(size, SeqCst);
            }
        }
        let mut loans = std::mem::take(&mut self.loans);
        for loan in &mut loans {
            let mut search = searches.iter_mut().find(|search| search.generation() == loan.lender);
            while let Some((id, message)) = loan.receiver.receive() {
                match message {
                    Message::Progress(stats) => _ = self.running.insert(id, stats),
                    Message::Reached(size) => _ = loan.sizes.insert(id, size),
                    Message::Failure(_) if exec.has_enough_failures() => {}
                    Message::Failure(failure) => failures.report(exec, *failure),
                    Message::Restart(stage) => exec.m.hash_keys_mut().adopt_stage(stage),
                    Message::Done(account) => {
                        tracing::debug!(id, left = account.left, "a worker has ended");
                        self.running.remove(&id);
                        loan.accounted.insert(id);
                        loan.sizes.remove(&id);
                        loan.given.extend(&account.passed_to);
                        match &mut search {
                            Some(search) => self.take_in(search, *account),
                            None => self.count_work(account.outcome.stats),
                        }
                    }
                }
            }
            let is_whole = loan.given.iter().all(|id| loan.accounted.contains(id));
            if (is_whole || loan.receiver.is_closed) && !loan.is_settled {
                tracing::debug!(is_whole, "the workers that had part of a search are done");
                loan.is_settled = true;
                search.into_iter().for_each(|search| settle(search, is_whole));
            }
            if loan.receiver.is_closed {
                // SAFETY: no memory is involved, and the child has ended.
                unsafe { libc::waitpid(loan.process, std::ptr::null_mut(), 0) };
            }
        }
        loans.retain(|loan| !loan.receiver.is_closed);
        let now = Instant::now();
        let time = now - self.last_read.replace(now).unwrap_or(now);
        for search in searches {
            let own = loans.iter().filter(|loan| loan.lender == search.generation());
            let sizes: Vec<_> = own.flat_map(|loan| loan.sizes.values().copied()).collect();
            search.hear_workers(&sizes, time);
        }
        self.loans = loans;
    }

    fn take_in(&mut self, search: &mut Search, account: Account) {
        let Account { mut outcome, script_paths, costs, left, ran_out, least_open, passed_to: _ } =
            account;
        // Searches cover the same inputs, so each keeps its own counts and reasons.
        let paths = std::mem::take(&mut outcome.stats.paths);
        let multiplicity = std::mem::take(&mut outcome.stats.path_multiplicity);
        let ledger = search.ledger_mut();
        ledger.add_remote(paths, multiplicity, std::mem::take(&mut outcome.reasons));
        ledger.add_remote_gap(least_open);
        ledger.work.script_paths.extend(script_paths);
        ledger.work.add_costs(costs);
        search.leave_undone(left);
        self.ran_out = self.ran_out.or(ran_out);
        self.finished.absorb(outcome);
    }

    /// Counts work whose paths do not count.
    fn count_work(&mut self, stats: Stats) {
        self.finished.stats.absorb(&Stats { paths: 0, path_multiplicity: 0.0, ..stats });
    }

    /// Puts the deadline off by the time that other tests have kept this one from running.
    pub fn make_up_for_waiting(&mut self, exec: &mut Executor, has_core: bool) {
        let now = if has_core { None } else { time_queued() };
        if let (Some(before), Some(now)) = (std::mem::replace(&mut self.queued, now), now) {
            exec.budget.extend(now.saturating_sub(before));
            exec.m.solver.set_deadline(exec.budget.deadline());
        }
    }

    pub fn add_stats(&self, stats: &mut Stats) {
        self.running.values().chain([&self.finished.stats]).for_each(|part| stats.absorb(part));
    }

    pub fn complete(mut self, outcome: &mut Outcome) {
        for (_, stats) in std::mem::take(&mut self.running) {
            self.count_work(stats);
        }
        outcome.absorb(self.finished);
    }
}

/// Ends a loan, whether or not every worker that had part of it has given its account.
fn settle(search: &mut Search, is_accounted_for: bool) {
    if !is_accounted_for {
        let detail = "a worker process died; if memory ran out, lower `max_memory`";
        search.ledger_mut().drop_inputs(ReasonKind::Unsupported, detail, [].into());
    }
    search.settle_loan();
}
