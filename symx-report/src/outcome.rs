//! What an exploration found. The engine fills these in; the harness presents them.

use serde::{Deserialize, Serialize};

/// Why some inputs were not covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonKind {
    Timeout,
    Steps,
    Memory,
    Concretized,
    SolverUnknown,
    Unsupported,
    Divergence,
    Shard,
}

/// One cause of dropped inputs. Any reason rules out `proved`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reason {
    pub kind: ReasonKind,
    pub detail: String,
    /// `file:line:column`.
    pub location: Option<String>,
}

/// The detail of a budget that has ended after every input was covered under one schedule.
pub const OPEN_SCHEDULES: &str = "some thread schedules were not covered";

/// How the detail of a timeout starts that names a slow input.
pub const SLOW_INPUT: &str = "a slow input";

/// The words of a [`ReasonKind::SolverUnknown`]'s detail. Any but the first may end it.
pub mod hard {
    pub const QUERY: &str = "Z3 did not settle a query";
    pub const HASHER: &str = "a map's hasher";
    pub const HASH: &str = "a hash or checksum";
    pub const PRODUCT: &str = "a product or quotient of wide unknowns";
    pub const FLOATS: &str = "rounded floats";
}

/// How far a test is proved that is not proved for all of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partial {
    /// Every input passes in which no collection has more items than this.
    pub size: usize,
    /// The most items that the bounds allow, and whether they are all bytes.
    pub of: usize,
    pub in_bytes: bool,
    /// How many native runs passed that had a longer collection. An input may be among them twice.
    pub larger_runs: u64,
}

/// How a test failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    Panic,
    ErrorReturned,
    DidNotPanic,
    Abort,
    Exit,
    Signal,
    StackOverflow,
    OutOfBounds,
    UseAfterFree,
    DoubleFree,
    Deadlock,
    Uncovered,
    Uninitialized,
    InvalidValue,
    Misaligned,
    Dangling,
    WrongLayout,
    Overlap,
    Leak,
    DataRace,
    Hang,
    Allocation,
}

impl FailureKind {
    /// Whether the processor would run on past this kind of fault, or hang in it.
    pub fn needs_engine(self) -> bool {
        use FailureKind::*;
        match self {
            Panic | ErrorReturned | DidNotPanic | Abort | Exit | Signal | StackOverflow
            | Uncovered => false,
            OutOfBounds | UseAfterFree | DoubleFree | Deadlock | Uninitialized | InvalidValue
            | Misaligned | Dangling | WrongLayout | Overlap | Leak | DataRace | Hang
            | Allocation => true,
        }
    }
}

/// Which kind of concrete run showed a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Witness {
    Native,
    Engine,
}

/// The answer to one of the hook calls by which a test draws its input.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Draw {
    /// A number.
    Int(u64),
    /// The index of a variant.
    Choice(usize),
    /// How many items a collection has.
    Len(usize),
    /// Bytes or text.
    Bytes(Vec<u8>),
}

/// One concrete input, as it is drawn.
pub type Tape = Vec<Draw>;

/// A parameter's value as a Rust literal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub value: String,
}

/// An order in which threads have run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// As a saved case has it.
    pub turns: Vec<String>,
    /// In words, with source lines.
    pub story: Vec<String>,
}

/// One concrete input, as Rust literals.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    pub inputs: Vec<Input>,
    /// The values drawn in the body, in order.
    pub any: Vec<String>,
    /// The label and `Debug` text of each `observe`, in order.
    pub observed: Vec<(String, String)>,
    /// What the values that can only be written as bytes or numbers stand for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// Present if the input fails only when its threads run in some order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
}

/// A failure that a concrete run confirmed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// `file:line:column`.
    pub location: Option<String>,
    pub case: Case,
    pub confirmed_by: Witness,
    /// What the failing run printed.
    pub output: String,
    pub backtrace: Option<String>,
}

/// Counters of the work done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    pub wall_ms: u64,
    /// Time spent exploring, with start-up left out.
    pub explore_us: u64,
    pub instructions: u64,
    pub forks: u64,
    pub merges: u64,
    /// How many of the paths were cut short, because an earlier one had had the same future.
    #[serde(default)]
    pub pruned: u64,
    /// States that ran to the end of the test.
    pub paths: u64,
    /// The same, with each merged state counted as the paths that it stands for.
    pub path_multiplicity: f64,
    pub queries: u64,
    pub z3_queries: u64,
    pub z3_ms: u64,
    pub native_runs: u64,
    /// The branches' edges that the fuzzer's inputs have taken.
    pub edges: u64,
    /// Processes that were forked to take part of the search.
    pub workers: u64,
    pub peak_states: u64,
    pub peak_memory_bytes: u64,
    /// Distinct sequences of `log_hlpc` locations that ran to the end.
    pub high_level_paths: u64,
    /// Runs to the end of the test under a chosen order of its threads.
    pub schedules: u64,
}

impl Stats {
    /// Adds work that was done side by side with this, so times and peaks do not add up.
    pub fn absorb(&mut self, part: &Self) {
        let &Self {
            wall_ms,
            explore_us,
            pruned,
            instructions,
            forks,
            merges,
            paths,
            path_multiplicity,
            queries,
            z3_queries,
            z3_ms,
            native_runs,
            edges,
            workers,
            peak_states,
            peak_memory_bytes,
            high_level_paths,
            schedules,
        } = part;
        self.wall_ms = self.wall_ms.max(wall_ms);
        self.explore_us = self.explore_us.max(explore_us);
        self.peak_states = self.peak_states.max(peak_states);
        self.peak_memory_bytes = self.peak_memory_bytes.max(peak_memory_bytes);
        self.high_level_paths = self.high_level_paths.max(high_level_paths);
        self.edges = self.edges.max(edges);
        self.schedules += schedules;
        self.pruned += pruned;
        self.instructions += instructions;
        self.forks += forks;
        self.merges += merges;
        self.paths += paths;
        self.path_multiplicity += path_multiplicity;
        self.queries += queries;
        self.z3_queries += z3_queries;
        self.z3_ms += z3_ms;
        self.native_runs += native_runs;
        self.workers += workers;
    }
}

/// What one source line cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HotSpot {
    pub location: String,
    pub forks: u64,
    pub merges: u64,
    pub concretizations: u64,
    pub solver_us: u64,
}

impl HotSpot {
    /// Sorts the costliest first. A fork, with the path that it starts, takes some tens of
    /// microseconds.
    pub fn rank(&self) -> std::cmp::Reverse<u64> {
        std::cmp::Reverse(30 * self.forks + self.solver_us)
    }

    /// Adds the costs of `other`, wherever they arose.
    pub fn absorb(&mut self, other: &Self) {
        let Self { location: _, forks, merges, concretizations, solver_us } = other;
        self.forks += forks;
        self.merges += merges;
        self.concretizations += concretizations;
        self.solver_us += solver_us;
    }

    /// Adds up the costs of each line, and keeps the costliest first.
    pub fn absorb_all(all: &mut Vec<Self>, more: Vec<Self>) {
        for spot in more {
            match all.iter_mut().find(|known| known.location == spot.location) {
                Some(known) => known.absorb(&spot),
                None => all.push(spot),
            }
        }
        all.sort_by_key(Self::rank);
    }
}

/// A source line that has code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// Relative to the workspace, if it lies inside.
    pub file: String,
    pub line: u32,
    pub reached: bool,
    /// An index into [`Coverage::cases`] of an input that reaches it.
    pub case: Option<usize>,
}

/// What happened at a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Start,
    Fork,
    Merge,
    /// A path passed.
    End,
    /// A path failed, or needed something that is not supported.
    Stop,
}

/// A fork, a merge or the end of a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    /// Indexes of earlier steps: none at the start, two for a merge, otherwise one.
    pub after: Vec<usize>,
    pub location: Option<String>,
}

/// Which code an exploration reached, and a small set of passing inputs that reaches it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub cases: Vec<Case>,
    pub lines: Vec<Line>,
    /// The first steps of the exploration.
    pub steps: Vec<Step>,
}

/// An instruction that `log_hlpc` reported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptInstruction {
    pub pc: u64,
    pub opcode: u32,
    /// The instructions that ran right after it.
    pub next: Vec<u64>,
}

/// What an exploration reached of the scripts that an interpreter ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptCoverage {
    /// The control-flow graph, in order of `pc`.
    pub instructions: Vec<ScriptInstruction>,
    /// The lines that have a declared instruction, in order.
    pub lines: Vec<Line>,
}

impl ScriptCoverage {
    /// Adds what another part of the same exploration reached.
    pub fn absorb(&mut self, other: Self) {
        let Self { instructions, lines } = other;
        self.instructions.extend(instructions);
        self.instructions.sort_by_key(|instruction| instruction.pc);
        self.instructions.dedup_by(|dropped, kept| {
            let ScriptInstruction { pc, opcode: _, next } = dropped;
            if *pc == kept.pc {
                kept.next.append(next);
                kept.next.sort_unstable();
                kept.next.dedup();
            }
            *pc == kept.pc
        });
        self.lines.extend(lines);
        self.lines.sort_by_key(|line| (line.file.clone(), line.line, !line.reached));
        self.lines.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
    }
}

/// Everything that an exploration found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub failures: Vec<Failure>,
    pub reasons: Vec<Reason>,
    pub partial: Option<Partial>,
    /// Whether it gave up before its timeout.
    pub stopped_early: bool,
    pub assumptions: Vec<String>,
    /// The crates in which code ran that some checks could not be made in.
    pub unchecked: Vec<String>,
    /// What else is worth knowing, and changes no verdict.
    pub notes: Vec<String>,
    /// Whether any input satisfied the assumptions and ran to the end.
    pub satisfiable: bool,
    /// Whether the test read files or the environment, so that its result cannot be cached.
    pub read_outside: bool,
    /// Each `cover!` label that was reached, whether or not it held.
    pub cover_labels: Vec<String>,
    /// Each `cover!` label that held, with an input.
    pub covered: Vec<(String, Case)>,
    pub script: Option<ScriptCoverage>,
    /// The costliest lines first.
    pub hot_spots: Vec<HotSpot>,
    pub coverage: Option<Coverage>,
    /// Equal for shards that divided the input in the same way.
    pub division: Option<u64>,
    pub stats: Stats,
}

impl Outcome {
    /// Adds what a worker found. Its failures are reported apart, and it records no coverage.
    pub fn absorb(&mut self, part: Self) {
        fn unite<T: Ord>(all: &mut Vec<T>, more: Vec<T>) {
            all.extend(more);
            all.sort();
            all.dedup();
        }
        let Self {
            reasons,
            assumptions,
            unchecked,
            notes,
            satisfiable,
            read_outside,
            cover_labels,
            covered,
            script,
            hot_spots,
            stats,
            // Only the leader knows these.
            partial: _,
            stopped_early: _,
            failures: _,
            coverage: _,
            division: _,
        } = part;
        unite(&mut self.reasons, reasons);
        unite(&mut self.assumptions, assumptions);
        unite(&mut self.unchecked, unchecked);
        unite(&mut self.notes, notes);
        unite(&mut self.cover_labels, cover_labels);
        self.satisfiable |= satisfiable;
        self.read_outside |= read_outside;
        self.covered.extend(covered);
        self.covered.sort_by(|a, b| a.0.cmp(&b.0));
        self.covered.dedup_by(|a, b| a.0 == b.0);
        if let Some(script) = script {
            self.script.get_or_insert_default().absorb(script);
        }
        HotSpot::absorb_all(&mut self.hot_spots, hot_spots);
        self.stats.absorb(&stats);
    }
}

/// News from a running exploration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Sent a few times a second.
    Progress(Stats),
    /// Sent at once, so that it survives a kill. The final [`Outcome`] holds it too.
    Failure(Box<Failure>),
    /// The draws that would give the saved case which has just passed.
    Retraced(Tape),
}
