//! The `main` of a test file with `harness = false`.

mod flags;

use super::options::Options;
use super::present::{self, terminal::Palette};
use super::process::guest;
use super::replay::{self, Located, Rerun};
use super::report::{Identity, Report};
use super::runner;
use flags::Flags;
use libtest_mimic::{Completion, Failed, Trial};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use symx_runtime::Test;

/// Runs the executable's symbolic tests, and each saved case as a test of its own.
pub fn main() -> ExitCode {
    let tests = symx_runtime::tests();
    if let Some(name) = guest::test_name() {
        let Some(&test) = tests.iter().find(|test| test.name() == name) else {
            return ExitCode::FAILURE;
        };
        // As under libtest: the same stack size, and the same name in a panic's message.
        let thread = std::thread::Builder::new().name(name).spawn(|| super::stack::serve(test));
        // `serve` exits the process, so getting past this is a failure.
        let _ = thread.map(|thread| thread.join());
        return ExitCode::FAILURE;
    }

    let flags = match Flags::parse(std::env::args_os()) {
        Ok(flags) => flags,
        Err(problem) => {
            eprintln!("error: {problem}");
            return ExitCode::from(101);
        }
    };
    let mut trials = Vec::new();
    for test in tests {
        if flags.exclude_should_panic && test.should_panic.is_some() {
            continue;
        }
        let explore = || Ok(runner::run(test).map(|()| Completion::Completed)?);
        let whole = trial(test.name(), flags.fail_fast, explore);
        trials.push(whole.with_ignored_flag(test.ignore.is_some()));
        // A file that does not parse fails the test above, which says why.
        let id = runner::identify(test);
        for case in replay::cases(&id).unwrap_or_default() {
            let name = format!("{}::{}", id.test, case.saved.case.name);
            let ignored = test.ignore.is_some() || case.saved.case.ignored;
            let id = id.clone();
            let saved = trial(name, flags.fail_fast, move || run_case(test, id, &case));
            trials.push(saved.with_ignored_flag(ignored));
        }
    }
    trials.retain(|trial| flags.selects(trial.name()));
    if let Some(seed) = flags.shuffle_seed.filter(|_| !flags.arguments.list) {
        eprintln!("symx: shuffle seed: {seed}");
        let order = BuildHasherDefault::<DefaultHasher>::new();
        trials.sort_by_cached_key(|trial| order.hash_one((seed, trial.name())));
    }
    libtest_mimic::run(&flags.arguments, trials).exit_code()
}

/// A test that, with `fail_fast`, does not start once another has failed.
fn trial(
    name: String,
    fail_fast: bool,
    run: impl FnOnce() -> Result<Completion, Failed> + Send + 'static,
) -> Trial {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    Trial::ignorable_test(name, move || {
        if fail_fast && HAS_FAILED.load(Ordering::Relaxed) {
            return Ok(Completion::ignored_with("another test has failed"));
        }
        run().inspect_err(|_| HAS_FAILED.store(true, Ordering::Relaxed))
    })
}

fn run_case(test: &Test, id: Identity, case: &Located) -> Result<Completion, Failed> {
    let mut options = Options::default();
    options.load(&id.root, test.options)?;
    match replay::run(test, &id, case, &options.config)? {
        Rerun::Passed(_) => Ok(Completion::Completed),
        Rerun::Failed(_) if options.should_fail => Ok(Completion::Completed),
        Rerun::Stale(why) => Ok(Completion::ignored_with(format!("stale: {why}"))),
        Rerun::Skipped(why) => Ok(Completion::ignored_with(why)),
        Rerun::Failed(finding) => {
            let mut report = Report { id, failures: vec![*finding], ..Report::default() };
            report.judge();
            Err(present::explain(&report, Palette::detect()).into())
        }
    }
}
