//! The solver's limits and budgets, each with the reason for its size.
//!
//! None bears on whether an answer is right. They trade time and memory against leaving a query
//! unknown. *Work* is counted in visits to a step of a problem, unless another unit is given.

use std::time::Duration;

/// Work that grows with a problem, but only so far that a long one stays quick to give up on.
pub struct Allowance {
    base: usize,
    per_step: usize,
    most_steps: usize,
}

impl Allowance {
    pub fn for_steps(&self, steps: usize) -> usize {
        self.base + self.per_step * steps.min(self.most_steps)
    }
}

// Rewriting

/// Rules call constructors, which apply rules. This bounds the stack that one call from outside
/// takes.
pub const MAX_REWRITE_NESTING: u32 = 40;

/// And this its time, whatever the shape of its operands.
pub const MAX_REWRITE_ATTEMPTS: u32 = 600;

/// How many choices deep a whole number is looked for in a float. A saturating cast makes two.
pub const WHOLE_FLOAT_DEPTH: u32 = 3;

/// How many operations deep a reciprocal is looked for: its product, shifts, extensions and
/// correction.
pub const RECIPROCAL_DEPTH: u32 = 6;

/// Every new sum is searched for like terms, so its parts must fit a small array on the stack.
pub const MAX_CANCELLED_PARTS: usize = 5;

/// How many parts are opened meanwhile, which covers a product that is spread over shifts and `lea`s.
pub const MAX_CANCELLING_STEPS: usize = 10;

/// The largest term for which every case is tried, as each case builds it again.
pub const MAX_CASE_SIZE: u8 = 12;

/// The most conditions in it. Each doubles the cases.
pub const MAX_CASE_CONDITIONS: usize = 3;

/// The longest table that absorbs an operation on its values, as each operation copies it.
pub const MAX_MAPPED_TABLE: usize = 1024;

/// The most operations between two lookups that become one, as they are evaluated for each entry.
pub const MAX_LOOKUP_CHAIN: u32 = 5;

/// Up to this many changes, shifting a model's other values along is quicker than sorting them again.
pub const FEW_MODEL_CHANGES: usize = 64;

/// How many results of rewriting are remembered. Most paths repeat the terms of the one before.
pub const REMEMBERED_REWRITES: usize = 1 << 13;

// Paths

/// The most tables kept between queries, and the most that one query may add. That is up to 32 MiB
/// each.
pub const MAX_BYTE_TABLES: usize = 16_384;

/// A set with more runs is written as one lookup, which is then smaller than a comparison for each.
pub const MAX_COMPARED_RUNS: usize = 3;

/// The most comparisons on a path that are searched for a chain. That is a sort of some 25 items.
pub const MAX_ORDERED: usize = 96;

/// How often a search among sums may come to a term by a wider gap than before. It is quadratic in this.
pub const MAX_REACHED: usize = 128;

/// The longest table for which a test of an entry becomes one of the index, as each test scans it.
pub const MAX_INVERTED_TABLE: usize = 256;

/// The most runs of indexes that this may give. More would cost more comparisons than the lookup did.
pub const MAX_INVERTED_RUNS: usize = 8;

/// A condition stays whole if its parts are together taller than this. Each part lists its variables,
/// which for tests of every partial sum of a long list would take quadratic time and memory.
pub const MAX_TOTAL_HEIGHT: u64 = 1 << 21;

/// Each round of growing a slice scans the path. After this many, an index is cheaper.
pub const MAX_SLICE_SCANS: usize = 16;

/// The sets of values of choices are dropped at this many, to bound their memory. They can be worked
/// out again.
pub const MAX_GUARDED_CHOICES: usize = 1 << 16;

/// Each link of a chain of choices keeps its own set, so longer ones would take quadratic memory.
pub const MAX_GUARDED_RUNS: usize = 256;

/// How many tests of one byte, or disjunctions of one guard, are remembered. A merge nearly always
/// undoes a recent branch, and the list is scanned.
pub const GUARDS_PER_KEY: usize = 8;

/// The most bytes or guards for which they are, to bound their memory. Losing them only makes terms
/// larger.
pub const MAX_GUARD_KEYS: usize = 1 << 16;

/// The tallest relation in a disjunction that is checked for being needless. A taller one seldom is,
/// and is costly to ask about.
pub const MAX_NEEDLESS_HEIGHT: u32 = 5;

// Queries and their limits

/// A pass over a problem looks at the limits once in this many steps, which take some milliseconds. A
/// shorter problem so never has its cheap answer depend on the clock.
pub const LONG_PASS: usize = 8192;

/// A query may take this much however low `max_memory` is, as Z3 needs some tens to start.
pub const LEAST_QUERY_MEBIBYTES: u64 = 64;

/// About what a step takes, with the copies of its facts that the methods keep.
pub const STEP_BYTES: usize = 400;

/// A test of a byte with more runs reaches the back end as its arithmetic, which is then the shorter.
pub const MAX_SIMPLE_RUNS: usize = 4;

/// The cache of verdicts starts again when its keys hold this many words, which is 16 MiB.
pub const CACHE_WORDS: usize = 1 << 21;

/// Spelling out a text looks at the limits from this byte on, so a short one never depends on the
/// clock.
pub const LONG_TEXT: usize = 256;

/// Each byte of it makes some forty terms, which take about this much.
pub const BYTES_PER_SPELLED_BYTE: usize = 4096;

/// The most pairs of operand values that are listed for one operation, as each is evaluated and
/// sorted.
pub const MAX_COMBINATIONS: usize = 4096;

/// A query may pass over all the inputs, so the wishes granted times the wishes made stay below this.
pub const MAX_MINIMIZING_WORK: usize = 1 << 20;

/// This many wishes are granted even after the deadline, so that a late failure is still readable.
pub const FEW_WISHES: usize = 256;

/// What the back end gets to check an answer: as much as in the thorough stage. What it cannot check
/// passes.
pub const AUDIT_LIMIT: u32 = 600_000;

// The stages of the chain

/// The cheap stage runs at every branch that value sets leave open, so it gets only some passes.
pub const CHEAP_WORK: Allowance = Allowance { base: 2_000, per_step: 16, most_steps: 200 };

/// A search in the brief stage gets a few milliseconds' worth, like a short query to Z3.
pub const BRIEF_WORK: Allowance = Allowance { base: 20_000, per_step: 60, most_steps: 300 };

/// Evaluating steps in columns is far quicker than searching. This is ten milliseconds' worth.
pub const BRIEF_EVALUATIONS: usize = 6_000_000;

/// What a scan of one input may take in the brief stage: as long again, as it is quicker.
pub const BRIEF_SCAN: usize = 30_000_000;

/// With products it gets this many times more, which is what Z3's brief tries cost on those.
pub const SCAN_OF_PRODUCTS: usize = 32;

/// About as long as the brief evaluations, in operations on the nodes of decision diagrams.
pub const BRIEF_DIAGRAM_WORK: usize = 50_000;

/// The back end's work on integers, kept low because bit-vectors come next. It grows by the square
/// root of the scale.
pub const BRIEF_INTEGERS_LIMIT: u32 = 15_000;

/// The most work that goes into reading a problem as integers for it, which cannot be interrupted.
pub const READING_WORK: usize = 200_000;

/// The thorough stage gives this many times more, so that a method's try is about a first timed turn.
pub const THOROUGH_SCALE: usize = 12;

/// The back end's work on bit-vectors grows about as much there.
pub const THOROUGH_BITS_LIMIT: u32 = 10 * INCREMENTAL_LIMIT;

/// The first timed turn. A shorter one would only repeat the thorough stage.
pub const FIRST_TURN: Duration = Duration::from_millis(100);

/// Each turn starts afresh. At this growth, all the earlier ones waste a third of the last.
pub const TURN_GROWTH: u32 = 4;

/// A turn is then weeks long, and growing further could only overflow.
pub const MAX_TIMED_ROUNDS: u32 = 12;

/// About what enumeration evaluates, which lets it decline a turn that is too short.
pub const STEPS_PER_MICROSECOND: usize = 600;

/// The one long try of decision diagrams, which is about what [`MAX_DIAGRAM_NODES`] has room for.
pub const LONG_DIAGRAM_WORK: usize = 2_500_000;

/// The time that it may take. It cannot be interrupted, so it is left out if less remains.
pub const LONG_DIAGRAM_TIME: Duration = Duration::from_millis(700);

// Propagation and searches

/// Intervals can shrink by one value a round for ever, so propagation stops early.
pub const MAX_PROPAGATION_ROUNDS: usize = 6;

/// How often order is carried through choices, as each time costs a transitive closure.
pub const MAX_ORDER_ROUNDS: usize = 4;

/// The longest stretch of a table that is searched for fitting entries, as each round searches again.
pub const MAX_TABLE_SCAN: u64 = 1024;

/// Rows of a cone are evaluated this many at a time, so that a byte is one batch.
pub const CONE_BATCH: usize = 256;

/// How many steps a cone is expected to have, as its source is chosen before its length is known.
pub const USUAL_CONE: usize = 16;

/// Each step of a cone has a column, and this many take some tens of megabytes.
pub const LONGEST_CONE: usize = 1 << 14;

/// Local search that has not arrived after this many moves is usually circling, and starts elsewhere.
pub const MOVES_PER_START: usize = 24;

/// It cannot refute, so even a large budget buys no more moves than this.
pub const MAX_MOVES: usize = 2048;

/// A count or factor is split into cases only if it has at most a byte's values, as each costs
/// algebra.
pub const MAX_CONTROL_SPAN: u64 = 256;

/// Rows are enumerated this many at a time: enough to vectorize, and few enough to stay in cache.
pub const SWEEP_BATCH: usize = 128;

/// The same for a scan of one input, whose columns are all kept.
pub const SCAN_BATCH: usize = 256;

/// The most cells and rows that a layer may keep, which is 32 MiB.
pub const MAX_SWEEP_CELLS: usize = 1 << 22;

/// Keeping a row hashes and copies it, which costs about as much as evaluating this many steps.
pub const SWEEP_ROW_COST: usize = 40;

/// This bounds the memory of one try of decision diagrams at about 100 MB.
pub const MAX_DIAGRAM_NODES: usize = 1 << 21;

/// They recurse once for each input bit, so this bounds their stack.
pub const MAX_DIAGRAM_LEVELS: usize = 2048;

/// How many inputs a problem may have for it to be cut into affine pieces, and how many coordinates a
/// piece. Seconds, days, years and eras take four.
pub const MAX_PIECEWISE_INPUTS: usize = 3;
pub const MAX_SIDES: usize = 5;

/// An operand with more values than this is not taken one value at a time.
pub const MOST_POINTS: i128 = 1 << 17;

/// How often coordinates are changed on the way to one piece, each of which takes stack.
pub const MAX_FOLDS: usize = MAX_SIDES;

/// The steps of pieces that are worked out in the brief stage, which take about 10 ms.
pub const BRIEF_PIECES: usize = 100_000;

/// A slice is solved for at most this many values of its small factors' variables.
pub const MAX_INSTANCES: u64 = 64;

/// How many of its terms are searched for such factors.
pub const SEARCHED_FOR_PRODUCTS: usize = 2000;

// Algebra

/// About the work of reading one step. Algebra is not started with less than that for each.
pub const READING_COST: usize = 8;

/// A longer sum becomes an unknown, which keeps reading linear in the size of the problem.
pub const MAX_SUM_PARTS: usize = 256;

/// The most gaps in a set of values that are stated. Each adds up to three atoms to split on.
pub const MAX_GAPS: usize = 16;

/// The most runs of ones in a mask that is read exactly. Each adds two quotients.
pub const MAX_MASK_RUNS: u32 = 4;

/// The most irregular steps in a table that is read as a line. Each adds an atom to split on.
pub const MAX_JUMPS: usize = 16;

/// The longest stretch of a table that is read, as every entry is visited.
pub const MAX_READ_TABLE: i128 = 4096;

/// The most terms that a product of sums is multiplied out to. Each is an atom with four rows.
pub const MAX_MONOMIALS: usize = 36;

/// The most factors in a product. Repeated squaring would double them at each step.
pub const MAX_DEGREE: usize = 8;

/// The longest sum that is searched for remainders, as that is done whenever its bounds are asked
/// for.
pub const MAX_UNFLOORED_PARTS: usize = 6;

/// A search that goes deeper is usually stepping through a large range one value at a time.
pub const MAX_SPLIT_DEPTH: usize = 48;

/// Bounds can creep for ever here too, and elimination finds what these rounds leave.
pub const ROW_PROPAGATION_ROUNDS: usize = 3;

/// What normalizing and storing a row costs, beside one unit for each of its parts.
pub const INTEGER_ROW_COST: usize = 3;

/// The widest index of a table that is checked for being linear, which visits every entry.
pub const MAX_INDEX_BITS: u32 = 12;

/// How many settings of the free unknowns are tried. If these fail, the bits that are not linear
/// matter.
pub const PARITY_GUESSES: u64 = 4;

/// How many visits to a bit or an unknown cost as much as propagating through one step.
pub const PARITY_VISITS_PER_STEP: usize = 8;

// Diagrams of merged terms

/// Terms that are lower than this cost the chain little.
pub const LEAST_TALL_HEIGHT: u32 = 8;

/// Problems with this many steps make diagrams worth a try, even if the cheap stage settles them.
pub const LONG_PROBLEM: usize = 120;

/// A forest starts again at this size, which is some tens of megabytes.
pub const MAX_FOREST_SIZE: usize = 1_500_000;

/// The work that one order of the inputs gets before it is the other's turn: that of a brief search.
pub const FOREST_TURN: usize = 20_000;

/// About how long two such turns take, which turns a query's time into work.
pub const FOREST_ROUND: Duration = Duration::from_millis(20);

/// Every second miss halves the work, so it falls to a sixteenth, and diagrams can still come back.
pub const MOST_MISSES: u32 = 8;

/// The most credit that is kept from one query for the next, so that easy ones do not fund a long
/// stall.
pub const MAX_SAVED_CREDIT: usize = 100_000;

/// A long query's turns at diagrams, each with the turn that the chain then gets. The short pair lets
/// either settle an easy query before the other has a long try.
pub const CASES_TURNS: [[Duration; 2]; 2] =
    [[FIRST_TURN, FIRST_TURN.saturating_mul(2)], [FIRST_TURN.saturating_mul(15), Duration::MAX]];

/// What ruling out one route is charged for each of its edges, since each may have taken a query.
pub const EDGE_COST: usize = 40;

/// After this many routes have failed, the atoms decide the problem, and the chain sees those better.
pub const MOST_ROUTES: usize = 24;

/// A term that takes more work than this is left whole, so that it does not starve the others.
pub const WORK_PER_TERM: usize = 150_000;

/// So is one that makes more leaves that are not numbers, as its cases are then no simpler than it
/// is.
pub const LEAVES_PER_TERM: usize = 400;

/// Simplifying a leaf runs the rewrite rules, which costs about this many visits to a node.
pub const LEAF_COST: usize = 12;

/// Listing this many variables of an atom is charged as one step, so that long inputs are paid for.
pub const VARS_PER_STEP: usize = 64;

/// A function of one byte with more values than this is data and not a state, and stays a leaf.
pub const MOST_LEAF_VALUES: usize = 8;

/// Combining diagrams recurses once for each level, and this bounds the stack that it takes.
pub const MAX_FOREST_DEPTH: u32 = 600;

/// How many operations may lie between input bytes and a test of their word. The tricks that search
/// text take few, and shared operands are visited again.
pub const MAX_BYTEWISE_DEPTH: u32 = 7;

/// Visiting this many nodes costs as much as making one.
pub const FOREST_VISITS_PER_STEP: usize = 3;

// Z3

/// Its resource limit on nonlinear integers and on reals, before the timed rounds.
pub const NONLINEAR_LIMIT: u32 = 300_000;

/// How many products of two unknowns are compared with each other, in all pairs.
pub const MAX_ORDERED_PRODUCTS: usize = 8;

/// The most rounded operations that are read as reals, as each is compared with all floats before it.
pub const MAX_ROUNDINGS: usize = 12;

/// An incremental solver gets slower as it ages, so it is replaced after this many queries.
pub const QUERIES_PER_SOLVER: u32 = 200;

/// The resource limit of a brief query. It is low, as a new solver does better on what takes more.
pub const INCREMENTAL_LIMIT: u32 = 60_000;

/// How often a running query's alarms are looked at, which is short beside a timed turn.
pub const ALARM_PERIOD: Duration = Duration::from_millis(3);

/// Translation looks at the limits this often, as a step costs far more there than in a pass of ours.
pub const STEPS_PER_LOOK: usize = 64;

/// About what Z3 keeps for one step.
pub const Z3_STEP_BYTES: usize = 1024;
