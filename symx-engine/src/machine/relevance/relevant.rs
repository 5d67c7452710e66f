//! The bytes of a state that a run depends on.

use super::Probe;
use super::flow::exit_reads;
use super::written::Written;
use crate::ir::{Addr, Slot};
use crate::machine::Machine;
use crate::machine::observers::Hashing;
use crate::machine::page::{PAGE, locate};
use crate::machine::trie::Trie;

/// A bit for each byte of a page.
pub type Mask = [u64; PAGE / 64];
pub const NONE: Mask = [0; PAGE / 64];

#[derive(Clone, Default)]
pub struct Relevant {
    /// Sorted, each with its relevant bytes.
    pub(super) slots: Vec<(Slot, u8)>,
    pub(super) pages: Trie<Mask>,
    pub(super) written: Written,
    /// The heap blocks that are used, by [`Heap::key`].
    pub(super) blocks: Trie<()>,
    pub(super) hashing: Hashing,
}

impl Relevant {
    /// What the state in the machine needs to get past the exit that it has stopped at, if it has.
    pub fn at_exit(m: &mut Machine) -> Self {
        let block = m.code.block(m.state.pc);
        let is_at_exit = m.state.resume == Some(block.ops.len() as u32);
        let slots = exit_reads(&block).filter(|_| is_at_exit).into_iter().collect();
        Self { slots, ..Self::default() }
    }

    /// Whether what the probe looks at is among it.
    pub fn has(&self, probe: Probe) -> bool {
        match probe {
            Probe::Slot(slot, part) => {
                self.slots.iter().any(|it| it.0 == slot && it.1 >> part & 1 == 1)
            }
            Probe::Memory(addr) => {
                let (number, at) = locate(addr);
                self.pages.get(number).is_some_and(|mask| mask[at / 64] >> (at % 64) & 1 == 1)
            }
            Probe::Hashed => self.hashing != Hashing::Nothing,
        }
    }

    pub fn absorb(&mut self, other: Self) {
        let Self { slots, pages, written, blocks, hashing } = other;
        self.hashing = hashing.max(self.hashing);
        for (slot, bytes) in slots {
            match self.slots.binary_search_by_key(&slot, |it| it.0) {
                Ok(at) => self.slots[at].1 |= bytes,
                Err(at) => self.slots.insert(at, (slot, bytes)),
            }
        }
        unite(&mut self.pages, &pages);
        self.written.absorb(&written);
        self.blocks.unite(&blocks, &|(), ()| ());
    }
}

pub fn unite(masks: &mut Trie<Mask>, others: &Trie<Mask>) {
    masks.unite(others, &|own, other| std::array::from_fn(|at| own[at] | other[at]));
}

/// Splits a run into parts that each lie in one word of a mask, and gives each its offset.
pub fn parts(start: Addr, len: u64) -> impl Iterator<Item = (u64, u32)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let run = (len - done).min(64 - start.offset(done).0 % 64);
        done += run;
        (run > 0).then_some((done - run, run as u32))
    })
}

pub fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}
