//! Guesses the hash function of code that gives no hints, and searches a second time without it.
//!
//! When pointers are loaded by the hash of symbolic bytes, a search spends itself on buckets. The
//! second search makes that function return zero, so that lookups compare keys. The guess may be
//! wrong, so all that is kept of that search is the failures which a concrete run confirms.

use super::engine::Engine;
use super::findings::Findings;
use super::lane::{Lane, Style};
use super::task::Info;
use crate::config::{Config, Search, Technique};
use crate::expr::{BinOp, Node, Support, Term, Terms, Var};
use crate::image::Tape;
use crate::ir::{Addr, Exit, Slot};
use crate::machine::{Stop, Value};
use crate::world::Inputs;
use rustc_hash::FxHashMap;
use std::mem::swap;
use std::time::Duration;

/// The counts of suspicious questions at which the path that asked is looked into.
const PROBED: [u32; 4] = [4, 32, 256, 2048];
/// A probe follows a path for at most this many instructions.
const PROBE_STEPS: u64 = 50_000_000;
/// Smaller numbers are more likely to be counts or indexes.
const SMALLEST_HASH: u64 = 1 << 16;

#[derive(Default)]
pub struct Guess {
    suspicions: u32,
    /// An input that is waiting to be probed.
    suspect: Option<Tape>,
    search: Option<Box<Speculation>>,
}

impl Guess {
    /// Leaves guessing to another worker.
    pub fn give_up(&mut self) {
        *self = Self { suspicions: u32::MAX, ..Self::default() };
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// The second search's waiting tasks.
    pub fn tasks(&self) -> impl Iterator<Item = &super::task::Task> {
        self.search.iter().flat_map(|search| search.lane.tasks())
    }
}

/// The second search, with its own copies of what a search writes down.
struct Speculation {
    lane: Lane,
    findings: Findings,
    script: crate::world::Graph,
    /// The clock when it began, and the time that it has had since.
    began: Duration,
    spent: Duration,
}

/// Whether the term stirs several inputs together.
fn mixes(terms: &Terms, term: Term) -> bool {
    const LOOKED_AT: usize = 64;
    let mut found = vec![term];
    for index in 0..LOOKED_AT {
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

impl Engine<'_> {
    /// Notes that the running task is about to fork on `term`.
    pub fn suspect_hash(&mut self, info: &Info, term: Term) {
        let is_instruction = self.m.state.resume.is_some();
        if is_instruction && self.guess.suspicions < PROBED[3] && mixes(&self.m.terms, term) {
            self.guess.suspicions += 1;
            if PROBED.contains(&self.guess.suspicions) {
                let tape = info.local.inputs.tape(&self.m.terms, self.m.state.path.model());
                self.guess.suspect = Some(tape);
            }
        }
    }

    /// Gives the second search a quantum, if it has had at most three quarters of the time. No task may be
    /// running.
    pub fn speculate(&mut self) -> bool {
        if let Some(tape) = self.guess.suspect.take()
            && self.config.uses(Technique::InterpreterHints)
            && !self.config.coverage
        {
            self.guess.search = self.start_speculation(tape);
        }
        let now = self.budget.clock(&self.m);
        let Some(mut search) = self.guess.search.take_if(|it| 4 * it.spent <= 3 * (now - it.began))
        else {
            return false;
        };
        self.apart(&mut search, |engine, lane| lane.step(engine, true));
        search.spent += self.budget.clock(&self.m) - now;
        self.guess.search = (!search.lane.is_done()).then_some(search);
        true
    }

    fn start_speculation(&mut self, tape: Tape) -> Option<Box<Speculation>> {
        // With no script locations to go by, no one strategy does as well as all in turn.
        let config = Config { search: Search::Auto, ..self.config.clone() };
        let mut search = Box::new(Speculation {
            lane: Lane::new(&config, Style::Plain),
            findings: Findings::default(),
            script: crate::world::Graph::default(),
            began: self.budget.clock(&self.m),
            spent: Duration::ZERO,
        });
        self.apart(&mut search, |engine, lane| {
            if let Some(function) = engine.find_hash(tape)
                && engine.world.hinted.watch(&mut engine.m, function)
            {
                engine.guess.suspicions = u32::MAX;
                let mut task = Box::new(engine.start.clone());
                task.info.local.script.neutralize(function);
                lane.add(engine, task);
            }
        });
        (!search.lane.is_done()).then_some(search)
    }

    /// Does `work` so that it leaves no mark on the verdict, but for confirmed failures.
    fn apart(&mut self, search: &mut Speculation, work: impl FnOnce(&mut Self, &mut Lane)) {
        let counted = (self.stats.paths, self.stats.path_multiplicity);
        let covered = self.world.covered.clone();
        let script_paths = std::mem::take(&mut self.script_paths);
        swap(&mut self.findings, &mut search.findings);
        swap(&mut self.world.script, &mut search.script);
        work(self, &mut search.lane);
        swap(&mut self.findings, &mut search.findings);
        swap(&mut self.world.script, &mut search.script);
        (self.stats.paths, self.stats.path_multiplicity) = counted;
        (self.world.covered, self.script_paths) = (covered, script_paths);
    }

    /// Follows one input to the first instruction that forks on what a function has mixed, and gives
    /// that function. Each such result is swapped for a new variable, which no rewriting can hide.
    fn find_hash(&mut self, tape: Tape) -> Option<Addr> {
        let mut task = self.start.clone();
        task.info.local.inputs = Inputs::seeded(tape);
        let mut info = self.enter(task);
        let mut results: FxHashMap<Var, Addr> = FxHashMap::default();
        let until = self.budget.pause_at(self.m.steps, PROBE_STEPS);
        while self.m.steps < until {
            match self.run_machine(&mut info, until, usize::MAX) {
                Stop::Watched => results.extend(self.mark_result()),
                Stop::Branch { cond, then, otherwise } => {
                    let holds = self.m.example(Value::Term(cond)) != 0;
                    self.m.jump(if holds { then } else { otherwise });
                }
                Stop::Decide(term) | Stop::Choose(term, _) => {
                    let vars = self.m.terms.vars(term);
                    if let Some(&function) = vars.iter().rev().find_map(|var| results.get(var)) {
                        return Some(function);
                    }
                    let value = self.m.example(Value::Term(term));
                    self.m.state.answers.push((term, value));
                }
                Stop::Merged(address) => self.m.accepted_address = Some(address),
                Stop::Paused | Stop::Assume(_) => {}
                _ => break,
            }
        }
        None
    }

    /// If a function has just returned something like a hash, puts a new variable in its place.
    fn mark_result(&mut self) -> Option<(Var, Addr)> {
        let m = &mut self.m;
        let Value::Term(result) = m.get(Slot::RAX) else { return None };
        let value = m.example(Value::Term(result));
        let has_returned = matches!(m.code.block(m.came_from).exit, Exit::Return(_));
        (has_returned && value >= SMALLEST_HASH && mixes(&m.terms, result)).then_some(())?;
        let function = m.image.symbols().function_at(m.came_from)?;
        let mark = m.terms.new_var(m.terms.width(result));
        let (var, mut model) = (m.terms.as_var(mark)?, m.state.path.model().clone());
        model.set(var, value);
        let always = m.terms.truth(true);
        m.solver.add(&mut m.terms, &mut m.state.path, always, Some(model));
        m.set(Slot::RAX, Value::Term(mark));
        Some((var, function.start))
    }
}
