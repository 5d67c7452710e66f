//! The tuning of native runs, and of minimizing with them.

use std::time::Duration;

// One run

/// How long a run may take before it counts as hung. The processor is far faster than the machine,
/// so a path that a search could finish takes much less, even when the cores are busy.
pub const RUN_LIMIT: Duration = Duration::from_secs(5);

/// How often a server checks a run's time and memory. A run can touch only some tens of megabytes
/// in between, and a short one ends before the first check.
pub const WATCH_PERIOD: Duration = Duration::from_millis(4);

/// Any run may hold this much memory, which the snapshot's own pages need.
pub const LEAST_RUN_MEMORY: u64 = 16 << 20;

/// How much of the start of a run's output is kept, and how much of its end. Up to three times as
/// much waits to be trimmed, and has to fit into the 128 KiB that are shared for it.
pub const KEPT_OUTPUT: usize = 32 << 10;

/// The longest message of a failure, in bytes. It and a second record fit into the 128 KiB that are
/// shared for them.
pub const MAX_MESSAGE: usize = 60 << 10;

/// The stack of the handler of crashes. The unwinder runs on it, and untouched pages cost nothing.
pub const HANDLER_STACK: usize = 256 << 10;

/// The most frames of a backtrace. It leaves room for the test's after those of panicking, and cuts
/// endless recursion short.
pub const MAX_FRAMES: usize = 96;

// Boundary inputs

/// How many times an input is drawn again. Each round reveals the draws of one more level of
/// collections or variants, and a recursive type would never end.
pub const BOUNDARY_ROUNDS: usize = 4;

/// How long each of those runs may take. Only the draws matter, and they come first.
pub const BOUNDARY_PATIENCE: Duration = Duration::from_secs(1);

/// The greatest length that is tried. It overflows a byte, and is still quick to follow.
pub const BOUNDARY_LEN: usize = 256;

// Minimizing

/// The most inputs that are tried in one process. Each takes microseconds, and a number needs about
/// a hundred, so this is enough for far more values than a person would read.
pub const QUICK_ATTEMPTS: usize = 20_000;

/// The most that are tried with a process each, which at a millisecond a fork is over a second.
pub const SLOW_ATTEMPTS: usize = 1_500;

/// How long trying inputs in one process may go on, while someone waits for the failure.
pub const QUICK_TIME: Duration = Duration::from_secs(1);

/// The same for a huge input, whose other runs take long as well.
pub const HUGE_TIME: Duration = Duration::from_millis(400);

/// An input is huge above this many draws and bytes, which is about one for each quick attempt.
pub const HUGE_INPUT: usize = 1 << 14;

/// More draws or bytes than this would use up the attempts if they were simplified one by one.
pub const LONG_INPUT: usize = 256;

/// How long one attempt may run. An edit can make a test loop, and that must not take all the time.
pub const ATTEMPT_PATIENCE: Duration = Duration::from_millis(500);

/// How long a run that only shows an input's structure may take. Drawing is quick, and what follows
/// it may be a deadlock.
pub const DRAWING_PATIENCE: Duration = Duration::from_millis(20);
