//! Ends a test early that has no budget of its own, cannot finish in time, and reaches nothing new.

use super::failures::Failures;
use super::hybrid::Hybrid;
use super::load::{Age, time_queued};
use super::portfolio::Portfolio;
use super::stride::Strides;
use crate::config::{Config, Search as Order};
use crate::exec::Executor;
use crate::tuning::drive::{
    DOUBTS_FADE_AFTER, EARLY, FEW_BLOCKS, LATE_DOUBTS, LATE_SIZE, LEAST_MEASURED, LEAST_QUIET,
    QUIET_PART, SEARCH_PER_BLOCK,
};
use std::time::Duration;

#[derive(Default)]
pub struct Patience {
    /// The time that it could have, on the clock and on all cores. `None` if it keeps its whole budget.
    limits: Option<[Duration; 2]>,
    age: Age,
    strides: Strides,
    /// How much the engine and the fuzzer have reached, and since when.
    blocks: usize,
    discoveries: usize,
    since: Duration,
    /// The greatest size that the cost has been known to grow up to.
    last: usize,
    next_sounding: Duration,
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

    /// Before it ends, the engine gets a little time for the code that only a fuzzer has been in.
    pub fn is_over(
        &mut self,
        exec: &mut Executor,
        portfolio: &Portfolio,
        hybrid: &mut Hybrid,
        failures: &mut Failures,
    ) -> bool {
        if !self.is_hopeless(exec, portfolio, hybrid) {
            return false;
        }
        let now = exec.budget.elapsed();
        hybrid.catch_up(exec, failures, now + now / QUIET_PART);
        !failures.any()
    }

    fn is_hopeless(&mut self, exec: &mut Executor, portfolio: &Portfolio, hybrid: &Hybrid) -> bool {
        let Some([on_clock, on_cores]) = self.limits else { return false };
        let (blocks, now) =
            (exec.m.code.reached.len(), self.age.at(exec.budget.elapsed(), time_queued));
        // A fuzzer that gets anywhere runs the engine's finds too, and so knows what is new to both.
        let is_engine_ahead = hybrid.edges() == 0 && blocks > self.blocks + FEW_BLOCKS;
        // One that is held back cannot find anything.
        if hybrid.discoveries() != self.discoveries || is_engine_ahead || exec.is_spurting {
            (self.blocks, self.discoveries, self.since) = (blocks, hybrid.discoveries(), now);
        }
        let open = portfolio.least_busy();
        self.strides.note(open, now);
        let last = portfolio.last_size(exec, open);
        self.last = last.max(self.last);
        if now <= SEARCH_PER_BLOCK.saturating_mul(blocks as u32)
            || now - self.since <= LEAST_QUIET.max(now / QUIET_PART)
        {
            return false;
        }
        let is_foreseen = now > LEAST_MEASURED && {
            let late = if now < on_clock / DOUBTS_FADE_AFTER { LATE_DOUBTS } else { [2; 2] };
            let doubts = if open >= LATE_SIZE && 2 * open > last { late } else { [1; 2] };
            self.strides.end(now, last) / doubts[0] > on_clock
                || portfolio.forecast(exec).is_some_and(|work| work / doubts[1] > on_cores)
        };
        let (work, power) = (portfolio.cost_of(open), portfolio.plain().power_at(open));
        let is_over = is_foreseen
            || now < EARLY
                && self.strides.end_if_deepening(now, self.last, work, power) > on_clock
                && self.deepens(exec, portfolio, hybrid, open);
        if is_over {
            tracing::debug!(open, last, is_foreseen, "the test cannot finish in time");
        }
        is_over
    }

    /// Whether inputs that are larger than `open` are seen to fork clearly more.
    fn deepens(
        &mut self,
        exec: &mut Executor,
        portfolio: &Portfolio,
        hybrid: &Hybrid,
        open: usize,
    ) -> bool {
        let now = exec.budget.elapsed();
        portfolio.plain().forks_more_when_larger()
            || now >= self.next_sounding && {
                self.next_sounding = now + now / QUIET_PART;
                let forks = portfolio.plain().deeper_than(open);
                let size = forks.and_then(|forks| hybrid.find_deeper(exec, forks));
                tracing::debug!(open, forks, size, "a deeper path was looked for");
                size > Some(open)
            }
    }
}
