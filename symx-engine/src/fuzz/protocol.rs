//! What the fuzzer and the engine tell each other through shared memory.

use crate::native::Shared;
use std::sync::atomic::AtomicU64;

/// The tags of the engine's requests.
pub mod request {
    /// A tape to run and to mutate.
    pub const SEED: u8 = 0;
    /// The one word from which all random choices follow. It comes first.
    pub const RANDOM_SEED: u8 = 1;
}

/// The tags of the fuzzer's results, each of which has a tape.
pub mod result {
    /// With the tag of its ending.
    pub const FAILING: u8 = 0;
    /// With the blocks that it was the first to reach.
    pub const INTERESTING: u8 = 1;
    pub const EFFECT: u8 = 2;
}

#[repr(C)]
pub struct Status {
    /// How often the fuzzer has run the test.
    pub runs: AtomicU64,
    /// How often the engine has looked for the fuzzer's news.
    pub polls: AtomicU64,
    /// The processor time that the fuzzer has had, and had when it last reached new code.
    pub worked_us: AtomicU64,
    pub discovered_us: AtomicU64,
    /// Nonzero once the fuzzer need not leave time for the engine.
    pub hurried: AtomicU64,
    /// Nonzero while the fuzzer has to leave its core to other work.
    pub held: AtomicU64,
    /// Nonzero while a failure waits among the results.
    pub alarm: AtomicU64,
    /// How many inputs have passed, by their longest collection. The last counts all longer ones too.
    pub passes: [AtomicU64; 120],
}

impl Status {
    pub fn of(shared: &Shared) -> &Self {
        assert!(size_of::<Self>() <= size_of_val(&shared.words));
        // SAFETY: it fits, and both are nothing but atomic words.
        unsafe { &*shared.words.as_ptr().cast() }
    }
}
