//! What the fuzzer learns from a run, in a binary that was not built for fuzzing.
//!
//! [`coverage`] says which blocks are new, by means of [`breakpoints`]. [`operands`] says which
//! constants their code uses.

mod breakpoints;
mod coverage;
mod operands;

pub use coverage::Coverage;
