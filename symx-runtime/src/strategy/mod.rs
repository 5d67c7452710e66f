//! proptest's strategies as sources of symbolic values.
//!
//! A strategy is ordinary code that turns random numbers into a value, so it runs as it is, and its
//! numbers are drawn. See `stubs` for where they come from, and `draws` for how they are saved.

mod draws;
mod stubs;

use crate::body::note_bounds;
use crate::hooks::{self, Explain, Fault};
use crate::script::InTest;
use crate::{any, concretize};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{
    Config, RngAlgorithm, RngSeed, TestCaseError, TestCaseResult, TestRunner, noop_result_cache,
};

pub use proptest as original;

/// Whether `proptest!`'s closure form is to draw symbolic values.
pub fn is_symbolic() -> bool {
    InTest::is_entered()
}

/// Gives the arguments of one property.
pub struct Generator(TestRunner);

impl Generator {
    pub fn start() -> Self {
        let mut runner = TestRunner::new_with_rng(config(), stubs::numbered_rng(0));
        if !stubs::install(&mut runner) {
            // No proof can come of this, as the seeds are never used up.
            note_bounds(|_| vec!["proptest is optimized, so its strategies run on seeds".into()]);
            let config = Config { max_local_rejects: 1 << 16, ..config() };
            runner = TestRunner::new_with_rng(config, stubs::numbered_rng(concretize(any())));
        }
        Self(runner)
    }

    /// Any value of the strategy. `bound` says so for a proof.
    pub fn value<S: Strategy>(&mut self, name: &str, bound: Explain, strategy: S) -> S::Value {
        note_bounds(bound);
        stubs::set_root(&mut self.0);
        let generate = || strategy.new_tree(&mut self.0).ok().map(|tree| tree.current());
        let value = draws::as_one_value(generate).unwrap_or_else(|| crate::source::no_value());
        hooks::remark(format_args!("{name} = {value:?}"));
        value
    }
}

/// Ends the run as the property's result says.
pub fn judge(result: TestCaseResult) {
    match result {
        Ok(()) => {}
        Err(TestCaseError::Reject(_)) => hooks::assume(0),
        Err(TestCaseError::Fail(reason)) => {
            let message = || reason.message().to_owned();
            hooks::fail(Fault::ErrorReturned, &(&message as _));
        }
    }
}

/// A filter drops the input, where proptest would draw again. The default reads the environment.
fn config() -> Config {
    Config {
        cases: 1,
        max_local_rejects: 0,
        max_global_rejects: 0,
        max_flat_map_regens: 0,
        failure_persistence: None,
        source_file: None,
        test_name: None,
        fork: false,
        timeout: 0,
        max_shrink_time: 0,
        max_shrink_iters: 0,
        max_default_size_range: 100,
        result_cache: noop_result_cache,
        verbose: 0,
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(0),
        _non_exhaustive: (),
    }
}
