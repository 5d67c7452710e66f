//! Guesses the hash function of code that gives no hints, and searches a second time without it.
//!
//! When pointers are loaded by the hash of symbolic bytes, a search spends itself on buckets. The
//! second search makes that function return zero, so that lookups compare keys. The guess may be
//! wrong, so all that is kept of that search is the failures which a concrete run confirms.

use super::failures::Failures;
use crate::abi;
use crate::config::{Config, Search as Order};
use crate::exec::{Executor, Ledger, Purpose, mixes};
use crate::expr::{Term, Var};
use crate::ir::{Addr, Exit};
use crate::machine::{Machine, Stop, Value};
use crate::merge::Merger;
use crate::outcome::Tape;
use crate::search::{Origin, Search, Settings, Style};
use crate::tuning::drive::{GUESS_TRIAL, PROBE_STEPS, SMALLEST_HASH};
use crate::world::{Graph, Inputs};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::time::Duration;

pub struct HashGuess {
    settings: Settings,
    second: Option<Box<Second>>,
}

/// The search without the hash function.
struct Second {
    search: Search,
    script: Graph,
    /// The clock when it began, and the time that it has had since.
    began: Duration,
    spent: Duration,
    /// How much of that it had had when it last reached new code.
    last_news: Duration,
}

impl Second {
    fn is_promising(&self) -> bool {
        self.spent < GUESS_TRIAL + 2 * self.last_news
    }
}

impl HashGuess {
    pub fn new(config: &Config) -> Self {
        // With no script locations to go by, no one strategy does as well as all in turn.
        let order = Order::Auto;
        let (seed, timeout) = (config.seed, config.timeout);
        Self {
            settings: Settings {
                style: Style::Plain,
                order,
                seed,
                timeout,
                prunes: false,
                prunes_late: false,
            },
            second: None,
        }
    }

    /// Leaves the second search to another process.
    pub fn give_up(&mut self) {
        self.second = None;
    }

    pub fn is_searching(&self) -> bool {
        self.second.as_ref().is_some_and(|second| second.is_promising())
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        self.second.iter().for_each(|second| second.search.each_term(visit));
    }

    /// Gives the second search a quantum, if it has had at most three quarters of the time, or a
    /// quarter once it reaches nothing new.
    pub fn step(
        &mut self,
        exec: &mut Executor,
        merger: &mut Merger,
        failures: &mut Failures,
    ) -> bool {
        if let Some(tape) = exec.leads.take_hashing() {
            self.second = self.begin(exec, tape);
        }
        let now = exec.clock();
        let quarters = if self.is_searching() { 3 } else { 1 };
        let is_due = |it: &mut Box<Second>| 4 * it.spent <= quarters * (now - it.began);
        let Some(mut second) = self.second.take_if(is_due) else { return false };
        let reached = exec.m.code.reached.len();
        let Second { search, script, spent, last_news, .. } = &mut *second;
        exec.hypothetically(script, |exec| {
            search.step(exec, merger, true);
            failures.confirm_all(exec, search.ledger_mut());
        });
        *spent += exec.clock() - now;
        if exec.m.code.reached.len() > reached {
            *last_news = *spent;
        }
        self.second = (!search.is_done()).then_some(second);
        true
    }

    fn begin(&self, exec: &mut Executor, tape: Tape) -> Option<Box<Second>> {
        let (began, mut script) = (exec.clock(), Graph::default());
        let function = exec.hypothetically(&mut script, |exec| find_hash(exec, tape))?;
        if !exec.world.hinted.watch(&mut exec.m, function) {
            return None;
        }
        tracing::debug!(name = exec.m.image.symbols().name(function), "guessed a hash function");
        exec.leads.stop_looking_for_hashes();
        let mut task = exec.first();
        task.info.local.script.neutralize(function);
        let origin = Rc::new(Origin { tasks: vec![task], ledger: Ledger::default() });
        let search = Search::new(exec, self.settings, &origin);
        Some(Box::new(Second {
            search,
            script,
            began,
            spent: Duration::ZERO,
            last_news: Duration::ZERO,
        }))
    }
}

/// Follows one input to the first instruction that forks on what a function has mixed, and gives
/// that function. Each such result is swapped for a new variable, which no rewriting can hide.
fn find_hash(exec: &mut Executor, tape: Tape) -> Option<Addr> {
    let mut task = exec.first();
    task.info.local.inputs = Inputs::seeded(tape);
    let until = exec.pause_at(PROBE_STEPS);
    let mut unused = Ledger::default();
    let mut run = exec.start(task, Purpose::Search, &mut unused);
    let mut results: FxHashMap<Var, Addr> = FxHashMap::default();
    while run.exec.m.steps < until && !run.exec.must_stop() {
        let stop = run.resume(until, usize::MAX);
        if let Stop::Decide(term) | Stop::Choose(term, _) = stop
            && let Some(&function) =
                run.m().terms.vars(term).iter().rev().find_map(|it| results.get(it))
        {
            return Some(function);
        }
        match run.follow_model(stop) {
            Err(Stop::Watched) => results.extend(mark_result(run.m())),
            Ok(_) | Err(Stop::Paused) => {}
            Err(_) => break,
        }
    }
    None
}

/// If a function has just returned something like a hash, puts a new variable in its place.
fn mark_result(m: &mut Machine) -> Option<(Var, Addr)> {
    let Value::Term(result) = m.get(abi::RESULT) else { return None };
    let value = m.example(Value::Term(result));
    let has_returned = matches!(m.code.block(m.came_from).exit, Exit::Return(_));
    if !has_returned || value < SMALLEST_HASH || !mixes(&m.terms, result) {
        return None;
    }
    let function = m.image.symbols().function_at(m.came_from)?;
    let mark = m.terms.new_var(m.terms.width(result));
    let (var, mut model) = (m.terms.as_var(mark)?, m.state.path.model().clone());
    model.set(var, value);
    let always = m.terms.truth(true);
    m.solver.add(&mut m.terms, &mut m.state.path, always, Some(model));
    m.set(abi::RESULT, Value::Term(mark));
    Some((var, function.start))
}
