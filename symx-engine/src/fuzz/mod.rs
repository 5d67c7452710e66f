//! A fuzzer that runs typed inputs at native speed beside the engine. It can only find failures.
//!
//! The engine holds a [`Fuzzer`], and the rest runs in a server of native runs. There the
//! [`supervisor`] keeps a [`campaign`] going in one sandboxed process. Each turn of a campaign takes
//! a parent from the [`corpus`], edits it with the [`mutators`], has the [`executor`] run it under
//! the [`observers`], and asks the [`feedback`] what the result is worth.

mod campaign;
mod client;
mod corpus;
mod dictionary;
mod executor;
mod feedback;
mod mutators;
mod observers;
mod pace;
mod protocol;
mod supervisor;
#[cfg(test)]
mod tests;
mod weighted;

pub use client::{Finding, Fuzzer};
