//! The counters that all of a test's processes share. No verdict rests on them.

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};

#[derive(Default)]
pub struct Counters {
    /// How many of the processes are exploring at the moment.
    pub busy: AtomicUsize,
    /// Nonzero when the leader should look at its messages, even in the middle of a query.
    pub news: AtomicU64,
    /// The memory of all the processes together.
    pub memory: AtomicU64,
    /// Whether the searches mostly rest, so that fuzzers have the cores.
    pub fuzzers_lead: AtomicBool,
    started: AtomicU32,
}

/// What the workers that have parts of one search share.
#[derive(Default)]
pub struct Signals {
    /// How many they are.
    pub holders: AtomicUsize,
    /// Nonzero when they should report what they have and end.
    pub stop: AtomicU64,
    /// The least size that the leader has kept of the search.
    pub leader_at: AtomicUsize,
}

impl Signals {
    pub fn new() -> Option<&'static Self> {
        shared(Self::default())
    }
}

/// Puts `value` where this process's forks see its changes.
fn shared<T>(value: T) -> Option<&'static T> {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the mapping is new, large enough, aligned to a page and never unmapped.
    unsafe {
        let place = mmap_anonymous(std::ptr::null_mut(), size_of::<T>(), access, MapFlags::SHARED);
        let place = place.ok()?.cast::<T>();
        place.write(value);
        Some(&*place)
    }
}

impl Counters {
    /// Counters that this process, which is busy, will share with its forks.
    pub fn new() -> Option<&'static Self> {
        shared(Self { busy: 1.into(), ..Self::default() })
    }

    pub fn new_id(&self) -> u32 {
        self.started.fetch_add(1, SeqCst)
    }

    /// Counts one more busy process, if there are fewer than `most`.
    pub fn join(&self, most: usize) -> bool {
        self.busy.fetch_update(SeqCst, SeqCst, |busy| (busy < most).then_some(busy + 1)).is_ok()
    }

    /// Counts one fewer, unless that would leave none.
    pub fn leave_to_others(&self) -> bool {
        self.busy.fetch_update(SeqCst, SeqCst, |busy| (busy > 1).then(|| busy - 1)).is_ok()
    }
}
