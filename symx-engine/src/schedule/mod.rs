//! Covers the orders in which threads may run, together with their inputs.
//!
//! A thread runs undisturbed from one synchronizing [`operation`] to its next. What it does in between
//! is checked for [`races`], and without one no other switch could change the result.
//!
//! | Module | Job |
//! |---|---|
//! | `clock` | Vector clocks |
//! | `code` | What each function is to the scheduler, and what earlier runs have taught |
//! | `races`, `atomics` | What is remembered of plain memory, and of atomic locations |
//! | `threads` | All that one run knows of its threads |
//! | `watch`, `operation` | Running a thread up to an operation, and doing that |
//! | `advance` | Running all threads up to the next choice |
//! | `order` | Which operations of a run could have been the other way round |
//! | `policy`, `walk`, `tree` | Which choices are tried, and trying them |
//! | `story` | A schedule as text |

mod advance;
mod atomics;
mod clock;
mod code;
mod operation;
mod order;
mod policy;
mod races;
mod story;
mod threads;
mod tree;
mod walk;
mod watch;

pub use code::Code;
pub use policy::Policy;
pub use story::{Choice, read_turns};
pub use tree::{Ending, Found, Start, Tree};
