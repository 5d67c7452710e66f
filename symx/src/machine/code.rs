//! The cache of lifted blocks.

use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Trap};
use crate::x86;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const RECENT: usize = 1 << 13;

/// Names a modelled function to the layer that models it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intercept(pub u16);

/// A block and what is known about it.
pub struct Entry {
    pub block: Rc<Block>,
    pub intercept: Option<Intercept>,
    /// Whether the block concretizes the symbolic values that it computes with.
    pub foreign: bool,
    /// How often it was entered, over all states. Saturates.
    pub visits: u32,
}

pub struct Code {
    image: Rc<Image>,
    entries: Vec<Entry>,
    by_start: FxHashMap<Addr, u32>,
    /// A direct-mapped cache in front of `by_start`.
    recent: Box<[(Addr, u32); RECENT]>,
    intercepts: FxHashMap<Addr, Intercept>,
    is_foreign: Box<dyn Fn(Addr) -> bool>,
    /// The blocks that have run, in the order in which they first did.
    pub reached: Vec<Addr>,
}

impl Code {
    pub fn new(
        image: Rc<Image>,
        intercepts: FxHashMap<Addr, Intercept>,
        is_foreign: Box<dyn Fn(Addr) -> bool>,
    ) -> Self {
        Self {
            image,
            entries: Vec::new(),
            by_start: FxHashMap::default(),
            recent: Box::new([(Addr(0), u32::MAX); RECENT]),
            intercepts,
            is_foreign,
            reached: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, start: Addr) -> &mut Entry {
        let slot = (start.0 ^ start.0 >> 13) as usize % RECENT;
        let (cached, mut index) = self.recent[slot];
        if cached != start || index == u32::MAX {
            index = self.index_of(start);
            self.recent[slot] = (start, index);
        }
        &mut self.entries[index as usize]
    }

    pub fn block(&mut self, start: Addr) -> Rc<Block> {
        Rc::clone(&self.entry(start).block)
    }

    /// From now on, stops at `start`. Gives false, having done nothing, if it stops there already.
    pub fn intercept(&mut self, start: Addr, which: Intercept) -> bool {
        if self.intercepts.contains_key(&start) {
            return false;
        }
        self.intercepts.insert(start, which);
        self.entry(start).intercept = Some(which);
        true
    }

    /// How often the block at `start` has run.
    pub fn visits(&self, start: Addr) -> u32 {
        self.by_start.get(&start).map_or(0, |&index| self.entries[index as usize].visits)
    }

    #[inline(never)]
    fn index_of(&mut self, start: Addr) -> u32 {
        if let Some(&index) = self.by_start.get(&start) {
            return index;
        }
        let block = if self.image.code(start).is_some() {
            x86::lift(start, &|addr| self.image.code(addr))
        } else {
            not_code(start)
        };
        let index = self.entries.len() as u32;
        self.entries.push(Entry {
            block: Rc::new(block),
            intercept: self.intercepts.get(&start).copied(),
            foreign: (self.is_foreign)(start),
            visits: 0,
        });
        self.by_start.insert(start, index);
        index
    }
}

fn not_code(start: Addr) -> Block {
    Block {
        start,
        end: start,
        ops: Box::default(),
        exit: Exit::Trap(Trap::Protection),
        marks: Box::default(),
        native: Box::default(),
        slots: crate::ir::Slot::REGISTERS as u16,
        reads_flags: false,
    }
}
