//! Tries methods on a problem, stage by stage, until one settles it or the effort is spent.

use super::attempt::{Attempt, Progress};
use super::method::{Method, Round, Stage, decided};
use crate::problem::Verdict;
use crate::tuning::{FIRST_TURN, MAX_TIMED_ROUNDS, TURN_GROWTH};
use std::time::{Duration, Instant};

/// How hard a query is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Never the back end.
    Cheap,
    /// The back end too, under a small resource limit, so the answer does not depend on the clock.
    Brief,
    /// For this long, or until the deadline.
    Full(Duration),
}

pub type Methods = &'static [&'static dyn Method];

/// The methods of each [`Stage`], in the order in which they are first tried.
#[derive(Clone, Copy)]
pub struct Stages {
    pub cheap: Methods,
    /// Those that use the back end come last.
    pub brief: Methods,
    pub thorough: Methods,
    pub timed: Methods,
}

pub struct Chain {
    cheap: Methods,
    brief: Ranking,
    thorough: Ranking,
    timed: Methods,
}

impl Chain {
    pub fn new(stages: Stages) -> Self {
        let Stages { cheap, brief, thorough, timed } = stages;
        assert!(!cheap.iter().any(|it| it.uses_backend()), "a cheap method uses the back end");
        assert!(brief.is_sorted_by_key(|it| it.uses_backend()), "the back end must come last");
        let own = brief.iter().filter(|it| !it.uses_backend()).count();
        Self {
            cheap,
            brief: Ranking::new(brief, Stage::Brief, own),
            thorough: Ranking::new(thorough, Stage::Thorough, 0),
            timed,
        }
    }

    /// Whether this effort has nothing more to try on a problem.
    pub fn has_spent(&self, progress: Progress, effort: Effort) -> bool {
        match effort {
            Effort::Cheap => progress.cheap,
            Effort::Brief => self.brief.has_tried_all(progress),
            Effort::Full(_) => false,
        }
    }

    /// Goes on from where the attempt's progress says that earlier queries stopped.
    pub fn run(&mut self, attempt: &mut Attempt, effort: Effort) -> Option<Verdict> {
        if !std::mem::replace(&mut attempt.progress.cheap, true)
            && let Some(verdict) = first_verdict(self.cheap, attempt, Stage::Cheap)
        {
            return Some(verdict);
        }
        match effort {
            Effort::Cheap => None,
            Effort::Brief => self.brief.run(attempt),
            Effort::Full(time) => {
                let deadline = attempt.resources.limits.deadline;
                let end = Instant::now().checked_add(time).map_or(deadline, |it| it.min(deadline));
                (self.brief.run(attempt))
                    .or_else(|| self.thorough.run(attempt))
                    .or_else(|| self.take_turns(attempt, end))
            }
        }
    }

    fn take_turns(&self, attempt: &mut Attempt, end_of_query: Instant) -> Option<Verdict> {
        loop {
            let available = end_of_query.saturating_duration_since(Instant::now());
            if available.is_zero() || attempt.resources.limits.must_stop() {
                return None;
            }
            let number = u32::from(attempt.progress.rounds);
            let turn = FIRST_TURN * TURN_GROWTH.pow(number.min(MAX_TIMED_ROUNDS));
            let round = Round { number, turn, available, end_of_query };
            let verdict = first_verdict(self.timed, attempt, Stage::Timed(round));
            // A round that was short of time is held again, if the problem comes back.
            let is_whole = available >= 2 * turn;
            attempt.progress.rounds = attempt.progress.rounds.saturating_add(is_whole.into());
            if verdict.is_some() || !is_whole || number >= MAX_TIMED_ROUNDS {
                return verdict;
            }
        }
    }
}

fn first_verdict(methods: Methods, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
    methods.iter().find_map(|&method| apply(method, attempt, stage))
}

fn apply(method: &dyn Method, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
    tracing::trace!(method = method.name(), ?stage, steps = attempt.problem.steps.len(), "trying");
    method.solve(attempt, stage).map(|verdict| decided(method.name(), verdict))
}

/// The methods of a stage in which each gets one try. A program asks much the same thing again and
/// again, so whichever settles a query moves to the front.
struct Ranking {
    stage: Stage,
    /// Each method, with its bit in [`Progress::tried`].
    order: Vec<(&'static dyn Method, u16)>,
    /// The furthest forward that a method which uses the back end moves.
    first_for_backend: usize,
}

impl Ranking {
    fn new(methods: Methods, stage: Stage, first_for_backend: usize) -> Self {
        assert!(methods.len() <= u16::BITS as usize, "`Progress::tried` needs more bits");
        let order = methods.iter().enumerate().map(|(at, &method)| (method, 1 << at)).collect();
        Self { stage, order, first_for_backend }
    }

    /// Which entry of [`Progress::tried`] is this stage's.
    fn slot(&self) -> usize {
        usize::from(matches!(self.stage, Stage::Thorough))
    }

    fn has_tried_all(&self, progress: Progress) -> bool {
        progress.tried[self.slot()].count_ones() as usize == self.order.len()
    }

    fn run(&mut self, attempt: &mut Attempt) -> Option<Verdict> {
        let (slot, limits) = (self.slot(), attempt.resources.limits);
        for at in 0..self.order.len() {
            let (method, bit) = self.order[at];
            if attempt.progress.tried[slot] & bit != 0 || limits.must_stop() {
                continue;
            }
            if let Some(verdict) = apply(method, attempt, self.stage) {
                let first = if method.uses_backend() { self.first_for_backend } else { 0 };
                self.order[first..=at].rotate_right(1);
                return Some(verdict);
            }
            // A method that the clock cut short has not had its chance.
            if !limits.must_stop() {
                attempt.progress.tried[slot] |= bit;
            }
        }
        None
    }
}
