//! How much other work on the machine holds this test up.

use crate::tuning::drive::{LOAD_PERIOD, USUAL_STRETCH};
use std::time::Duration;

/// How long this thread has waited for a core.
pub fn time_queued() -> Option<Duration> {
    let times = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    times.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
}

/// Whether no more threads want to run than there are cores. One may be this test's fuzzer, or its snapshot.
pub fn has_idle_core() -> bool {
    let running = || {
        let load = std::fs::read_to_string("/proc/loadavg").ok()?;
        load.split([' ', '/']).nth(3)?.parse::<libc::c_long>().ok()
    };
    // SAFETY: it has no preconditions.
    running().is_some_and(|running| running <= unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) })
}

/// The age of a test, which grows more slowly on a machine that is overloaded.
#[derive(Default)]
pub struct Age {
    /// The time on the clock at the last look, and the age that was then given.
    looked: Duration,
    age: Duration,
}

impl Age {
    pub fn at(&mut self, clock: Duration, queued: impl FnOnce() -> Option<Duration>) -> Duration {
        if clock >= self.looked + LOAD_PERIOD {
            let unhindered = clock.saturating_sub(queued().unwrap_or_default());
            self.looked = clock;
            self.age = unhindered.mul_f64(USUAL_STRETCH).min(clock).max(self.age);
        }
        self.age
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unusual_waiting_holds_the_age_back() {
        let second = Duration::from_secs(1);
        let age = |queued| Age::default().at(second, || queued);
        assert_eq!([age(None), age(Some(second / 4))], [second; 2]);
        assert!((second / 10..second / 5).contains(&age(Some(second * 9 / 10))));
    }
}
