//! The environment, the clock, random bytes, mappings, and what is out of reach.

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod compared;

use std::ptr::null_mut;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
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
        let start = libc::mmap(null_mut(), 8192, access, flags, -1, 0);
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
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, null_mut());
        libc::raise(libc::SIGFPE);
        if unblocks {
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, null_mut());
        }
    }
}

fn map(len: usize, access: i32, flags: i32) -> *mut u8 {
    // SAFETY: the kernel picks the address.
    unsafe { libc::mmap(null_mut(), len, access, flags | libc::MAP_ANON, -1, 0).cast() }
}

//= proved "succeed" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn huge_mappings_always_succeed(#[symx(range = 20..=42)] bits: u32) {
    let builder = std::thread::Builder::new().stack_size(1 << bits);
    builder.spawn(|| ()).unwrap().join().unwrap();
}

//= failed kind=signal at (true,)
#[symbolic_test]
fn a_moved_mapping_stays_read_only(writes: bool) {
    let old = map(4096, libc::PROT_READ, libc::MAP_PRIVATE);
    // SAFETY: the write is within the mapping, and at worst traps.
    unsafe {
        let new = libc::mremap(old.cast(), 4096, 1 << 20, libc::MREMAP_MAYMOVE).cast::<u8>();
        if writes {
            new.write_volatile(1);
        }
    }
}

//= failed kind=signal SYMX_DISABLE=fuzzing at (4096,)
#[symbolic_test]
fn no_protection_opens_the_pages_past_a_file(#[symx(range = 4095..=4096)] at: usize) {
    let path = std::env::temp_dir().join("symx-case-past-the-end");
    std::fs::write(&path, "abc").unwrap();
    let file = std::os::fd::IntoRawFd::into_raw_fd(std::fs::File::open(path).unwrap());
    // SAFETY: the read is within the mapping, and at worst traps.
    unsafe {
        let start = libc::mmap(null_mut(), 8192, libc::PROT_NONE, libc::MAP_PRIVATE, file, 0);
        assert_eq!(libc::mprotect(start, 8192, libc::PROT_READ), 0);
        start.cast::<u8>().add(at).read_volatile();
    }
}

//= proved "between the test's mappings" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn protecting_too_much_is_named() {
    let page = map(4096, libc::PROT_READ, libc::MAP_PRIVATE).cast();
    // SAFETY: the engine leaves a gap after each mapping, and nothing runs this natively.
    unsafe { libc::mprotect(page, 8192, libc::PROT_READ) };
}

//= proved "over 4,000 mappings"
#[symbolic_test]
fn many_mappings_are_named() {
    (0..4001).for_each(|_| _ = map(4096, libc::PROT_READ, libc::MAP_PRIVATE));
}

//= proved "between the test's mappings" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn unmapping_twice_is_named() {
    let page = map(4096, libc::PROT_READ, libc::MAP_PRIVATE).cast();
    // SAFETY: nothing is mapped in between.
    assert_eq!(unsafe { [libc::munmap(page, 4096), libc::munmap(page, 4096)] }, [0, 0]);
}

// The kernel answers `EFAULT`, as the advice has split the mapping.
//= incomplete reason=unsupported "several mappings"
#[symbolic_test]
fn growing_across_a_seam() {
    let old = map(8192, libc::PROT_READ, libc::MAP_PRIVATE).cast();
    // SAFETY: nothing uses the memory.
    unsafe {
        libc::madvise(old, 4096, libc::MADV_DONTDUMP);
        libc::mremap(old, 8192, 1 << 20, libc::MREMAP_MAYMOVE);
    }
}

//= incomplete reason=unsupported "is shared" "advice 9" "did not map" "bad pointer" "call 435"
#[symbolic_test]
fn what_is_not_exact_ends_the_path(#[symx(range = 0..5)] which: u8) {
    static KEPT: [u8; 8192] = [1; 8192];
    let shared = map(4096, libc::PROT_READ, libc::MAP_SHARED).cast();
    // SAFETY: nothing uses the memory afterwards.
    unsafe {
        match which {
            0 => libc::madvise(shared, 4096, libc::MADV_DONTNEED),
            1 => libc::madvise(shared, 4096, libc::MADV_REMOVE),
            2 => libc::munmap((KEPT.as_ptr() as usize).next_multiple_of(4096) as _, 4096),
            3 => libc::nanosleep(std::ptr::null(), null_mut()),
            _ => libc::syscall(libc::SYS_clone3, 0usize, 0usize) as i32,
        };
    }
}

//= failed kind=signal at (false,)
#[symbolic_test]
fn a_signal_is_fatal_unless_ignored(ignores: bool) {
    // SAFETY: neither is a handler.
    unsafe {
        libc::signal(libc::SIGUSR1, if ignores { libc::SIG_IGN } else { libc::SIG_DFL });
        libc::raise(libc::SIGUSR1);
    }
}

#[symbolic_test]
fn rust_starts_with_sigpipe_ignored() {
    // SAFETY: it is ignored.
    assert_eq!(unsafe { libc::raise(libc::SIGPIPE) }, 0);
}

//= incomplete reason=unsupported "a signal handler" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_fault_that_the_test_handles_is_no_failure() {
    extern "C" fn open(_: i32, info: *mut libc::siginfo_t, _: usize) {
        // SAFETY: the address is the start of the test's page.
        unsafe { libc::mprotect((*info).si_addr(), 4096, libc::PROT_READ) };
    }
    // SAFETY: the handler makes the page readable.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = open as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGSEGV, &action, null_mut());
        map(4096, libc::PROT_NONE, libc::MAP_PRIVATE).read_volatile();
    }
}

#[symbolic_test]
fn sleeping_takes_no_processor_time() {
    let used = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it only fills in the time.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        time.tv_sec
    };
    let before = used();
    std::thread::sleep(Duration::from_secs(3));
    assert!(used() - before < 2);
}

//= failed kind=deadlock SYMX_DISABLE=fuzzing at (true,)
#[symbolic_test]
fn the_longest_sleep_never_ends(forever: bool) {
    std::thread::sleep(if forever { Duration::MAX } else { Duration::ZERO });
}

//= proved "exit handlers"
#[symbolic_test]
fn exit_handlers_are_not_run() {
    extern "C" fn nothing() {}
    // The optimizer drops the registration of a handler that it sees to be empty.
    let handler = std::hint::black_box(nothing as extern "C" fn());
    // SAFETY: the handler does nothing.
    assert_eq!(unsafe { libc::atexit(handler) }, 0);
}

//= proved "the process id is fixed"
#[symbolic_test]
fn a_threads_id_is_a_listed_assumption() {
    // SAFETY: it has no preconditions.
    assert!(unsafe { libc::gettid() } > 0);
}

//= proved !"process id"
#[symbolic_test]
fn but_not_where_std_asks_for_it() {
    std::thread::spawn(|| drop(std::panic::catch_unwind(|| panic!("caught")))).join().unwrap();
}

//= proved SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_callback_that_ends_in_a_system_call_is_not_glibc() {
    static PAGE: std::sync::atomic::AtomicPtr<libc::c_void> =
        std::sync::atomic::AtomicPtr::new(null_mut());
    unsafe extern "C" {
        fn pthread_once(once: *mut i32, callback: unsafe extern "C" fn()) -> i32;
    }
    unsafe extern "C" fn discard() {
        // SAFETY: the page is the test's own.
        unsafe { libc::madvise(*PAGE.as_ptr(), 4096, libc::MADV_DONTNEED) };
    }
    // SAFETY: the block is one whole page, and there is one thread.
    unsafe {
        assert_eq!(libc::posix_memalign(PAGE.as_ptr(), 4096, 4096), 0);
        let page = (*PAGE.as_ptr()).cast::<u8>();
        page.write_bytes(7, 4096);
        pthread_once(&mut 0, discard);
        assert_eq!(page.read_volatile(), 0);
    }
}

//= proved "the process id is fixed"
#[symbolic_test]
fn a_closure_that_is_inlined_into_std_is_not_std() {
    static ID: std::sync::OnceLock<i32> = std::sync::OnceLock::new();
    // SAFETY: it has no preconditions.
    assert!(*ID.get_or_init(|| unsafe { libc::gettid() }) > 0);
}
