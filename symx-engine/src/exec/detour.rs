//! Lets a search take back what it has done out of turn.
//!
//! A future is known only once all of it has run. So a task that is picked ahead of its turn, to look for
//! failures, leaves many forks that no future fits, and to finish those can cost ten times the proof. The
//! task is kept as it stood, and can run again in its turn in place of them all.

use super::Task;
use crate::expr::Term;
use std::cell::RefCell;
use std::rc::Rc;

/// What all tasks share that descend from one that was picked out of turn.
pub struct Detour {
    /// The place in the depth-first order that that one had.
    pub rank: u64,
    start: RefCell<Start>,
}

enum Start {
    /// It has all the inputs of its descendants, which are of its size.
    Kept(Box<Task>),
    /// It waits or has run, so no proof needs them.
    Requeued,
    /// Only they have its inputs.
    Forgotten,
}

impl Detour {
    /// One that can be taken back. `start` must be a copy of the task.
    pub fn from(start: Box<Task>, rank: u64) -> Rc<Self> {
        Rc::new(Self { rank, start: Start::Kept(start).into() })
    }

    /// One for the copy of a task that goes on waiting.
    pub fn spare(rank: u64) -> Rc<Self> {
        Rc::new(Self { rank, start: Start::Requeued.into() })
    }

    pub fn is_spare(&self) -> bool {
        matches!(*self.start.borrow(), Start::Requeued)
    }

    pub fn is_final(&self) -> bool {
        matches!(*self.start.borrow(), Start::Forgotten)
    }

    /// Makes the descendants spare, if it can. The caller must then run or queue the task.
    #[must_use]
    pub fn take_back(&self) -> Option<Box<Task>> {
        self.end(Start::Requeued)
    }

    /// Leaves the inputs to the descendants for good, unless those are spare.
    pub fn make_final(&self) {
        self.end(Start::Forgotten);
    }

    /// Hears of a descendant's size. A start that is smaller would open its own size again.
    pub fn note_size(&self, size: usize) {
        if matches!(&*self.start.borrow(), Start::Kept(start) if start.size() != size) {
            self.make_final();
        }
    }

    fn end(&self, next: Start) -> Option<Box<Task>> {
        match self.start.replace(next) {
            Start::Kept(start) => Some(start),
            ended => {
                self.start.replace(ended);
                None
            }
        }
    }

    pub(super) fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        if let Start::Kept(start) = &*self.start.borrow() {
            start.each_term(visit);
        }
    }
}
