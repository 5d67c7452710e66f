//! What the option `leaks` makes of the heap blocks that are lost when the test ends.

use super::Call;
use crate::config::Leaks;
use crate::machine::Stop;

const NOTE: &str = "some inputs leak memory, and `leaks = \"fail\"` shows which";

pub fn check(call: &mut Call) -> Result<(), Stop> {
    let is_wanted = match call.world.leaks {
        Leaks::Fail => true,
        // A note is no claim about every input, so it may not cost much.
        Leaks::Report => {
            !call.is_confirming()
                && !call.world.notes.contains(NOTE)
                && call.m.affords_leak_search()
        }
        Leaks::Ignore => false,
    };
    if !is_wanted || !call.m.has_live_blocks() {
        return Ok(());
    }
    let (roots, fails) = (call.local.system.registers(), call.world.leaks == Leaks::Fail);
    match call.m.find_leak(&roots, fails)? {
        Some(fault) if fails => return Err(fault),
        Some(_) => {
            call.world.notes.insert(NOTE);
            call.m.minds_leaks = false;
        }
        None => {}
    }
    Ok(())
}
