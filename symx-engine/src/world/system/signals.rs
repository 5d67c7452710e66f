//! Signals that the test sends itself. They end it, are ignored or stay blocked: no handler is run.

use super::threads::{self, Signals};
use super::{Refusal, Reply, Request, errno, process, unsupported};
use crate::expr::Width;
use crate::ir::Slot;
use crate::machine::{Need, Stop, Value};
use crate::outcome::FailureKind;
use crate::world::{Call, Local};
use libc::*;

/// The size of the kernel's set of signals.
const SET_LEN: u64 = 8;
const UNBLOCKABLE: u64 = bit(SIGKILL) | bit(SIGSTOP);
/// What the processor raises.
const FAULTS: [c_int; 5] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP];
/// The flags of an action that the kernel keeps. It clears the others.
const KNOWN_FLAGS: u64 = 0xdc00_0807;
const HANDLER: &str = "a signal handler";

/// The names of the signals from 1 on.
const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
    "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

/// What `sigaction` was told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Action {
    handler: sighandler_t,
    flags: u64,
    restorer: u64,
    /// Absent if the caller left it unwritten.
    mask: Option<u64>,
}

impl Action {
    pub fn from_words([handler, flags, restorer, mask]: [u64; 4]) -> Self {
        Self { handler: handler as sighandler_t, flags, restorer, mask: Some(mask) }
    }

    fn is_handler(self) -> bool {
        !matches!(self.handler, SIG_DFL | SIG_IGN)
    }

    fn ignores(self, signal: c_int) -> bool {
        let is_harmless = matches!(signal, SIGCHLD | SIGCONT | SIGURG | SIGWINCH);
        self.handler == SIG_IGN || self.handler == SIG_DFL && is_harmless
    }
}

/// Empty if the thread has none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AlternateStack {
    pub start: u64,
    pub len: u64,
}

const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

fn action(call: &Call, signal: c_int) -> Action {
    let set = call.local.system.process.as_ref().and_then(|process| process.actions.get(&signal));
    *set.unwrap_or(&call.world.host.actions[signal as usize - 1])
}

/// Whether the path has its own handler for one of the processor's faults.
pub fn handles_faults(local: &Local) -> bool {
    let mut actions = local.system.process.iter().flat_map(|process| &process.actions);
    actions.any(|(signal, action)| FAULTS.contains(signal) && action.is_handler())
}

pub fn set_action(request: &mut Request) -> Reply {
    let (signal, new, old) = (request.int(0)?, request.optional(1)?, request.optional(2)?);
    let is_fixed = new.is_some() && matches!(signal, SIGKILL | SIGSTOP);
    if request.long(3)? != SET_LEN || !(1..=64).contains(&signal) || is_fixed {
        return errno(EINVAL);
    }
    let mut given = None;
    if let Some(new) = new {
        let handler = request.read_number(new, Width::W64)? as sighandler_t;
        let flags = request.read_number(new.offset(8), Width::W32)? & KNOWN_FLAGS;
        let restorer = request.read_number(new.offset(16), Width::W64)?;
        let mask = match request.m.load(new.offset(24), Width::W64)? {
            Value::Known(mask) => Some(mask & !UNBLOCKABLE),
            Value::Term(_) => None,
        };
        given = Some(Action { handler, flags, restorer, mask });
    }
    if let Some(old) = old {
        let Action { handler, flags, restorer, mask } = action(request, signal);
        let Some(mask) = mask else { return unsupported("reading an action's symbolic mask") };
        request.write_words(old, &[handler as u64, flags, restorer, mask])?;
    }
    if let Some(given) = given {
        process::of(request).actions.insert(signal, given);
        if given.ignores(signal) {
            threads::discard_pending(request, bit(signal));
        }
    }
    Ok(0)
}

pub fn set_mask(request: &mut Request) -> Reply {
    if request.long(3)? != SET_LEN {
        return errno(EINVAL);
    }
    let old = threads::signals(request);
    let mut blocked = old.blocked;
    if let Some(given) = request.optional(1)? {
        let given = request.read_number(given, Width::W64)? & !UNBLOCKABLE;
        blocked = match request.int(0)? {
            SIG_BLOCK => blocked | given,
            SIG_UNBLOCK => blocked & !given,
            SIG_SETMASK => given,
            _ => return errno(EINVAL),
        };
    }
    if let Some(to) = request.optional(2)? {
        request.write_words(to, &[old.blocked])?;
    }
    let due = (1..=64).filter(|&signal| old.pending & !blocked & bit(signal) != 0);
    // Whatever the order, a handler could run before a signal that ends the process.
    if due.clone().any(|signal| action(request, signal).is_handler()) {
        return unsupported(HANDLER);
    }
    for signal in due {
        deliver(request, signal)?;
    }
    threads::set_signals(request, Signals { blocked, pending: old.pending & blocked, ..old });
    Ok(0)
}

pub fn pending(request: &mut Request) -> Reply {
    let to = request.address(0)?;
    if request.long(1)? != SET_LEN {
        return unsupported("a set of signals of an unusual size");
    }
    let pending = threads::signals(request).pending;
    request.write_words(to, &[pending])?;
    Ok(0)
}

pub fn alternate_stack(request: &mut Request) -> Reply {
    let old = threads::signals(request);
    let AlternateStack { start, len } = old.stack;
    let rsp = request.m.get(Slot::RSP);
    if request.m.concrete(rsp, Need::Exact)?.wrapping_sub(start) <= len {
        return unsupported("running on the alternate signal stack");
    }
    let mut stack = old.stack;
    if let Some(new) = request.optional(0)? {
        stack = match request.read_number(new.offset(8), Width::W32)? as c_int {
            SS_DISABLE => AlternateStack::default(),
            0 => AlternateStack {
                start: request.read_number(new, Width::W64)?,
                len: request.read_number(new.offset(16), Width::W64)?,
            },
            flags => return unsupported(format!("`sigaltstack` flags {flags:#x}")),
        };
        let is_disabled = request.read_number(new.offset(8), Width::W32)? != 0;
        if !is_disabled && stack.len < MINSIGSTKSZ as u64 {
            return errno(ENOMEM);
        }
    }
    if let Some(to) = request.optional(1)? {
        request.write_words(to, &[start, if len == 0 { SS_DISABLE as u64 } else { 0 }, len])?;
    }
    threads::set_signals(request, Signals { stack, ..old });
    Ok(0)
}

pub fn kill(request: &mut Request, number: c_long) -> Reply {
    let last = 1 + usize::from(number == SYS_tgkill);
    let (process, target, signal) = (request.int(0)?, request.int(last - 1)?, request.int(last)?);
    // This asks whether the test's own process group has a member.
    if (number, process, signal) == (SYS_kill, 0, 0) {
        return Ok(0);
    }
    let thread = threads::find(request, target);
    if thread.is_none() || number != SYS_tkill && process != process::ID as c_int {
        return unsupported("a signal to another process");
    }
    match signal {
        0 => {}
        ..0 | 65.. => return errno(EINVAL),
        _ if number != SYS_kill && thread == Some(threads::id(request)) => raise(request, signal)?,
        _ if number == SYS_kill && threads::signals(request).blocked & bit(signal) == 0 => {
            // The kernel goes by the first thread's mask in deciding whether to drop it at once.
            if action(request, signal).ignores(signal) && threads::id(request) != process::ID {
                return unsupported("a signal that another thread may take");
            }
            raise(request, signal)?;
        }
        _ => return unsupported("a signal that another thread may take"),
    }
    Ok(0)
}

/// Sends the running thread a signal, as the kernel does for a write to a closed pipe.
pub(super) fn raise(request: &mut Request, signal: c_int) -> Reply<()> {
    let old = threads::signals(request);
    // Even when blocked, these cancel a pending SIGCONT.
    if matches!(signal, SIGSTOP | SIGTSTP | SIGTTIN | SIGTTOU) {
        return unsupported("a signal that stops the process");
    } else if old.blocked & bit(signal) == 0 {
        return deliver(request, signal);
    }
    threads::set_signals(request, Signals { pending: old.pending | bit(signal), ..old });
    Ok(())
}

fn deliver(request: &Request, signal: c_int) -> Reply<()> {
    let action = action(request, signal);
    if action.is_handler() {
        return unsupported(HANDLER);
    } else if action.ignores(signal) {
        return Ok(());
    }
    let kind = if signal == SIGABRT { FailureKind::Abort } else { FailureKind::Signal };
    let name = NAMES.get(signal as usize - 1);
    let name = name.map_or_else(|| format!("signal {signal}"), |name| format!("SIG{name}"));
    let cause = match signal {
        SIGPIPE => "a write that nothing can read, or the process sent itself this signal",
        _ => "the process sent itself this signal",
    };
    Err(Refusal::Stop(Stop::fault(kind, format!("{name}: {cause}"))))
}
