//! The tuning of merging.

use std::time::Duration;

// Running in step

/// How long a bundle runs before the strategy chooses again. It is short, as the race between
/// searches is decided in milliseconds.
pub const QUANTUM: Duration = Duration::from_millis(1);

/// The same in instructions, for a task that runs on without forking.
pub const QUANTUM_STEPS: u64 = 400_000;

/// Under dynamic merging, how many turns a fork's sides get to meet by themselves. More would make
/// it static merging.
pub const DYNAMIC_TURNS: u32 = 200;

/// The most states that run in step. Each arrival is compared with all that wait at its point.
pub const WIDTH: usize = 4000;

/// The same beside a plain search, which is the better bet when so many states stay apart.
pub const RACING_WIDTH: usize = 400;

/// The same when memory is short, so that paths end and free theirs.
pub const NARROWEST: usize = 8;

/// Watched code runs a block at a time, so a watch ends when it has seen nothing for this many.
pub const WATCHED_BLOCKS: u32 = 3000;

/// How many fingerprints a task remembers, and for how many quanta in a row it may be run ahead. It
/// bounds how far the strategy is overruled.
pub const HISTORY: usize = 32;

/// The index of fingerprints is started afresh at this size, as it holds on to the tickets of tasks
/// that have run.
pub const MOST_FINGERPRINTS: usize = 1 << 18;

// Comparing and splitting

/// States that differ in more places than this have little to share.
pub const MOST_DIFFERENCES: usize = 1024;

/// Addresses further than this from the stack pointer are not looked up in a frame, and so count as
/// live. It keeps the heap from being searched for.
pub const STACK_REACH: u64 = 1 << 20;

/// A value that depends on more guards than this stays a term, as each doubles the states.
pub const SPLIT_BITS: usize = 3;

/// So does one with more nodes than this, as the look is made at every symbolic address.
pub const SPLIT_NODES: usize = 48;

/// How much of a term is searched for guards that are too many to split on. The latest merges are
/// near its top.
pub const SEARCHED_NODES: usize = 600;

/// A length or a jump target forks on each of its values, which is worse than this many addresses.
pub const WEIGHT_OF_A_NUMBER: u32 = 4;

/// A branch that needs Z3 is worse than one address, and not as bad as a fork on every value.
pub const WEIGHT_OF_A_QUERY: u32 = 2;

// Formulas

/// The most instructions that one attempt at a formula may take. They are lost if it fails.
pub const FORMULA_STEPS: u64 = 4000;

/// The most branches in a formula, as no query is made to leave out those that cannot be taken.
pub const FORMULA_BRANCHES: u32 = 96;

/// A function is summarized once this many symbolic branches have been met in it or just below it.
/// One that is called once or twice would not repay it.
pub const BRANCHES_BEFORE_SUMMARY: u32 = 8;

/// A search that prunes tries to make a predicate of a function once it has forked this often at one
/// place there, if it has at most this many bytes of code. Analysing a longer one would seldom pay.
pub const FORKS_BEFORE_PREDICATE: u32 = 12;
pub const LONGEST_PREDICATE: u64 = 1024;

/// How many enclosing calls a branch counts for. Unoptimized code hides a test behind a few small
/// calls.
pub const CALLERS_COUNTED: usize = 3;

/// A summary is made in this much of the far end of the stack, which a function of so few
/// instructions does not outgrow.
pub const SUMMARY_STACK: u64 = 1 << 14;

// Estimates

/// With this many states apart at one point, merging costs less than was estimated.
#[cfg(feature = "qce")]
pub const DOUBTS_ESTIMATE: usize = 12;

/// The same for what was learned, which is better evidence and so takes more to overturn.
#[cfg(feature = "qce")]
pub const DOUBTS_LESSON: usize = 150;

/// How many branches on a guard make its merge a mistake. A few are normal, as in a final
/// assertion.
#[cfg(feature = "qce")]
pub const TOLERATED_BRANCHES: u32 = 16;

/// How many symbolic addresses make a buried merge a mistake. One look-up in a table is harmless,
/// and a cursor makes many.
#[cfg(feature = "qce")]
pub const TOLERATED_ADDRESSES: u32 = 3;

/// A word that has caused more splits than this is hot at every point, so that it is not learned
/// anew at each.
#[cfg(feature = "qce")]
pub const TOLERATED_SPLITS: u32 = 2;

/// A cursor is this close to the addresses that are made from it, and moves in no larger steps.
#[cfg(feature = "qce")]
pub const NEARBY: u64 = 256;

/// How many guards are remembered, which bounds the memory of a long search.
#[cfg(feature = "qce")]
pub const GUARDS: usize = 1 << 15;

/// How many places are remembered for each. Unoptimized code holds many copies of one value.
#[cfg(feature = "qce")]
pub const SUSPECTS_PER_GUARD: usize = 48;
