//! What the harness, the engine and `cargo symx` share. Depend on `symx`, not on this crate.

pub mod config;
pub mod json;
pub mod outcome;
