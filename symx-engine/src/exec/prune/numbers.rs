//! Which numbers are worth making loose: those that alone keep many states apart, while that pays.

use crate::expr::Term;
use crate::machine::Probe;
use crate::tuning::exec::{
    LOOSE_AFTER, LOOSE_CREDIT, LOOSE_RETRY, LOOSE_TRIAL_COST, LOOSE_USE_WORTH,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A `variable` that stands where the state before the trial has `value`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub probe: Probe,
    pub variable: Term,
    pub value: u8,
    /// How many steps had been traced by then.
    pub began: u64,
}

/// For each byte that has alone told two futures apart.
#[derive(Default)]
pub struct Numbers(FxHashMap<Probe, Record>);

struct Record {
    /// How often it has.
    seen: u32,
    /// The steps that its trials may still take. Each use of their futures adds to it.
    credit: u64,
    /// How many steps must have been traced before its next trial.
    rests_until: u64,
    /// The values that have had to be fixed again, as for an address.
    pinned: FxHashSet<u8>,
}

impl Default for Record {
    fn default() -> Self {
        Self { seen: 0, credit: LOOSE_CREDIT, rests_until: 0, pinned: FxHashSet::default() }
    }
}

impl Numbers {
    /// Whether it has been noted often enough for trials.
    pub fn is_known(&self, probe: Probe) -> bool {
        self.0.get(&probe).is_some_and(|it| it.seen >= LOOSE_AFTER)
    }

    pub fn note(&mut self, probe: Probe) {
        self.0.entry(probe).or_default().seen += 1;
    }

    /// Whether it is worth a trial, now that so many steps have been traced.
    pub fn is_due(&self, probe: Probe, traced: u64) -> bool {
        self.is_known(probe) && self.0[&probe].rests_until <= traced
    }

    pub fn pin(&mut self, Number { probe, value, .. }: Number) {
        self.0.entry(probe).or_default().pinned.insert(value);
    }

    pub fn is_pinned(&self, probe: Probe, value: u8) -> bool {
        self.0.get(&probe).is_some_and(|it| it.pinned.contains(&value))
    }

    pub fn pass(&mut self, number: Number, traced: u64) {
        self.charge(number.probe, traced - number.began + LOOSE_TRIAL_COST, traced);
    }

    pub fn fail(&mut self, number: Number, traced: u64) {
        self.charge(number.probe, traced - number.began + LOOSE_CREDIT, traced);
    }

    /// Hears that a state has had the future of one with a loose number there.
    pub fn count_use(&mut self, probe: Probe) {
        self.0.entry(probe).and_modify(|it| it.credit += LOOSE_USE_WORTH);
    }

    fn charge(&mut self, probe: Probe, steps: u64, traced: u64) {
        let record = self.0.entry(probe).or_default();
        record.credit = record.credit.checked_sub(steps).unwrap_or_else(|| {
            tracing::trace!(?probe, "a loose number rests");
            record.rests_until = traced * LOOSE_RETRY;
            LOOSE_CREDIT
        });
    }
}
