//! How long a plain search still has to go, from how fast it gets through its tree.
//!
//! Each fork halves a state's weight, so the weight that waits is the part of the tree that is left.

use crate::search::Search;
use crate::tuning::drive::FORECAST_PERIOD;
use std::time::Duration;

#[derive(Default)]
pub struct Forecast {
    /// The search's time, paths and waiting weight at the last look.
    last: Option<(Duration, f64, f64)>,
    /// Seconds until no weight is left, at the latest pace.
    pub seconds_left: f64,
    pub seconds_per_path: f64,
}

impl Forecast {
    pub fn update(&mut self, search: &Search) {
        let now = search.spent();
        if self.last.is_some_and(|(then, ..)| now <= then.mul_f64(1.0 + FORECAST_PERIOD)) {
            return;
        }
        let weight: f64 = search.tasks().map(|task| (-f64::from(task.info.depth)).exp2()).sum();
        if let Some((then, paths, before)) =
            self.last.replace((now, search.ledger().multiplicity(), weight))
        {
            let seconds = (now - then).as_secs_f64();
            self.seconds_left = seconds * weight / (before - weight).max(f64::MIN_POSITIVE);
            self.seconds_per_path = seconds / (search.ledger().multiplicity() - paths).max(1.0);
        }
    }
}
