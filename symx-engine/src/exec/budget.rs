//! The limits on time, steps, memory and failures.

use super::footprint;
use super::wind_down::WindDown;
use crate::config::Config;
use crate::machine::Machine;
use crate::outcome::ReasonKind;
use crate::solver::Effort;
use crate::tuning::exec::{
    HOPELESS_MEMORY_SHARE, LONG_RUN, MEMORY_PERIOD, MEMORY_RESERVE, SMALL_PROCESS,
};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub struct Budget {
    started: Instant,
    deadline: Instant,
    /// How much later the deadline may still be put. The harness's watchdog allows for it.
    slack: Duration,
    max_steps: Option<u64>,
    max_memory: u64,
    /// `max_memory`, or less if the system is running out.
    memory_limit: u64,
    measured: Instant,
    /// That of all the test's processes.
    memory: u64,
    peak_memory: u64,
    /// The private memory of all the test's processes, and this one's part of that.
    pool: Option<(&'static AtomicU64, u64)>,
    max_failures: Option<usize>,
    failures: usize,
    wind_down: WindDown,
}

impl Budget {
    pub fn new(config: &Config, started: Instant) -> Self {
        const FOREVER: Duration = Duration::from_secs(1 << 32);
        let (timeout, memory) = (config.timeout.min(FOREVER), footprint::resident().0);
        Self {
            started,
            deadline: started + timeout,
            slack: timeout.min(timeout / 4 + Duration::from_secs(5)),
            max_steps: config.max_steps,
            max_memory: config.max_memory,
            memory_limit: config.max_memory,
            measured: started,
            memory,
            peak_memory: memory,
            pool: None,
            max_failures: config.max_failures,
            failures: 0,
            wind_down: WindDown::default(),
        }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn peak_memory(&self) -> u64 {
        self.peak_memory
    }

    /// Counts a failure at a new place.
    pub fn count_failure(&mut self, m: &Machine) {
        self.failures += 1;
        self.wind_down.failure_found(m);
    }

    /// Whether the first failure is followed by a short search for further ones.
    pub fn winds_down(&self) -> bool {
        self.max_failures.is_none()
    }

    pub fn is_winding_down(&self) -> bool {
        self.winds_down() && self.failures > 0
    }

    pub(super) fn has_enough_failures(&self, m: &Machine) -> bool {
        match self.max_failures {
            Some(most) => self.failures >= most,
            None => self.wind_down.is_over(m, self.is_counted()),
        }
    }

    /// How hard a query may be tried, if at all. Even a brief one can outlast the whole wind-down.
    pub(super) fn allow(&mut self, wanted: Effort) -> Option<Effort> {
        match wanted {
            _ if !self.is_winding_down() => Some(wanted),
            Effort::Full(_) => {
                self.wind_down.end();
                None
            }
            _ if self.is_counted() => Some(wanted),
            _ => Some(Effort::Cheap),
        }
    }

    /// The limit that has been reached, if any.
    pub fn spent(&mut self, steps: u64) -> Option<ReasonKind> {
        let now = Instant::now();
        if now - self.measured >= MEMORY_PERIOD {
            self.measure();
            if self.memory > self.memory_limit {
                footprint::trim();
                self.measure();
            }
        }
        if self.max_steps.is_some_and(|max| steps >= max) {
            Some(ReasonKind::Steps)
        } else if now >= self.deadline {
            Some(ReasonKind::Timeout)
        } else {
            (self.memory > self.memory_limit).then_some(ReasonKind::Memory)
        }
    }

    pub fn measure(&mut self) {
        let (all, private) = footprint::resident();
        let others = self.pool.as_mut().map_or(0, |(pool, ours)| {
            let before = std::mem::replace(ours, private);
            pool.fetch_add(private.wrapping_sub(before), Relaxed).saturating_sub(before)
        });
        self.measured = Instant::now();
        self.memory = all + others;
        self.peak_memory = self.peak_memory.max(self.memory);
        let headroom = if private < SMALL_PROCESS { u64::MAX } else { footprint::headroom() };
        self.memory_limit = self
            .max_memory
            .min(self.memory.saturating_add(headroom).saturating_sub(MEMORY_RESERVE));
    }

    /// From now on the limit is on all the processes that use this counter.
    pub fn share_memory(&mut self, pool: &'static AtomicU64) {
        self.pool = Some((pool, 0));
    }

    pub fn stop_sharing_memory(&mut self) {
        if let Some((pool, ours)) = self.pool.take() {
            pool.fetch_sub(ours, Relaxed);
        }
    }

    /// The process that it was forked from tells a worker when the time is up.
    pub fn after_fork(&mut self) {
        self.extend(self.slack);
        self.pool.iter_mut().for_each(|(_, ours)| *ours = 0);
        self.measure();
    }

    pub fn extend(&mut self, time: Duration) {
        let time = time.min(self.slack);
        self.slack -= time;
        self.deadline += time;
    }

    /// Whether the search should stop growing its frontier.
    pub fn is_short_of_memory(&self) -> bool {
        self.memory > self.memory_limit / 3 * 2
    }

    /// Whether a search that cannot finish should wait, so that a long run does not grow.
    pub fn is_full(&self) -> bool {
        self.memory > self.memory_limit / HOPELESS_MEMORY_SHARE && self.elapsed() > LONG_RUN
    }

    /// Whether a fork that came to copy every page would still be within the limit.
    pub fn has_room_for_a_copy(&self) -> bool {
        self.memory + self.pool.map_or(0, |(_, ours)| ours) < self.memory_limit / 3 * 2
    }

    /// The step count at which to pause, after at most `quantum` more.
    pub fn pause_at(&self, steps: u64, quantum: u64) -> u64 {
        (steps + quantum).min(self.max_steps.unwrap_or(u64::MAX))
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Whether the run has to repeat exactly, and so may not depend on the time or on other processes.
    pub fn is_counted(&self) -> bool {
        self.max_steps.is_some()
    }

    /// The clock by which work is shared out. Under a step budget it counts work, not time.
    pub fn clock(&self, m: &Machine) -> Duration {
        if self.is_counted() { Self::work(m) } else { self.started.elapsed() }
    }

    /// Roughly how long the machine's work so far takes, by counting it.
    pub fn work(m: &Machine) -> Duration {
        let solver = m.solver.stats();
        Duration::from_nanos(10 * m.steps + 2_000 * solver.queries + 1_000_000 * solver.z3_queries)
    }
}
