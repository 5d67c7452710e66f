//! Finds two accesses to one byte, of which one writes, that nothing orders.

use super::clock::Clock;
use crate::ir::Addr;
use crate::machine::{Touch, Trie};
use std::ops::Range;

const WORD: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manner {
    Plain,
    Atomic,
    /// It counts as atomic, though it may not be.
    Unsure,
    Free,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub thread: usize,
    pub touch: Touch,
    pub manner: Manner,
    /// The instruction, or the end of the call of a model.
    pub at: Addr,
    /// The innermost place in the test's own code.
    pub owner: Addr,
}

impl Access {
    fn is_atomic(&self) -> bool {
        matches!(self.manner, Manner::Atomic | Manner::Unsure)
    }

    /// Whether all that races with `other` would race with this too.
    fn is_as_strong_as(&self, other: &Self) -> bool {
        self.touch.writes >= other.touch.writes && self.is_atomic() <= other.is_atomic()
    }
}

#[derive(Clone, Copy)]
struct Record {
    access: Access,
    /// Its thread's own time.
    time: u32,
    /// The bytes of the word.
    mask: u8,
}

impl Record {
    fn is_before(&self, clock: &Clock) -> bool {
        self.time <= clock.get(self.access.thread)
    }

    fn races_with(&self, access: &Access, mask: u8, clock: &Clock) -> bool {
        self.mask & mask != 0
            && (self.access.touch.writes || access.touch.writes)
            && !(self.access.is_atomic() && access.is_atomic())
            && !self.is_before(clock)
    }
}

/// For each word, the accesses that a later one could still race with.
#[derive(Clone, Default)]
pub struct Shadow(Trie<Vec<Record>>);

impl Shadow {
    /// Records an access that its thread makes at `clock`. Gives an earlier one that it races with.
    pub fn add(&mut self, access: Access, clock: &Clock) -> Option<Access> {
        let (start, time) = (access.touch.addr.0, clock.get(access.thread));
        let (end, mut found) = (start.saturating_add(access.touch.len), None);
        for word in start / WORD..end.div_ceil(WORD) {
            let below = |addr: u64| (1u16 << addr.saturating_sub(word * WORD).min(WORD)) - 1;
            let mask = (below(end) & !below(start)) as u8;
            let earlier = self.0.get(word).map_or(&[][..], Vec::as_slice);
            let racing = earlier.iter().find(|it| it.races_with(&access, mask, clock));
            found = found.or(racing.map(|it| it.access));
            let is_known = |it: &Record| {
                (it.access.thread, it.time, it.mask & mask) == (access.thread, time, mask)
                    && it.access.is_as_strong_as(&access)
            };
            if access.manner == Manner::Free || earlier.iter().any(is_known) {
                continue;
            }
            let is_covered = |it: &&Record| {
                it.mask & !mask == 0 && it.is_before(clock) && access.is_as_strong_as(&it.access)
            };
            let kept = earlier.iter().filter(|it| !is_covered(it)).copied();
            self.0.insert(word, kept.chain([Record { access, time, mask }]).collect());
        }
        found
    }

    /// Forgets memory that is put to a new use.
    pub fn forget(&mut self, range: &Range<u64>) {
        let mut words = Vec::new();
        self.0.each(&mut |word, _| words.extend(range.contains(&(word * WORD)).then_some(word)));
        words.into_iter().for_each(|word| self.0.remove(word));
    }
}

#[test]
fn a_race_is_found_exactly_when_some_pair_is_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut races = 0;
    for _ in 0..2000 {
        let (mut shadow, mut all) = (Shadow::default(), Vec::<(Access, u32)>::new());
        let mut clocks: [Clock; 3] = Default::default();
        (0..3).for_each(|thread| clocks[thread].tick(thread));
        for _ in 0..12 {
            let (thread, other) = (random.usize(..3), random.usize(..3));
            let released = clocks[other].clone();
            clocks[other].tick(other);
            clocks[thread].join(&released);
            let read = Touch::read(Addr(random.u64(..24)), random.u64(1..10));
            let touch = Touch { writes: random.u8(..3) == 0, ..read };
            let manner = if random.bool() { Manner::Plain } else { Manner::Atomic };
            let access = Access { thread, touch, manner, at: Addr(0), owner: Addr(0) };
            let is_race = all.iter().any(|(old, time)| {
                old.touch.conflicts_with(&touch)
                    && [old.manner, manner].contains(&Manner::Plain)
                    && *time > clocks[thread].get(old.thread)
            });
            assert_eq!(shadow.add(access, &clocks[thread]).is_some(), is_race);
            races += u32::from(is_race);
            if is_race {
                break;
            }
            all.push((access, clocks[thread].get(thread)));
        }
    }
    assert!((200..1900).contains(&races), "{races}");
}
