//! How much memory a native run may hold, and whether it failed only for want of more.

use crate::tuning::native::LEAST_RUN_MEMORY;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

/// An instruction that is moved by less than this still reaches what it addresses through `rip`.
pub const NEAR: u64 = 1 << 30;
/// How far apart the places are that are tried for memory near an address.
const STRIDE: u64 = 1 << 24;

/// Zeroed memory that is never freed, apart from any heap that a test could break.
pub fn map_private(len: usize) -> Option<&'static mut [u8]> {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a new mapping replaces nothing, and nothing else refers to it.
    unsafe {
        let start = mmap_anonymous(std::ptr::null_mut(), len, access, MapFlags::PRIVATE).ok()?;
        Some(std::slice::from_raw_parts_mut(start.cast(), len))
    }
}

/// The resident memory at which a run is stopped. It runs beside the engine, so it gets half of the
/// test's. A limit on its address space would instead make allocations fail that succeed in an
/// ordinary test.
pub fn allowance(max_memory: u64) -> u64 {
    (max_memory / 2).max(LEAST_RUN_MEMORY)
}

/// What the process holds, apart from files and the memory that it shares with the engine.
pub fn resident(pid: libc::pid_t) -> Option<u64> {
    let sizes = std::fs::read_to_string(format!("/proc/{pid}/statm")).ok()?;
    let mut pages = sizes.split(' ').skip(1).map(str::parse::<u64>);
    Some(pages.next()?.ok()?.saturating_sub(pages.next()?.ok()?) * 4096)
}

/// Whether a `ulimit` is set, which symx's own mappings count against. A run that is refused memory
/// under one may pass as an ordinary test.
fn is_limited() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().any(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: only `limit` is written.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur != libc::RLIM_INFINITY
    })
}

/// Whether this thread's last error was such a refusal. A signal handler may ask.
pub fn is_starved() -> bool {
    std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM) && is_limited()
}

/// Whether std says so in a run's output. The backtrace that it prints next may change `errno`.
pub fn was_starved(output: &str) -> bool {
    output.contains("memory allocation of ") && is_limited()
}

/// Zeroed memory for code, which is never freed. All of it is less than a gigabyte from `addr`.
pub fn map_near(addr: u64, len: u64) -> Option<u64> {
    let access = ProtFlags::READ | ProtFlags::WRITE | ProtFlags::EXEC;
    let distances = (1..NEAR.checked_sub(len)? / STRIDE).map(|count| count * STRIDE);
    let places = distances.flat_map(|far| [addr.checked_sub(far + len), addr.checked_add(far)]);
    places.flatten().find_map(|place| {
        let flags = MapFlags::PRIVATE | MapFlags::FIXED_NOREPLACE | MapFlags::NORESERVE;
        // SAFETY: it replaces no mapping.
        let mapped = unsafe { mmap_anonymous((place & !0xfff) as _, len as usize, access, flags) };
        mapped.ok().map(|start| start as u64)
    })
}
