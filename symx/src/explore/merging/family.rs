//! Notices when all descendants of a state have been merged again, so that the result can take that
//! state's path condition in place of a disjunction which says the same.
//!
//! A family counts its members, and a family inside it counts as one. A member that ends or leaves
//! is never subtracted, so the count comes down to one only if nothing was lost.

use crate::explore::task::Info;
use crate::expr::Term;
use crate::solver::Path;
use std::cell::Cell;
use std::rc::Rc;

/// Forks below this depth join the family that they happen in, which keeps dropping one shallow.
const DEEPEST: u32 = 512;

/// Changes when a path is narrowed other than by a fork: by an assumption or by a new input.
type Epoch = (u32, u32);

fn epoch(info: &Info) -> Epoch {
    (info.assumptions, info.local.inputs.variables())
}

pub struct Family {
    path: Path,
    epoch: Epoch,
    parent: Option<Rc<Family>>,
    depth: u32,
    /// Zero once its members have been handed to its parent.
    members: Cell<u32>,
}

/// A state before it runs, and perhaps forks.
pub struct Ancestor(Path, Epoch);

impl Ancestor {
    pub fn of(path: &Path, info: &Info) -> Self {
        Self(path.clone(), epoch(info))
    }

    /// The family of its descendants, who are `1 + forks`. It was itself a member of `parent`.
    pub fn found(self, parent: Option<Rc<Family>>, forks: u32) -> Rc<Family> {
        let parent = standing(parent);
        let depth = depth_of(&parent) + 1;
        if let Some(parent) = parent.as_ref().filter(|_| depth > DEEPEST) {
            parent.members.update(|members| members + forks);
            return Rc::clone(parent);
        }
        Rc::new(Family {
            path: self.0,
            epoch: self.1,
            parent,
            depth,
            members: Cell::new(1 + forks),
        })
    }
}

fn depth_of(family: &Option<Rc<Family>>) -> u32 {
    family.as_ref().map_or(0, |family| family.depth)
}

/// The nearest family that still counts its own members.
fn standing(mut family: Option<Rc<Family>>) -> Option<Rc<Family>> {
    while let Some(dissolved) = family.as_ref().filter(|family| family.members.get() == 0) {
        family = dissolved.parent.clone();
    }
    family
}

/// Hands the family's members to the one around it, and gives that.
fn dissolve(family: &Family) -> Option<Rc<Family>> {
    let (members, parent) = (family.members.take(), standing(family.parent.clone()));
    parent.inspect(|parent| parent.members.update(|own| own + members - 1))
}

/// Counts the merge of `other` into `own`. Gives their path condition, if they are a whole family.
pub fn reunite(own: &mut Info, other: &Info) -> Option<Path> {
    let (mut a, mut b) = (standing(own.family.take()), standing(other.family.clone()));
    while a.as_ref().map(Rc::as_ptr) != b.as_ref().map(Rc::as_ptr) {
        let deeper = if depth_of(&a) >= depth_of(&b) { &mut a } else { &mut b };
        *deeper = dissolve(deeper.as_deref()?);
    }
    let family = a?;
    family.members.update(|members| members - 1);
    if family.members.get() > 1 {
        own.family = Some(family);
        return None;
    }
    own.family = family.parent.clone();
    ([epoch(own), epoch(other)] == [family.epoch; 2]).then(|| family.path.clone())
}

impl Family {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        for family in std::iter::successors(Some(self), |family| family.parent.as_deref()) {
            family.path.roots().into_iter().for_each(&mut *visit);
        }
    }
}
