//! What the DWARF says of an unoptimized function: its variables, their types and scopes, and the
//! calls into std that were inlined.
//!
//! An optimizer shares stack slots, keeps values in registers and reads what it has no need of, so
//! nothing here describes optimized code. DWARF does not say which code is optimized, but shows it:
//! without optimization, most variables of a unit have one place in their frame for good.

mod function;
mod index;
mod types;

pub use function::{Described, FrameBase, Signature, Variable};
pub use types::{Field, Kind, Type, Valid};

use super::lines::{Lines, is_user_file};
use super::split::Bytes;
use crate::ir::Addr;
use gimli::{AttributeValue, DwAt, UnitOffset};
use index::{Index, Level};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;

type Entry = gimli::DebuggingInformationEntry<Bytes>;

/// How much is known of a function.
pub enum Knowledge {
    /// No unit has it.
    Absent,
    /// It comes with the toolchain, or its unit has not one variable to check.
    Trusted,
    /// It is optimized, or its variables are not described.
    Lines,
    Unoptimized(Handle),
}

/// An unoptimized function that has not been read yet.
pub struct Handle {
    unit: Rc<Unit>,
    entry: UnitOffset,
}

impl Handle {
    /// Whether its source is outside std and symx.
    pub fn is_user(&self) -> bool {
        let entry = self.unit.entry(self.entry);
        entry.and_then(|it| self.unit.file_of(&it)).is_some_and(|file| is_user_file(&file))
    }

    /// Without its path, but with its generic arguments.
    pub fn name(&self) -> &'static str {
        self.unit.entry(self.entry).map_or("", |it| self.unit.name_of(&it))
    }

    /// A frame that `is_realigned` has its variables at offsets from the stack pointer.
    pub fn describe(&self, is_realigned: bool) -> Option<Described> {
        function::describe(&self.unit, self.entry, is_realigned)
    }
}

/// The units that have been opened, by their offsets.
#[derive(Default)]
pub struct Opened(RefCell<FxHashMap<usize, Option<Rc<Unit>>>>);

impl Opened {
    /// What is known of the function that starts at `start`.
    pub(super) fn function(&self, lines: &Lines, bias: u64, start: Addr) -> Knowledge {
        let offset = start.0.wrapping_sub(bias);
        let (units, is_listed) = lines.units_at(offset);
        for id in units {
            let open = || Unit::open(lines.unit_alone(id)?, bias).map(Rc::new);
            let Some(unit) = self.0.borrow_mut().entry(id).or_insert_with(open).clone() else {
                continue;
            };
            if unit.is_prebuilt {
                if is_listed {
                    return Knowledge::Trusted;
                }
                continue;
            }
            let index = unit.index.get_or_init(|| Index::of(&unit).unwrap_or_default());
            match index.functions.get(&offset) {
                Some(_) if index.level == Level::NoVariables => return Knowledge::Trusted,
                Some(&entry) if index.level == Level::Unoptimized => {
                    return Knowledge::Unoptimized(Handle { unit: Rc::clone(&unit), entry });
                }
                None if !is_listed => {}
                _ => return Knowledge::Lines,
            }
        }
        Knowledge::Absent
    }
}

struct Unit {
    dwarf: gimli::Dwarf<Bytes>,
    unit: gimli::Unit<Bytes>,
    bias: u64,
    is_rust: bool,
    is_prebuilt: bool,
    index: OnceCell<Index>,
    types: RefCell<FxHashMap<UnitOffset, Option<Rc<Type>>>>,
    files: RefCell<FxHashMap<u64, Option<Rc<str>>>>,
}

fn text(bytes: Bytes) -> &'static str {
    str::from_utf8(bytes.slice()).unwrap_or("")
}

impl Unit {
    fn open(dwarf: gimli::Dwarf<Bytes>, bias: u64) -> Option<Self> {
        let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
        let root = unit.entry(unit.header.root_offset()).ok()?;
        let language = root.attr_value(gimli::DW_AT_language);
        let is_prebuilt =
            unit.comp_dir.map(text).is_some_and(|it| it.starts_with("/rustc/") || it == "/rustc")
                || unit.name.map(text).is_some_and(|it| it.starts_with("/rust/deps/"));
        Some(Self {
            is_rust: language == Some(AttributeValue::Language(gimli::DW_LANG_Rust)),
            is_prebuilt,
            dwarf,
            unit,
            bias,
            index: OnceCell::new(),
            types: RefCell::default(),
            files: RefCell::default(),
        })
    }

    fn entry(&self, offset: UnitOffset) -> Option<Entry> {
        self.unit.entry(offset).ok()
    }

    /// The entry that an attribute refers to, within this unit.
    fn follow(&self, entry: &Entry, link: DwAt) -> Option<Entry> {
        match entry.attr_value(link)? {
            AttributeValue::UnitRef(offset) => self.entry(offset),
            _ => None,
        }
    }

    /// The entry, then the abstract one that it is an instance of, then that one's declaration.
    fn lineage(&self, entry: &Entry) -> impl Iterator<Item = Entry> {
        let next = |entry: &Entry| {
            let origin = self.follow(entry, gimli::DW_AT_abstract_origin);
            origin.or_else(|| self.follow(entry, gimli::DW_AT_specification))
        };
        std::iter::successors(Some(entry.clone()), next).take(3)
    }

    fn inherited(&self, entry: &Entry, name: DwAt) -> Option<AttributeValue<Bytes>> {
        entry.attr_value(name).or_else(|| self.lineage(entry).find_map(|it| it.attr_value(name)))
    }

    fn name_of(&self, entry: &Entry) -> &'static str {
        let name = self.inherited(entry, gimli::DW_AT_name);
        name.and_then(|it| self.dwarf.attr_string(&self.unit, it).ok()).map_or("", text)
    }

    fn file_of(&self, entry: &Entry) -> Option<Rc<str>> {
        let AttributeValue::FileIndex(index) = self.inherited(entry, gimli::DW_AT_decl_file)?
        else {
            return None;
        };
        let read = || {
            let header = self.unit.line_program.as_ref()?.header();
            let file = header.file(index)?;
            let part = |value| self.dwarf.attr_string(&self.unit, value).map_or("", text);
            let root = Path::new(self.unit.comp_dir.map_or("", text));
            let folder = root.join(file.directory(header).map_or("", part));
            Some(folder.join(part(file.path_name())).to_str()?.into())
        };
        self.files.borrow_mut().entry(index).or_insert_with(read).clone()
    }

    fn children(&self, entry: &Entry) -> Vec<Entry> {
        let mut children = Vec::new();
        let cursor = self.unit.entries_at_offset(entry.offset());
        let Some(mut cursor) = cursor.ok().filter(|_| entry.has_children()) else {
            return children;
        };
        if cursor.next_entry().is_ok() && cursor.next_entry().is_ok() {
            children.extend(cursor.current().cloned());
            while !children.is_empty()
                && let Ok(Some(next)) = cursor.next_sibling()
            {
                children.push(next.clone());
            }
        }
        children
    }
}
