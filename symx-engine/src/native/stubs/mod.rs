//! Stubs on the real processor.
//!
//! The first byte of the original becomes an illegal instruction, and the signal's handler picks
//! where to go on: the replacement, or a copy of the first instruction that jumps back. One byte can
//! be written while other threads run the function, and no jump in it can land inside the patch.
//!
//! Other tests may share the process. A rule then holds only on the threads whose `gs` base is its
//! scope. Linux leaves that register to programs, and a new thread inherits it.

mod trampoline;

use crate::image::Copies;
use crate::ir::Addr;
use libc::{c_int, siginfo_t, ucontext_t};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64};
use std::sync::{Mutex, OnceLock, PoisonError};
use symx_abi::{Patcher, Stub, Text};

/// `push es`, which 64-bit code does not have.
const ILLEGAL: u8 = 0x06;
const ARCH_SET_GS: c_int = 0x1001;
const ARCH_GET_GS: c_int = 0x1004;

/// A function's stub in one scope. None is ever freed, so the handler needs no lock.
struct Rule {
    start: u64,
    trampoline: u64,
    /// The byte that the patch replaced.
    found: AtomicU8,
    scope: AtomicU64,
    /// Zero while the rule is not in use.
    replacement: AtomicU64,
    pause: isize,
    next: Option<&'static Rule>,
}

/// What the handler needs besides the rules.
struct Handler {
    previous: libc::sigaction,
    /// The engine's own calls always reach the original.
    engine: Range<u64>,
}

static RULES: AtomicPtr<Rule> = AtomicPtr::new(std::ptr::null_mut());
static HANDLER: OnceLock<Handler> = OnceLock::new();
static EDITING: Mutex<()> = Mutex::new(());
static WATCHER: OnceLock<fn(Addr)> = OnceLock::new();

/// See [`Patcher`].
#[unsafe(export_name = "symx_engine_patcher")]
pub static PATCHER: Patcher = Patcher { add, clear };

fn rules() -> impl Iterator<Item = &'static Rule> {
    // SAFETY: it is null, or a rule that was leaked.
    std::iter::successors(unsafe { RULES.load(Acquire).as_ref() }, |rule| rule.next)
}

/// Tells `watcher` of each function that has had a stub in this process, and of each that gets one.
pub fn watch(watcher: fn(Addr)) {
    WATCHER.get_or_init(|| watcher);
    rules().for_each(|rule| watcher(Addr(rule.start)));
}

impl Rule {
    fn is_used(&self) -> bool {
        self.replacement.load(Relaxed) != 0
    }

    fn code(&self) -> &AtomicU8 {
        // SAFETY: making the trampoline made this byte writable, for good.
        unsafe { AtomicU8::from_ptr(self.start as *mut u8) }
    }
}

/// # Safety
/// The stub's two functions must have one type.
pub unsafe extern "C" fn add(stub: &Stub, scope: u64) -> Text<'static> {
    let _editing = EDITING.lock().unwrap_or_else(PoisonError::into_inner);
    let added = Copies::of(stub).and_then(|copies| {
        install_handler();
        // SAFETY: nothing else in the process uses `gs`.
        if scope != 0 && unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, scope) } != 0 {
            return Err("a stub for one thread, as the system does not let it set `gs`".into());
        }
        let patched = copies.starts.iter().try_for_each(|&start| patch(start, stub, scope));
        patched.map_err(|why| format!("a stub of `{}`, whose code {why}", stub.name.get()))
    });
    Text::new(added.map_or_else(|why| &*why.leak(), |()| ""))
}

fn patch(start: Addr, stub: &Stub, scope: u64) -> Result<(), &'static str> {
    let here = || rules().filter(|rule| rule.start == start.0);
    let own = here().find(|rule| rule.is_used() && rule.scope.load(Relaxed) == scope);
    let rule = match own.or_else(|| here().find(|rule| !rule.is_used())) {
        Some(rule) => rule,
        None => {
            let trampoline = here().next().map(|other| Ok(other.trampoline));
            let rule = Box::leak(Box::new(Rule {
                start: start.0,
                trampoline: trampoline.unwrap_or_else(|| trampoline::make(start))?,
                found: AtomicU8::new(0),
                scope: AtomicU64::new(0),
                replacement: AtomicU64::new(0),
                pause: stub.pause,
                next: rules().next(),
            }));
            RULES.store(rule, Release);
            WATCHER.get().inspect(|watcher| watcher(start));
            rule
        }
    };
    let patched = here().find(|other| other.is_used()).map(|other| &other.found);
    rule.found.store(patched.unwrap_or(rule.code()).load(Relaxed), Relaxed);
    rule.scope.store(scope, Relaxed);
    rule.replacement.store(stub.replacement.get(), Release);
    rule.code().store(ILLEGAL, Release);
    Ok(())
}

/// Ends the stubs of a scope.
pub extern "C" fn clear(scope: u64) {
    if rules().next().is_none() {
        return;
    }
    let _editing = EDITING.lock().unwrap_or_else(PoisonError::into_inner);
    for rule in rules().filter(|rule| rule.is_used() && rule.scope.load(Relaxed) == scope) {
        rule.replacement.store(0, Release);
        if scope == 0 || !rules().any(|other| other.start == rule.start && other.is_used()) {
            rule.code().store(rule.found.load(Relaxed), Release);
        }
    }
}

fn install_handler() {
    // SAFETY: the handler has the type that its flag says.
    HANDLER.get_or_init(|| unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        action.sa_sigaction = on_illegal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGILL, &action, &mut previous);
        Handler {
            previous,
            engine: crate::image::code_around(Addr(on_illegal as *const () as u64)),
        }
    });
}

/// It calls nothing that could be stubbed.
extern "C" fn on_illegal(signal: c_int, info: *mut siginfo_t, context: &mut ucontext_t) {
    let Some(Handler { previous, engine }) = HANDLER.get() else { return };
    let registers = &mut context.uc_mcontext.gregs;
    let at = registers[libc::REG_RIP as usize] as u64;
    let here = || rules().filter(|rule| rule.start == at);
    let Some(any) = here().next() else { return pass_on(previous, signal, info, context) };
    let is_paused: u8;
    // SAFETY: a function has just been called, and each thread has the runtime's byte.
    let caller = unsafe {
        std::arch::asm!("mov {}, fs:[{}]", out(reg_byte) is_paused, in(reg) any.pause);
        *(registers[libc::REG_RSP as usize] as *const u64)
    };
    let replacement = |rule: &Rule| {
        let (replacement, scope) = (rule.replacement.load(Acquire), rule.scope.load(Relaxed));
        (replacement != 0 && (scope == 0 || scope == own_scope())).then_some(replacement)
    };
    let holds = is_paused == 0 && !engine.contains(&caller);
    let target = if holds { here().find_map(replacement) } else { None };
    registers[libc::REG_RIP as usize] = target.unwrap_or(any.trampoline) as i64;
}

fn own_scope() -> u64 {
    let mut scope = 0;
    // SAFETY: the call only writes the word that it is given.
    unsafe {
        std::arch::asm!("syscall", inout("rax") libc::SYS_arch_prctl => _, in("rdi") ARCH_GET_GS,
            in("rsi") &raw mut scope, out("rcx") _, out("r11") _);
    }
    scope
}

/// Treats an illegal instruction of the test's own as it would have been with no stubs.
fn pass_on(
    previous: &libc::sigaction,
    signal: c_int,
    info: *mut siginfo_t,
    context: &mut ucontext_t,
) {
    type WithInfo = extern "C" fn(c_int, *mut siginfo_t, &mut ucontext_t);
    // SAFETY: a handler with this flag has that type. Any other meets the instruction again.
    unsafe {
        if previous.sa_flags & libc::SA_SIGINFO == 0 {
            libc::sigaction(signal, previous, std::ptr::null_mut());
        } else {
            std::mem::transmute::<usize, WithInfo>(previous.sa_sigaction)(signal, info, context);
        }
    }
}
