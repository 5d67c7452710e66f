//! Carries relevance from the end of a trace to its start, byte by byte.

use super::Probe;
use super::trace::{Event, SYMBOLIC, Trace};
use super::written::Written;
use crate::expr::{BinOp, Width};
use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Op, Slot, Src};
use crate::machine::Machine;
use crate::machine::heap::Heap;
use crate::machine::observers::Hashing;
use crate::machine::page::{PAGE, locate};
use crate::machine::trie::Trie;
use crate::tuning::machine::{RELEVANCE_LINES, TRACED_RUN};
use std::rc::Rc;

/// A bit for each byte of a page.
pub type Mask = [u64; PAGE / 64];
pub const NONE: Mask = [0; PAGE / 64];
/// A bit for each byte of a slot.
const WHOLE: u8 = 0xff;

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

fn exit_reads(block: &Block) -> Option<(Slot, u8)> {
    match block.exit {
        Exit::Branch { cond, .. } => Some((cond, 1)),
        Exit::Jump(Src::Slot(slot)) | Exit::Call(Src::Slot(slot)) | Exit::Return(slot) => {
            Some((slot, WHOLE))
        }
        Exit::Jump(_) | Exit::Call(_) | Exit::Syscall | Exit::Trap(_) | Exit::Unsupported(_) => {
            None
        }
    }
}

/// A page's mask while it is being changed, and as it was before.
#[derive(Clone, Copy)]
struct Line {
    number: u64,
    mask: Mask,
    stored: Mask,
}

const VACANT: Line = Line { number: u64::MAX, mask: NONE, stored: NONE };

/// The relevant bytes at one point of a pass. It is empty between passes.
pub struct Scratch {
    slots: Box<[u8; Slot::LIMIT]>,
    /// No higher slot has been used.
    slots_used: usize,
    /// A direct-mapped cache in front of `rest`.
    lines: [Line; RELEVANCE_LINES],
    rest: Relevant,
    image: Rc<Image>,
}

/// The bytes that hold `width` bits.
fn bytes(width: Width) -> u8 {
    WHOLE >> (8 - width.bytes())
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

impl Scratch {
    pub fn new(image: Rc<Image>) -> Self {
        let (slots, lines) = (Box::new([0; Slot::LIMIT]), [VACANT; RELEVANCE_LINES]);
        Self { slots, slots_used: 0, lines, rest: Relevant::default(), image }
    }

    /// What is relevant before the trace, if `after` is at its end. `None` if it has too long a run.
    pub fn before(&mut self, trace: &Trace, mut after: Relevant) -> Option<Relevant> {
        self.slots_used = after.slots.last().map_or(0, |it| it.0.index() + 1).max(Slot::REGISTERS);
        after.slots.drain(..).for_each(|(slot, bytes)| self.slots[slot.index()] = bytes);
        self.rest = after;
        let mut addresses = trace.addresses.iter().copied().rev();
        let is_whole = trace.events.iter().rev().all(|event| self.undo(event, &mut addresses));
        self.flush();
        // Calls and returns look at it without an operation.
        self.slots[Slot::RSP.index()] = WHOLE;
        let slots =
            (0..).map(Slot).zip(self.slots[..self.slots_used].iter_mut().map(std::mem::take));
        self.rest.slots.extend(slots.filter(|it| it.1 != 0));
        Some(std::mem::take(&mut self.rest)).filter(|_| is_whole)
    }

    fn undo(&mut self, event: &Event, addresses: &mut impl Iterator<Item = u64>) -> bool {
        match *event {
            Event::Ran(ref block, from, to) => {
                self.slots_used = self.slots_used.max(block.slots.into());
                if let Some((slot, bytes)) =
                    exit_reads(block).filter(|_| to as usize > block.ops.len())
                {
                    self.add(Src::Slot(slot), bytes);
                }
                for op in block.ops[from as usize..block.ops.len().min(to as usize)].iter().rev() {
                    self.undo_operation(op, block, addresses);
                }
            }
            Event::Registers { read, written } => {
                for (halves, bytes) in [(written, 0), (read, WHOLE)] {
                    let mut bits = u128::from(halves[0]) | u128::from(halves[1]) << 64;
                    while bits != 0 {
                        self.slots[bits.trailing_zeros() as usize] = bytes;
                        self.slots_used = self.slots_used.max(bits.trailing_zeros() as usize + 1);
                        bits &= bits - 1;
                    }
                }
            }
            Event::Read(_, len)
            | Event::Glanced(_, len)
            | Event::Wrote(_, len)
            | Event::Copied { len, .. }
                if len > TRACED_RUN =>
            {
                return false;
            }
            Event::Read(start, len) => {
                parts(start, len).for_each(|(at, run)| self.mark(start.offset(at), ones(run)));
            }
            Event::Glanced(start, len) => {
                parts(start, len)
                    .for_each(|(at, it)| self.mark_written(start.offset(at), ones(it)));
                self.use_block(start);
            }
            Event::Wrote(start, len) => {
                parts(start, len).for_each(|(at, run)| _ = self.take_both(start.offset(at), run));
            }
            Event::Copied { to, from, len } => {
                // The two may overlap, so all is taken before any is marked.
                let taken =
                    parts(to, len).map(|(at, run)| (at, self.take_both(to.offset(at), run)));
                for (at, [bits, written]) in taken.collect::<smallvec::SmallVec<[_; 8]>>() {
                    self.mark(from.offset(at), bits);
                    self.mark_written(from.offset(at), written);
                }
                self.use_block(from);
            }
            Event::Checked(addr) => self.use_block(addr),
            Event::Allocated(start, len) => self.forget_block(start, len),
            Event::Used(slot, width) => self.add(Src::Slot(slot), bytes(width)),
            Event::Set(slot, width) => self.slots[slot.index()] &= !bytes(width),
            Event::Hashes(hashing, ref op) => {
                self.rest.hashing = hashing.max(self.rest.hashing);
                op.reads(|slot| {
                    self.slots_used = self.slots_used.max(slot.index() + 1);
                    self.add(Src::Slot(slot), WHOLE);
                });
            }
        }
        true
    }

    #[inline(always)]
    fn undo_operation(
        &mut self,
        op: &Op,
        block: &Block,
        addresses: &mut impl Iterator<Item = u64>,
    ) {
        let mut address = || addresses.next().expect("each access has its address");
        match *op {
            Op::Load { w, dst, base, .. } => {
                let (wanted, address) = (self.kill(dst) & bytes(w), address());
                if address != SYMBOLIC {
                    self.mark(Addr(address), wanted.into());
                }
                self.add(base, WHOLE);
            }
            Op::Store { w, base, a, .. } => {
                let wanted = match address() {
                    SYMBOLIC => bytes(w),
                    address => {
                        let [bits, written] = self.take_both(Addr(address), w.bytes() as u32);
                        (bits | written) as u8
                    }
                };
                self.add(a, wanted);
                self.add(base, WHOLE);
            }
            Op::Move { w, dst, a } => {
                let wanted = self.kill(dst) & bytes(w);
                self.add(a, wanted);
            }
            Op::Extract { w, low, dst, a } => {
                let wanted = (self.kill(dst) & bytes(w)) << (low / 8);
                let spills = u32::from(low % 8) + w.bits() > 8 && low % 8 != 0;
                self.add(Src::Slot(a), wanted | if spills { wanted << 1 } else { 0 });
            }
            Op::Insert { w, low, dst, into, a } => {
                let wanted = self.kill(dst);
                if (u32::from(low) | w.bits()) % 8 == 0 {
                    self.add(into, wanted & !(bytes(w) << (low / 8)));
                    self.add(a, wanted >> (low / 8) & bytes(w));
                } else if wanted != 0 {
                    self.add(into, wanted);
                    self.add(a, bytes(w));
                }
            }
            Op::Bin { op, w, dst, a, b } => {
                let wanted = self.kill(dst) & bytes(op.result_width(w));
                if wanted != 0 {
                    let [first, second] = operands(op, w, b, wanted);
                    self.add(a, first);
                    self.add(b, second);
                }
            }
            Op::Select { w, dst, cond, a, b } => {
                let wanted = self.kill(dst) & bytes(w);
                self.add(Src::Slot(cond), u8::from(wanted != 0));
                self.add(a, wanted);
                self.add(b, wanted);
            }
            Op::Un { w, dst, .. }
            | Op::Tri { w, dst, .. }
            | Op::SignExtend { from: w, dst, .. } => {
                if self.kill(dst) != 0 {
                    op.reads(|slot| self.add(Src::Slot(slot), bytes(w)));
                }
            }
            Op::TrapIf { cond: slot, .. } | Op::Pin { slot } => self.add(Src::Slot(slot), WHOLE),
            Op::Check { .. } => op.reads(|slot| self.add(Src::Slot(slot), WHOLE)),
            Op::Native { index } => {
                let reads = &block.native[usize::from(index)].reads;
                reads.iter().for_each(|&slot| self.add(Src::Slot(slot), WHOLE));
            }
        }
    }

    #[inline(always)]
    fn kill(&mut self, slot: Slot) -> u8 {
        std::mem::take(&mut self.slots[slot.index() % Slot::LIMIT])
    }

    #[inline(always)]
    fn add(&mut self, src: Src, bytes: u8) {
        if let Src::Slot(slot) = src {
            self.slots[slot.index() % Slot::LIMIT] |= bytes;
        }
    }

    /// Makes the bytes from `start` on relevant for which `bits` has a one. Its block is used anyway.
    #[inline(always)]
    fn mark(&mut self, start: Addr, bits: u64) {
        let shift = (start.0 % 64) as u32;
        *self.word(start) |= bits << shift;
        let rest = bits.unbounded_shr(64 - shift);
        if rest != 0 {
            *self.word(start.offset((64 - shift).into())) |= rest;
        }
    }

    fn mark_written(&mut self, start: Addr, bits: u64) {
        match bits {
            0 => {}
            _ if Heap::spans(start) => self.rest.written.mark(start, bits),
            _ => self.mark(start, bits),
        }
    }

    /// As [`Self::take`], and also gives those that only had to be written.
    #[inline(always)]
    fn take_both(&mut self, start: Addr, len: u32) -> [u64; 2] {
        let may_have_any = Heap::spans(start) && !self.rest.written.is_empty();
        [self.take(start, len), if may_have_any { self.rest.written.take(start, len) } else { 0 }]
    }

    /// Makes up to 64 bytes irrelevant, and gives those that were not.
    #[inline(always)]
    fn take(&mut self, start: Addr, len: u32) -> u64 {
        let shift = (start.0 % 64) as u32;
        let word = self.word(start);
        let mut bits = *word >> shift & ones(len);
        *word &= !(ones(len) << shift);
        if shift + len > 64 {
            let (word, rest) =
                (self.word(start.offset((64 - shift).into())), ones(shift + len - 64));
            bits |= (*word & rest) << (64 - shift);
            *word &= !rest;
        }
        bits
    }

    #[inline(always)]
    fn word(&mut self, addr: Addr) -> &mut u64 {
        let (number, at) = locate(addr);
        let index = number as usize % RELEVANCE_LINES;
        if self.lines[index].number != number {
            self.fetch(index, number);
        }
        &mut self.lines[index].mask[at / 64]
    }

    #[inline(never)]
    fn fetch(&mut self, index: usize, number: u64) {
        self.evict(index);
        self.use_block(Addr(number * PAGE as u64));
        let mask = self.rest.pages.get(number).copied().unwrap_or(NONE);
        self.lines[index] = Line { number, mask, stored: mask };
    }

    fn evict(&mut self, index: usize) {
        let Line { number, mask, stored } = std::mem::replace(&mut self.lines[index], VACANT);
        match mask {
            _ if mask == stored => {}
            NONE => self.rest.pages.remove(number),
            // No state can write it.
            _ if self.image.region(Addr(number * PAGE as u64)).is_some_and(|it| !it.writable) => {}
            _ => self.rest.pages.insert(number, mask),
        }
    }

    fn flush(&mut self) {
        for index in 0..RELEVANCE_LINES {
            if self.lines[index].number != VACANT.number {
                self.evict(index);
            }
        }
    }

    fn use_block(&mut self, addr: Addr) {
        if let Some(key) = Heap::key(addr).filter(|&key| self.rest.blocks.get(key).is_none()) {
            self.rest.blocks.insert(key, ());
        }
    }

    /// Nothing in a block is relevant before it is made. The pages of a long one may stay marked.
    fn forget_block(&mut self, start: Addr, len: u64) {
        for number in locate(start).0..=locate(start.offset(len.min(TRACED_RUN))).0 {
            let line = &mut self.lines[number as usize % RELEVANCE_LINES];
            if line.number == number {
                *line = VACANT;
            }
            self.rest.pages.remove(number);
            self.rest.written.0.remove(number);
        }
        Heap::key(start).into_iter().for_each(|key| self.rest.blocks.remove(key));
    }
}

/// The bytes of each operand that the `wanted` bytes of the result depend on. Some are wanted.
#[inline(always)]
fn operands(op: BinOp, width: Width, b: Src, wanted: u8) -> [u8; 2] {
    use BinOp::*;
    let all = bytes(width);
    match (op, b) {
        (And, Src::Imm(mask)) => {
            let kept = (0..8).filter(|at| (mask >> (8 * at)) as u8 != 0);
            [wanted & kept.fold(0, |bytes, at| bytes | 1 << at), 0]
        }
        (And | Or | Xor, _) => [wanted; 2],
        (Add | Sub | Mul, _) => [WHOLE >> wanted.leading_zeros(); 2],
        (Shl, Src::Imm(count @ ..64)) if count % 8 == 0 => [wanted >> (count / 8), 0],
        (LShr, Src::Imm(count @ ..64)) if count % 8 == 0 => [wanted << (count / 8) & all, 0],
        _ => [all; 2],
    }
}
