//! Everything that steers one exploration, already parsed and validated.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// When states are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Merge {
    Auto,
    Off,
    Prune,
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

/// Whether ending the process is a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    #[default]
    Fail,
    AllowZero,
    Allow,
}

impl Exit {
    /// Whether a test that exits with `status` passes. A parent sees only the low eight bits.
    pub fn allows(self, status: i32) -> bool {
        match self {
            Self::Fail => false,
            Self::AllowZero => status as u8 == 0,
            Self::Allow => true,
        }
    }
}

/// Whether what the clock or the system's generator gives is an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readings {
    #[default]
    Fixed,
    Any,
}

/// Which kinds of undefined behaviour are looked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Checks {
    #[default]
    All,
    /// Only accesses outside heap blocks, uses after free and bad frees.
    Basic,
}

/// What is made of a heap block that is lost when the test ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leaks {
    #[default]
    Report,
    Fail,
    Ignore,
}

/// Which orders of the test's threads are covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Schedules {
    /// One for every input, and as many more as a fixed allowance of steps gives.
    #[default]
    Auto,
    One,
    /// Every fair one, or there is no proof.
    All,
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
    Pruning,
    LazyVariants,
}

/// Files that a parameter starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Samples {
    /// Its index.
    pub parameter: usize,
    /// A glob pattern, from this folder on.
    pub folder: PathBuf,
    pub pattern: String,
    /// Whether the test names them, so that it is a mistake if they are of no use.
    pub is_named: bool,
}

/// The settings of one exploration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub timeout: Duration,
    /// Whether to stop before `timeout`, once there is no hope of a proof and nothing new is reached.
    #[serde(default)]
    pub stops_early: bool,
    pub max_steps: Option<u64>,
    pub max_memory: u64,
    pub merge: Merge,
    pub search: Search,
    pub ffi: Ffi,
    /// The most items in a collection that has no bound of its own.
    #[serde(default = "default_max_len")]
    pub max_len: usize,
    #[serde(default)]
    pub exit: Exit,
    #[serde(default)]
    pub clock: Readings,
    #[serde(default)]
    pub random: Readings,
    #[serde(default)]
    pub checks: Checks,
    #[serde(default)]
    pub leaks: Leaks,
    #[serde(default)]
    pub schedules: Schedules,
    #[serde(default)]
    pub max_preemptions: Option<usize>,
    /// An input that runs natively for longer is a hang.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_run_time: Option<Duration>,
    /// A larger request to the allocator is a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_allocation: Option<u64>,
    /// That of the saved case which is being replayed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Vec<String>>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Samples>,
    /// The file in which the fuzzer's inputs are kept between runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<PathBuf>,
}

fn default_max_len() -> usize {
    8
}

impl Config {
    /// The message for an input that has run natively for `time`, if that is too long.
    pub fn overrun(&self, time: Duration) -> Option<String> {
        let limit = self.max_run_time.filter(|&limit| time > limit)?;
        Some(format!("it ran for longer than `max_run_time`, which is {limit:?}"))
    }

    pub fn uses(&self, technique: Technique) -> bool {
        // Coverage is noted block by block, and these run many blocks as one.
        let hides_blocks =
            matches!(technique, Technique::Veritesting | Technique::Summaries | Technique::Jit);
        // It also needs an input of its own for each way through the code.
        let hides_paths = matches!(technique, Technique::Pruning | Technique::LazyVariants);
        // A path that is cut short may have lost a block that the earlier one did not have.
        let hides_leaks = technique == Technique::Pruning && self.leaks == Leaks::Fail;
        !(self.disabled.contains(&technique)
            || hides_leaks
            || self.coverage && (hides_blocks || hides_paths))
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            stops_early: false,
            max_steps: None,
            max_memory: 2 << 30,
            merge: Merge::Auto,
            search: Search::Auto,
            ffi: Ffi::Concretize,
            max_len: default_max_len(),
            exit: Exit::Fail,
            clock: Readings::Fixed,
            random: Readings::Fixed,
            checks: Checks::All,
            leaks: Leaks::Report,
            schedules: Schedules::Auto,
            max_preemptions: None,
            max_run_time: None,
            max_allocation: None,
            schedule: None,
            jobs: None,
            shard: None,
            seed: 0,
            max_failures: None,
            disabled: Vec::new(),
            check_solver: false,
            dump_queries: None,
            coverage: false,
            seeds: Vec::new(),
            samples: Vec::new(),
            kept: None,
        }
    }
}
