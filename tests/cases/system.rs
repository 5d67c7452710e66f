//! The environment, the clock, random bytes, mappings, and what is out of reach.

use std::time::{Instant, SystemTime, UNIX_EPOCH};
use symx::symbolic_test;

//= proved "the environment is as in this run"
#[symbolic_test]
fn variables_are_private_to_a_path(#[symx(range = b'a'..=b'z')] letter: u8) {
    assert!(std::env::var_os("SYMX_CASE_LETTER").is_none());
    let text = char::from(letter).to_string();
    // SAFETY: the test has one thread.
    unsafe { std::env::set_var("SYMX_CASE_LETTER", &text) };
    assert_eq!(std::env::var("SYMX_CASE_LETTER"), Ok(text));
}

//= proved "the clock is fixed"
#[symbolic_test]
fn the_clock_moves_forward() {
    let start = Instant::now();
    while start.elapsed().as_millis() < 2 {}
    assert!(SystemTime::now() > UNIX_EPOCH);
}

//= proved "random bytes are fixed"
#[symbolic_test]
fn random_bytes_differ_from_call_to_call() {
    let mut words = [0u64; 2];
    for word in &mut words {
        // SAFETY: the word has eight bytes.
        assert_eq!(unsafe { libc::getrandom((&raw mut *word).cast(), 8, 0) }, 8);
    }
    assert_ne!(words[0], words[1]);
}

//= proved "the processor offers"
#[symbolic_test]
fn features_beyond_the_lifter_are_not_offered() {
    assert!(is_x86_feature_detected!("sse2") && !is_x86_feature_detected!("avx512f"));
}

//= failed kind=signal at (4096,)
#[symbolic_test]
fn a_guard_page(#[symx(range = ..=4096)] offset: usize) {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the write is within the mapping, and at worst traps.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), 8192, access, flags, -1, 0);
        start.cast::<u8>().add(4096).write_volatile(1);
        libc::mprotect(start.add(4096), 4096, libc::PROT_READ);
        assert_eq!(start.cast::<u8>().add(4096).read_volatile(), 1);
        start.cast::<u8>().add(offset).write_volatile(1);
    }
}

//= incomplete reason=unsupported "a socket"
#[symbolic_test]
fn sockets_end_the_path(x: u8) {
    if x == 1 {
        drop(std::os::unix::net::UnixDatagram::unbound());
    }
}

//= incomplete reason=unsupported "a child process"
#[symbolic_test]
fn child_processes_end_the_path(x: u8) {
    if x == 1 {
        drop(std::process::Command::new("true").status());
    }
}

//= failed kind=exit "status 0" at (7,)
#[symbolic_test]
fn exiting_with_zero_fails(x: u8) {
    if x == 7 {
        std::process::exit(0);
    }
}

//= proved "backtraces are empty"
#[symbolic_test]
fn capturing_a_backtrace() {
    std::hint::black_box(std::backtrace::Backtrace::force_capture().to_string());
}

#[symbolic_test]
fn a_new_thread_inherits_the_signal_mask() {
    // SAFETY: all zeros is an empty set, and each pointer is to a set or null.
    let change = |how, signal| unsafe {
        let [mut new, mut old] = std::mem::zeroed();
        libc::sigaddset(&mut new, signal);
        assert_eq!(libc::pthread_sigmask(how, &new, &mut old), 0);
        libc::sigismember(&old, signal) == 1
    };
    assert!(!change(libc::SIG_BLOCK, libc::SIGUSR1));
    assert!(std::thread::spawn(move || change(libc::SIG_UNBLOCK, libc::SIGUSR1)).join().unwrap());
    assert!(change(libc::SIG_UNBLOCK, libc::SIGUSR1) && !change(libc::SIG_BLOCK, libc::SIGUSR1));
}

//= failed kind=signal "SIGFPE" at (true,)
#[symbolic_test]
fn a_blocked_signal_waits(unblocks: bool) {
    // SAFETY: all zeros is an empty set, and the old one is not asked for.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigaddset(&mut set, libc::SIGFPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        libc::raise(libc::SIGFPE);
        if unblocks {
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        }
    }
}
