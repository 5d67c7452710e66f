//! One pass over a unit, which finds its functions and tells whether they are optimized.

use super::{Bytes, Unit};
use crate::tuning::image::SURELY_OPTIMIZED;
use gimli::{Abbreviation, AttributeValue, DwAt, Reader, UnitOffset};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Index {
    /// By their addresses in the file.
    pub functions: FxHashMap<u64, UnitOffset>,
    pub level: Level,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Level {
    /// The index may then lack some functions.
    #[default]
    Lines,
    NoVariables,
    Unoptimized,
}

enum Place {
    /// In the frame, for good.
    Fixed,
    Moving,
    /// Any unit may have such a variable.
    Other,
}

impl Index {
    /// It reads only addresses and places.
    pub fn of(unit: &Unit) -> Option<Self> {
        let (mut functions, mut fixed, mut moving) = (FxHashMap::default(), 0, 0);
        let (header, mut has_types) = (&unit.unit.header, false);
        // Most entries are of no interest, and have a size that their abbreviation's code gives.
        let mut sizes = FxHashMap::from_iter([(0, Some(0))]);
        let end = header.length_including_self();
        let mut rest = header.range_from(header.root_offset()..).ok()?;
        while !rest.is_empty() {
            let offset = UnitOffset(end - rest.len());
            let code = rest.read_uleb128().ok()?;
            if let Some(&Some(size)) = sizes.get(&code) {
                rest.skip(size).ok()?;
                continue;
            }
            let abbreviation = unit.unit.abbreviations.get(code)?;
            has_types |= abbreviation.tag() == gimli::DW_TAG_base_type;
            let (all, wanted) = (abbreviation.attributes(), wanted(abbreviation));
            let at = all.iter().position(|it| it.name() == wanted);
            let size = || all.iter().map(|it| it.size(header).filter(|_| at.is_none())).sum();
            sizes.entry(code).or_insert_with(size);

            let (encoding, start) = (header.encoding(), UnitOffset(end - rest.len()));
            let mut entry = gimli::EntriesRaw::new(rest, encoding, &unit.unit.abbreviations, start);
            let (before, after) = all.split_at(at.unwrap_or(all.len()));
            entry.skip_attributes(before).ok()?;
            let value = after.first().map(|&it| entry.read_attribute(it)).transpose().ok()?;
            entry.skip_attributes(after.get(1..).unwrap_or_default()).ok()?;
            rest.skip(entry.next_offset().0 - start.0).ok()?;
            let Some(value) = value.map(|it| it.value()) else { continue };
            if wanted == gimli::DW_AT_low_pc {
                let start = unit.dwarf.attr_address(&unit.unit, value).ok()?;
                functions.extend(start.map(|start| (start, offset)));
                continue;
            }
            match place(unit, value) {
                Place::Fixed => fixed += 1,
                Place::Moving => moving += 1,
                Place::Other => {}
            }
            if moving > SURELY_OPTIMIZED + 2 * fixed {
                return Some(Self { functions, level: Level::Lines });
            }
        }
        let level = match (fixed, moving) {
            (0, 0) if has_types => Level::NoVariables,
            _ if fixed > moving => Level::Unoptimized,
            _ => Level::Lines,
        };
        Some(Self { functions, level })
    }
}

fn wanted(abbreviation: &Abbreviation) -> DwAt {
    match abbreviation.tag() {
        gimli::DW_TAG_subprogram => gimli::DW_AT_low_pc,
        gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => gimli::DW_AT_location,
        _ => gimli::DW_AT_null,
    }
}

/// What a variable's first location says about its unit.
fn place(unit: &Unit, value: AttributeValue<Bytes>) -> Place {
    let listed = || Some(unit.dwarf.attr_locations(&unit.unit, value).ok()??.next().ok()??.data);
    let whole = value.exprloc_value();
    let code = whole.or_else(listed).map_or(&[][..], |it| it.0.slice());
    let is_memory = code.last() != Some(&gimli::DW_OP_stack_value.0);
    match gimli::DwOp(code.first().copied().unwrap_or(0)) {
        gimli::DW_OP_fbreg | gimli::DW_OP_breg7 if whole.is_some() && is_memory => Place::Fixed,
        // An argument that is passed by its address.
        first if (gimli::DW_OP_breg0..=gimli::DW_OP_breg15).contains(&first) && is_memory => {
            Place::Other
        }
        // Statics, and those of threads.
        gimli::DW_OP_addr | gimli::DW_OP_addrx | gimli::DW_OP_const8u => Place::Other,
        _ => Place::Moving,
    }
}
