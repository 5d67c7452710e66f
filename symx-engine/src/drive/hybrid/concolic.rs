//! Concolic runs: follows a given input symbolically, and solves for the other side of its branches.
//!
//! Each solution is a new input, which is followed in its turn. Only tapes are kept between runs.

use super::crew::Crew;
use super::screen::Screen;
use crate::drive::failures::Failures;
use crate::exec::{Executor, Ledger, Progress, Purpose, Task, keep_first_and_last};
use crate::expr::Term;
use crate::ir::Addr;
use crate::machine::{Machine, Stop, Value};
use crate::native::boundary_inputs;
use crate::outcome::Tape;
use crate::solver::{Answer, Effort};
use crate::tuning::drive::{
    CONCOLIC_OUTWEIGHED_BY, CONCOLIC_STEPS, MAX_WAITING_SEEDS, SEEDS_PER_BRANCH, STALE_DISCOUNT,
    TRIES_PER_BRANCH,
};
use crate::world::Inputs;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::time::Duration;

struct Seed {
    tape: Tape,
    /// The blocks that it was kept for. It is not followed if the engine gets to them all first.
    leads_to: Option<Vec<Addr>>,
    effort: Effort,
}

impl Seed {
    fn new(tape: Tape, leads_to: Option<Vec<Addr>>) -> Self {
        Self { tape, leads_to, effort: Effort::Cheap }
    }
}

/// Which seeds go first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// It has been followed, but some of its branches need Z3.
    Again,
    /// The run that it came from reached this many new blocks.
    Found(usize),
    Boundary,
    Saved,
}

#[derive(Default)]
pub struct Concolic {
    /// Gets the seeds that are not followed.
    pub screen: Screen,
    /// By rank and then by age. The last is next.
    waiting: BTreeMap<(Rank, u64), Seed>,
    added: u64,
    /// Whether the seeds come before any other work. See [`Self::start_from`].
    leads: bool,
    wants_boundaries: bool,
    tries: FxHashMap<(u64, Addr), u8>,
    /// How many seeds each branch has given.
    solved: FxHashMap<(u64, Addr), u8>,
    spent: Duration,
    /// How many blocks had been reached at the last look, and since when.
    reached: (usize, Duration),
}

impl Concolic {
    /// Starts a concolic search with these inputs, and then with boundary values.
    pub fn start_from(&mut self, tapes: Vec<Tape>) {
        (self.leads, self.wants_boundaries) = (true, true);
        for tape in tapes {
            self.push(Rank::Saved, Seed::new(tape, None));
        }
    }

    pub fn add(&mut self, tape: Tape, leads_to: Option<Vec<Addr>>) {
        self.push(Rank::Found(0), Seed::new(tape, leads_to));
    }

    fn push(&mut self, rank: Rank, seed: Seed) {
        self.added += 1;
        self.waiting.insert((rank, self.added), seed);
        if self.waiting.len() > MAX_WAITING_SEEDS {
            self.waiting.pop_first();
        }
    }

    /// Gives up what it has not used of its share so far.
    pub fn forgo(&mut self, now: Duration) {
        self.spent = self.spent.max(self.earned(now));
    }

    /// Its share is of the time in which new code turned up, and a little of the rest.
    fn earned(&self, now: Duration) -> Duration {
        let fresh = now.min(self.reached.1 * 2);
        (fresh + (now - fresh) / STALE_DISCOUNT) / (CONCOLIC_OUTWEIGHED_BY + 1)
    }

    /// Follows waiting seeds for as long as their share of the time lasts.
    pub fn work(&mut self, exec: &mut Executor, failures: &mut Failures, crew: &mut Crew) {
        if std::mem::take(&mut self.wants_boundaries) {
            for tape in boundary_inputs(&exec.runner) {
                self.push(Rank::Boundary, Seed::new(tape, None));
            }
        }
        loop {
            for (tape, block) in exec.leads.take_optimistic() {
                self.add(tape, Some(vec![block]));
            }
            let Some(&(rank, _)) = self.waiting.keys().next_back() else { return };
            let began = exec.clock();
            if self.reached.0 != exec.m.code.reached.len() {
                self.reached = (exec.m.code.reached.len(), began);
            }
            let is_due = self.leads && rank > Rank::Found(0) || self.spent <= self.earned(began);
            if !is_due || crew.has_failure() || exec.must_stop() {
                return;
            }
            self.follow_next(exec, failures, crew);
        }
    }

    /// Takes the next seed, whatever its share. Says whether there was one that had not been followed.
    pub fn follow_next(
        &mut self,
        exec: &mut Executor,
        failures: &mut Failures,
        crew: &mut Crew,
    ) -> bool {
        let began = exec.clock();
        let Some(((rank, _), seed)) = self.waiting.pop_last() else { return false };
        let is_new = |block: &Addr| exec.m.code.visits(*block) == 0;
        if seed.leads_to.as_ref().is_none_or(|blocks| blocks.iter().any(is_new)) {
            self.expand(exec, failures, crew, seed);
        } else if rank != Rank::Again && exec.m.checks_all() {
            self.screen.add(seed.tape);
        }
        self.spent += exec.clock() - began;
        rank != Rank::Again
    }

    /// Follows a seed, and makes new ones from its branches.
    fn expand(
        &mut self,
        exec: &mut Executor,
        failures: &mut Failures,
        crew: &mut Crew,
        seed: Seed,
    ) {
        let Seed { tape, effort, .. } = seed;
        // These paths are also the main search's, so their counts and dropped inputs are not kept.
        let mut ledger = Ledger::default();
        let reached = exec.m.code.reached.len();
        let branches = follow(exec, &mut ledger, tape.clone());
        failures.confirm_all(exec, &mut ledger);
        let score = exec.m.code.reached.len() - reached;
        tracing::trace!(new_blocks = score, branches = branches.len(), "a seed was followed");
        let mut hard = Vec::new();
        for task in branches {
            if exec.must_stop() || crew.has_failure() {
                break;
            }
            let (block, branch) = (task.state.pc, (task.info.context, task.state.pc));
            if self.solved.get(&branch) >= Some(&SEEDS_PER_BRANCH) {
                continue;
            }
            match self.solve(exec, &mut ledger, &task, effort) {
                Answer::Sat(model) => {
                    *self.solved.entry(branch).or_default() += 1;
                    let tape = task.info.local.inputs.tape(&exec.m.terms, &model);
                    crew.give(tape.clone());
                    self.push(Rank::Found(score), Seed::new(tape, Some(vec![block])));
                }
                Answer::Unknown => hard.push(block),
                Answer::Unsat => {}
            }
        }
        if effort == Effort::Cheap && !hard.is_empty() {
            self.push(Rank::Again, Seed { tape, leads_to: Some(hard), effort: Effort::Brief });
        }
    }

    /// Looks for an input that leads to the task.
    fn solve(
        &mut self,
        exec: &mut Executor,
        ledger: &mut Ledger,
        task: &Task,
        mut effort: Effort,
    ) -> Answer {
        let Task { state, info } = task;
        let Some(pending) = &info.pending else { return Answer::Sat(state.path.model().clone()) };
        if effort != Effort::Cheap {
            let tries = self.tries.entry((info.context, state.pc)).or_default();
            *tries = tries.saturating_add(1);
            effort = if *tries > TRIES_PER_BRANCH { Effort::Cheap } else { effort };
        }
        exec.ask(ledger, (&state.path, pending.cond), effort, info.context)
    }
}

/// Runs along the input's path. Gives the other sides of its branches that lead to new code.
fn follow(exec: &mut Executor, ledger: &mut Ledger, tape: Tape) -> Vec<Box<Task>> {
    let mut task = exec.root();
    task.info.local.inputs = Inputs::seeded(tape);
    let until = exec.pause_at(CONCOLIC_STEPS.max(exec.m.steps / 8));
    let mut run = exec.start(task, Purpose::Search, ledger);
    let mut branches: Vec<Box<Task>> = Vec::new();
    loop {
        let stop = run.resume(until, 0);
        run.cover_stop(&stop);
        let progress = match stop {
            Stop::Branch { cond, then, otherwise }
                if is_known(run.m(), cond, [otherwise, then]) =>
            {
                run.branch_alone(cond, [then, otherwise]);
                None
            }
            stop => run.dispatch(stop, 0),
        };
        for task in run.take_forks() {
            if run.exec.m.code.visits(task.state.pc) == 0 {
                keep_first_and_last(&mut branches, task, |it| (it.info.context, it.state.pc));
            }
        }
        if matches!(progress, Some(Progress::Ended | Progress::Paused))
            || run.exec.m.steps >= until
            || run.exec.must_stop()
        {
            branches.retain(|task| run.exec.m.code.visits(task.state.pc) == 0);
            return branches;
        }
    }
}

/// Whether the side that the running input does not take leads to code that has run before.
fn is_known(m: &Machine, cond: Term, sides: [Addr; 2]) -> bool {
    m.code.visits(sides[usize::from(m.example(Value::Term(cond)) == 0)]) > 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::testing::{config, executor, six_branches};

    #[test]
    fn only_sides_that_lead_to_new_code_are_asked_about() {
        let exec = &mut executor(six_branches, &config());
        let mut asked = |tape: Tape| {
            let before = exec.m.solver.stats().queries;
            let sides = follow(exec, &mut Ledger::default(), tape);
            let input = |it: &Task| it.info.local.inputs.tape(&exec.m.terms, it.state.path.model());
            (exec.m.solver.stats().queries - before, sides.first().map(|it| input(it)))
        };
        let (queries, other) = asked(Tape::new());
        assert!(queries > 0);
        asked(other.expect("a side is new"));
        assert_eq!(asked(Tape::new()), (0, None));
    }
}
