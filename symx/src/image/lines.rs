//! Source locations, from the test binary's DWARF.

use super::elf::Elf;
use super::symbols::demangle;
use crate::ir::Addr;
use gimli::{EndianSlice, LittleEndian};
use std::ops::Range;
use std::path::Path;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Relative to the package, if it lies inside.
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
    /// Relative to the package, if it lies inside.
    pub file: String,
    pub line: u32,
    /// Whether the file is outside std and symx.
    pub is_user: bool,
}

pub struct Lines {
    context: addr2line::Context<EndianSlice<'static, LittleEndian>>,
    bias: u64,
    package: &'static str,
}

impl Lines {
    pub fn new(elf: &Elf, package: &'static str) -> Option<Self> {
        let dwarf = gimli::Dwarf::load(|id| {
            Ok::<_, gimli::Error>(EndianSlice::new(elf.section(id.name()), LittleEndian))
        });
        let context = addr2line::Context::from_dwarf(dwarf.ok()?).ok()?;
        Some(Self { context, bias: elf.bias, package })
    }

    fn relative(&self, file: &str) -> String {
        let inside = Path::new(file).strip_prefix(self.package).ok().and_then(Path::to_str);
        inside.unwrap_or(file).into()
    }

    pub fn frames(&self, addr: Addr) -> Vec<Frame> {
        let mut frames = Vec::new();
        let found = self.context.find_frames(addr.0.wrapping_sub(self.bias)).skip_all_loads();
        let Ok(mut found) = found else { return frames };
        while let Ok(Some(frame)) = found.next() {
            let Some(addr2line::Location { file: Some(file), line: Some(line), column }) =
                frame.location
            else {
                continue;
            };
            let name = frame.function.as_ref().and_then(|name| name.raw_name().ok());
            frames.push(Frame {
                file: self.relative(file),
                line,
                column: column.unwrap_or(1).max(1),
                function: name.map(|name| demangle(&name)).unwrap_or_default(),
                is_user: is_user_file(file),
            });
        }
        frames
    }

    pub fn rows(&self, range: Range<Addr>) -> Vec<Row> {
        let [low, high] = [range.start, range.end].map(|addr| addr.0.wrapping_sub(self.bias));
        let rows = self.context.find_location_range(low, high).into_iter().flatten();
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

/// Whether a source file is outside the standard library and symx.
pub fn is_user_file(file: &str) -> bool {
    const PREFIXES: [&str; 4] =
        ["/rustc/", "/rust/deps/", "library/", concat!(env!("CARGO_MANIFEST_DIR"), "/src/")];
    const PARTS: [&str; 3] = [
        "/rustlib/src/rust/library/",
        "symx-runtime/src/",
        concat!("/symx-runtime-", env!("CARGO_PKG_VERSION"), "/src/"),
    ];
    !PREFIXES.iter().any(|prefix| file.starts_with(prefix))
        && !PARTS.iter().any(|part| file.contains(part))
}
