//! `stub!`, and the clock and randomness as inputs.

use std::hint::black_box;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use symx::{cover, stub, symbolic_test};

fn level() -> u8 {
    1
}

fn any_level() -> u8 {
    symx::any()
}

//= proved "`level` acts as its stub"
//= optimized: incomplete reason=unsupported "opt-level = 0"
#[symbolic_test]
fn a_stub_holds_from_its_line_on() {
    assert_eq!(level(), 1);
    stub!(level, any_level);
    let seen = black_box(level as fn() -> u8)();
    cover!(seen == 200);
}

//= optimized: skip stubs need code that is not optimized
#[symbolic_test]
fn a_stub_holds_on_its_own_path(wanted: bool) {
    fn nine() -> u8 {
        9
    }
    if wanted {
        stub!(level, nine);
    }
    assert_eq!(level(), if wanted { 9 } else { 1 });
}

//= failed "in a thread"
//= optimized: skip stubs need code that is not optimized
#[symbolic_test]
fn a_stub_holds_in_other_threads() {
    stub!(level, any_level);
    assert!(std::thread::spawn(level).join().unwrap() != 77, "in a thread");
}

fn width<T>(_: T) -> usize {
    size_of::<T>()
}

//= optimized: skip stubs need code that is not optimized
#[symbolic_test]
fn only_one_instance_is_replaced(number: u16) {
    fn none(_: u16) -> usize {
        0
    }
    stub!(width, none);
    assert_eq!((width(number), width(0u32)), (0, 4));
}

//= failed "a dependency"
//= optimized: skip stubs need code that is not optimized
#[symbolic_test]
fn a_dependency_is_replaced() {
    stub!(fastrand::bool, symx::any::<bool>);
    assert!(!(0..40).all(|_| fastrand::bool()), "a dependency");
}

//= failed "adopted"
#[symbolic_test]
fn a_shared_library_is_replaced() {
    unsafe extern "C" fn any_parent() -> libc::pid_t {
        symx::any()
    }
    stub!(libc::getppid, any_parent);
    assert!(std::os::unix::process::parent_id() != 0x1234_5678, "adopted");
}

#[inline(always)]
fn folded() -> u8 {
    1
}

//= incomplete reason=unsupported "a stub of `folded`"
#[symbolic_test]
fn an_inlined_original_gives_no_proof() {
    stub!(folded, any_level);
    assert_eq!(folded(), 1);
}

fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

//= proved "from 1970 to 2200" !"the clock is fixed"
#[symbolic_test(clock = "any")]
fn the_wall_clock_has_its_range() {
    let (first, second) = (seconds_now(), seconds_now());
    cover!(first == 0 && second == 7_258_118_399);
    cover!(second < first);
    assert!(first < 7_258_118_400);
}

//= failed "past 2038"
#[symbolic_test(clock = "any")]
fn libc_reads_the_same_clock() {
    i32::try_from(unsafe { libc::time(std::ptr::null_mut()) }).expect("past 2038");
}

/// As on the real clock, a sleep or a wait takes at least its time.
#[symbolic_test(clock = "any")]
fn waiting_moves_the_monotonic_clock() {
    let (start, pause) = (Instant::now(), Duration::from_millis(2));
    std::thread::sleep(pause);
    assert!(Instant::now() >= start + pause);
}

//= no-alarm
#[symbolic_test(clock = "any", max_steps = "300k")]
fn a_timeout_ends_whatever_the_clock_reads() {
    let (lock, signal) = (Mutex::new(()), Condvar::new());
    let waited = signal.wait_timeout(lock.lock().unwrap(), Duration::from_millis(1));
    assert!(waited.unwrap().1.timed_out());
}

//= failed "no time passed"
#[symbolic_test(clock = "any")]
fn the_monotonic_clock_may_stand_still() {
    assert!(!Instant::now().elapsed().is_zero(), "no time passed");
}

//= failed "a chosen key"
#[symbolic_test(random = "any")]
fn the_system_call_gives_any_bytes() {
    let mut key = [0u8; 6];
    assert_eq!(unsafe { libc::syscall(libc::SYS_getrandom, key.as_mut_ptr(), 6, 0) }, 6);
    assert!(key != *b"secret", "a chosen key");
}

//= proved "random bytes are fixed"
#[symbolic_test(clock = "any")]
fn one_option_leaves_the_other_fixed() {
    let mut key = [0u8; 6];
    unsafe { libc::getrandom(key.as_mut_ptr().cast(), 6, 0) };
    assert!(key != *b"secret");
}
