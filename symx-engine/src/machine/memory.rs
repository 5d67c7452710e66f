//! A state's address space: the pages that it has written, over the snapshot, heap and mappings.

use super::heap::Heap;
use super::observers::Observers;
use super::page::{Byte, PAGE, Page};
use super::trie::Trie;
use super::{Machine, Stop};
use crate::expr::{Term, Terms, Width};
use crate::image::Image;
use crate::ir::Addr;
use crate::outcome::FailureKind;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;

/// Anonymous mappings are made here, above the modelled heap and below the real process's own.
const MAPPINGS: Range<u64> = 0x4000_0000_0000..0x5000_0000_0000;
/// The unmapped space before each mapping, and how far below a stack an access is an overflow.
const GAP: u64 = 1 << 20;
const HOST_PAGE: usize = 4096;

/// What may be done with a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    None,
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    range: Range<u64>,
    protection: Protection,
    is_stack: bool,
}

#[derive(Clone)]
pub struct Memory {
    /// Only the pages of mappings, and writable ones, are ever put here.
    pub pages: Trie<Page>,
    pub heap: Heap,
    pub observers: Observers,
    pub mappings: Option<Rc<Vec<Mapping>>>,
    pub mapped_end: u64,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            pages: Trie::default(),
            heap: Heap::default(),
            observers: Observers::default(),
            mappings: None,
            mapped_end: MAPPINGS.start,
        }
    }
}

impl Memory {
    fn mappings(&self) -> &[Mapping] {
        self.mappings.as_deref().map_or(&[], Vec::as_slice)
    }

    fn mapping(&self, addr: u64) -> Option<&Mapping> {
        self.mappings().iter().find(|mapping| mapping.range.contains(&addr))
    }

    /// Whether a mapping's protection, or its absence, rules out the use of a page.
    #[inline]
    fn forbids(&self, number: u64, wanted: Protection) -> bool {
        let start = number.wrapping_mul(PAGE as u64);
        MAPPINGS.contains(&start) && self.mapping(start).is_none_or(|it| it.protection < wanted)
    }

    /// Whether mappings cover the whole range.
    fn covers(&self, range: &Range<u64>) -> bool {
        let shared = |it: &Mapping| {
            it.range.end.min(range.end).saturating_sub(it.range.start.max(range.start))
        };
        self.mappings().iter().map(shared).sum::<u64>() == range.end - range.start
    }

    /// Gives the mapped parts of `range` a new protection, or with `None` removes them.
    fn change(&mut self, range: &Range<u64>, protection: Option<Protection>) {
        let mut changed = Vec::new();
        for old in self.mappings() {
            let [start, end] =
                [range.start, range.end].map(|it| it.clamp(old.range.start, old.range.end));
            let kept = Some(old.protection);
            for (range, protection) in [
                (old.range.start..start, kept),
                (start..end, protection),
                (end..old.range.end, kept),
            ] {
                match (changed.last_mut(), protection.filter(|_| !range.is_empty())) {
                    (_, None) => {}
                    (Some(Mapping { range: last, protection: same, .. }), Some(protection))
                        if (last.end, *same) == (range.start, protection) =>
                    {
                        last.end = range.end;
                    }
                    (_, Some(protection)) => changed.push(Mapping { range, protection, ..*old }),
                }
            }
        }
        self.mappings = (!changed.is_empty()).then(|| Rc::new(changed));
    }

    /// The contents of a writable page that the state has not written.
    pub fn untouched(&self, backing: &mut Backing, terms: &mut Terms, number: u64) -> Option<Page> {
        let start = number * PAGE as u64;
        let block = self.heap.block(Addr(start));
        let mut page = if Heap::spans(Addr(start)) {
            block?.untouched(backing, terms, Addr(start))
        } else if MAPPINGS.contains(&start) {
            self.mapping(start).map(|_| Page::filled(0, 0))
        } else if backing.unused_stack.contains(&start) {
            Some(Page::filled(0, 0))
        } else {
            backing.image.region(Addr(start)).filter(|region| region.writable)?;
            backing.page(number).cloned()
        };
        self.observers.mark_guards(Addr(start), block, page.as_mut()?);
        page
    }
}

/// What all states read where they have not written.
pub struct Backing {
    image: Rc<Image>,
    pages: FxHashMap<u64, Box<Page>>,
    unused_stack: Range<u64>,
    /// The symbol that stands for the uninitialized byte at an address.
    uninit: FxHashMap<Addr, Term>,
    /// The other way round, if those symbols are tainted.
    tainted: Option<FxHashMap<Term, Addr>>,
}

impl Backing {
    pub fn new(image: Rc<Image>, taints: bool) -> Self {
        let stack = image.stack();
        let unused_stack = stack.limit.0..stack.top.0 / PAGE as u64 * PAGE as u64;
        let (pages, uninit, tainted) =
            (FxHashMap::default(), FxHashMap::default(), taints.then(FxHashMap::default));
        Self { image, pages, unused_stack, uninit, tainted }
    }

    pub fn uninit(&mut self, terms: &mut Terms, addr: Addr) -> Term {
        if let Some(&symbol) = self.uninit.get(&addr) {
            return symbol;
        }
        let symbol = self.any_uninit(terms);
        self.uninit.insert(addr, symbol);
        self.tainted.iter_mut().for_each(|all| _ = all.insert(symbol, addr));
        symbol
    }

    /// A new symbol, which can be whichever uninitialized byte.
    pub fn any_uninit(&self, terms: &mut Terms) -> Term {
        if self.tainted.is_some() {
            terms.new_tainted_var(Width::W8)
        } else {
            terms.new_var(Width::W8)
        }
    }

    /// The address that a tainted symbol stands for.
    pub fn uninit_at(&self, symbol: Term) -> Option<Addr> {
        self.tainted.as_ref()?.get(&symbol).copied()
    }

    pub fn has_uninit(&self, addr: Addr) -> bool {
        self.uninit.contains_key(&addr)
    }

    pub fn symbols(&self) -> impl Iterator<Item = Term> {
        let Self { image: _, pages: _, unused_stack: _, uninit, tainted: _ } = self;
        uninit.values().copied()
    }

    fn page(&mut self, number: u64) -> Option<&Page> {
        if !self.pages.contains_key(&number) {
            let first = number - number % (HOST_PAGE / PAGE) as u64;
            let start = Addr(first * PAGE as u64);
            let mut bytes = [0; HOST_PAGE];
            self.image.region(start).filter(|region| region.readable)?;
            if !self.image.read(start, &mut bytes) {
                return None;
            }
            for (number, chunk) in (first..).zip(bytes.chunks_exact(PAGE)) {
                let mut page = Box::new(Page::filled(0, 0));
                page.bytes.copy_from_slice(chunk);
                self.pages.insert(number, page);
            }
        }
        self.pages.get(&number).map(|page| &**page)
    }
}

/// Whether memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    /// Such as "read of 4 bytes".
    pub fn describe(self, len: u64) -> String {
        let verb = if self == Self::Read { "read" } else { "write" };
        format!("{verb} of {len} byte{}", if len == 1 { "" } else { "s" })
    }
}

fn host_pages(start: Addr, len: u64) -> Range<u64> {
    let end = start.0.saturating_add(len).checked_next_multiple_of(HOST_PAGE as u64);
    start.0..end.unwrap_or(u64::MAX)
}

impl Machine {
    /// The page, if it may be read.
    #[inline]
    pub(super) fn page(&mut self, number: u64) -> Option<&Page> {
        if self.cpu.tlb.readable(number).is_none() {
            let start = number * PAGE as u64;
            if self.state.memory.forbids(number, Protection::Read) {
                return None;
            } else if let Some(page) = self.state.memory.pages.get(number) {
                self.cpu.tlb.remember_readable(number, page);
            } else if self.state.memory.forbids(number, Protection::Write) {
                let page = self.state.memory.untouched(&mut self.backing, &mut self.terms, number);
                self.state.memory.pages.insert(number, page?);
                self.cpu.tlb.remember_readable(number, self.state.memory.pages.get(number)?);
            } else if Heap::spans(Addr(start))
                || MAPPINGS.contains(&start)
                || self.backing.unused_stack.contains(&start)
            {
                self.page_mut(number)?;
            } else if !self.state.memory.observers.guards_any(Addr(start), None)
                // Only a state's own copy of a page has guards.
                || self.page_mut(number).is_none()
            {
                self.cpu.tlb.remember_readable(number, self.backing.page(number)?);
            }
        }
        self.cpu.tlb.readable(number)
    }

    /// The running state's own copy of the page, if it may be written.
    #[inline]
    pub(super) fn page_mut(&mut self, number: u64) -> Option<&mut Page> {
        if self.cpu.tlb.writable(number).is_none() {
            let memory = &mut self.state.memory;
            if memory.forbids(number, Protection::Write) {
                return None;
            } else if memory.pages.get(number).is_none() {
                let page = memory.untouched(&mut self.backing, &mut self.terms, number)?;
                memory.pages.insert(number, page);
            }
            self.cpu.tlb.remember_writable(number, memory.pages.get_mut(number)?);
        }
        self.cpu.tlb.writable(number)
    }

    /// What every byte of a page holds, if it is untouched, all alike and not guarded.
    #[inline]
    pub(super) fn uniform(&self, number: u64) -> Option<Byte> {
        if self.cpu.tlb.readable(number).is_some() {
            return None;
        }
        let (memory, start) = (&self.state.memory, number * PAGE as u64);
        let block = memory.heap.block(Addr(start));
        let byte = if MAPPINGS.contains(&start) && !memory.forbids(number, Protection::Read) {
            Byte::Known(0)
        } else {
            block?.uniform(Addr(start))?
        };
        let is_plain =
            memory.pages.get(number).is_none() && !memory.observers.guards_any(Addr(start), block);
        is_plain.then_some(byte)
    }

    /// The end of a stretch from `addr` on that allows the access. `addr` is outside the heap.
    pub(super) fn allowed_until(&self, addr: Addr, access: Access) -> Option<Addr> {
        let reads = access == Access::Read;
        if MAPPINGS.contains(&addr.0) {
            let wanted = if reads { Protection::Read } else { Protection::Write };
            let mapping = self.state.memory.mapping(addr.0).filter(|it| it.protection >= wanted)?;
            Some(Addr(mapping.range.end))
        } else if self.backing.unused_stack.contains(&addr.0) {
            Some(Addr(self.backing.unused_stack.end))
        } else {
            let region = self.image.region(addr)?;
            (region.readable && (reads || region.writable)).then_some(region.end)
        }
    }

    /// Drops what was written to the pages that `range` touches.
    pub(super) fn discard(&mut self, range: Range<u64>) {
        let numbers = range.start / PAGE as u64..range.end.div_ceil(PAGE as u64);
        for number in self.written_pages(numbers) {
            self.state.memory.pages.remove(number);
            self.cpu.tlb.forget(number);
        }
    }

    /// Which of these pages the state has a copy of.
    pub(super) fn written_pages(&self, numbers: Range<u64>) -> smallvec::SmallVec<[u64; 4]> {
        let pages = &self.state.memory.pages;
        if numbers.end.saturating_sub(numbers.start) <= 4096 {
            return numbers.filter(|&number| pages.get(number).is_some()).collect();
        }
        let mut found = smallvec::SmallVec::new();
        pages.each(&mut |number, _| found.extend(numbers.contains(&number).then_some(number)));
        found
    }

    /// Maps `len` zeroed bytes. Running off the low end of a stack is a stack overflow.
    pub fn map(&mut self, len: u64, is_stack: bool) -> Option<Addr> {
        let memory = &mut self.state.memory;
        let start = (memory.mapped_end + GAP).next_multiple_of(GAP);
        let end = start.checked_add(len.checked_next_multiple_of(HOST_PAGE as u64)?)?;
        if !MAPPINGS.contains(&end) {
            return None;
        }
        memory.mapped_end = end;
        Rc::make_mut(memory.mappings.get_or_insert_default()).push(Mapping {
            range: start..end,
            protection: Protection::Write,
            is_stack,
        });
        Some(Addr(start))
    }

    pub fn mapping_count(&self) -> usize {
        self.state.memory.mappings().len()
    }

    /// The mapped parts of a range, in order. `None` unless all of it is where [`Self::map`] works.
    pub fn mapped_parts(&self, start: Addr, len: u64) -> Option<Vec<(Range<u64>, Protection)>> {
        let range = host_pages(start, len);
        if range.start < MAPPINGS.start || range.end > self.state.memory.mapped_end + GAP {
            return None;
        }
        let shared = |it: &Mapping| {
            (it.range.start.max(range.start)..it.range.end.min(range.end), it.protection)
        };
        let parts = self.state.memory.mappings().iter().map(shared);
        Some(parts.filter(|(part, _)| !part.is_empty()).collect())
    }

    /// Maps zeroed pages in place of a range that has [`Self::mapped_parts`].
    pub fn map_at(&mut self, start: Addr, len: u64, is_stack: bool) {
        self.unmap(start, len);
        let (memory, range) = (&mut self.state.memory, host_pages(start, len));
        memory.mapped_end = memory.mapped_end.max(range.end);
        let all = Rc::make_mut(memory.mappings.get_or_insert_default());
        let index = all.partition_point(|it| it.range.start < range.start);
        all.insert(index, Mapping { range, protection: Protection::Write, is_stack });
    }

    /// Whether any state has used one of the snapshot's pages in this range.
    pub fn has_touched(&self, range: &Range<u64>) -> bool {
        let mut numbers = range.start / PAGE as u64..range.end.div_ceil(PAGE as u64);
        numbers.any(|number| self.backing.pages.contains_key(&number))
    }

    /// Unmaps whatever [`Self::map`] has mapped in the range.
    pub fn unmap(&mut self, start: Addr, len: u64) {
        let range = host_pages(start, len);
        let range = range.start.max(MAPPINGS.start)..range.end.min(MAPPINGS.end);
        if !range.is_empty() {
            self.state.memory.change(&range, None);
            self.reuse_stacks(range.clone());
            self.discard(range);
        }
    }

    /// Gives false, having done nothing, unless [`Self::map`] has mapped the whole range.
    pub fn protect(&mut self, start: Addr, len: u64, protection: Protection) -> bool {
        let range = host_pages(start, len);
        let is_mapped = self.state.memory.covers(&range);
        if is_mapped {
            self.state.memory.change(&range, Some(protection));
            self.cpu.tlb.forget_all();
        }
        is_mapped
    }

    /// Zeroes the range. Gives false, having done nothing, unless [`Self::map`] has mapped it.
    pub fn clear_mapped(&mut self, start: Addr, len: u64) -> bool {
        let range = host_pages(start, len);
        let is_mapped = self.state.memory.covers(&range);
        if is_mapped {
            self.discard(range);
        }
        is_mapped
    }

    /// The mapping around `addr`, if it was made for a stack and has a guard page below it.
    pub fn guarded_stack(&self, addr: u64) -> Option<Range<u64>> {
        let stack = self.state.memory.mapping(addr).filter(|it| it.is_stack)?;
        let below = self.state.memory.mapping(stack.range.start - 1)?;
        (below.protection == Protection::None).then(|| stack.range.clone())
    }

    /// The accessible stretch of memory around an address outside the heap.
    pub(super) fn extent(&self, addr: Addr) -> Option<Range<u64>> {
        let mapping =
            self.state.memory.mapping(addr.0).filter(|it| it.protection > Protection::None);
        let stack = self.image.stack();
        if let Some(mapping) = mapping {
            Some(mapping.range.clone())
        } else if (stack.limit..stack.top).contains(&addr) {
            Some(stack.limit.0..stack.top.0)
        } else {
            let region = self.image.region(addr).filter(|region| region.readable)?;
            Some(region.start.0..region.end.0)
        }
    }

    /// The fault for an access that no page allows.
    #[cold]
    pub(super) fn bad_access(&self, addr: Addr, len: u64, access: Access) -> Stop {
        let stacks = self.state.memory.mappings().iter();
        let stacks = stacks.filter(|it| it.is_stack && it.protection == Protection::Write);
        let mut limits = stacks.map(|stack| stack.range.start).chain([self.image.stack().limit.0]);
        if limits.any(|limit| (limit.saturating_sub(GAP)..limit).contains(&addr.0)) {
            return Stop::fault(FailureKind::StackOverflow, "stack overflow");
        }
        let place = match addr.0 {
            0..4096 => "through a null pointer".to_owned(),
            _ if self.extent(addr).is_some() => "to read-only memory".to_owned(),
            _ => format!("at the unmapped address {addr:?}"),
        };
        Stop::fault(FailureKind::Signal, format!("SIGSEGV: {} {place}", access.describe(len)))
    }
}
