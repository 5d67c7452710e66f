//! The guest's side of the engine: all that depends on this program's own std, in one [`TABLE`].
//!
//! This code is compiled with the user's profile, and much of it runs inside the machine on every
//! path. So it calls few generic functions, which are slow when unoptimized, and it does not branch on
//! the test's values. A function that the engine intercepts is never inlined, and holds a constant of
//! its own, so that neither the compiler nor the linker folds it into another.

mod literals;
mod long;
mod message;
mod native;
mod print;
mod probe;
#[cfg(test)]
mod tests;
mod thread_end;
mod utf8;

pub use symx_abi as abi;
pub use thread_end::{end_thread, prepare_thread, whole_case, whole_test};

use crate::hooks::{self, Explain};
use std::ffi::c_void;
use symx_abi::{Address, Hooks, Table, Text};

/// What the guest's environment must hold. Every library call is bound before the snapshot is
/// taken, and glibc picks only routines whose instructions the lifter knows. Its allocator keeps
/// more freed blocks at hand, as the engine makes and drops the parts of states by the hundred, and
/// reserves room ahead, as it would otherwise take a system call for each new page. Setting that
/// fixes the size from which a block gets a mapping of its own, so that is set too.
pub const ENVIRONMENT: &[(&str, &str)] = &[
    ("LD_BIND_NOW", "1"),
    (
        "GLIBC_TUNABLES",
        "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD,-RTM,-ERMS,-FSRM,\
         -FMA4,-SHSTK,-IBT:glibc.pthread.rseq=0:\
         glibc.malloc.tcache_count=1000:glibc.malloc.mxfast=0:\
         glibc.malloc.top_pad=0x1000000:glibc.malloc.mmap_threshold=0x400000",
    ),
];

macro_rules! hooks {
    ($($name:ident),+) => { Hooks { $($name: Address(hooks::$name as *const ())),+ } };
}

/// The linker fills it in, so it costs nothing at run time.
pub static TABLE: Table = Table {
    hooks: hooks!(
        int,
        choice,
        blends,
        variants,
        variant,
        len,
        item,
        bytes_len,
        fill,
        drawing,
        assume,
        fail,
        describing,
        cover,
        concretize,
        lend,
        contains,
        hlpc,
        hint,
        insist,
        pattern,
        step,
        stub,
        unsupported
    ),
    formatting: print::FORMATTING,
    printing: print::PRINTING,
    panicking: message::PANICKING,
    literals: literals::LITERALS,
    copy_in_parts: Address(long::copy_in_parts as *const ()),
    measure_rest: Address(long::measure_rest as *const ()),
    utf8: utf8::CHECKS,
    native: native::NATIVE,
    explain,
};

/// # Safety
/// `function` must be an [`Explain`], and `hear` must accept `listener`.
unsafe extern "C" fn explain(
    function: Address,
    max_len: usize,
    listener: *mut c_void,
    hear: unsafe extern "C" fn(*mut c_void, Text),
) -> bool {
    // SAFETY: the caller vouches for the type.
    let function = unsafe { std::mem::transmute::<*const (), Explain>(function.0) };
    // A field's `range` is the user's expression, which may need the test's own state.
    let Ok(lines) = std::panic::catch_unwind(|| function(max_len)) else { return false };
    for line in &lines {
        // SAFETY: the caller vouches for the pair.
        unsafe { hear(listener, Text::new(line)) };
    }
    true
}
