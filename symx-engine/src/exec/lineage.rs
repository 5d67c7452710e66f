//! Notices when all descendants of a state have been merged again, so that the result can take that
//! state's path condition in place of a disjunction which says the same.
//!
//! A group counts its members, and a group inside it counts as one. A member that ends or leaves
//! is never subtracted, so the count comes down to one only if nothing was lost.
//!
//! A state with the path `P` forks into `P && c` and `P && !c`, a group of two. Their merge leaves one
//! member, whose path is `P` again. Had one side panicked, or forked off a state that waits elsewhere,
//! the count would stay above one. An assumption narrows a path with no fork, so it is counted apart.

use super::Info;
use crate::expr::Term;
use crate::solver::Path;
use crate::tuning::exec::DEEPEST_GROUP;
use std::cell::Cell;
use std::rc::Rc;

/// Changes when a path is narrowed other than by a fork: by an assumption or by a new input.
type Epoch = (u32, u32);

fn epoch(info: &Info) -> Epoch {
    (info.assumptions, info.local.inputs.variables())
}

pub struct ForkGroup {
    path: Path,
    epoch: Epoch,
    parent: Option<Rc<ForkGroup>>,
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

    /// The group of its descendants, who are `1 + forks`. It was itself a member of `parent`.
    pub fn into_group(self, parent: Option<Rc<ForkGroup>>, forks: u32) -> Rc<ForkGroup> {
        let parent = standing(parent);
        let depth = depth_of(&parent) + 1;
        if let Some(parent) = parent.as_ref().filter(|_| depth > DEEPEST_GROUP) {
            parent.members.update(|members| members + forks);
            return Rc::clone(parent);
        }
        Rc::new(ForkGroup {
            path: self.0,
            epoch: self.1,
            parent,
            depth,
            members: Cell::new(1 + forks),
        })
    }
}

fn depth_of(group: &Option<Rc<ForkGroup>>) -> u32 {
    group.as_ref().map_or(0, |group| group.depth)
}

/// The nearest group that still counts its own members.
fn standing(mut group: Option<Rc<ForkGroup>>) -> Option<Rc<ForkGroup>> {
    while let Some(dissolved) = group.as_ref().filter(|group| group.members.get() == 0) {
        group = dissolved.parent.clone();
    }
    group
}

/// Hands the group's members to the one around it, and gives that.
fn dissolve(group: &ForkGroup) -> Option<Rc<ForkGroup>> {
    let (members, parent) = (group.members.take(), standing(group.parent.clone()));
    parent.inspect(|parent| parent.members.update(|own| own + members - 1))
}

/// Counts the merge of `other` into `own`. Gives their path condition, if they are a whole group.
pub fn rejoin(own: &mut Info, other: &Info) -> Option<Path> {
    let (mut a, mut b) = (standing(own.group.take()), standing(other.group.clone()));
    while a.as_ref().map(Rc::as_ptr) != b.as_ref().map(Rc::as_ptr) {
        let deeper = if depth_of(&a) >= depth_of(&b) { &mut a } else { &mut b };
        *deeper = dissolve(deeper.as_deref()?);
    }
    let group = a?;
    group.members.update(|members| members - 1);
    if group.members.get() > 1 {
        own.group = Some(group);
        return None;
    }
    own.group = group.parent.clone();
    ([epoch(own), epoch(other)] == [group.epoch; 2]).then(|| group.path.clone())
}

impl ForkGroup {
    pub(super) fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        for group in std::iter::successors(Some(self), |group| group.parent.as_deref()) {
            group.path.roots().into_iter().for_each(&mut *visit);
        }
    }
}
