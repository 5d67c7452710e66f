//! Solves a slice by way of its diagram: one route after another, until its atoms agree.

use super::check::Touched;
use super::{Effort, Solver};
use crate::expr::{Term, Terms, Var};
use crate::methods::cases::build::{Builder, Forest, Halt};
use crate::methods::cases::store::Subject;
use crate::methods::cases::walk::Route;
use crate::path::Path;
use crate::path::restriction::Restriction;
use crate::path::slice::Slice;
use crate::problem::Verdict;
use crate::tuning::{EDGE_COST, MOST_ROUTES};

/// Why a route gave no solution.
enum Obstacle {
    /// The edges that mention these sorted variables contradict each other.
    Conflict(Vec<Var>),
    Unsettled,
}

impl Solver {
    pub(super) fn try_routes(
        &mut self,
        forest: &mut Forest,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
    ) -> Result<Option<Verdict>, Halt> {
        let effort = if matches!(effort, Effort::Full(_)) { Effort::Brief } else { Effort::Cheap };
        let mut root = Builder::new(forest, terms, &mut self.byte_tables).condition(slice)?;
        for _ in 0..MOST_ROUTES {
            let route = Builder::new(forest, terms, &mut self.byte_tables).route(path, root)?;
            let Some(route) = route else { return Ok(Some(Verdict::Unsat)) };
            let conflict = match self.follow(forest, terms, (path, slice), &route, effort) {
                Ok(values) => return Ok(Some(Verdict::Sat(values))),
                Err(Obstacle::Conflict(vars)) => vars,
                Err(Obstacle::Unsettled) => break,
            };
            let mut builder = Builder::new(forest, terms, &mut self.byte_tables);
            builder.spend(EDGE_COST * route.len())?;
            root = builder.without(root, &route, &conflict)?;
        }
        Ok(None)
    }

    /// Solves the route as a path of its own, which has no merges.
    fn follow(
        &mut self,
        forest: &Forest,
        terms: &mut Terms,
        (path, slice): (&Path, &Slice),
        route: &Route,
        effort: Effort,
    ) -> Result<Vec<u64>, Obstacle> {
        let (mut own, mut literals) = (path.without_relations(terms, &slice.vars), Vec::new());
        for &(level, set) in route {
            match forest.store.subject(level) {
                Subject::Byte(var) => _ = own.restrict(terms, &Restriction::Byte(var, set)),
                Subject::Atom(atom) if set.contains(1) => literals.push(atom),
                Subject::Atom(atom) => literals.push(terms.not(atom)),
            }
        }
        own.settle_all(terms, &slice.vars);
        if forest.store.is_reversed {
            literals.reverse();
        }
        for literal in literals {
            self.extend(terms, &mut own, literal, slice, effort)?;
        }
        let holds = slice.relations.iter().all(|it| it.values.contains(own.value(terms, it.term)));
        let values = slice.vars.iter().map(|&var| own.model.get(var));
        holds.then(|| values.collect()).ok_or(Obstacle::Unsettled)
    }

    /// Adds a literal to a path that has no texts, and mends the model.
    fn extend(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        literal: Term,
        whole: &Slice,
        effort: Effort,
    ) -> Result<(), Obstacle> {
        let mut touched = Touched::default();
        if !self.narrow(terms, path, literal, &mut touched) {
            return Err(Obstacle::Conflict(terms.vars(literal)));
        } else if path.value(terms, literal) == 1 {
            return Ok(());
        }
        let part = Slice::around(terms, path, &touched.relations, &touched.vars);
        if part.relations.is_empty() {
            path.settle_all(terms, &part.vars);
            return Ok(());
        } else if part.relations == whole.relations {
            return Err(Obstacle::Unsettled);
        }
        match self.solve(terms, path, &part, effort, false).ok_or(Obstacle::Unsettled)? {
            Verdict::Sat(values) => {
                path.model.set_all(part.vars.iter().copied().zip(values));
                Ok(())
            }
            Verdict::Unsat => Err(Obstacle::Conflict(part.vars)),
        }
    }
}
