//! Remembers proofs, so that a test is not explored again with the same binary and options.

use super::report::{Report, Verdict};
use crate::config::Config;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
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

/// The place of one test's proof.
pub struct Entry {
    folder: PathBuf,
    fingerprint: String,
}

impl Entry {
    pub fn new(config: &Config) -> Option<Self> {
        // A proof also rests on the shared libraries that the test calls.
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
            fingerprint: hash((binary()?, format!("{config:?}"), libraries)),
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
