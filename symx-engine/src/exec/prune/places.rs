//! Rests the places at which hardly any state is pruned.
//!
//! Paths come together at the first question of a loop's turn. A state that is not pruned there is
//! seldom pruned at the next ones, and looking it up and keeping it costs more than running it does.

use super::table::place;
use crate::machine::State;
use crate::tuning::exec::{MISSES_BEFORE_REST, MISSES_PER_HIT, RESTING_VISITS};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Places(FxHashMap<u64, Record>);

#[derive(Default)]
struct Record {
    /// Since the last rest, less those that pruned states have made up for.
    misses: u32,
    /// How many more visits it rests for.
    rest: u32,
}

impl Places {
    /// Counts a visit, and says whether the state is to be looked up and kept.
    pub fn is_awake(&mut self, state: &State) -> bool {
        let resting = self.0.get_mut(&place(state)).filter(|record| record.rest > 0);
        resting.map(|record| record.rest -= 1).is_none()
    }

    pub fn note(&mut self, state: &State, is_pruned: bool) {
        let record = self.0.entry(place(state)).or_default();
        record.misses = if is_pruned {
            record.misses.saturating_sub(MISSES_PER_HIT)
        } else {
            record.misses + 1
        };
        if record.misses == MISSES_BEFORE_REST {
            *record = Record { misses: 0, rest: RESTING_VISITS };
        }
    }
}
