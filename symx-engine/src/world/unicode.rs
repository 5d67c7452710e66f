//! std's tables of Unicode, as lookups. Their own searches would fork on every entry.
//!
//! Each is filled in by calling the test binary's own function for every character, so it is exact
//! for whichever version of Unicode that has.

use super::{Call, Registry};
use crate::abi;
use crate::expr::{BinOp, Term, Terms, Width};
use crate::ir::{Addr, Block};
use crate::machine::{Stop, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Each is a `fn(char) -> bool`. Unoptimized code calls the methods, and other code what is behind
/// them. std has split some of those in two from one version to the next.
const PROPERTIES: [&str; 20] = [
    "core::char::methods::<impl char>::is_alphabetic",
    "core::char::methods::<impl char>::is_alphanumeric",
    "core::char::methods::<impl char>::is_lowercase",
    "core::char::methods::<impl char>::is_numeric",
    "core::char::methods::<impl char>::is_uppercase",
    "core::char::methods::<impl char>::is_whitespace",
    "core::unicode::printable::is_printable",
    "core::unicode::unicode_data::alphabetic::lookup",
    "core::unicode::unicode_data::alphabetic::lookup_slow",
    "core::unicode::unicode_data::case_ignorable::lookup",
    "core::unicode::unicode_data::case_ignorable::lookup_slow",
    "core::unicode::unicode_data::cased::lookup",
    "core::unicode::unicode_data::cased::lookup_slow",
    "core::unicode::unicode_data::grapheme_extend::lookup",
    "core::unicode::unicode_data::grapheme_extend::lookup_slow",
    "core::unicode::unicode_data::lowercase::lookup",
    "core::unicode::unicode_data::n::lookup",
    "core::unicode::unicode_data::n::lookup_slow",
    "core::unicode::unicode_data::uppercase::lookup",
    "core::unicode::unicode_data::white_space::lookup",
];

/// Each is a `fn(char) -> [char; 3]`.
const CONVERSIONS: [&str; 2] = [
    "core::unicode::unicode_data::conversions::to_lower",
    "core::unicode::unicode_data::conversions::to_upper",
];

/// Where the characters of each length in UTF-8 begin, and where the last end. A table covers whole
/// lengths, so that it is only as large as it has to be, and what it says of its values is sharp.
const LENGTHS: [u32; 5] = [0, 0x80, 0x800, 0x1_0000, 0x11_0000];
/// A row of a table has the characters that differ only in their last byte.
const ROW_BITS: u32 = 6;

/// The tables so far, by their function and their characters.
#[derive(Default)]
pub struct Tables(FxHashMap<(Addr, Range<u32>), Vec<Table>>);

/// A function of a character, with each row that differs from the others stored once.
struct Table {
    first: u32,
    /// Which row each run of characters has. Those past the end have the last.
    rows: Vec<u64>,
    cells: Vec<u64>,
}

impl Table {
    fn new(first: u32, values: &[u32]) -> Self {
        let (mut known, mut cells) = (FxHashMap::default(), Vec::new());
        let mut rows: Vec<u64> = (values.chunks(1 << ROW_BITS))
            .map(|row| {
                *known.entry(row).or_insert_with(|| {
                    cells.extend(row.iter().copied().map(u64::from));
                    (cells.len() as u64 >> ROW_BITS) - 1
                })
            })
            .collect();
        while matches!(rows[..], [.., before, last] if before == last) {
            rows.pop();
        }
        Self { first, rows, cells }
    }

    /// Its value for a 32-bit `character` that it covers.
    fn at(&self, terms: &mut Terms, character: Term, width: Width) -> Term {
        let run = terms.extract(character, ROW_BITS, Width::W16);
        let run = terms.bin_const(BinOp::Sub, run, (self.first >> ROW_BITS).into());
        let row = terms.lookup(&self.rows, Width::W16, run);
        let column = terms.extract(character, 0, Width::new(ROW_BITS));
        let cell = terms.concat(row, column);
        terms.lookup(&self.cells, width, cell)
    }
}

pub fn register(registry: &mut Registry) {
    PROPERTIES.into_iter().for_each(|path| registry.rust(path, property));
    CONVERSIONS.into_iter().for_each(|path| registry.rust(path, conversion));
}

fn property(call: &mut Call) -> Result<(), Stop> {
    let entry = call.m.state.pc;
    let known = symbolic_character(call, 0)?.filter(|_| reads_argument(&call.m.code.block(entry)));
    let Some((character, span)) = known else {
        return call.decline();
    };
    let tables = call.world.unicode.0.entry((entry, span.clone())).or_insert_with(|| {
        // SAFETY: this process has the same code. It only reads constants, for any number up to the
        // last character, and Rust passes a `char` and a `bool` as C does.
        let function = unsafe { std::mem::transmute::<u64, extern "C" fn(u32) -> u8>(entry.0) };
        let values: Vec<u32> = span.clone().map(|it| (function(it) & 1).into()).collect();
        vec![Table::new(span.start, &values)]
    });
    let holds = tables[0].at(&mut call.m.terms, character, Width::BOOL);
    let result = call.m.terms.zero_extend(holds, Width::W64);
    call.m.finish_call(Value::of(&call.m.terms, result))
}

/// An optimizer may have taken the argument from a private copy that is only called with one.
fn reads_argument(block: &Block) -> bool {
    let mut is_read = false;
    for op in &block.ops {
        op.reads(|slot| is_read |= slot == abi::ARGUMENTS[0]);
        if op.dst() == Some(abi::ARGUMENTS[0]) {
            break;
        }
    }
    is_read
}

/// The first character is stored as its distance from the argument, which most rows then share.
fn conversion(call: &mut Call) -> Result<(), Stop> {
    let entry = call.m.state.pc;
    let known = symbolic_character(call, 1)?;
    let Some((character, span)) = known.filter(|_| call.world.is_global(call.m, entry)) else {
        return call.decline();
    };
    let result = call.pointer(0)?;
    call.m.check_write(result, size_of::<[char; 3]>() as u64)?;
    let tables = call.world.unicode.0.entry((entry, span.clone())).or_insert_with(|| {
        // SAFETY: as for a property. Rust returns three words through a pointer, as C would a longer array.
        let function =
            unsafe { std::mem::transmute::<u64, extern "C" fn(&mut [u32; 3], u32)>(entry.0) };
        let mut columns = [const { Vec::new() }; 3];
        for from in span.clone() {
            let mut to = [0; 3];
            function(&mut to, from);
            to[0] = to[0].wrapping_sub(from);
            columns.iter_mut().zip(to).for_each(|(column, value)| column.push(value));
        }
        columns.iter().map(|values| Table::new(span.start, values)).collect()
    });
    let terms = &mut call.m.terms;
    let mut values: Vec<_> = tables.iter().map(|it| it.at(terms, character, Width::W32)).collect();
    values[0] = terms.bin(BinOp::Add, character, values[0]);
    for (offset, value) in (0..).step_by(size_of::<char>()).zip(values) {
        call.m.store(result.offset(offset), Width::W32, Value::of(&call.m.terms, value))?;
    }
    call.finish(result.0)
}

/// The argument if it is a term, and the characters of the lengths that it may have.
fn symbolic_character(call: &mut Call, index: usize) -> Result<Option<(Term, Range<u32>)>, Stop> {
    let m = &mut *call.m;
    let value = m.argument(index).bits(&mut m.terms, 0, Width::W32);
    if matches!(value, Value::Known(_)) || !m.at_most(value, Value::Known(char::MAX.into()))? {
        return Ok(None);
    }
    m.check_tested(value)?;
    let (least, most) = m.range(value);
    let start = LENGTHS[..4].iter().rfind(|&&it| u64::from(it) <= least).unwrap_or(&LENGTHS[0]);
    let end = LENGTHS.iter().find(|&&it| u64::from(it) > most).unwrap_or(&LENGTHS[4]);
    Ok(Some((value.term(&mut m.terms, Width::W32), *start..*end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_the_value_of_each_character() {
        let value = |code| char::from_u32(code).map_or(2, |it| it.is_alphabetic().into());
        for span in [0..0x80, 0x80..0x800, 0x800..0x1_0000, 0x1_0000..0x11_0000, 0..0x11_0000] {
            let table = Table::new(span.start, &Vec::from_iter(span.clone().map(value)));
            let mut terms = Terms::new();
            let character = terms.new_var(Width::W32);
            let found = table.at(&mut terms, character, Width::W8);
            let mut model = crate::expr::Model::default();
            for code in span.clone().step_by(1 + span.len() / 20_000).chain([span.end - 1]) {
                model.set(terms.as_var(character).unwrap(), code.into());
                assert_eq!(terms.eval(found, &model), value(code).into(), "{code:#x}");
            }
        }
    }
}
