//! The modelled heap.
//!
//! Each size class hands out widely spaced slots in order and never reuses one. So an address names
//! its block, a stale or stray pointer hits nothing, and states that allocate alike agree.

mod inherited;
mod whole;

use super::memory::Backing;
use super::observers::{Observer, Observers};
use super::page::{PAGE, Page, UNINIT};
use super::relevance::Event;
use super::sparse::Deferred;
use super::trie::Trie;
use super::{Machine, Stop, Value};
use crate::expr::{BinOp, Term, Terms, Width};
use crate::ir::Addr;
use crate::outcome::FailureKind;
use crate::tuning::machine::{REMEMBERED_FREES, REUSED_SLOTS};
use std::rc::Rc;

/// Larger requests fail, as they do on any real machine.
pub const MAX_ALLOCATION: u64 = 1 << (SMALLEST + CLASSES as u32 - 1);

/// What `malloc` promises.
pub const MIN_ALIGN: u64 = 16;

const START: u64 = 0x1000_0000_0000;
const CLASSES: usize = 32;
const CLASS_SPAN: u64 = 3 << 39;
/// The first class holds blocks of up to `2^SMALLEST` bytes, and each further one twice as much.
const SMALLEST: u32 = 5;

/// What the unwritten bytes of a block read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Uninit,
    Filled(u8),
}

/// What Rust's allocator was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: Value,
    pub align: u64,
}

impl Layout {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        if let Self { size: Value::Term(size), align: _ } = *self {
            visit(size);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: Addr,
    pub size: Value,
    /// Bounds of the size. Accesses below the first need no check.
    pub least: u64,
    pub most: u64,
    pub contents: Contents,
    pub(super) deferred: Option<Rc<[Deferred]>>,
    pub live: bool,
    /// Whether it holds an input that is lent to the test, and so is never freed.
    pub is_kept: bool,
    /// Present while Rust's allocator has given it out.
    pub layout: Option<Layout>,
}

#[derive(Clone)]
pub struct Heap {
    /// Keyed by [`key`].
    blocks: Trie<Block>,
    /// How many slots each class has handed out.
    used: [u32; CLASSES],
    /// How many of the blocks are live, and not kept.
    live: u32,
    /// The blocks from before the test began that it has freed, sorted.
    retired: Option<Rc<[Addr]>>,
}

/// The first slot of each class that may be used again.
pub(super) struct Reusable([u32; CLASSES]);

impl Default for Heap {
    fn default() -> Self {
        Self { blocks: Trie::default(), used: [0; CLASSES], live: 0, retired: None }
    }
}

/// The odd number of pages spreads blocks over the address cache.
fn stride(class: usize) -> u64 {
    (4u64 << (SMALLEST + class as u32)).max(1 << 16) + 5 * PAGE as u64
}

/// Blocks that are made one after the other have neighbouring keys.
fn key(class: usize, slot: u64) -> u64 {
    (class as u64) << u32::BITS | slot
}

/// The class and slot of an address in the heap.
fn slot_of(addr: Addr) -> (usize, u64) {
    let class = ((addr.0 - START) / CLASS_SPAN) as usize;
    (class, (addr.0 - START) % CLASS_SPAN / stride(class))
}

/// Whether both are the same live block, or neither is one.
fn are_alike(blocks: [Option<&Block>; 2]) -> bool {
    let [first, second] = blocks.map(|it| it.filter(|block| block.live));
    first == second
}

impl Heap {
    pub const SPAN: std::ops::Range<u64> = START..START + CLASSES as u64 * CLASS_SPAN;

    pub fn spans(addr: Addr) -> bool {
        addr.0.wrapping_sub(START) < CLASSES as u64 * CLASS_SPAN
    }

    /// A number for the slot in which the address lies.
    #[inline]
    pub fn key(addr: Addr) -> Option<u64> {
        let (class, slot) = Self::spans(addr).then(|| slot_of(addr))?;
        Some(key(class, slot))
    }

    /// The block, live or freed, in whose slot the address lies.
    #[inline]
    pub fn block(&self, addr: Addr) -> Option<&Block> {
        self.blocks.get(Self::key(addr)?)
    }

    pub fn live_count(&self) -> u32 {
        self.live
    }

    pub fn live_blocks(&self) -> impl Iterator<Item = Block> {
        let mut live = Vec::new();
        self.blocks.each(&mut |_, block| live.extend(block.live.then(|| block.clone())));
        live.into_iter()
    }

    pub(super) fn block_mut(&mut self, addr: Addr) -> Option<&mut Block> {
        self.blocks.get_mut(Self::key(addr)?)
    }

    /// Whether the address, which is in no known block, is in a slot that was once handed out.
    pub fn has_forgotten(&self, addr: Addr) -> bool {
        Self::spans(addr) && {
            let (class, slot) = slot_of(addr);
            slot < u64::from(self.used[class])
        }
    }

    pub fn has_freed_inherited(&self, start: Addr) -> bool {
        self.retired.as_ref().is_some_and(|all| all.contains(&start))
    }

    /// Whether the two heaps have the same live blocks.
    pub fn agrees_with(&self, other: &Self) -> bool {
        // `absorb` sees to the slots that are used.
        let Self { blocks, used: _, live: _, retired } = self;
        let is_same = |key| are_alike([blocks.get(key), other.blocks.get(key)]);
        *retired == other.retired && blocks.unshared(&other.blocks).into_iter().all(is_same)
    }

    /// The same, of the blocks whose keys are `wanted`.
    pub fn agrees_on(&self, other: &Self, wanted: &Trie<()>) -> bool {
        let Self { blocks, used: _, live: _, retired } = self;
        *retired == other.retired
            && wanted.all_unshared([blocks, &other.blocks], &mut |_, (), both| are_alike(both))
    }

    /// Retires the slots that only `other` has used, as its dangling pointers may name them.
    pub fn absorb(&mut self, other: &Self) {
        // The two agree on the rest.
        let Self { blocks: _, used, live: _, retired: _ } = other;
        self.used.iter_mut().zip(used).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { blocks, used: _, live: _, retired: _ } = self;
        blocks.each(&mut |_, block| {
            let Block {
                start: _,
                size,
                least: _,
                most: _,
                contents: Contents::Uninit | Contents::Filled(_),
                deferred,
                live: _,
                is_kept: _,
                layout,
            } = block;
            layout.iter().for_each(|it| it.each_term(visit));
            if let Value::Term(size) = *size {
                visit(size);
            }
            deferred.iter().flat_map(|it| it.iter()).for_each(|it| it.each_term(visit));
        });
    }
}

impl Block {
    /// The unwritten page at `start`, if the block is live and may reach it.
    pub fn untouched(&self, backing: &mut Backing, terms: &mut Terms, start: Addr) -> Option<Page> {
        let end = start.0 + PAGE as u64;
        if !self.live || end <= self.start.0 || self.start.0 + self.most <= start.0 {
            return None;
        }
        let mut page = match self.contents {
            Contents::Uninit => Page::filled(0, UNINIT),
            Contents::Filled(byte) => Page::filled(byte, 0),
        };
        self.catch_up(backing, terms, &mut page, start);
        Some(page)
    }
}

fn no_block() -> Stop {
    Stop::fault(FailureKind::OutOfBounds, "free of an address that starts no heap block")
}

impl Machine {
    /// A new block, or `None` if it is too large. `align` is a power of two.
    pub fn allocate(
        &mut self,
        size: Value,
        align: u64,
        contents: Contents,
    ) -> Result<Option<Addr>, Stop> {
        let (least, most) = self.range(size);
        let asked = self.state.memory.observers.asked_alignment().filter(|_| self.is_skewed());
        let align = asked.unwrap_or(align.max(MIN_ALIGN));
        if align > MAX_ALLOCATION / 4
            || most > MAX_ALLOCATION && !self.at_most(size, Value::Known(MAX_ALLOCATION))?
        {
            return Ok(None);
        }
        let most = most.min(MAX_ALLOCATION);
        let size = if least == most { Value::Known(most) } else { size };
        let class = (most
            .max(if align > PAGE as u64 { 4 * align } else { 0 })
            .next_power_of_two()
            .ilog2()
            .max(SMALLEST)
            - SMALLEST) as usize;
        let reused = self.slot_to_reuse(class);
        let slot = reused.unwrap_or(self.state.memory.heap.used[class].into());
        if (slot + 1) * stride(class) > CLASS_SPAN {
            return Err(Stop::unsupported(
                "more heap allocations of one size than a path can make",
            ));
        }
        let base = START + class as u64 * CLASS_SPAN + slot * stride(class);
        // An odd multiple of the alignment shows up code that counts on more than it asked for.
        let boundary = (base + stride(class) / 4).next_multiple_of((2 * align).max(PAGE as u64));
        let start = Addr(boundary + align);
        let heap = &mut self.state.memory.heap;
        heap.used[class] += u32::from(reused.is_none());
        heap.live += 1;
        let block = Block {
            start,
            size,
            least,
            most,
            contents,
            deferred: None,
            live: true,
            is_kept: false,
            layout: None,
        };
        heap.blocks.insert(key(class, slot), block);
        if let Some(old) = slot.checked_sub(REMEMBERED_FREES).map(|slot| key(class, slot))
            && let Some(&Block { start: forgotten, live: false, .. }) = heap.blocks.get(old)
        {
            heap.blocks.remove(old);
            Observers::on_forget(self, forgotten);
        }
        self.recorder.hear(Event::Allocated(start, most));
        Observers::on_allocate(self, start);
        Ok(Some(start))
    }

    /// Until another state is entered, blocks that are made from now on give their slots back, as
    /// they do in any real heap. Otherwise no state of a loop that allocates would ever recur.
    pub fn reuse_new_slots(&mut self) {
        self.reusable = Some(Box::new(Reusable(self.state.memory.heap.used)));
    }

    #[inline]
    fn slot_to_reuse(&self, class: usize) -> Option<u64> {
        let (first, heap) = (self.reusable.as_ref()?.0[class], &self.state.memory.heap);
        let mut slots = (first..heap.used[class]).take(REUSED_SLOTS).map(u64::from);
        slots.find(|&slot| heap.blocks.get(key(class, slot)).is_some_and(|block| !block.live))
    }

    /// Whether blocks may be less aligned than `malloc` promises.
    pub fn is_skewed(&self) -> bool {
        self.checks.replay == super::Replay::Skewed
    }

    /// Makes the live block at `addr`, if there is one, no leak.
    pub fn keep_block(&mut self, addr: Addr) {
        let heap = &mut self.state.memory.heap;
        if let Some(block) = heap.block_mut(addr).filter(|it| it.live && !it.is_kept) {
            block.is_kept = true;
            heap.live -= 1;
        }
    }

    /// Whether any block could be a leak.
    pub fn has_live_blocks(&self) -> bool {
        self.state.memory.heap.live > 0
    }

    /// Whether the two are plainly addresses in the slots of two heap blocks.
    pub fn are_different_blocks(&self, a: Value, b: Value) -> bool {
        let key = |it| if let Value::Known(addr) = it { Heap::key(Addr(addr)) } else { None };
        matches!((key(a), key(b)), (Some(a), Some(b)) if a != b)
    }

    /// Whether the address belongs to the modelled heap, and not to the snapshot's own.
    pub fn is_modelled(&self, addr: Addr) -> bool {
        Heap::spans(addr)
    }

    /// The size of the live block that starts at `start`, or the fault for freeing that address.
    pub fn size_to_free(&mut self, start: Addr) -> Result<Value, Stop> {
        self.recorder.hear(Event::Checked(start));
        Observers::check_free(self, start)?;
        if !Heap::spans(start) {
            return self.inherited_size(start).map(Value::Known);
        }
        let block = self.state.memory.heap.block(start);
        block.filter(|it| it.live && it.start == start).map(|it| it.size).ok_or_else(no_block)
    }

    pub fn free(&mut self, start: Addr) -> Result<(), Stop> {
        self.size_to_free(start)?;
        match self.state.memory.heap.block_mut(start) {
            Some(block) => {
                block.live = false;
                let (end, is_kept) = (start.0 + block.most, block.is_kept);
                self.state.memory.heap.live -= u32::from(!is_kept);
                self.discard(start.0..end);
            }
            None => self.state.memory.heap.retire(start),
        }
        Observers::on_free(self, start);
        Ok(())
    }

    /// Whether `a <= b` as unsigned numbers, or a request to fork on it.
    pub fn at_most(&mut self, a: Value, b: Value) -> Result<bool, Stop> {
        let [a, b] = [a, b].map(|value| value.term(&mut self.terms, Width::W64));
        let cond = self.terms.bin(BinOp::Ule, a, b);
        self.decide(cond)
    }
}
