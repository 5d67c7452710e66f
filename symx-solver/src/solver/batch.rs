//! One query in place of many that are each expected to have no solution.

use super::{Answer, Effort, Solver};
use crate::expr::{Term, Terms};
use crate::path::Path;

impl Solver {
    /// Whether it was shown that no input takes any of the paths and makes its condition true. Each
    /// path must [extend](Path::extends) the first.
    pub fn rules_out_all(&mut self, terms: &mut Terms, sides: &[(&Path, Term)]) -> bool {
        let Some(&(base, _)) = sides.first() else { return true };
        let mut any = terms.truth(false);
        for &(path, condition) in sides {
            let mut side = condition;
            for restriction in path.restrictions() {
                if !base.implies(terms, &restriction) {
                    let holds = restriction.to_term(terms);
                    side = terms.and(side, holds);
                }
            }
            any = terms.or(any, side);
        }
        matches!(self.check(terms, base, any, Effort::Brief), Answer::Unsat)
    }
}
