//! libtest's command line, of which libtest-mimic takes only a part.

use libtest_mimic::Arguments;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

/// The options that take a value.
const TAKE_VALUES: &[&str] =
    &["--color", "--format", "--logfile", "--shuffle-seed", "--skip", "--test-threads", "-Z"];

#[derive(Default)]
pub struct Flags {
    /// The part that libtest-mimic acts on.
    pub arguments: Arguments,
    /// Empty if there is only one, which is then among the `arguments`.
    filters: Vec<String>,
    pub exclude_should_panic: bool,
    pub fail_fast: bool,
    pub shuffle_seed: Option<u64>,
}

impl Flags {
    /// Exits the process for `--help`, and for an option that libtest does not have either.
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let mut words = words.map(|word| word.display().to_string());
        let mut passed: Vec<_> = words.next().into_iter().collect();
        let mut flags = Self::default();
        let (mut quiet, mut test) = (false, false);
        while let Some(mut word) = words.next() {
            if TAKE_VALUES.contains(&word.as_str()) {
                word = format!("{word}={}", words.next().ok_or(format!("`{word}` needs a value"))?);
            }
            match word.split_once('=').unwrap_or((&word, "")) {
                ("--", "") => flags.filters.extend(words.by_ref()),
                // Nothing is captured here, and no test runs in this process.
                ("--nocapture" | "--no-capture" | "--force-run-in-process", "") => {}
                (name @ ("--report-time" | "--ensure-time"), _) => {
                    eprintln!("symx: `{name}` has no effect under `symx::main!`");
                }
                ("--exclude-should-panic", "") => flags.exclude_should_panic = true,
                ("--fail-fast", "") => flags.fail_fast = true,
                ("--shuffle", "") => {
                    flags.shuffle_seed.get_or_insert_with(|| RandomState::new().hash_one(()));
                }
                ("--shuffle-seed", seed) => {
                    let problem = |_| format!("`--shuffle-seed` takes a number, not `{seed}`");
                    flags.shuffle_seed = Some(seed.parse().map_err(problem)?);
                }
                // libtest-mimic refuses these beside `--format` and `--bench`.
                ("-q" | "--quiet", "") => quiet = true,
                ("--test", "") => test = true,
                ("-Z", "unstable-options") | ("-Zunstable-options", "") => {}
                _ if word.starts_with('-') && word != "-" => passed.push(word),
                _ => flags.filters.push(word),
            }
        }
        let mut arguments = Arguments::from_iter(passed);
        arguments.quiet |= quiet && arguments.format.is_none();
        arguments.bench &= !test;
        if arguments.test_threads == Some(0) {
            return Err("`--test-threads` must be at least 1".into());
        }
        let threads =
            || std::env::var("RUST_TEST_THREADS").ok()?.parse().ok().filter(|&count| count > 0);
        arguments.test_threads = arguments.test_threads.or_else(threads);
        if flags.filters.len() == 1 {
            arguments.filter = flags.filters.pop();
        }
        Ok(Self { arguments, ..flags })
    }

    /// Whether a test of this name passes the filters that libtest-mimic does not apply.
    pub fn selects(&self, name: &str) -> bool {
        let matches = |filter: &String| {
            if self.arguments.exact { name == filter } else { name.contains(filter) }
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}
