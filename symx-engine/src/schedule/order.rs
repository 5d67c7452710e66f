//! The operations of one run, and which pairs of them could have been the other way round.
//!
//! This is the race detection of source-set reduction: Abdulla, Aronis, Jonsson and Sagonas, "Optimal
//! Dynamic Partial Order Reduction" (POPL 2014).

use super::clock::Clock;
use super::operation::{Kind, Operation, Part};
use crate::ir::Addr;
use crate::machine::Touch;

pub struct Event {
    pub thread: usize,
    pub operation: Operation,
    pub way: usize,
    pub touches: Vec<Touch>,
    pub was_free: bool,
    /// The events that must come before it, and itself.
    pub after: Clock,
    /// Where the state before it is kept, if another thread could have run instead.
    pub node: Option<usize>,
    /// Where the thread before it had got to, if that was preempted.
    pub preempts: Option<Addr>,
}

impl Event {
    fn is_before(&self, clock: &Clock) -> bool {
        self.after.get(self.thread) <= clock.get(self.thread)
    }
}

pub fn conflict(some: &[Touch], others: &[Touch]) -> bool {
    some.iter().any(|one| others.iter().any(|other| one.conflicts_with(other)))
}

/// Puts a thread's next operation `after` the events that it conflicts with. Gives `reverse` each that
/// it could have come before, with the threads that could go first in such a run, if those are known.
pub fn place(
    events: &[Event],
    (thread, operation, touches): (usize, &Operation, &[Touch]),
    after: &mut Clock,
    mut reverse: impl FnMut(&Event, Option<u64>),
) {
    let firsts = |index: usize, after: &Clock| {
        let mut parts = events[index..].iter().map(|it| it.operation.part).chain([operation.part]);
        // What a step of several operations depends on is not kept, so any thread may have to go first.
        parts
            .all(|part| part == Part::Whole)
            .then(|| first_threads(&events[index..], thread, after))
    };
    // A lock cannot be taken before the release that frees it, only before it was last taken.
    let is_lock = matches!(operation.kind, Kind::Lock { .. });
    let conflicting =
        events.iter().enumerate().rev().filter(|(_, it)| conflict(&it.touches, touches));
    let taken = is_lock.then(|| conflicting.clone().find(|(_, it)| it.was_free)).flatten();
    if let Some((index, event)) = taken.filter(|(_, it)| !it.is_before(after)) {
        reverse(event, firsts(index, after));
    }
    for (index, event) in conflicting {
        if !event.is_before(after) {
            if !is_lock {
                reverse(event, firsts(index, after));
            }
            after.join(&event.after);
        }
        // All earlier conflicts are with this write too.
        let covers = |it: &Touch| event.touches.contains(&Touch { writes: true, ..*it });
        if touches.iter().all(covers) {
            break;
        }
    }
}

/// Leaves out the first event and all that depends on it, and adds the new one. Gives the threads whose
/// first event in that depends on no other.
fn first_threads(events: &[Event], thread: usize, after: &Clock) -> u64 {
    let (mut firsts, mut set) = (Vec::<&Event>::new(), 0);
    for event in events[1..].iter().filter(|it| !events[0].is_before(&it.after)) {
        if firsts.iter().all(|first| first.thread != event.thread) {
            set |= u64::from(firsts.iter().all(|first| !first.is_before(&event.after)))
                << event.thread;
            firsts.push(event);
        }
    }
    set | u64::from(firsts.iter().all(|first| !first.is_before(after))) << thread
}
