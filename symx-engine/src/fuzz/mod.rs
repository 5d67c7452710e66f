//! A fuzzer that runs typed inputs at native speed beside the engine. It can only find failures.
//!
//! The engine holds a [`Fuzzer`], and the rest runs in a server of native runs. There the
//! [`supervisor`] keeps a [`campaign`] going in one sandboxed process. Each turn of a campaign takes
//! a parent from the [`corpus`], edits it with the [`mutators`], has the [`executor`] run it under
//! the [`observers`], and asks the [`feedback`] what the result is worth. Between turns it makes a
//! [`study`] of a new input, which solves its comparisons and finds its [`checksums`].

mod campaign;
mod checksums;
mod client;
mod closeness;
mod corpus;
mod dictionary;
mod executor;
mod feedback;
mod fix;
mod grafts;
mod kept;
mod mutators;
mod observers;
mod pace;
mod protocol;
mod study;
mod supervisor;
#[cfg(test)]
mod tests;
mod weighted;

pub use client::{Finding, Fuzzer, Start};
pub use kept::{Kept, Stored};
pub use study::Cell;
