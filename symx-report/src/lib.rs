//! What the harness, the engine and `cargo symx` share. Depend on `symx`, not on this crate.
//!
//! The harness gives the engine a [`config::Config`] and gets back an [`outcome::Outcome`]. It makes
//! a report of that, which it presents, and writes for `cargo symx` to read.

pub mod config;
pub mod json;
pub mod outcome;

#[cfg(feature = "reports")]
pub mod files;
#[cfg(feature = "reports")]
pub mod listing;
#[cfg(feature = "reports")]
pub mod present;
#[cfg(feature = "reports")]
pub mod report;
