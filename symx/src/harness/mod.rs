//! Runs tests for `cargo test` and presents their results.
//!
//! The process that cargo starts is the *runner*. It never runs the code under test: each saved case
//! and each exploration happens in a *guest*, which is the same executable started again.

mod cache;
#[cfg(engine)]
mod library;
#[cfg(unix)]
mod listing;
mod mimic;
mod options;
mod process;
mod progress;
mod replay;
mod runner;
mod stack;
mod starts;

use crate::config::{Config, Readings};
use std::time::Duration;
use symx_report::{present, report};
use symx_runtime::Test;
use symx_runtime::host::{Host, Settings};

pub use mimic::main;

/// Why this build cannot explore, if it cannot.
const NO_ENGINE: &str = if cfg!(feature = "engine") {
    "the engine runs only on x86-64 Linux with glibc"
} else {
    "symx's `engine` feature is off"
};

/// The body of the `#[test]` that `#[symbolic_test]` expands to.
pub fn run_test(test: &'static Test) {
    stack::serve(test);
    if let Err(explanation) = runner::run(test) {
        eprint!("{explanation}");
        // Fails the test without the panic hook adding a message of its own.
        std::panic::resume_unwind(Box::new(explanation));
    }
}

/// What the runtime asks of the harness.
pub static HOST: Host = Host {
    settings: |test| {
        let mut options = options::Options::default();
        let loaded = options.load(&runner::identify(test).root, test.options);
        loaded.unwrap_or_else(|problem| panic!("{problem}"));
        settings(&options.config)
    },
    #[cfg(engine)]
    patcher: library::patcher,
    #[cfg(not(engine))]
    patcher: || Err(NO_ENGINE.into()),
};

fn settings(config: &Config) -> Settings {
    let (any_clock, any_random) = (config.clock == Readings::Any, config.random == Readings::Any);
    Settings { max_len: config.max_len, any_clock, any_random }
}

/// When a guest is killed. The engine keeps to the timeout itself, and then needs time to confirm
/// and minimize a failure, or to choose the cases that cover the code.
fn watchdog_limit(config: &Config) -> Duration {
    let grace = Duration::from_secs(if config.coverage { 60 } else { 10 });
    config.timeout + config.timeout / 4 + grace + 3 * config.max_run_time.unwrap_or_default()
}
