//! Remembers proofs, so that a test is not explored again with the same binary and options.
//!
//! The fingerprint holds the outside facts that any test may rest on without asking for them. A
//! test that asks for another is never stored.

use super::report::{Report, Verdict};
use crate::config::Config;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, time::Duration};

/// A hash of the test binary's contents.
fn binary() -> Option<u64> {
    static HASH: LazyLock<Option<u64>> = LazyLock::new(|| {
        let mut file = File::open(env::current_exe().ok()?).ok()?;
        let (mut hasher, mut buffer) = (DefaultHasher::new(), vec![0; 1 << 18]);
        loop {
            match file.read(&mut buffer).ok()? {
                0 => return Some(hasher.finish()),
                len => hasher.write(&buffer[..len]),
            }
        }
    });
    *HASH
}

fn hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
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
    Some(hash((binary()?, format!("{shared:?}"))))
}

/// What a guest inherits, and what std and glibc have made of it before the test begins.
fn surroundings() -> Option<impl Hash> {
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
        // A proof also rests on the shared libraries that the test calls, and on Z3.
        let maps = fs::read_to_string("/proc/self/maps").ok()?;
        let mut paths: Vec<_> =
            maps.lines().filter_map(|line| Some(&line[line.find('/')?..])).collect();
        paths.retain(|path| path.contains(".so"));
        paths.sort_unstable();
        paths.dedup();
        let stamp = |path| fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()));
        let libraries: Vec<_> = paths.into_iter().map(|path| (path, stamp(path))).collect();
        Some(Self {
            folder: env::current_exe().ok()?.with_extension("symx-cache"),
            fingerprint: hash((binary()?, format!("{config:?}"), libraries, surroundings()?)),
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
