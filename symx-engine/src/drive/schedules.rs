//! Covers other thread schedules, once the inputs have been searched under one.

use super::{Sink, concrete, failures};
use crate::config::{Config, Readings, Schedules};
use crate::exec::{Executor, Ledger, Purpose, literals};
use crate::outcome::{Event, Failure, OPEN_SCHEDULES, Outcome, ReasonKind, Tape};
use crate::schedule::{Choice, Code, Ending, Found, Policy, Start, Tree, read_turns};
use crate::solver::Effort;
use crate::tuning::schedule::{ALLOWANCE, LONGEST_ALLOWANCE};
use crate::world::SCHEDULE;
use std::rc::Rc;
use std::time::Instant;

const FAIR: &str = "thread schedules are fair";
const INDIVISIBLE: &str = "each call on std's channels or `RwLock` is one step";
const UNKNOWN_ORDERS: &str = "atomics whose ordering cannot be read are `SeqCst`";
const UNCHECKED_RACES: &str = "no data race in code that is optimized or lacks debug information";

/// How far the schedules are covered, for every input.
#[derive(Clone, Copy, PartialEq)]
enum Covered {
    One,
    UpTo(usize),
    All,
}

struct Explorer<'a> {
    exec: &'a mut Executor,
    config: &'a Config,
    code: Code,
    /// When the allowance ends, however little of it has been used.
    deadline: Instant,
    covered: Covered,
    /// Why no more is covered.
    gaps: Ledger,
    /// Why a given schedule came to no end.
    unfollowed: Option<String>,
}

/// How much work a search gets.
#[derive(Clone, Copy)]
enum Share {
    /// Up to the point at which [`Tree::work`] is this.
    Until(u64),
    /// What is left of the test's own budgets.
    Rest,
}

/// Adds to the outcome of a search that has found no failure.
pub fn explore(exec: &mut Executor, config: &Config, sink: Sink, outcome: &mut Outcome) {
    let has_threads = outcome.assumptions.iter().any(|it| it == SCHEDULE);
    if config.schedules == Schedules::One || !has_threads || !outcome.failures.is_empty() {
        return;
    }
    let is_strict = config.schedules == Schedules::All;
    if config.shard.is_some_and(|shard| shard.index > 1) {
        // The first shard covers the schedules of all inputs.
        return outcome.assumptions.retain(|it| !is_strict || it != SCHEDULE);
    }
    exec.end_coverage();
    let (steps, began) = (exec.m.steps, Instant::now());
    let mut explorer = Explorer::new(exec, config);
    let wants_all = is_strict && outcome.reasons.iter().all(|it| it.kind == ReasonKind::Shard);
    if let Err(found) = explorer.search(wants_all) {
        let message = format!("a concrete run did not reproduce this: {}", found.fault.message);
        match explorer.confirm(&found.input, found.choices) {
            Some(failure) => {
                sink(Event::Failure(Box::new(failure.clone())));
                outcome.failures.push(failure);
            }
            // The proof under one schedule does not rest on this search.
            None if !is_strict => outcome.notes.push(format!("in another schedule, {message}")),
            None => {
                let mut ledger = Ledger::default();
                ledger.drop_inputs(ReasonKind::Divergence, message, Rc::default());
                outcome.reasons.extend(ledger.reasons(&explorer.exec.m.image));
            }
        }
        outcome.partial.take_if(|_| is_strict || !outcome.failures.is_empty());
    }
    let Explorer { exec, code, covered, gaps, .. } = explorer;
    let is_enough =
        covered == Covered::All || Some(covered) == config.max_preemptions.map(Covered::UpTo);
    if wants_all && !is_enough && outcome.failures.is_empty() {
        outcome.reasons.extend(gaps.reasons(&exec.m.image));
        assert!(!outcome.reasons.is_empty(), "schedules were left out, and no reason was given");
    }
    let assumptions = &mut outcome.assumptions;
    assumptions.extend(exec.world.relied_on(&exec.m));
    if covered != Covered::One {
        assumptions.retain(|it| it != SCHEDULE);
        assumptions.push(FAIR.to_owned());
        assumptions.extend(code.has_indivisible_calls.then(|| INDIVISIBLE.to_owned()));
        assumptions.extend(code.has_unknown_orders.then(|| UNKNOWN_ORDERS.to_owned()));
        assumptions.extend(code.has_unchecked_races.then(|| UNCHECKED_RACES.to_owned()));
    }
    if let Covered::UpTo(most) = covered {
        let plural = if most == 1 { "" } else { "s" };
        assumptions.push(format!("thread schedules have at most {most} preemption{plural}"));
    }
    assumptions.sort();
    assumptions.dedup();
    outcome.satisfiable |= code.has_passed || !outcome.failures.is_empty();
    outcome.read_outside |= exec.world.has_read_outside(&exec.m);
    outcome.cover_labels.extend(exec.world.cover_labels.iter().cloned());
    outcome.cover_labels.sort();
    outcome.cover_labels.dedup();
    for (label, tape) in exec.world.covered.clone() {
        if outcome.covered.iter().all(|(known, _)| *known != label) {
            let case =
                if tape.is_empty() { Default::default() } else { failures::case_of(exec, &tape) };
            outcome.covered.push((label, case));
        }
    }
    let stats = &mut outcome.stats;
    stats.schedules = code.schedules;
    stats.instructions += exec.m.steps - steps;
    stats.wall_ms += began.elapsed().as_millis() as u64;
    stats.explore_us += began.elapsed().as_micros() as u64;
}

/// Runs a saved case under its schedule, and then under others, as the code may have changed.
pub fn replay(
    exec: &mut Executor,
    config: &Config,
    turns: &[String],
) -> Result<Option<Failure>, String> {
    let mut explorer = Explorer::new(exec, config);
    let failure = explorer.reproduce(&Tape::new(), read_turns(turns)?).map(|(_, failure)| failure);
    match explorer.unfollowed {
        Some(why) if failure.is_none() => {
            Err(format!("its schedule could not be run to the end: {why}"))
        }
        _ => Ok(failure),
    }
}

impl<'a> Explorer<'a> {
    fn new(exec: &'a mut Executor, config: &'a Config) -> Self {
        let deadline = exec.budget.deadline().max(Instant::now() + LONGEST_ALLOWANCE);
        exec.m.solver.set_deadline(deadline);
        let (mut code, gaps) = (Code::default(), Ledger::default());
        code.has_any_clock = config.clock == Readings::Any;
        Self { exec, config, code, deadline, covered: Covered::One, gaps, unfollowed: None }
    }

    /// A share that ends after this many percent of the allowance from now.
    fn percent(&self, percent: u64) -> Share {
        Share::Until(Tree::work(self.exec, &self.code) + ALLOWANCE / 100 * percent)
    }

    /// Gives whether the tree is done.
    fn run(&mut self, tree: &mut Tree, share: Share) -> Result<bool, Found> {
        let (deadline, is_counted) = (self.deadline, self.exec.budget.is_counted());
        let mut must_pause = |exec: &mut Executor, code: &Code| {
            let spent = exec.budget.spent(exec.m.steps);
            match share {
                Share::Until(work) => {
                    Tree::work(exec, code) >= work
                        || spent == Some(ReasonKind::Memory)
                        || !is_counted && Instant::now() >= deadline
                }
                Share::Rest => spent.is_some(),
            }
        };
        let ending = tree.search(self.exec, &mut self.code, &mut must_pause);
        let (work, is_done) =
            (Tree::work(self.exec, &self.code), matches!(ending, Ending::Covered));
        tracing::debug!(
            runs = self.code.schedules,
            work,
            is_done,
            "a search of schedules has stopped"
        );
        match ending {
            Ending::Covered => Ok(true),
            Ending::Paused => Ok(false),
            Ending::Failed(found) => Err(found),
        }
    }

    /// Counts a tree that is done, unless it has dropped something. Gives whether it counts.
    fn claim(&mut self, tree: &mut Tree, covered: Covered) -> bool {
        let is_whole = tree.ledger.is_complete() && !tree.has_skipped_inputs;
        if is_whole {
            self.covered = if tree.has_met_its_bound { covered } else { Covered::All };
        } else {
            self.gaps = std::mem::take(&mut tree.ledger);
        }
        is_whole
    }

    fn search(&mut self, wants_all: bool) -> Result<(), Found> {
        let effort = if wants_all { Effort::Full(self.config.timeout / 4) } else { Effort::Brief };
        let [first, second, third, last] = [15, 45, 80, 100].map(|it| self.percent(it));
        let mut reduced = Tree::new(Policy::Reduced, Start::All(effort));
        let most = self.config.max_preemptions;
        let mut is_done = false;
        if most.is_none() {
            // The schedules of one input come first, as a search of all might never leave its first.
            let mut sample = Tree::new(Policy::Reduced, Start::Sample);
            let has_ended = self.run(&mut sample, first)?;
            if has_ended && self.claim(&mut sample, Covered::All) {
                return Ok(());
            } else if !has_ended && !sample.has_skipped_inputs {
                reduced = sample.widened(Start::All(effort));
            }
            is_done = self.run(&mut reduced, second)?;
            if is_done && self.claim(&mut reduced, Covered::All) {
                return Ok(());
            }
        }
        let share = if most.is_none() {
            third
        } else if wants_all {
            Share::Rest
        } else {
            last
        };
        for bound in 0..=most.unwrap_or(usize::MAX) {
            let mut tree = Tree::new(Policy::Bounded(bound), Start::All(effort));
            if !self.run(&mut tree, share)? {
                break;
            }
            self.claim(&mut tree, Covered::UpTo(bound));
            if !tree.has_met_its_bound || Some(bound) == most {
                return Ok(());
            }
        }
        if most.is_none() {
            self.run(
                &mut Tree::new(Policy::random(self.config.seed), Start::All(Effort::Brief)),
                last,
            )?;
        }
        // A long search gives a fifth of its time to random schedules.
        let mut seed = self.config.seed;
        while wants_all && most.is_none() && !is_done && !self.exec.must_stop() {
            self.deadline = self.exec.budget.deadline();
            if self.run(&mut reduced, self.percent(100))? {
                self.claim(&mut reduced, Covered::All);
                return Ok(());
            }
            seed = seed.wrapping_add(1);
            self.run(
                &mut Tree::new(Policy::random(seed), Start::All(Effort::Brief)),
                self.percent(25),
            )?;
        }
        if let Some(kind) = self.exec.budget.spent(self.exec.m.steps) {
            self.gaps.drop_inputs(kind, OPEN_SCHEDULES, Rc::default());
        }
        Ok(())
    }

    /// Runs one input under a policy. Gives how it fails, and whether the search has ended.
    fn try_input(
        &mut self,
        input: &Tape,
        policy: Policy,
        share: Share,
    ) -> Result<bool, Box<(Found, Failure)>> {
        let is_given = matches!(policy, Policy::Following(_));
        let mut tree = Tree::new(policy, Start::One(input.clone(), Purpose::Confirm));
        let ending = self.run(&mut tree, share);
        if let (true, Ok(has_ended)) = (is_given, &ending) {
            let dropped = tree.ledger.reasons(&self.exec.m.image).pop().map(|reason| reason.detail);
            self.unfollowed = dropped.or_else(|| (!has_ended).then(|| "it takes too long".into()));
        }
        ending.map_err(|found| {
            let mut failure = concrete::describe(self.exec, (*found.fault).clone());
            failure.case.schedule = Some(tree.schedule(self.exec));
            Box::new((found, failure))
        })
    }

    /// How the input fails under these choices, or else under any that are soon found.
    fn reproduce(&mut self, input: &Tape, choices: Vec<Choice>) -> Option<(Found, Failure)> {
        self.deadline = self.deadline.max(Instant::now() + LONGEST_ALLOWANCE);
        let tries = || {
            self.try_input(input, Policy::Following(choices), self.percent(400))?;
            let [first, second, last] = [45, 80, 100].map(|it| self.percent(it));
            let most = self.config.max_preemptions;
            if most.is_none() && self.try_input(input, Policy::Reduced, first)? {
                return Ok(true);
            }
            for bound in 0..=most.unwrap_or(usize::MAX) {
                if !self.try_input(input, Policy::Bounded(bound), second)? || Some(bound) == most {
                    break;
                }
            }
            if most.is_some() {
                Ok(true)
            } else {
                self.try_input(input, Policy::random(self.config.seed), last)
            }
        };
        tries().err().map(|failed| *failed)
    }

    /// The failure with the fewest preemptions that are soon found, and its literals.
    fn confirm(&mut self, input: &Tape, choices: Vec<Choice>) -> Option<Failure> {
        let (mut found, mut failure) = self.reproduce(input, choices)?;
        let share = self.percent(100);
        for bound in 0..found.cost {
            match self.try_input(input, Policy::Bounded(bound), share) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(simpler) => (found, failure) = *simpler,
            }
            break;
        }
        let start = Start::One(input.clone(), Purpose::Describe);
        let has_failed = self
            .run(&mut Tree::new(Policy::Following(found.choices), start), self.percent(400))
            .is_err();
        let case = literals::read(&mut self.exec.m).filter(|_| has_failed);
        let schedule = failure.case.schedule.take();
        failure.case = case.unwrap_or_else(|| failures::case_of(self.exec, input));
        failure.case.schedule = schedule;
        Some(failure)
    }
}
