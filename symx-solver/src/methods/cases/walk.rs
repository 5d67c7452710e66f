//! Follows a diagram's edges, as far as a path's sets of byte values allow.

use super::build::{Builder, Halt};
use super::store::{Edge, FALSE, Id, Level, Subject, TRUE};
use crate::expr::{Term, Var};
use crate::path::Path;
use crate::path::restriction::member;
use crate::path::sets::ByteSet;
use crate::path::slice::Slice;
use crate::tuning::FOREST_VISITS_PER_STEP;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The edges from a root to a leaf.
pub type Route = Vec<(Level, ByteSet)>;

impl Builder<'_> {
    /// The edges that the path may take. That of its model comes last.
    fn open_edges(&self, path: &Path, id: Id) -> SmallVec<[Edge; 3]> {
        let store = &self.forest.store;
        let level = store.level(id);
        let (allowed, hint) = match store.subject(level) {
            Subject::Byte(var) => (path.byte_set(self.terms, var), path.model.get(var)),
            Subject::Atom(term) => (ByteSet::range(0, 1), path.value(self.terms, term)),
        };
        let is_open = |&(set, child): &Edge| child != FALSE && set.meets(allowed);
        let mut edges: SmallVec<[Edge; 3]> = store.edges(id, level).filter(is_open).collect();
        if let Some(at) = edges.iter().position(|edge| edge.0.contains(hint as u8)) {
            edges[at..].rotate_left(1);
        }
        edges
    }

    /// A way to the leaf `true` that stays close to the path's model, if there is any.
    pub fn route(&mut self, path: &Path, root: Id) -> Result<Option<Route>, Halt> {
        let (mut route, mut seen) = (Route::new(), FxHashSet::default());
        let mut open = vec![(root, 0, None)];
        while let Some((id, depth, edge)) = open.pop() {
            route.truncate(depth);
            route.extend(edge);
            if id == TRUE {
                return Ok(Some(route));
            } else if id != FALSE && seen.insert(id) {
                self.spend(usize::from(seen.len() % FOREST_VISITS_PER_STEP == 0))?;
                let level = self.forest.store.level(id);
                let edges = self.open_edges(path, id).into_iter();
                open.extend(edges.map(|(set, child)| (child, route.len(), Some((level, set)))));
            }
        }
        Ok(None)
    }

    /// The leaves that the path may reach, but for `false`.
    pub fn leaves(&mut self, path: &Path, root: Id) -> Result<Vec<Term>, Halt> {
        let (mut leaves, mut seen, mut open) = (Vec::new(), FxHashSet::default(), vec![root]);
        while let Some(id) = open.pop() {
            if id != FALSE && seen.insert(id) {
                self.spend(usize::from(seen.len() % FOREST_VISITS_PER_STEP == 0))?;
                match self.forest.store.as_leaf(id) {
                    Some(leaf) => leaves.push(leaf),
                    None => open.extend(self.open_edges(path, id).iter().map(|edge| edge.1)),
                }
            }
        }
        Ok(leaves)
    }

    /// Where all of the slice's relations hold.
    pub fn condition(&mut self, slice: &Slice) -> Result<Id, Halt> {
        slice.relations.iter().try_fold(TRUE, |all, relation| {
            let holds = member(self.terms, relation.term, &relation.values);
            let holds = self.diagram(holds)?;
            self.choose(all, holds, FALSE)
        })
    }

    /// `root`, but false wherever those edges of the route are taken that mention one of `vars`.
    pub fn without(&mut self, root: Id, route: &Route, vars: &[Var]) -> Result<Id, Halt> {
        let mut taken = TRUE;
        for &(level, set) in route.iter().rev() {
            let own = match self.forest.store.subject(level) {
                Subject::Byte(var) => vec![var],
                Subject::Atom(atom) => self.terms.vars(atom),
            };
            if own.iter().any(|var| vars.binary_search(var).is_ok()) {
                let literal = self.forest.store.literal(level, set);
                taken = self.choose(literal, taken, FALSE)?;
            }
        }
        self.choose(taken, FALSE, root)
    }
}
