//! What `#[symbolic_test]` records about a test.

use crate::job::Job;
use crate::source::{DEFAULT_LEN, Notes};

/// A symbolic test.
#[derive(Debug)]
pub struct Test {
    /// The function's name, without any `r#`.
    pub function: &'static str,
    /// `module_path!()`, which starts with the crate's name.
    pub module_path: &'static str,
    /// `CARGO_PKG_NAME`.
    pub package: &'static str,
    /// `CARGO_CRATE_NAME`: the target's name, with `_` for `-`.
    pub crate_name: &'static str,
    /// `CARGO_BIN_NAME`, which is set for binaries and examples.
    pub bin_name: Option<&'static str>,
    /// Whether the target is an integration test or a benchmark.
    pub integration: bool,
    /// `CARGO_MANIFEST_DIR` when the test was compiled.
    pub manifest_dir: &'static str,
    /// The source file, as `file!()` gives it.
    pub file: &'static str,
    /// The line of the function's name.
    pub line: u32,
    /// The column of the function's name.
    pub column: u32,
    /// `Some` for `#[ignore]`, with the reason or an empty string.
    pub ignore: Option<&'static str>,
    /// `Some` for `#[should_panic]`, with the expected text or an empty string.
    pub should_panic: Option<&'static str>,
    /// The attribute's options. A flag's value is `true` or `false`.
    pub options: &'static [(&'static str, &'static str)],
    /// The parameters' names. A pattern is given as it was written.
    pub parameters: &'static [&'static str],
    /// The index and the pattern of each parameter that has `seeds`.
    pub seeds: &'static [(usize, &'static str)],
    /// Draws every parameter through the hooks and runs the body. Returning is passing.
    pub run: extern "C-unwind" fn(),
    /// Does anything that needs the parameters' types.
    #[doc(hidden)]
    pub perform: fn(Job),
    /// The path of the function that holds the body, as `type_name` gives it.
    #[doc(hidden)]
    pub body_path: fn() -> &'static str,
}

/// A `cover!` that was compiled.
#[derive(Debug)]
pub struct CoverSite {
    /// Its label.
    pub label: &'static str,
    /// The path of an item beside it, as `type_name` gives it.
    pub path: fn() -> &'static str,
}

inventory::collect!(CoverSite);
inventory::collect!(Registration);

/// A test's entry in the registry.
#[derive(Debug)]
pub struct Registration(pub &'static Test);

/// Every symbolic test in this executable, sorted by name.
pub fn tests() -> Vec<&'static Test> {
    let mut tests: Vec<_> = inventory::iter::<Registration>().map(|entry| entry.0).collect();
    tests.sort_by_cached_key(|test| test.name());
    tests
}

impl Test {
    /// The name that libtest gives it: its path without the crate.
    pub fn name(&self) -> String {
        match self.module_path.split_once("::") {
            Some((_, modules)) => format!("{modules}::{}", self.function),
            None => self.function.to_owned(),
        }
    }

    /// One line for each limit on the parameters, such as `body: at most 16 items`, given the
    /// option `max_len`.
    pub fn bounds(&self, max_len: usize) -> Vec<String> {
        let notes = self.notes(max_len);
        let stack = notes.stack() >> 20;
        let stack = (stack > 0).then(|| format!("{stack} MiB of extra stack for large inputs"));
        notes.into_lines().into_iter().chain(stack).collect()
    }

    /// The bytes of stack that symx needs for its copies of large parameters. Mostly zero.
    pub fn extra_stack(&self) -> usize {
        self.notes(DEFAULT_LEN).stack()
    }

    /// Checks that the bounds make sense, which must be done before drawing.
    ///
    /// # Errors
    /// With one line for each empty range, excessive length or misplaced bound.
    pub fn check(&self, max_len: usize) -> Result<(), String> {
        let problems = self.notes(max_len).problems;
        if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
    }

    fn notes(&self, max_len: usize) -> Notes {
        let mut notes = Notes::default();
        (self.perform)(Job::Explain(&mut notes, max_len));
        notes
    }

    /// The labels of the `cover!`s that are written in the test's body, sorted.
    pub fn covers(&self) -> Vec<&'static str> {
        let inside = format!("{}::", (self.body_path)());
        let sites =
            inventory::iter::<CoverSite>().filter(|site| (site.path)().starts_with(&inside));
        let mut labels: Vec<_> = sites.map(|site| site.label).collect();
        labels.sort_unstable();
        labels.dedup();
        labels
    }
}
