//! The tuning of the models: how much they do at once, and where they give up.
//!
//! Limits of Linux and glibc are facts, and stand beside their models. So do the thresholds that an
//! assumption's text names, and what the guest can see, such as the clock's rate.

// Long calls, which are made in parts so that a budget can end them

/// The most bytes in one part. They take about a millisecond.
pub const PART: u64 = 1 << 18;

/// The most pairs of symbolic bytes that one part of `memcmp` compares. Between parts the path
/// forks, so it is more than usual inputs have.
pub const COMPARED_SYMBOLS: usize = 1 << 12;

/// How many symbolic bytes one part of a search passes. The question whether any of them ends it
/// grows with this number.
pub const SEARCHED_SYMBOLS: u64 = 32;

/// A search that has to be made in one call starts again after each question, so its time is the square
/// of its length. A longer one runs as it is written.
pub const LONGEST_SLICE: u64 = 128;

/// Making the terms for one symbolic byte takes about as long as copying this many plain ones.
pub const SYMBOLIC_COST: u64 = 256;

/// The longest string for a function that cannot work in parts, and so overshoots a timeout by the
/// time that this takes.
pub const LONGEST_STRING: u64 = 1 << 26;

/// Bytes go between files and memory this many at a time, as each may then be a value of 16 bytes.
pub const TRANSFER_BATCH: u64 = 1 << 16;

// Sizes

/// A copy from a symbolic address is a lookup for each byte up to this length, that of a table's
/// entry. A longer one forks on the address.
pub const MAX_INDEXED_COPY: u64 = 16;

/// Larger files are not read, as the engine keeps their contents in memory.
pub const MAX_FILE: u64 = 1 << 28;

/// The longest mapping of a file. It is filled at once, from values of 16 bytes each.
pub const MAX_MAPPED: u64 = 16 << 20;

/// The most random bytes in one call. More would take the engine too much memory.
pub const MAX_RANDOM_BYTES: u64 = 1 << 25;

/// A symbolic size that can be larger than this stays symbolic. Rounding up is meant for an
/// interpreter's small objects.
pub const MAX_ROUNDED: u64 = 64 << 10;

// Inputs

/// How many items of a path's log are shared as one piece. A fork that draws again copies at most
/// this many.
pub const LOG_CHUNK: usize = 256;

/// An input of more symbols is minimized by concrete runs alone. Each wish is a query that may span
/// all symbols, which takes quadratic time.
pub const MOST_WISHES: u32 = 1024;

/// How many different `max_len`s are stated for one type, where the test computes them. More would
/// drown the result line.
pub const MOST_LENGTHS: usize = 4;

// Interpreters

/// An opcode is a branch if one in this many of its instructions has a second successor. Any
/// instruction can raise an error, so a rarer one does not count.
pub const RARE_SUCCESSOR: u32 = 10;

/// Longer bytes are left to std's own check for UTF-8, as they are mostly numbers.
pub const KNOWN_TEXT: u64 = 4096;

/// The most bytes whose validity becomes one formula, as every later question about one then involves all.
pub const UTF8_FORMULA: u64 = 64;

/// The longest symbolic needle that is tried at each position in turn, which is quadratic.
pub const NAIVE_NEEDLE: u64 = 256;

/// So many collections among the recent draws are more than a test has parameters.
pub const MANY_COLLECTIONS: usize = 4;
pub const RECENT_DRAWS: usize = 64;
