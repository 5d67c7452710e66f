//! The process that the test started in. It keeps account of the states that workers have.

use super::board::{Board, Signals};
use super::channel::{Account, Message, Receiver};
use crate::explore::engine::Engine;
use crate::explore::lane::{Generation, Lane};
use crate::outcome::{Outcome, ReasonKind, Stats};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// One of the leader's workers, and all that it starts in turn.
pub struct Family {
    process: libc::pid_t,
    /// The lane that lent the states. Once that is replaced, no lane is waiting for them.
    lender: Generation,
    receiver: Receiver,
    /// The workers that are known to have been given states, and those that have accounted for them.
    /// A worker names its own workers in its account, so the first is whole once it is all accounted for.
    given: Vec<u32>,
    accounted: FxHashSet<u32>,
    is_settled: bool,
}

impl Family {
    pub fn new(process: libc::pid_t, id: u32, lender: Generation, receiver: Receiver) -> Self {
        let (given, accounted) = (vec![id], FxHashSet::default());
        Self { process, lender, receiver, given, accounted, is_settled: false }
    }
}

#[derive(Default)]
pub struct Leader {
    pub families: Vec<Family>,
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
}

impl Leader {
    /// What the workers that take parts of a lane will share.
    pub fn signals_of(&mut self, lane: Generation) -> Option<&'static Signals> {
        let signals = self.signals.get(&lane).copied().or_else(Signals::new)?;
        self.signals.insert(lane, signals);
        Some(signals)
    }

    /// Tells the workers of every lane but these to end.
    pub fn recall_all_but(&mut self, lanes: &[Lane]) {
        self.signals.retain(|&generation, signals| {
            let stays = lanes.iter().any(|lane| lane.generation == generation);
            signals.stop.store(u64::from(!stays), SeqCst);
            stays
        });
    }

    pub fn read_messages(&mut self, engine: &mut Engine, lanes: &mut [Lane], board: &Board) {
        self.recall_all_but(lanes);
        board.news.store(0, SeqCst);
        let mut families = std::mem::take(&mut self.families);
        for family in &mut families {
            let mut lane = lanes.iter_mut().find(|lane| lane.generation == family.lender);
            while let Some((id, message)) = family.receiver.receive() {
                match message {
                    Message::Progress(stats) => _ = self.running.insert(id, stats),
                    Message::Failure(_) if engine.has_enough_failures() => {}
                    Message::Failure(failure) => engine.report(*failure),
                    Message::Restart(stage) => engine.m.adopt_hash_key_stage(stage),
                    Message::Done(account) => {
                        self.running.remove(&id);
                        family.accounted.insert(id);
                        family.given.extend(&account.passed_to);
                        match &mut lane {
                            Some(lane) => self.take_in(engine, lane, *account),
                            None => self.count_work(account.outcome.stats),
                        }
                    }
                }
            }
            let is_whole = family.given.iter().all(|id| family.accounted.contains(id));
            if !is_whole && family.receiver.is_closed && lane.is_some() {
                let detail = "a worker process died; if memory ran out, lower `max_memory`";
                engine.findings.dropped(ReasonKind::Unsupported, detail, [].into());
            }
            if (is_whole || family.receiver.is_closed) && !family.is_settled {
                family.is_settled = true;
                lane.into_iter().for_each(|lane| lane.loans -= 1);
            }
            if family.receiver.is_closed {
                // SAFETY: no memory is involved, and the child has ended.
                unsafe { libc::waitpid(family.process, std::ptr::null_mut(), 0) };
            }
        }
        families.retain(|family| !family.receiver.is_closed);
        self.families = families;
    }

    fn take_in(&mut self, engine: &mut Engine, lane: &mut Lane, account: Account) {
        let Account { mut outcome, script_paths, left, ran_out, .. } = account;
        // Lanes cover the same paths, so each counts its own.
        lane.paths += std::mem::take(&mut outcome.stats.paths);
        lane.multiplicity += std::mem::take(&mut outcome.stats.path_multiplicity);
        lane.left_by_workers += left;
        self.ran_out = self.ran_out.or(ran_out);
        engine.script_paths.extend(script_paths);
        self.finished.absorb(outcome);
    }

    /// Counts work whose paths do not count.
    fn count_work(&mut self, stats: Stats) {
        self.finished.stats.absorb(&Stats { paths: 0, path_multiplicity: 0.0, ..stats });
    }

    /// Puts the deadline off by the time that other tests have kept this one from running.
    pub fn make_up_for_waiting(&mut self, engine: &mut Engine, has_core: bool) {
        let now = if has_core { None } else { time_queued() };
        if let (Some(before), Some(now)) = (std::mem::replace(&mut self.queued, now), now) {
            engine.budget.extend(now.saturating_sub(before));
            engine.m.solver.set_deadline(engine.budget.deadline);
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

fn time_queued() -> Option<Duration> {
    let times = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    times.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
}
