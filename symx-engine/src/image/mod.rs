//! The guest as it was just before the test began: its memory, symbols, source lines and unwind
//! tables.
//!
//! The engine runs inside the guest, so code has the same address in the engine and the image. Only
//! the test binary's file is parsed. The engine and Z3 are shared libraries like any other.

mod calls;
mod copies;
mod debug;
mod elf;
mod lines;
mod regions;
mod split;
mod statics;
mod symbols;
mod units;
mod unwind;

pub use copies::Copies;
pub use debug::{
    Described, Field, FrameBase, Handle, Kind, Knowledge, Signature, Type, Valid, Variable,
};
pub use lines::{Frame, is_user_file};
pub use regions::{Object, Region, Stack, code_around, find_region, regions_of};
pub use statics::Stretch;
pub use symbols::{Function, Symbols};
pub use unwind::Landing;

use crate::ir::Addr;
use std::cell::OnceCell;
use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::LazyLock;

pub use symx_abi::TestFunction as Entry;

/// The test binary's code from `addr` on, as it is in the file.
pub fn code_in_file(addr: Addr) -> Option<&'static [u8]> {
    elf::Elf::of_this_program().ok()?.code(addr.0)
}

/// The guest's writable memory, kept from changing.
pub trait FrozenMemory: Send + Sync {
    /// Fills the whole buffer, or gives false.
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> bool;
}

/// What an [`Image`] is made from. Unlike an image, it can go to another thread.
#[derive(Clone)]
pub struct Process {
    pub memory: Arc<dyn FrozenMemory>,
    pub regions: Vec<Region>,
    pub stack: Stack,
    pub fs_base: Addr,
    /// Source locations are given relative to this folder.
    pub workspace: &'static str,
}

pub struct Image {
    process: Process,
    elf: elf::Elf,
    symbols: Symbols,
    lines: OnceCell<Option<lines::Lines>>,
    opened: debug::Opened,
    statics: OnceCell<statics::Statics>,
}

impl Image {
    pub fn new(process: Process) -> Result<Self, String> {
        let elf = elf::Elf::of_this_program()?;
        let (lines, opened, statics) = Default::default();
        Ok(Self { process, symbols: Symbols::new(&elf)?, elf, lines, opened, statics })
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Copies memory, unless some of it is unreadable. The unused part of the
    /// test's stack reads as zeros.
    pub fn read(&self, mut addr: Addr, mut buffer: &mut [u8]) -> bool {
        while !buffer.is_empty() {
            let Some(region) = self.region(addr).filter(|region| region.readable) else {
                return false;
            };
            let unused = (self.process.stack.limit..self.process.stack.top).contains(&addr);
            let end = if unused { self.process.stack.top } else { region.end };
            let (part, rest) = buffer.split_at_mut(buffer.len().min((end.0 - addr.0) as usize));
            if unused {
                part.fill(0);
            } else if let Some(bytes) = region.constant_bytes(addr) {
                part.copy_from_slice(&bytes[..part.len()]);
            } else if !self.process.memory.read(addr, part) {
                return false;
            }
            (addr, buffer) = (end, rest);
        }
        true
    }

    /// The mapping that holds `addr`.
    pub fn region(&self, addr: Addr) -> Option<&Region> {
        find_region(&self.process.regions, addr)
    }

    /// The executable bytes from `addr` to the end of their mapping.
    pub fn code(&self, addr: Addr) -> Option<&'static [u8]> {
        self.region(addr).filter(|region| region.executable)?.constant_bytes(addr)
    }

    pub fn stack(&self) -> Stack {
        self.process.stack
    }

    /// The thread pointer of the test's thread.
    pub fn fs_base(&self) -> Addr {
        self.process.fs_base
    }

    /// Where a shared library's symbol resolved to. As the engine asks, the guest's libraries are
    /// searched first, and then those that only the engine has loaded.
    pub fn library_symbol(&self, name: &str) -> Option<Addr> {
        let name = CString::new(name).ok()?;
        // SAFETY: the name is a C string.
        let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        (!found.is_null()).then_some(Addr(found as u64))
    }

    /// The system's own function of this name, even if the test binary or a library defines another.
    pub fn system_function(&self, name: &str) -> Option<Addr> {
        static LIBRARIES: LazyLock<[usize; 3]> = LazyLock::new(|| {
            let loaded = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
            // SAFETY: the names are C strings, and nothing is loaded.
            let open = |name: &CStr| unsafe { libc::dlopen(name.as_ptr(), loaded) } as usize;
            [c"libc.so.6", c"libm.so.6", c"libgcc_s.so.1"].map(open)
        });
        let name = CString::new(name).ok()?;
        LIBRARIES.iter().filter(|&&library| library != 0).find_map(|&library| {
            // SAFETY: the library is open, and the name is a C string.
            let found = unsafe { libc::dlsym(library as *mut _, name.as_ptr()) };
            (!found.is_null()).then_some(Addr(found as u64))
        })
    }

    /// The name under which the test binary imports the library function that holds `addr`. The
    /// library itself has no name for the variant that it picked for this processor.
    pub fn import(&self, addr: Addr) -> Option<String> {
        let start = self.symbols.function_at(addr)?.start;
        self.elf.imports().find(|name| self.library_symbol(name) == Some(start)).map(str::to_owned)
    }

    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// The line tables, if they could describe `addr`.
    fn lines_for(&self, addr: Addr) -> Option<&lines::Lines> {
        self.region(addr).filter(|region| region.object == Object::Main)?;
        self.lines.get_or_init(|| lines::Lines::new(&self.elf, self.process.workspace)).as_ref()
    }

    /// What the debug information says of the function that starts at `start`.
    pub fn knowledge(&self, start: Addr) -> Knowledge {
        let lines = self.lines_for(start);
        lines.map_or(Knowledge::Absent, |lines| self.opened.function(lines, self.elf.bias, start))
    }

    /// The static at `addr`, or the space between two. `None` outside the test binary.
    pub fn static_at(&self, addr: Addr) -> Option<Stretch> {
        // What is zero at the start may lie in a mapping of no file.
        let region = self.region(addr).filter(|_| self.elf.holds(addr.0))?;
        let statics = self.statics.get_or_init(|| statics::Statics::new(&self.elf, &self.symbols));
        Some(statics.at(addr, region.start.0..region.end.0))
    }

    /// A source file's path from the workspace, if it lies inside.
    pub fn relative<'a>(&self, file: &'a str) -> &'a str {
        lines::relative(file, self.process.workspace)
    }

    /// The source of the instruction at `addr`, innermost inlined call first.
    pub fn locate(&self, addr: Addr) -> Vec<Frame> {
        self.lines_for(addr).map_or_else(Vec::new, |lines| lines.frames(addr))
    }

    /// The part of [`Self::locate`] that is outside std and symx, which is quicker to find.
    pub fn locate_user(&self, addr: Addr) -> Vec<Frame> {
        self.lines_for(addr).map_or_else(Vec::new, |lines| lines.user_frames(addr))
    }

    /// The runs of instructions in `range` that have a source line.
    pub fn lines(&self, range: std::ops::Range<Addr>) -> Vec<lines::Row> {
        self.lines_for(range.start).map_or_else(Vec::new, |lines| lines.rows(range))
    }

    /// The innermost `file:line:column` outside std and symx. `stack` is an instruction's address
    /// followed by return addresses.
    pub fn user_location(&self, stack: &[Addr]) -> Option<String> {
        self.first_user_location(instructions_of(stack))
    }

    /// The same, given an address inside an instruction of each frame.
    pub fn first_user_location(
        &self,
        mut instructions: impl Iterator<Item = Addr>,
    ) -> Option<String> {
        instructions.find_map(|addr| self.lines_for(addr)?.user_location(addr))
    }

    /// Whether no state can write any of the eight bytes at `addr`.
    pub fn is_read_only_word(&self, addr: Addr) -> bool {
        self.region(addr).is_some_and(|it| !it.writable && addr.offset(8) <= it.end)
    }

    /// What a panic does on reaching the frame that would go on at `return_address`.
    pub fn landing(&self, return_address: Addr) -> Landing {
        unwind::landing(return_address)
    }

    /// Whether that frame catches panics, and does not just clean up or abort.
    pub fn catches(&self, return_address: Addr) -> bool {
        matches!(self.landing(return_address), Landing::Catch(_))
    }
}

/// An address inside an instruction of each frame. `stack` is one such, followed by return addresses.
pub fn instructions_of(stack: &[Addr]) -> impl Iterator<Item = Addr> {
    let calls = stack.iter().skip(1).map(|addr| addr.offset(u64::MAX));
    stack.first().copied().into_iter().chain(calls)
}
