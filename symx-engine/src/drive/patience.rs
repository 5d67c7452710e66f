//! Stops a test that was given no budget, once it cannot finish in time and reaches nothing new.

use super::portfolio::Portfolio;
use crate::config::{Config, Search as Order};
use crate::exec::Executor;
use crate::tuning::drive::{LEAST_QUIET, LEAST_SEARCH};
use std::time::Duration;

pub struct Patience {
    /// The processor time that it could have. `None` if the test keeps its whole budget.
    limit: Option<Duration>,
    /// How much the engine and the fuzzer have reached, and since when.
    reached: (usize, Duration),
}

impl Patience {
    pub fn new(config: &Config) -> Self {
        // Only `auto` covers sizes in order, and coverage is wanted for its own sake.
        let applies = config.stops_early && config.search == Order::Auto && !config.coverage;
        // SAFETY: it has no preconditions.
        let cores = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize;
        // Forecasts err on the low side, but one core's worth of time leaves no room for noise.
        let shares = || config.jobs.unwrap_or_else(cores).max(2) as u32;
        let limit = applies.then(|| config.timeout.saturating_mul(shares()));
        Self { limit, reached: (0, Duration::ZERO) }
    }

    /// `discoveries` counts the fuzzer's.
    pub fn is_over(&mut self, exec: &Executor, portfolio: &Portfolio, discoveries: usize) -> bool {
        let Some(limit) = self.limit else { return false };
        // A search starts again because it has learned something, and then needs time to catch up.
        let reached = exec.m.code.reached.len() + discoveries + portfolio.restarts();
        let now = exec.budget.elapsed();
        if reached != self.reached.0 {
            self.reached = (reached, now);
        }
        now > LEAST_SEARCH
            && now - self.reached.1 > LEAST_QUIET.max(now / 4)
            && portfolio.forecast(exec).is_some_and(|time| time > limit)
    }
}
