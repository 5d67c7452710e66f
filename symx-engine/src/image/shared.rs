//! Memory that the engine shares with native runs. What a run writes here outlives it.

use super::tape::Trace;
use std::cell::UnsafeCell;
use std::io;
use std::ops::Deref;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// One entry of a [`Log`].
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub tag: u8,
    pub words: &'a [u64],
    pub bytes: &'a [u8],
}

impl Record<'_> {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes).into_owned()
    }
}

/// Records in at most `SIZE` bytes, with one writer at a time. Writing neither allocates nor
/// locks, so a signal handler may do it. Reading copes with whatever a wild write left behind.
#[repr(C)]
pub struct Log<const SIZE: usize> {
    /// In words.
    len: AtomicUsize,
    data: UnsafeCell<[u8; SIZE]>,
}

// SAFETY: readers see only what `len` has published, and writers take turns.
unsafe impl<const SIZE: usize> Sync for Log<SIZE> {}

impl<const SIZE: usize> Log<SIZE> {
    /// No record may be in use.
    pub fn clear(&self) {
        self.len.store(0, Ordering::Release);
    }

    pub fn is_empty(&self) -> bool {
        self.len.load(Ordering::Acquire) == 0
    }

    /// Appends a record, unless the log is full.
    pub fn push(&self, tag: u8, words: &[u64], bytes: &[u8]) -> bool {
        let start = self.len.load(Ordering::Relaxed);
        let end = start.saturating_add(1 + words.len() + bytes.len().div_ceil(8));
        if end > SIZE / 8 {
            return false;
        }
        // SAFETY: the record fits, the data is aligned like `len`, and nobody reads past `len`.
        unsafe {
            let header = self.data.get().cast::<u64>().add(start);
            header.write(u64::from(tag) | (words.len() as u64) << 8 | (bytes.len() as u64) << 32);
            header.add(1).copy_from_nonoverlapping(words.as_ptr(), words.len());
            let text = header.add(1 + words.len()).cast::<u8>();
            text.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        self.len.store(end, Ordering::Release);
        true
    }

    /// The record at `position`, which starts at zero and is moved on.
    pub fn next(&self, position: &mut usize) -> Option<Record<'_>> {
        let len = self.len.load(Ordering::Acquire).min(SIZE / 8);
        // SAFETY: these words were published, and do not change until the log is cleared.
        let all = unsafe { std::slice::from_raw_parts(self.data.get().cast::<u64>(), len) };
        let (&header, rest) = all.get(*position..)?.split_first()?;
        let (words, rest) = rest.split_at_checked((header as u32 >> 8) as usize)?;
        let byte_len = (header >> 32) as usize;
        let padded = rest.get(..byte_len.div_ceil(8))?;
        *position += 1 + words.len() + padded.len();
        // SAFETY: the bytes lie inside `padded`.
        let bytes = unsafe { std::slice::from_raw_parts(padded.as_ptr().cast(), byte_len) };
        Some(Record { tag: header as u8, words, bytes })
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut position = 0;
        std::iter::from_fn(move || self.next(&mut position))
    }
}

/// Everything that one server shares with its client. Pages cost nothing until they are used.
#[repr(C)]
pub struct Shared {
    /// Changes whenever a long-lived run makes progress.
    pub heartbeat: AtomicU64,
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
    /// How often the fuzzer has run the test.
    pub runs: AtomicU64,
    /// How often the engine has looked for the fuzzer's news.
    pub polls: AtomicU64,
    /// The processor time that it has had, and had when it last reached new code.
    pub worked_us: AtomicU64,
    pub discovered_us: AtomicU64,
    /// Nonzero once the fuzzer need not leave time for the engine.
    pub hurried: AtomicU64,
    /// Nonzero while the fuzzer has to leave its core to other work.
    pub held: AtomicU64,
    /// Nonzero while a failure waits in `results`.
    pub alarm: AtomicU64,
    /// The tapes that fuzzing or minimizing came up with.
    pub results: Log<{ 16 << 20 }>,
    /// The client's requests.
    pub requests: Log<{ 16 << 20 }>,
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
        Ok((Self::open(std::os::fd::AsFd::as_fd(&file))?, file.into()))
    }

    pub fn open(file: BorrowedFd) -> io::Result<Self> {
        let (null, access) = (std::ptr::null_mut(), libc::PROT_READ | libc::PROT_WRITE);
        let len = size_of::<Shared>();
        // SAFETY: a new mapping replaces nothing.
        match unsafe { libc::mmap(null, len, access, libc::MAP_SHARED, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self(start.cast())),
        }
    }

    /// Another mapping of the same memory.
    pub fn duplicate(&self) -> Option<Self> {
        // SAFETY: an old size of zero asks for a new mapping, and leaves this one as it is.
        match unsafe { libc::mremap(self.0.cast(), 0, size_of::<Shared>(), libc::MREMAP_MAYMOVE) } {
            libc::MAP_FAILED => None,
            start => Some(Self(start.cast())),
        }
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
        unsafe { libc::munmap(self.0.cast(), size_of::<Shared>()) };
    }
}
