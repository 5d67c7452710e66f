//! Works out which draws would give a saved case's values, so that a search can start from it.
//!
//! A source builds its parts in the order in which it draws them, and notes each one here.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};

/// The answer to one draw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Drawn {
    /// From [`crate::hooks::int`].
    Int(u64),
    /// From [`crate::hooks::choice`].
    Choice(usize),
    /// From [`crate::hooks::len`].
    Len(usize),
    /// From [`crate::hooks::fill`].
    Bytes(Vec<u8>),
}

/// Whether any thread has recorded. Under the engine none has, and nothing else is touched.
static RECORDING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static TRAIL: RefCell<Option<Vec<Drawn>>> = const { RefCell::new(None) };
}

/// Does `work`, and also gives the draws for the values that this thread built meanwhile.
pub fn record<R>(work: impl FnOnce() -> R) -> (R, Vec<Drawn>) {
    RECORDING.store(true, Ordering::Relaxed);
    let outer = TRAIL.replace(Some(Vec::new()));
    let result = work();
    (result, TRAIL.replace(outer).unwrap_or_default())
}

fn edit(change: impl FnOnce(&mut Vec<Drawn>)) {
    if RECORDING.load(Ordering::Relaxed) {
        TRAIL.with_borrow_mut(|trail| trail.as_mut().map(change));
    }
}

pub(crate) fn note(drawn: impl FnOnce() -> Drawn) {
    edit(|trail| trail.push(drawn()));
}

pub(crate) fn int(value: u64) {
    note(|| Drawn::Int(value));
}

/// Turns the last `count` numbers into one string of bytes.
pub(crate) fn join_bytes(count: usize) {
    edit(|trail| {
        let numbers = trail.drain(trail.len().saturating_sub(count)..);
        let bytes =
            numbers.map(|it| if let Drawn::Int(byte) = it { byte as u8 } else { 0 }).collect();
        trail.push(Drawn::Bytes(bytes));
    });
}
