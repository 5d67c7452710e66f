//! The same system calls, made on the real kernel and in the model.
//!
//! A constructor runs the case's script natively before `main`. The case then runs it again in the
//! engine, and finds the kernel's answers in the snapshot.

#![allow(unsafe_op_in_unsafe_fn)]

use libc::*;
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use symx::symbolic_test;

const PAGE: usize = 4096;
const WRITE: c_int = PROT_READ | PROT_WRITE;
const PRIVATE: c_int = MAP_PRIVATE | MAP_ANONYMOUS;

/// Each answer, with the line that asked for it.
#[derive(Default)]
struct Log(Vec<(u32, i64)>);

impl Log {
    #[track_caller]
    fn note(&mut self, answer: i64) -> i64 {
        self.0.push((std::panic::Location::caller().line(), answer));
        answer
    }
}

/// The result of a raw call, or its negated error number.
macro_rules! call {
    ($number:expr $(, $argument:expr)*) => {
        match syscall($number $(, $argument as usize)*) {
            -1 => -i64::from(*__errno_location()),
            result => result,
        }
    };
}

static ON_THE_KERNEL: OnceLock<Log> = OnceLock::new();

fn log_of(script: unsafe fn(&mut Log)) -> Log {
    // Growing it could map memory into a hole that the script has made.
    let mut log = Log(Vec::with_capacity(1 << 14));
    // SAFETY: a script touches only its own memory, and puts back what else it changes.
    unsafe { script(&mut log) };
    log
}

macro_rules! compare {
    ($($script:ident),*) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static BEFORE_MAIN: unsafe extern "C" fn(c_int, *const *const c_char) = before_main;

        unsafe extern "C" fn before_main(count: c_int, arguments: *const *const c_char) {
            for index in 1..count as usize {
                // SAFETY: glibc passes a constructor the arguments of `main`.
                let argument = unsafe { CStr::from_ptr(*arguments.add(index)) }.to_bytes();
                $(if argument.ends_with(concat!("compared::", stringify!($script), "_agree").as_bytes()) {
                    ON_THE_KERNEL.get_or_init(|| log_of($script));
                })*
            }
        }
    };
}

compare!(mappings, remappings, signals, futexes, other_calls);

fn agrees(script: unsafe fn(&mut Log)) {
    let (Log(model), Log(kernel)) = (log_of(script), ON_THE_KERNEL.get().unwrap());
    for (step, (model, kernel)) in model.iter().zip(kernel).enumerate() {
        assert!(model == kernel, "step {step}: {model:?} in the model, {kernel:?} on the kernel");
    }
    assert!(model.len() == kernel.len() && model.iter().any(|&(_, answer)| answer < 0));
}

fn pick<T: Copy>(random: &mut fastrand::Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

#[symbolic_test]
fn mappings_agree() {
    agrees(mappings);
}

unsafe fn mappings(log: &mut Log) {
    const PAGES: usize = 12;
    let random = &mut fastrand::Rng::with_seed(1);
    let base = call!(SYS_mmap, 0, PAGES * PAGE, PROT_NONE, PRIVATE, -1isize, 0) as usize;
    // A wrong entry here leads to a fault, natively or in the model.
    let mut access = [Some(PROT_NONE); PAGES];
    for _ in 0..1500 {
        let first = random.usize(..PAGES);
        let count = random.usize(..=(PAGES - first).min(4));
        let len = (count * PAGE).saturating_sub(pick(random, &[0, 0, 1, PAGE - 1]));
        let at = base + first * PAGE + usize::from(random.u8(..16) == 0);
        let (pages, new) =
            (first..first + count, pick(random, &[PROT_NONE, PROT_READ, WRITE, WRITE]));
        match random.u8(..8) {
            0 | 1 => {
                let flags = PRIVATE
                    | pick(random, &[MAP_FIXED, MAP_FIXED_NOREPLACE, MAP_FIXED | MAP_NORESERVE]);
                let offset = pick(random, &[0, 0, 0, 0, 0, PAGE, 1]);
                let result = call!(SYS_mmap, at, len, new, flags, -1isize, offset);
                if log.note(if result < 0 { result } else { result - base as i64 }) >= 0 {
                    access[pages].fill(Some(new));
                }
            }
            2 if log.note(call!(SYS_munmap, at, len)) == 0 => access[pages].fill(None),
            3 | 4 if log.note(call!(SYS_mprotect, at, len, new)) != -i64::from(EINVAL) => {
                access[pages].iter_mut().map_while(Option::as_mut).for_each(|old| *old = new);
            }
            5 => {
                let advice =
                    pick(random, &[MADV_DONTNEED, MADV_DONTNEED, MADV_NORMAL, MADV_WILLNEED]);
                log.note(call!(SYS_madvise, at, len, advice));
            }
            6 => _ = log.note(call!(SYS_msync, at, len, random.u8(..9))),
            7 if count > 1 && access[pages.clone()].iter().all(|&it| it == access[first]) => {
                if log.note(call!(SYS_mremap, at, len, PAGE, 0).min(0)) == 0 {
                    access[first + 1..pages.end].fill(None);
                }
            }
            _ => {}
        }
        let page = random.usize(..PAGES);
        let byte = (base + page * PAGE) as *mut u8;
        if access[page].is_some_and(|it| it != PROT_NONE) {
            log.note(byte.read_volatile().into());
        }
        if access[page] == Some(WRITE) {
            byte.write_volatile(random.u8(1..));
        }
    }
    call!(SYS_munmap, base, PAGES * PAGE);
}

#[symbolic_test]
fn remappings_agree() {
    agrees(remappings);
}

unsafe fn remappings(log: &mut Log) {
    log.note(call!(SYS_mmap, 0, 1usize << 47, WRITE, PRIVATE, -1isize, 0));
    log.note(call!(SYS_mmap, 0, usize::MAX, WRITE, PRIVATE, -1isize, 0));
    log.note(call!(SYS_mmap, 0, 0, PROT_READ, MAP_PRIVATE, 999, 0));
    for access in [PROT_NONE, PROT_READ, WRITE] {
        let old = call!(SYS_mmap, 0, 3 * PAGE, WRITE, PRIVATE, -1isize, 0) as *mut u8;
        old.add(PAGE).write(7);
        log.note(call!(SYS_mlock, old.add(2 * PAGE + 5), 9));
        log.note(call!(SYS_munlock, old.add(2 * PAGE + 5), 9));
        log.note(call!(SYS_munmap, old.add(2 * PAGE), PAGE));
        log.note(call!(SYS_munlock, old, 3 * PAGE));
        log.note(call!(SYS_mremap, old, 2 * PAGE, 0, MREMAP_MAYMOVE));
        log.note(call!(SYS_mprotect, old, PAGE, access));
        if access != WRITE {
            log.note(call!(SYS_mremap, old, 2 * PAGE, 9 * PAGE, MREMAP_MAYMOVE));
        }
        log.note(call!(SYS_mprotect, old, 2 * PAGE, access));
        let new = call!(SYS_mremap, old, 2 * PAGE, 9 * PAGE, MREMAP_MAYMOVE) as *mut u8;
        log.note(call!(SYS_mprotect, new, 9 * PAGE, PROT_READ));
        log.note(new.add(PAGE).read().into());
        log.note(new.add(8 * PAGE).read().into());
        log.note(call!(SYS_munmap, new, 9 * PAGE));
        log.note(call!(SYS_mremap, new, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
    }
}

#[symbolic_test]
fn signals_agree() {
    agrees(signals);
}

unsafe fn signals(log: &mut Log) {
    const USED: [c_int; 5] = [SIGUSR1, SIGUSR2, SIGWINCH, SIGURG, 40];
    let random = &mut fastrand::Rng::with_seed(2);
    let (mut first_mask, ignore) = (0u64, [SIG_IGN as u64, 0, 0, 0]);
    call!(SYS_rt_sigprocmask, SIG_SETMASK, &0u64 as *const u64, &raw mut first_mask, 8);
    USED.iter().for_each(|&signal| _ = call!(SYS_rt_sigaction, signal, ignore.as_ptr(), 0, 8));
    for _ in 0..800 {
        let (signal, size) = (pick(random, &USED), pick(random, &[8, 8, 8, 8, 8, 8, 8, 4]));
        let (set, mut old) = (random.u64(..), [0u64; 4]);
        match random.u8(..4) {
            0 => {
                let new = if random.bool() { &raw const set } else { null() };
                log.note(call!(SYS_rt_sigprocmask, random.u8(..4), new, old.as_mut_ptr(), size));
            }
            1 => {
                let is_harmless = matches!(signal, SIGWINCH | SIGURG);
                let handler = if is_harmless && random.bool() { SIG_DFL } else { SIG_IGN };
                let new = [handler as u64, random.u64(..), random.u64(..), set];
                let signal = pick(random, &[signal, signal, signal, signal, 0, 65, SIGKILL]);
                let new = if random.bool() { new.as_ptr() } else { null() };
                log.note(call!(SYS_rt_sigaction, signal, new, old.as_mut_ptr(), size));
            }
            2 => {
                let signal = pick(random, &[signal, signal, signal, 0, 65]);
                log.note(call!(SYS_tgkill, getpid(), call!(SYS_gettid), signal));
                log.note(call!(SYS_kill, 0, 0));
            }
            _ => _ = log.note(call!(SYS_rt_sigpending, old.as_mut_ptr(), 8)),
        }
        old.iter().for_each(|&word| _ = log.note(word as i64));
    }
    call!(SYS_rt_sigprocmask, SIG_SETMASK, &0u64 as *const u64, 0, 8);
    call!(SYS_rt_sigprocmask, SIG_SETMASK, &raw const first_mask, 0, 8);
}

#[symbolic_test]
fn futexes_agree() {
    agrees(futexes);
}

unsafe fn futexes(log: &mut Log) {
    let random = &mut fastrand::Rng::with_seed(3);
    let words = [5u32; 2];
    for _ in 0..600 {
        let command = pick(random, &[FUTEX_WAIT, FUTEX_WAKE, FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET]);
        let flags =
            pick(random, &[0, FUTEX_PRIVATE_FLAG]) | pick(random, &[0, 0, FUTEX_CLOCK_REALTIME]);
        let word = words.as_ptr() as usize + pick(random, &[0, 0, 0, 4, 2]);
        let time: [i64; 2] =
            pick(random, &[[0, 0], [0, 1000], [0, 1000], [-1, 0], [0, 1_000_000_000]]);
        let (value, bits) = (random.u32(4..6), random.u32(..4));
        log.note(call!(SYS_futex, word, command | flags, value, time.as_ptr(), 0, bits));
    }
    // A sleeper is woken only by the same kind of operation, with one of its bits.
    for (kind, other) in [(FUTEX_PRIVATE_FLAG, 0), (0, FUTEX_PRIVATE_FLAG)] {
        let (word, mut strays) = (AtomicU32::new(0), 0);
        std::thread::scope(|scope| {
            scope.spawn(|| call!(SYS_futex, word.as_ptr(), FUTEX_WAIT_BITSET | kind, 0, 0, 0, 6));
            let wake = |kind, bits| {
                call!(SYS_futex, word.as_ptr(), FUTEX_WAKE_BITSET | kind, 0, 0, 0, bits)
            };
            while strays == 0 && wake(kind, 2) == 0 {
                std::thread::sleep(std::time::Duration::from_millis(1));
                strays += wake(other, 2) + wake(kind, 9);
            }
        });
        log.note(strays + i64::from(word.load(SeqCst)));
    }
}

#[symbolic_test]
fn other_calls_agree() {
    agrees(other_calls);
}

unsafe fn other_calls(log: &mut Log) {
    let mut words = [0i64; 128];
    let buffer = words.as_mut_ptr();
    for flags in 0..10 {
        log.note(call!(SYS_getrandom, buffer, 8, flags));
        log.note(getrandom(buffer.cast(), 8, flags) as i64);
    }
    for clock in [0, 1, 2, 3, 4, 5, 6, 7, 11] {
        log.note(call!(SYS_clock_getres, clock, buffer));
        log.note(*buffer.add(1));
    }
    for time in [[0i64, 1], [-1, 0], [0, -1], [0, 1_000_000_000]] {
        log.note(call!(SYS_nanosleep, time.as_ptr(), 0));
        log.note(call!(SYS_clock_nanosleep, CLOCK_REALTIME, TIMER_ABSTIME, time.as_ptr(), 0));
    }
    for resource in [RLIMIT_STACK, RLIMIT_NOFILE, 99] {
        log.note(call!(SYS_prlimit64, 0, resource, 0, 0));
        log.note(call!(SYS_getrlimit, resource, buffer));
        log.note(*buffer);
    }
    for len in [0, 7, 1024, 1023] {
        log.note(call!(SYS_sched_getaffinity, 0, len, buffer));
        log.note(*buffer);
    }
    log.note(call!(SYS_set_robust_list, buffer, 23));
    log.note(call!(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0));
    log.note(call!(SYS_prctl, PR_SET_NAME, c"longer than the kernel keeps".as_ptr()));
    log.note(call!(SYS_prctl, PR_GET_NAME, buffer));
    log.note(*buffer.add(1));

    // Unlike std, glibc gives a thread no alternate stack.
    extern "C" fn on_a_bare_thread(log: *mut c_void) -> *mut c_void {
        // SAFETY: the other thread waits for this one, and no signal comes.
        unsafe {
            let log = &mut *log.cast::<Log>();
            for new in [[1 << 20, 0, 1 << 16], [1 << 21, 0, 2047], [5, 2, 5], [1 << 22, 0, 1 << 16]]
            {
                let (new, mut old): ([i64; 3], _) = (new, [0i64; 3]);
                log.note(call!(SYS_sigaltstack, new.as_ptr(), old.as_mut_ptr()));
                old.iter().for_each(|&word| _ = log.note(word));
            }
        }
        null_mut()
    }
    let mut thread = 0;
    pthread_create(&mut thread, null(), on_a_bare_thread, (&raw mut *log).cast());
    pthread_join(thread, null_mut());
}
