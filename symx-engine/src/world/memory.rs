//! libc's memory functions. They keep symbolic contents, and fork on symbolic lengths.
//!
//! A long call is made in parts, each of which counts as steps, so that the budgets can end it.

use super::{Call, Registry};
use crate::expr::{BinOp, Term, Terms, Width};
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::tuning::world::{COMPARED_SYMBOLS, MAX_INDEXED_COPY, PART, SYMBOLIC_COST};

pub fn register(registry: &mut Registry) {
    registry.library(&["memmove", "memcpy"], |call| copy(call, false));
    registry.library(&["mempcpy"], |call| copy(call, true));
    registry.library(&["memset"], set);
    registry.library(&["memcmp", "bcmp", "__memcmpeq"], compare);
}

/// Leaves the rest to a new call of the same function, with these as its first arguments.
pub fn go_on_with(call: &mut Call, arguments: &[Value]) -> Result<(), Stop> {
    call.m.set_arguments(0, arguments);
    call.m.jump(call.m.state.pc);
    Ok(())
}

fn copy(call: &mut Call, returns_end: bool) -> Result<(), Stop> {
    super::overlap::check(call)?;
    if let (false, [Value::Known(to), Value::Known(from), len @ Value::Term(_)]) =
        (returns_end, [0, 1, 2].map(|index| call.m.argument(index)))
        && call.m.copy_block(Addr(to), Addr(from), len)?
    {
        return call.finish(to);
    }
    let len = call.number(2)?;
    if len == 0 {
        return call.m.finish_call(call.m.argument(0));
    }
    if !returns_end
        && len <= MAX_INDEXED_COPY
        && call.m.copy_indexed(call.m.argument(0), call.m.argument(1), len)?
    {
        return call.m.finish_call(call.m.argument(0));
    }
    let (to, from) = (call.pointer(0)?, call.pointer(1)?);
    let result = if returns_end { to.0.wrapping_add(len) } else { to.0 };
    if len <= PART {
        call.m.copy(to, from, len)?;
    } else if !call.m.copy_block(to, from, Value::Known(len))? {
        call.m.check_read(from, len)?;
        call.m.check_write(to, len)?;
        call.m.set_arguments(0, &[to.0, from.0, len, result, PART].map(Value::Known));
        call.m.jump(addr(table().copy_in_parts));
        return Ok(());
    }
    call.finish(result)
}

fn set(call: &mut Call) -> Result<(), Stop> {
    let (to, byte) = (call.pointer(0)?, call.m.argument(1).bits(&mut call.m.terms, 0, Width::W8));
    if !matches!(byte, Value::Known(byte) if call.m.fill_block(to, call.m.argument(2), byte as u8)?)
    {
        let len = call.number(2)?;
        if len > PART {
            call.m.check_write(to, len)?;
            call.m.fill(to.offset(len - PART), byte, PART)?;
            return go_on_with(call, &[Value::Known(to.0), byte, Value::Known(len - PART)]);
        }
        call.m.fill(to, byte, len)?;
    }
    call.finish(to.0)
}

/// Whether the two runs of bytes are equal, as far as the shorter goes.
pub fn all_equal(terms: &mut Terms, a: &[Value], b: &[Value]) -> Term {
    if a.iter().zip(b).any(|pair| matches!(pair, (Value::Known(a), Value::Known(b)) if a != b)) {
        return terms.truth(false);
    }
    a.iter().zip(b).filter(|(a, b)| a != b).fold(terms.truth(true), |all, (a, b)| {
        let same = compare_bytes(terms, BinOp::Eq, *a, *b);
        terms.and(all, same)
    })
}

pub fn compare_bytes(terms: &mut Terms, op: BinOp, a: Value, b: Value) -> Term {
    let [a, b] = [a, b].map(|byte| byte.term(terms, Width::W8));
    terms.bin(op, a, b)
}

fn compare(call: &mut Call) -> Result<(), Stop> {
    let len = call.number(2)?;
    if len == 0 {
        return call.finish(0);
    }
    let (a, b) = (call.pointer(0)?, call.pointer(1)?);
    call.m.check_read(a, len)?;
    call.m.check_read(b, len)?;
    // The bytes that may differ, up to the first that surely do.
    let (mut left, mut right) = (Vec::new(), Vec::new());
    let (mut done, end, mut is_settled) = (0, len.min(PART), false);
    while !is_settled && left.len() < COMPARED_SYMBOLS {
        done += call.m.common_prefix(a.offset(done), b.offset(done), end - done);
        if done == end {
            break;
        }
        let pair = (call.m.checked_byte(a.offset(done))?, call.m.checked_byte(b.offset(done))?);
        if pair.0 != pair.1 {
            is_settled = matches!(pair, (Value::Known(_), Value::Known(_)));
            left.push(pair.0);
            right.push(pair.1);
        }
        done += 1;
    }
    call.m.charge(done + SYMBOLIC_COST * left.len().saturating_sub(1) as u64);
    let equal = all_equal(&mut call.m.terms, &left, &right);
    if done < len && !is_settled && call.m.decide(equal)? {
        return go_on_with(call, &[a.0 + done, b.0 + done, len - done].map(Value::Known));
    }
    let terms = &mut call.m.terms;
    let (mut less, mut difference) = (terms.truth(false), None);
    for (a, b) in left.iter().zip(&right).rev() {
        let [same, less_here, here] =
            [BinOp::Eq, BinOp::Ult, BinOp::Sub].map(|op| compare_bytes(terms, op, *a, *b));
        less = terms.ite(same, less, less_here);
        difference = Some(difference.map_or(here, |later| terms.ite(same, later, here)));
    }
    let Some(difference) = difference else { return call.finish(0) };
    let (zero, unequal) = (terms.constant(Width::W32, 0), with_sign(terms, difference, less));
    let result = terms.ite(equal, zero, unequal);
    call.m.finish_call(Value::of(&call.m.terms, result))
}

/// The difference of two unequal bytes as a C `int`, from its low byte. C specifies only the sign of
/// `memcmp`'s result, but code can come to depend on the rest. glibc gives this number, except for
/// a short run near the end of a page.
///
/// Each side's sign shows in its range, so a test of the sign never looks at the difference.
fn with_sign(terms: &mut Terms, low_byte: Term, is_negative: Term) -> Term {
    let one_less = terms.bin_const(BinOp::Add, low_byte, 0xff);
    let [widened, one_less] = [low_byte, one_less].map(|it| terms.zero_extend(it, Width::W32));
    let negative = terms.bin_const(BinOp::Or, widened, 0xffff_ff00);
    let positive = terms.bin_const(BinOp::Add, one_less, 1);
    terms.ite(is_negative, negative, positive)
}
