//! Gives the cores to the fuzzers while they gain and a proof is out of reach.

use super::stride::Strides;
use crate::config::Config;
use crate::tuning::drive::{
    DUTY_PERIOD, FUZZERS_LEAD_AFTER, HOPELESS, RESTING_SHARE, SMALL_BOUND, STALE_FUZZERS,
    STALE_IN_BRIEF_RUN,
};
use std::time::{Duration, Instant};

/// How the work on a test stands.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub now: Duration,
    /// The time of all cores, from the start to the deadline.
    pub budget: Duration,
    /// The least size that is not proved, and the greatest that an input can have.
    pub open: usize,
    pub longest: usize,
    pub forecast: Option<Duration>,
    /// When the fuzzers last reached new code. `None` if there are none.
    pub gained: Option<Duration>,
    /// Whether the search holds all the memory that a hopeless one may.
    pub is_full: bool,
}

#[derive(Default)]
pub struct Duty {
    /// Whether the test was given no budget.
    is_brief: bool,
    /// When the question was last asked.
    judged: Duration,
    strides: Strides,
    /// When this process's search goes on.
    rests_until: Option<Instant>,
}

impl Duty {
    pub fn new(config: &Config) -> Self {
        Self { is_brief: config.stops_early, ..Self::default() }
    }

    /// Whether it is time to judge again.
    pub fn is_due(&self, now: Duration) -> bool {
        now >= self.judged + DUTY_PERIOD
    }

    /// Whether the fuzzers should lead.
    pub fn judge(&mut self, standing: Standing) -> bool {
        let Standing { now, budget, open, longest, forecast, gained, is_full } = standing;
        self.judged = now;
        self.strides.note(open, now);
        let Some(gained) = gained else { return false };
        let budget = budget.saturating_mul(HOPELESS);
        let is_hopeless = forecast.is_some_and(|time| time > budget)
            || longest > self.reach(now, budget).max(SMALL_BOUND);
        tracing::trace!(is_hopeless, ?standing, "who should have the cores");
        // The forecast may be wrong, so stale fuzzers must leave the search time for a proof.
        let is_their_turn = match self.is_brief {
            true => gained > now / STALE_IN_BRIEF_RUN,
            false => gained > now / STALE_FUZZERS || now.as_secs() % 2 == 1,
        };
        is_hopeless && now > FUZZERS_LEAD_AFTER && (is_their_turn || is_full)
    }

    /// A generous guess at the size that can be proved: as many more each time that the time doubles
    /// as the last time, and at least one.
    fn reach(&self, now: Duration, budget: Duration) -> usize {
        let at = |time| self.strides.open_at(time);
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

#[cfg(test)]
mod tests {
    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    /// A parser with a long input, on which the fuzzers have just gained.
    const PARSER: Standing = Standing {
        now: seconds(100),
        budget: seconds(1000),
        open: 3,
        longest: 512,
        forecast: None,
        gained: Some(seconds(99)),
        is_full: false,
    };

    fn fuzzers_lead(standing: Standing) -> bool {
        Duty::default().judge(standing)
    }

    #[test]
    fn a_search_rests_only_for_a_fuzzer_that_exists() {
        for now in [seconds(100), seconds(101)] {
            assert!(fuzzers_lead(Standing { now, ..PARSER }));
            assert!(!fuzzers_lead(Standing { now, gained: None, is_full: true, ..PARSER }));
        }
    }

    #[test]
    fn a_slow_start_does_not_cost_a_short_bound_its_cores() {
        let short = Standing { open: 0, longest: SMALL_BOUND, is_full: true, ..PARSER };
        assert!(!fuzzers_lead(short));
        assert!(!fuzzers_lead(Standing { forecast: Some(seconds(2000)), ..short }));
        assert!(fuzzers_lead(Standing { forecast: Some(Duration::MAX), ..short }));
    }

    #[test]
    fn stale_fuzzers_take_turns_with_the_search_until_it_is_full() {
        let turns = |is_full| {
            let stale = Standing { gained: Some(seconds(1)), is_full, ..PARSER };
            [100, 101].map(|now| fuzzers_lead(Standing { now: seconds(now), ..stale }))
        };
        assert_eq!([turns(false), turns(true)], [[false, true], [true, true]]);
    }
}
