//! The test binary's file, mapped into memory.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable};
use rustix::mm::{MapFlags, ProtFlags, mmap};
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

/// The sections of the running program, or of a file of its debug information.
pub struct Elf {
    file: ElfFile64<'static, LittleEndian>,
    /// What to add to an address in the file to get the address in memory.
    pub bias: u64,
}

impl Elf {
    pub fn of_this_program() -> Result<Self, String> {
        static BYTES: OnceLock<std::io::Result<&'static [u8]>> = OnceLock::new();
        let bytes = BYTES.get_or_init(|| map(Path::new("/proc/self/exe"))).as_ref();
        let bytes = bytes.map_err(|error| format!("cannot read the test binary: {error}"))?;
        let file = ElfFile64::parse(*bytes)
            .map_err(|error| format!("cannot parse the test binary: {error}"))?;
        // SAFETY: it has no preconditions.
        let bias = unsafe { libc::getauxval(libc::AT_ENTRY) }.wrapping_sub(file.entry());
        Ok(Self { file, bias })
    }

    /// A file that is not loaded, and stays mapped for good.
    pub fn open(path: &Path) -> Option<Self> {
        Some(Self { file: ElfFile64::parse(map(path).ok()?).ok()?, bias: 0 })
    }

    /// The names of the symbols that come from shared libraries.
    pub fn imports(&self) -> impl Iterator<Item = &str> {
        let symbols = self.file.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        symbols.filter_map(|symbol| symbol.name().ok())
    }

    /// The name of the import whose address the loader has put at `slot` in memory.
    pub fn import_at(&self, slot: u64) -> Option<&'static str> {
        let offset = slot.wrapping_sub(self.bias);
        let (_, relocation) = self.file.dynamic_relocations()?.find(|it| it.0 == offset)?;
        let object::RelocationTarget::Symbol(index) = relocation.target() else { return None };
        self.file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()
    }

    /// Where a section lies in memory.
    pub fn extent(&self, name: &str) -> Option<Range<u64>> {
        let section = self.file.section_by_name(name)?;
        let start = section.address().wrapping_add(self.bias);
        Some(start..start + section.size())
    }

    /// Whether one of its segments lies at `addr` in memory.
    pub fn holds(&self, addr: u64) -> bool {
        let offset = addr.wrapping_sub(self.bias);
        self.file.segments().any(|it| offset.wrapping_sub(it.address()) < it.size())
    }

    /// The bytes from `addr` in memory to the end of their section.
    pub fn code(&self, addr: u64) -> Option<&'static [u8]> {
        let text = self.file.section_by_name(".text")?;
        text.data().ok()?.get(addr.checked_sub(self.bias)?.checked_sub(text.address())? as usize..)
    }

    /// A section's bytes. One that is missing is empty, and one that is compressed is inflated
    /// anew, for good.
    pub fn section(&self, name: &str) -> &'static [u8] {
        match self.file.section_by_name(name).and_then(|it| it.uncompressed_data().ok()) {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => bytes.leak(),
            None => &[],
        }
    }
}

fn map(path: &Path) -> std::io::Result<&'static [u8]> {
    let file = std::fs::File::open(path)?;
    let len = file.metadata()?.len() as usize;
    // SAFETY: the mapping is never removed. The kernel lets nobody write to a running program, and
    // the compiler replaces its other files whole.
    unsafe {
        let start = mmap(std::ptr::null_mut(), len, ProtFlags::READ, MapFlags::PRIVATE, file, 0)?;
        Ok(std::slice::from_raw_parts(start.cast(), len))
    }
}
