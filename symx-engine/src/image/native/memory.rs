//! How much memory a native run may hold, and whether it failed only for want of more.

/// Any run gets this much, which the snapshot's own pages need.
const LEAST: u64 = 16 << 20;

/// The resident memory at which a run is stopped. It runs beside the engine, so it gets half of the
/// test's. A limit on its address space would instead make allocations fail that succeed in an
/// ordinary test.
pub fn allowance(max_memory: u64) -> u64 {
    (max_memory / 2).max(LEAST)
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
