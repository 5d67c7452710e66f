//! The searches for bytes in std and in the `memchr` crate, where they would read words or vectors.
//!
//! Their own code ties all the bytes of a word together, and makes the place of a match a formula. These
//! fork on each byte in turn. A copy of the crate that is not from a registry may be under test itself, so
//! it runs as it is written.

use super::memory::go_on_with;
use super::strings::{Search, search, search_back};
use super::{Call, Registry, assumption};
use crate::abi;
use crate::expr::{BinOp, Term, Width};
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::tuning::world::{LONGEST_SLICE, SEARCHED_SYMBOLS};

/// Both look through a shorter haystack one byte at a time.
const WORDS: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum From {
    Start,
    End,
}

/// Where the debug information says that a copy of the crate is from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Registry,
    Elsewhere,
    Unknown,
}

/// These are called through pointers, so no optimizer changes their arguments.
macro_rules! in_crate {
    ($registry:ident: $($name:literal $needles:literal $from:ident),*) => {$(
        for path in [
            concat!("memchr::arch::x86_64::memchr::", $name, "_raw::find_sse2"),
            concat!("memchr::arch::x86_64::memchr::", $name, "_raw::find_avx2"),
        ] {
            $registry.rust(path, |call| of_crate(call, $needles, From::$from));
        }
    )*};
}

pub fn register(registry: &mut Registry) {
    registry.rust("core::slice::memchr::memchr_aligned", |call| of_std(call, From::Start));
    registry.rust("core::slice::memchr::memrchr", |call| of_std(call, From::End));
    in_crate!(registry: "memchr" 1 Start, "memchr2" 2 Start, "memchr3" 3 Start);
    in_crate!(registry: "memrchr" 1 End, "memrchr2" 2 End, "memrchr3" 3 End);
}

/// It takes a needle and a slice, and gives an index.
fn of_std(call: &mut Call, from: From) -> Result<(), Stop> {
    let (entry, needle) = (call.m.state.pc, low_byte(call, 0));
    let (Value::Known(start), Value::Known(len)) = (call.m.argument(1), call.m.argument(2)) else {
        return call.decline();
    };
    // A search from the start cannot leave the rest to a new call, whose index would count from there.
    let (start, fits) = (Addr(start), from == From::End || len <= LONGEST_SLICE);
    if !fits || len < WORDS || call.m.is_tainted(needle) || !call.world.is_global(call.m, entry) {
        return call.decline();
    } else if let (Value::Term(needle), ..=LONGEST_SLICE) = (needle, len)
        && call.m.check_read(start, len).is_ok()
        && let Some(haystack) = call.m.read_known(start, len)?
    {
        return among_numbers(call, needle, &haystack, from);
    }
    let mut done = 0;
    while done < len {
        if !begins_with_terms(call, start.offset(done), len - done, from)? {
            return call.decline();
        }
        match search_part(call, &[needle], start.offset(done), len - done, from)? {
            Search::Found(at) => return give(call, Some(Value::Known(done + at))),
            Search::Passed(passed) if from == From::Start || passed == len => done += passed,
            Search::Passed(passed) => {
                let [start, rest] = [start.0, len - passed].map(Value::Known);
                return go_on_with(call, &[needle, start, rest]);
            }
        }
    }
    give(call, None)
}

/// It takes its needles and two pointers, and gives a pointer.
fn of_crate(call: &mut Call, needles: usize, from: From) -> Result<(), Stop> {
    let mut arguments: Vec<_> = (0..needles).map(|index| low_byte(call, index)).collect();
    let (Value::Known(start), Value::Known(end)) =
        (call.m.argument(needles), call.m.argument(needles + 1))
    else {
        return call.decline();
    };
    let len = end.saturating_sub(start);
    if len < WORDS
        || arguments.iter().any(|&needle| call.m.is_tainted(needle))
        || !begins_with_terms(call, Addr(start), len, from)?
    {
        return call.decline();
    }
    match source(call) {
        Source::Registry => {}
        Source::Elsewhere => return call.decline(),
        Source::Unknown => _ = call.world.assumptions.insert(assumption::MEMCHR),
    }
    match search_part(call, &arguments, Addr(start), len, from)? {
        Search::Found(at) => give(call, Some(Value::Known(start + at))),
        Search::Passed(passed) if passed == len => give(call, None),
        Search::Passed(passed) => {
            let rest =
                if from == From::Start { [start + passed, end] } else { [start, end - passed] };
            arguments.extend(rest.map(Value::Known));
            go_on_with(call, &arguments)
        }
    }
}

/// The offset and the length of the bytes that are searched first.
fn first_part(len: u64, from: From) -> (u64, u64) {
    let part = len.min(SEARCHED_SYMBOLS);
    (if from == From::End { len - part } else { 0 }, part)
}

/// Whether there are terms among those, and the real code would find nothing wrong with reading them.
fn begins_with_terms(call: &mut Call, start: Addr, len: u64, from: From) -> Result<bool, Stop> {
    let (m, (skipped, part)) = (&mut *call.m, first_part(len, from));
    if m.check_read(start.offset(skipped), part).is_err() {
        return Ok(false);
    }
    let bytes = m.glance(start.offset(skipped), part)?;
    Ok(bytes.is_some_and(|bytes| !bytes.into_iter().any(|byte| m.is_tainted(byte)))
        && m.check_read(start, len).is_ok())
}

fn search_part(
    call: &mut Call,
    needles: &[Value],
    start: Addr,
    len: u64,
    from: From,
) -> Result<Search, Stop> {
    let (skipped, part) = first_part(len, from);
    let search = if from == From::End { search_back } else { search };
    Ok(match search(call, start.offset(skipped), part, needles)? {
        Search::Found(at) => Search::Found(skipped + at),
        passed => passed,
    })
}

/// Forks once, on whether the needle is there. Most callers ask no more.
fn among_numbers(call: &mut Call, needle: Term, haystack: &[u8], from: From) -> Result<(), Stop> {
    let place = |byte| match from {
        From::Start => haystack.iter().position(|&it| it == byte),
        From::End => haystack.iter().rposition(|&it| it == byte),
    };
    let places: Vec<_> =
        (0..=u8::MAX).map(|it| place(it).unwrap_or(haystack.len()) as u64).collect();
    let terms = &mut call.m.terms;
    let needle = terms.resize(needle, Width::W8);
    let index = terms.lookup(&places, Width::W64, needle);
    let is_found = terms.bin_const(BinOp::Ult, index, haystack.len() as u64);
    let index = Value::of(terms, index);
    let is_found = call.m.decide(is_found)?;
    give(call, is_found.then_some(index))
}

fn low_byte(call: &mut Call, index: usize) -> Value {
    call.m.argument(index).bits(&mut call.m.terms, 0, Width::W8)
}

fn source(call: &mut Call) -> Source {
    let (image, entry) = (&call.m.image, call.m.state.pc);
    *call.world.memchr.entry(entry).or_insert_with(|| match image.locate(entry).pop() {
        Some(frame) if frame.file.contains("/registry/src/") => Source::Registry,
        Some(_) => Source::Elsewhere,
        None => Source::Unknown,
    })
}

/// Returns an `Option` of one word.
fn give(call: &mut Call, found: Option<Value>) -> Result<(), Stop> {
    call.finish(found.is_some().into())?;
    call.m.set(abi::RESULTS[1], found.unwrap_or(Value::Known(0)));
    Ok(())
}
