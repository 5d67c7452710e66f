//! The tree of traced runs, in which needs flow from the leaves to the root.

use super::future::Snapshot;
use super::table::Table;
use crate::expr::{Term, Var};
use crate::machine::{Machine, Relevant, Trace};
use crate::solver::{Path, Premises};
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::rc::Rc;

/// What a state must have for a future to be its own.
#[derive(Clone, Default)]
pub struct Need {
    pub relevant: Relevant,
    pub premises: Premises,
    /// The steps that it took to explore that future. It only steers.
    pub steps: u64,
}

/// Where a task hangs in the tree. A copy of the task hangs nowhere, so each side reports once.
#[derive(Default)]
pub struct Stem {
    node: Option<Rc<Node>>,
    /// The condition that has last been added to the task's path.
    pub edge: Option<Term>,
    /// How long it has been traced for since it last forked.
    pub(super) steps: u64,
    /// Whether the question that it stands at has had its trial.
    pub(super) is_settled: bool,
}

impl Clone for Stem {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Stem {
    pub(super) fn below(node: Option<Rc<Node>>, edge: Option<Term>) -> Self {
        Self { node, edge, steps: 0, is_settled: false }
    }

    pub(super) fn has_node(&self) -> bool {
        self.node.is_some()
    }
}

/// A run from one node to the next, or to its end.
#[derive(Default)]
pub struct Segment {
    pub stem: Stem,
    pub trace: Trace,
    pub premises: Premises,
    /// The variables that it declared, and the path at its end.
    pub drawn: Vec<Var>,
    pub path: Path,
    pub steps: u64,
}

impl Segment {
    pub fn root(path: Path) -> Self {
        Self { path, ..Self::default() }
    }
}

pub struct Node {
    /// The run that led here.
    segment: Segment,
    snapshot: Option<Snapshot>,
    /// The need of the sides that have reported, and how many have not.
    below: RefCell<(Need, u32)>,
}

impl Node {
    /// The need of its sides, if just one has yet to report.
    pub fn need_of_all_but_one(&self) -> Option<Need> {
        let (need, open) = self.below.take();
        (open == 1).then_some(need)
    }
}

/// A chain of nodes can be longer than the stack is deep.
impl Drop for Node {
    fn drop(&mut self) {
        let mut above = self.segment.stem.node.take();
        while let Some(mut node) = above.and_then(Rc::into_inner) {
            above = node.segment.stem.node.take();
        }
    }
}

/// A node at the end of `segment`, with `sides` runs below it and `need` of its own.
pub fn grow(segment: Segment, snapshot: Option<Snapshot>, need: Need, sides: u32) -> Rc<Node> {
    Rc::new(Node { segment, snapshot, below: RefCell::new((need, sides)) })
}

/// Passes the need at the end of a segment up, through each node that it is the last side of.
pub fn report(m: &mut Machine, table: &mut Table, segment: Segment, need: Need) {
    let mut next = Some((segment, need));
    while let Some((segment, need)) = next {
        next = hand_in(m, segment, need).map(|mut node| {
            let need = node.below.take().0;
            if let Some(snapshot) = node.snapshot.take() {
                table.insert(m, snapshot, need.clone());
            }
            (std::mem::take(&mut node.segment), need)
        });
    }
}

/// Gives the node above the segment, if that is now complete.
fn hand_in(m: &mut Machine, segment: Segment, mut need: Need) -> Option<Node> {
    let Segment { stem, trace, mut premises, drawn, path, steps } = segment;
    let node = stem.node?;
    let relevant = m.relevant_before(&trace, need.relevant)?;
    need.premises.grant_texts(&node.segment.path, &path);
    premises.absorb(need.premises);
    if !drawn.is_empty() && !premises.discharge(&m.terms, &path, &drawn) {
        return None;
    }
    if let Some(edge) = stem.edge {
        m.solver.carry_back(&m.terms, &mut premises, &node.segment.path, edge);
    }
    let mut below = node.below.borrow_mut();
    let (all, open) = &mut *below;
    all.relevant.absorb(relevant);
    all.premises.absorb(premises);
    all.steps = all.steps.saturating_add(need.steps).saturating_add(steps);
    *open -= 1;
    let is_complete = *open == 0;
    drop(below);
    Rc::into_inner(node).filter(|_| is_complete)
}

pub fn each_term<'a>(stems: impl Iterator<Item = &'a Stem>, visit: &mut dyn FnMut(Term)) {
    let mut seen = FxHashSet::default();
    for mut stem in stems {
        while let Some(node) = stem.node.as_ref().filter(|&node| seen.insert(Rc::as_ptr(node))) {
            let Node { segment, snapshot, below } = &**node;
            let Segment { stem: above, premises, path, trace: _, drawn: _, steps: _ } = segment;
            above.edge.into_iter().chain(path.roots()).for_each(&mut *visit);
            premises.each_term(visit);
            snapshot.iter().for_each(|snapshot| snapshot.each_term(visit));
            below.borrow().0.premises.each_term(visit);
            stem = above;
        }
    }
}
