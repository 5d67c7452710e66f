//! What a fuzz target takes from `libfuzzer_sys`.

pub use symx_macros::fuzz_target;

/// What a target may return. libFuzzer would keep or drop the input; symx only checks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Corpus {
    /// The input is of interest.
    Keep,
    /// It is not.
    Reject,
}
