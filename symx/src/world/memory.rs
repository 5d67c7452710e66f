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
    let (mut less, mut difference) = (terms.truth(false), None);
    for (a, b) in a[..end].iter().zip(&b[..end]).rev().filter(|(a, b)| a != b) {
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
/// `memcmp`'s result, but code can come to depend on the rest.
///
/// Each side's sign shows in its range, so a test of the sign never looks at the difference.
fn with_sign(terms: &mut Terms, low_byte: Term, is_negative: Term) -> Term {
    let one_less = terms.bin_const(BinOp::Add, low_byte, 0xff);
    let [widened, one_less] = [low_byte, one_less].map(|it| terms.zero_extend(it, Width::W32));
    let negative = terms.bin_const(BinOp::Or, widened, 0xffff_ff00);
    let positive = terms.bin_const(BinOp::Add, one_less, 1);
    terms.ite(is_negative, negative, positive)
}
