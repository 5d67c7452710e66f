//! A wall clock that may read anything, and a monotonic one that moves on by any step.

use crate::body::{note_bounds, take};
use crate::source::moment::since_epoch;
use crate::source::{Ranged, Source};
use crate::{hooks, script};
use std::ops::Bound::Included;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

/// From the start of 1970 to the last moment before 2200.
const LATEST: Duration = Duration::new(7_258_118_399, 999_999_999);
/// About 136 years.
const LONGEST_STEP: Duration = Duration::new(u32::MAX as u64, 999_999_999);
/// The step once a saved case has no more readings, so that a loop which waits for a moment ends.
const STEP_PAST_THE_END: Duration = Duration::from_millis(100);

/// The least that the monotonic clock can read next.
#[derive(Clone, Default)]
pub struct Floor(Arc<Mutex<Duration>>);

impl Floor {
    pub fn get(&self) -> Duration {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `time` pass, and gives the new floor.
    pub fn raise(&self, time: Duration) -> Duration {
        let mut floor = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *floor = floor.saturating_add(time);
        *floor
    }
}

fn up_to(most: Duration) -> impl Source<Value = Duration> {
    Duration::within((Included(Duration::ZERO), Included(most)))
}

/// The time since 1970.
pub fn wall() -> Duration {
    note_bounds(|_| vec!["the wall clock: each reading from 1970 to 2200".into()]);
    take(&since_epoch(up_to(LATEST))).duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub fn monotonic(floor: &Floor) -> Duration {
    note_bounds(|_| vec!["the monotonic clock: each step of up to 136 years".into()]);
    let step = take(&up_to(LONGEST_STEP));
    hooks::remark(format_args!("the monotonic clock moves on by {step:?}"));
    floor.raise(if script::is_past_the_end() { STEP_PAST_THE_END } else { step })
}
