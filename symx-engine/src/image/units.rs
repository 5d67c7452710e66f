//! Which of the DWARF's compilation units describe which code.
//!
//! A failure needs a few addresses looked up, so the table is searched where it lies.

use crate::tuning::image::{LISTED_GAP, LISTED_TOGETHER};
use gimli::{DebugAranges, DebugInfo, LittleEndian};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::ops::Range;

/// Consecutive entries of one unit in `.debug_aranges`. They mostly describe neighbouring code.
struct Listing {
    unit: usize,
    /// The least range that holds all of its code.
    hull: Range<u64>,
    entries: &'static [[u8; 16]],
    /// The greatest end of its hull and of those before it.
    reach: u64,
}

/// The code that some entries list. What the linker dropped is at address zero.
fn code(entries: &[[u8; 16]]) -> impl Iterator<Item = Range<u64>> {
    let pairs = entries.iter().map(|&entry| u128::from_le_bytes(entry));
    let pairs = pairs.map(|pair| (pair as u64, (pair >> 64) as u64));
    pairs.filter_map(|(start, len)| Some(start..start.checked_add(len).filter(|_| start != 0)?))
}

/// Parts the entries where they jump, as they do for a cold function, which the linker puts elsewhere.
fn neighbours(entries: &[[u8; 16]]) -> impl Iterator<Item = &[[u8; 16]]> {
    let start = |entry: &[u8; 16]| u128::from_le_bytes(*entry) as u64;
    let mut last = entries.first().map_or(0, start);
    entries.chunk_by(move |_, next| match start(next) {
        0 => true,
        next => std::mem::replace(&mut last, next).abs_diff(next) < LISTED_GAP,
    })
}

/// Units are named by their offsets in `.debug_info`.
pub struct Units {
    info: &'static [u8],
    /// By the starts of their hulls.
    listings: Vec<Listing>,
    listed: FxHashSet<usize>,
    unlisted: OnceCell<Vec<usize>>,
}

impl Units {
    pub fn new(info: &'static [u8], aranges: &'static [u8]) -> Self {
        let mut headers = DebugAranges::new(aranges, LittleEndian).headers();
        let listings = std::iter::from_fn(|| headers.next().ok()?).filter_map(|header| {
            let format = header.encoding().format;
            let len = usize::from(format.initial_length_size()) + header.length();
            let bytes = aranges.get(header.offset().0..)?.get(..len)?;
            // The header is padded to the size of an entry.
            let entries = bytes.as_chunks().0.get(usize::from(format.word_size()) / 4..)?;
            let unit = header.debug_info_offset().0;
            Some(entries.chunks(LISTED_TOGETHER).flat_map(neighbours).map(move |entries| {
                let hull = code(entries).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
                Listing { unit, hull: hull.unwrap_or_default(), entries, reach: 0 }
            }))
        });
        let mut listings = Vec::from_iter(listings.flatten());
        listings.sort_by_key(|listing| listing.hull.start);
        listings.iter_mut().fold(0, |reach, listing| {
            listing.reach = listing.hull.end.max(reach);
            listing.reach
        });
        let listed = listings.iter().map(|listing| listing.unit).collect();
        Self { info, listings, listed, unlisted: OnceCell::new() }
    }

    /// The units that may describe the code at these addresses in the file.
    pub fn at(&self, wanted: Range<u64>) -> Vec<usize> {
        let meets = |code: &Range<u64>| code.start < wanted.end && wanted.start < code.end;
        let rest = &self.listings[self.listings.partition_point(|it| it.reach <= wanted.start)..];
        let near = rest
            .iter()
            .take_while(|it| it.hull.start < wanted.end)
            .filter(|listing| meets(&listing.hull));
        let listed = near.filter(|listing| code(listing.entries).any(|code| meets(&code)));
        let mut units: Vec<_> = listed.map(|listing| listing.unit).collect();
        units.sort_unstable();
        units.dedup();
        if units.is_empty() { self.unlisted().to_vec() } else { units }
    }

    pub fn is_listed(&self, unit: usize) -> bool {
        self.listed.contains(&unit)
    }

    /// A unit's part of `.debug_info`.
    pub fn bytes(&self, unit: usize) -> Option<&'static [u8]> {
        let rest = self.info.get(unit..)?;
        let header = DebugInfo::new(rest, LittleEndian).units().next().ok()??;
        rest.get(..header.length_including_self())
    }

    fn unlisted(&self) -> &[usize] {
        self.unlisted.get_or_init(|| {
            let all = std::iter::successors(Some(0), |&unit| Some(unit + self.bytes(unit)?.len()));
            all.filter(|unit| *unit < self.info.len() && !self.is_listed(*unit)).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::elf::Elf;

    #[test]
    fn each_range_that_gimli_reads_leads_to_its_unit() {
        let elf = Elf::of_this_program().unwrap();
        let aranges = elf.section(".debug_aranges");
        let units = Units::new(elf.section(".debug_info"), aranges);
        let (mut headers, mut checked) = (DebugAranges::new(aranges, LittleEndian).headers(), 0);
        while let Some(header) = headers.next().unwrap() {
            let (unit, mut entries) = (header.debug_info_offset().0, header.entries());
            let ranges = std::iter::from_fn(|| entries.next().unwrap()).map(|it| it.range());
            for range in ranges.filter(|it| it.begin != 0 && it.end > it.begin).step_by(50) {
                assert!(units.at(range.begin..range.begin + 1).contains(&unit));
                assert!(units.at(range.end - 1..range.end).contains(&unit));
                checked += 1;
            }
            assert!(units.bytes(unit).is_some() && !units.at(0..1).contains(&unit));
        }
        assert!(checked > 100);
    }

    #[test]
    fn with_no_table_any_unit_may_hold_an_address() {
        let info = Elf::of_this_program().unwrap().section(".debug_info");
        let units = Units::new(info, &[]);
        let lens = units.at(1..2).into_iter().map(|unit| units.bytes(unit).unwrap().len());
        assert_eq!(lens.sum::<usize>(), info.len());
    }
}
