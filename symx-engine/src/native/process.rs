//! What every fork of the guest does at its start and its end.

use std::os::fd::RawFd;
use std::time::Duration;

/// Ends this process without running anything that the guest registered.
pub fn leave() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Makes this process, a fresh fork of `parent`, die when that does.
pub fn die_with(parent: u32) {
    // SAFETY: it changes only this process.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    if std::os::unix::process::parent_id() != parent {
        leave();
    }
}

/// Closes every descriptor from `first` on.
///
/// # Safety
/// Their owners must never use them again.
pub unsafe fn close_from(first: RawFd) {
    // SAFETY: the caller gives the descriptors up.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) != 0 {
            for fd in first..libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 16) as RawFd {
                libc::close(fd);
            }
        }
    }
}

/// The processor time that this thread has had. A signal handler may ask.
pub fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: only `time` is written.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
