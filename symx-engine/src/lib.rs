//! The engine of `symx`. Its modules are layers, whose order `layers.rs` gives and checks.

// A task is large, and moves between lists far more often than it is made.
#![allow(clippy::vec_box)]

mod allocator;
mod analysis;
mod digest;
mod drive;
mod entry;
mod exec;
mod fuzz;
mod guest;
mod image;
#[cfg(test)]
mod layers;
mod log;
mod machine;
mod merge;
mod native;
mod schedule;
mod search;
mod tuning;
mod world;

pub use entry::symx_engine_entry;

use symx_lift::{abi, ir, x86};
use symx_report::{config, json, outcome};
use symx_solver::{expr, solver};
