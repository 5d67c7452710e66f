//! How much of a core the fuzzer takes from the engine and from other tests.

use crate::image::native::Server;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// It runs flat out for this long, and until this many times as long as its last discovery took.
const SPRINT: Duration = Duration::from_millis(150);
const SPRINT_FACTOR: u32 = 3;
/// After that its share grows with time, as a proof becomes less likely, up to half of a core.
const HALF_SHARE_AFTER: Duration = Duration::from_secs(7);
const LEAST_SHARE: f64 = 1.0 / 32.0;
const SHIFT: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub struct Pace {
    started: Instant,
    rested: Instant,
}

impl Pace {
    pub fn start() -> Self {
        Self { started: Instant::now(), rested: Instant::now() }
    }

    /// Notes that new code was reached. The note outlives this process.
    pub fn discovered(&self, server: &Server) {
        let now = self.started.elapsed().as_micros() as u64;
        server.shared.discovered_us.store(now, Ordering::Relaxed);
    }

    /// Sleeps if the fuzzer has had its share.
    pub fn rest(&mut self, server: &Server) {
        let is_hurried = || server.shared.hurried.load(Ordering::Relaxed) != 0;
        let now = Instant::now();
        let (worked, age) = (now - self.rested, now - self.started);
        if worked < SHIFT || is_hurried() {
            return;
        }
        let discovered = Duration::from_micros(server.shared.discovered_us.load(Ordering::Relaxed));
        if age > SPRINT.max(discovered.saturating_mul(SPRINT_FACTOR)) {
            let share =
                (age.div_duration_f64(HALF_SHARE_AFTER).powi(2) / 2.0).clamp(LEAST_SHARE, 0.5);
            let until = now + worked.mul_f64(1.0 / share - 1.0);
            while let Some(left) = until.checked_duration_since(Instant::now())
                && !is_hurried()
            {
                server.beat();
                std::thread::sleep(left.min(Duration::from_millis(20)));
            }
        }
        self.rested = Instant::now();
    }

    /// For a new process, which has not worked yet.
    pub fn resumed(self) -> Self {
        Self { rested: Instant::now(), ..self }
    }
}
