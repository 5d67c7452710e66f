//! The cache of lifted blocks.

use super::Predicate;
use super::checks::Instrumenter;
use super::jit::{Jit, Translated};
use super::peculiar::Peculiar;
use super::prefetch::{Prefetcher, span};
use super::relevance::record::Record;
use crate::analysis::checks::{Catalog, Check};
use crate::expr::Term;
use crate::image::{Image, Object};
use crate::ir::{Addr, Block, Exit, Trap};
use crate::tuning::machine::{HOT_VISITS, INSPECTED_BLOCKS, RECENT_BLOCKS};
use crate::x86;
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// Names a modelled function to the layer that models it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intercept(pub u16);

/// A block and what is known about it.
pub struct Entry {
    pub block: Rc<Block>,
    pub record: Record,
    pub intercept: Cell<Option<Intercept>>,
    /// Whether the block concretizes the symbolic values that it computes with.
    pub foreign: bool,
    /// How often it was entered, over all states.
    pub visits: Cell<u64>,
    pub translated: Cell<Option<Translated>>,
    /// That of the function which starts here. The block is then not translated.
    pub predicate: OnceCell<Box<Predicate>>,
}

pub struct Code {
    image: Rc<Image>,
    /// Translated code points to these, so none is ever removed.
    entries: FxHashMap<Addr, Rc<Entry>>,
    /// The same, by the number in their records.
    numbered: Vec<Rc<Entry>>,
    prefetcher: Prefetcher,
    /// A direct-mapped cache in front of `entries`.
    recent: Box<[(Addr, Option<Rc<Entry>>)]>,
    intercepts: FxHashMap<Addr, Intercept>,
    is_foreign: Box<dyn Fn(Addr) -> bool>,
    /// Whether hot blocks are translated to native code.
    translates: bool,
    /// Made for the first hot block.
    jit: Option<Jit>,
    /// The blocks that have run, in the order in which they first did.
    pub reached: Vec<Addr>,
    pub peculiar: Peculiar,
    /// The functions in whose place some path may run another.
    pub redirected: Vec<Addr>,
    /// How many more blocks are to be inspected for the seeding of a generator.
    pub(super) inspections: u32,
    /// Whether code has been met that may move to another stack.
    pub(super) switches_stacks: bool,
    /// Present if all checks are on.
    pub(super) instrumenter: Option<Instrumenter>,
}

impl Code {
    pub fn new(
        image: Rc<Image>,
        intercepts: FxHashMap<Addr, Intercept>,
        is_foreign: Box<dyn Fn(Addr) -> bool>,
        translates: bool,
    ) -> Self {
        Self {
            image,
            entries: FxHashMap::default(),
            numbered: Vec::new(),
            prefetcher: Prefetcher::default(),
            recent: vec![(Addr(0), None); RECENT_BLOCKS].into(),
            intercepts,
            is_foreign,
            translates,
            jit: None,
            reached: Vec::new(),
            peculiar: Peculiar::default(),
            redirected: Vec::new(),
            inspections: 0,
            switches_stacks: false,
            instrumenter: None,
        }
    }

    /// Turns all checks on. No block may have been lifted.
    pub fn check_all(&mut self) {
        assert!(self.entries.is_empty(), "a block has been lifted without its checks");
        self.instrumenter = Some(Instrumenter::new(Catalog::new(Rc::clone(&self.image))));
    }

    pub(super) fn check(&self, rule: u32) -> Rc<Check> {
        let instrumenter = self.instrumenter.as_ref().expect("only it makes checks");
        Rc::clone(&instrumenter.checks[rule as usize])
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, start: Addr) -> Rc<Entry> {
        let slot = recent_slot(start);
        match &self.recent[slot] {
            (cached, Some(entry)) if *cached == start => Rc::clone(entry),
            _ => self.fetch(start, slot),
        }
    }

    pub(super) fn numbered(&self, number: usize) -> &Entry {
        &self.numbered[number]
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
        let entry = self.entry(start);
        entry.intercept.set(Some(which));
        if let (Some(jit), Some(translated)) = (&mut self.jit, entry.translated.take()) {
            jit.retire(translated);
        }
        true
    }

    /// The same, for a function of which nothing may be assumed any more, even if it has a model.
    pub fn redirect(&mut self, start: Addr, which: Intercept) {
        self.intercept(start, which);
        if !self.redirected.contains(&start) {
            self.redirected.push(start);
        }
    }

    pub fn set_predicate(&mut self, start: Addr, predicate: Predicate) {
        let entry = self.entry(start);
        entry.predicate.get_or_init(|| Box::new(predicate));
        if let (Some(jit), Some(translated)) = (&mut self.jit, entry.translated.take()) {
            jit.retire(translated);
        }
    }

    pub(super) fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let predicates = self.entries.values().filter_map(|entry| entry.predicate.get());
        predicates.for_each(|predicate| predicate.each_term(visit));
    }

    pub fn is_modelled(&self, start: Addr) -> bool {
        self.intercepts.contains_key(&start)
    }

    /// The block at `start`, if it has been lifted.
    pub fn lifted(&self, start: Addr) -> Option<&Block> {
        self.entries.get(&start).map(|entry| &*entry.block)
    }

    /// How often the block at `start` has run. Saturates.
    pub fn visits(&self, start: Addr) -> u32 {
        let visits = self.entries.get(&start).map_or(0, |entry| entry.visits.get());
        visits.try_into().unwrap_or(u32::MAX)
    }

    /// Counts a visit.
    #[inline(always)]
    pub(super) fn visit(&mut self, entry: &Entry) {
        entry.visits.set(entry.visits.get() + 1);
        match entry.visits.get() {
            1 => self.reach(&entry.block),
            2..HOT_VISITS => self.prefetcher.follow(entry.record.number as usize),
            HOT_VISITS if entry.predicate.get().is_none() => self.translate(entry),
            _ => {}
        }
    }

    #[inline(never)]
    fn reach(&mut self, block: &Block) {
        self.reached.push(block.start);
        self.peculiar.note(&self.image, block);
        self.inspections = INSPECTED_BLOCKS;
    }

    #[inline(always)]
    pub(super) fn jit(&mut self) -> Option<&mut Jit> {
        self.jit.as_mut()
    }

    #[inline(never)]
    pub(super) fn translate(&mut self, entry: &Entry) {
        if self.translates && self.jit.is_none() {
            self.jit = Jit::new();
            self.translates = self.jit.is_some();
        }
        if let Some(jit) = &mut self.jit {
            jit.translate(entry, &self.entries, &self.image);
        }
    }

    #[inline(never)]
    fn fetch(&mut self, start: Addr, slot: usize) -> Rc<Entry> {
        let entry = match self.entries.get(&start) {
            Some(entry) => Rc::clone(entry),
            None if self.image.code(start).is_none() => self.add(not_code(start)),
            None => {
                let mut block = x86::lift(start, &|addr| self.image.code(addr));
                if let Some(instrumenter) = &mut self.instrumenter {
                    block = instrumenter.instrument(block);
                }
                self.add(block)
            }
        };
        self.recent[slot] = (start, Some(Rc::clone(&entry)));
        entry
    }

    /// The unwinder, `longjmp` and the dynamic loader set `rsp` only to leave frames for good.
    fn may_switch_stacks(&self, block: &Block) -> bool {
        let len = (block.end.0 - block.start.0) as usize;
        let Some(code) = self.image.code(block.start) else { return false };
        let is_the_systems = || {
            let object = self.image.region(block.start).map(|region| &region.object);
            let is_system = |name: &str| {
                ["libgcc_s.", "libc.", "libc-", "ld-"].iter().any(|it| name.starts_with(it))
            };
            matches!(object, Some(Object::Library(name)) if is_system(name))
                && !self.image.import(block.start).is_some_and(|name| name.ends_with("context"))
        };
        x86::replaces_rsp(&code[..len.min(code.len())]) && !is_the_systems()
    }

    pub(super) fn add(&mut self, block: Block) -> Rc<Entry> {
        let start = block.start;
        self.switches_stacks |= self.may_switch_stacks(&block);
        let entry = Rc::new(Entry {
            record: Record::of(&block, self.numbered.len() as u32, &self.image),
            block: Rc::new(block),
            intercept: Cell::new(self.intercepts.get(&start).copied()),
            foreign: (self.is_foreign)(start),
            visits: Cell::new(0),
            translated: Cell::new(None),
            predicate: OnceCell::new(),
        });
        self.numbered.push(Rc::clone(&entry));
        let (slot, block) = (&self.recent[recent_slot(start)], &*entry.block);
        self.prefetcher.add([span(slot), span(&*entry), span(block), span(&*block.ops)]);
        Rc::clone(self.entries.entry(start).or_insert(entry))
    }
}

#[inline(always)]
fn recent_slot(start: Addr) -> usize {
    (start.0 ^ start.0 >> 12) as usize % RECENT_BLOCKS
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
