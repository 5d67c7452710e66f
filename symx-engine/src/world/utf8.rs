//! std's checks for UTF-8. They would fork on every character of bytes that came from a `str`.

use super::{Call, Registry};
use crate::expr::Width;
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::tuning::world::KNOWN_TEXT;
use symx_abi::Address;

pub fn register(registry: &mut Registry) {
    let [strict, lossy] = &table().utf8;
    registry.function(strict.function, |call| skip(call, table().utf8[0].if_valid));
    registry.function(lossy.function, |call| skip(call, table().utf8[1].if_valid));
}

/// Both return three words, so the place for the result comes before the bytes.
fn skip(call: &mut Call, stand_in: Address) -> Result<(), Stop> {
    match (call.m.argument(1), call.m.argument(2)) {
        (Value::Known(start), Value::Known(len @ ..=KNOWN_TEXT))
            if is_valid(call, Addr(start), len)? =>
        {
            call.m.jump(addr(stand_in));
        }
        _ => call.m.decline_intercept(),
    }
    Ok(())
}

fn is_valid(call: &mut Call, start: Addr, len: u64) -> Result<bool, Stop> {
    let m = &mut *call.m;
    // The real code may stop before a byte that cannot be read.
    if m.check_read(start, len).is_err() || m.read_known(start, len)?.is_some() {
        return Ok(false);
    }
    let values = m.read_values(start, len)?;
    values.iter().try_for_each(|&byte| m.check_tested(byte))?;
    let bytes: Vec<_> = values.into_iter().map(|it| it.term(&mut m.terms, Width::W8)).collect();
    Ok(m.solver.is_utf8(&mut m.terms, &m.state.path, &bytes))
}
