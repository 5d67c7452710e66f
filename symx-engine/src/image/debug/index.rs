//! One pass over a unit, which finds its functions and tells whether they are optimized.

use super::{Bytes, Unit};
use crate::tuning::image::SURELY_OPTIMIZED;
use gimli::{AttributeValue, UnitOffset};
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
        let mut has_types = false;
        let mut entries = unit.unit.entries_raw(None).ok()?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
            has_types |= abbreviation.tag() == gimli::DW_TAG_base_type;
            let wanted = match abbreviation.tag() {
                gimli::DW_TAG_subprogram => gimli::DW_AT_low_pc,
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => gimli::DW_AT_location,
                _ => gimli::DW_AT_null,
            };
            let all = abbreviation.attributes();
            let Some(at) = all.iter().position(|it| it.name() == wanted) else {
                entries.skip_attributes(all).ok()?;
                continue;
            };
            entries.skip_attributes(&all[..at]).ok()?;
            let value = entries.read_attribute(all[at]).ok()?.value();
            entries.skip_attributes(&all[at + 1..]).ok()?;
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
