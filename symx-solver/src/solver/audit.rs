//! Checks the solver's answers the slow way: by evaluation, and by plain queries to the back end.

use super::{Answer, Solver};
use crate::expr::{Model, Term, Terms};
use crate::path::Path;
use crate::path::sets::Ranges;
use crate::path::slice::Slice;
use crate::problem::{Problem, Tables, Verdict};
use crate::tuning::AUDIT_LIMIT;

/// Panics unless `model` satisfies the path and the condition.
pub fn model(terms: &mut Terms, path: &Path, condition: Term, model: &Model) {
    for condition in path.conditions(terms).into_iter().chain([condition]) {
        assert!(terms.eval(condition, model) == 1, "solver check: {model:?} breaks {condition:?}");
    }
}

impl Solver {
    /// Panics if the answer is wrong.
    pub(super) fn audit(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        condition: Term,
        answer: &Answer,
    ) {
        match answer {
            Answer::Sat(found) => model(terms, path, condition, found),
            Answer::Unsat => self.audit_unsat(terms, path, condition),
            Answer::Unknown => {}
        }
    }

    pub(super) fn audit_unsat(&mut self, terms: &mut Terms, path: &Path, condition: Term) {
        let all =
            path.conditions(terms).into_iter().fold(condition, |all, each| terms.and(all, each));
        if terms.as_const(all) == Some(0) {
            return;
        }
        let mut problem = self.compile_plainly(terms, &Path::default(), all);
        if let Some(step) = self.compiler.place(&problem, all) {
            problem.steps[step].allowed = Some(Ranges::only(1));
            problem.demands.push(step);
        }
        if let Some(Verdict::Sat(inputs)) = self.backend.solve_plainly(terms, &problem, AUDIT_LIMIT)
        {
            panic!(
                "solver check: {condition:?} was ruled out, but Z3 satisfies it with {inputs:?}"
            );
        }
    }

    fn compile_plainly(&mut self, terms: &Terms, path: &Path, term: Term) -> Problem {
        let slice = Slice { relations: Vec::new(), vars: terms.vars(term) };
        self.compiler.compile(terms, &mut self.byte_tables, path, &slice, Some(term), Tables::None)
    }
}

/// The value that Z3 gives `term` under `model`.
#[cfg(any(test, feature = "check"))]
pub fn evaluate_with_z3(terms: &Terms, term: Term, model: &Model) -> Option<u64> {
    let mut solver = Solver::new(&Default::default(), std::time::Instant::now());
    let path = Path { model: model.clone(), ..Path::default() };
    crate::backend::evaluate_with_z3(terms, &solver.compile_plainly(terms, &path, term))
}
