//! When work on a query must end: at the deadline, on an alarm, or for lack of memory.

use crate::tuning::{LEAST_QUERY_MEBIBYTES, LONG_PASS};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub struct Limits {
    pub deadline: Instant,
    /// Work stops while one of these is nonzero.
    pub alarms: Vec<&'static AtomicU64>,
    /// The most that one query may take, as no other budget is looked at while it runs.
    pub mebibytes: u32,
}

impl Limits {
    /// A query gets half of `max_memory`, which is in bytes.
    pub fn new(deadline: Instant, max_memory: u64) -> Self {
        let mebibytes = (max_memory >> 21).clamp(LEAST_QUERY_MEBIBYTES, u32::MAX.into()) as u32;
        Self { deadline, alarms: Vec::new(), mebibytes }
    }

    /// Whether the deadline has passed, or an alarm rings.
    pub fn must_stop(&self) -> bool {
        let rings = |alarm: &AtomicU64| alarm.load(Ordering::Relaxed) != 0;
        self.alarms.iter().copied().any(rings) || Instant::now() >= self.deadline
    }

    /// Whether one problem may not have this many bytes.
    pub fn is_too_large(&self, bytes: usize) -> bool {
        bytes >> 20 >= self.mebibytes as usize
    }

    /// Whether work on a problem that has taken this many bytes must end.
    pub fn is_over_limit(&self, bytes: usize) -> bool {
        self.is_too_large(bytes) || self.must_stop()
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.checked_duration_since(Instant::now())
    }
}

/// Whether a pass that has done this many steps should look at the limits.
pub fn is_checkpoint(done: usize) -> bool {
    done % LONG_PASS == LONG_PASS - 1
}
