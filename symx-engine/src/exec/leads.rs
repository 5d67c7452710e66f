//! Inputs that running tasks come upon, and that other ways of finding failures may start from.
//! No proof rests on any of them.

use super::{Info, Task};
use crate::config::{Config, Search, Technique};
use crate::expr::{BinOp, Node, Support, Term, Terms};
use crate::ir::Addr;
use crate::machine::{Machine, Mode};
use crate::outcome::Tape;
use crate::solver::{Answer, Effort, Path};
use crate::tuning::exec::{
    BLOCKED_PATHS, HASH_QUESTIONS, LONG_PATH, MIXING_NODES, SLOWEST_STEP_NS,
};
use rustc_hash::FxHashMap;
use std::time::Duration;

/// Each kind of lead is `None` when nothing would follow it.
pub struct Leads {
    novel: Option<Novel>,
    optimistic: Option<Optimistic>,
    hashing: Option<Hashing>,
    /// Inputs that need more alignment than a heap block was asked to have.
    lucky: Vec<Tape>,
    /// A copy of a task that has run for long. It must be taken before terms are collected.
    long: Option<Box<Task>>,
    /// How long a path has to seem to take for its input to be timed natively, and those inputs.
    slow: (Duration, Vec<Tape>),
}

/// Inputs that ran to the end after new code was reached.
#[derive(Default)]
struct Novel {
    /// How many blocks had been reached at the last one.
    reached: usize,
    inputs: Vec<Tape>,
}

/// Optimistic solving, as in QSYM (Yun et al., USENIX Security 2018): meets a branch's condition
/// alone when its path rules it out.
///
/// An earlier fork often narrows a value by accident. After `trim`, a path knows that its first byte
/// lies between two kinds of white space, and none of its descendants can ever match a keyword there.
/// Changing only that byte leads down another path, which most likely gets to the same place.
#[derive(Default)]
struct Optimistic {
    /// For each block that has never run, how many paths could not take the branch to it.
    blocked: FxHashMap<Addr, u32>,
    inputs: Vec<(Tape, Addr)>,
}

/// An input on whose path an instruction forks on something like a hash.
#[derive(Default)]
struct Hashing {
    questions: u32,
    input: Option<Tape>,
}

impl Leads {
    pub(super) fn new(config: &Config) -> Self {
        let is_hybrid = config.search == Search::Auto && config.max_steps.is_none();
        let guesses = config.uses(Technique::InterpreterHints) && !config.coverage;
        Self {
            novel: (is_hybrid && config.uses(Technique::Fuzzing)).then(Novel::default),
            optimistic: (is_hybrid || config.search == Search::Concolic).then(Optimistic::default),
            hashing: guesses.then(Hashing::default),
            lucky: Vec::new(),
            long: None,
            slow: (config.max_run_time.unwrap_or(Duration::MAX), Vec::new()),
        }
    }

    /// Those that a worker follows.
    pub(super) fn of_worker(&self) -> Self {
        let slow = (self.slow.0, Vec::new());
        Self { novel: None, optimistic: None, hashing: None, lucky: Vec::new(), long: None, slow }
    }

    pub fn take_long(&mut self) -> Option<Box<Task>> {
        self.long.take()
    }

    pub(super) fn put_back_long(&mut self, task: Option<Box<Task>>) {
        self.long = task;
    }

    /// Inputs that may take longer than `max_run_time`.
    pub fn take_slow(&mut self) -> Vec<Tape> {
        std::mem::take(&mut self.slow.1)
    }

    /// Hears that the running task has had its quantum.
    pub(super) fn note_pause(&mut self, m: &mut Machine, info: &mut Info) {
        self.note_time(m, info);
        if info.steps >= LONG_PATH.max(2 * info.checked_at) && self.long.is_none() {
            info.checked_at = info.steps;
            self.long = Some(Box::new(Task { state: m.fork(), info: info.clone() }));
        }
    }

    fn note_time(&mut self, m: &Machine, info: &Info) {
        let time = info.local.elapsed() + Duration::from_nanos(info.steps * SLOWEST_STEP_NS);
        if time > self.slow.0 {
            self.slow.0 = time + time / 4;
            self.slow.1.push(info.local.inputs.tape(&m.terms, m.state.path.model()));
        }
    }

    pub fn take_novel(&mut self) -> Vec<Tape> {
        self.novel.as_mut().map(|it| std::mem::take(&mut it.inputs)).unwrap_or_default()
    }

    /// Inputs that may lead to a block which has never run.
    pub fn take_optimistic(&mut self) -> Vec<(Tape, Addr)> {
        self.optimistic.as_mut().map(|it| std::mem::take(&mut it.inputs)).unwrap_or_default()
    }

    pub fn take_lucky(&mut self) -> Vec<Tape> {
        std::mem::take(&mut self.lucky)
    }

    /// Hears that the running task has stopped.
    pub(super) fn note_stop(&mut self, m: &mut Machine, info: &Info) {
        if m.mode() != Mode::Concrete && m.take_luck() {
            self.lucky.push(info.local.inputs.tape(&m.terms, m.state.path.model()));
        }
    }

    pub fn take_hashing(&mut self) -> Option<Tape> {
        self.hashing.as_mut()?.input.take()
    }

    pub fn stop_looking_for_hashes(&mut self) {
        self.hashing = None;
    }

    /// Hears that the running task has passed.
    pub(super) fn note_end(&mut self, m: &Machine, info: &Info) {
        self.note_time(m, info);
        if let Some(novel) = &mut self.novel
            && novel.reached < m.code.reached.len()
        {
            novel.reached = m.code.reached.len();
            novel.inputs.push(info.local.inputs.tape(&m.terms, m.state.path.model()));
        }
    }

    /// Hears that no input on the running path satisfies `cond`, which would lead to `block`.
    pub(super) fn note_blocked(&mut self, m: &mut Machine, info: &Info, cond: Term, block: Addr) {
        let Some(optimistic) = self.optimistic.as_mut().filter(|_| m.code.visits(block) == 0)
        else {
            return;
        };
        let count = optimistic.blocked.entry(block).or_default();
        *count = count.saturating_add(1);
        if !BLOCKED_PATHS.contains(count) {
            return;
        }
        let (mut free, always) = (Path::default(), m.terms.truth(true));
        m.solver.add(&mut m.terms, &mut free, always, Some(m.state.path.model().clone()));
        if let Answer::Sat(model) = m.solver.check(&mut m.terms, &free, cond, Effort::Cheap) {
            optimistic.inputs.push((info.local.inputs.tape(&m.terms, &model), block));
        }
    }

    /// Hears that the running task is about to fork on `term`.
    pub(super) fn note_question(&mut self, m: &Machine, info: &Info, term: Term) {
        let is_instruction = m.state.resume.is_some();
        if let Some(hashing) = &mut self.hashing
            && is_instruction
            && HASH_QUESTIONS.last() > Some(&hashing.questions)
            && mixes(&m.terms, term)
        {
            hashing.questions += 1;
            if HASH_QUESTIONS.contains(&hashing.questions) {
                hashing.input = Some(info.local.inputs.tape(&m.terms, m.state.path.model()));
            }
        }
    }
}

/// Whether the term stirs several inputs together.
pub fn mixes(terms: &Terms, term: Term) -> bool {
    let mut found = vec![term];
    for index in 0..MIXING_NODES {
        let Some(&next) = found.get(index) else { break };
        if terms.support(next) != Support::Many {
            continue;
        } else if matches!(terms.node(next), Node::Bin(BinOp::Xor | BinOp::Mul, ..)) {
            return true;
        }
        found.extend(terms.node(next).children());
    }
    false
}
