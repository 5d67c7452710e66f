//! libc's string functions. A search forks on where it ends, so that its result is concrete.
//!
//! glibc's own versions read whole vectors past the end of a string, which the heap would report.
//!
//! Plain numbers are passed a page at a time. A model starts again after each question, so a search
//! that has passed many symbolic bytes leaves the rest to a new call, which keeps its time linear.

use super::allocator::thread_local;
use super::memory::{all_equal, compare_bytes, go_on_with};
use super::{Call, Registry};
use crate::expr::{BinOp, Width};
use crate::guest;
use crate::image::Object;
use crate::ir::Addr;
use crate::machine::{Access, Fault, Machine, Need, Stop, Value};
use crate::outcome::FailureKind;
use crate::tuning::world::{LONGEST_STRING, PART, SEARCHED_SYMBOLS, SYMBOLIC_COST};

const NUL: Value = Value::Known(0);
/// Where a `locale_t` points to its table of lower case, after 13 categories and the table of classes.
const LOWER_CASE_OF_LOCALE: u64 = 14 * 8;

pub fn register(registry: &mut Registry) {
    registry.library(&["strlen"], |call| measure(call, u64::MAX));
    registry.library(&["strnlen"], |call| call.number(1).and_then(|limit| measure(call, limit)));
    registry.library(&["memchr"], |call| call.number(2).and_then(|len| find_byte(call, len)));
    registry.library(&["rawmemchr"], |call| find_byte(call, u64::MAX));
    registry.library(&["memrchr"], |call| {
        let (start, len, wanted) = (call.pointer(0)?, call.number(2)?, call.m.argument(1));
        match search_back(call, start, len, &[wanted])? {
            Search::Found(offset) => call.finish(start.0 + offset),
            Search::Passed(passed) if passed == len => call.finish(0),
            Search::Passed(passed) => {
                go_on_with(call, &[Value::Known(start.0), wanted, Value::Known(len - passed)])
            }
        }
    });
    registry.library(&["strchr"], |call| find_in_string(call, false));
    registry.library(&["strchrnul"], |call| find_in_string(call, true));
    registry.library(&["strrchr"], |call| {
        let start = call.pointer(0)?;
        let mut left = length(call, start, u64::MAX)? + 1;
        while left > 0 {
            match search_back(call, start, left, &[call.m.argument(1)])? {
                Search::Found(offset) => return call.finish(start.0 + offset),
                Search::Passed(passed) => left -= passed,
            }
        }
        call.finish(0)
    });
    registry.library(&["strcmp"], |call| compare(call, false, Case::Kept));
    registry.library(&["strncmp"], |call| compare(call, true, Case::Kept));
    registry.library(&["strcasecmp"], |call| compare(call, false, Case::OfThread));
    registry.library(&["strncasecmp"], |call| compare(call, true, Case::OfThread));
    registry.library(&["strcasecmp_l"], |call| compare(call, false, Case::OfArgument(2)));
    registry.library(&["strncasecmp_l"], |call| compare(call, true, Case::OfArgument(3)));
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
        find_part(call, (text, lens.0), (part, lens.1), 1)
    });
    registry.library(&["memmem"], |call| {
        let (text, part) =
            ((call.pointer(0)?, call.number(1)?), (call.pointer(2)?, call.number(3)?));
        find_part(call, text, part, 2)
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

fn is_among(call: &mut Call, byte: Value, wanted: &[Value]) -> Result<bool, Stop> {
    for &wanted in wanted {
        if same(call, byte, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the byte at `addr` is the low byte of `wanted`.
fn is(call: &mut Call, addr: Addr, wanted: Value) -> Result<bool, Stop> {
    let byte = call.m.load(addr, Width::W8)?;
    same(call, byte, wanted)
}

/// How one part of a search ended.
pub enum Search {
    Found(u64),
    /// None of this many bytes is wanted.
    Passed(u64),
}

/// Looks among at most `limit` bytes for the low byte of any of the `wanted` values.
pub fn search(call: &mut Call, start: Addr, limit: u64, wanted: &[Value]) -> Result<Search, Stop> {
    let are_known = wanted.iter().all(|it| matches!(it, Value::Known(_)));
    let is_wanted =
        |&byte: &u8| wanted.iter().any(|it| matches!(*it, Value::Known(it) if it as u8 == byte));
    let (mut done, mut symbolic, end) = (0, 0, limit.min(PART));
    let found = loop {
        if done == end || symbolic == SEARCHED_SYMBOLS {
            break None;
        }
        let plain = if are_known { call.m.plain(start.offset(done), end - done) } else { &[] };
        if let Some(at) = plain.iter().position(is_wanted) {
            done += at as u64;
            break Some(done);
        } else if !plain.is_empty() {
            done += plain.len() as u64;
            continue;
        }
        let byte = call.m.load(start.offset(done), Width::W8)?;
        if is_among(call, byte, wanted)? {
            break Some(done);
        }
        done += 1;
        symbolic += 1;
    };
    Ok(searched(call, found, done, symbolic))
}

/// The same from the end of `len` bytes backwards.
pub fn search_back(
    call: &mut Call,
    start: Addr,
    len: u64,
    wanted: &[Value],
) -> Result<Search, Stop> {
    let (mut done, mut symbolic, mut found) = (0, 0, None);
    while found.is_none() && done < len.min(PART) && symbolic < SEARCHED_SYMBOLS {
        done += 1;
        let addr = start.offset(len - done);
        let byte = match *call.m.plain(addr, 1) {
            [byte] => Value::Known(byte.into()),
            _ => call.m.load(addr, Width::W8)?,
        };
        symbolic += u64::from(wanted.iter().chain([&byte]).any(|it| matches!(it, Value::Term(_))));
        found = is_among(call, byte, wanted)?.then_some(len - done);
    }
    Ok(searched(call, found, done, symbolic))
}

fn searched(call: &mut Call, found: Option<u64>, done: u64, symbolic: u64) -> Search {
    call.m.charge(done + if found.is_none() { SYMBOLIC_COST * symbolic } else { 0 });
    found.map_or(Search::Passed(done), Search::Found)
}

pub fn check_length(len: u64) -> Result<(), Stop> {
    if len > LONGEST_STRING {
        Err(Stop::unsupported("a C string of more than 64 MiB"))
    } else {
        Ok(())
    }
}

pub fn length(call: &mut Call, start: Addr, limit: u64) -> Result<u64, Stop> {
    let mut len = 0;
    while len < limit {
        check_length(len)?;
        match search(call, start.offset(len), limit - len, &[NUL])? {
            Search::Found(offset) => return Ok(len + offset),
            Search::Passed(passed) => len += passed,
        }
    }
    Ok(len)
}

fn measure(call: &mut Call, limit: u64) -> Result<(), Stop> {
    let start = call.pointer(0)?;
    match search(call, start, limit, &[NUL])? {
        Search::Found(len) => {
            call.m.check_lent(start, len + 1, Access::Read)?;
            call.finish(len)
        }
        Search::Passed(passed) if passed == limit => call.finish(limit),
        Search::Passed(passed) => {
            call.m.set_arguments(0, &[start.0, limit, passed].map(Value::Known));
            call.m.jump(guest::addr(guest::table().measure_rest));
            Ok(())
        }
    }
}

fn find_byte(call: &mut Call, len: u64) -> Result<(), Stop> {
    let (start, wanted) = (call.pointer(0)?, call.m.argument(1));
    match search(call, start, len, &[wanted])? {
        Search::Found(offset) => call.finish(start.0 + offset),
        Search::Passed(passed) if passed == len => call.finish(0),
        Search::Passed(passed) => {
            go_on_with(call, &[Value::Known(start.0 + passed), wanted, Value::Known(len - passed)])
        }
    }
}

fn find_in_string(call: &mut Call, or_end: bool) -> Result<(), Stop> {
    let (start, wanted) = (call.pointer(0)?, call.m.argument(1));
    match search(call, start, u64::MAX, &[wanted, NUL])? {
        Search::Found(offset) => {
            let is_found = or_end || is(call, start.offset(offset), wanted)?;
            call.finish(if is_found { start.0 + offset } else { 0 })
        }
        Search::Passed(passed) => go_on_with(call, &[Value::Known(start.0 + passed)]),
    }
}

/// Whose locale says what the lower case of a byte is.
#[derive(Clone, Copy)]
enum Case {
    Kept,
    OfThread,
    OfArgument(usize),
}

impl Case {
    /// The table, which has an `int` for each byte.
    fn table(self, call: &mut Call) -> Result<Option<Addr>, Stop> {
        unsafe extern "C" {
            safe fn __ctype_tolower_loc() -> *const *const i32;
        }
        let pointer = match self {
            Self::Kept => return Ok(None),
            Self::OfThread => thread_local(call, __ctype_tolower_loc() as u64),
            Self::OfArgument(index) => call.pointer(index)?.offset(LOWER_CASE_OF_LOCALE),
        };
        let table = call.m.load(pointer, Width::W64)?;
        Ok(Some(Addr(call.m.concrete(table, Need::Exact)?)))
    }
}

fn lowered(call: &mut Call, table: Addr, byte: Value) -> Result<Value, Stop> {
    let Value::Term(_) = byte else {
        return call.m.load(table.offset(4 * call.m.example(byte)), Width::W8);
    };
    let table = call.m.read_bytes(table, 4 * 256)?;
    let table: Vec<u64> = table.into_iter().step_by(4).map(u64::from).collect();
    let terms = &mut call.m.terms;
    let index = byte.term(terms, Width::W8);
    let lower = terms.lookup(&table, Width::W8, index);
    Ok(Value::of(terms, lower))
}

fn compare(call: &mut Call, has_limit: bool, case: Case) -> Result<(), Stop> {
    let limit = if has_limit { call.number(2)? } else { u64::MAX };
    let (left, right, table) = (call.pointer(0)?, call.pointer(1)?, case.table(call)?);
    let (mut done, mut single) = (0, 0);
    while done < limit {
        if done >= PART || single == SEARCHED_SYMBOLS {
            call.m.charge(done + SYMBOLIC_COST * single);
            let rest = [left.0 + done, right.0 + done, limit - done].map(Value::Known);
            return go_on_with(call, &rest[..if has_limit { 3 } else { 2 }]);
        }
        let plain = call.m.plain(left.offset(done), limit - done);
        let before_end = plain.iter().position(|&byte| byte == 0).unwrap_or(plain.len());
        let common = call.m.common_prefix(left.offset(done), right.offset(done), before_end as u64);
        if common > 0 {
            done += common;
            continue;
        }
        let mut a = call.m.load(left.offset(done), Width::W8)?;
        let mut b = call.m.load(right.offset(done), Width::W8)?;
        if let Some(table) = table {
            a = lowered(call, table, a)?;
            b = lowered(call, table, b)?;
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
        done += 1;
        single += 1;
    }
    call.m.charge(done);
    call.finish(0)
}

/// Copies a string, padded with zeros to the length in argument `padded`. Gives where it now is.
fn copy(call: &mut Call, padded: Option<usize>) -> Result<(Addr, Addr), Stop> {
    let (to, from) = (call.pointer(0)?, call.pointer(1)?);
    let total = padded.map(|index| call.number(index)).transpose()?;
    let len = length(call, from, total.unwrap_or(u64::MAX))?;
    let zeros = total.map_or(1, |total| total - len);
    call.m.check_read(from, len)?;
    call.m.check_write(to, len)?;
    call.m.check_write(to.offset(len), zeros)?;
    call.m.check_lent(to, len + zeros, Access::Write)?;
    check_apart((to, len + zeros), (from, (len + 1).min(len + zeros)))?;
    call.m.copy(to, from, len)?;
    call.m.fill(to.offset(len), NUL, zeros)?;
    Ok((to, to.offset(len)))
}

/// What glibc makes of strings that overlap depends on their alignment and on the processor.
pub(super) fn check_apart(
    (to, written): (Addr, u64),
    (from, read): (Addr, u64),
) -> Result<(), Stop> {
    if to != from && to < from.offset(read) && from < to.offset(written) {
        return Err(Stop::unsupported("copying a C string over itself"));
    }
    Ok(())
}

fn append(call: &mut Call, limit: u64) -> Result<(), Stop> {
    let (to, from) = (call.pointer(0)?, call.pointer(1)?);
    let (end, len) = (to.offset(length(call, to, u64::MAX)?), length(call, from, limit)?);
    call.m.check_write(end.offset(len), 1)?;
    call.m.check_lent(to, end.0 - to.0 + len + 1, Access::Write)?;
    check_apart((end, len + 1), (from, limit.min(len + 1)))?;
    call.m.copy(end, from, len)?;
    call.m.fill(end.offset(len), NUL, 1)?;
    call.finish(to.0)
}

/// The string, and how many of its first bytes are in the set, or are not.
fn span(call: &mut Call, inside: bool) -> Result<(Addr, u64), Stop> {
    let (start, set) = (call.pointer(0)?, call.pointer(1)?);
    let set_len = length(call, set, u64::MAX)?;
    let set = call.m.read_values(set, set_len + u64::from(!inside))?;
    let is_known = set.iter().all(|item| matches!(item, Value::Known(_)));
    let passes = |&&byte: &&u8| is_known && set.contains(&Value::Known(byte.into())) == inside;
    let mut len = 0;
    loop {
        check_length(len)?;
        let passed = call.m.plain(start.offset(len), u64::MAX).iter().take_while(passes).count();
        if passed > 0 {
            len += passed as u64;
            continue;
        }
        let byte = call.m.load(start.offset(len), Width::W8)?;
        let terms = &mut call.m.terms;
        let member = set.iter().fold(terms.truth(false), |any, &item| {
            let equal = compare_bytes(terms, BinOp::Eq, byte, item);
            terms.or(any, equal)
        });
        if call.m.decide(member)? != inside {
            call.m.charge(len);
            return Ok((start, len));
        }
        len += 1;
    }
}

/// The text is given by the first `arguments` arguments: its start, and perhaps its length.
fn find_part(
    call: &mut Call,
    (start, len): (Addr, u64),
    (part, part_len): (Addr, u64),
    arguments: usize,
) -> Result<(), Stop> {
    call.m.check_read(start, len)?;
    call.m.check_read(part, part_len)?;
    let Some(last) = len.checked_sub(part_len) else { return call.finish(0) };
    // This part tries the offsets below `tried`.
    let mut tried = (last + 1).min(PART.max(part_len));
    let text = call.m.read_known(start, tried - 1 + part_len)?;
    if let (Some(text), Some(part)) = (text, call.m.read_known(part, part_len)?) {
        // SAFETY: each pointer and length are those of a vector.
        let found = unsafe {
            libc::memmem(text.as_ptr().cast(), text.len(), part.as_ptr().cast(), part.len())
        };
        if !found.is_null() {
            return call.finish(start.0 + (found.addr() - text.as_ptr().addr()) as u64);
        }
    } else {
        tried = tried.min(SEARCHED_SYMBOLS);
        let text = call.m.read_values(start, tried - 1 + part_len)?;
        let part = call.m.read_values(part, part_len)?;
        for offset in 0..tried {
            let here = all_equal(&mut call.m.terms, &text[offset as usize..], &part);
            if call.m.decide(here)? {
                return call.finish(start.0 + offset);
            }
        }
        call.m.charge(SYMBOLIC_COST * tried);
    }
    if tried > last {
        return call.finish(0);
    }
    go_on_with(call, &[start.0 + tried, len - tried].map(Value::Known)[..arguments])
}
