//! What a plain test's thread runs after the body has returned: its thread-local destructors.
//!
//! The test's thread here has more to do and cannot really end, so this takes the two steps that
//! glibc would. The code runs natively and in the machine alike, on every path, so it does little.

use crate::saved::Replay;
use std::ffi::{c_char, c_int, c_uint, c_void};
use symx_abi::TestFunction;

/// `PTHREAD_KEYS_MAX` and `PTHREAD_DESTRUCTOR_ITERATIONS`.
const KEYS: usize = 1024;
const ROUNDS: usize = 4;
const RTLD_DEFAULT: *mut c_void = std::ptr::null_mut();
const NO_VALUE: *const c_void = std::ptr::null();

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn pthread_getspecific(key: c_uint) -> *mut c_void;
    fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
}

/// An entry of the table that glibc exports for debuggers. The lowest free key is always the next,
/// so the first unused entry ends the table.
#[repr(C)]
#[derive(Clone, Copy)]
struct Key {
    /// Zero until the key is first made, and odd while it exists.
    sequence: usize,
    destructor: Option<unsafe extern "C" fn(*mut c_void)>,
}

struct Glibc {
    /// Runs the destructors of Rust's `thread_local!` and of C++'s `thread_local`.
    call_destructors: Option<unsafe extern "C" fn()>,
    /// The table of keys, which is not exported before glibc 2.34.
    keys: Option<*const [Key; KEYS]>,
    /// Which keys had a value before the test. One is std's, and ends `thread::current`.
    inherited: [bool; KEYS],
}

/// A `OnceLock` would cost each path of an unoptimized build several calls.
static mut GLIBC: Glibc = Glibc { call_destructors: None, keys: None, inherited: [false; KEYS] };

/// Call this on the test's thread before the test. Until then [`end_thread`] does nothing.
///
/// # Safety
/// No other thread may be in this function or in [`end_thread`].
pub unsafe fn prepare_thread() -> Result<(), String> {
    // This makes std set its key.
    drop(std::thread::current());
    // SAFETY: the symbols have these types, glibc answers null for a key that has been deleted, and
    // the caller keeps other threads away from `GLIBC`.
    unsafe {
        let call_destructors = dlsym(RTLD_DEFAULT, c"__call_tls_dtors".as_ptr());
        if call_destructors.is_null() {
            return Err("cannot run thread-local destructors: the test must be linked \
                dynamically to glibc"
                .into());
        }
        GLIBC.call_destructors =
            Some(std::mem::transmute::<*mut c_void, unsafe extern "C" fn()>(call_destructors));
        let keys: *const [Key; KEYS] = dlsym(RTLD_DEFAULT, c"__pthread_keys".as_ptr()).cast();
        if keys.is_null() {
            return Ok(());
        }
        GLIBC.keys = Some(keys);
        let mut key = 0;
        while key < KEYS && (*keys)[key].sequence != 0 {
            GLIBC.inherited[key] = !pthread_getspecific(key as c_uint).is_null();
            key += 1;
        }
    }
    Ok(())
}

/// Destroys the thread's thread-local values. The test cannot run on this thread again.
pub fn end_thread() {
    // SAFETY: `GLIBC` no longer changes. glibc takes each destructor off its list before it calls it.
    // A key with an odd sequence exists, and its destructor takes this thread's value.
    unsafe {
        let Some(call_destructors) = GLIBC.call_destructors else { return };
        call_destructors();
        let Some(keys) = GLIBC.keys else { return };
        let mut round = 0;
        let mut any_ran = true;
        while any_ran && round < ROUNDS {
            any_ran = false;
            let mut key = 0;
            while key < KEYS {
                let Key { sequence, destructor } = (*keys)[key];
                if sequence == 0 {
                    break;
                }
                if let Some(destructor) = destructor
                    && sequence & 1 == 1
                    && !GLIBC.inherited[key]
                {
                    let value = pthread_getspecific(key as c_uint);
                    if value as usize != 0 {
                        pthread_setspecific(key as c_uint, NO_VALUE);
                        destructor(value);
                        any_ran = true;
                    }
                }
                key += 1;
            }
            round += 1;
        }
    }
}

/// Where the machine starts: a test's function, and then the end of its thread.
pub extern "C-unwind" fn whole_test(test: TestFunction) {
    test();
    end_thread();
}

/// The same for a saved case, given [`Replay::address`].
pub extern "C-unwind" fn whole_case(address: usize) {
    Replay::ENTRY(address);
    end_thread();
}
