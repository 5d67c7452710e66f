//! The solver against brute force, and on the shapes that it must settle without Z3.

mod cases;
mod differential;
mod float_order;
mod long;
mod order;
mod propagation;
mod reals;
mod shapes;

use super::*;
use crate::expr::{BinOp, Width};
use crate::test_scale as scale;
use std::time::Duration;

const FULL: Effort = Effort::Full(Duration::from_secs(600));

struct Bench {
    terms: Terms,
    solver: Solver,
}

impl Bench {
    fn new() -> Self {
        Self::with(&Config::default())
    }

    fn with(config: &Config) -> Self {
        Self {
            terms: Terms::new(),
            solver: Solver::new(config, Instant::now() + Duration::from_secs(3600)),
        }
    }

    fn vars(&mut self, count: usize, width: Width) -> Vec<Term> {
        (0..count).map(|_| self.terms.new_var(width)).collect()
    }

    /// An operation whose right operand is a constant.
    fn op(&mut self, op: BinOp, term: Term, value: u64) -> Term {
        let value = self.terms.constant(self.terms.width(term), value);
        self.terms.bin(op, term, value)
    }

    /// The path with `condition` added, if it can hold.
    fn follow(&mut self, path: &Path, condition: Term) -> Option<Path> {
        match self.solver.check(&mut self.terms, path, condition, FULL) {
            Answer::Sat(model) => {
                let mut path = path.clone();
                self.solver.add(&mut self.terms, &mut path, condition, Some(model));
                Some(path)
            }
            Answer::Unsat => None,
            Answer::Unknown => panic!("no answer"),
        }
    }

    /// The paths on which `condition` is true and false.
    fn fork(&mut self, path: &Path, condition: Term) -> [Option<Path>; 2] {
        [condition, self.terms.not(condition)].map(|side| self.follow(path, side))
    }
}
