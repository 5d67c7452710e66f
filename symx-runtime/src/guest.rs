//! Hands the harness's orders to a guest process, unseen by the code under test.
//!
//! Orders travel in the environment. A constructor takes them out before `main`, while there is
//! only one thread, so that neither the test nor a process that it starts inherits them.

pub use crate::source::MAX_LEN;

use std::env;
use std::process::Command;
use std::sync::OnceLock;

const ORDERS: &str = "SYMX_GUEST";
/// Precedes the name of an overridden variable. The value is `=` and the old value, or `-`.
const SAVED: &str = "SYMX_GUEST_SAVED_";

static RECEIVED: OnceLock<String> = OnceLock::new();

/// Makes `command` start a guest whose [`orders`] are the given ones.
///
/// The variables in `loader_env` are set for the dynamic loader only: by the time that `main`
/// runs they are back to what they are in this process.
pub fn prepare(command: &mut Command, orders: &str, loader_env: &[(&str, &str)]) {
    command.env(ORDERS, orders);
    for (name, value) in loader_env {
        let old = env::var_os(name);
        let mut saved = std::ffi::OsString::from(if old.is_some() { "=" } else { "-" });
        saved.extend(old);
        command.env(format!("{SAVED}{name}"), saved).env(name, value);
    }
}

/// What [`prepare`] sent to this process, or `None` if it is not a guest.
pub fn orders() -> Option<&'static str> {
    RECEIVED.get().map(String::as_str)
}

ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn take_orders() {
        // SAFETY: constructors run before `main`, and so before the harness starts any thread.
        unsafe { clean_environment() }
    }
}

/// # Safety
/// No other thread may be using the environment.
unsafe fn clean_environment() {
    let Ok(orders) = env::var(ORDERS) else { return };
    RECEIVED.get_or_init(|| orders);
    // SAFETY: the caller promises that nothing else uses the environment. Saved bytes are split
    // just after an ASCII character, which leaves them validly encoded.
    unsafe {
        env::remove_var(ORDERS);
        for (key, saved) in env::vars_os() {
            let Some(name) = key.to_str().and_then(|key| key.strip_prefix(SAVED)) else { continue };
            match saved.as_encoded_bytes().strip_prefix(b"=") {
                Some(old) => env::set_var(name, std::ffi::OsStr::from_encoded_bytes_unchecked(old)),
                None => env::remove_var(name),
            }
            env::remove_var(&key);
        }
    }
}
