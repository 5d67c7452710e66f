//! Where the inputs are that a search starts from, besides the saved cases.

use super::options::{Options, Write};
use super::report::{Identity, Report};
use crate::config::Samples;
use std::path::PathBuf;
use symx_runtime::Test;

/// The files that the test names, and cargo-fuzz's corpus for it.
pub fn samples(test: &Test, id: &Identity) -> Vec<Samples> {
    let named = test.seeds.iter().map(|&(parameter, pattern)| Samples {
        parameter,
        folder: id.root.clone(),
        pattern: pattern.into(),
        is_named: true,
    });
    let target = match test.function {
        "fuzz_target" => test.bin_name.unwrap_or(test.crate_name),
        function => function,
    };
    // The package is either the one under test or its `fuzz` folder.
    let folders = ["fuzz/corpus", "corpus"].map(|corpus| id.root.join(corpus).join(target));
    let corpora = folders.into_iter().filter(|folder| folder.is_dir());
    let found = |folder| Samples { parameter: 0, folder, pattern: "*".into(), is_named: false };
    named.chain(corpora.map(found)).collect()
}

/// The file for the inputs that one run leaves to the next, if it may have one. It outlasts the
/// test binary, whose name changes with its features and dependencies.
pub fn kept(options: &Options, id: &Identity) -> Option<PathBuf> {
    if options.write == Write::Never || options.config.max_steps.is_some() {
        return None;
    }
    let binary = std::env::current_exe().ok()?;
    let folder = binary.ancestors().skip(1).find(|folder| !folder.ends_with("deps"))?;
    let name = Report { id: id.clone(), ..Report::default() }.file_name();
    Some(folder.join("symx-inputs").join(name).with_extension("inputs"))
}
