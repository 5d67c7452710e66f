//! Private facts about std's formatters, found by trying it out. The guest runs this very build of it.

use super::Nowhere;
use crate::ir::Addr;
use std::cell::Cell;
use std::fmt::{self, Debug, Formatter};
use std::hint::black_box;
use std::sync::LazyLock;

/// A table of methods begins with the destructor, the size and the alignment.
pub const FIRST_METHOD: u64 = 24;

pub struct Layout {
    /// Where a formatter keeps its `&mut dyn fmt::Write`.
    pub output: u64,
    /// The `write_str` of the adapter that indents for `{:#?}`, and where that keeps its output.
    pub indented_write: Addr,
    pub indented_output: u64,
}

/// The word at an address, read in a way that is defined for padding too.
fn word(addr: u64) -> u64 {
    let word;
    // SAFETY: every address below lies within a live formatter, adapter or table of methods.
    unsafe { std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) addr, options(nostack)) };
    word
}

pub static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    fn offset_of(wanted: u64, start: u64, words: usize) -> u64 {
        let offset = (0..8 * words as u64).step_by(8).find(|&at| word(start + at) == wanted);
        offset.expect("formatters and their adapters point to their output")
    }
    struct Probe<'a>(&'a dyn Fn(&mut Formatter) -> fmt::Result);
    impl Debug for Probe<'_> {
        fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
            self.0(formatter)
        }
    }

    let (mut sink, found) = (Nowhere(0), Cell::new((0, 0, 0)));
    let sink_address = &raw mut sink as u64;
    let outer = |formatter: &mut Formatter| {
        let output =
            offset_of(sink_address, &raw mut *formatter as u64, size_of::<Formatter>() / 8);
        let inner = |formatter: &mut Formatter| {
            let [adapter, table] = [0, 8].map(|at| word(&raw mut *formatter as u64 + output + at));
            let indented_output = offset_of(sink_address, adapter, word(table + 8) as usize / 8);
            found.set((output, word(table + FIRST_METHOD), indented_output));
            Ok(())
        };
        formatter.debug_list().entry(&Probe(&inner)).finish()
    };
    let _ = fmt::write(black_box(&mut sink), format_args!("{:#?}", Probe(&outer)));
    let (output, indented_write, indented_output) = found.get();
    Layout { output, indented_write: Addr(indented_write), indented_output }
});

/// Where a formatter keeps the 16 bits of its precision.
pub static PRECISION: LazyLock<u64> = LazyLock::new(|| {
    struct Probe(Cell<u64>);
    impl fmt::Display for Probe {
        /// Keeps a bit for each pair of bytes that holds the precision.
        fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
            let (start, wanted) = (&raw mut *formatter as u64, formatter.precision());
            let pair = |index: u64| (word(start + index / 4 * 8) >> (index % 4 * 16)) as u16;
            let pairs = 0..size_of::<Formatter>() as u64 / 2;
            let matching = pairs.filter(|&index| Some(pair(index).into()) == wanted);
            self.0.set(self.0.get() & matching.map(|index| 1 << index).sum::<u64>());
            Ok(())
        }
    }
    let probe = Probe(Cell::new(u64::MAX));
    // A pointer may hold one of these by chance, but not both.
    let _ = fmt::write(black_box(&mut Nowhere(0)), format_args!("{probe:.12345}{probe:.54321}"));
    assert!(probe.0.get().is_power_of_two(), "a formatter holds its precision");
    2 * u64::from(probe.0.get().trailing_zeros())
});
