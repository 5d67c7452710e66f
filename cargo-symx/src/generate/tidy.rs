//! Finds the files under `symx-regressions/` that belong to no test.

use super::MODULE;
use crate::Result;
use crate::suite::files_under;
use crate::workspace::root_of;
use cargo_metadata::Package;
use std::collections::BTreeSet;
use std::path::PathBuf;
use symx_report::listing::Listed;
use symx_report::report::REGRESSIONS;

/// The package's files of cases whose test is not among those `listed`.
pub fn orphans(package: &Package, listed: &[Listed]) -> Result<Vec<PathBuf>> {
    let folder = root_of(package).join(REGRESSIONS);
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let tests = listed.iter().map(|test| &test.id).filter(|id| package.name == id.package);
    let owned = tests.flat_map(|id| [id.regression_file(), id.generated_file()]);
    let owned: BTreeSet<_> = owned.map(|file| root_of(package).join(file)).collect();
    let mut files = files_under(&folder)?;
    // The user's code includes the module, so removing that would break the build.
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension == "rs")
            && !file.ends_with(MODULE)
            && !owned.contains(file)
    });
    Ok(files)
}
