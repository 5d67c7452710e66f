//! Foresees the end of a test from when each size was covered, by whichever search.
//!
//! Over the first few sizes a power cannot be told from an exponential. So each is taken to cost a fixed
//! multiple of the one before, once two in a row have. Otherwise none is taken to cost more than the last.
//! A size that is far off is reached by a low power at best.

use crate::tuning::drive::{FAR_OFF, FIRST_SIZES, STEEPEST_POWER, TIME_PER_WORK};
use crate::tuning::search::{LEAST_COST, STEEP_POWER};
use std::time::Duration;

/// When each size was covered.
#[derive(Default)]
pub struct Strides(Vec<Duration>);

impl Strides {
    /// Hears that the sizes below `open` are covered.
    pub fn note(&mut self, open: usize, now: Duration) {
        if open > self.0.len() {
            self.0.resize(open, now);
        }
    }

    /// The least size that was open at that time.
    pub fn open_at(&self, time: Duration) -> usize {
        self.0.partition_point(|&covered| covered <= time)
    }

    /// The time by which the sizes up to `last` will be covered, at the earliest.
    pub fn end(&self, now: Duration, last: usize) -> Duration {
        let seconds = self.by_multiples(now, last).max(self.by_a_power(now, last));
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }

    /// The same if each size costs by its square, as it does at least where paths get longer and more, or
    /// by the higher `power` that it has shown. The open one has had this much `work`.
    pub fn end_if_deepening(
        &self,
        now: Duration,
        last: usize,
        work: Duration,
        power: f64,
    ) -> Duration {
        let open = self.0.len();
        let Some(&began) = self.0.last().filter(|_| open <= FIRST_SIZES / 2) else { return now };
        let power = if open > 2 { power.clamp(2.0, STEEP_POWER) } else { 2.0 };
        let cost = |size| (size as f64 / open as f64).powf(power);
        let time = (now - began).min(work.mul_f64(TIME_PER_WORK));
        began + time.mul_f64((open..=last.min(FIRST_SIZES)).map(cost).sum())
    }

    fn by_a_power(&self, now: Duration, last: usize) -> f64 {
        let open = self.0.len();
        if open < 2 || last < FAR_OFF * open.max(FIRST_SIZES / 2) {
            return 0.0;
        }
        // It goes by the last half of the sizes, and is halved for noise.
        let half = open / 2;
        let growth = now.div_duration_f64(self.0[half] + LEAST_COST);
        let power = growth.log((open + 1) as f64 / (half + 1) as f64).min(STEEPEST_POWER);
        now.as_secs_f64() * ((last + 1) as f64 / (open + 1) as f64).powf(power) / 2.0
    }

    fn by_multiples(&self, now: Duration, last: usize) -> f64 {
        if self.0.len() >= FIRST_SIZES {
            return 0.0;
        }
        let ends: Vec<_> = [Duration::ZERO].iter().chain(&self.0).copied().chain([now]).collect();
        let cost = |size: usize| (ends[size + 1] - ends[size] + LEAST_COST).as_secs_f64();
        let from = |size: usize| {
            let growth = |size| cost(size) / cost(size - 1);
            let growth = if size < 2 { 1.0 } else { growth(size).min(growth(size - 1)).max(1.0) };
            let later = (size..last.min(FIRST_SIZES)).map(|it| growth.powi((it + 1 - size) as i32));
            ends[size + 1].as_secs_f64() + cost(size) * later.sum::<f64>()
        };
        // The first size has the start-up in it. The open one has not had all of its time yet.
        (self.0.len().max(2) - 1..=self.0.len()).map(from).fold(0.0, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The foreseen end of 8 sizes in seconds, from what the first have cost in milliseconds.
    fn end(costs: &[u64]) -> f64 {
        end_of(costs, 8)
    }

    fn after(costs: &[u64]) -> (Strides, Duration) {
        let (mut strides, mut now) = (Strides::default(), Duration::ZERO);
        for (size, &cost) in costs.iter().enumerate() {
            strides.note(size, now);
            now += Duration::from_millis(cost);
        }
        (strides, now)
    }

    fn end_of(costs: &[u64], last: usize) -> f64 {
        let (strides, now) = after(costs);
        strides.end(now, last).as_secs_f64()
    }

    #[test]
    fn squares_are_carried_on_only_from_a_small_size_that_is_not_the_first() {
        let squares = [30, 10, 40, 90, 160, 250, 360, 490, 640];
        let foreseen = |open: usize| {
            let (strides, now) = after(&squares[..=open]);
            strides.end_if_deepening(now, 8, now, 0.0).as_micros().div_ceil(100) / 10
        };
        assert_eq!([0, 1, 2, 4, 5].map(foreseen), [30, 2070, 2070, 2070, 580]);
    }

    #[test]
    fn a_size_that_has_only_waited_foretells_little() {
        let (strides, now) = after(&[10, 10, 10, 900]);
        let end = |work, power| strides.end_if_deepening(now, 8, work, power).as_secs();
        assert_eq!(
            [end(now, 1.0), end(now, 3.0), end(now, 9.0), end(now / 100, 4.0)],
            [19, 42, 97, 2]
        );
    }

    #[test]
    fn steady_growth_is_carried_on() {
        let truth = (0..=8).map(|size| 0.1 * 2f64.powi(size)).sum::<f64>();
        assert!((0.9..=1.0).contains(&(end(&[100, 200, 400, 800]) / truth)));
        assert!((0.9..=1.0).contains(&(end(&[100, 200, 400, 1]) / truth)));
    }

    #[test]
    fn one_jump_is_no_growth() {
        assert!((5.0..5.1).contains(&end(&[20, 5, 5, 5, 1000])));
        assert!((5.0..5.1).contains(&end(&[20, 5, 5, 5, 1000, 1000])));
    }

    #[test]
    fn a_size_that_is_far_off_is_underrated() {
        for power in 0..5 {
            let costs = Vec::from_iter((1..=65).map(|size: u64| 10 * size.pow(power)));
            let truth = costs.iter().sum::<u64>() as f64 / 1000.0;
            assert!((0.01..1.0).contains(&(end_of(&costs[..11], 64) / truth)), "{power}");
        }
    }

    #[test]
    fn a_slow_start_says_nothing() {
        assert_eq!(end(&[9000]), 0.0);
        assert!(end(&[5000, 10]) < 5.1);
    }
}
