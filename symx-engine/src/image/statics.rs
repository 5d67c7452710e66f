//! The extents of the test binary's named statics, from its symbol table.
//!
//! A constant or a literal has no symbol, so nothing is known of what lies between them.

use super::elf::Elf;
use super::symbols::{Symbols, demangle};
use crate::ir::Addr;
use std::ops::Range;

/// In any other section, a program may gather statics and walk from one to the next.
const SECTIONS: [&str; 4] = [".rodata", ".data.rel.ro", ".data", ".bss"];

/// Sorted and apart, each with its raw name.
pub struct Statics(Vec<(Range<u64>, &'static str)>);

/// A static, or the space between two.
pub struct Stretch {
    pub range: Range<u64>,
    raw: Option<&'static str>,
}

impl Stretch {
    pub fn is_static(&self) -> bool {
        self.raw.is_some()
    }

    pub fn name(&self) -> String {
        demangle(self.raw.unwrap_or(""))
    }
}

impl Statics {
    pub(super) fn new(elf: &Elf, symbols: &Symbols) -> Self {
        let sections: Vec<_> = SECTIONS.iter().filter_map(|name| elf.extent(name)).collect();
        let is_wanted = |range: &Range<u64>| sections.iter().any(|it| it.contains(&range.start));
        let mut all: Vec<_> = symbols.objects().filter(|it| is_wanted(&it.0)).collect();
        all.sort_unstable_by_key(|it| it.0.start);
        // An alias may name a part of another.
        all.dedup_by(|next, kept| {
            let overlaps = next.0.start < kept.0.end;
            if overlaps {
                kept.0.end = kept.0.end.max(next.0.end);
            }
            overlaps
        });
        Self(all)
    }

    /// What lies at `addr`, within the mapping `within`.
    pub(super) fn at(&self, addr: Addr, within: Range<u64>) -> Stretch {
        let next = self.0.partition_point(|it| it.0.end <= addr.0);
        match self.0.get(next) {
            Some((range, raw)) if range.contains(&addr.0) => {
                Stretch { range: range.clone(), raw: Some(raw) }
            }
            after => {
                let start = self.0[..next].last().map_or(0, |it| it.0.end).max(within.start);
                let end = after.map_or(u64::MAX, |it| it.0.start).min(within.end);
                Stretch { range: start..end, raw: None }
            }
        }
    }
}
