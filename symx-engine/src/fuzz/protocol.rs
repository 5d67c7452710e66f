//! What the fuzzer and the engine tell each other through shared memory.

use super::kept::Stored;
use crate::native::{Log, Queue, Shared};
use crate::tuning::fuzz::{MAX_STORED, QUEUE_SIZE};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// The tags of the fuzzer's results, each of which has a tape. None is ever lost.
pub mod result {
    /// With the tag of its ending.
    pub const FAILING: u8 = 0;
    pub const EFFECT: u8 = 1;
    pub const SLOW: u8 = 2;
    pub const GREEDY: u8 = 3;
}

/// The tags of its other news, each of which has a tape too.
pub mod news {
    /// With the blocks that it was the first to reach, if any.
    pub const INTERESTING: u8 = 0;
    /// With a block that it came close to, and the cells that decide.
    pub const BLOCKED: u8 = 1;
}

#[repr(C)]
pub struct Status {
    /// All random choices follow from this.
    pub seed: AtomicU64,
    /// Zero for none.
    pub max_allocation: AtomicU64,
    /// In microseconds. No run gets longer.
    pub max_run_time: AtomicU64,
    /// How often the fuzzer has run the test.
    pub runs: AtomicU64,
    /// How many edges those runs have taken.
    pub edges: AtomicU64,
    /// How often the engine has looked for the fuzzer's news.
    pub polls: AtomicU64,
    /// The processor time that the fuzzer has had, and had when it last reached new code.
    pub worked_us: AtomicU64,
    pub discovered_us: AtomicU64,
    /// Nonzero once the fuzzer need not leave time for the engine.
    pub hurried: AtomicU64,
    /// Nonzero while a proof is likely to come in time, so that the fuzzer's share does not grow.
    pub awaits_proof: AtomicU64,
    /// Nonzero while the fuzzer has to leave its core to other work.
    pub held: AtomicU64,
    /// Nonzero while a likely failure waits among the results.
    pub alarm: AtomicU64,
    /// Nonzero while a stored input is being run again. It is then one more than that input's index.
    pub replaying: AtomicU64,
    /// Nonzero if the process has ended of its own accord, to give its memory back.
    pub has_retired: AtomicU64,
    /// How many inputs have passed, by their longest collection. The last counts all longer ones too.
    pub passes: [AtomicU64; 120],
    /// Tapes to run and to mutate. The tag is 1 for those of another fuzzer.
    pub seeds: Queue<QUEUE_SIZE>,
    pub news: Queue<QUEUE_SIZE>,
    pub store: Store,
}

impl Status {
    pub fn of(shared: &Shared) -> &Self {
        assert!(size_of::<Self>() <= size_of_val(&shared.words));
        // SAFETY: it fits, and any bytes are valid for it.
        unsafe { &*shared.words.as_ptr().cast() }
    }
}

/// The corpus, where it outlives the fuzzing process. One log is in use while the other is rewritten.
#[repr(C)]
pub struct Store {
    generation: AtomicU64,
    logs: [Log<MAX_STORED>; 2],
}

impl Store {
    pub fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    fn log(&self, generation: u64) -> &Log<MAX_STORED> {
        &self.logs[generation as usize % 2]
    }

    pub fn add(&self, input: &Stored) {
        self.log(self.generation()).push(input.is_studied.into(), &[], &input.tape);
    }

    pub fn replace(&self, inputs: impl Iterator<Item = Stored>) {
        let log = self.log(self.generation() + 1);
        log.clear();
        inputs.for_each(|input| _ = log.push(input.is_studied.into(), &[], &input.tape));
        self.generation.fetch_add(1, SeqCst);
    }

    pub fn read(&self) -> Vec<Stored> {
        loop {
            let generation = self.generation();
            let records = self.log(generation).records();
            let all = records.map(|it| Stored { is_studied: it.tag != 0, tape: it.bytes.into() });
            let all = all.collect();
            if self.generation() == generation {
                return all;
            }
        }
    }
}
