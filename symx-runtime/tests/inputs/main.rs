//! Tests the runtime and the macros together, without the engine.
//!
//! This crate stands in for `symx`. Its `run_test` tries each `#[symbolic_test]` on seeded random
//! inputs, and checks that each of them comes back the same from its literals.

#![forbid(unsafe_code)]
#![deny(warnings)]
#![warn(clippy::pedantic)]

extern crate self as symx;

mod bounds;
mod large;
mod patterns;
mod random;
mod saved;
mod states;
mod types;

pub use symx_macros::{Symbolic, call, cover, symbolic_test};
pub use symx_runtime::{Symbolic, any, any_bounded, any_where, assume, concretize, observe};

mod __private {
    pub use crate::random::check_round_trips as run_test;
    pub use symx_runtime::expansion;

    use symx_runtime::host::{Host, Settings};

    pub static HOST: Host =
        Host { settings: |_| Settings::DEFAULT, patcher: || Err("there is no engine".into()) };
}

fn test_named(name: &str) -> &'static symx_runtime::Test {
    let tests = symx_runtime::tests();
    tests.into_iter().find(|test| test.function == name).expect("the test is registered")
}
