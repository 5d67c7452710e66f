//! Leaves a run that takes too long, and keeps the process with all that it has learned.
//!
//! The server sends a signal whenever it has heard nothing for a while. The run is left only from
//! copied code, so libc is never caught in the middle of something. What the test holds is lost. If
//! that is a lock, a later run waits for it, and the server ends the process after all.

use crate::ir::Addr;
use crate::native::{NUDGE, thread_time};
use std::arch::naked_asm;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A run was cut off, at this address in the copy.
#[derive(Clone, Copy, Debug)]
pub struct Escaped(pub Addr);

static CODE: OnceLock<Range<u64>> = OnceLock::new();
/// The stack pointer to go back to, or zero if the run has to go on.
static WAY_OUT: AtomicU64 = AtomicU64::new(0);
static PATIENCE_US: AtomicU64 = AtomicU64::new(0);
/// The processor time at this run's first signal, or zero.
static NUDGED_US: AtomicU64 = AtomicU64::new(0);

pub fn install(code: Range<u64>) {
    CODE.get_or_init(|| code);
    // SAFETY: the handler has the type that its flag says.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_nudge as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(NUDGE, &action, std::ptr::null_mut());
    }
}

/// For a run that has started a thread, which would outlive it.
pub fn forbid() {
    WAY_OUT.store(0, Relaxed);
}

/// `run` must hold nothing that has to be dropped.
pub fn unless_slow(patience: Duration, mut run: &mut dyn FnMut()) -> Option<Escaped> {
    extern "C" fn call(run: *mut &mut dyn FnMut()) {
        // SAFETY: it is the variable above.
        unsafe { (*run)() }
    }
    PATIENCE_US.store(patience.as_micros() as u64, Relaxed);
    NUDGED_US.store(0, Relaxed);
    let at = enter(&raw mut run, call);
    forbid();
    (at != 0).then_some(Escaped(Addr(at)))
}

/// Gives zero, or what [`leave`] is given in `rax`.
#[unsafe(naked)]
extern "C" fn enter(
    argument: *mut &mut dyn FnMut(),
    call: extern "C" fn(*mut &mut dyn FnMut()),
) -> u64 {
    naked_asm!(
        ".irp name, rbx, rbp, r12, r13, r14, r15, rcx",
        "push \\name",
        ".endr",
        "mov [rip + {way_out}], rsp",
        "call rsi",
        "xor eax, eax",
        "jmp {leave}",
        way_out = sym WAY_OUT,
        leave = sym leave,
    )
}

#[unsafe(naked)]
extern "C" fn leave() {
    naked_asm!(".irp name, rcx, r15, r14, r13, r12, rbp, rbx", "pop \\name", ".endr", "ret")
}

extern "C" fn on_nudge(_: libc::c_int, _: *mut libc::siginfo_t, context: &mut libc::ucontext_t) {
    let (way_out, now) = (WAY_OUT.load(Relaxed), thread_time().as_micros() as u64);
    if NUDGED_US.load(Relaxed) == 0 {
        NUDGED_US.store(now, Relaxed);
    }
    let registers = &mut context.uc_mcontext.gregs;
    let at = registers[libc::REG_RIP as usize];
    if way_out != 0
        && now.saturating_sub(NUDGED_US.load(Relaxed)) >= PATIENCE_US.load(Relaxed)
        && CODE.get().is_some_and(|code| code.contains(&(at as u64)))
        && !(crate::guest::table().native.is_panicking)()
    {
        registers[libc::REG_RAX as usize] = at;
        registers[libc::REG_RSP as usize] = way_out as i64;
        registers[libc::REG_RIP as usize] = leave as *const () as i64;
    }
}
