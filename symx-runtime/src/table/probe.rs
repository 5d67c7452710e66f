//! Private facts about std's formatters, found by trying them out. This runs natively.

use super::print::Nowhere;
use std::cell::Cell;
use std::fmt::{self, Debug, Formatter};
use std::hint::black_box;
use symx_abi::{FIRST_METHOD, FormatterLayout};

/// The word at an address, read in a way that is defined for padding too.
fn word(addr: u64) -> u64 {
    let word;
    // SAFETY: every address below lies within a live formatter, adapter or table of methods.
    unsafe { std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) addr, options(nostack)) };
    word
}

/// Where the word `wanted` is among the `len` bytes from `start`.
fn offset_of(wanted: u64, start: u64, len: u64) -> Result<u64, fmt::Error> {
    (0..len / 8).map(|index| 8 * index).find(|&at| word(start + at) == wanted).ok_or(fmt::Error)
}

/// Shows its function the formatter that it is written to.
struct Probe<'a>(&'a dyn Fn(&mut Formatter) -> fmt::Result);

impl Debug for Probe<'_> {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        self.0(formatter)
    }
}

pub extern "C" fn layout(layout: &mut FormatterLayout) -> bool {
    let mut sink = Nowhere(0);
    let sink_address = &raw mut sink as u64;
    let found = Cell::new(None);
    let outer = |formatter: &mut Formatter| {
        let start = &raw mut *formatter as u64;
        let output = offset_of(sink_address, start, size_of::<Formatter>() as u64)?;
        let inner = |formatter: &mut Formatter| {
            let writer = &raw mut *formatter as u64 + output;
            let adapter = word(writer);
            let methods = word(writer + 8);
            let adapter_size = word(methods + 8);
            let indented_output = offset_of(sink_address, adapter, adapter_size)?;
            let indented_write = word(methods + FIRST_METHOD);
            found.set(Some(FormatterLayout { output, indented_write, indented_output }));
            Ok(())
        };
        formatter.debug_list().entry(&Probe(&inner)).finish()
    };
    let _ = fmt::write(black_box(&mut sink), format_args!("{:#?}", Probe(&outer)));
    let Some(found) = found.get() else { return false };
    *layout = found;
    true
}

pub extern "C" fn precision(offset: &mut u64) -> bool {
    // A bit for each pair of bytes that has held the precision every time.
    let candidates = Cell::new(u64::MAX);
    let probe = Probe(&|formatter| {
        let start = &raw mut *formatter as u64;
        let pair = |index: u64| (word(start + index / 4 * 8) >> (index % 4 * 16)) as u16;
        let pairs = 0..size_of::<Formatter>() as u64 / 2;
        let matching = pairs.filter(|&index| Some(pair(index).into()) == formatter.precision());
        candidates.set(candidates.get() & matching.map(|index| 1 << index).sum::<u64>());
        Ok(())
    });
    // A pointer may hold one of these by chance, but not both.
    let _ = fmt::write(black_box(&mut Nowhere(0)), format_args!("{probe:.12345?}{probe:.54321?}"));
    *offset = 2 * u64::from(candidates.get().trailing_zeros());
    candidates.get().is_power_of_two()
}
