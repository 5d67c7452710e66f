//! The tuning of running one task.

use std::time::Duration;

// Running

/// How many instructions run between two looks at the budget. Bulk operations are counted as
/// instructions too, and this many of them can take some tens of megabytes.
pub const BUDGET_PERIOD: u64 = 1 << 21;

/// How many instructions of a set-up run between two looks at the budget: about 10 ms of concrete
/// code.
pub const SET_UP_QUANTUM: u64 = 1 << 22;

/// The time that a concrete run may take beyond the test's own, as a failure is worth waiting for.
pub const REPLAY_GRACE: Duration = Duration::from_secs(2);

/// How many instructions of a concrete run lie between two looks at the clock, for the same reason.
pub const REPLAY_QUANTUM: u64 = 1 << 22;

/// A term with at most this many values forks on all of them at once, which suits lengths and jump
/// tables. A wider one is split by range, so that it does not fill the frontier.
pub const FORKED_AT_ONCE: usize = 64;

/// How many calls name the place of a fork. Deeper ones say little more, and recursion would make
/// hashing slow.
pub const CONTEXT_FRAMES: usize = 32;

/// Forks below this depth join the group that they happen in, which keeps dropping one shallow.
pub const DEEPEST_GROUP: u32 = 512;

/// Loops in which more sides than this are taken are not counted. Every task carries this many
/// entries.
pub const REMEMBERED_SIDES: usize = 12;

// Memory

/// How often the process's size is read. Each reading opens a file in `/proc`.
pub const MEMORY_PERIOD: Duration = Duration::from_millis(20);

/// A process that is smaller than this does not ask how much memory the system has left, which
/// spares most tests several more files.
pub const SMALL_PROCESS: u64 = 64 << 20;

/// What is left to the system, as a process grows between two measurements.
pub const MEMORY_RESERVE: u64 = 96 << 20;

// After a first failure

/// How long the search goes on after the latest failure, counted in instructions: enough for a
/// small test to end, and a few milliseconds for a large one.
pub const WIND_DOWN_WORK: u64 = 400_000;

/// The clock is only a backstop, so that a busy machine reports the same failures.
pub const WIND_DOWN_TIME: Duration = Duration::from_millis(100);

// What is recorded

/// How many call stacks are kept for one kind and detail of reason. More would not be read.
pub const STACKS_PER_REASON: usize = 8;

/// How many call stacks have their costs kept, which bounds the memory of a long search.
pub const COSTED_STACKS: usize = 20_000;

/// How many of the costliest are given a source line, as each look-up reads debug information.
pub const LOCATED_STACKS: usize = 300;

/// How many inputs are kept for the spot check. Most proofs are too quick to pay for more native
/// runs.
pub const SAMPLED_PATHS: usize = 4;

// Leads

/// A block is tried when so many paths have passed it by. A short search never gets that far.
pub const BLOCKED_PATHS: [u32; 4] = [3, 24, 200, 1600];

/// The counts of questions about a hash at which the path that asked is looked into. A look is
/// costly, so they thin out.
pub const HASH_QUESTIONS: [u32; 4] = [4, 32, 256, 2048];

/// How many nodes of a term are searched for mixing. A hash mixes in its last few operations.
pub const MIXING_NODES: usize = 64;

// Coverage

/// How many witnesses are tried for a goal as it is met. Each is a native run, and all may fail for
/// the same assumption further on.
pub const EARLY_TRIES: u8 = 3;

/// How many are tried in all. Those from the ends of paths nearly always pass.
pub const ALL_TRIES: u8 = 12;

/// How many steps are noted for the picture. Most turn out to have led only one way.
pub const NOTED_STEPS: usize = 20_000;

/// How many are drawn, which is as many as can be read on a page.
pub const KEPT_STEPS: usize = 200;

/// The user's line is nearly always among this many calls.
pub const STEP_FRAMES: usize = 24;
