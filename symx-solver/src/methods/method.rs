//! What the chain asks of a way of settling problems.

use super::attempt::Attempt;
use crate::problem::Verdict;
use crate::tuning::THOROUGH_SCALE;
use std::time::{Duration, Instant};

pub trait Method: Sync {
    /// What the log calls it.
    fn name(&self) -> &'static str;

    /// In the brief stage, a method that asks the back end never moves ahead of one that does not.
    fn uses_backend(&self) -> bool {
        false
    }

    /// Gives [`Verdict::Unsat`] only if the problem has no solution, and a solution only if
    /// [`Problem::accepts`](crate::problem::Problem::accepts) it. `None` passes the problem on.
    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict>;
}

/// How much a method may spend. All but the last are counts, which `tuning.rs` gives.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// A few passes over the problem. Never the back end.
    Cheap,
    /// A few milliseconds' worth.
    Brief,
    Thorough,
    Timed(Round),
}

impl Stage {
    /// The factor for the work that a method gets in the brief stage.
    pub fn scale(self) -> usize {
        match self {
            Self::Cheap | Self::Brief => 1,
            Self::Thorough | Self::Timed(_) => THOROUGH_SCALE,
        }
    }
}

/// No one method suits every hard query, so they take turns, in rounds that grow.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// How many whole rounds the problem has had, in this query and in earlier ones.
    pub number: u32,
    /// What the methods size their turns by.
    pub turn: Duration,
    /// The time that the query had left when the round began.
    pub available: Duration,
    pub end_of_query: Instant,
}

impl Round {
    /// The time that the query has left now.
    pub fn left(&self) -> Duration {
        self.end_of_query.saturating_duration_since(Instant::now())
    }
}

/// Logs what settled a problem, and passes the verdict on.
pub fn decided(by: &'static str, verdict: Verdict) -> Verdict {
    tracing::debug!(by, sat = verdict != Verdict::Unsat, "decided");
    verdict
}
