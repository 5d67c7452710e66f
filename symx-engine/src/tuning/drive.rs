//! The tuning of sharing time, cores and memory between the ways of working on a test.

use std::time::Duration;

/// How often the harness hears of progress, which is often enough for a line that a person watches.
pub const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

/// A quantum of a search is cut short after this long. Few come near it.
pub const LONGEST_TURN: Duration = Duration::from_millis(30);

// The race between a plain search and a merging one

/// A test that the plain search finishes within this time pays nothing for merging.
pub const PLAIN_HEAD_START: Duration = Duration::from_micros(1500);

/// Nor does a short one with fewer forks than this, whose time is in queries that merging would repeat.
pub const FORKS_TO_MERGE: u64 = 6;

/// While its share is small, one step of the merging search has Z3 for this long, or for its share
/// of the time so far. A query cannot be paused, so it would otherwise take the other's time.
pub const LEAST_QUERY: Duration = Duration::from_millis(15);

/// The merging search's share while it is behind. It is what `auto` costs a test that merging does
/// not help.
pub const IDLE_SHARE: f64 = 0.06;

/// Its share until it shows something, which makes a short proof a fifth slower.
pub const TRIAL_SHARE: f64 = 0.15;

/// Its share when neither search looks better.
pub const EVEN_SHARE: f64 = 0.5;

/// Its share once it stands for far more paths than the plain search could visit. The rest is left
/// for finding shallow failures.
pub const FAVOURED_SHARE: f64 = 0.88;

/// The first part of its time comes at an even share, as that shows whether states merge at all.
pub const OPENING: Duration = Duration::from_millis(6);

/// Until it has had this long it is not called behind, as it first has to analyse each function.
pub const TRIAL_TIME: Duration = Duration::from_millis(60);

/// While it is at most one size behind, it may have a quarter of the plain search's forecast, up to this.
pub const LARGEST_STAKE: Duration = Duration::from_secs(1);

/// In its trial, this lead in paths is enough to favour it. Multiplicity is only an upper bound, so a
/// smaller one means little.
pub const GREAT_LEAD: f64 = 1e4;

/// The plain search is given up on if it seems to need this many seconds, which is most of the
/// default timeout.
pub const TOO_LONG: f64 = 8.0;

/// It must also seem to need this many times what it has had, as forecasts are rough.
pub const DOUBTFUL: f64 = 20.0;

/// How long the plain search runs before the weight of its tree is believed. The first paths are
/// not typical.
pub const WEIGHED_AFTER: Duration = Duration::from_millis(100);

/// How long it runs before the depth alone is believed, which overrates a lopsided tree.
pub const DEPTH_BELIEVED_AFTER: Duration = Duration::from_secs(1);

/// The time between two forecasts, as a part of the time so far. Each visits every waiting state.
pub const FORECAST_PERIOD: f64 = 0.4;

// The fuzzer and concolic runs

/// On a busy machine, a proof that takes less than this never starts the fuzzer.
pub const FUZZER_DELAY: Duration = Duration::from_millis(2);

/// The fuzzer's findings wait for this many quanta, or this long. So the failures of a small test
/// come from the engine, and are the same each time.
pub const ENGINE_LEAD: (u32, Duration) = (4, Duration::from_millis(6));

/// When the engine has given up on some inputs, the fuzzer goes on alone for this long, and for as
/// long again after each time that it reaches new code.
pub const LAST_CHANCE: Duration = Duration::from_millis(400);

/// How many of the engine's inputs wait for the fuzzer to start. It runs them all before its own.
pub const MAX_EARLY_INPUTS: usize = 64;

/// The search that proves gets this many times as long as concolic runs do, since they can never
/// end a test that passes.
pub const CONCOLIC_OUTWEIGHED_BY: u32 = 3;

/// And this many times as long again, once no new code has turned up for half of the time.
pub const STALE_DISCOUNT: u32 = 4;

/// One input is followed this far, and further once the search has run for a while, so that a slow
/// input does not hold up a quick proof.
pub const CONCOLIC_STEPS: u64 = 1 << 20;

/// How often one branch, under one call stack, is given to Z3. What is hard on one path is mostly
/// hard on the next.
pub const TRIES_PER_BRANCH: u8 = 3;

/// How many seeds one branch gives. A fork within a model leads to no block, and would give them for ever.
pub const SEEDS_PER_BRANCH: u8 = 12;

/// Beyond this many seeds the least promising is forgotten, so that a long run does not grow.
pub const MAX_WAITING_SEEDS: usize = 4096;

/// With more bytes than this, all symbolic, one query along a parser's path can stall Z3. The
/// fuzzer's longer inputs are followed only where they are blocked.
pub const MAX_CONCOLIC_BYTES: usize = 32;

/// Other work gets this many times as long as solving the branches that block the fuzzer does.
pub const UNBLOCKING_OUTWEIGHED_BY: u32 = 7;

/// How long Z3 gets for one of them. Another input may come to the same branch by an easier way.
pub const UNBLOCKING_QUERY: Duration = Duration::from_millis(100);

/// How often the fuzzer's inputs are written down, which is the most that a kill can lose.
pub const KEEPING_PERIOD: Duration = Duration::from_secs(2);

/// From this age on, and this often, it is asked whether fuzzers should have the cores.
pub const FUZZERS_LEAD_AFTER: Duration = Duration::from_millis(500);
pub const DUTY_PERIOD: Duration = Duration::from_millis(100);

/// They do if a proof seems to need this many times the budget.
pub const HOPELESS: u32 = 8;

/// They have them only every other second, unless they have reached new code since
/// the test was this many times younger. Deep bugs often come after
/// a long lull.
pub const STALE_FUZZERS: u32 = 32;

/// The same in a test that was given no budget, where they then do not have them at all.
pub const STALE_IN_BRIEF_RUN: u32 = 2;

/// Only a forecast can call a proof up to this length hopeless. A slow start says little about it,
/// as a merging search may cover many sizes at once when it has learned enough.
pub const SMALL_BOUND: usize = 32;

/// The part of its core that each process of the search then keeps.
pub const RESTING_SHARE: f64 = 0.1;

/// A program is large if its first size takes this long, most of which goes on lifting code.
pub const SLOW_START: Duration = Duration::from_millis(30);

/// Its proof works alone if it is due by this many times the age at which the first size was covered, and
/// within this time.
pub const SPURT_LENGTH: u32 = 5;
pub const LONGEST_SPURT: Duration = Duration::from_secs(1);

/// So does any proof that is closing in and is due within that time, up to this age. That is also the most
/// by which a failure of the fuzzer's can come later.
pub const CLOSING_SPURT: Duration = Duration::from_secs(2);

// Slow inputs

/// How far the machine follows one, in search of a cycle. It takes some hundredths of a second.
pub const HANG_STEPS: u64 = 5 << 20;

/// Other work gets this many times as long as the fuzzer's slow inputs do.
pub const SLOW_OUTWEIGHED_BY: u32 = 8;

/// How long one has to run natively to be named: at first, and in a long search.
pub const SLOW_INPUT_TIME: (Duration, Duration) =
    (Duration::from_millis(250), Duration::from_secs(1));

/// The most characters of its literals that are shown.
pub const LONGEST_NAME: usize = 400;

/// An input whose state recurs in the machine must also keep the processor busy for this long.
pub const ENDLESS_RUN: Duration = Duration::from_millis(100);

/// The same if threads take turns in the cycle, besides the time that passed before it.
pub const ENDLESS_THREADS: Duration = Duration::from_secs(1);

/// How long it is then minimized for. Each attempt takes milliseconds.
pub const HANG_MINIMIZING: Duration = Duration::from_millis(1500);

/// How long a native run gets that is only wanted for its draws and literals, which come first.
pub const DRAWING: Duration = Duration::from_millis(250);

// Interpreters

/// A probe follows a path for at most this many instructions, enough for an interpreter to start.
pub const PROBE_STEPS: u64 = 50_000_000;

/// A result below this is more likely to be a count or an index than a hash.
pub const SMALLEST_HASH: u64 = 1 << 16;

// Confirming and minimizing

/// How often minimizing one input may ask Z3. Concrete runs do the rest more cheaply.
pub const SOLVER_MINIMIZING: u32 = 2;

/// How long it may then make concrete runs, which a person waits for.
pub const RUN_MINIMIZING: Duration = Duration::from_millis(400);

/// A test that takes this long natively gets too few runs in that time to improve on the solver.
pub const SLOW_RUN: Duration = Duration::from_millis(40);

/// It must also have taken this many instructions, since a busy machine makes any run slow.
pub const SLOW_STEPS: u64 = 100_000_000;

/// How many instructions the machine follows an input for, after it crashed natively. A crash is
/// often the late symptom of a memory error, which only the machine can name.
pub const CRASH_STEPS: u64 = 1 << 24;

/// The same for any other failure, which seldom is one, and should be reported promptly.
pub const PANIC_STEPS: u64 = 1 << 17;

/// A failure that takes more guesses than this to rule out the rest is not confirmed. Each is a
/// whole run in the engine.
pub const MAX_GUESSES: usize = 64;

/// How long a native run that may never end gets to write its literals, which it does first.
pub const DESCRIBING: Duration = Duration::from_secs(1);

// The spot check

/// The check gets one part in this many of the proof's time, so that it is never noticed.
pub const SPOT_CHECK_SHARE: u32 = 10;

/// How many varied inputs are run after those of the paths, if the time allows: one for each.
pub const VARIED_INPUTS: usize = 4;

/// A native run may not have room to record more draws than this, so a longer input is not checked.
pub const MAX_CHECKED_DRAWS: usize = 1 << 16;

/// Roughly what starting the process that forks native runs costs.
pub const SERVER_COST: Duration = Duration::from_millis(2);

/// Roughly what each of its forks costs.
pub const NATIVE_RUN_COST: Duration = Duration::from_millis(1);

// Coverage

/// Simplifying one generated case ends after this many runs. It is a count so that it repeats
/// exactly.
pub const CASE_RUNS: u32 = 250;

/// It also ends after this many instructions, for a test whose runs are long.
pub const CASE_STEPS: u64 = 5_000_000;

/// The time for choosing all cases, which has to fit in the watchdog's grace.
pub const CASES_TIME: Duration = Duration::from_secs(30);

/// The runs for simplifying the input of one `cover!`. They are fewer, as every test with a label
/// pays for them.
pub const LABEL_RUNS: u32 = 100;

/// The time for all of a test's labels, which has to fit in the watchdog's shorter grace.
pub const LABELS_TIME: Duration = Duration::from_secs(3);

// Workers

/// A test that takes less than this has no dealings with cores or workers, and leaves its second
/// core to the fuzzer.
pub const WORKERS_DELAY: Duration = Duration::from_millis(100);

/// That delay ends early once no new code has turned up for this long, as a proof is then likely.
pub const SETTLED: Duration = Duration::from_millis(25);

/// After another test has had the last core, no worker starts for this long. The next test asks for one
/// only after its own delay.
pub const CORE_HANDOVER: Duration = Duration::from_millis(150);

/// Up to this age no worker starts on a busy machine. One that gets little of a core holds a small size
/// back, which would look like a cost that grows.
pub const LOAD_HEEDED: Duration = Duration::from_millis(500);

/// How often messages and cores are looked at. Each look takes a few system calls.
pub const LOOK_PERIOD: Duration = Duration::from_millis(2);

/// A process works for at least this long before it forks again, so that the next half is worth
/// having.
pub const FORK_GAP: Duration = Duration::from_millis(8);

/// It also works for this many times what forking took, which is long for a large process.
pub const FORK_PAYBACK: u32 = 10;

/// How long workers get to report once a budget is spent. One may be in a query.
pub const WORKERS_GRACE: Duration = Duration::from_secs(2);

/// The most bytes of a worker's message in one packet. It fits the smallest buffer that a socket can
/// have, and holds a whole report of progress.
pub const PAYLOAD: usize = 2048;

/// How often a worker that has given its core to another test looks whether it may go on.
pub const GIVE_WAY_PERIOD: Duration = Duration::from_millis(5);

// Shards

/// More parts even out the work, but keep apart states that could have been merged.
pub const PARTS_PER_SHARD: usize = 24;

/// Dividing ends after this much counted work, once there is a part for each shard, as every shard
/// repeats it.
pub const DIVIDING_WORK: Duration = Duration::from_millis(100);

/// A task that runs this long without a fork goes to the back, so that the others are divided
/// meanwhile.
pub const DIVIDING_QUANTUM: u64 = 200_000;

// Freeing terms

/// A collection empties the caches, so there is none until this many terms are new.
pub const LEAST_GROWTH: usize = 400_000;

/// Tests of symx collect far more often, so that a term which is not among the roots shows.
pub const LEAST_GROWTH_WHEN_CHECKED: usize = 300;

/// Finding the terms in one state costs about as much as making this many.
pub const TERMS_PER_STATE: usize = 50;

// Stopping early

/// A hopeless test goes on until nothing new has been reached for this part of its time so far, and for
/// longer than the fuzzer's first sprint, in which most shallow failures come.
pub const QUIET_PART: u32 = 4;
pub const LEAST_QUIET: Duration = Duration::from_millis(200);

/// With no fuzzer to tell, the engine has reached something new once it has this many more blocks, which
/// is a small function in unoptimized code. It goes on finding a few for ever.
pub const FEW_BLOCKS: usize = 32;

/// The sizes up to this one, which is the default bound, may be taken to grow exponentially.
pub const FIRST_SIZES: usize = 8;

/// A size is far off if it is this many times the open one. The time is taken to grow at most as its cube.
pub const FAR_OFF: usize = 3;
pub const STEEPEST_POWER: f64 = 3.0;

/// From this size on, and over half way to the bound, the forecasts of the end and of the work have to be
/// this many times their limits. A proof is then near, and noise in a few times counts for much.
pub const LATE_SIZE: usize = 6;
pub const LATE_DOUBTS: [u32; 2] = [8, 3];

/// After this part of its time, noise counts for less, and they only have to be twice their limits.
pub const DOUBTS_FADE_AFTER: u32 = 4;

/// No test stops early before it has had this long for each block of code, which is several times what lifting takes.
/// Until then the first sizes of a large program seem costlier than they are.
pub const SEARCH_PER_BLOCK: Duration = Duration::from_micros(125);

/// Nor before this by the times of the sizes alone, as those of the first ones are mostly noise.
pub const LEAST_MEASURED: Duration = Duration::from_secs(1);

/// With a test on each core, and a fuzzer for each, work takes this many times as long on the clock.
/// Waiting beyond that does not age a test. It is looked up this often.
pub const USUAL_STRETCH: f64 = 1.6;
pub const LOAD_PERIOD: Duration = Duration::from_millis(5);

/// Up to this age, a small size that holds a test up is taken to show its growth. Later there are
/// measurements to go by.
pub const EARLY: Duration = Duration::from_secs(2);

/// It is taken to have lasted at most this many times the work on it. Any more went to other sizes and
/// searches, which get less later on.
pub const TIME_PER_WORK: f64 = 2.5;

/// How many of the fuzzer's inputs are followed to see if larger ones fork more, and for how long.
/// Some are rejected at once.
pub const SOUNDED_INPUTS: usize = 16;
pub const SOUNDING: Duration = Duration::from_millis(30);

/// After this long, a search loses more by starting again than a better model gains.
pub const LATEST_RESTART: Duration = Duration::from_secs(1);

/// Forecasts decide the shares of a race once the plain search has had this long, and one is this many
/// times the other. Earlier they mostly measure the lifting of code.
pub const FORECASTS_AFTER: Duration = Duration::from_millis(100);
pub const CLEAR_LEAD: u32 = 4;

/// A merging search that is this many sizes behind gets at most a fifth of the time. It may still win
/// where the plain one grows exponentially.
pub const GREAT_LAG: usize = 3;

/// A search with a guessed hash function has most of the time until it has had this much, or as much
/// again as it took to reach its last new code. A test that is no interpreter then gets its time back.
pub const GUESS_TRIAL: Duration = Duration::from_millis(300);

/// A merging search in a race is kept in one process for this long. Most of its lessons come sooner.
pub const LEARNING_TIME: Duration = Duration::from_millis(1500);

// Checks for undefined behaviour

/// The steps that runs on a less aligned heap may take from the start: some tens of small inputs.
pub const SKEWED_ALLOWANCE: u64 = 1 << 20;

/// Beyond that they get one step for this many others.
pub const SKEWED_OUTWEIGHED_BY: u64 = 16;

/// The most steps for one of the fuzzer's inputs. Translated code takes a few hundredths of a second.
pub const SCREENED_STEPS: u64 = 1 << 24;

/// Other work gets this many times as long as running the fuzzer's inputs does.
pub const SCREEN_OUTWEIGHED_BY: u32 = 19;
