//! What adding symx costs a package's build, beside proptest.

use crate::bench::options::Options;
use crate::bench::page::{Page, ratio, time};
use crate::bench::{folder, median};
use crate::{Result, cargo, root};
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

const SYMX_TEST: &str = "#[symx::symbolic_test]\nfn halves(x: u8) { assert!(x / 2 <= x); }\n";
const PROPTEST_TEST: &str =
    "proptest::proptest! { #[test] fn halves(x: u8) { assert!(x / 2 <= x); } }\n";
/// Between them, these change the features of libc, serde and syn.
const MORE: &str = "[dependencies]\n\
    libc = { version = '0.2', features = ['extra_traits'] }\n\
    serde = { version = '1', features = ['derive', 'rc'] }\n\
    async-trait = '0.1'\n";

/// A new package with one test.
struct Package {
    folder: PathBuf,
    manifest: String,
}

impl Package {
    fn new(dependency: &str, test: &str) -> Result<Self> {
        let folder = folder().join("build-time/package");
        let _ = fs::remove_dir_all(&folder);
        let manifest = format!(
            "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n\
             [dev-dependencies]\n{dependency}\n"
        );
        let package = Self { folder, manifest };
        package.write("src/lib.rs", &format!("#[cfg(test)]\n{test}"))?;
        Ok(package)
    }

    fn write(&self, file: &str, text: &str) -> Result {
        let path = self.folder.join(file);
        let written =
            fs::create_dir_all(self.folder.join("src")).and_then(|()| fs::write(&path, text));
        written.map_err(|error| format!("could not write {}: {error}", path.display()))
    }

    /// The seconds that `cargo test` takes with `more` in the manifest, once all is downloaded.
    fn test(&self, more: &str) -> Result<f64> {
        self.write("Cargo.toml", &format!("{}{more}", self.manifest))?;
        let run = |subcommand| {
            let mut command = cargo()?;
            command.current_dir(&self.folder).args([subcommand, "--quiet"]);
            command.env("CARGO_TARGET_DIR", "target").env("XDG_CACHE_HOME", cache());
            crate::run(command.stdout(std::process::Stdio::null()))
        };
        run("fetch")?;
        let started = Instant::now();
        run("test")?;
        Ok(started.elapsed().as_secs_f64())
    }
}

fn cache() -> PathBuf {
    folder().join("build-time/cache")
}

pub fn run(options: &Options) -> Result<Page> {
    let mut page = Page::default();
    if options.prepare {
        return Ok(page);
    }
    let symx = format!("symx.path = {:?}", root().join("symx"));
    let _ = fs::remove_dir_all(cache());
    let first = Package::new(&symx, SYMX_TEST)?.test("")?;
    let measure = |dependency: &str, test: &str| -> Result<[f64; 2]> {
        let once = |_| {
            let package = Package::new(dependency, test)?;
            Ok([package.test("")?, package.test(MORE)?])
        };
        let runs = (0..options.runs).map(once).collect::<Result<Vec<_>>>()?;
        Ok([0, 1].map(|step| median(runs.iter().map(|run| run[step]))))
    };
    let (ours, theirs) = (measure(&symx, SYMX_TEST)?, measure("proptest = '1'", PROPTEST_TEST)?);
    let rows = [
        ("The first package on a machine", first, theirs[0]),
        ("Each later package", ours[0], theirs[0]),
        ("After adding three dependencies", ours[1], theirs[1]),
    ];
    let rows = rows
        .map(|(step, ours, theirs)| [step.into(), time(ours), time(theirs), ratio(ours / theirs)]);
    page.table(["`cargo test`", "symx", "proptest", "symx ÷ proptest"], &rows);
    Ok(page)
}
