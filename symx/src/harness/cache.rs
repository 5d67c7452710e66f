//! Remembers proofs, so that a test is not explored again with the same binary and options.
//!
//! The fingerprint holds the outside facts that any test may rest on without asking for them. A
//! test that asks for another is never stored.

use super::report::{Report, Verdict};
use crate::config::Config;
use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, time::Duration};

/// Loads the engine, and Z3 with it, into this process.
#[cfg(engine)]
fn digest(bytes: &[u8]) -> Option<String> {
    use super::library::{self, Engine};
    let hash = library::path().and_then(Engine::load).and_then(|it| it.digest(bytes)).ok()?;
    Some(hash.iter().map(|byte| format!("{byte:02x}")).collect())
}

#[cfg(not(engine))]
fn digest(_: &[u8]) -> Option<String> {
    None
}

/// A hash of the test binary's contents, which hold the key of its engine.
fn binary() -> Option<&'static str> {
    static HASH: LazyLock<Option<String>> =
        LazyLock::new(|| digest(&fs::read(env::current_exe().ok()?).ok()?));
    HASH.as_deref()
}

fn hash(value: impl Debug) -> Option<String> {
    digest(format!("{value:?}").as_bytes())
}

/// Equal for runs that divide the input into shards in the same way.
pub fn shard_fingerprint(config: &Config) -> Option<String> {
    let shared = Config {
        shard: None,
        jobs: None,
        timeout: Duration::ZERO,
        dump_queries: None,
        ..config.clone()
    };
    hash((binary()?, shared))
}

/// What a guest inherits, and what std and glibc have made of it before the test begins.
fn surroundings() -> Option<impl Debug> {
    // The limits decide the size of stacks, and how many descriptors there are.
    let limits = fs::read_to_string("/proc/self/limits").ok()?;
    let status = fs::read_to_string("/proc/thread-self/status").ok()?;
    let inherited =
        ["Umask:", "Uid:", "Gid:", "Groups:", "SigBlk:", "SigIgn:", "CapEff:", "Cpus_allowed:"];
    let status = status.lines().filter(|line| inherited.iter().any(|it| line.starts_with(it)));
    let status: Vec<_> = status.map(str::to_owned).collect();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    let variables = ["RUST_BACKTRACE", "RUST_LIB_BACKTRACE", "RUST_MIN_STACK"].map(env::var_os);
    Some((limits, status, kernel, variables, processor()?))
}

/// The first processor's model and features.
fn processor() -> Option<Vec<String>> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    let wanted = ["vendor_id", "cpu family", "model", "stepping", "cache size", "flags"];
    let first = lines.take_while(|line| !line.is_empty());
    Some(first.filter(|line| wanted.iter().any(|name| line.starts_with(name))).collect())
}

/// The place of one test's proof.
pub struct Entry {
    folder: PathBuf,
    fingerprint: String,
}

impl Entry {
    pub fn new(config: &Config) -> Option<Self> {
        let binary = binary()?;
        // A proof also rests on the shared libraries that the test calls, and on Z3, which is loaded
        // by now. The engine counts by its key alone, so that building it again loses no proof.
        let maps = fs::read_to_string("/proc/self/maps").ok()?;
        let mut paths: Vec<_> =
            maps.lines().filter_map(|line| Some(&line[line.find('/')?..])).collect();
        paths.retain(|path| path.contains(".so") && !path.contains("/symx-engine-"));
        paths.sort_unstable();
        paths.dedup();
        let stamp = |path| fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()));
        let libraries: Vec<_> = paths.into_iter().map(|path| (path, stamp(path))).collect();
        Some(Self {
            folder: env::current_exe().ok()?.with_extension("symx-cache"),
            fingerprint: hash((binary, config, libraries, surroundings()?))?,
        })
    }

    /// The earlier proof of the test that `report` is about.
    pub fn load(&self, report: &Report) -> Option<Report> {
        let earlier = Report::read(&self.folder.join(report.file_name())).ok()?;
        let same =
            earlier.fingerprint.as_ref() == Some(&self.fingerprint) && earlier.id == report.id;
        (same && earlier.verdict == Verdict::Proved)
            .then_some(Report { fingerprint: None, ..earlier })
    }

    pub fn store(self, report: &Report) {
        // Without the entry the test is only explored again.
        let _ =
            Report { fingerprint: Some(self.fingerprint), ..report.clone() }.write(&self.folder);
    }
}
