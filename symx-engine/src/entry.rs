//! The engine's one exported function.

use crate::config::Config;
use crate::native::Runner;
use crate::outcome::Event;
use crate::{allocator, drive, guest, json, log};
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;
use symx_abi::{Job, Reply, Request, Text, VERSION};

const _: symx_abi::Entry = symx_engine_entry;

/// See [`symx_abi::Entry`].
///
/// # Safety
/// `version` must be a C string. If it is this engine's, `request` must be valid, and its test must
/// be about to run on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn symx_engine_entry(
    version: *const c_char,
    request: *const Request,
) -> *const c_char {
    // SAFETY: the caller gives a C string.
    if unsafe { CStr::from_ptr(version) } == VERSION {
        // SAFETY: the guest means the same type by it.
        let request = unsafe { &*request };
        // The panic hook has printed where it was.
        let answer = catch_unwind(AssertUnwindSafe(|| answer(request)))
            .unwrap_or_else(|_| Err("the engine panicked, which is a bug in symx".into()));
        let (kind, text) = answer.unwrap_or_else(|why| (Reply::Error, why));
        (request.reply)(kind, Text::new(&text));
    }
    VERSION.as_ptr()
}

fn answer(request: &Request) -> Result<(Reply, String), String> {
    const PLAIN: &str = "replies hold only text and numbers";
    let started = Instant::now();
    let &Request { table, test, job, start, argument, config, log, log_filter, reply } = request;
    guest::install(table);
    let config: Config = json::from_slice(config.get().as_bytes())
        .map_err(|error| format!("the engine cannot read its options: {error}"))?;
    let runner = Runner::capture(test, &config)?;
    // Not before the snapshot, in which the test's thread would inherit the log's destructors.
    if log >= 0 {
        // SAFETY: the guest keeps the descriptor open, and leaves it to the engine.
        unsafe { log::start(log, log_filter.get(), test.name.get()) }?;
    }
    tracing::debug!(?job, "the snapshot is taken");
    let start = (guest::addr(start), argument);
    match job {
        Job::Explore => {
            allocator::prepare_heap();
            let sink = |event: Event| {
                reply(Reply::Event, Text::new(&json::to_string(&event).expect(PLAIN)));
            };
            let outcome = drive::run(runner, start, test.has_setup, &config, started, &sink)?;
            Ok((Reply::Explored, json::to_string(&outcome).expect(PLAIN)))
        }
        Job::Replay => Ok(match drive::replay(runner, start, &config)? {
            Some(failure) => (Reply::Failed, json::to_string(&failure).expect(PLAIN)),
            None => (Reply::Passed, String::new()),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_version_is_told_ours_and_its_request_is_not_read() {
        // SAFETY: the version differs, so there need be no request.
        let ours =
            unsafe { CStr::from_ptr(symx_engine_entry(c"0.0.0".as_ptr(), std::ptr::null())) };
        assert_eq!(ours, VERSION);
    }
}
