//! Replaces functions for the rest of a test.
//!
//! The machine diverts calls as it meets them. For a native run, the engine patches the code.

use crate::hooks;
use std::cell::Cell;
use symx_abi::{Address, Asker, Stub, Text};

/// Makes every call of one function run another, from here to the end of the test.
///
/// Both must coerce to one function pointer type, which also picks the instance of a generic
/// function. The stub holds for calls from any crate, in the engine, in the fuzzer, in saved cases
/// and in `call!`, and for no other test. A proof lists it as an assumption.
///
/// ```ignore
/// fn any_status() -> u16 {
///     symx::any()
/// }
///
/// #[symx::symbolic_test]
/// fn retries_end() {
///     symx::stub!(client::fetch_status, any_status);
///     client::retry(3);
/// }
/// ```
///
/// The test is `incomplete` if a copy of the original was inlined, or its callers are optimized.
#[macro_export]
macro_rules! stub {
    ($original:expr, $replacement:expr $(,)?) => {{
        let [original, replacement] = [$original, $replacement];
        $crate::expansion::stub(
            ::core::stringify!($original),
            [original as *const (), replacement as *const ()],
            $crate::expansion::is_optimized(),
        )
    }};
}

thread_local! {
    /// The engine reads this at each call of a stubbed function.
    static PAUSED: Cell<bool> = const { Cell::new(false) };
}

/// Does `work` with no stub holding on this thread.
pub fn paused<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            PAUSED.set(self.0);
        }
    }
    let _restore = Restore(PAUSED.replace(true));
    work()
}

/// Runs a `stub!`, which has checked that the functions have one type.
pub fn stub(name: &str, [original, replacement]: [*const (); 2], is_optimized: bool) {
    let asker = match (is_optimized, runtime_is_optimized()) {
        (true, _) => Asker::Optimized,
        (false, true) => Asker::WithOptimizedDependencies,
        (false, false) => Asker::Unoptimized,
    };
    add(name, original, replacement, asker);
}

pub(crate) fn add(name: &str, original: *const (), replacement: *const (), asker: Asker) {
    let pause = PAUSED.with(Cell::as_ptr).addr().wrapping_sub(register::thread()) as isize;
    let (original, replacement) = (Address(original), Address(replacement));
    hooks::stub(&Stub { name: Text::new(name), original, replacement, asker, pause });
}

/// What the engine's answer to a stub means.
pub(crate) fn outcome(refusal: Text) -> Result<(), String> {
    match refusal.get() {
        "" => Ok(()),
        why => Err(why.to_owned()),
    }
}

/// Whether the calling crate is optimized, which no `cfg` tells: a small function is then inlined,
/// and so has the caller's stack pointer.
#[inline(always)]
pub fn is_optimized() -> bool {
    #[inline]
    fn called() -> usize {
        register::stack()
    }
    register::stack() == called()
}

/// symx's runtime is compiled as the test's other dependencies are.
#[inline(never)]
pub(crate) fn runtime_is_optimized() -> bool {
    is_optimized()
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod register {
    use std::arch::asm;

    #[inline(always)]
    pub fn stack() -> usize {
        let pointer;
        // SAFETY: it only reads a register.
        unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack)) };
        pointer
    }

    pub fn thread() -> usize {
        let pointer;
        // SAFETY: a thread's control block begins with its own address.
        unsafe { asm!("mov {}, fs:[0]", out(reg) pointer, options(readonly, nostack)) };
        pointer
    }
}

/// There is no engine here, so no stub holds.
#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
mod register {
    pub fn stack() -> usize {
        0
    }

    pub fn thread() -> usize {
        0
    }
}
