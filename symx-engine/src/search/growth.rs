//! Covers small inputs first, and foresees from their cost what the largest will take.
//!
//! A task's *size* is the longest collection that it has drawn so far. Each of its inputs has a
//! collection at least that long. So if every task that waits, is lent out or was dropped has a size
//! over `n`, then all inputs with no collection longer than `n` have passed. That holds in any order
//! of search. The order only makes `n` large.
//!
//! The forecast takes the cost up to size `n` to be a power of `n + 1`. A cost that really grows
//! exponentially is thus underrated. One that levels off at larger sizes is overrated.

use crate::exec::Gain;
use crate::tuning::search::{
    FORECAST_STEPS, FRESH_CODE, LEAST_COST, RISING_POWER, SHARE_WHILE_FRESH,
    SHARE_WHILE_FRESH_AND_PRUNING, SHARE_WHILE_PRUNING, SHARE_WHILE_STALE, STEEP_POWER,
    TIMED_FORKS,
};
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
    own: BTreeMap<usize, Own>,
}

/// What this process has done on the tasks of one size.
#[derive(Default)]
struct Own {
    forks: u64,
    time: Duration,
    /// The most forks on one path.
    depth: u32,
}

impl Growth {
    /// The part of the time in which the strategy picks among all sizes, to look for failures. While
    /// pruning pays, that time does nothing for the proof.
    fn share(&self, gain: Gain) -> f64 {
        let is_fresh = self.spent - self.last_news < FRESH_CODE + self.spent / 4;
        match (is_fresh, gain) {
            (true, Gain::None) => SHARE_WHILE_FRESH,
            (true, _) => SHARE_WHILE_FRESH_AND_PRUNING,
            (false, Gain::Clear) => SHARE_WHILE_PRUNING,
            (false, _) => SHARE_WHILE_STALE,
        }
    }

    pub fn wants_smallest(&self) -> bool {
        self.debt > 0.0
    }

    /// Counts a step for the shares. `took_smallest` is `None` if there was no choice of size.
    pub fn ran(&mut self, time: Duration, took_smallest: Option<bool>, is_new: bool, gain: Gain) {
        self.spent += time;
        if is_new {
            self.last_news = self.spent;
        }
        if let Some(took_smallest) = took_smallest {
            self.debt += time.as_secs_f64() * (f64::from(!took_smallest) - self.share(gain));
        }
    }

    /// Counts time that any process has spent on tasks of this size.
    pub fn charge(&mut self, size: usize, time: Duration) {
        *self.costs.entry(size).or_default() += time;
    }

    pub fn cost(&self, size: usize) -> Duration {
        self.costs.get(&size).copied().unwrap_or_default()
    }

    /// The power of the size by which its time has grown already, or a high one if its forks have. A few
    /// hard queries show no growth.
    pub fn power_at(&self, size: usize) -> f64 {
        if self.is_steep_at(size) {
            return STEEP_POWER;
        } else if size < 2 || self.own.get(&size).is_none_or(|it| it.forks < TIMED_FORKS) {
            return 0.0;
        }
        let growth = self.cost(size).div_duration_f64(self.cost(size - 1) + LEAST_COST);
        growth.log(size as f64 / (size - 1) as f64)
    }

    /// Whether the forks of this size, or of the one before it, are a high power of it already.
    fn is_steep_at(&self, size: usize) -> bool {
        (size.saturating_sub(1)..=size).any(|size| self.forks_outgrow(size, STEEP_POWER))
    }

    /// Whether this size has many forks, which have grown by more than that power of it.
    pub fn forks_outgrow(&self, size: usize, power: f64) -> bool {
        let forks = |size| self.own.get(&size).map_or(0, |it| it.forks);
        let step = || (size as f64 / (size - 1) as f64).powf(power);
        size > 1
            && forks(size) >= TIMED_FORKS
            && forks(size) as f64 > step() * forks(size - 1) as f64
    }

    /// Counts a step of this process.
    pub fn count_forks(&mut self, size: usize, forks: u64, time: Duration) {
        let own = self.own.entry(size).or_default();
        own.forks += forks;
        own.time += time;
    }

    pub fn note_depth(&mut self, size: usize, depth: u32) {
        let own = self.own.entry(size).or_default();
        own.depth = depth.max(own.depth);
    }

    /// Half as many forks again as any path up to this size has had.
    pub fn deeper_than(&self, size: usize) -> Option<u32> {
        let depth = self.own.range(..=size).map(|(_, it)| it.depth).max()?;
        Some(depth + depth / 2)
    }

    /// Whether a path of a greater size has had more than that.
    pub fn deepens_after(&self, size: usize) -> bool {
        let forks = self.deeper_than(size).filter(|_| self.own.contains_key(&size));
        forks.is_some_and(|forks| self.own.range(size + 1..).any(|(_, it)| it.depth > forks))
    }

    /// The time that all sizes up to `last` will take, given that those below `open` are covered. One
    /// step in size is too little to go by, unless it is known that the test `deepens`.
    pub fn forecast(&self, open: usize, last: usize, deepens: bool) -> Option<Duration> {
        (open > 1 || open == 1 && deepens).then_some(())?;
        let time = |size| self.costs.range(..=size).map(|(_, &time)| time).sum::<Duration>();
        let by_time = extrapolate(open, last, |size| (time(size) + LEAST_COST).as_secs_f64());
        // The time of the first sizes is mostly that of lifting code, and hides how they grow.
        let forks = |size| self.own.range(..=size).map(|(_, it)| it.forks).sum::<u64>() as f64;
        let by_forks =
            self.own.get(&open).filter(|it| open <= FORECAST_STEPS && it.forks >= TIMED_FORKS).map(
                |it| {
                    extrapolate(open, last, |size| forks(size) + 1.0) * it.time.as_secs_f64()
                        / it.forks as f64
                },
            );
        let total = by_time.max(by_forks.unwrap_or(0.0));
        Some(Duration::try_from_secs_f64(total).unwrap_or(Duration::MAX))
    }
}

/// What `up_to(last)` will be, if it is a power of `size + 1`. The open size costs at least what it has so far.
fn extrapolate(open: usize, last: usize, up_to: impl Fn(usize) -> f64) -> f64 {
    let stride = open.div_ceil(FORECAST_STEPS);
    let sizes = (0..5).filter_map(|back| open.checked_sub(back * stride));
    let points: Vec<_> = sizes.map(|size| ((size + 1) as f64, up_to(size))).collect();
    let power = |pair: &[(f64, f64)]| (pair[0].1 / pair[1].1).ln() / (pair[0].0 / pair[1].0).ln();
    let mut powers: Vec<_> = points.windows(2).map(power).collect();
    // An exponential's power rises steadily, over the steps that are complete.
    let rises = |pair: &[f64]| RISING_POWER.contains(&(pair[0] / pair[1]));
    let latest = (powers.len() == 4 && powers[1..].windows(2).all(rises)).then(|| powers[1]);
    // The median is not misled by one size at which a parser starts to look at its input.
    powers.truncate(3);
    powers.sort_by(f64::total_cmp);
    let power = latest.unwrap_or(powers[(powers.len() - 1) / 2]);
    let from = |&(size, cost): &(f64, f64)| cost * ((last + 1) as f64 / size).powf(power);
    from(&points[0]).max(from(&points[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The forecast for size 20 once size 9 is covered, over the true cost.
    fn forecast_over_truth(cost_of_size: impl Fn(u32) -> u32) -> f64 {
        let cost = |size| Duration::from_millis(cost_of_size(size).into());
        let mut growth = Growth::default();
        (0..10).for_each(|size| growth.charge(size as usize, cost(size)));
        growth.forecast(10, 20, false).unwrap().div_duration_f64((0..=20).map(cost).sum())
    }

    #[test]
    fn a_forecast_is_never_far_above_the_truth() {
        for cost in [|_| 50, |size| 5 * size, |size| size * size * size] {
            assert!((0.5..1.5).contains(&forecast_over_truth(cost)));
        }
        assert!((0.01..1.0).contains(&forecast_over_truth(|size| 1 << size)));
        assert!(forecast_over_truth(|size| if size == 9 { 1000 } else { 1 }) < 3.0);
    }

    #[test]
    fn forks_show_a_growth_that_a_slow_start_hides() {
        let (mut growth, each) = (Growth::default(), Duration::from_micros(100));
        growth.charge(0, Duration::from_millis(500));
        for (size, forks) in [(0, 1), (1, 20), (2, 400), (3, 4000)] {
            growth.charge(size, each * forks);
            growth.count_forks(size, forks.into(), each * forks);
        }
        let truth = each.mul_f64(20f64.powi(8));
        assert!((Duration::from_secs(60)..truth).contains(&growth.forecast(3, 8, false).unwrap()));
    }

    #[test]
    fn only_many_forks_that_multiply_are_steep() {
        let is_steep = |forks: [u64; 4]| {
            let mut growth = Growth::default();
            (1..).zip(forks).for_each(|(size, it)| growth.count_forks(size, it, Duration::ZERO));
            growth.is_steep_at(4)
        };
        assert!(is_steep([8, 64, 512, 1]) && is_steep([1, 2, 50, 400]));
        assert!(!is_steep([100, 800, 2700, 6400]) && !is_steep([1, 1, 9, 90]));
    }

    #[test]
    fn time_shows_a_power_only_over_many_forks() {
        let power = |forks| {
            let mut growth = Growth::default();
            for (size, time) in [(1, 9), (2, 79), (3, 270)] {
                growth.charge(size, Duration::from_millis(time));
                growth.count_forks(size, forks, Duration::ZERO);
            }
            growth.power_at(3)
        };
        assert!((power(TIMED_FORKS) - 3.0).abs() < 1e-6 && power(TIMED_FORKS - 1) == 0.0);
    }

    #[test]
    fn one_costly_size_gives_no_forecast_unless_larger_ones_fork_more() {
        let mut growth = Growth::default();
        growth.charge(1, Duration::from_secs(1));
        [(1, 10), (8, 12)].into_iter().for_each(|(size, depth)| growth.note_depth(size, depth));
        assert_eq!(growth.forecast(1, 8, growth.deepens_after(1)), None);
        growth.note_depth(5, 40);
        assert!(growth.forecast(1, 8, growth.deepens_after(1)) > Some(Duration::from_secs(60)));
    }
}
