//! What lies outside the code under test: the runtime's hooks, libc and the operating system.
//!
//! To model a function, write a [`Model`] in the file for its concern and add it to that file's
//! `register`. A model may be run again after it asks a question, so it asks before it acts.

mod allocator;
mod assumption;
mod exit;
mod hooks;
mod inputs;
mod layouts;
mod leaks;
mod libraries;
mod memchr;
mod memory;
mod needle;
mod overlap;
mod panic;
mod print;
mod registry;
mod script;
mod stdio;
mod strings;
mod stubs;
mod system;
mod unicode;
mod utf8;
mod wide;

pub use assumption::SCHEDULE;
pub use inputs::Inputs;
pub use registry::TEST_RETURN;
pub use script::{Graph, Instruction, Script};

use crate::config::{Checks, Config, Exit, Ffi, Leaks, Technique};
use crate::expr::{Term, Terms};
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Code, Intercept, Machine, Mode, Need, State, Stop, Value};
use crate::outcome::Tape;
use registry::Registry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Stands in for a function. It ends with [`Call::finish`], or by sending the machine elsewhere.
type Model = fn(&mut Call) -> Result<(), Stop>;

/// What all paths share.
pub struct World {
    /// What the paths so far have relied on.
    pub assumptions: BTreeSet<&'static str>,
    /// What is worth knowing about them, and changes no verdict.
    pub notes: BTreeSet<&'static str>,
    /// Whether a path has read something outside that no assumption names.
    pub read_outside: bool,
    /// Each `cover!` label that has been reached.
    pub cover_labels: BTreeSet<String>,
    /// An input for each `cover!` label that has held.
    pub covered: BTreeMap<String, Tape>,
    /// What `log_hlpc` has shown of the script, over all paths.
    pub script: script::Graph,
    pub hinted: script::Hinted,
    pub stubbed: stubs::Stubbed,
    /// If a concrete run has just failed by passing a panic on, its [`Local::caught`].
    pub caught: Vec<Rc<State>>,
    exit: Exit,
    leaks: Leaks,
    max_allocation: Option<u64>,
    /// Known once it has been called.
    allocator: Option<layouts::Allocator>,
    /// By return address: whether a call that may overlap is one of `memcpy`.
    memcpy_calls: rustc_hash::FxHashMap<Addr, bool>,
    /// Whether the variants of a list's items are drawn on one path.
    blends: bool,
    variables: inputs::Variables,
    catchers: panic::Catchers,
    adapters: print::Adapters,
    buffers: print::Buffers,
    /// A symbol for what each path's n-th `printf` returns.
    counts: Vec<Term>,
    /// Whether any path has used a model of C's printing.
    has_printed_in_c: bool,
    unicode: unicode::Tables,
    pub utf8: utf8::Checks,
    /// The words of std's searcher for a `&str`, once they have been looked for.
    searcher: Option<Option<Vec<needle::Field>>>,
    /// For each of that crate's searches that has been called.
    memchr: rustc_hash::FxHashMap<Addr, memchr::Source>,
    /// See [`Self::is_global`].
    globals: rustc_hash::FxHashMap<Addr, bool>,
    disk: system::Disk,
    host: system::Host,
    models: Vec<Model>,
}

/// The part of the world that belongs to one path.
#[derive(Clone, Default)]
pub struct Local {
    pub inputs: Inputs,
    pub script: Script,
    /// Whether the test is to write its input as literals.
    describes: bool,
    system: system::System,
    replacements: stubs::Replacements,
    /// How many of [`World::counts`] are in use.
    counts: usize,
    /// In a concrete run, the states at the latest few panics that a frame could catch.
    caught: Vec<Rc<State>>,
}

impl Local {
    /// Makes the path draw this input, and with `describes` also write it as literals.
    pub fn replay(&mut self, tape: Tape, describes: bool) {
        self.inputs = Inputs::replaying(tape);
        self.describes = describes;
    }

    /// All that [`Self::can_merge`] looks at.
    pub fn without_inputs(&self) -> Self {
        let Self { inputs: _, script, describes, system, replacements, counts: _, caught: _ } =
            self;
        Self {
            script: script.clone(),
            describes: *describes,
            system: system.clone(),
            replacements: replacements.clone(),
            ..Self::default()
        }
    }

    /// Whether the two differ only in ways that [`Self::merge`] can express.
    pub fn can_merge(&self, other: &Self) -> bool {
        let Self { inputs: _, script, describes, system, replacements, counts: _, caught: _ } =
            self;
        *describes == other.describes
            && *script == other.script
            && *system == other.system
            && *replacements == other.replacements
    }

    /// How far the path's clock has moved.
    pub fn elapsed(&self) -> std::time::Duration {
        self.system.elapsed()
    }

    /// How often one thread has made way for another.
    pub fn switches(&self) -> u32 {
        self.system.switches()
    }

    /// Whether nothing has happened outside the machine since `earlier` that could end a loop.
    pub fn repeats(&self, earlier: &Self) -> bool {
        let Self { inputs, script, describes: _, system, replacements, counts: _, caught: _ } =
            self;
        inputs.draws() == earlier.inputs.draws()
            && script.is_set_up == earlier.script.is_set_up
            && system.repeats(&earlier.system)
            && *replacements == earlier.replacements
    }

    /// Stays itself where `guard` is true, and becomes `other` elsewhere.
    pub fn merge(&mut self, other: &Self, terms: &mut Terms, guard: Term) {
        let Self { inputs, script: _, describes: _, system: _, replacements: _, counts, caught: _ } =
            self;
        inputs.merge(&other.inputs, terms, guard);
        *counts = other.counts.max(*counts);
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { inputs, script: _, describes: _, system, replacements: _, counts: _, caught: _ } =
            self;
        inputs.each_term(visit);
        system.each_term(visit);
    }
}

impl World {
    /// The world, and a code cache that stops at the functions which it models.
    pub fn new(image: &Rc<Image>, config: &Config) -> (Self, Code) {
        let mut registry = Registry::new(image);
        hooks::register(&mut registry);
        allocator::register(&mut registry);
        if config.checks == Checks::All {
            layouts::register(&mut registry);
        }
        libraries::register(&mut registry);
        memory::register(&mut registry);
        strings::register(&mut registry);
        utf8::register(&mut registry);
        unicode::register(&mut registry);
        needle::register(&mut registry);
        memchr::register(&mut registry);
        wide::register(&mut registry);
        panic::register(&mut registry);
        exit::register(&mut registry);
        print::register(&mut registry);
        stdio::register(&mut registry);
        system::register(&mut registry);
        let hinted = script::register(&mut registry, config.uses(Technique::InterpreterHints));
        let stubbed = stubs::register(&mut registry);
        let assumptions = std::mem::take(&mut registry.assumptions);
        let (models, intercepts) = registry.finish();
        let world = Self {
            assumptions,
            read_outside: false,
            cover_labels: BTreeSet::new(),
            covered: BTreeMap::new(),
            script: script::Graph::default(),
            hinted,
            stubbed,
            caught: Vec::new(),
            exit: config.exit,
            notes: BTreeSet::new(),
            leaks: config.leaks,
            max_allocation: config.max_allocation,
            allocator: None,
            memcpy_calls: Default::default(),
            blends: config.uses(Technique::LazyVariants),
            variables: inputs::Variables::default(),
            catchers: panic::Catchers::default(),
            adapters: print::Adapters::default(),
            buffers: print::Buffers::default(),
            counts: Vec::new(),
            has_printed_in_c: false,
            unicode: unicode::Tables::default(),
            utf8: utf8::Checks::default(),
            searcher: None,
            memchr: Default::default(),
            globals: Default::default(),
            disk: system::Disk::default(),
            host: system::Host::new(image),
            models,
        };
        let (libraries, concretizes) =
            (libraries::Libraries::new(image), config.ffi != Ffi::Symbolic);
        let is_foreign = move |addr| concretizes && libraries.is_foreign(addr);
        let translates = config.uses(Technique::Jit);
        let mut code = Code::new(Rc::clone(image), intercepts, Box::new(is_foreign), translates);
        if config.checks == Checks::All {
            code.check_all();
        }
        (world, code)
    }

    /// The greatest length of each collection that has been drawn, and whether it holds bytes.
    pub fn length_limits(&self) -> &BTreeSet<(usize, bool)> {
        &self.variables.limits
    }

    /// Whether that limit seems to be for each item of a longer collection.
    pub fn is_nested_limit(&self, limit: usize) -> bool {
        self.variables.nested_limits.contains(&limit)
    }

    /// Whether the variable has stood for which variant an item is.
    pub fn is_selector(&self, variable: Term) -> bool {
        self.variables.selectors.contains(&variable)
    }

    /// Whether the function is sure to take its arguments as its type says.
    fn is_global(&mut self, m: &Machine, function: Addr) -> bool {
        *self.globals.entry(function).or_insert_with(|| m.image.symbols().is_global(function))
    }

    /// Runs the model of the function that the machine has just entered.
    pub fn intercept(
        &mut self,
        m: &mut Machine,
        local: &mut Local,
        which: Intercept,
    ) -> Result<(), Stop> {
        let model = self.models[usize::from(which.0)];
        let call = &mut Call { m, world: self, local };
        if stubs::divert(call)? { Ok(()) } else { model(call) }
    }

    /// Makes the system call that the machine has stopped at, and continues at `next`.
    pub fn syscall(&mut self, m: &mut Machine, local: &mut Local, next: Addr) -> Result<(), Stop> {
        system::make(&mut Call { m, world: self, local }, next)
    }

    /// Everything that the paths so far have assumed.
    pub fn relied_on(&self, m: &Machine) -> Vec<String> {
        let mut all = self.assumptions.clone();
        all.extend(assumption::of_instructions(m));
        all.extend(assumption::of_seeds(m));
        all.extend(self.host.arguments_were_read(m).then_some(assumption::ENVIRONMENT));
        all.into_iter().map(str::to_owned).collect()
    }

    /// Whether a path has read something that the cache's fingerprint leaves out.
    pub fn has_read_outside(&self, m: &Machine) -> bool {
        let named = [assumption::ENVIRONMENT, assumption::FILES];
        self.read_outside
            || named.iter().any(|it| self.assumptions.contains(it))
            || self.host.arguments_were_read(m)
    }

    /// The terms that the world keeps, apart from those of any path.
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self {
            assumptions: _,
            read_outside: _,
            cover_labels: _,
            covered: _,
            script: _,
            hinted: _,
            stubbed: _,
            caught: _,
            exit: _,
            notes: _,
            leaks: _,
            max_allocation: _,
            allocator: _,
            memcpy_calls: _,
            blends: _,
            variables,
            catchers: _,
            adapters: _,
            buffers: _,
            counts,
            unicode: _,
            utf8: _,
            searcher: _,
            memchr: _,
            globals: _,
            disk: _,
            host: _,
            models: _,
            has_printed_in_c: _,
        } = self;
        variables.each_term(visit);
        counts.iter().for_each(|&term| visit(term));
    }
}

/// Whether any path has read the processor's time stamp, which stands still in the machine.
pub fn has_read_time_stamp(m: &Machine) -> bool {
    assumption::of_instructions(m).any(|it| it == assumption::CLOCK)
}

/// [`Machine::run`], for a path that may have several threads.
#[inline]
pub fn run(m: &mut Machine, local: &mut Local, until: u64, watch: usize) -> Stop {
    let stop = system::run(m, local, until, watch);
    vet(m, local, stop)
}

/// Turns a fault into `unsupported` where the real program might go on.
#[inline]
pub fn vet(m: &mut Machine, local: &Local, stop: Stop) -> Stop {
    match system::vet(local, stop) {
        Stop::Fault(fault) if strings::may_be_harmless(m, &fault) => {
            Stop::unsupported("a libc function that reads whole vectors past the end of its data")
        }
        stop => stop,
    }
}

/// What a model works with.
struct Call<'a> {
    m: &'a mut Machine,
    world: &'a mut World,
    local: &'a mut Local,
}

impl Call<'_> {
    /// Whether the run is a concrete one whose failure message is wanted.
    fn is_confirming(&self) -> bool {
        self.m.mode() == Mode::Concrete
    }

    /// A 64-bit argument, for each of whose values the path forks.
    fn number(&mut self, index: usize) -> Result<u64, Stop> {
        self.m.concrete(self.m.argument(index), Need::Exact)
    }

    fn pointer(&mut self, index: usize) -> Result<Addr, Stop> {
        self.number(index).map(Addr)
    }

    /// Runs the function's own code after all.
    fn decline(&mut self) -> Result<(), Stop> {
        self.m.decline_intercept();
        Ok(())
    }

    /// Returns a number from the modelled function.
    fn finish(&mut self, result: u64) -> Result<(), Stop> {
        self.m.finish_call(Value::Known(result))
    }
}
