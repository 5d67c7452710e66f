//! Keeps trials from costing much time in the solver.
//!
//! Their limits in steps do not stop a wider state that runs away in a loop, with each query slower than
//! the last, nor one whose queries are all harder than a real state's.

use crate::tuning::exec::{
    LEAST_TRIAL_DELAY, SLOW_TRIAL_STEP, SLOW_UNPAID_STEP, STEPS_WORTH_A_DELAY, TRIAL_DELAY,
    UNPAID_DELAY_SHARE, UNPAID_SHARE,
};
use std::ops::Range;
use std::time::Duration;

#[derive(Default)]
pub struct Pace {
    /// How far the latest work has fallen behind the slowest pace that is allowed.
    delay: Duration,
    rests_until: Option<Duration>,
    /// The time of all trials.
    spent: Duration,
}

impl Pace {
    /// Counts the work of some `time`, and says whether the open trials are too slow. Unless pruning
    /// has `saved` enough steps to pay for that, trials then rest for as long as the test has run.
    pub fn is_lost(&mut self, time: Range<Duration>, steps: u64, saved: u64) -> bool {
        let pays = pays(saved);
        self.spent += time.end - time.start;
        let step = if pays { SLOW_TRIAL_STEP } else { SLOW_UNPAID_STEP };
        let allowed = step * u32::try_from(steps).unwrap_or(u32::MAX);
        self.delay = (self.delay + (time.end - time.start)).saturating_sub(allowed);
        let unpaid = (time.end / UNPAID_DELAY_SHARE).clamp(LEAST_TRIAL_DELAY, TRIAL_DELAY);
        let is_lost = self.delay > if pays { TRIAL_DELAY } else { unpaid };
        if is_lost {
            (self.delay, self.rests_until) = (Duration::ZERO, (!pays).then(|| 2 * time.end));
        }
        is_lost
    }

    /// Whether no trial may start. One that `is_nested` in another belongs to that one's work.
    pub fn rests(&self, now: impl FnOnce() -> Duration, saved: u64, is_nested: bool) -> bool {
        if pays(saved) || self.spent.is_zero() {
            return false;
        }
        let now = now();
        let has_had_its_part = !is_nested && self.spent > LEAST_TRIAL_DELAY.max(now / UNPAID_SHARE);
        has_had_its_part || self.rests_until.is_some_and(|end| now < end)
    }
}

fn pays(saved: u64) -> bool {
    saved > STEPS_WORTH_A_DELAY
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_work_earns_no_time_for_a_runaway() {
        let mut pace = Pace::default();
        let mut is_lost = |time, steps| pace.is_lost(Duration::ZERO..time, steps, u64::MAX);
        assert!((0..1000).all(|_| !is_lost(SLOW_TRIAL_STEP * 1000, 10_000)));
        let slow = |_: &u32| is_lost(TRIAL_DELAY / 10 + SLOW_TRIAL_STEP * 101, 100);
        assert_eq!(Vec::from_iter((1..=25).filter(slow)), [10, 20]);
    }

    #[test]
    fn slow_trials_that_do_not_pay_get_a_small_part_of_the_time() {
        let (mut pace, time) = (Pace::default(), Duration::from_millis);
        let mut spent = Vec::new();
        for now in 0..4000 {
            if !pace.rests(|| time(now), 0, true) {
                pace.is_lost(time(now)..time(now + 1), 0, 0);
                spent.push(now);
            }
        }
        let before = |end| spent.iter().filter(|&&now| now < end).count() as u64;
        assert!([1000, 2000, 4000].iter().all(|&end| (1..end / 6).contains(&before(end))));
        assert!(before(4000) > before(2000));
    }

    #[test]
    fn quick_trials_get_more_than_their_part_only_once_pruning_pays() {
        let spent = |saved| {
            let (mut pace, time) = (Pace::default(), Duration::from_millis);
            let works = |&now: &u64| {
                !pace.rests(|| time(now), saved, false)
                    && !pace.is_lost(time(now)..time(now + 1), 10_000, saved)
            };
            (0..4000).filter(works).count()
        };
        assert_eq!([spent(0), spent(u64::MAX)], [400, 4000]);
    }
}
