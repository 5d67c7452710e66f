//! The part of a path that a query can affect.

use super::lanes::is_byte;
use super::path::{Path, Relation, VarFilter};
use crate::expr::{Term, Terms, Var};
use std::rc::Rc;

/// Relations and variables that share no variable with the rest of the path, but for fixed ones.
#[derive(Default)]
pub struct Slice {
    pub relations: Vec<Rc<Relation>>,
    /// Sorted.
    pub vars: Vec<Var>,
}

impl Slice {
    /// The given relations and variables, and whatever is connected to them.
    pub fn around(terms: &Terms, path: &Path, subjects: &[Term], vars: &[Var]) -> Self {
        let mut slice = Self::default();
        let mut outside = Vec::new();
        path.relations.for_each(|relation| outside.push(relation));
        let mut reached = vars.to_vec();
        for relation in outside.extract_if(.., |relation| subjects.contains(&relation.term)) {
            reached.extend_from_slice(&relation.vars);
            slice.relations.push(relation.clone());
        }
        while !reached.is_empty() {
            reached.sort_unstable();
            reached.dedup();
            reached.retain(|var| slice.vars.binary_search(var).is_err());
            slice.vars.extend_from_slice(&reached);
            slice.vars.sort();
            // A variable that cannot move from its value cannot disturb the relations that mention it.
            let mut links = std::mem::take(&mut reached);
            links.retain(|&var| path.fixed(terms, var) != Some(path.model.get(var)));
            let filter = VarFilter::of(&links);
            let linked = |relation: &mut &Rc<Relation>| {
                relation.filter.meets(filter)
                    && relation.vars.iter().any(|var| links.binary_search(var).is_ok())
            };
            for relation in outside.extract_if(.., linked) {
                reached.extend_from_slice(&relation.vars);
                slice.relations.push(relation.clone());
            }
        }
        slice.relations.sort_unstable_by_key(|relation| relation.term);
        slice
    }

    /// Words that are equal for two slices only if they pose the same problem.
    pub fn key(&self, terms: &Terms, path: &Path) -> Vec<u64> {
        let mut key = Vec::with_capacity(1 + 3 * self.relations.len() + 4 * self.vars.len());
        let push = |key: &mut Vec<u64>, term: Term, runs: &[(u64, u64)]| {
            key.push((term.index() as u64) << 32 | runs.len() as u64);
            key.extend(runs.iter().flat_map(|&(low, high)| [low, high]));
        };
        key.push(self.relations.len() as u64);
        for relation in &self.relations {
            push(&mut key, relation.term, relation.values.runs());
        }
        for &var in &self.vars {
            let term = terms.var_term(var);
            if is_byte(terms, var) {
                push(&mut key, term, &[]);
                key.extend(path.byte_set(terms, var).0);
            } else {
                push(&mut key, term, path.domain(terms, term).runs());
            }
        }
        key
    }
}
