//! Split debug information: a `.dwp` file beside the test binary, or a `.dwo` file for each unit.
//!
//! The binary keeps the line tables. Only the names of functions and inlined calls are here.

use super::elf::Elf;
use gimli::{Dwarf, DwarfPackage, EndianSlice, LittleEndian, SectionId};
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

pub type Bytes = EndianSlice<'static, LittleEndian>;

#[derive(Default)]
pub struct Split {
    package: OnceCell<Option<DwarfPackage<Bytes>>>,
}

impl Split {
    /// The other half of a unit, unless its file is gone or is of another build.
    pub fn load(&self, wanted: &addr2line::SplitDwarfLoad<Bytes>) -> Option<Arc<Dwarf<Bytes>>> {
        let package = self.package.get_or_init(open_package).as_ref();
        let packed = package.and_then(|it| it.find_cu(wanted.dwo_id, &wanted.parent).ok()?);
        packed.or_else(|| open_unit(wanted)).map(Arc::new)
    }
}

fn section(file: &Elf, id: SectionId) -> gimli::Result<Bytes> {
    Ok(EndianSlice::new(id.dwo_name().map_or(&[], |name| file.section(name)), LittleEndian))
}

fn open_package() -> Option<DwarfPackage<Bytes>> {
    let mut path = std::env::current_exe().ok()?.into_os_string();
    path.push(".dwp");
    let file = Elf::open(Path::new(&path))?;
    DwarfPackage::load(|id| section(&file, id), EndianSlice::new(&[], LittleEndian)).ok()
}

fn open_unit(wanted: &addr2line::SplitDwarfLoad<Bytes>) -> Option<Dwarf<Bytes>> {
    let path = |bytes: Bytes| Path::new(OsStr::from_bytes(bytes.slice()));
    let folder = wanted.comp_dir.map_or(Path::new(""), path);
    let file = Elf::open(&folder.join(path(wanted.path?)))?;
    let mut dwarf = Dwarf::load(|id| section(&file, id)).ok()?;
    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    if unit.dwo_id != Some(wanted.dwo_id) {
        return None;
    }
    dwarf.make_dwo(&wanted.parent);
    Some(dwarf)
}
