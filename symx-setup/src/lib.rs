//! What symx needs from a machine: Z3, and the engines that have been built there. Depend on `symx`,
//! not on this crate.
//!
//! The build script, the loader and `cargo symx` share it.

pub mod library;
pub mod store;
pub mod z3;
