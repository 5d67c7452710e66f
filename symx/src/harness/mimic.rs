//! The `main` of a test file with `harness = false`.

use super::options::Options;
use super::present::{self, terminal::Palette};
use super::process::guest;
use super::regressions::replay::{self, Located, Rerun};
use super::report::{Identity, Report};
use super::runner;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::ffi::OsString;
use std::process::ExitCode;
use symx_runtime::Test;

/// libtest's options that take their value as the next argument.
const TAKE_VALUES: &[&str] =
    &["--color", "--format", "--logfile", "--skip", "--test-threads", "-Z"];

/// Runs the executable's symbolic tests, and each saved case as a test of its own.
pub fn main() -> ExitCode {
    let tests = symx_runtime::tests();
    if let Some(name) = guest::test_name() {
        let Some(&test) = tests.iter().find(|test| test.name() == name) else {
            return ExitCode::FAILURE;
        };
        // As under libtest: the same stack size, and the same name in a panic's message.
        let thread = std::thread::Builder::new().name(name).spawn(|| guest::serve(test));
        // `serve` exits the process, so getting past this is a failure.
        let _ = thread.map(|thread| thread.join());
        return ExitCode::FAILURE;
    }

    let (mut arguments, filters) = parse_arguments(std::env::args_os());
    let mut trials = Vec::new();
    for test in tests {
        let trial = Trial::test(test.name(), || Ok(runner::run(test)?));
        trials.push(trial.with_ignored_flag(test.ignore.is_some()));
        // A file that does not parse fails the test above, which says why.
        let id = runner::identify(test);
        for case in replay::cases(&id).unwrap_or_default() {
            let name = format!("{}::{}", id.test, case.saved.case.name);
            let ignored = test.ignore.is_some() || case.saved.case.ignored;
            let id = id.clone();
            let trial = Trial::ignorable_test(name, move || run_case(test, id, &case));
            trials.push(trial.with_ignored_flag(ignored));
        }
    }
    if let [filter] = &filters[..] {
        arguments.filter = Some(filter.clone());
    } else if !filters.is_empty() {
        let matches = |name: &str, filter: &str| {
            if arguments.exact { name == filter } else { name.contains(filter) }
        };
        trials.retain(|trial| filters.iter().any(|filter| matches(trial.name(), filter)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Accepts what libtest does and libtest-mimic does not: several filters, `--no-capture`, and
/// `RUST_TEST_THREADS`.
fn parse_arguments(mut words: impl Iterator<Item = OsString>) -> (Arguments, Vec<String>) {
    let mut options: Vec<_> = words.next().into_iter().collect();
    let mut filters = Vec::new();
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--no-capture") => {}
            Some(option) if TAKE_VALUES.contains(&option) => {
                options.extend([word].into_iter().chain(words.next()));
            }
            Some(filter) if !filter.starts_with('-') => filters.push(filter.to_owned()),
            _ => options.push(word),
        }
    }
    let mut arguments = Arguments::from_iter(options);
    let threads =
        || std::env::var("RUST_TEST_THREADS").ok()?.parse().ok().filter(|&count| count > 0);
    arguments.test_threads = arguments.test_threads.or_else(threads);
    (arguments, filters)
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
