//! Finds calls of `memcpy` whose source and destination overlap.
//!
//! glibc has one function for `memcpy` and `memmove`, so only the call tells which was meant. A copy
//! onto itself is allowed, as compilers make those.

use super::Call;
use crate::expr::BinOp::Ne;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::outcome::FailureKind;

pub fn check(call: &mut Call) -> Result<(), Stop> {
    let m = &mut *call.m;
    let [to, from, len] = [0, 1, 2].map(|index| m.argument(index));
    if !m.checks_all() || m.are_different_blocks(to, from) {
        return Ok(());
    }
    let [to_range, from_range] = [to, from].map(|it| m.range(it));
    let gap = to_range.0.saturating_sub(from_range.1).max(from_range.0.saturating_sub(to_range.1));
    if gap >= m.range(len).1 {
        return Ok(());
    }
    let Some(returns_to) = m.state.frames.last().map(|frame| frame.returns_to) else {
        return Ok(());
    };
    let is_memcpy = || m.image.imported_by_call(returns_to).is_some_and(|name| name == "memcpy");
    if !*call.world.memcpy_calls.entry(returns_to).or_insert_with(is_memcpy) {
        return Ok(());
    }
    let (is_above, is_below) = (m.is_among(to, from, len), m.is_among(from, to, len));
    let (meets, differs) = (m.either(is_above, is_below), m.compute(Ne, to, from));
    let overlaps: Value = m.both(meets, differs);
    if !m.is_violated(overlaps)? {
        return Ok(());
    }
    let [to, from, len] = [to, from, len].map(|it| m.example(it));
    let (distance, side) = (to.abs_diff(from), if to > from { "above" } else { "below" });
    let what = format!(
        "`memcpy` of {len} bytes overlaps: its destination is {distance} {side} its source"
    );
    Err(m.fault_at(Addr(from), FailureKind::Overlap, &what))
}
