//! Covers small inputs first, and foresees from their cost what the largest will take.
//!
//! A task's *size* is the longest collection that it has drawn so far. Each of its inputs has a
//! collection at least that long. So if every task that waits, is lent out or was dropped has a size
//! over `n`, then all inputs with no collection longer than `n` have passed. That holds in any order
//! of search. The order only makes `n` large.
//!
//! The forecast takes the cost up to size `n` to be a power of `n + 1`. A cost that really grows
//! exponentially is thus underrated. One that levels off at larger sizes is overrated.

use crate::tuning::search::{FRESH_CODE, LEAST_COST, SHARE_WHILE_FRESH, SHARE_WHILE_STALE};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub struct Growth {
    /// The time that this attempt at the search has had, and had when it last reached new code.
    spent: Duration,
    last_news: Duration,
    /// How much more than its share of the time the strategy has had, in seconds.
    debt: f64,
    /// The time spent on the tasks of each size.
    costs: BTreeMap<usize, Duration>,
}

impl Growth {
    /// The part of the time in which the strategy picks among all sizes, to look for failures.
    fn share(&self) -> f64 {
        let is_fresh = self.spent - self.last_news < FRESH_CODE + self.spent / 4;
        if is_fresh { SHARE_WHILE_FRESH } else { SHARE_WHILE_STALE }
    }

    pub fn wants_smallest(&self) -> bool {
        self.debt > 0.0
    }

    /// Counts a step for the shares. `took_smallest` is `None` if there was no choice of size.
    pub fn ran(&mut self, time: Duration, took_smallest: Option<bool>, is_new: bool) {
        self.spent += time;
        if is_new {
            self.last_news = self.spent;
        }
        if let Some(took_smallest) = took_smallest {
            self.debt += time.as_secs_f64() * (f64::from(!took_smallest) - self.share());
        }
    }

    /// Counts time that any process has spent on tasks of this size.
    pub fn charge(&mut self, size: usize, time: Duration) {
        *self.costs.entry(size).or_default() += time;
    }

    /// The time that all sizes up to `last` will take, given that those below `open` are covered.
    pub fn forecast(&self, open: usize, last: usize) -> Option<Duration> {
        let up_to = |size| self.costs.range(..=size).map(|(_, &time)| time).sum::<Duration>();
        let seconds = |size| (up_to(size) + LEAST_COST).as_secs_f64();
        // The open size costs at least what it has so far.
        let costs = [open.checked_sub(3)?, open - 2, open - 1, open].map(|it| (it, seconds(it)));
        let mut powers = [1, 2, 3].map(|at| {
            let (size, cost) = costs[at];
            (cost / costs[at - 1].1).ln() / ((size + 1) as f64 / size as f64).ln()
        });
        // The median is not misled by one size at which a parser starts to look at its input.
        powers.sort_by(f64::total_cmp);
        let total = costs[2].1 * ((last + 1) as f64 / open as f64).powf(powers[1]);
        Some(Duration::try_from_secs_f64(total).unwrap_or(Duration::MAX).max(up_to(open)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The forecast for size 20 once size 9 is covered, over the true cost.
    fn forecast_over_truth(cost_of_size: impl Fn(u32) -> u32) -> f64 {
        let cost = |size| Duration::from_millis(cost_of_size(size).into());
        let mut growth = Growth::default();
        (0..10).for_each(|size| growth.charge(size as usize, cost(size)));
        growth.forecast(10, 20).unwrap().div_duration_f64((0..=20).map(cost).sum())
    }

    #[test]
    fn a_forecast_is_never_far_above_the_truth() {
        for cost in [|_| 50, |size| 5 * size, |size| size * size * size] {
            assert!((0.5..1.5).contains(&forecast_over_truth(cost)));
        }
        assert!((0.01..1.0).contains(&forecast_over_truth(|size| 1 << size)));
        assert!(forecast_over_truth(|size| if size == 9 { 1000 } else { 1 }) < 3.0);
    }
}
