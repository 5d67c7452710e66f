//! Everything that steers one exploration, already parsed and validated.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// When states are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Merge {
    Auto,
    Off,
    Static,
    Dynamic,
    Always,
}

/// Which state runs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Search {
    Auto,
    Dfs,
    Bfs,
    RandomPath,
    Coverage,
    Cupa,
    CupaCoverage,
    Concolic,
}

/// What happens to symbolic values that reach a shared library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ffi {
    Concretize,
    Symbolic,
    Unconstrained,
}

/// One of `count` disjoint parts of the input. `index` starts at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// A technique that `SYMX_DISABLE` can switch off, to measure what it is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Technique {
    Qce,
    Learning,
    Veritesting,
    Summaries,
    Fuzzing,
    Jit,
    InterpreterHints,
}

/// The settings of one exploration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub timeout: Duration,
    pub max_steps: Option<u64>,
    pub max_memory: u64,
    pub merge: Merge,
    pub search: Search,
    pub ffi: Ffi,
    /// The most workers for this test. `None` takes whatever cores are idle.
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
    pub seed: u64,
    /// Exploring stops once it has this many failures, each at a different location. With `None`
    /// it stops a moment after the first.
    pub max_failures: Option<usize>,
    pub disabled: Vec<Technique>,
    /// Checks every answer that did not come from Z3 against Z3.
    pub check_solver: bool,
    /// A folder that gets each Z3 query as SMT-LIB.
    pub dump_queries: Option<PathBuf>,
    /// Also works out [`crate::outcome::Coverage`].
    pub coverage: bool,
    /// The saved cases, from which the fuzzer and a concolic search start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seeds: Vec<crate::outcome::Tape>,
}

impl Config {
    pub fn uses(&self, technique: Technique) -> bool {
        // Coverage is noted block by block, and these run many blocks as one.
        let hides_blocks =
            matches!(technique, Technique::Veritesting | Technique::Summaries | Technique::Jit);
        !(self.disabled.contains(&technique) || self.coverage && hides_blocks)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            max_steps: None,
            max_memory: 2 << 30,
            merge: Merge::Auto,
            search: Search::Auto,
            ffi: Ffi::Concretize,
            jobs: None,
            shard: None,
            seed: 0,
            max_failures: None,
            disabled: Vec::new(),
            check_solver: false,
            dump_queries: None,
            coverage: false,
            seeds: Vec::new(),
        }
    }
}
