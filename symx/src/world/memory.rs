//! libc's memory functions. They keep symbolic contents, and fork on symbolic lengths.

use super::{Call, Registry};
use crate::expr::{BinOp, Term, Terms, Width};
use crate::ir::Addr;
use crate::machine::{Stop, Value};

pub fn register(registry: &mut Registry) {
    registry.library(&["memmove", "memcpy"], |call| copy(call, false));
    registry.library(&["mempcpy"], |call| copy(call, true));
    registry.library(&["memset"], set);
    registry.library(&["memcmp", "bcmp", "__memcmpeq"], compare);
}

fn copy(call: &mut Call, returns_end: bool) -> Result<(), Stop> {
    if let (false, [Value::Known(to), Value::Known(from), len @ Value::Term(_)]) =
        (returns_end, [0, 1, 2].map(|index| call.m.argument(index)))
        && call.m.copy_block(Addr(to), Addr(from), len)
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
    call.m.copy(to, from, len)?;
    call.finish(if returns_end { to.0 + len } else { to.0 })
}

/// Longer copies from a symbolic address fork on it.
const MAX_INDEXED_COPY: u64 = 16;

fn set(call: &mut Call) -> Result<(), Stop> {
    let (to, byte) = (call.pointer(0)?, call.m.argument(1).bits(&mut call.m.terms, 0, Width::W8));
    if !matches!(byte, Value::Known(byte) if call.m.fill_block(to, call.m.argument(2), byte as u8))
    {
        let len = call.number(2)?;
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

/// The C `int` that is zero, negative or positive. Only its sign is specified.
pub fn ordering(terms: &mut Terms, equal: Term, less: Term) -> Value {
    let [zero, below, above] =
        [0, u32::MAX.into(), 1].map(|number| terms.constant(Width::W32, number));
    let unequal = terms.ite(less, below, above);
    let result = terms.ite(equal, zero, unequal);
    Value::of(terms, result)
}

fn compare(call: &mut Call) -> Result<(), Stop> {
    let len = call.number(2)?;
    if len == 0 {
        return call.finish(0);
    }
    let (a, b) = (call.pointer(0)?, call.pointer(1)?);
    let (a, b) = (call.m.read_values(a, len)?, call.m.read_values(b, len)?);
    let terms = &mut call.m.terms;
    let equal = all_equal(terms, &a, &b);
    let settles = |pair| matches!(pair, (&Value::Known(a), &Value::Known(b)) if a != b);
    let end = a.iter().zip(&b).position(settles).map_or(a.len(), |at| at + 1);
    let pairs = a[..end].iter().zip(&b[..end]).filter(|(a, b)| a != b);
    let less = pairs.rev().fold(terms.truth(false), |later, (&a, &b)| {
        let [same, less] = [BinOp::Eq, BinOp::Ult].map(|op| compare_bytes(terms, op, a, b));
        terms.ite(same, later, less)
    });
    let result = ordering(terms, equal, less);
    call.m.finish_call(result)
}
