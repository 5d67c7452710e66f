//! Native runs: the test on the real processor, in a sandboxed fork of a snapshot of the guest.
//!
//! ```text
//! guest, with the engine     a `Runner` asks for runs, and reads their results from shared memory
//! └ snapshot                 frozen just before the test; the image reads its memory
//!   └ server                 one for each client; does a `Service`, and watches time and memory
//!     └ run                  sandboxed; `driver` answers the test's draws from a tape
//! ```

mod boundaries;
mod crash;
mod driver;
mod ending;
mod log;
mod memory;
mod minimize;
mod pattern;
mod process;
mod run;
mod runner;
mod sandbox;
mod server;
mod service;
mod shared;
mod snapshot;
mod stubs;
pub mod tape;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use boundaries::boundary_inputs;
pub use ending::{Ending, failure_signature};
pub use log::{Log, Queue};
pub use memory::{map_near, resident};
pub use minimize::Minimizer;
pub use pattern::Pattern;
pub use process::thread_time;
pub use run::{End, Run};
pub use runner::Runner;
pub use server::{NUDGE, Server};
pub use shared::Shared;
pub use snapshot::Connection;
pub use stubs::watch as watch_stubs;
