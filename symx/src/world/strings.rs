//! libc's string functions. A search forks on where it ends, so that its result is concrete.
//!
//! glibc's own versions read whole vectors past the end of a string, which the heap would report.

use super::memory::{all_equal, compare_bytes};
use super::{Call, Registry};
use crate::expr::{BinOp, Width};
use crate::image::Object;
use crate::ir::Addr;
use crate::machine::{Fault, Machine, Stop, Value};
use crate::outcome::FailureKind;

const NUL: Value = Value::Known(0);

pub fn register(registry: &mut Registry) {
    registry.library(&["strlen"], |call| {
        let start = call.pointer(0)?;
        let len = length(call, start, u64::MAX)?;
        call.finish(len)
    });
    registry.library(&["strnlen"], |call| {
        let (start, limit) = (call.pointer(0)?, call.number(1)?);
        let len = length(call, start, limit)?;
        call.finish(len)
    });
    registry.library(&["memchr"], |call| {
        let len = call.number(2)?;
        find_byte(call, 0..len)
    });
    registry.library(&["memrchr"], |call| {
        let len = call.number(2)?;
        find_byte(call, (0..len).rev())
    });
    registry.library(&["rawmemchr"], |call| find_byte(call, 0..));
    registry.library(&["strchr"], |call| find_in_string(call, false));
    registry.library(&["strchrnul"], |call| find_in_string(call, true));
    registry.library(&["strrchr"], |call| {
        let start = call.pointer(0)?;
        let len = length(call, start, u64::MAX)?;
        find_byte(call, (0..=len).rev())
    });
    registry.library(&["strcmp"], |call| compare(call, u64::MAX, false));
    registry.library(&["strcasecmp", "strcasecmp_l"], |call| compare(call, u64::MAX, true));
    registry
        .library(&["strncmp"], |call| call.number(2).and_then(|limit| compare(call, limit, false)));
    registry.library(&["strncasecmp", "strncasecmp_l"], |call| {
        call.number(2).and_then(|limit| compare(call, limit, true))
    });
    registry
        .library(&["strcpy"], |call| copy(call, None).and_then(|(start, _)| call.finish(start.0)));
    registry.library(&["stpcpy"], |call| copy(call, None).and_then(|(_, end)| call.finish(end.0)));
    registry.library(&["strncpy"], |call| {
        copy(call, Some(2)).and_then(|(start, _)| call.finish(start.0))
    });
    registry
        .library(&["stpncpy"], |call| copy(call, Some(2)).and_then(|(_, end)| call.finish(end.0)));
    registry.library(&["strcat"], |call| append(call, u64::MAX));
    registry.library(&["strncat"], |call| call.number(2).and_then(|limit| append(call, limit)));
    registry.library(&["strspn"], |call| span(call, true).and_then(|(_, len)| call.finish(len)));
    registry.library(&["strcspn"], |call| span(call, false).and_then(|(_, len)| call.finish(len)));
    registry.library(&["strpbrk"], |call| {
        let (start, len) = span(call, false)?;
        let at_end = is(call, start.offset(len), NUL)?;
        call.finish(if at_end { 0 } else { start.0 + len })
    });
    registry.library(&["strstr"], |call| {
        let (text, part) = (call.pointer(0)?, call.pointer(1)?);
        let lens = (length(call, text, u64::MAX)?, length(call, part, u64::MAX)?);
        find_part(call, (text, lens.0), (part, lens.1))
    });
    registry.library(&["memmem"], |call| {
        let (text, part) =
            ((call.pointer(0)?, call.number(1)?), (call.pointer(2)?, call.number(3)?));
        find_part(call, text, part)
    });
}

/// Whether the fault is in a function like these that has no model, where it may be by design.
pub fn may_be_harmless(m: &mut Machine, fault: &Fault) -> bool {
    let is_libc =
        |object: &Object| matches!(object, Object::Library(name) if name.starts_with("libc.so"));
    fault.kind == FailureKind::OutOfBounds && {
        let here = m.backtrace()[0];
        m.image.region(here).is_some_and(|region| is_libc(&region.object))
            && m.image.code(here).is_some_and(crate::x86::is_vector_access)
    }
}

fn same(call: &mut Call, a: Value, b: Value) -> Result<bool, Stop> {
    if let (Value::Known(a), Value::Known(b)) = (a, b) {
        return Ok(a as u8 == b as u8);
    }
    let equal = compare_bytes(&mut call.m.terms, BinOp::Eq, a, b);
    call.m.decide(equal)
}

/// Whether the byte at `addr` is the low byte of `wanted`.
fn is(call: &mut Call, addr: Addr, wanted: Value) -> Result<bool, Stop> {
    let byte = call.m.load(addr, Width::W8)?;
    same(call, byte, wanted)
}

pub fn length(call: &mut Call, start: Addr, limit: u64) -> Result<u64, Stop> {
    let mut len = 0;
    while len < limit && !is(call, start.offset(len), NUL)? {
        len += 1;
    }
    Ok(len)
}

fn find_byte(call: &mut Call, offsets: impl Iterator<Item = u64>) -> Result<(), Stop> {
    let (start, wanted) = (call.pointer(0)?, call.m.argument(1));
    for addr in offsets.map(|offset| start.offset(offset)) {
        if is(call, addr, wanted)? {
            return call.finish(addr.0);
        }
    }
    call.finish(0)
}

fn find_in_string(call: &mut Call, or_end: bool) -> Result<(), Stop> {
    let (mut addr, wanted) = (call.pointer(0)?, call.m.argument(1));
    while !is(call, addr, wanted)? {
        if is(call, addr, NUL)? {
            return call.finish(if or_end { addr.0 } else { 0 });
        }
        addr = addr.offset(1);
    }
    call.finish(addr.0)
}

/// The byte in lower case, as the C locale has it.
fn lowered(call: &mut Call, byte: Value) -> Value {
    let terms = &mut call.m.terms;
    let table: Vec<u64> = (0..=u8::MAX).map(|byte| byte.to_ascii_lowercase().into()).collect();
    let index = byte.term(terms, Width::W8);
    let lower = terms.lookup(&table, Width::W8, index);
    Value::of(terms, lower)
}

fn compare(call: &mut Call, limit: u64, ignore_case: bool) -> Result<(), Stop> {
    let (left, right) = (call.pointer(0)?, call.pointer(1)?);
    for offset in 0..limit {
        let (mut a, mut b) = (
            call.m.load(left.offset(offset), Width::W8)?,
            call.m.load(right.offset(offset), Width::W8)?,
        );
        if ignore_case {
            (a, b) = (lowered(call, a), lowered(call, b));
        }
        if !same(call, a, b)? {
            let terms = &mut call.m.terms;
            let [a, b] = [a, b].map(|byte| byte.term(terms, Width::W32));
            let difference = terms.bin(BinOp::Sub, a, b);
            let result = Value::of(terms, difference);
            return call.m.finish_call(result);
        } else if same(call, a, NUL)? {
            break;
        }
    }
    call.finish(0)
}

/// Copies a string, padded with zeros to the length in argument `padded`. Gives where it now is.
fn copy(call: &mut Call, padded: Option<usize>) -> Result<(Addr, Addr), Stop> {
    let (to, from) = (call.pointer(0)?, call.pointer(1)?);
    let total = padded.map(|index| call.number(index)).transpose()?;
    let len = length(call, from, total.unwrap_or(u64::MAX))?;
    call.m.copy(to, from, len)?;
    call.m.fill(to.offset(len), NUL, total.map_or(1, |total| total - len))?;
    Ok((to, to.offset(len)))
}

fn append(call: &mut Call, limit: u64) -> Result<(), Stop> {
    let (to, from) = (call.pointer(0)?, call.pointer(1)?);
    let (end, len) = (to.offset(length(call, to, u64::MAX)?), length(call, from, limit)?);
    call.m.fill(end.offset(len), NUL, 1)?;
    call.m.copy(end, from, len)?;
    call.finish(to.0)
}

/// The string, and how many of its first bytes are in the set, or are not.
fn span(call: &mut Call, inside: bool) -> Result<(Addr, u64), Stop> {
    let (start, set) = (call.pointer(0)?, call.pointer(1)?);
    let set_len = length(call, set, u64::MAX)?;
    let set = call.m.read_values(set, set_len + u64::from(!inside))?;
    let mut len = 0;
    loop {
        let byte = call.m.load(start.offset(len), Width::W8)?;
        let terms = &mut call.m.terms;
        let member = set.iter().fold(terms.truth(false), |any, &item| {
            let equal = compare_bytes(terms, BinOp::Eq, byte, item);
            terms.or(any, equal)
        });
        if call.m.decide(member)? != inside {
            return Ok((start, len));
        }
        len += 1;
    }
}

fn find_part(call: &mut Call, (start, len): (Addr, u64), part: (Addr, u64)) -> Result<(), Stop> {
    let (text, part) = (call.m.read_values(start, len)?, call.m.read_values(part.0, part.1)?);
    if part.is_empty() {
        return call.finish(start.0);
    }
    for (offset, window) in (0..).zip(text.windows(part.len())) {
        let here = all_equal(&mut call.m.terms, window, &part);
        if call.m.decide(here)? {
            return call.finish(start.0 + offset);
        }
    }
    call.finish(0)
}
