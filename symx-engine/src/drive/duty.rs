//! Gives the cores to the fuzzers while they gain and a proof is out of reach.

use super::hybrid::Hybrid;
use super::portfolio::Portfolio;
use crate::config::Config;
use crate::exec::Executor;
use crate::tuning::drive::{
    DUTY_PERIOD, FUZZERS_LEAD_AFTER, HOPELESS, RESTING_SHARE, SMALL_BOUND, STALE_FUZZERS,
    STALE_IN_BRIEF_RUN,
};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Duty {
    /// Whether the test was given no budget.
    is_brief: bool,
    /// When the question was last asked.
    judged: Duration,
    /// When each size was first seen to be the least that is open.
    sizes: Vec<(Duration, usize)>,
    /// When this process's search goes on.
    rests_until: Option<Instant>,
}

impl Duty {
    pub fn new(config: &Config) -> Self {
        Self { is_brief: config.stops_early, ..Self::default() }
    }

    /// Whether the fuzzers should lead, if it is time to ask again.
    pub fn judge(
        &mut self,
        exec: &Executor,
        portfolio: &Portfolio,
        hybrid: &Hybrid,
        cores: usize,
    ) -> Option<bool> {
        let now = exec.budget.elapsed();
        if now < self.judged + DUTY_PERIOD {
            return None;
        }
        self.judged = now;
        let open = portfolio.proved_up_to().map_or(0, |size| size + 1);
        if self.sizes.last().is_none_or(|&(_, size)| size < open) {
            self.sizes.push((now, open));
        }
        let budget = (exec.budget.time_left() + now).saturating_mul(HOPELESS * cores as u32);
        let longest = exec.world.length_limits().last().map_or(0, |&(limit, _)| limit);
        let is_hopeless = portfolio.forecast(exec).is_some_and(|time| time > budget)
            || longest > self.reach(now, budget).max(SMALL_BOUND);
        tracing::trace!(is_hopeless, open, gained = ?hybrid.gained(), "who should have the cores");
        // The forecast may be wrong, so stale fuzzers must leave the search time for a proof.
        let is_their_turn = match self.is_brief {
            true => hybrid.gained() > now / STALE_IN_BRIEF_RUN,
            false => hybrid.gained() > now / STALE_FUZZERS || now.as_secs() % 2 == 1,
        };
        Some(is_hopeless && now > FUZZERS_LEAD_AFTER && is_their_turn)
    }

    /// A generous guess at the size that can be proved: as many more each time that the time doubles
    /// as the last time, and at least one.
    fn reach(&self, now: Duration, budget: Duration) -> usize {
        let at = |time| self.sizes.iter().rfind(|it| it.0 <= time).map_or(0, |it| it.1);
        let gain = (at(now) - at(now / 2)).max(1);
        2 * at(now) + gain * budget.div_duration_f64(now).log2().ceil() as usize
    }

    pub fn is_resting(&self) -> bool {
        self.rests_until.is_some_and(|until| Instant::now() < until)
    }

    /// Counts a step of the search that started at `began`. It is `None` unless the fuzzers lead.
    pub fn has_worked(&mut self, began: Option<Instant>) {
        self.rests_until = began.map(|began| began + began.elapsed().div_f64(RESTING_SHARE));
    }
}
