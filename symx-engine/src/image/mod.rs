//! The guest process: a frozen snapshot of it, its symbols and lines, and native runs of the test.
//!
//! The engine runs inside the guest, so code has the same address in the engine and the snapshot.

mod boundaries;
mod elf;
mod fuzz;
mod lines;
mod minimize;
mod native;
mod regions;
mod shared;
mod snapshot;
mod split;
mod symbols;
mod tape;
mod units;
mod unwind;

pub use boundaries::boundary_inputs;
pub use fuzz::{Finding, Fuzzer};
pub use lines::Frame;
pub use minimize::Minimizer;
pub use native::{End, Run};
pub use regions::{Object, Region, Stack};
pub use symbols::{Function, Symbols};
pub use tape::{Draw, Tape};
pub use unwind::Landing;

use crate::ir::Addr;
use std::cell::{OnceCell, RefCell};
use std::ffi::CString;
use std::sync::Arc;
use std::time::Duration;

pub use symx_abi::TestFunction as Entry;

/// How long a native run may take before it counts as hung.
const RUN_LIMIT: Duration = Duration::from_secs(5);

/// The guest as it was just before the test began.
pub struct Image {
    snapshot: Arc<snapshot::Snapshot>,
    regions: Vec<Region>,
    stack: Stack,
    fs_base: Addr,
    elf: elf::Elf,
    symbols: Symbols,
    package: &'static str,
    lines: OnceCell<Option<lines::Lines>>,
    server: RefCell<Option<snapshot::Connection>>,
}

impl Image {
    /// Freezes a copy of this process, with `test` about to run on this thread.
    pub fn capture(test: symx_abi::Test, max_memory: u64) -> Result<Self, String> {
        let manifest_dir = test.manifest_dir.get();
        // Locations then read like those of panics, which the compiler gives from the workspace.
        let mut folders = std::path::Path::new(manifest_dir).ancestors();
        let workspace = folders.find(|folder| folder.join(test.file.get()).is_file());
        Self::capture_within(
            test.run,
            workspace.and_then(|it| it.to_str()).unwrap_or(manifest_dir),
            max_memory,
        )
    }

    #[cfg(test)]
    pub fn capture_entry(entry: Entry, package: &'static str) -> Result<Self, String> {
        Self::capture_within(entry, package, crate::config::Config::default().max_memory)
    }

    /// Source locations are given relative to the folder `package`.
    fn capture_within(
        entry: Entry,
        package: &'static str,
        max_memory: u64,
    ) -> Result<Self, String> {
        let stack = Stack::current()?;
        let snapshot = snapshot::Snapshot::take(native::Subject { entry, stack, max_memory })?;
        let regions = regions::of_process(snapshot.pid(), stack)?;
        // SAFETY: it has no preconditions. With glibc on x86-64, this is where `fs` points.
        let fs_base = Addr(unsafe { libc::pthread_self() });
        Self::new(Arc::new(snapshot), regions, stack, fs_base, package)
    }

    fn new(
        snapshot: Arc<snapshot::Snapshot>,
        regions: Vec<Region>,
        stack: Stack,
        fs_base: Addr,
        package: &'static str,
    ) -> Result<Self, String> {
        let elf = elf::Elf::of_this_program()?;
        Ok(Self {
            snapshot,
            regions,
            stack,
            fs_base,
            symbols: Symbols::new(&elf)?,
            elf,
            package,
            lines: OnceCell::new(),
            server: RefCell::new(None),
        })
    }

    /// Copies the snapshot's memory, unless some of it is unreadable. The unused part of the
    /// test's stack reads as zeros.
    pub fn read(&self, mut addr: Addr, mut buffer: &mut [u8]) -> bool {
        while !buffer.is_empty() {
            let Some(region) = self.region(addr).filter(|region| region.readable) else {
                return false;
            };
            let unused = (self.stack.limit..self.stack.top).contains(&addr);
            let end = if unused { self.stack.top } else { region.end };
            let (part, rest) = buffer.split_at_mut(buffer.len().min((end.0 - addr.0) as usize));
            if unused {
                part.fill(0);
            } else if let Some(bytes) = region.constant_bytes(addr) {
                part.copy_from_slice(&bytes[..part.len()]);
            } else if !self.snapshot.read(addr, part) {
                return false;
            }
            (addr, buffer) = (end, rest);
        }
        true
    }

    /// The mapping that holds `addr`.
    pub fn region(&self, addr: Addr) -> Option<&Region> {
        regions::find(&self.regions, addr)
    }

    /// The executable bytes from `addr` to the end of their mapping.
    pub fn code(&self, addr: Addr) -> Option<&'static [u8]> {
        self.region(addr).filter(|region| region.executable)?.constant_bytes(addr)
    }

    pub fn stack(&self) -> Stack {
        self.stack
    }

    /// The thread pointer of the test's thread.
    pub fn fs_base(&self) -> Addr {
        self.fs_base
    }

    /// Where a shared library's symbol resolved to.
    pub fn library_symbol(&self, name: &str) -> Option<Addr> {
        let name = CString::new(name).ok()?;
        // SAFETY: the name is a C string.
        let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        (!found.is_null()).then_some(Addr(found as u64))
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
        self.lines.get_or_init(|| lines::Lines::new(&self.elf, self.package)).as_ref()
    }

    /// The source of the instruction at `addr`, innermost inlined call first.
    #[cfg(test)]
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
        let (&first, callers) = stack.split_first()?;
        let calls = callers.iter().map(|addr| addr.offset(u64::MAX));
        self.first_user_location(std::iter::once(first).chain(calls))
    }

    fn first_user_location(&self, instructions: impl Iterator<Item = Addr>) -> Option<String> {
        instructions.flat_map(|addr| self.locate_user(addr)).next().map(|frame| frame.location())
    }

    /// What a panic does on reaching the frame that would go on at `return_address`.
    pub fn landing(&self, return_address: Addr) -> Landing {
        unwind::landing(return_address)
    }

    /// Whether that frame catches panics, and does not just clean up or abort.
    pub fn catches(&self, return_address: Addr) -> bool {
        matches!(self.landing(return_address), Landing::Catch(_))
    }

    /// Runs the test natively in a fresh copy of the snapshot. With `describe`, the result has the
    /// inputs as literals and a backtrace.
    pub fn run(&self, tape: &Tape, describe: bool) -> Run {
        self.run_within(tape, describe, RUN_LIMIT)
    }

    /// Like [`Self::run`], but the run counts as hung after `limit`.
    pub fn run_within(&self, tape: &Tape, describe: bool, limit: Duration) -> Run {
        let job = if describe { native::Job::Describe } else { native::Job::Check };
        self.ask(job, tape, limit, |shared| native::read_run(self, shared, describe))
            .unwrap_or_else(|| Run::impossible(tape))
    }

    /// Has this process's server do a job, and reads the result.
    fn ask<T>(
        &self,
        job: native::Job,
        tape: &Tape,
        limit: Duration,
        read: impl FnOnce(&shared::Shared) -> T,
    ) -> Option<T> {
        let mut server = self.server.borrow_mut();
        // A forked worker must not share its parent's server.
        if !server.as_ref().is_some_and(snapshot::Connection::is_ours) {
            *server = self.snapshot.connect(snapshot::Service::Runs).ok();
        }
        let connection = server.take()?;
        native::request(&connection, job, tape, limit)?;
        Some(read(&server.insert(connection).shared))
    }
}

#[cfg(test)]
mod tests;
