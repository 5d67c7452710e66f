//! The part of a path that a query can affect.

use super::byte_table::is_byte;
use super::{Path, Relation, VarFilter};
use crate::expr::{Term, Terms, Var};
use crate::tuning::MAX_SLICE_SCANS;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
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
        let mut subjects = SmallVec::<[Term; 4]>::from_slice(subjects);
        subjects.sort_unstable();
        for relation in outside.extract_if(.., |it| subjects.binary_search(&it.term).is_ok()) {
            reached.extend_from_slice(&relation.vars);
            slice.relations.push(relation.clone());
        }
        // A variable that cannot move from its value cannot disturb the relations that mention it.
        let can_move = |var: Var| path.fixed(terms, var) != Some(path.model.get(var));
        for _ in 0..MAX_SLICE_SCANS {
            if reached.is_empty() {
                break;
            }
            reached.sort_unstable();
            reached.dedup();
            reached.retain(|var| slice.vars.binary_search(var).is_err());
            slice.vars.extend_from_slice(&reached);
            slice.vars.sort();
            let mut links = std::mem::take(&mut reached);
            links.retain(|&var| can_move(var));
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
        if !reached.is_empty() {
            slice.grow_by_index(&outside, reached, can_move);
        }
        slice.relations.sort_unstable_by_key(|relation| relation.term);
        slice
    }

    /// Adds all that `reached` leads to in one pass, however long the chain of relations.
    fn grow_by_index(
        &mut self,
        outside: &[&Rc<Relation>],
        mut reached: Vec<Var>,
        can_move: impl Fn(Var) -> bool,
    ) {
        let mut mentions = FxHashMap::<Var, SmallVec<[usize; 2]>>::default();
        for (index, relation) in outside.iter().enumerate() {
            relation.vars.iter().for_each(|&var| mentions.entry(var).or_default().push(index));
        }
        let mut seen: FxHashSet<Var> = self.vars.iter().copied().collect();
        let mut is_taken = vec![false; outside.len()];
        while let Some(var) = reached.pop() {
            if !seen.insert(var) {
                continue;
            }
            self.vars.push(var);
            for &index in mentions.get(&var).filter(|_| can_move(var)).into_iter().flatten() {
                if !std::mem::replace(&mut is_taken[index], true) {
                    reached.extend_from_slice(&outside[index].vars);
                    self.relations.push(outside[index].clone());
                }
            }
        }
        self.vars.sort_unstable();
    }

    /// Words that are equal for two slices only if they pose the same problem.
    pub fn key(&self, terms: &Terms, path: &Path) -> Vec<u64> {
        let Self { relations, vars } = self;
        let mut key = Vec::with_capacity(1 + 3 * relations.len() + 4 * vars.len());
        let push = |key: &mut Vec<u64>, term: Term, runs: &[(u64, u64)]| {
            key.push((term.index() as u64) << 32 | runs.len() as u64);
            key.extend(runs.iter().flat_map(|&(low, high)| [low, high]));
        };
        key.push(relations.len() as u64);
        for relation in relations {
            // The last two follow from the term.
            let Relation { term, values, vars: _, filter: _ } = &**relation;
            push(&mut key, *term, values.runs());
        }
        for &var in vars {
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
