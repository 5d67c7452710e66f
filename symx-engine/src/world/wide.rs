//! libc's functions on strings of `wchar_t`, which read past the end as those in `strings` do.

use super::{Call, Registry, strings};
use crate::expr::{BinOp, Term, Width};
use crate::ir::Addr;
use crate::machine::{Stop, Value};

const SIZE: u64 = 4;
const NUL: Value = Value::Known(0);

pub fn register(registry: &mut Registry) {
    registry.library(&["wcslen"], |call| length(call, 0, u64::MAX).and_then(|n| call.finish(n)));
    registry.library(&["wcsnlen"], |call| {
        let limit = call.number(1)?;
        length(call, 0, limit).and_then(|len| call.finish(len))
    });
    registry.library(&["wcschr"], |call| length(call, 0, u64::MAX).and_then(|n| find(call, 0..=n)));
    registry.library(&["wcsrchr"], |call| {
        length(call, 0, u64::MAX).and_then(|len| find(call, (0..=len).rev()))
    });
    registry.library(&["wmemchr"], |call| call.number(2).and_then(|len| find(call, 0..len)));
    registry.library(&["wcscmp"], |call| compare(call, u64::MAX, true));
    registry.library(&["wcsncmp"], |call| call.number(2).and_then(|len| compare(call, len, true)));
    registry.library(&["wmemcmp"], |call| call.number(2).and_then(|len| compare(call, len, false)));
    registry.library(&["wcscpy"], |call| {
        let (to, from, len) = (call.pointer(0)?, call.pointer(1)?, length(call, 1, u64::MAX)?);
        let bytes = (len + 1) * SIZE;
        strings::check_apart((to, bytes), (from, bytes))?;
        call.m.copy(to, from, bytes)?;
        call.finish(to.0)
    });
}

fn place(start: Addr, index: u64) -> Addr {
    start.offset(index.wrapping_mul(SIZE))
}

/// The character at `index`, which is the `count`-th that this call reads.
fn read(call: &mut Call, start: Addr, index: u64, count: u64) -> Result<Value, Stop> {
    strings::check_length(count * SIZE)?;
    call.m.steps += 1;
    let addr = place(start, index);
    match call.m.plain(addr, SIZE).try_into() {
        Ok(bytes) => Ok(Value::Known(u32::from_le_bytes(bytes).into())),
        Err(_) => call.m.load(addr, Width::W32),
    }
}

fn test(call: &mut Call, op: BinOp, a: Value, b: Value) -> Term {
    let [a, b] = [a, b].map(|value| value.term(&mut call.m.terms, Width::W32));
    call.m.terms.bin(op, a, b)
}

fn same(call: &mut Call, a: Value, b: Value) -> Result<bool, Stop> {
    if let (Value::Known(a), Value::Known(b)) = (a, b) {
        return Ok(a as u32 == b as u32);
    }
    let equal = test(call, BinOp::Eq, a, b);
    call.m.decide(equal)
}

/// The length of the string in this argument, up to `limit`.
fn length(call: &mut Call, argument: usize, limit: u64) -> Result<u64, Stop> {
    let start = call.pointer(argument)?;
    for index in 0..limit {
        let here = read(call, start, index, index)?;
        if same(call, here, NUL)? {
            return Ok(index);
        }
    }
    Ok(limit)
}

fn find(call: &mut Call, indexes: impl Iterator<Item = u64>) -> Result<(), Stop> {
    let (start, wanted) = (call.pointer(0)?, call.m.argument(1));
    for (count, index) in (0..).zip(indexes) {
        let here = read(call, start, index, count)?;
        if same(call, here, wanted)? {
            return call.finish(place(start, index).0);
        }
    }
    call.finish(0)
}

fn compare(call: &mut Call, limit: u64, ends_at_nul: bool) -> Result<(), Stop> {
    let (left, right) = (call.pointer(0)?, call.pointer(1)?);
    for index in 0..limit {
        let a = read(call, left, index, index)?;
        let b = read(call, right, index, index)?;
        if !same(call, a, b)? {
            let less = test(call, BinOp::Slt, a, b);
            let terms = &mut call.m.terms;
            let [below, above] = [u32::MAX.into(), 1].map(|it| terms.constant(Width::W32, it));
            let result = terms.ite(less, below, above);
            return call.m.finish_call(Value::of(&call.m.terms, result));
        } else if ends_at_nul && same(call, a, NUL)? {
            break;
        }
    }
    call.finish(0)
}
