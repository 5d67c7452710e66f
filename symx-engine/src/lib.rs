//! The engine of `symx`. Each module uses only those before it in this list: `image`, `machine`,
//! `world`, `exec`, `merge`, `search`, `drive`.

// A task is large, and moves between lists far more often than it is made.
#![allow(clippy::vec_box)]

mod analysis;
mod drive;
mod exec;
mod image;
mod machine;
mod merge;
mod search;
mod tuning;
mod world;

pub use drive::{replay, run};
pub use image::{end_thread, guest_env, prepare_thread};

use symx_lift::{ir, x86};
use symx_report::{config, json, outcome};
use symx_solver::{expr, solver};
