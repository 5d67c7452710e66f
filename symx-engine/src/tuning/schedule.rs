//! Exploring thread schedules. Those of these that define fairness are stated in docs/threads.md.

/// The work that `schedules = "auto"` gets, in watched instructions. It takes about a second.
pub const ALLOWANCE: u64 = 24_000_000;
/// What other work costs in those: a synchronizing operation with its copy of the state, a query, one
/// that goes to Z3, and recording an access to one word.
pub const EVENT_COST: u64 = 200;
pub const QUERY_COST: u64 = 100;
pub const Z3_COST: u64 = 100_000;
pub const WORD_COST: u64 = 4;
/// How many times cheaper an instruction is while one thread is alone, as nothing is watched.
pub const ALONE_DISCOUNT: u64 = 4;
/// On a slow machine the allowance ends at the timeout, or after this long if that is later. The
/// harness's watchdog would end it soon after.
pub const LONGEST_ALLOWANCE: std::time::Duration = std::time::Duration::from_secs(4);
/// The instructions between looks at the budget.
pub const QUANTUM: u64 = 1 << 15;

/// Sets of threads are the bits of a word.
pub const MOST_THREADS: usize = 64;
/// The operations in one run. Each is compared with those before it.
pub const MOST_EVENTS: usize = 20_000;
/// The longest access whose every word is recorded.
pub const LONGEST_ACCESS: u64 = 1 << 20;

/// A thread makes way after this many instructions with no operation, or this many operations in a row.
pub const SLICE: u64 = 1 << 18;
pub const LONGEST_TURN: u32 = 500;
/// The nanoseconds that pass at a yield, and in a slice.
pub const YIELD_TIME: u64 = 100_000;
pub const SLICE_TIME: u64 = 1_000_000;
/// A place at which a thread reads the same store this often in a row is a spin loop. Back-off loops
/// go round about ten times, and loops that collect readings seldom more than three.
pub const SPIN_TURNS: u32 = 4;
/// A spin loop that goes round this often never gives up. std's locks give up after 100 turns.
pub const ENDLESS_TURNS: u32 = 256;
/// How often spinning threads may be made to go on with nothing changed, before the run is given up.
pub const MOST_IDLE_TURNS: u32 = 1000;
/// A loop that writes and yields waits for a change from the first of these turns on, and from the
/// second until no other thread can run.
pub const YIELDS_BEFORE_WAITING: u32 = 2;
pub const YIELDS_BEFORE_RESTING: u32 = 6;
/// How many of the locations that a thread has used can end its wait.
pub const WATCHED_LOCATIONS: usize = 16;
/// How many stores to one location a load can choose from.
pub const STORES_KEPT: usize = 8;
/// The operations that other threads get once the test has returned.
pub const EVENTS_AFTER_THE_END: usize = 2000;

/// The most changes of priority in a random schedule. Most known bugs need one or two.
pub const PRIORITY_CHANGES: usize = 3;
/// A random schedule takes a stale read or a spurious event at one chance in this many.
pub const DEVIATION_ODDS: u32 = 6;
/// The most lines in the story of a failure.
pub const STORY_LINES: usize = 30;
