//! Asks the processor early for the blocks that are likely to be interpreted next.
//!
//! A large program's start-up runs once for each size of input. That is too seldom to translate it, and
//! its blocks outgrow the caches, so the interpreter would mostly wait for memory. But they are numbered
//! in the order in which they were first needed, and are mostly needed in that order again.

use crate::tuning::machine::{PREFETCHED_BLOCKS, PREFETCHED_BYTES};
use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::ops::Range;

const CACHE_LINE: usize = 64;

/// The addresses of what the interpreter reads to run one block.
pub type Footprint = [Range<usize>; 4];

pub fn span<T: ?Sized>(of: &T) -> Range<usize> {
    let start = (&raw const *of).addr();
    start..start + size_of_val(of).min(PREFETCHED_BYTES)
}

#[derive(Default)]
pub struct Prefetcher {
    /// By the block's number.
    blocks: Vec<Footprint>,
    /// The number after the last that was asked for.
    next: usize,
}

impl Prefetcher {
    pub fn add(&mut self, block: Footprint) {
        self.blocks.push(block);
    }

    /// Hears that the block with this number is about to run.
    #[inline(always)]
    pub fn follow(&mut self, number: usize) {
        let end = self.blocks.len().min(number + 1 + PREFETCHED_BLOCKS);
        let start = if (number + 1..=end).contains(&self.next) { self.next } else { number + 1 };
        for bytes in self.blocks[start..end].as_flattened() {
            for line in (bytes.start & !(CACHE_LINE - 1)..bytes.end).step_by(CACHE_LINE) {
                // SAFETY: every x86-64 processor has the instruction, which reads nothing and never faults.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(line)) };
            }
        }
        self.next = end;
    }
}
