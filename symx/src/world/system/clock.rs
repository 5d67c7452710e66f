//! A clock that starts at the same moment on every path, and moves only when it is used.

use super::threads::{self, Wait};
use super::{Reply, Request, errno};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::Stop;
use crate::world::{Call, Registry, assumption};
use libc::*;

const SECOND: u64 = 1_000_000_000;
/// How long reading the clock takes, so that a loop which waits for it ends.
const TICK: u64 = 10_000;
/// The start in seconds: a day in January 2027, and an uptime beyond any `Instant` in the snapshot.
const DATE: u64 = 1_800_000_000;
const UPTIME: u64 = 1 << 30;

/// Nanoseconds since the test began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clock(u64);

impl Clock {
    pub fn after(self, nanoseconds: u64) -> Self {
        Self(self.0.saturating_add(nanoseconds))
    }

    /// The time of day, as seconds and nanoseconds.
    pub fn date(self) -> [u64; 2] {
        self.reading(CLOCK_REALTIME)
    }

    fn reading(self, clock: clockid_t) -> [u64; 2] {
        [origin(clock) + self.0 / SECOND, self.0 % SECOND]
    }
}

fn origin(clock: clockid_t) -> u64 {
    match clock {
        CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_TAI => DATE,
        CLOCK_PROCESS_CPUTIME_ID | CLOCK_THREAD_CPUTIME_ID | ..0 => 0,
        _ => UPTIME,
    }
}

/// These would read the kernel's own data through the vDSO. Their arguments are the system calls'.
pub fn register(registry: &mut Registry) {
    fn model(call: &mut Call, number: c_long) -> Result<(), Stop> {
        let result = tell(call, number)?;
        call.finish(result)
    }
    registry.library(&["clock_gettime"], |call| model(call, SYS_clock_gettime));
    registry.library(&["clock_getres"], |call| model(call, SYS_clock_getres));
    registry.library(&["gettimeofday"], |call| model(call, SYS_gettimeofday));
    registry.library(&["time"], |call| model(call, SYS_time));
}

pub fn read(request: &mut Request, number: c_long) -> Reply {
    Ok(tell(request, number)?)
}

#[allow(non_upper_case_globals)]
fn tell(call: &mut Call, number: c_long) -> Result<u64, Stop> {
    let now = call.local.system.clock.after(TICK);
    let [seconds, nanoseconds] = now.date();
    let first = call.number(0)?;
    let (to, words) = match number {
        SYS_clock_gettime => (call.number(1)?, now.reading(first as clockid_t).to_vec()),
        SYS_clock_getres => (call.number(1)?, vec![0, 1]),
        SYS_gettimeofday => (first, vec![seconds, nanoseconds / 1000]),
        _ => (first, vec![seconds]),
    };
    if to != 0 {
        call.write_words(Addr(to), &words)?;
    }
    call.local.system.clock = now;
    call.world.assumptions.insert(assumption::CLOCK);
    Ok(if number == SYS_time { seconds } else { 0 })
}

/// When the `timespec` at `addr` is: a reading of the clock `absolute`, or else a span from now.
pub fn deadline(request: &mut Request, addr: Addr, absolute: Option<clockid_t>) -> Reply<Clock> {
    let seconds = request.read_number(addr, Width::W64)?;
    let nanoseconds = request.read_number(addr.offset(8), Width::W64)?;
    if (seconds as i64) < 0 || nanoseconds >= SECOND {
        return errno(EINVAL);
    }
    let span = |seconds: u64| seconds.saturating_mul(SECOND).saturating_add(nanoseconds);
    Ok(match absolute {
        Some(clock) => Clock(seconds.checked_sub(origin(clock)).map_or(0, span)),
        None => request.local.system.clock.after(span(seconds)),
    })
}

/// `time` is the index of the argument that says how long.
pub fn sleep(request: &mut Request, clock: clockid_t, flags: c_int, time: usize) -> Reply {
    let time = request.address(time)?;
    let until = deadline(request, time, (flags & TIMER_ABSTIME != 0).then_some(clock))?;
    threads::wait(request, Wait::Time, Some(until))
}
