//! The ways in which a test fails by its own act: panics, `Err` and `abort`.
//!
//! A panic that nothing can catch ends the path where it enters the runtime, before its message is
//! formatted from symbolic values. Any other panic unwinds through the real unwinder.

use super::{Call, Registry, assumption, print};
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::Stop;
use crate::outcome::FailureKind;
use rustc_hash::FxHashMap;
use symx_abi::{Fault, PANIC};

/// The unwinder's `_URC_END_OF_STACK`.
const END_OF_STACK: u64 = 5;

/// How often a panic may be passed on, by joins and scopes, and still be shown at its own line.
const LONGEST_CHAIN: usize = 4;

/// Whether the frame that each return address belongs to catches panics.
#[derive(Default)]
pub struct Catchers(FxHashMap<Addr, bool>);

pub fn register(registry: &mut Registry) {
    registry.rust("__rustc::rust_begin_unwind", |call| {
        match (call.is_confirming(), catching_frames(call)) {
            (true, 0) => call.m.jump(addr(table().panicking.describe_panic)),
            (false, 1) => print::abridge(call),
            (true, _) => {
                let caught = &mut call.local.caught;
                caught.drain(..caught.len().saturating_sub(LONGEST_CHAIN - 1));
                caught.push(call.m.fork().into());
                return unwind(call);
            }
            _ => return unwind(call),
        }
        Ok(())
    });
    // `panic_any` and `resume_unwind` enter further on, and link-time optimization may inline the above.
    registry.rust("std::panicking::panic_with_hook", unwind);
    registry.replaceable(&["_Unwind_RaiseException"], super::assumption::OWN_UNWINDER, |call| {
        // Only `resume_unwind` gets this far with nothing to catch it.
        unwind(call).inspect_err(|_| call.world.caught = std::mem::take(&mut call.local.caught))
    });
    // All that it does is print, and with `RUST_BACKTRACE` set it would read the whole executable.
    registry.rust("std::panicking::default_hook", |call| call.finish(0));
    // Error types capture one as a matter of course, and showing it would read the executable too.
    registry.replaceable(&["_Unwind_Backtrace"], super::assumption::OWN_UNWINDER, |call| {
        call.world.assumptions.insert(assumption::BACKTRACES);
        call.finish(END_OF_STACK)
    });
    registry.function(table().hooks.fail, |call| {
        if call.is_confirming() {
            call.m.jump(addr(table().panicking.describe_fault));
            return Ok(());
        }
        Err(Stop::fault(kind_of(call.number(0)?), "the test failed"))
    });
    registry.function(table().panicking.report, |call| {
        let (kind, text, len) = (call.number(0)?, call.pointer(1)?, call.number(2)?);
        let message = String::from_utf8_lossy(&call.m.read_bytes(text, len)?).into_owned();
        if symx_abi::repeats_a_panic(&message) {
            call.world.caught = std::mem::take(&mut call.local.caught);
        }
        Err(Stop::fault(kind_of(kind), message))
    });
    registry.library(&["abort", "__assert_fail", "__stack_chk_fail", "__chk_fail"], |_| {
        Err(Stop::fault(FailureKind::Abort, "the process aborted"))
    });
}

fn catching_frames(call: &mut Call) -> usize {
    call.m.drop_dead_frames();
    let (image, known) = (&call.m.image, &mut call.world.catchers.0);
    let callers = call.m.state.frames.iter().map(|frame| frame.returns_to);
    callers.filter(|&caller| *known.entry(caller).or_insert_with(|| image.catches(caller))).count()
}

fn unwind(call: &mut Call) -> Result<(), Stop> {
    if catching_frames(call) == 0 {
        return Err(Stop::fault(FailureKind::Panic, "the test panicked"));
    }
    call.m.decline_intercept();
    Ok(())
}

fn kind_of(code: u64) -> FailureKind {
    match code {
        PANIC => FailureKind::Panic,
        _ if code == Fault::ErrorReturned as u64 => FailureKind::ErrorReturned,
        _ => FailureKind::DidNotPanic,
    }
}
