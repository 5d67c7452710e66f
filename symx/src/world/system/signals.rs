//! Signals that the test sends itself. They end it or stay blocked: no handler is ever run.

use super::process::{ID, of};
use super::threads::{self, Signals};
use super::{Reply, Request, errno, unsupported};
use crate::expr::Width;
use crate::machine::Stop;
use crate::outcome::FailureKind;
use libc::*;

pub fn set_action(request: &mut Request) -> Reply {
    const LEN: usize = 32;
    let (signal, new, old) = (request.int(0)?, request.optional(1)?, request.optional(2)?);
    // Only the handler and the flags: glibc leaves the rest unwritten.
    let new = new.map(|new| request.m.read_bytes(new, 12)).transpose()?;
    if let Some(old) = old {
        let actions = request.local.system.process.as_ref().map(|process| &process.actions);
        let mut action = actions.and_then(|all| all.get(&signal)).cloned().unwrap_or_default();
        action.resize(LEN, 0);
        request.m.write_bytes(old, &action)?;
    }
    of(request).actions.extend(new.map(|new| (signal, new)));
    Ok(0)
}

pub fn set_mask(request: &mut Request) -> Reply {
    let Signals { blocked: old, pending } = threads::signals(request);
    let mut blocked = old;
    if let Some(given) = request.optional(1)? {
        let given = request.read_number(given, Width::W64)? & !(bit(SIGKILL) | bit(SIGSTOP));
        blocked = match request.int(0)? {
            SIG_BLOCK => old | given,
            SIG_UNBLOCK => old & !given,
            SIG_SETMASK => given,
            _ => return errno(EINVAL),
        };
    }
    if let Some(to) = request.optional(2)? {
        request.write_words(to, &[old])?;
    }
    threads::set_signals(request, Signals { blocked, pending });
    match pending & !blocked {
        0 => Ok(0),
        due => deliver(request, due.trailing_zeros() as c_int + 1),
    }
}

fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// Says that the thread has one already, which spares std from making it.
pub fn alternate_stack(request: &mut Request) -> Reply {
    if let Some(old) = request.optional(1)? {
        request.write_words(old, &[0, 0, SIGSTKSZ as u64])?;
    }
    Ok(0)
}

pub fn kill(request: &mut Request, number: c_long) -> Reply {
    let last = 1 + usize::from(number == SYS_tgkill);
    let (process, target, signal) = (request.int(0)?, request.int(last - 1)?, request.int(last)?);
    let Signals { blocked, pending } = threads::signals(request);
    match signal {
        _ if number != SYS_tkill && process != ID as c_int => {
            unsupported("a signal to another process")
        }
        0 => Ok(0),
        ..0 | 65.. => errno(EINVAL),
        _ if blocked & bit(signal) == 0 => deliver(request, signal),
        _ if number != SYS_kill && target as u32 == threads::id(request) => {
            threads::set_signals(request, Signals { blocked, pending: pending | bit(signal) });
            Ok(0)
        }
        _ => unsupported("a signal that another thread may take"),
    }
}

/// Sends the running thread a signal, as the kernel does for a write to a closed pipe.
#[allow(dead_code)]
pub(super) fn raise(request: &mut Request, signal: c_int) -> Reply<()> {
    if threads::signals(request).blocked & bit(signal) != 0 {
        return unsupported("a blocked signal");
    }
    let process = request.local.system.process.as_ref();
    let handler = match process.and_then(|process| process.actions.get(&signal)) {
        Some(action) => action.first_chunk().map_or(SIG_DFL, |bytes| usize::from_le_bytes(*bytes)),
        // SAFETY: all zeros is a valid action, and without a new one nothing changes.
        None => unsafe {
            let mut action: sigaction = std::mem::zeroed();
            sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        },
    };
    match handler {
        SIG_IGN => Ok(()),
        SIG_DFL if signal == SIGPIPE => {
            Err(Stop::fault(FailureKind::Signal, "SIGPIPE: a write that nothing can read").into())
        }
        SIG_DFL => deliver(request, signal).map(drop),
        _ => unsupported("a signal handler"),
    }
}

fn deliver(request: &Request, signal: c_int) -> Reply {
    let process = request.local.system.process.as_ref();
    let is_handled = process.is_some_and(|process| process.actions.contains_key(&signal));
    let (kind, name) = match signal {
        _ if is_handled => return unsupported("a signal handler"),
        SIGABRT => (FailureKind::Abort, "SIGABRT"),
        SIGILL => (FailureKind::Signal, "SIGILL"),
        SIGFPE => (FailureKind::Signal, "SIGFPE"),
        SIGTRAP => (FailureKind::Signal, "SIGTRAP"),
        SIGKILL => (FailureKind::Signal, "SIGKILL"),
        SIGTERM => (FailureKind::Signal, "SIGTERM"),
        _ => return unsupported(format!("signal {signal}")),
    };
    Err(Stop::fault(kind, format!("{name}: the process sent itself this signal")).into())
}
