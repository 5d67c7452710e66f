//! Makes room on the guest's stack for symx's copies of large parameters.

use super::process::guest;
use std::thread;
use symx_runtime::Test;

/// What std gives a thread, such as a test's, unless `RUST_MIN_STACK` says otherwise.
const DEFAULT_STACK: usize = 2 << 20;

/// [`guest::serve`], on a larger thread if the test needs one.
pub fn serve(test: &'static Test) {
    let extra = guest::test_name().map_or(0, |_| test.extra_stack());
    if extra == 0 {
        return guest::serve(test);
    }
    let usual = std::env::var("RUST_MIN_STACK").ok().and_then(|bytes| bytes.parse().ok());
    let size = extra.saturating_add(usual.unwrap_or(DEFAULT_STACK));
    let larger = thread::Builder::new().name(test.name()).stack_size(size);
    match larger.spawn(move || guest::serve(test)) {
        Ok(guest) => guest.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => {
            panic!("no room for the {} MiB of stack that its inputs need: {error}", size >> 20)
        }
    }
}
