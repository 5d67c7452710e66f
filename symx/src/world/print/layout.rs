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

pub static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    /// The word at an address, read in a way that is defined for padding too.
    fn word(addr: u64) -> u64 {
        let word;
        // SAFETY: every address below lies within a live formatter, adapter or table of methods.
        unsafe { std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) addr, options(nostack)) };
        word
    }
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
