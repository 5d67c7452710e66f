//! What stands in for libc's functions. Each runs with stubs paused, so it can call its original.

use super::clock::{self, Floor};
use crate::body::{note_bounds, take};
use crate::host::Settings;
use crate::source::MAX_LEN;
use crate::source::adapter::len;
use crate::stub::{self, paused};
use crate::{Symbolic, script};
use libc::{c_int, c_long, c_uint, clockid_t, time_t, timespec, timeval};
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use symx_abi::Asker;

/// What one run's stubs share.
#[derive(Clone)]
struct Readings {
    settings: Settings,
    floor: Floor,
}

/// By the scope of the run, as several `call!`s may be running.
static RUNS: Mutex<Vec<(u64, Readings)>> = Mutex::new(Vec::new());

fn readings() -> Option<Readings> {
    let (scope, runs) = (script::scope(), RUNS.lock().unwrap_or_else(PoisonError::into_inner));
    runs.iter().find(|run| run.0 == scope).map(|run| run.1.clone())
}

pub fn install(settings: &Settings) {
    macro_rules! replace {
        ($($name:ident),*) => {{$(
            let (original, replacement) = (libc::$name as *const (), $name as *const ());
            stub::add(stringify!($name), original, replacement, Asker::Runtime);
        )*}};
    }
    let scope = script::scope();
    let mut runs = RUNS.lock().unwrap_or_else(PoisonError::into_inner);
    runs.retain(|run| run.0 != scope);
    runs.push((scope, Readings { settings: *settings, floor: Floor::default() }));
    drop(runs);
    if settings.any_clock {
        replace!(clock_gettime, gettimeofday, time, clock_nanosleep);
    }
    if settings.any_random {
        replace!(getrandom);
    }
    replace!(syscall);
}

/// The floor of the run's monotonic clock, if that is an input and `clock` names it.
fn floor_of(clock: clockid_t) -> Option<Floor> {
    use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE, CLOCK_MONOTONIC_RAW};
    match clock {
        CLOCK_MONOTONIC | CLOCK_MONOTONIC_COARSE | CLOCK_MONOTONIC_RAW | CLOCK_BOOTTIME => {
            readings().filter(|it| it.settings.any_clock).map(|it| it.floor)
        }
        _ => None,
    }
}

fn to_timespec(time: Duration) -> timespec {
    let tv_sec = time.as_secs().try_into().unwrap_or(time_t::MAX);
    timespec { tv_sec, tv_nsec: time.subsec_nanos().into() }
}

/// `None` if the kernel would refuse it.
fn to_duration(time: &timespec) -> Option<Duration> {
    let nanos = u32::try_from(time.tv_nsec).ok().filter(|&nanos| nanos < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanos))
}

unsafe extern "C-unwind" fn clock_gettime(clock: clockid_t, to: *mut timespec) -> c_int {
    paused(|| {
        let reading = match clock {
            libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => Some(clock::wall()),
            _ => floor_of(clock).map(|floor| clock::monotonic(&floor)),
        };
        // SAFETY: the caller gives room for the reading.
        unsafe {
            let Some(reading) = reading else { return libc::clock_gettime(clock, to) };
            to.write(to_timespec(reading));
        }
        0
    })
}

unsafe extern "C-unwind" fn gettimeofday(to: *mut timeval, zone: *mut libc::timezone) -> c_int {
    // SAFETY: the caller gives room for each, or null.
    paused(|| unsafe {
        if let Some(to) = to.as_mut() {
            let now = clock::wall();
            *to = timeval { tv_sec: now.as_secs() as time_t, tv_usec: now.subsec_micros().into() };
        }
        if zone.is_null() { 0 } else { libc::gettimeofday(std::ptr::null_mut(), zone) }
    })
}

unsafe extern "C-unwind" fn time(to: *mut time_t) -> time_t {
    let now = paused(clock::wall).as_secs() as time_t;
    // SAFETY: the caller gives room for the reading, or null.
    if let Some(to) = unsafe { to.as_mut() } {
        *to = now;
    }
    now
}

/// glibc's other ways to sleep come here. The monotonic clock moves on by at least the time slept.
unsafe extern "C-unwind" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> c_int {
    // SAFETY: the pointers are the caller's, or to a local.
    paused(|| unsafe {
        let is_absolute = flags & libc::TIMER_ABSTIME != 0;
        let floor = floor_of(if is_absolute { clock } else { libc::CLOCK_MONOTONIC });
        let Some((floor, given)) = floor.zip(time.as_ref().and_then(to_duration)) else {
            return libc::clock_nanosleep(clock, flags, time, left);
        };
        let span = if is_absolute { given.saturating_sub(floor.get()) } else { given };
        let error = libc::clock_nanosleep(clock, 0, &to_timespec(span), left);
        if error == 0 {
            floor.raise(span);
        }
        error
    })
}

unsafe extern "C-unwind" fn getrandom(to: *mut c_void, wanted: usize, flags: c_uint) -> isize {
    // SAFETY: the caller gives room for the bytes.
    paused(|| unsafe {
        // Insecure bytes are how std asks for the key of `RandomState`, which has its own model.
        if wanted == 0 || !matches!(flags & !libc::GRND_NONBLOCK, 0 | libc::GRND_RANDOM) {
            return libc::getrandom(to, wanted, flags);
        }
        note_bounds(|_| vec!["the system's random bytes: any".into()]);
        // The kernel, too, may cut a long request short.
        let bytes = take(&len(Vec::<u8>::source(), wanted.min(MAX_LEN), None));
        to.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        bytes.len() as isize
    })
}

/// Variadic arguments lie where fixed ones would.
unsafe extern "C-unwind" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    // SAFETY: each call has the caller's arguments.
    paused(|| unsafe {
        let settings = || readings().map_or(Settings::DEFAULT, |it| it.settings);
        match number {
            libc::SYS_getrandom if settings().any_random => getrandom(a as _, b, c as _) as c_long,
            libc::SYS_clock_gettime if settings().any_clock => clock_gettime(a as _, b as _).into(),
            libc::SYS_futex => futex(a, b as c_int, c, d as _, [e, f]),
            _ => libc::syscall(number, a, b, c, d, e, f),
        }
    })
}

/// A deadline was worked out from a drawn reading, so it is moved to the kernel's clock.
unsafe fn futex(
    word: usize,
    operation: c_int,
    value: usize,
    time: *const timespec,
    [other, bits]: [usize; 2],
) -> c_long {
    // SAFETY: the pointers are the caller's, or to a local. A wait takes a time or null.
    unsafe {
        let make = |time: *const timespec| {
            libc::syscall(libc::SYS_futex, word, operation, value, time, other, bits)
        };
        let command = operation & !libc::FUTEX_PRIVATE_FLAG;
        let waits = matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET);
        let given = if waits { time.as_ref().and_then(to_duration) } else { None };
        let floor = given.and_then(|_| floor_of(libc::CLOCK_MONOTONIC));
        let Some((given, floor)) = given.zip(floor) else { return make(time) };
        let (mut span, mut now) = (given, to_timespec(Duration::ZERO));
        if command == libc::FUTEX_WAIT_BITSET {
            span = given.saturating_sub(floor.get());
            libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now);
        }
        let result = make(&to_timespec(span.saturating_add(to_duration(&now).unwrap_or_default())));
        if result == -1 && *libc::__errno_location() == libc::ETIMEDOUT {
            floor.raise(span);
        }
        result
    }
}
