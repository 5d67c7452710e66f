//! Ending the process, which is a failure unless the option `exit` allows its status.

use super::{Call, Registry, TEST_RETURN};
use crate::config::Exit;
use crate::expr::Width;
use crate::ir::Slot;
use crate::machine::{Need, Stop, Value};
use crate::outcome::FailureKind;

pub fn register(registry: &mut Registry) {
    registry.library(&["exit"], exit);
    registry.library(&["_exit", "quick_exit"], |call| Err(at_once(call, call.m.argument(0))));
}

/// Ends the path, with no more of the test's code run.
pub fn at_once(call: &mut Call, status: Value) -> Stop {
    check(call, status).and_then(|()| call.m.check_hashing()).err().unwrap_or(Stop::Finished)
}

/// glibc's `exit` first destroys the calling thread's thread-local values, which may yet fail.
fn exit(call: &mut Call) -> Result<(), Stop> {
    check(call, call.m.argument(0))?;
    let destructors = call.m.image.system_function("__call_tls_dtors");
    let destructors = destructors.ok_or_else(|| Stop::unsupported("`exit` with this glibc"))?;
    // The stack is aligned for a call again once it is below `exit`'s own return address.
    let rsp = call.m.concrete(call.m.get(Slot::RSP), Need::Exact)?;
    call.m.set(Slot::RSP, Value::Known(rsp.wrapping_sub(8)));
    call.m.call(destructors, TEST_RETURN)
}

/// Fails the inputs whose status is not allowed.
fn check(call: &mut Call, status: Value) -> Result<(), Stop> {
    let fails = match call.world.exit {
        Exit::Fail => true,
        Exit::Allow => false,
        Exit::AllowZero => {
            let is_nonzero = call.m.is_nonzero(status, Width::W8);
            call.m.decide(is_nonzero)?
        }
    };
    if fails {
        let status = call.m.example(status) as i32;
        let message = format!("the process exited with status {status}");
        return Err(Stop::fault(FailureKind::Exit, message));
    }
    Ok(())
}
