//! Holds back Ctrl-C until each running test has stopped its guest and shown what it found.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

/// The signal that asked this process to stop, or zero.
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static HOLDERS: AtomicUsize = AtomicUsize::new(0);

/// Whether this process was asked to stop.
pub fn requested() -> bool {
    SIGNAL.load(SeqCst) != 0
}

/// While any of these exists, the first request to stop only sets [`requested`].
pub struct Hold(());

impl Hold {
    pub fn new() -> Self {
        HOLDERS.fetch_add(1, SeqCst);
        #[cfg(unix)]
        signals::install();
        Self(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let last = HOLDERS.fetch_sub(1, SeqCst) == 1;
        if requested() {
            if last {
                #[cfg(unix)]
                signals::die(SIGNAL.load(SeqCst));
            }
            // The last holder ends the process. This thread must not start another test first.
            loop {
                std::thread::park();
            }
        }
    }
}

#[cfg(unix)]
mod signals {
    use super::{HOLDERS, SIGNAL, SeqCst};
    use libc::c_int;
    use std::sync::Once;

    pub fn install() {
        static INSTALLED: Once = Once::new();
        INSTALLED.call_once(|| {
            for signal in [libc::SIGINT, libc::SIGTERM] {
                // SAFETY: a zeroed `sigaction` is valid, and the handler is async-signal-safe.
                unsafe {
                    let mut current: libc::sigaction = std::mem::zeroed();
                    libc::sigaction(signal, std::ptr::null(), &mut current);
                    // A signal that the user's code handles or ignores stays theirs.
                    if current.sa_sigaction == libc::SIG_DFL {
                        libc::signal(signal, handle as extern "C" fn(c_int) as libc::sighandler_t);
                    }
                }
            }
        });
    }

    extern "C" fn handle(signal: c_int) {
        let repeated = SIGNAL.swap(signal, SeqCst) != 0;
        if repeated || HOLDERS.load(SeqCst) == 0 {
            die(signal);
        }
    }

    pub fn die(signal: c_int) {
        // SAFETY: both calls are async-signal-safe and touch no memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
