//! The tuning of the fuzzer. The weights of its edits and schedules are beside their enums.

use std::time::Duration;

// Its share of a core

/// It runs flat out for this much processor time, in which most shallow failures turn up.
pub const SPRINT: Duration = Duration::from_millis(150);

/// It also does until it has had this many times as much as its last discovery took, as a fuzzer
/// that is still reaching new code is likely to reach more.
pub const SPRINT_FACTOR: u32 = 3;

/// If runs take longer than this on average, too few fit into a longer sprint for it to pay.
pub const SLOW_RUN: Duration = Duration::from_millis(2);

/// After the sprint its share grows with time, as a proof becomes less likely. It reaches half of a
/// core at this age, which is most of the default timeout.
pub const HALF_SHARE_AFTER: Duration = Duration::from_secs(7);

/// Its least share, which is what it costs a long proof on a busy machine.
pub const LEAST_SHARE: f64 = 1.0 / 32.0;

/// How long it works between two looks at its share. Each look takes two system calls.
pub const SHIFT: Duration = Duration::from_millis(2);

/// An engine that has not looked for news for this long is stuck in a query. It then has no work to
/// give to other workers, so the fuzzer does not rest, unless its runs are slow.
pub const STALL: Duration = Duration::from_millis(40);

/// The engine reads the count of runs once it has grown by one part in this many. It is only shown.
pub const NEWS_OF_RUNS: u64 = 64;

// Its process

/// How long a run may take at first. Each hang costs this much, and adds a quarter, in case the
/// test is only slow.
pub const FIRST_PATIENCE: Duration = Duration::from_millis(250);

/// After this many failures that a fresh process did not repeat, each input gets a process. That is
/// a hundred times slower, so one accident must not decide it.
pub const MAX_FALSE_ALARMS: usize = 3;

/// The most inputs that are reported for having effects. The engine follows each symbolically, and
/// most differ little.
pub const MAX_EFFECTS: usize = 16;

/// When a process ends with no news, the next waits a millisecond for each so many restarts. Where
/// every input ends the process, the core is better left to the engine.
pub const RESTARTS_PER_BACKOFF_MS: u64 = 8;

/// The longest such wait, which leaves nearly all of the core and still tries seeds promptly.
pub const MAX_BACKOFF_MS: u64 = 50;

// The campaign

/// Shallow bugs are found in less time than it takes to set breakpoints, so this many runs come
/// first.
pub const BLIND_RUNS: u64 = 1000;

/// They stop after this long, as a slow test gains more from guidance.
pub const BLIND_TIME: Duration = Duration::from_millis(5);

/// How many mutants of one input are tried in a row. It gives a drifting copy room to move, and
/// soon gives a new input its turn.
pub const BURST: u32 = 32;

/// About how many bursts a copy drifts for. A fresh one then takes its place, in case it has
/// wandered somewhere barren.
pub const DRIFT_BURSTS: u32 = 16;

/// One in this many passing inputs becomes the random walk's next step. Keeping one means reading
/// its whole trace, which can cost as much as the run.
pub const WALK_PERIOD: u8 = 16;

/// The most inputs that are kept. It bounds memory, and few tests have so many blocks.
pub const MAX_CORPUS: usize = 4096;

/// How many inputs count as the newest. One discovery often brings a few more at once.
pub const NEWEST_PARENTS: usize = 4;

/// The least tried input is sought among this many, which spares a pass over the whole corpus.
pub const TOURNAMENT: usize = 8;

// Observing

/// How many calls deep one input is followed into new code. Each level takes another run.
pub const MAX_NEW_DEPTH: usize = 64;

/// The most new blocks that one run records. The signal handler cannot grow its list, and a run
/// opens only one level of calls, so it seldom comes near.
pub const MAX_HITS: usize = 1 << 14;

/// How many words of a constant are searched for function pointers, in case it is a vtable. It
/// covers the three words of the header and nine methods.
pub const VTABLE_WORDS: u64 = 12;

/// Data counts as a table of characters if this many rows rise, which seldom happens by chance.
pub const MIN_TABLE_ROWS: usize = 8;

/// The most entries of each kind in a dictionary. Adding one compares it with all the others.
pub const DICTIONARY_SIZE: usize = 2048;

/// The longest string in a dictionary. Keywords are shorter, and longer strings are mostly messages.
pub const MAX_TOKEN: usize = 32;

// Mutating

/// One in this many mutants has all its draws changed, to get away from its parent. The rest keep
/// most of what the parent was kept for.
pub const CHANGE_ALL_PERIOD: u32 = 8;

/// No more draws than this are changed then, so that a large array does not slow each run down.
pub const MAX_CHANGED_DRAWS: usize = 256;

/// One in this many mutants also has items rearranged, which disturbs more than changing a value.
pub const REARRANGE_PERIOD: u32 = 4;

/// A new length is at most this far above the least, as each item adds to the time of a run.
pub const MAX_EXTRA_ITEMS: usize = 64;

/// The most bytes that one edit adds to a string. It overflows usual buffers, and keeps runs short.
pub const MAX_GROWTH: usize = 1024;
