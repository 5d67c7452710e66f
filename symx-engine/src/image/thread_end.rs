//! What a plain test's thread runs after the body has returned: its thread-local destructors.
//!
//! The test's thread here has more to do and cannot really end, so this takes the two steps that
//! glibc would. The code runs natively and in the machine alike, on every path, so it does little.

use libc::{c_void, pthread_key_t};
use std::sync::OnceLock;

/// `PTHREAD_KEYS_MAX` and `PTHREAD_DESTRUCTOR_ITERATIONS`.
const KEYS: pthread_key_t = 1024;
const ROUNDS: usize = 4;

/// An entry of the table that glibc exports for debuggers.
#[repr(C)]
#[derive(Clone, Copy)]
struct Key {
    /// Zero until the key is first made, and odd while it exists.
    sequence: usize,
    destructor: Option<unsafe extern "C" fn(*mut c_void)>,
}

struct Glibc {
    /// Runs the destructors of Rust's `thread_local!` and of C++'s `thread_local`.
    call_destructors: unsafe extern "C" fn(),
    /// The address of the table of keys, which is not exported before glibc 2.34.
    keys: Option<usize>,
    /// The keys that had a value before the test. One is std's, and ends `thread::current`.
    inherited: Vec<pthread_key_t>,
}

static GLIBC: OnceLock<Glibc> = OnceLock::new();

impl Glibc {
    /// The lowest free key is always the next, so the first unused entry ends the table.
    fn key(&self, key: pthread_key_t) -> Option<Key> {
        let table = self.keys.filter(|_| key < KEYS)? as *const Key;
        // SAFETY: the table has `KEYS` entries.
        Some(unsafe { table.add(key as usize).read_volatile() }).filter(|it| it.sequence != 0)
    }

    /// Gives whether any destructor ran.
    fn destroy_keys(&self) -> bool {
        let (mut key, mut any) = (0, false);
        while let Some(Key { sequence, destructor }) = self.key(key) {
            if let Some(destructor) = destructor
                && sequence % 2 == 1
                && !self.inherited.contains(&key)
            {
                // SAFETY: the key exists, and its destructor takes this thread's value.
                unsafe {
                    let value = libc::pthread_getspecific(key);
                    if !value.is_null() {
                        libc::pthread_setspecific(key, std::ptr::null());
                        destructor(value);
                        any = true;
                    }
                }
            }
            key += 1;
        }
        any
    }
}

/// Call this on the test's thread before the test. Until then [`end_thread`] does nothing.
pub fn prepare_thread() -> Result<(), String> {
    // This makes std set its key.
    drop(std::thread::current());
    // SAFETY: the names are C strings.
    let [call_destructors, keys] = [c"__call_tls_dtors", c"__pthread_keys"]
        .map(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize);
    // SAFETY: that is the function's type, and null becomes `None`.
    let call_destructors: Option<unsafe extern "C" fn()> =
        unsafe { std::mem::transmute(call_destructors) };
    let call_destructors = call_destructors.ok_or(
        "cannot run thread-local destructors: the test must be linked dynamically to glibc",
    )?;
    let mut glibc =
        Glibc { call_destructors, keys: (keys != 0).then_some(keys), inherited: Vec::new() };
    let made = (0..).take_while(|&key| glibc.key(key).is_some());
    // SAFETY: glibc answers null for a key that has been deleted.
    glibc.inherited =
        made.filter(|&key| !unsafe { libc::pthread_getspecific(key) }.is_null()).collect();
    GLIBC.get_or_init(|| glibc);
    Ok(())
}

/// Destroys the thread's thread-local values. The test cannot run on this thread again.
pub fn end_thread() {
    let Some(glibc) = GLIBC.get() else { return };
    // SAFETY: it takes each destructor off its list before it calls it.
    unsafe { (glibc.call_destructors)() };
    for _ in 0..ROUNDS {
        if !glibc.destroy_keys() {
            return;
        }
    }
}

/// Where the machine starts: a test's function, and then the end of its thread.
pub extern "C-unwind" fn whole_test(test: super::Entry) {
    test();
    end_thread();
}
