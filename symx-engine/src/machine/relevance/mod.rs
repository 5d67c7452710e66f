//! Which bytes of a state decide what it goes on to do.
//!
//! A traced run keeps a [`Trace`]. Going through that backwards gives the [`Relevant`] bytes at its
//! start: those that flow into a branch, an address, a trap or anything that a model reads. Bytes that
//! are only moved or overwritten are not among them. Another state that agrees on the relevant bytes
//! takes the same branches, whatever it holds elsewhere.

mod backward;
mod cells;
mod compare;
mod flow;
mod loose;
pub(super) mod record;
mod relevant;
mod step;
#[cfg(test)]
mod tests;
mod trace;
mod written;

pub use backward::Backward;
pub use compare::{Pair, Probe};
pub use loose::Loose;
pub use relevant::Relevant;
pub(super) use trace::Event;
pub use trace::{Recorder, Trace};
