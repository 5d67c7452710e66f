//! How a run ended, as it is kept in shared memory.

use super::shared::Shared;
use crate::outcome::FailureKind;
use crate::tuning::native::MAX_MESSAGE;
use std::hash::BuildHasher;

/// The tag of the first record of [`Shared::ending`], whose text is the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passed,
    Rejected,
    Effect,
    Hung,
    Failed(FailureKind),
}

impl Ending {
    const ALL: [Self; 11] = [
        Self::Passed,
        Self::Rejected,
        Self::Effect,
        Self::Hung,
        Self::Failed(FailureKind::Panic),
        Self::Failed(FailureKind::ErrorReturned),
        Self::Failed(FailureKind::DidNotPanic),
        Self::Failed(FailureKind::Abort),
        Self::Failed(FailureKind::Exit),
        Self::Failed(FailureKind::Signal),
        Self::Failed(FailureKind::StackOverflow),
    ];

    pub fn tag(self) -> u8 {
        Self::ALL.iter().position(|&ending| ending == self).unwrap_or(usize::MAX) as u8
    }

    pub fn from_tag(tag: u8) -> Self {
        Self::ALL.get(usize::from(tag)).copied().unwrap_or(Self::Hung)
    }

    /// Records this as the end of the run, unless it already has one.
    pub(super) fn record(self, shared: &Shared, message: &str) {
        shared.ending.push(self.tag(), &[], shorten(message));
    }

    pub fn of(shared: &Shared) -> Self {
        shared.ending.records().next().map_or(Self::Hung, |record| Self::from_tag(record.tag))
    }
}

pub fn shorten(message: &str) -> &[u8] {
    &message.as_bytes()[..message.len().min(MAX_MESSAGE)]
}

/// Tells the latest run's failure from others, without the cost of looking up source lines.
pub fn failure_signature(shared: &Shared) -> Option<u64> {
    let Ending::Failed(kind) = Ending::of(shared) else { return None };
    let place = shared.panic.records().next().map(|place| (place.words, place.bytes));
    Some(rustc_hash::FxBuildHasher.hash_one((kind, place)))
}
