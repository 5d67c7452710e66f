//! Writes what the engine decides, as `SYMX_LOG` asks. Without it there is no subscriber, and an
//! event costs one comparison.
//!
//! Each line is one `write` under no lock, so forked workers share the descriptor safely.

use std::fmt;
use std::fs::File;
use std::os::fd::{FromRawFd, RawFd};
use std::time::Instant;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{format::Writer, time::FormatTime};
use tracing_subscriber::layer::SubscriberExt;

/// Starts each line. Tests run side by side, and each may have several processes.
struct Prefix {
    test: String,
    started: Instant,
}

impl FormatTime for Prefix {
    fn format_time(&self, line: &mut Writer) -> fmt::Result {
        let seconds = self.started.elapsed().as_secs_f64();
        write!(line, "{} [{}] {seconds:.4}s", self.test, std::process::id())
    }
}

/// # Safety
/// `output` must be open, and have no other owner.
pub unsafe fn start(output: RawFd, filter: &str, test: &str) -> Result<(), String> {
    let filter: Targets = filter.parse().map_err(|error| {
        format!("SYMX_LOG={filter}: {error}; try `debug`, or `symx_engine::merge=trace`")
    })?;
    // SAFETY: the caller gives the descriptor up.
    let output = unsafe { File::from_raw_fd(output) };
    let prefix = Prefix { test: test.to_owned(), started: Instant::now() };
    let lines = tracing_subscriber::fmt::layer().with_timer(prefix).with_writer(output);
    let subscriber = tracing_subscriber::registry().with(lines).with(filter);
    tracing::subscriber::set_global_default(subscriber)
        .map_err(|error| format!("cannot start the log that SYMX_LOG asks for: {error}"))
}
