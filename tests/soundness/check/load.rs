//! Busy work ahead of a function, which makes a search long enough to be shared among workers.

use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::hint::black_box;

/// With this many hashed words, the engine starts the search again under another kind of hash key.
const HASHED: u32 = 8500;
/// How many times longer than the others the slow part takes.
const SLOWER: u64 = 4;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Load {
    /// The inputs fall into this many parts by their keys. It is a power of two.
    pub parts: u32,
    /// The part that ends last. If the claim fails here, a search that ends early is a false proof.
    pub slow: u32,
    pub turns: u64,
    /// Whether the slow part makes the search start again, while workers have the others.
    pub restarts: bool,
}

impl Load {
    pub fn bear(self, key: u32) {
        if symx::concretize(key & (self.parts - 1)) != self.slow {
            return spin(self.turns);
        }
        if self.restarts {
            spin(self.turns / 10);
            black_box((0..HASHED).collect::<HashSet<u32>>());
        }
        spin(SLOWER * self.turns);
    }
}

fn spin(turns: u64) {
    let mut turn = 0;
    while turn < turns {
        turn = black_box(turn) + 1;
    }
}
