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

/// Shallow bugs are found in less time than it takes to copy the code, so this many runs come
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

/// After one in this many turns a stuck input is joined with others, which takes about as long as
/// three bursts. Once it has been joined with them all, it waits this many more.
pub const GRAFT_PERIOD: usize = 16;

/// One in this many passing inputs becomes the random walk's next step. Keeping one means reading
/// its whole trace, which can cost as much as the run.
pub const WALK_PERIOD: u8 = 16;

/// Beyond this much memory, an input is kept only for a new edge or in place of a larger one.
pub const MAX_CORPUS_BYTES: usize = 64 << 20;

/// How many given inputs are mutated whatever they showed. The engine's have passed conditions that
/// leave no mark on any edge.
pub const MAX_SEEDS: usize = 64;

/// How many features count as the newest. One discovery often brings several at once.
pub const NEWEST_FEATURES: usize = 16;

/// A rare feature is the rarest among this many, which spares a pass over them all.
pub const TOURNAMENT: usize = 8;

/// Edges are weighed again after this many turns, as if this many more runs had taken each.
pub const WEIGHING_PERIOD: u32 = 16;
pub const WARM: f64 = 200.0;

/// An edge whose branch has never gone the other way weighs this many times as much.
pub const OPEN_EDGE: f64 = 8.0;

/// The edge that was found last weighs this many times more than the first ones.
pub const LATE_EDGE: f64 = 3.0;

/// Time spent on an edge counts once more for each so many edges in its function.
pub const CROWD: u32 = 64;

/// A test that has taken fewer edges than this spends more time on the walk and on drifting.
pub const SMALL_PROGRAM: usize = 400;

/// How often the store is rid of the inputs that smaller ones have replaced.
pub const STORE_PERIOD: Duration = Duration::from_millis(500);

/// The most bytes of inputs that outlive a process, and so the most in a test's file of them.
pub const MAX_STORED: usize = 8 << 20;

/// The room for news and for seeds, which is some seconds' worth while the other side is busy.
pub const QUEUE_SIZE: usize = 2 << 20;

// Slow runs

/// A run is cut off once it has had this long, and this many times as long as runs mostly take.
pub const LEAST_PATIENCE: Duration = Duration::from_millis(4);
pub const SLOW_FACTOR: u32 = 100;

/// The most slow inputs that the engine hears of, and the most greedy ones.
pub const MAX_SUSPECTS: usize = 256;

/// A process makes way for a fresh one when it has grown by this much. Runs that are cut off lose
/// their memory, and some tests leak.
pub const MAX_LEAK: u64 = 192 << 20;

/// How often it looks, which takes three system calls.
pub const MEMORY_PERIOD: Duration = Duration::from_millis(100);

// Studies

/// An input that took a new edge is studied within half of the time. Any other waits until mutants
/// have had this many times as long as studies.
pub const IDLE_STUDY_SHARE: u32 = 3;

/// The most cells in one study, and how many of them are the input's first, where headers are.
pub const MAX_CELLS: usize = 256;
pub const STUDIED_HEAD: usize = 64;

/// The longest that measuring may take, and that trying the fixes may.
pub const STUDY_TIME: Duration = Duration::from_millis(100);

/// An operand that this many separate fields move is taken for a digest.
pub const DIGESTED_CELLS: usize = 4;

/// How many zeros a study tries at the end of bytes.
pub const PADDINGS: [usize; 4] = [4, 16, 64, 256];

/// The most places at which a string that was compared is replaced.
pub const MAX_PLACES: usize = 8;

/// How many of the less promising fixes are tried at once, besides two for each byte, and how many
/// fixes are kept for mutants.
pub const TRIED_FIXES: usize = 32;
pub const KEPT_FIXES: usize = 64;

/// Closeness is rewarded at a branch that this many studies have failed to turn, and that a run
/// meets at most this often. There is room for this many of them.
pub const STUBBORN: u8 = 2;
pub const WATCHED_RUNS: usize = 16;
pub const MAX_APPROACHES: usize = 256;

/// The most comparisons that are watched as checksums, each of which slows every run a little.
pub const MAX_CHECKSUMS: usize = 16;

/// The most checksums that are repaired in one input, one run each.
pub const MAX_REPAIRS: usize = 6;

/// Where fewer than one in this many repairs work, only one in this many is tried.
pub const DOUBTED_REPAIRS: u32 = 16;

/// How many places are remembered for each checksum.
pub const REMEMBERED_PLACES: usize = 8;

// Observing

/// The room for copies, as a multiple of the binary's code. Most of that is never copied.
pub const CODE_GROWTH: u64 = 6;

/// The most edges that are counted, and the most comparisons that are logged.
pub const MAX_EDGES: usize = 1 << 20;
pub const MAX_SITES: usize = 1 << 20;

/// The most runs of comparisons in one log, and the most pairs of strings.
pub const MAX_COMPARISONS: usize = 1 << 15;
pub const MAX_PAIRS: usize = 256;

/// The most cases of a jump table that are solved for, which is one for each byte.
pub const MAX_CASES: usize = 256;

/// How many instructions are searched for a use of the flags, or for a panic.
pub const LOOKAHEAD: usize = 24;

/// How many instructions of a new block are searched for constants.
pub const HINTED_INSTRUCTIONS: usize = 96;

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

/// One in this many mutants has items rearranged.
pub const REARRANGE_PERIOD: u32 = 2;

/// The most items that one edit inserts.
pub const MAX_NEW_ITEMS: usize = 8;

/// One in this many mutants starts with a fix from its parent's study.
pub const FIX_PERIOD: u32 = 5;

/// A new length is at most this far above the least, as each item adds to the time of a run.
pub const MAX_EXTRA_ITEMS: usize = 64;

/// The most bytes that one edit adds to a string. It overflows usual buffers, and keeps runs short.
pub const MAX_GROWTH: usize = 1024;
