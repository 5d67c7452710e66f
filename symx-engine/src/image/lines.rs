//! Source locations, from the test binary's DWARF.

use super::elf::Elf;
use super::split::{Bytes, Split};
use super::symbols::demangle;
use super::units::Units;
use crate::ir::Addr;
use addr2line::{LookupContinuation, LookupResult};
use gimli::{EndianSlice, LittleEndian};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Relative to the workspace, if it lies inside.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    /// Whether the file is outside std and symx.
    pub is_user: bool,
}

impl Frame {
    /// `file:line:column`.
    pub fn location(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Consecutive instructions that come from one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub code: Range<Addr>,
    /// Relative to the workspace, if it lies inside.
    pub file: String,
    pub line: u32,
    /// Whether the file is outside std and symx.
    pub is_user: bool,
}

/// What the debug information says of a function.
pub struct Definition {
    /// Without its path, but with its generic arguments.
    pub name: String,
    pub file: String,
    pub line: u32,
    /// Where the compiler ran, which is the same for all crates of a workspace.
    pub folder: String,
}

type Context = addr2line::Context<Bytes>;

/// A compilation unit. Each is parsed on its own when it is first needed, as parsing them all
/// takes longer than finding most bugs.
struct Unit {
    /// Its part of `.debug_info`.
    bytes: &'static [u8],
    context: OnceCell<Option<Context>>,
    is_user: OnceCell<bool>,
}

pub struct Lines {
    sections: gimli::DwarfSections<Bytes>,
    info: &'static [u8],
    units: Units,
    opened: RefCell<FxHashMap<usize, Rc<Unit>>>,
    whole: OnceCell<Option<Context>>,
    split: Split,
    bias: u64,
    workspace: &'static str,
}

impl Lines {
    pub fn new(elf: &Elf, workspace: &'static str) -> Option<Self> {
        let sections = gimli::DwarfSections::load(|id| {
            // These are read below.
            let wanted =
                !matches!(id, gimli::SectionId::DebugAranges | gimli::SectionId::DebugInfo);
            let bytes = if wanted { elf.section(id.name()) } else { &[] };
            Ok::<_, gimli::Error>(EndianSlice::new(bytes, LittleEndian))
        });
        let info = elf.section(".debug_info");
        Some(Self {
            sections: sections.ok()?,
            info,
            units: Units::new(info, elf.section(".debug_aranges")),
            opened: RefCell::default(),
            whole: OnceCell::new(),
            split: Split::default(),
            bias: elf.bias,
            workspace,
        })
    }

    /// The units that may describe the code at these addresses in the file.
    fn units(&self, wanted: Range<u64>) -> impl Iterator<Item = Rc<Unit>> {
        self.units.at(wanted).into_iter().map(|unit| {
            let open = || {
                let bytes = self.units.bytes(unit).unwrap_or_default();
                Rc::new(Unit { bytes, context: OnceCell::new(), is_user: OnceCell::new() })
            };
            Rc::clone(self.opened.borrow_mut().entry(unit).or_insert_with(open))
        })
    }

    /// The units that may describe the code at this address in the file, and whether they claim to.
    pub fn units_at(&self, offset: u64) -> (Vec<usize>, bool) {
        let units = self.units.at(offset..offset.saturating_add(1));
        let is_listed = units.first().is_some_and(|&unit| self.units.is_listed(unit));
        (units, is_listed)
    }

    /// The DWARF with no other unit than this.
    pub fn unit_alone(&self, unit: usize) -> Option<gimli::Dwarf<Bytes>> {
        Some(self.dwarf(self.units.bytes(unit)?))
    }

    fn context<'a>(&self, unit: &'a Unit) -> Option<&'a Context> {
        unit.context.get_or_init(|| self.parse(unit.bytes)).as_ref()
    }

    fn dwarf(&self, info: &'static [u8]) -> gimli::Dwarf<Bytes> {
        let mut dwarf = self.sections.borrow(|section| *section);
        dwarf.debug_info = gimli::DebugInfo::new(info, LittleEndian);
        dwarf
    }

    fn parse(&self, info: &'static [u8]) -> Option<Context> {
        Context::from_dwarf(self.dwarf(info)).ok()
    }

    /// The frames at `addr` that are outside std and symx. Their own units, which are large, are
    /// not read.
    pub fn user_frames(&self, addr: Addr) -> Vec<Frame> {
        let frames = if self.has_user_unit(addr) { self.frames(addr) } else { Vec::new() };
        frames.into_iter().filter(|frame| frame.is_user).collect()
    }

    /// The location of the first of those. If the line table gives it, the unit's functions are not read.
    pub fn user_location(&self, addr: Addr) -> Option<String> {
        self.has_user_unit(addr).then_some(())?;
        let offset = addr.0.wrapping_sub(self.bias);
        let innermost = self.units(offset..offset.saturating_add(1)).find_map(|unit| {
            self.frame(self.context(&unit)?.find_location(offset).ok()??, String::new())
        });
        let first = || self.frames(addr).into_iter().find(|frame| frame.is_user);
        innermost.filter(|frame| frame.is_user).or_else(first).map(|frame| frame.location())
    }

    fn has_user_unit(&self, addr: Addr) -> bool {
        let main_file = |unit: &Unit| {
            let dwarf = self.dwarf(unit.bytes);
            let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
            Some(Path::new(unit.comp_dir?.to_string().ok()?).join(unit.name?.to_string().ok()?))
        };
        let is_user = |unit: Rc<Unit>| {
            let check =
                || main_file(&unit).is_none_or(|file| is_user_file(&file.to_string_lossy()));
            *unit.is_user.get_or_init(check)
        };
        let offset = addr.0.wrapping_sub(self.bias);
        self.units(offset..offset.saturating_add(1)).any(is_user)
    }

    /// The function that starts at `start`.
    pub fn definition(&self, start: Addr) -> Option<Definition> {
        let Frame { file, line, .. } = self.frames(start).pop()?;
        let offset = start.0.wrapping_sub(self.bias);
        let mut units = self.units(offset..offset.saturating_add(1));
        let (name, folder) = units.find_map(|unit| name_at(&self.dwarf(unit.bytes), offset))?;
        Some(Definition { name, file, line, folder })
    }

    fn relative(&self, file: &str) -> String {
        relative(file, self.workspace).into()
    }

    pub fn frames(&self, addr: Addr) -> Vec<Frame> {
        let addr = addr.0.wrapping_sub(self.bias);
        let mut frames = self.units(addr..addr.saturating_add(1)).filter_map(|unit| {
            // Link-time optimization makes units refer to each other.
            let whole = || self.whole.get_or_init(|| self.parse(self.info)).as_ref();
            self.frames_in(self.context(&unit)?, addr).or_else(|| self.frames_in(whole()?, addr))
        });
        frames.find(|frames| !frames.is_empty()).unwrap_or_default()
    }

    fn frames_in(&self, context: &Context, addr: u64) -> Option<Vec<Frame>> {
        let mut frames = Vec::new();
        let mut lookup = context.find_frames(addr);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found.ok()?,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(self.split.load(&load));
                }
            }
        };
        while let Some(frame) = found.next().ok()? {
            let name = frame.function.as_ref().and_then(|name| name.raw_name().ok());
            let function = name.map(|name| demangle(&name)).unwrap_or_default();
            frames.extend(frame.location.and_then(|location| self.frame(location, function)));
        }
        Some(frames)
    }

    fn frame(&self, location: addr2line::Location, function: String) -> Option<Frame> {
        let (file, line) = (location.file?, location.line?);
        let (column, is_user) = (location.column.unwrap_or(1).max(1), is_user_file(file));
        Some(Frame { file: self.relative(file), line, column, function, is_user })
    }

    pub fn rows(&self, range: Range<Addr>) -> Vec<Row> {
        let [low, high] = [range.start, range.end].map(|addr| addr.0.wrapping_sub(self.bias));
        let units: Vec<_> = self.units(low..high).collect();
        let contexts = units.iter().filter_map(|unit| self.context(unit));
        let rows = contexts.filter_map(|it| it.find_location_range(low, high).ok()).flatten();
        rows.filter_map(|(start, len, location)| {
            let (start, file) = (Addr(start.wrapping_add(self.bias)), location.file?);
            Some(Row {
                code: start..start.offset(len),
                file: self.relative(file),
                line: location.line?,
                is_user: is_user_file(file),
            })
        })
        .collect()
    }
}

pub fn relative<'a>(file: &'a str, workspace: &str) -> &'a str {
    Path::new(file).strip_prefix(workspace).ok().and_then(Path::to_str).unwrap_or(file)
}

/// The name of the function at `offset` in the first unit, and the unit's folder.
fn name_at(dwarf: &gimli::Dwarf<Bytes>, offset: u64) -> Option<(String, String)> {
    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    let mut entries = unit.entries();
    let mut entry = loop {
        let entry = entries.next_dfs().ok()??;
        let start = entry.attr_value(gimli::DW_AT_low_pc);
        let start = start.and_then(|start| dwarf.attr_address(&unit, start).ok()?);
        if entry.tag() == gimli::DW_TAG_subprogram && start == Some(offset) {
            break entry.clone();
        }
    };
    // An instance may refer to an abstract one, and that to a declaration.
    for link in [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification] {
        if let Some(gimli::AttributeValue::UnitRef(next)) = entry.attr_value(link) {
            entry = unit.entry(next).ok()?;
        }
    }
    let name = dwarf.attr_string(&unit, entry.attr_value(gimli::DW_AT_name)?).ok()?;
    Some((name.to_string_lossy().into_owned(), unit.comp_dir?.to_string_lossy().into_owned()))
}

/// Whether a source file is outside the standard library and symx.
pub fn is_user_file(file: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "/rustc/",
        "/rust/deps/",
        "library/",
        // Only a unit test has the engine in its own binary.
        #[cfg(test)]
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/"),
    ];
    const PARTS: &[&str] = &[
        "/rustlib/src/rust/library/",
        "symx/src/harness/",
        concat!("/symx-", env!("CARGO_PKG_VERSION"), "/src/"),
        "symx-abi/src/",
        concat!("/symx-abi-", env!("CARGO_PKG_VERSION"), "/src/"),
        "symx-runtime/src/",
        concat!("/symx-runtime-", env!("CARGO_PKG_VERSION"), "/src/"),
    ];
    !PREFIXES.iter().any(|prefix| file.starts_with(prefix))
        && !PARTS.iter().any(|part| file.contains(part))
}
