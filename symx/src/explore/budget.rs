//! The limits on time, steps and memory.

use crate::config::Config;
use crate::machine::Machine;
use crate::outcome::ReasonKind;
use std::time::{Duration, Instant};

/// How often the process's size is read.
const MEMORY_PERIOD: Duration = Duration::from_millis(20);

pub struct Budget {
    pub started: Instant,
    pub deadline: Instant,
    max_steps: Option<u64>,
    max_memory: u64,
    measured: Instant,
    memory: u64,
    pub peak_memory: u64,
}

impl Budget {
    pub fn new(config: &Config, started: Instant) -> Self {
        const FOREVER: Duration = Duration::from_secs(1 << 32);
        let memory = resident_bytes();
        Self {
            started,
            deadline: started + config.timeout.min(FOREVER),
            max_steps: config.max_steps,
            max_memory: config.max_memory,
            measured: started,
            memory,
            peak_memory: memory,
        }
    }

    /// The limit that has been reached, if any.
    pub fn spent(&mut self, steps: u64) -> Option<ReasonKind> {
        let now = Instant::now();
        if now - self.measured >= MEMORY_PERIOD {
            self.measure();
        }
        if self.max_steps.is_some_and(|max| steps >= max) {
            Some(ReasonKind::Steps)
        } else if now >= self.deadline {
            Some(ReasonKind::Timeout)
        } else {
            (self.memory > self.max_memory).then_some(ReasonKind::Memory)
        }
    }

    pub fn measure(&mut self) {
        (self.measured, self.memory) = (Instant::now(), resident_bytes());
        self.peak_memory = self.peak_memory.max(self.memory);
    }

    /// Whether the search should stop growing its frontier.
    pub fn is_short_of_memory(&self) -> bool {
        self.memory > self.max_memory / 3 * 2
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
        if !self.is_counted() {
            return self.started.elapsed();
        }
        let solver = m.solver.stats();
        Duration::from_nanos(10 * m.steps + 2_000 * solver.queries + 1_000_000 * solver.z3_queries)
    }
}

fn resident_bytes() -> u64 {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    sizes.split(' ').nth(1).and_then(|pages| pages.parse::<u64>().ok()).unwrap_or(0) * 4096
}
