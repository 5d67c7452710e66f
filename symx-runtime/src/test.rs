//! What `#[symbolic_test]` records about a test.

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
    /// Draws every parameter through the hooks and runs the body. Returning is passing.
    pub run: extern "C-unwind" fn(),
}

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
}
