//! Quick answers about one comparison of two terms, which need no compiled problem.

use super::{Answer, Solver};
use crate::expr::{Model, Term, Terms};
use crate::path::Path;
use crate::path::order::{Comparison, Order};

impl Solver {
    /// `narrowed` is `path` with one more relation, about `term`, which its model does not meet.
    pub(super) fn by_comparing(
        &mut self,
        terms: &Terms,
        (path, narrowed): (&Path, &Path),
        term: Term,
    ) -> Option<Answer> {
        let query = Comparison::of(terms, path, term, narrowed.recorded(terms, term)?)?;
        if let Some(chain) = Order::of(terms, path).refute(query) {
            tracing::trace!(by = "a chain of comparisons", sat = false, "decided");
            chain.iter().for_each(|link| self.note(link.restriction()));
            let subjects = chain.into_iter().chain([query]).flat_map(Comparison::subjects);
            subjects.for_each(|subject| self.note_subject(terms, path, subject));
            return Some(Answer::Unsat);
        }
        let model = move_one_side(terms, narrowed, term)?;
        tracing::trace!(by = "moving one variable", sat = true, "decided");
        Some(Answer::Sat(model))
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
