//! How much of a core the fuzzer takes from the engine's workers and from other tests.

use super::protocol::Status;
use crate::native::Server;
use crate::tuning::fuzz::{
    HALF_SHARE_AFTER, LEAST_SHARE, SHIFT, SLOW_RUN, SPRINT, SPRINT_FACTOR, STALL,
};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Pace {
    started: Instant,
    /// The clock and the processor time at the start of this shift.
    shift: (Instant, Duration),
    /// The engine's count of polls, and when it was seen to change.
    polled: (u64, Instant),
    rested: Duration,
}

fn duration(micros: &AtomicU64) -> Duration {
    Duration::from_micros(micros.load(Ordering::Relaxed))
}

/// That of this process and of the runs that it has waited for.
fn processor_time() -> Duration {
    let used_by = |who| {
        // SAFETY: any bytes are a valid `rusage`, and the call writes only to it.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].map(|it| it.tv_sec * 1_000_000 + it.tv_usec)
    };
    let micros: i64 =
        [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(used_by).sum();
    Duration::from_micros(micros.unsigned_abs())
}

impl Pace {
    pub fn start() -> Self {
        let now = Instant::now();
        Self {
            started: now,
            shift: (now, Duration::ZERO),
            polled: (0, now),
            rested: Duration::ZERO,
        }
    }

    /// For a new process, which has not worked yet.
    pub fn resumed(self) -> Self {
        Self { started: self.started, ..Self::start() }
    }

    /// Notes that new code was reached. The note outlives this process.
    pub fn discovered(&self, server: &Server) {
        let worked = Status::of(server.shared).worked_us.load(Ordering::Relaxed);
        Status::of(server.shared).discovered_us.store(worked, Ordering::Relaxed);
    }

    /// A clock that stands still while the fuzzer rests.
    pub fn worked(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.rested)
    }

    /// Sleeps if the fuzzer is held, or has had its share. Gives the time afterwards.
    pub fn rest(&mut self, server: &Server) -> Instant {
        let (shared, now) = (server.shared, Instant::now());
        if now - self.shift.0 < SHIFT {
            return now;
        }
        while Status::of(shared).held.load(Ordering::Relaxed) != 0 {
            server.beat();
            std::thread::sleep(SHIFT);
        }
        let used = processor_time();
        let worked = used.saturating_sub(self.shift.1).min(now - self.shift.0);
        Status::of(shared).worked_us.fetch_add(worked.as_micros() as u64, Ordering::Relaxed);
        let total = duration(&Status::of(shared).worked_us);
        let is_quick = total.div_duration_f64(SLOW_RUN)
            < Status::of(shared).runs.load(Ordering::Relaxed) as f64;
        let is_hurried = || Status::of(shared).hurried.load(Ordering::Relaxed) != 0;
        let factor = if is_quick { SPRINT_FACTOR } else { 0 };
        if total > SPRINT.max(duration(&Status::of(shared).discovered_us).saturating_mul(factor)) {
            let age = (now - self.started).div_duration_f64(HALF_SHARE_AFTER);
            let awaits_proof = Status::of(shared).awaits_proof.load(Ordering::Relaxed) != 0;
            let most = if awaits_proof { LEAST_SHARE } else { 0.5 };
            let until = self.shift.0 + worked.div_f64((age * age / 2.0).clamp(LEAST_SHARE, most));
            while let Some(left) = until.checked_duration_since(Instant::now())
                && !(is_hurried() || is_quick && self.is_engine_stuck(server))
            {
                server.beat();
                std::thread::sleep(left.min(STALL / 2));
            }
        }
        self.shift = (Instant::now(), used);
        self.rested += self.shift.0 - now;
        self.shift.0
    }

    fn is_engine_stuck(&mut self, server: &Server) -> bool {
        let polls = Status::of(server.shared).polls.load(Ordering::Relaxed);
        if polls != self.polled.0 {
            self.polled = (polls, Instant::now());
        }
        self.polled.1.elapsed() > STALL
    }
}
