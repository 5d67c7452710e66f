//! Ordered decision diagrams that branch on sets of byte values and have terms as leaves.

use crate::expr::{Term, Var};
use crate::path::sets::ByteSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// A diagram. Equal ones are shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

pub const FALSE: Id = Id(0);
pub const TRUE: Id = Id(1);

/// A place in the order of tests. The least is at the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level(u64);

impl Level {
    pub const LEAF: Self = Self(u64::MAX);
}

/// What is tested at a level.
#[derive(Clone, Copy)]
pub enum Subject {
    Byte(Var),
    /// A truth value that is treated as if nothing else depended on it.
    Atom(Term),
}

/// The values of an atom for which it holds.
pub const HOLDS: ByteSet = ByteSet::only(1);

/// Some values of a subject, and what follows for them.
pub type Edge = (ByteSet, Id);

/// A test has a range of [`Store::edges`], and a leaf has one place in [`Store::leaves`].
#[derive(Clone, Copy)]
struct Shape {
    level: Level,
    first: u32,
    len: u32,
}

#[derive(Default)]
pub struct Store {
    /// Whether the last input is tested first.
    pub is_reversed: bool,
    shapes: Vec<Shape>,
    /// Each has an index into `sets`.
    edges: Vec<(u32, Id)>,
    leaves: Vec<Term>,
    leaf_ids: FxHashMap<Term, Id>,
    /// By a hash of the level and edges. A clash only makes an equal diagram twice.
    test_ids: FxHashMap<u64, Id>,
    sets: Vec<ByteSet>,
    set_ids: FxHashMap<ByteSet, u32>,
    subjects: FxHashMap<Level, Subject>,
    atoms: FxHashMap<Term, Level>,
}

impl Store {
    /// `truths` are the terms for false and true.
    pub fn new(is_reversed: bool, truths: [Term; 2]) -> Self {
        let mut store = Self { is_reversed, ..Self::default() };
        assert_eq!(truths.map(|truth| store.leaf(truth)), [FALSE, TRUE]);
        store
    }

    pub fn len(&self) -> usize {
        self.shapes.len() + self.edges.len() / 2
    }

    pub fn byte(&mut self, var: Var) -> Level {
        self.place(Subject::Byte(var), var, 0)
    }

    /// An atom is tested just after the last input that it reads.
    pub fn atom(&mut self, term: Term, last: impl FnOnce() -> Option<Var>) -> Option<Level> {
        if !self.atoms.contains_key(&term) {
            let level = self.place(Subject::Atom(term), last()?, 1 + self.atoms.len() as u64);
            self.atoms.insert(term, level);
        }
        self.atoms.get(&term).copied()
    }

    fn place(&mut self, subject: Subject, var: Var, minor: u64) -> Level {
        let major = if self.is_reversed { !(var.index() as u32) } else { var.index() as u32 };
        let level = Level(u64::from(major) << 32 | minor);
        self.subjects.insert(level, subject);
        level
    }

    pub fn subject(&self, level: Level) -> Subject {
        self.subjects[&level]
    }

    pub fn leaf(&mut self, term: Term) -> Id {
        *self.leaf_ids.entry(term).or_insert_with(|| {
            self.shapes.push(Shape { level: Level::LEAF, first: self.leaves.len() as u32, len: 0 });
            self.leaves.push(term);
            Id(self.shapes.len() as u32 - 1)
        })
    }

    /// The sets are disjoint and cover every value, and every child lies below `level`.
    pub fn test(&mut self, level: Level, edges: &mut [Edge]) -> Id {
        edges.sort_unstable_by_key(|&(_, child)| child);
        if edges[0].1 == edges[edges.len() - 1].1 {
            return edges[0].1;
        }
        let first = self.edges.len();
        for same in edges.chunk_by(|a, b| a.1 == b.1) {
            let set = same.iter().fold(ByteSet::EMPTY, |all, edge| all | edge.0);
            let number = *self.set_ids.entry(set).or_insert_with(|| {
                self.sets.push(set);
                self.sets.len() as u32 - 1
            });
            self.edges.push((number, same[0].1));
        }
        let (new, own) = (Id(self.shapes.len() as u32), &self.edges[first..]);
        let id = *self.test_ids.entry(FxBuildHasher.hash_one((level, own))).or_insert(new);
        if id != new && self.level(id) == level && self.numbered_edges(id) == own {
            self.edges.truncate(first);
            return id;
        }
        self.shapes.push(Shape { level, first: first as u32, len: own.len() as u32 });
        new
    }

    /// Whether the subject is in `set`.
    pub fn literal(&mut self, level: Level, set: ByteSet) -> Id {
        match (set.is_empty(), (!set).is_empty()) {
            (true, _) => FALSE,
            (_, true) => TRUE,
            _ => self.test(level, &mut [(set, TRUE), (!set, FALSE)]),
        }
    }

    pub fn level(&self, id: Id) -> Level {
        self.shapes[id.0 as usize].level
    }

    pub fn as_leaf(&self, id: Id) -> Option<Term> {
        let Shape { level, first, .. } = self.shapes[id.0 as usize];
        (level == Level::LEAF).then(|| self.leaves[first as usize])
    }

    fn numbered_edges(&self, id: Id) -> &[(u32, Id)] {
        let Shape { first, len, .. } = self.shapes[id.0 as usize];
        &self.edges[first as usize..][..len as usize]
    }

    /// The edges that `id` has at `level`, the level of a test that does not lie below its own.
    #[inline]
    pub fn edges(&self, id: Id, level: Level) -> impl Iterator<Item = Edge> + Clone {
        let own = if self.level(id) == level { self.numbered_edges(id) } else { &[] };
        (0..own.len().max(1)).map(move |index| match own.get(index) {
            Some(&(set, child)) => (self.sets[set as usize], child),
            None => (!ByteSet::EMPTY, id),
        })
    }
}
