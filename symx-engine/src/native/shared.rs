//! Memory that the engine shares with native runs. What a run writes here outlives it.

use super::log::Log;
use super::tape::Trace;
use rustix::mm::{MapFlags, MremapFlags, ProtFlags, mmap, mremap, munmap};
use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;

/// Everything that one server shares with its client. Pages cost nothing until they are used.
#[repr(C)]
pub struct Shared {
    /// Changes whenever a long-lived run makes progress.
    pub heartbeat: AtomicU64,
    /// Nonzero if the run is to be sent [`super::NUDGE`] while the heartbeat stands still.
    pub wants_nudges: AtomicU64,
    /// How the run ended. The first record counts.
    pub ending: Log<{ 128 << 10 }>,
    /// The latest panic.
    pub panic: Log<{ 128 << 10 }>,
    /// The instructions on the call stack at the latest panic or crash.
    pub stack: Log<2048>,
    /// Literals, observations and covers.
    pub notes: Log<{ 32 << 20 }>,
    pub output: Log<{ 128 << 10 }>,
    pub trace: Trace,
    /// For a service and its client to use as they agree.
    pub words: [AtomicU64; 22 << 17],
    /// The tapes that the service came up with.
    pub results: Log<{ 16 << 20 }>,
    /// The client's requests.
    pub requests: Log<{ 16 << 20 }>,
}

/// The tags of [`Shared::notes`].
pub mod note {
    pub const INPUT: u8 = 0;
    pub const ANY: u8 = 1;
    pub const LABEL: u8 = 2;
    pub const OBSERVED: u8 = 3;
    pub const COVER: u8 = 4;
}

/// A mapping of [`Shared`].
pub struct Mapping(*mut Shared);

impl Mapping {
    /// Fresh memory, and a descriptor with which another process can map it too.
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        if !has_address_space() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let file = unsafe {
            match libc::memfd_create(c"symx".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(io::Error::last_os_error()),
                fd => std::fs::File::from_raw_fd(fd),
            }
        };
        file.set_len(size_of::<Shared>() as u64)?;
        Ok((Self::open(file.as_fd())?, file.into()))
    }

    pub fn open(file: BorrowedFd) -> io::Result<Self> {
        let (len, access) = (size_of::<Shared>(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: a new mapping replaces nothing.
        let start = unsafe { mmap(std::ptr::null_mut(), len, access, MapFlags::SHARED, file, 0) }?;
        Ok(Self(start.cast()))
    }

    /// Another mapping of the same memory.
    pub fn duplicate(&self) -> Option<Self> {
        // SAFETY: an old size of zero asks for a new mapping, and leaves this one as it is.
        let start = unsafe { mremap(self.0.cast(), 0, size_of::<Shared>(), MremapFlags::MAYMOVE) };
        Some(Self(start.ok()?.cast()))
    }

    pub fn leak(self) -> &'static Shared {
        // SAFETY: the mapping is now never removed.
        unsafe { &*std::mem::ManuallyDrop::new(self).0 }
    }
}

/// Whether one more mapping would leave a quarter of `ulimit -v`. The engine can do without native
/// runs, but not without a heap.
fn has_address_space() -> bool {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: only `limit` is written.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    let used = || {
        let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
        Some(sizes.split(' ').next()?.parse::<u64>().ok()? * 4096)
    };
    limit.rlim_cur == libc::RLIM_INFINITY
        || used().is_none_or(|used| used + size_of::<Shared>() as u64 <= limit.rlim_cur / 4 * 3)
}

impl Deref for Mapping {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        // SAFETY: it is mapped, and any bytes are a valid `Shared`.
        unsafe { &*self.0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the mapping any more.
        let _ = unsafe { munmap(self.0.cast(), size_of::<Shared>()) };
    }
}
