//! Ends a test early that has no budget of its own, cannot finish in time, and reaches nothing new.

use super::portfolio::Portfolio;
use super::stride::Strides;
use crate::config::{Config, Search as Order};
use crate::exec::Executor;
use crate::tuning::drive::{FEW_BLOCKS, LATE_DOUBTS, LATE_SIZE, LEAST_QUIET, LEAST_SEARCH};
use std::time::Duration;

#[derive(Default)]
pub struct Patience {
    /// The time that it could have, on the clock and on all cores. `None` if it keeps its whole budget.
    limits: Option<[Duration; 2]>,
    strides: Strides,
    /// How much the engine and the fuzzer have reached, and since when.
    blocks: usize,
    discoveries: usize,
    since: Duration,
}

impl Patience {
    pub fn new(config: &Config) -> Self {
        // Only `auto` covers sizes in order, and coverage is wanted for its own sake.
        let applies = config.stops_early && config.search == Order::Auto && !config.coverage;
        // SAFETY: it has no preconditions.
        let cores = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize;
        // Forecasts err on the low side, but one core's worth of time leaves no room for noise.
        let shares = || config.jobs.unwrap_or_else(cores).max(2) as u32;
        let limits = applies.then(|| [config.timeout, config.timeout.saturating_mul(shares())]);
        Self { limits, ..Self::default() }
    }

    /// `discoveries` counts the fuzzer's.
    pub fn is_over(&mut self, exec: &Executor, portfolio: &Portfolio, discoveries: usize) -> bool {
        let Some([on_clock, on_cores]) = self.limits else { return false };
        let (blocks, now) = (exec.m.code.reached.len(), exec.budget.elapsed());
        if discoveries != self.discoveries || blocks > self.blocks + FEW_BLOCKS {
            (self.blocks, self.discoveries, self.since) = (blocks, discoveries, now);
        }
        let open = portfolio.least_busy();
        self.strides.note(open, now);
        if now <= LEAST_SEARCH || now - self.since <= LEAST_QUIET.max(now / 4) {
            return false;
        }
        let last = portfolio.last_size(exec, open);
        let doubts = if open >= LATE_SIZE && 2 * open > last { LATE_DOUBTS } else { [1; 2] };
        let (end, work) = (self.strides.end(now, last), portfolio.forecast(exec));
        let is_over =
            end / doubts[0] > on_clock || work.is_some_and(|it| it / doubts[1] > on_cores);
        if is_over {
            tracing::debug!(open, last, ?end, ?work, "the test cannot finish in time");
        }
        is_over
    }
}
