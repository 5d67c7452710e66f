//! Endless loops, loops that only seem so, and the limits on one input's time and memory.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;
use symx::symbolic_test;

/// Skips records until one is empty. A length of 255 wraps round to no step at all.
fn skip_records(data: &[u8]) {
    let mut at = 0;
    while let Some(&len @ 1..) = black_box(data.get(at)) {
        at += usize::from(len.wrapping_add(1));
    }
}

//= failed kind=hang "endless.rs:12" "[255]" SYMX_CHECK_SOLVER=0
//= optimized: failed kind=hang "[255]" SYMX_CHECK_SOLVER=0
#[symbolic_test(max_failures = 1)]
fn a_parser_that_stands_still(#[symx(max_len = 40)] data: &[u8]) {
    skip_records(data);
}

//= failed kind=hang "305_419_896"
#[symbolic_test(max_steps = 20_000_000, max_failures = 1)]
fn the_search_finds_one_without_the_fuzzer(key: u32) {
    if key == 0x1234_5678 {
        let mut phase = 0_u8;
        while black_box(phase) != 7 {
            phase = (phase + 1) % 5;
        }
    }
}

//= failed kind=hang
#[symbolic_test(max_steps = 40_000_000, max_failures = 1)]
fn a_loop_that_allocates_and_sleeps() {
    let mut latest = Box::new(1);
    while **black_box(&latest) != 0 {
        latest = black_box(Box::new(1));
        thread::sleep(Duration::from_micros(1));
    }
}

fn wait_for_each_other() {
    let flags = [AtomicBool::new(false), AtomicBool::new(false)];
    let wait_for = |other: usize| {
        while !flags[other].load(SeqCst) {
            thread::yield_now();
        }
        flags[1 - other].store(true, SeqCst);
    };
    thread::scope(|scope| {
        scope.spawn(|| wait_for(0));
        wait_for(1);
    });
}

//= failed kind=hang
#[symbolic_test(max_steps = 40_000_000, max_failures = 1, schedules = "one")]
fn two_threads_that_wait_for_each_other() {
    wait_for_each_other();
}

// No native run gets as far as the loop, so nothing shows that other switches would not end it.
//= incomplete reason=steps
#[symbolic_test(max_steps = 10_000_000, schedules = "one")]
fn a_cycle_of_threads_needs_a_native_run() {
    std::fs::write(std::env::temp_dir().join("symx-endless"), "").unwrap();
    wait_for_each_other();
}

#[symbolic_test(max_steps = 200_000_000, schedules = "one")]
fn spinning_until_a_sleeper_wakes_is_no_hang() {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(40));
            is_done.store(true, SeqCst);
        });
        while !is_done.load(SeqCst) {}
    });
}

// The processor would wait an hour too, so only the reading of the clock tells this from a hang.
//= incomplete reason=steps
#[symbolic_test(max_steps = 5_000_000)]
fn waiting_for_the_clock_is_no_hang() {
    // SAFETY: it takes a null pointer.
    let now = || unsafe { libc::time(std::ptr::null_mut()) };
    let end = now() + 3600;
    while now() < end {}
}

//= incomplete reason=steps
#[symbolic_test(max_steps = 5_000_000)]
fn waiting_for_the_time_stamp_is_no_hang() {
    // SAFETY: every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    let now = || unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    let now = || 0_u64;
    let end = now() + (1 << 44);
    while now() < end {}
}

//= incomplete reason=steps
#[symbolic_test(max_steps = 5_000_000)]
fn a_count_in_memory_is_no_hang() {
    let mut count = Box::new(0_u64);
    while **black_box(&mut count) < 1 << 60 {
        *count += 1;
    }
}

//= failed kind=hang "max_run_time" "77"
#[symbolic_test(max_run_time = "50ms")]
fn a_slow_input_fails_under_a_limit(seconds: u32) {
    if seconds == 77 {
        thread::sleep(Duration::from_secs(77));
    }
}

#[symbolic_test(max_run_time = "1 min")]
fn quick_inputs_pass_under_a_limit(is_slow: bool) {
    thread::sleep(Duration::from_micros(is_slow.into()));
}

//= failed kind=allocation "1048577 bytes"
#[symbolic_test(max_allocation = "1MiB", max_steps = 1_000_000)]
fn a_length_field_asks_for_too_much(len: u32) {
    black_box(Vec::<u8>::with_capacity(len as usize));
}

//= failed kind=allocation
#[symbolic_test(max_allocation = "1MiB", max_steps = 1_000_000)]
fn a_request_whose_size_overflows_is_too_large() {
    // SAFETY: the block is not used.
    unsafe { libc::free(black_box(libc::calloc(black_box(usize::MAX), 2))) };
}

#[symbolic_test(max_allocation = "1MiB")]
fn a_request_at_the_limit_passes(len: u32) {
    black_box(Vec::<u8>::with_capacity((len as usize).min(1 << 20)));
}
