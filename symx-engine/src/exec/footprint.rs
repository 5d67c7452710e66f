//! How much memory this process has, and how much more the system would give it.

use std::fs::read_to_string;

/// All that is resident, and the part of that which is not shared with files.
pub fn resident() -> (u64, u64) {
    let sizes = read_to_string("/proc/self/statm").unwrap_or_default();
    let mut bytes = sizes.split(' ').skip(1).map(|pages| pages.parse().unwrap_or(0u64) * 4096);
    let all = bytes.next().unwrap_or(0);
    (all, all.saturating_sub(bytes.next().unwrap_or(0)))
}

/// What can still be allocated before the kernel kills a process, in the machine or the container.
pub fn headroom() -> u64 {
    let machine = field("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes << 10);
    machine.into_iter().chain(container_headroom()).min().unwrap_or(u64::MAX)
}

/// The least that the process's control group or any above it has left.
fn container_headroom() -> Option<u64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let group = groups.lines().find_map(|line| line.strip_prefix("0::"))?;
    let left = |group: &std::path::Path| {
        let file = |name| format!("/sys/fs/cgroup{}/memory.{name}", group.display());
        let most: u64 = read_to_string(file("max")).ok()?.trim().parse().ok()?;
        Some(most.saturating_sub(field(&file("stat"), "anon ")?))
    };
    std::path::Path::new(group).ancestors().filter_map(left).min()
}

fn field(file: &str, name: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// Hands freed memory back to the system.
pub fn trim() {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc_trim(0) };
}
