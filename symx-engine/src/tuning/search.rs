//! The tuning of one search.

use std::time::Duration;

/// How long a chosen task runs before the strategy chooses again. Most paths end within it.
pub const QUANTUM_STEPS: u64 = 400_000;

/// Leaving a state empties the address cache, so concrete work gets an eighth as many steps as it
/// has had, up to this.
pub const LONGEST_QUANTUM: u64 = 16_000_000;

/// A task also gives way after this many forks, so that one endless loop does not fill the
/// frontier.
pub const QUANTUM_FORKS: u32 = 256;

/// Z3's time for a hard query's first retry. Each further one gets four times as much, so the
/// failed tries cost a third of the last.
pub const FIRST_RETRY: Duration = Duration::from_millis(100);

/// After this many retries a query has been offered days, so time is not what Z3 lacks.
pub const MOST_RETRIES: u32 = 12;

/// Above this many waiting tasks, about a gigabyte, the search goes depth-first.
pub const CROWDED: usize = 200_000;

/// How long a search sleeps while all of its work is with workers, and so how late it may hear of
/// their end.
pub const WORKERS_TURN: Duration = Duration::from_millis(1);

/// How often a merging search starts again with what it has learned, at one hot place each time.
pub const RESTARTS: u32 = 16;

/// How many checks one query may settle. Fewer are not worth the risk of a wasted query, and more
/// make it too hard.
pub const BATCH_SIZES: std::ops::RangeInclusive<usize> = 6..=64;

/// The most depth-first picks in a row, so that the other strategies still get their turns in a
/// long proof.
pub const LONGEST_DIVE: u32 = 96;

/// The strategy's share of the time beside covering the smallest inputs: most of it while new code
/// turns up, as that is where failures are, and afterwards enough to notice more. A search that
/// gains by pruning runs those inputs again in their turn.
pub const SHARE_WHILE_FRESH: f64 = 0.6;
pub const SHARE_WHILE_FRESH_AND_PRUNING: f64 = 0.2;
pub const SHARE_WHILE_STALE: f64 = 0.1;
pub const SHARE_WHILE_PRUNING: f64 = 0.02;

/// Code counts as turning up for this long after it last did, plus a quarter of the time so far.
pub const FRESH_CODE: Duration = Duration::from_millis(5);

/// Added to every cost in a forecast, as smaller ones are noise.
pub const LEAST_COST: Duration = Duration::from_millis(1);

/// A forecast looks back in steps of this part of the size, as neighbouring large sizes differ by little but noise.
pub const FORECAST_STEPS: usize = 6;

/// From one step to the next, the power of an exponential rises by such a factor. Less is noise, and more a jump.
pub const RISING_POWER: std::ops::Range<f64> = 1.15..1.6;

/// The time of a fork is worked out from at least this many. With fewer it is that of something else.
pub const TIMED_FORKS: u64 = 100;

/// Forks that grow by this power of the size, or faster, are steep.
pub const STEEP_POWER: f64 = 4.0;

/// A worker gets half of only the smallest inputs if they are in this many bundles. With fewer it
/// would be done before its fork had paid.
pub const BUNDLES_TO_SHARE: usize = 4;

/// How many terms of a hard query are looked through for its cause, and how many values each factor
/// must have for a product to be blamed. Fewer are enumerated.
pub const TERMS_EXAMINED: usize = 4096;
pub const WIDE_OPERAND: u64 = 1 << 10;

/// The steps for trying a hard side without its condition: about as long as a brief query takes, and
/// growing with the time that Z3 has had.
pub const BYPASS_STEPS: u64 = 200_000;
pub const BYPASS_GROWTH: u64 = 4;

/// After this many have failed in a row at one place, a side there first gets a longer query.
pub const FAILED_BYPASSES: i32 = 2;

/// Under `auto`, a plain search is left alone while it seems to need less than this. Finding out that
/// pruning and merging do not help takes about a quarter as long.
pub const SHORT_SEARCH: Duration = Duration::from_millis(250);

/// With no forecast, it is left unpruned for this long.
pub const UNFORESEEN_SEARCH: Duration = Duration::from_millis(50);

/// Whatever the forecast, it prunes once its forks grow by this power of the size, if the last size is
/// this many times the open one. Unpruned, they would soon make it look hopeless.
pub const FANNING_POWER: f64 = 2.0;
pub const FANNING_ROOM: usize = 4;

/// Beyond this many deferred tasks the newest go first, as each may defer as many again.
pub const MANY_DEFERRED: usize = 4096;
