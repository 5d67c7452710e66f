//! The tuning of reading the guest's memory and symbols.

/// The most stack that a test is offered when the system sets no limit. Endless recursion has to
/// end in an overflow, and this is over a hundred times the usual limit.
pub const MAX_STACK: u64 = 1 << 30;

/// Names are marked as likely matches in runs of this many bytes. Most mangled names are longer, so
/// a mark seldom takes in a neighbour, and the marks are far smaller than the names.
pub const NAME_GRANULE: usize = 32;

/// The width of the hash of four bytes of a needle. Start-up has a few hundred such pieces, so
/// nearly every place in the names meets an empty chain, in a table of 64 KiB.
pub const NEEDLE_HASH_BITS: u32 = 14;

/// The most scalars of one value whose validity is checked. Each costs a load at every read of it.
pub const CHECKED_FIELDS: usize = 16;

/// Through how many slots and sums a value is followed. Unoptimized code has a slot for each step of
/// an expression, and few pointer expressions have more steps.
pub const VALUE_DEPTH: usize = 6;

/// A unit is read no further once this many more of its variables move than twice those that stay.
/// Optimized units are large, and an unoptimized one has only a few such variables.
pub const SURELY_OPTIMIZED: usize = 200;

/// How many entries of `.debug_aranges` share one range, by which a lookup skips them all.
pub const LISTED_TOGETHER: usize = 64;

/// Entries that lie further apart than this do not, as most lookups would fall between them.
pub const LISTED_GAP: u64 = 1 << 18;
