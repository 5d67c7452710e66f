//! Quick answers about one comparison of two terms, which need no compiled problem.

use super::{Answer, Solver};
use crate::expr::{Model, Term, Terms, Var};
use crate::path::Path;
use crate::path::offsets::{Grounds, Offsets};
use crate::path::order::Comparison;

impl Solver {
    /// `narrowed` is `path` with one more relation, about `term`, which its model does not meet.
    pub(super) fn by_comparing(
        &mut self,
        terms: &Terms,
        (path, narrowed): (&Path, &Path),
        term: Term,
    ) -> Option<Answer> {
        let query = Comparison::of(terms, path, term, narrowed.recorded(terms, term)?)?;
        let order = &*self.latest_order.of(terms, path);
        if let Some(chain) = order.refute(query) {
            query.subjects().for_each(|subject| self.note_subject(terms, path, subject));
            return Some(self.rule_out(terms, path, chain.into()));
        } else if let Some(model) = move_one_side(terms, narrowed, term) {
            tracing::trace!(by = "moving one variable", sat = true, "decided");
            return Some(Answer::Sat(model));
        }
        let grounds =
            order.in_use().find_map(|op| Offsets { terms, path, order, op }.refute(query))?;
        Some(self.rule_out(terms, path, grounds))
    }

    /// `narrowed` is `path` with fewer values for `var`. If just the least or the greatest is left, as in a
    /// check for overflow, a comparison may rule that out.
    pub(super) fn by_a_neighbour(
        &mut self,
        terms: &Terms,
        (path, narrowed): (&Path, &Path),
        var: Var,
    ) -> Option<Answer> {
        let value = narrowed.fixed(terms, var).filter(|_| path.may_relate(var))?;
        let (order, term) = (&*self.latest_order.of(terms, path), terms.var_term(var));
        let refute = |op| Offsets { terms, path, order, op }.refute_end(term, value);
        let mut grounds = Grounds::from(order.in_use().find_map(refute)?);
        // The query may allow other values, which the path does not.
        grounds.subjects.push(term);
        Some(self.rule_out(terms, path, grounds))
    }

    fn rule_out(&mut self, terms: &Terms, path: &Path, grounds: Grounds) -> Answer {
        tracing::trace!(by = "a chain of comparisons", sat = false, "decided");
        grounds.links.iter().flat_map(|link| link.restrictions()).for_each(|it| self.note(it));
        grounds.subjects.iter().for_each(|&subject| self.note_subject(terms, path, subject));
        Answer::Unsat
    }
}

/// A model of the path in which one side of the comparison is at the other's value, or near it.
fn move_one_side(terms: &Terms, path: &Path, comparison: Term) -> Option<Model> {
    let mut sides = terms.children(comparison);
    let (a, b) = (sides.next()?, sides.next()?);
    // The later variable has had less time to be tied down.
    let ways = if terms.as_var(a) > terms.as_var(b) { [(a, b), (b, a)] } else { [(b, a), (a, b)] };
    ways.into_iter().find_map(|(moved, other)| {
        let var = terms.as_var(moved)?;
        let (near, mask) = (path.value(terms, other), terms.width(moved).mask());
        let mut tried = path.clone();
        // The last is seldom any other variable's value.
        let is_found = [0, 1, u64::MAX, 37 * var.index() as u64].into_iter().any(|offset| {
            tried.model.set(var, near.wrapping_add(offset) & mask);
            let mut holds = tried.allows(terms, var)
                && tried.domain(terms, comparison).contains(tried.value(terms, comparison));
            path.relations.for_each(|it| {
                holds = holds
                    && (it.vars.binary_search(&var).is_err()
                        || it.values.contains(tried.value(terms, it.term)));
            });
            holds
                && path.texts.iter().all(|it| it.position(var).is_none() || it.holds(&tried.model))
        });
        is_found.then_some(tried.model)
    })
}
