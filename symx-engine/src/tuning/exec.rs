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

/// From this age on, a search that cannot finish may hold one part in this many of the limit.
pub const LONG_RUN: Duration = Duration::from_secs(60);
pub const HOPELESS_MEMORY_SHARE: u64 = 4;

/// A process that is smaller than this does not ask how much memory the system has left, which
/// spares most tests several more files.
pub const SMALL_PROCESS: u64 = 64 << 20;

/// What is left to the system, as a process grows between two measurements.
pub const MEMORY_RESERVE: u64 = 96 << 20;

// After a first failure

/// How long the search goes on after the latest failure, counted in instructions: enough for a
/// small test to end, and a few milliseconds for a large one.
pub const WIND_DOWN_WORK: u64 = 150_000;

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

/// A cheap query is charged to its line if it takes this long. Finding the line costs a few percent of that.
pub const NOTABLE_QUERY: Duration = Duration::from_micros(30);

// Pruning

/// Tracing starts only with this many steps in hand, and a search begins with twice as many. That
/// is some hundredths of a second's worth, in which the first small inputs show whether states recur.
pub const FREE_TRACING: f64 = 5e5;

/// Each step that is not traced pays for this much tracing, which takes several times as long.
pub const TRACING_SHARE: f64 = 0.04;

/// And each step that pruning saves pays for this much. A subtree that was itself pruned counts in
/// full, so a search that gains keeps ahead.
pub const TRACING_PAYBACK: f64 = 0.3;

/// Pruning that saves this many times what it traces is worth more than a second core.
pub const CLEAR_GAIN: u64 = 16;

/// With this gain, what runs out of turn is done again in its turn.
pub const ORDERLY_GAIN: u64 = 3;

/// A run that goes on for longer than this without a fork is better off translated.
pub const LONGEST_TRACE: u64 = 2_000_000;

/// A return becomes a node only this many steps after the last one, which cost about as much as it.
pub const RETURN_SPACING: u64 = 300;

/// A place rests for a while once its look-ups have missed this often, beyond so many for each hit.
pub const MISSES_BEFORE_REST: u32 = 64;
pub const MISSES_PER_HIT: u32 = 8;
pub const RESTING_VISITS: u32 = 512;

/// How many known futures a state is compared with, of those that no byte tells from it.
pub const LISTED_FUTURES: usize = 8;

/// The table starts again at this many, which is some hundreds of megabytes.
pub const KEPT_FUTURES: usize = 60_000;

/// A trial starts once a state has just missed this many futures. With fewer, no more may come.
pub const MISSES_BEFORE_TRIAL: usize = 2;

/// A trial gets this many steps, and this many times those of the future that it widens.
pub const LEAST_TRIAL: u64 = 300_000;
pub const TRIAL_GROWTH: u64 = 16;

/// One of its tasks may go without a fork for this many steps more than twice what any real one has.
pub const LEAST_TRIAL_RUN: u64 = 30_000;

/// Trials are given up once they are this far behind a pace of this long for each step. That is about
/// ten times what a traced step takes with its queries.
pub const TRIAL_DELAY: Duration = Duration::from_millis(200);
pub const SLOW_TRIAL_STEP: Duration = Duration::from_micros(4);

/// Until pruning has saved this many steps, their pace is this, and they may fall behind it only by
/// this part of the test's age, or by a few of the system's time slices if that is more.
pub const STEPS_WORTH_A_DELAY: u64 = 50_000_000;
pub const SLOW_UNPAID_STEP: Duration = Duration::from_micros(1);
pub const UNPAID_DELAY_SHARE: u32 = 16;
pub const LEAST_TRIAL_DELAY: Duration = Duration::from_millis(20);

/// Until then, too, none starts while they have had more than this part of it, or those time slices.
pub const UNPAID_SHARE: u32 = 10;

/// This trial at a place is a bold one, and so is each later one whose number is a power of two.
pub const TRIALS_BEFORE_BOLD: u32 = 2;

/// Bold trials may waste this many times the steps of all others.
pub const BOLD_GROWTH: u64 = 2;

/// A bold trial also gets this part of all that has been traced, as it stands for a whole size of input.
pub const BOLD_SHARE: u64 = 4;

/// How many trials may be open within each other, which bounds what one failure throws away.
pub const NESTED_TRIALS: usize = 64;

/// No more are made once this many more have failed than have passed lately.
pub const FAILED_TRIALS: u32 = 12;

/// A number is made loose once it alone has told futures apart this often.
pub const LOOSE_AFTER: u32 = 8;

/// Such a trial may take this part of the steps traced so far, which is what it could waste.
pub const LOOSE_SHARE: u64 = 8;

/// A number rests once its trials have taken this many more steps than they have earned, or when one fails.
pub const LOOSE_CREDIT: u64 = 300_000;

/// What each use of a loose future earns, and what each trial costs besides its steps. So one that is of
/// use only to the state that started it is a loss.
pub const LOOSE_USE_WORTH: u64 = 6000;
pub const LOOSE_TRIAL_COST: u64 = 6500;

/// A number that rests is tried again when this many times as much has been traced.
pub const LOOSE_RETRY: u64 = 4;

// Endless loops

/// A run of one input looks for a cycle after this many steps, and then each time that it has taken
/// four times as many. Most runs end sooner.
pub const FIRST_CYCLE_CHECK: u64 = 1 << 18;

/// It looks for one in this many of its steps, each of which costs about ten, and at least for a
/// window that holds a turn of most loops in unoptimized code.
pub const CYCLE_SHARE: u64 = 128;
pub const LEAST_CYCLE_WINDOW: u64 = 1 << 13;

/// A path of a search is looked at once it is this long, and each time that it has doubled. Its
/// window is smaller, as every proof pays for it.
pub const LONG_PATH: u64 = 1 << 21;
pub const PATH_CYCLE_SHARE: u64 = 1024;

/// A generous guess at the mean time of an instruction. It only chooses the paths that are timed.
pub const SLOWEST_STEP_NS: u64 = 5;

/// When one input is followed narrowly, each block's address is left symbolic this many times.
pub const OPEN_ACCESSES: u8 = 1;
