//! What symx needs from a machine: Z3, the engines that have been built there, and the text of
//! manifests. Depend on `symx`, not on this crate.
//!
//! The build script, the harness and `cargo symx` share it.

pub mod library;
pub mod store;
pub mod toml;
pub mod z3;
