//! A clock that starts at the same moment on every path, and moves only when it is used.

use super::threads::{self, Wait};
use super::{Reply, Request, errno, host, unsupported};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::Stop;
use crate::world::{Call, Registry, assumption};
use libc::*;

const SECOND: u64 = 1_000_000_000;
/// How long reading the clock takes, so that a loop which waits for it ends.
const TICK: u64 = 10_000;
/// The start in nanoseconds: a day in January 2027, and an uptime beyond any `Instant` in the
/// snapshot. The machine knows a reading by its value, so neither part is a round number.
const DATE: u64 = 1_800_012_347_318_904_613;
const UPTIME: u64 = 1_123_581_407_271_606_359;
/// The kernel's timers end here, in the year 2262.
const NEVER: u64 = i64::MAX as u64 - DATE;

/// Nanoseconds since the test began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clock(u64);

impl Clock {
    pub fn after(self, nanoseconds: u64) -> Self {
        Self(self.0.saturating_add(nanoseconds))
    }

    pub fn since(self, earlier: Self) -> u64 {
        self.0 - earlier.0
    }

    /// Whether a timer that is set to this moment goes off at all.
    pub fn comes(self) -> bool {
        self.0 < NEVER
    }

    /// The time of day, as seconds and nanoseconds.
    pub fn date(self) -> [u64; 2] {
        split(DATE + self.0)
    }
}

fn split(nanoseconds: u64) -> [u64; 2] {
    [nanoseconds / SECOND, nanoseconds % SECOND]
}

/// What the clock reads when the test begins.
fn origin(clock: clockid_t) -> Result<u64, Stop> {
    match clock {
        CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_TAI => Ok(DATE),
        CLOCK_MONOTONIC | CLOCK_MONOTONIC_COARSE | CLOCK_MONOTONIC_RAW | CLOCK_BOOTTIME => {
            Ok(UPTIME)
        }
        CLOCK_PROCESS_CPUTIME_ID | CLOCK_THREAD_CPUTIME_ID => Ok(0),
        _ => Err(Stop::unsupported(format!("clock {clock}"))),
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
    let clock = first as clockid_t;
    let (to, words) = match number {
        SYS_clock_gettime => (call.number(1)?, reading(call, clock, now)?.to_vec()),
        SYS_clock_getres => (call.number(1)?, vec![0, resolution(call, clock)?]),
        SYS_gettimeofday if call.number(1)? != 0 => {
            return Err(Stop::unsupported("the kernel's time zone"));
        }
        SYS_gettimeofday => (first, vec![seconds, nanoseconds / 1000]),
        _ => (first, vec![seconds]),
    };
    if to != 0 || number == SYS_clock_gettime {
        call.write_words(Addr(to), &words)?;
    }
    words.iter().for_each(|&word| call.m.note_clock_reading(word));
    call.local.system.clock = now;
    call.local.system.slice.clock_readings = call.local.system.slice.clock_readings.wrapping_add(1);
    call.world.assumptions.insert(assumption::CLOCK);
    Ok(if number == SYS_time { seconds } else { 0 })
}

fn reading(call: &Call, clock: clockid_t, now: Clock) -> Result<[u64; 2], Stop> {
    let system = &call.local.system;
    match clock {
        CLOCK_THREAD_CPUTIME_ID if threads::were_started(call) => {
            Err(Stop::unsupported("the processor time of one thread among several"))
        }
        CLOCK_PROCESS_CPUTIME_ID | CLOCK_THREAD_CPUTIME_ID => Ok(split(now.0 - system.idle)),
        _ => Ok(split(origin(clock)? + now.0)),
    }
}

fn resolution(call: &mut Call, clock: clockid_t) -> Result<u64, Stop> {
    origin(clock)?;
    let is_coarse = matches!(clock, CLOCK_REALTIME_COARSE | CLOCK_MONOTONIC_COARSE);
    Ok(if is_coarse { host::coarse_resolution(call) } else { 1 })
}

/// When the `timespec` at `addr` is: a reading of the clock `absolute`, or else a span from now.
pub fn deadline(request: &mut Request, addr: Addr, absolute: Option<clockid_t>) -> Reply<Clock> {
    let seconds = request.read_number(addr, Width::W64)?;
    let nanoseconds = request.read_number(addr.offset(8), Width::W64)?;
    if (seconds as i64) < 0 || nanoseconds >= SECOND {
        return errno(EINVAL);
    }
    let span = seconds.saturating_mul(SECOND).saturating_add(nanoseconds);
    Ok(match absolute {
        Some(clock) => {
            // How long is left depends on the time.
            let readings = &mut request.local.system.slice.clock_readings;
            *readings = readings.wrapping_add(1);
            Clock(span.saturating_sub(origin(clock)?))
        }
        None => request.local.system.clock.after(span),
    })
}

/// `time` is the index of the argument that says how long.
pub fn sleep(request: &mut Request, clock: clockid_t, flags: c_int, time: usize) -> Reply {
    let has_timers = matches!(clock, CLOCK_REALTIME | CLOCK_MONOTONIC | CLOCK_BOOTTIME | CLOCK_TAI);
    if !has_timers || flags & !TIMER_ABSTIME != 0 {
        return unsupported(format!("sleeping on clock {clock} with flags {flags:#x}"));
    }
    let time = request.address(time)?;
    let until = deadline(request, time, (flags == TIMER_ABSTIME).then_some(clock))?;
    threads::wait(request, Wait::Time, Some(until))
}
