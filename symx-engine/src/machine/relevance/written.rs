//! Heap bytes of which a run needs only that they were written, such as those of an output buffer.
//!
//! What goes to standard output decides nothing, but passing an unwritten byte to the system is a
//! failure. Such a need follows copies within the heap. Any other source becomes relevant in full.

use super::relevant::{Mask, NONE, ones, parts, unite};
use super::trace::Event;
use crate::ir::Addr;
use crate::machine::page::locate;
use crate::machine::trie::Trie;
use crate::machine::{Machine, Stop, Value};

#[derive(Clone, Default)]
pub struct Written(pub(super) Trie<Mask>);

impl Written {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn absorb(&mut self, other: &Self) {
        unite(&mut self.0, &other.0);
    }

    /// Adds the bytes from `start` on for which `bits` has a one.
    pub fn mark(&mut self, start: Addr, bits: u64) {
        for (at, run) in parts(start, 64) {
            let addr = start.offset(at);
            self.change(addr, |word| word | (bits >> at & ones(run)) << (addr.0 % 64));
        }
    }

    /// Removes up to 64 bytes, and gives those that it had.
    pub fn take(&mut self, start: Addr, len: u32) -> u64 {
        parts(start, len.into()).fold(0, |bits, (at, run)| {
            let shift = start.offset(at).0 % 64;
            let word = self.change(start.offset(at), |word| word & !(ones(run) << shift));
            bits | (word >> shift & ones(run)) << at
        })
    }

    /// Gives the word of the mask that `addr` is in, as it was.
    fn change(&mut self, addr: Addr, change: impl Fn(u64) -> u64) -> u64 {
        let (number, at) = locate(addr);
        let mut mask = self.0.get(number).copied().unwrap_or(NONE);
        let before = mask[at / 64];
        mask[at / 64] = change(before);
        match mask {
            _ if mask[at / 64] == before => {}
            NONE => self.0.remove(number),
            _ => self.0.insert(number, mask),
        }
        before
    }
}

impl Machine {
    /// The bytes at `from`, unless they are all numbers. If none is unwritten, a trace says only that.
    /// So what comes of the call must not depend on anything else about them.
    pub fn glance(&mut self, from: Addr, len: u64) -> Result<Option<Vec<Value>>, Stop> {
        let mark = self.recorder.mark();
        let values = match self.read_known(from, len)? {
            Some(_) => None,
            None => Some(self.read_values(from, len)?),
        };
        if !values.iter().flatten().any(|&byte| self.is_tainted(byte)) {
            self.recorder.retract_reads(mark, from, len);
            self.recorder.hear(Event::Glanced(from, len));
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn it_holds_what_a_set_of_addresses_does() {
        let (mut rng, mut written) = (fastrand::Rng::with_seed(1), Written::default());
        let mut set = BTreeSet::new();
        for _ in 0..5000 {
            let (start, bits, len) = (rng.u64(..700), rng.u64(..) & rng.u64(..), rng.u32(1..=64));
            written.mark(Addr(start), bits);
            set.extend((0..64).filter(|at| bits >> at & 1 == 1).map(|at| start + at));
            let start = rng.u64(..700);
            let taken = (0..len.into()).map(|at| u64::from(set.remove(&(start + at))) << at);
            assert_eq!(written.take(Addr(start), len), taken.sum());
        }
    }
}
