//! What the fuzzer learns from a run, in a binary that was not built for fuzzing.
//!
//! The test runs in a copy of its code, which is made one function at a time as each is first
//! called. One copy counts the edges that a run takes, and another logs the operands of its
//! comparisons. The binary itself is never changed, so function pointers keep their values, and
//! code that cannot be copied runs where it is, unobserved.
//!
//! [`plan`] reads a function, [`emit`] writes its copy into the [`arena`], and [`copies`] links
//! them. [`routines`] are what copied code calls. [`operands`] says which constants code uses.

mod arena;
mod copies;
mod emit;
mod escape;
mod operands;
mod plan;
mod program;
mod routines;
#[cfg(test)]
mod tests;

pub use escape::Escaped;
pub use plan::{Site, Test};
pub use routines::{Comparison, Pair};

use super::dictionary::Dictionary;
use crate::image::Entry;
use crate::ir::Addr;
use arena::Arena;
use copies::{Copies, with_copies};
use program::Program;
use std::time::Duration;

/// Which copy of the code a run uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// It also logs the comparisons that are watched.
    Edges,
    Comparisons,
}

/// A process has at most one.
pub struct Observer {
    arena: &'static Arena,
    entry: Addr,
    /// Where each copy starts, once it does.
    entries: [Option<Entry>; 2],
    /// How many of the copied functions have given their constants.
    hinted: usize,
}

impl Observer {
    /// `None` if the system forbids making code.
    pub fn start(entry: Entry, max_allocation: Option<u64>) -> Option<Self> {
        let entry = Addr(entry as usize as u64);
        let program = Program::around(entry)?;
        let arena = Box::leak(Box::new(Arena::near(program.text())?));
        routines::install(arena, max_allocation);
        escape::install(arena.code());
        Copies::install(program, arena);
        Some(Self { arena, entry, entries: [None; 2], hinted: 0 })
    }

    /// Has `run` call the copy of the test. It is cut off after about `patience` of processor time.
    pub fn observe(
        &mut self,
        view: View,
        patience: Duration,
        run: &mut dyn FnMut(Entry),
    ) -> Option<Escaped> {
        let entry = *self.entries[view as usize].get_or_insert_with(|| {
            let copy = with_copies(|copies| copies.called(view, self.entry));
            // SAFETY: the copy does what the original does.
            unsafe { std::mem::transmute::<u64, Entry>(copy) }
        });
        routines::begin_run();
        escape::unless_slow(patience, &mut || run(entry))
    }

    /// How often each edge has been taken, modulo 256, in whole words, which the caller clears. With
    /// them come the [`Self::comparisons`].
    pub fn results(&mut self) -> (&mut [u64], &[Comparison]) {
        // SAFETY: the test is not running.
        (unsafe { self.arena.counters() }, routines::comparisons())
    }

    /// Shows, for each edge, the other one of its branch.
    pub fn with_siblings(&self, read: impl FnOnce(&[Option<u32>])) {
        with_copies(|copies| read(&copies.siblings));
    }

    /// How many edges there are in this one's function.
    pub fn crowd(&self, edge: u32) -> u32 {
        with_copies(|copies| {
            let after = copies.first_edges.partition_point(|&first| first <= edge);
            copies.first_edges.get(after).map_or(copies.edges.len() as u32, |&it| it)
                - copies.first_edges[after - 1]
        })
    }

    /// Where an edge leads.
    pub fn target(&self, edge: u32) -> Addr {
        with_copies(|copies| copies.edges[edge as usize])
    }

    /// The latest run's logged comparisons, in order.
    pub fn comparisons(&self) -> &[Comparison] {
        routines::comparisons()
    }

    /// The strings that the latest run under [`View::Comparisons`] gave to `memcmp` and its like.
    pub fn pairs(&self) -> Vec<Pair> {
        routines::take_pairs()
    }

    /// Whether the latest run asked for more than `max_allocation`.
    pub fn was_greedy(&self) -> bool {
        routines::was_greedy()
    }

    pub fn site(&self, site: u32) -> Site {
        with_copies(|copies| copies.sites[site as usize])
    }

    /// From now on, [`View::Edges`] logs this comparison too.
    pub fn watch(&mut self, site: u32) {
        with_copies(|copies| copies.watch(site));
    }

    /// The constants in the code at these blocks, and at the start of each function that is new.
    pub fn hints(&mut self, blocks: &[Addr]) -> Dictionary {
        with_copies(|copies| {
            let mut hints = Dictionary::default();
            let new = &copies.entered[std::mem::replace(&mut self.hinted, copies.entered.len())..];
            for &block in blocks.iter().chain(new) {
                operands::collect(&copies.program, block, &mut hints);
            }
            hints
        })
    }
}
