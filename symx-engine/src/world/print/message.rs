//! The message of a panic that only `#[should_panic]` will read.
//!
//! The message is written once, to a *draft* that has a gap for each symbolic value of std's.
//! If the expected text lies between two gaps, it is in the message whatever they hold, and they are
//! never formatted. Otherwise they are filled in, which gives the exact message.

use super::LAYOUT;
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::world::{Call, Registry};

pub fn register(registry: &mut Registry) {
    registry.function(table().panicking.begin_unwind, |call| {
        let handler = call.pointer(1)?;
        call.m.jump(handler);
        call.m.decline_intercept();
        Ok(())
    });
}

/// Takes over from the panic handler that has just been entered. One frame only may catch the panic.
pub fn abridge(call: &mut Call) {
    call.m.set_arguments(1, &[Value::Known(call.m.state.pc.0)]);
    call.m.jump(addr(table().panicking.panic_abridged));
}

pub fn draft_writer() -> Addr {
    addr(table().panicking.draft)
}

/// Takes over from a `fmt` of std's that is to write `len` bytes of value to a draft.
pub fn show(call: &mut Call, formatter: usize, len: Value) -> Result<(), Stop> {
    if let (Value::Known(start), Value::Known(len)) = (call.m.argument(0), len)
        && call.m.read_known(Addr(start), len)?.is_some()
    {
        call.m.decline_intercept();
        return Ok(());
    }
    let arguments = [
        len,
        call.m.argument(formatter),
        Value::Known(call.m.state.pc.0),
        Value::Known((formatter == 2).into()),
        Value::Known(LAYOUT.output),
    ];
    call.m.set_arguments(1, &arguments);
    call.m.jump(addr(table().panicking.leave_gap));
    Ok(())
}
