//! The short search that follows a first failure, when no number of failures was asked for.
//!
//! It lets a small test report every place where it fails, and costs a large one next to nothing.

use crate::machine::Machine;
use crate::tuning::exec::{WIND_DOWN_TIME, WIND_DOWN_WORK};
use std::time::Instant;

#[derive(Default)]
pub enum WindDown {
    #[default]
    NotBegun,
    Running {
        last_work: u64,
        deadline: Instant,
    },
    Over,
}

/// The work done so far, with queries and new blocks counted as the instructions that take as long.
fn work(m: &Machine) -> u64 {
    let solver = m.solver.stats();
    let solving = 400 * solver.queries + 100 * solver.problem_steps + 100_000 * solver.z3_queries;
    m.steps + 400 * m.code.reached.len() as u64 + solving
}

impl WindDown {
    pub fn failure_found(&mut self, m: &Machine) {
        if !matches!(self, Self::Over) {
            *self = Self::Running {
                last_work: work(m) + WIND_DOWN_WORK,
                deadline: Instant::now() + WIND_DOWN_TIME,
            };
        }
    }

    pub fn end(&mut self) {
        *self = Self::Over;
    }

    /// A search that has to `repeat` exactly does not look at the clock.
    pub fn is_over(&self, m: &Machine, repeat: bool) -> bool {
        match *self {
            Self::NotBegun => false,
            Self::Running { last_work, deadline } => {
                work(m) > last_work || !repeat && Instant::now() > deadline
            }
            Self::Over => true,
        }
    }
}
