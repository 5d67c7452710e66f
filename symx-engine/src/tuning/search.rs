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
