//! The bug cases under proptest's default strategies, within the same bounds.
//!
//! `proptest NAME CASES` exits with status 10 if one of so many cases fails.

#![allow(unexpected_cfgs, reason = "inventory's macro names systems that rustc does not know")]

extern crate stand_in as symx;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};
use std::process::ExitCode;

struct Case {
    name: &'static str,
    fails: fn(&mut TestRunner) -> bool,
}

inventory::collect!(Case);

trait Generate: Arbitrary + 'static {
    fn strategy(_max_len: usize) -> BoxedStrategy<Self> {
        any::<Self>().boxed()
    }
}

macro_rules! unbounded {
    ($($type:ty),*) => {$(impl Generate for $type {})*};
}

unbounded!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, f32, f64);

impl<T: Generate, const N: usize> Generate for [T; N] {}

impl Generate for Vec<u8> {
    fn strategy(max_len: usize) -> BoxedStrategy<Self> {
        prop::collection::vec(any::<u8>(), 0..=max_len).boxed()
    }
}

impl Generate for String {
    fn strategy(max_len: usize) -> BoxedStrategy<Self> {
        let shorten = move |mut text: Self| {
            while text.len() > max_len {
                text.pop();
            }
            text
        };
        any::<Self>().prop_map(shorten).boxed()
    }
}

macro_rules! case {
    ($function:ident $name:literal ($($argument:ident: $type:ty = $max_len:expr),*)) => {
        inventory::submit!(crate::Case {
            name: $name,
            fails: |runner| {
                let strategy = ($(<$type as crate::Generate>::strategy($max_len),)*);
                let result = runner.run(&strategy, |($($argument,)*)| {
                    $function($($argument),*);
                    Ok(())
                });
                matches!(result, Err(crate::TestError::Fail(..)))
            },
        });
    };
}

#[path = "../tests/held_out.rs"]
mod held_out;
#[path = "../tests/real_bugs.rs"]
mod real_bugs;

fn main() -> ExitCode {
    let [_, name, cases] = &std::env::args().collect::<Vec<_>>()[..] else {
        panic!("usage: proptest NAME CASES")
    };
    let case = inventory::iter::<Case>().find(|case| case.name == name).expect("no such case");
    let mut runner = TestRunner::new(ProptestConfig {
        cases: cases.parse().expect("CASES is a number"),
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    });
    ExitCode::from(if (case.fails)(&mut runner) { 10 } else { 0 })
}
