//! Inside a native run: turns signals and `exit` into endings, with the call stack.
//!
//! A handler uses no thread-local of the engine's, as its first use on a thread calls `malloc`.

use super::driver::shared;
use super::ending::Ending;
use super::memory;
use super::process::leave;
use super::shared::Shared;
use crate::config::Exit;
use crate::image::Stack;
use crate::outcome::FailureKind;
use crate::tuning::native::{HANDLER_STACK, MAX_FRAMES};
use libc::{c_int, c_void};
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV: invalid memory access"),
    (libc::SIGBUS, "SIGBUS: invalid memory access"),
    (libc::SIGFPE, "SIGFPE: division by zero or overflow"),
    (libc::SIGILL, "SIGILL: illegal instruction"),
    (libc::SIGTRAP, "SIGTRAP: breakpoint"),
    (libc::SIGABRT, "the process aborted"),
];

static STACK_LIMIT: AtomicU64 = AtomicU64::new(0);
static EXIT: OnceLock<Exit> = OnceLock::new();

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, &mut Frames) -> c_int,
        frames: &mut Frames,
    ) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, interrupted: &mut c_int) -> u64;
}

pub fn install(stack: Stack, exit: Exit) {
    EXIT.get_or_init(|| exit);
    STACK_LIMIT.store(stack.limit.0, Ordering::Relaxed);
    let null = std::ptr::null_mut::<c_void>();
    // SAFETY: the handlers have the signatures that these calls expect, and a stack of their own.
    unsafe {
        if let Some(stack) = memory::map_private(HANDLER_STACK) {
            let ss_sp = stack.as_mut_ptr().cast();
            libc::sigaltstack(
                &libc::stack_t { ss_sp, ss_flags: 0, ss_size: stack.len() },
                null.cast(),
            );
        }
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        // A fault inside the handler then ends the process.
        libc::sigfillset(&mut action.sa_mask);
        for (signal, _) in SIGNALS {
            libc::sigaction(signal, &action, null.cast());
        }
        on_exit(exiting, null);
    }
}

/// Makes a panic of the engine's own std end this fork, as a run that shows nothing. Otherwise it
/// would abort in a hook, or unwind into the guest's harness and exit, and either would pass for
/// the test's failure.
pub fn contain_engine_panics(shared: &'static Shared) {
    std::panic::set_hook(Box::new(|panic| {
        Ending::Effect.record(shared, "");
        let _ = writeln!(std::io::stderr(), "the engine {panic}");
        leave()
    }));
}

/// Drops the notes about a panic that the test caught.
pub fn forget_panic() {
    shared().panic.clear();
    shared().stack.clear();
}

extern "C" fn exiting(status: c_int, _: *mut c_void) {
    forget_panic();
    record_exit(status);
    record_stack(false);
    leave()
}

pub fn record_exit(status: c_int) {
    if EXIT.get().is_some_and(|exit| exit.allows(status)) {
        return Ending::Passed.record(shared(), "");
    }
    record(FailureKind::Exit, format_args!("the process exited with status {status}"));
}

/// Formats without allocating, as the heap may be what broke.
fn record(kind: FailureKind, message: std::fmt::Arguments) {
    let mut text = std::io::Cursor::new([0; 96]);
    let _ = text.write_fmt(message);
    let text = &text.get_ref()[..text.position() as usize];
    Ending::Failed(kind).record(shared(), std::str::from_utf8(text).unwrap_or(""));
}

pub fn record_signal(signal: c_int, address: Option<u64>) {
    let kind = if signal == libc::SIGABRT { FailureKind::Abort } else { FailureKind::Signal };
    match (SIGNALS.iter().find(|(number, _)| *number == signal), address) {
        (Some((_, text)), Some(address)) => record(kind, format_args!("{text} at {address:#x}")),
        (Some((_, text)), None) => record(kind, format_args!("{text}")),
        (None, _) => record(kind, format_args!("the process was killed by signal {signal}")),
    }
}

extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    let has_address = matches!(signal, libc::SIGSEGV | libc::SIGBUS)
        && (1..libc::SI_KERNEL).contains(&info.si_code);
    // SAFETY: a memory fault comes with an address.
    let address = has_address.then(|| unsafe { info.si_addr() } as u64);
    let pointer = context.uc_mcontext.gregs[libc::REG_RSP as usize] as u64;
    let limit = STACK_LIMIT.load(Ordering::Relaxed);
    // On any thread, memory right at the stack pointer is missing only when the stack ran out.
    let overflowed = |address: u64| {
        address.abs_diff(pointer) < 4096
            || (pointer..limit).contains(&address) && limit - pointer < 1 << 20
    };
    if memory::is_starved() {
        Ending::Hung.record(shared(), "");
    } else if address.is_some_and(overflowed) {
        record(FailureKind::StackOverflow, format_args!("the stack overflowed"));
    } else {
        record_signal(signal, address);
    }
    if !(signal == libc::SIGABRT && (crate::guest::table().native.is_panicking)()) {
        forget_panic();
        record_stack(true);
    }
    leave()
}

#[repr(C)]
struct Frames {
    addresses: [u64; MAX_FRAMES],
    len: usize,
    in_handler: bool,
}

/// Records an address inside the current instruction of each frame.
pub fn record_stack(in_handler: bool) {
    extern "C" fn visit(context: *mut c_void, frames: &mut Frames) -> c_int {
        let mut interrupted = 0;
        // SAFETY: the unwinder gave us the context.
        let next = unsafe { _Unwind_GetIPInfo(context, &mut interrupted) };
        frames.in_handler &= interrupted == 0;
        if !frames.in_handler && next != 0 {
            frames.addresses[frames.len] = next - u64::from(interrupted == 0);
            frames.len += 1;
        }
        (frames.len == MAX_FRAMES).into()
    }
    let mut frames = Frames { addresses: [0; MAX_FRAMES], len: 0, in_handler };
    // SAFETY: the callback fits. If the stack is corrupt this faults, after the ending was recorded.
    unsafe { _Unwind_Backtrace(visit, &mut frames) };
    shared().stack.push(0, &frames.addresses[..frames.len], &[]);
}
