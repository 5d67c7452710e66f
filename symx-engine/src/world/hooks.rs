//! The engine's side of the runtime's hooks.

use super::inputs::{Count, blend, pattern};
use super::{Call, Registry};
use crate::expr::{BinOp, Term, Width};
use crate::guest::table;
use crate::machine::{Need, Stop, Value};
use symx_abi::Flavor;

pub fn register(registry: &mut Registry) {
    registry.function(table().hooks.int, int);
    registry.function(table().hooks.choice, |call| {
        let count = call.number(0)?;
        let index =
            call.draw_count(Count::Choice, 0, count.checked_sub(1).ok_or(Stop::Rejected)?)?;
        call.finish(index)
    });
    registry.function(table().hooks.blends, blend::is_wanted);
    registry.function(table().hooks.variants, blend::begin);
    registry.function(table().hooks.variant, blend::add);
    registry.function(table().hooks.len, |call| length(call, Count::Items));
    registry.function(table().hooks.bytes_len, |call| length(call, Count::Bytes));
    registry.function(table().hooks.item, |call| call.finish(0));
    registry.function(table().hooks.describing, |call| call.finish(call.local.describes.into()));
    registry.function(table().hooks.drawing, drawing);
    registry.function(table().hooks.fill, fill);
    registry.function(table().hooks.assume, |call| {
        let holds = call.m.is_nonzero(call.m.argument(0), Width::W64);
        call.finish(0)?;
        Err(Stop::Assume(holds))
    });
    registry.function(table().hooks.insist, |call| match call.m.argument(0) {
        Value::Known(holds) => call.finish(holds),
        holds => {
            let holds = call.m.is_nonzero(holds, Width::W64);
            call.finish(1)?;
            Err(Stop::Assume(holds))
        }
    });
    registry.function(table().hooks.pattern, |call| call.finish(0));
    registry.function(table().hooks.step, pattern::step);
    registry.function(table().hooks.cover, cover);
    registry.function(table().hooks.concretize, concretize);
    registry.function(table().hooks.lend, |call| {
        if let Value::Known(start) = call.m.argument(0) {
            call.m.keep_block(crate::ir::Addr(start));
        }
        call.finish(0)
    });
    registry.function(table().hooks.contains, contains);
}

fn int(call: &mut Call) -> Result<(), Stop> {
    let (bits, flavor) = (call.number(0)?, call.number(3)?);
    let flavors = [Flavor::Signed, Flavor::Char, Flavor::Float];
    let flavor =
        flavors.into_iter().find(|&known| known as u64 == flavor).unwrap_or(Flavor::Unsigned);
    let width = Width::new(bits.clamp(1, 64) as u32);
    let mut conditions = Vec::new();
    let drawn = match [1, 2].map(|index| call.m.argument(index)) {
        [Value::Known(low), Value::Known(high)] => call.draw_int(width, low, high, flavor),
        // Its bounds name an earlier input.
        ends => {
            let (low, high) = match flavor {
                Flavor::Signed => (0, width.mask()),
                _ => (call.m.range(ends[0]).0, call.m.range(ends[1]).1.min(width.mask())),
            };
            let drawn = call.draw_int(width, low, high, flavor);
            let terms = &mut call.m.terms;
            let [low, high] = ends.map(|end| end.bits(terms, 0, width).term(terms, width));
            let at_most = if flavor == Flavor::Signed { BinOp::Sle } else { BinOp::Ule };
            conditions.extend([terms.bin(at_most, low, drawn), terms.bin(at_most, drawn, high)]);
            drawn
        }
    };
    call.m.finish_call(Value::of(&call.m.terms, drawn))?;
    let terms = &mut call.m.terms;
    if flavor == Flavor::Char {
        let [first, count] = [0xd800, 0x800].map(|number| terms.constant(width, number));
        let offset = terms.bin(BinOp::Sub, drawn, first);
        conditions.push(terms.bin(BinOp::Ule, count, offset));
    }
    let all = conditions.into_iter().reduce(|a, b| terms.and(a, b));
    all.map_or(Ok(()), |all| Err(Stop::Assume(all)))
}

fn drawing(call: &mut Call) -> Result<(), Stop> {
    let (explain, max_len) = (call.number(0)?, call.number(1)?);
    call.note_bounds(explain, max_len as usize);
    call.finish(0)
}

fn length(call: &mut Call, count: Count) -> Result<(), Stop> {
    let (min, max) = (call.number(0)?, call.number(1)?);
    if min > max {
        return Err(Stop::Rejected);
    }
    let len = call.draw_count(count, min, max)?;
    call.finish(len)
}

fn fill(call: &mut Call) -> Result<(), Stop> {
    let (start, len, text) = (call.pointer(0)?, call.number(1)?, call.number(2)? != 0);
    let bytes = call.draw_bytes(len as usize, text);
    let values: Vec<Value> = bytes.iter().map(|&byte| Value::of(&call.m.terms, byte)).collect();
    call.m.write_values(start, &values)?;
    call.finish(0)
}

/// Forks on the condition only until some input has made it true.
fn cover(call: &mut Call) -> Result<(), Stop> {
    let (label, len) = (call.pointer(1)?, call.number(2)?);
    let label = String::from_utf8_lossy(&call.m.read_bytes(label, len)?).into_owned();
    call.world.cover_labels.insert(label.clone());
    if !call.world.covered.contains_key(&label) {
        let holds = call.m.is_nonzero(call.m.argument(0), Width::W64);
        if call.m.decide(holds)? {
            call.world
                .covered
                .insert(label, call.local.inputs.tape(&call.m.terms, call.m.state.path.model()));
        }
    }
    call.finish(0)
}

fn concretize(call: &mut Call) -> Result<(), Stop> {
    let (start, len) = (call.pointer(0)?, call.number(1)?);
    let mut done = 0;
    while done < len {
        let width = Width::new(8 << (len - done).min(8).ilog2());
        let value = call.m.load(start.offset(done), width)?;
        // A number may lie in read-only memory.
        if let Value::Term(_) = value {
            let number = call.m.concrete(value, Need::Foreign)?;
            call.m.store(start.offset(done), width, Value::Known(number))?;
        }
        done += width.bytes() as u64;
    }
    call.finish(0)
}

fn contains(call: &mut Call) -> Result<(), Stop> {
    let (text, text_len, part, part_len) =
        (call.pointer(0)?, call.number(1)?, call.pointer(2)?, call.number(3)?);
    let (text, part) = (call.m.read_values(text, text_len)?, call.m.read_values(part, part_len)?);
    let terms = &mut call.m.terms;
    let mut found: Term = terms.truth(part.is_empty());
    for window in text.windows(part.len().max(1)) {
        let here = super::memory::all_equal(terms, window, &part);
        found = terms.or(found, here);
    }
    call.m.finish_call(Value::of(&call.m.terms, found))
}
