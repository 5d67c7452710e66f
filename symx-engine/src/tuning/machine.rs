//! The tuning of the machine: its caches, its translator, and how large it lets terms grow.

// Running code

/// A block is translated at this visit, by when interpreting it has cost about as much.
pub const HOT_VISITS: u64 = 24;

/// How many blocks ahead of the interpreter are prefetched, and at most how much of their operations.
/// From 4 to 16 blocks do equally well.
pub const PREFETCHED_BLOCKS: usize = 8;
pub const PREFETCHED_BYTES: usize = 768;

/// The entries of the cache that translated returns and indirect jumps go through, a power of two.
/// A miss leaves translated code, and the whole cache is written when the first block gets hot.
pub const JUMP_TARGETS: usize = 1 << 13;

/// The room for translated code. Untouched pages cost nothing, and a 32-bit jump must span it. Once
/// it is full, further blocks are interpreted.
pub const TRANSLATED_BYTES: usize = 128 << 20;

/// The entries of the cache in front of the map of lifted blocks. It should hold the interpreter's
/// working set, and is cleared at every test's start.
pub const RECENT_BLOCKS: usize = 1 << 15;

/// The entries of the address cache, a power of two of at most 2^16. They reach 4 MiB of guest
/// memory, and only those that are used take memory or time.
pub const TLB_ENTRIES: usize = 1 << 14;

/// With more entries in use than this, a fork empties the address cache, so that the next forks
/// have few to go through.
pub const TLB_KEPT_AT_FORK: usize = 128;

// The heap

/// How many allocations of its size class later a freed block is still known by size and call
/// stacks. A later use is found all the same, with a shorter message. It bounds the memory of a
/// loop that allocates.
pub const REMEMBERED_FREES: u64 = 1024;

/// The frames kept of the call stack that allocated or freed a block: enough to get from the
/// allocator through std's collections to the user's code.
pub const HISTORY_FRAMES: usize = 64;

/// `realloc` copies a block of up to this size as `memcpy` would. A larger one moves by its touched
/// pages, which may be few.
pub const BYTEWISE_MOVE: u64 = 1 << 16;

/// The most touched pages that a copy of known length makes without a break. They take a few
/// milliseconds.
pub const UNBROKEN_COPY_PAGES: usize = 4096;

// Runs of bytes

/// A run that cannot be interrupted may be this long. A page's worth takes up to a microsecond, so
/// it overshoots a timeout by about a second.
pub const MAX_RUN: u64 = 1 << 28;

/// The same for a run that is held as values, which take 16 bytes each.
pub const MAX_VALUES: u64 = 1 << 24;

/// What a page of a run counts as: as many steps as a loop over its words would take.
pub const STEPS_PER_PAGE: u64 = 32;

// Symbolic addresses

/// The most places that one access reads from a table of constants. It covers tables indexed by up
/// to 12 bits, and the lookup is a single term.
pub const MAX_TABLE: u64 = 4096;

/// The most places that one access chooses among otherwise. Each adds an if-then-else, and this
/// many cover any index that is a byte.
pub const MAX_CHOICES: usize = 256;

/// Each place takes about as long as copying this many bytes.
pub const PLACE_COST: u64 = 8;

/// With more touched pages in reach than this, a block is not sparse. Each touched byte may add an
/// if-then-else.
pub const SPARSE_PAGES: usize = 4;

/// The most stores that are kept with a sparse block. Every byte that is read later has a term over
/// all of them.
pub const SPARSE_STORES: usize = 32;

/// Each touched byte of a sparse block takes about as long as copying this many.
pub const SPARSE_BYTE_COST: u64 = 16;

// Symbolic values

/// How much of a float term is searched for its sources. A larger one is fixed as it is, since
/// fixing many sources one by one would fork more.
pub const FLOAT_SOURCE_NODES: usize = 64;

/// A path that has hashed this many different concrete words is better off with a plain key: marked
/// arithmetic makes terms, and is never translated.
pub const MANY_HASHED_WORDS: u32 = 8192;

/// How many blocks are inspected for seeding after a new one: enough for an unoptimized SipHash of
/// a few words.
pub const INSPECTED_BLOCKS: u32 = 256;

/// The values that could become seeds are forgotten when there are this many. A seed is used long
/// before that.
pub const SEED_CANDIDATES: usize = 1 << 16;

// Relevance

/// An access that is further than this from the stack pointer is logged like any other. A backward
/// pass looks up every page between a block's nearer ones.
pub const NEAR_STACK: u64 = 4096;

/// Translated code has room for at least this many words of records, and leaves once they are used.
pub const LOG_ROOM: usize = 2048;

/// A trace with a longer read, write or copy is of no use, as each page would get a mask.
pub const TRACED_RUN: u64 = 1 << 16;

/// Two states are not taken to be alike if that needs more terms than this to be paired up.
pub const RENAMED_TERMS: usize = 2048;

// Undefined behaviour

/// The most bytes of one variable or frame that are marked as unwritten at each call. Each page of
/// them is the state's own from then on.
pub const UNWRITTEN_BYTES: u64 = 1 << 16;

/// A longer text is not checked for UTF-8, as a type that wraps it may make its `str` at every use.
pub const CHECKED_TEXT: u64 = 4096;

/// A text whose start or length is symbolic is checked with no fork if it lies within this many bytes.
pub const TEXT_WINDOW: u64 = 256;

/// A block of code that needs more alignment than was asked for gives a lead at each power of two of
/// its visits, up to this many. Its first inputs may be the ones that it treats with care.
pub const LUCKY_VISITS: u32 = 16;

/// The pages that may be searched for the sake of a note on leaks, before any step has been taken.
/// They take about a millisecond.
pub const LEAK_SEARCH_ALLOWANCE: u64 = 2048;

/// One more page may be searched for this many steps, which keeps it to a few percent of the time.
pub const STEPS_PER_SEARCHED_PAGE: u64 = 4096;

/// While a cycle is looked for, this many slots of each class are used again. A turn of a loop seldom
/// has more blocks of one size at once.
pub const REUSED_SLOTS: usize = 64;

/// A hashed word is compared with this many earlier ones in turn, which leaves plain equations on the path.
pub const KEYS_ASKED_SINGLY: usize = 12;

/// How many calls of one predicate keep their results, which is enough for each byte of a long input.
pub const REMEMBERED_CALLS: usize = 4096;

/// Translated code beyond this many bytes goes on huge pages. Clearing one costs a small test too much.
pub const SMALL_TRANSLATION: usize = 256 << 10;
