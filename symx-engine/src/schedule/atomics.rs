//! Rust's memory model: which stores a load may see, and what it then knows to have happened.
//!
//! The stores to a location are ordered as they have run, and a load sees none that has yet to run.

use super::clock::Clock;
use crate::expr::BinOp;
use crate::machine::Value;
use crate::tuning::schedule::STORES_KEPT;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Load,
    Store,
    Swap,
    Update(BinOp),
    Exchange { is_weak: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

impl Order {
    /// By the discriminants of std's `Ordering`.
    pub const ALL: [Self; 5] =
        [Self::Relaxed, Self::Release, Self::Acquire, Self::AcqRel, Self::SeqCst];

    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}

/// What one thread knows to have happened.
#[derive(Clone, Default)]
pub struct View {
    pub thread: usize,
    pub clock: Clock,
    /// Its clock at its last releasing fence, and what its next acquiring one will add.
    released: Clock,
    acquirable: Clock,
}

/// The one order of all `SeqCst` operations.
#[derive(Clone, Default)]
pub struct Sequence {
    count: u32,
    /// What has happened before some `SeqCst` fence.
    fenced: Clock,
}

impl Sequence {
    fn place(&mut self, order: Order) -> Option<u32> {
        self.count += u32::from(order == Order::SeqCst);
        (order == Order::SeqCst).then_some(self.count)
    }
}

impl View {
    pub fn new(thread: usize, mut clock: Clock) -> Self {
        clock.tick(thread);
        Self { thread, clock, ..Self::default() }
    }

    pub fn now(&self) -> u32 {
        self.clock.get(self.thread)
    }

    /// All that has happened so far, for another thread to acquire.
    pub fn release(&mut self) -> Clock {
        let clock = self.clock.clone();
        self.clock.tick(self.thread);
        clock
    }

    pub fn fence(&mut self, order: Order, sequence: &mut Sequence) {
        if order.acquires() {
            self.clock.join(&self.acquirable);
        }
        if let Some(place) = sequence.place(order) {
            self.clock.join(&sequence.fenced);
            self.clock.fence = place;
            sequence.fenced = self.clock.clone();
        }
        if order.releases() {
            self.released = self.release();
        }
    }
}

#[derive(Clone, Default)]
struct Store {
    /// Absent if the location is no scalar.
    value: Option<Value>,
    /// What a load of it acquires.
    released: Clock,
    /// Each thread that has made or read it, with its time then.
    seen: Vec<(usize, u32)>,
    /// The place of the first `SeqCst` operation that has made or read it.
    place: Option<u32>,
}

#[derive(Clone)]
pub struct Location {
    /// The latest is last.
    stores: Vec<Store>,
    /// How often its value has changed.
    pub version: u32,
    /// The operations that have come before bookkeeping wrote to it.
    pub bookkept: Clock,
}

impl Default for Location {
    fn default() -> Self {
        Self { stores: vec![Store::default()], version: 0, bookkept: Clock::default() }
    }
}

impl Location {
    fn latest(&mut self) -> &mut Store {
        self.stores.last_mut().expect("there is always one")
    }

    /// Hears what memory holds. If something else has written that, no older store can be seen.
    pub fn holds(&mut self, value: Option<Value>) {
        if self.latest().value != value {
            self.stores.drain(..self.stores.len() - 1);
            self.latest().value = value;
        }
    }

    /// How many stores before the latest a load may see.
    pub fn stale_stores(&self, view: &View, order: Order, sequence: &Sequence) -> usize {
        let is_ordered = order == Order::SeqCst;
        let is_known = |&(thread, time): &(usize, u32)| {
            time <= view.clock.get(thread) || is_ordered && time <= sequence.fenced.get(thread)
        };
        let hides_older = |store: &Store| {
            store.seen.iter().any(is_known)
                || store.place.is_some_and(|place| is_ordered || place < view.clock.fence)
        };
        self.stores[1..].iter().rev().take_while(|store| !hides_older(store)).count()
    }

    /// Reads the store that has `age` others after it, or else the oldest.
    pub fn load(
        &mut self,
        age: usize,
        view: &mut View,
        order: Order,
        sequence: &mut Sequence,
    ) -> Option<Value> {
        let index = self.stores.len().saturating_sub(age + 1);
        let store = &mut self.stores[index];
        if store.seen.iter().all(|&(thread, _)| thread != view.thread) {
            store.seen.push((view.thread, view.now()));
        }
        store.place = store.place.or(sequence.place(order));
        let known = if order.acquires() { &mut view.clock } else { &mut view.acquirable };
        known.join(&store.released);
        store.value
    }

    /// A store that `updates` has read the one before, and passes on what that released.
    pub fn store(
        &mut self,
        value: Option<Value>,
        updates: bool,
        view: &mut View,
        order: Order,
        sequence: &mut Sequence,
    ) {
        let seen = vec![(view.thread, view.now())];
        let mut released = if order.releases() { view.release() } else { view.released.clone() };
        if updates {
            released.join(&self.latest().released);
        }
        self.version += u32::from(value.is_none() || value != self.latest().value);
        self.stores.push(Store { value, released, seen, place: sequence.place(order) });
        self.stores.drain(..self.stores.len().saturating_sub(STORES_KEPT));
    }

    /// What the latest store has released, to which bookkeeping adds.
    pub fn released(&mut self) -> &mut Clock {
        &mut self.latest().released
    }
}
