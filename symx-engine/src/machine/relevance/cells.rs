//! The relevant bytes at one point of a backward pass, laid out so that flows can reach them.

use super::flow::{ALWAYS, MEMORY, WHOLE};
use super::relevant::{Mask, NONE, Relevant, ones};
use crate::image::Image;
use crate::ir::{Addr, Slot};
use crate::machine::heap::Heap;
use crate::machine::page::{PAGE, locate};
use crate::tuning::machine::{NEAR_STACK, TRACED_RUN};
use std::ops::Range;
use std::rc::Rc;

const CELLS: usize = 1 << u16::BITS;
/// The cells of one page.
const LINE: usize = PAGE / 8;
const LINES: usize = (CELLS - MEMORY as usize) / LINE;
/// No page has this number.
const VACANT: u64 = u64::MAX;

/// It is empty between passes.
pub struct Cells {
    /// From [`MEMORY`] on they are a direct-mapped cache in front of `rest`, with a line for a page.
    pub all: Box<[u8; CELLS]>,
    numbers: Box<[u64; LINES]>,
    /// The lines that have been filled, and what each was filled with.
    filled: Vec<u16>,
    stored: Box<[Mask; LINES]>,
    /// Pages that all have their lines.
    held: Range<u64>,
    /// No higher slot has been used.
    pub slots_used: usize,
    pub rest: Relevant,
    image: Rc<Image>,
}

fn filled_with<T: Clone, const N: usize>(value: T) -> Box<[T; N]> {
    vec![value; N].try_into().ok().expect("it has that length")
}

fn line_of(number: u64) -> usize {
    number as usize % LINES
}

impl Cells {
    pub fn new(image: Rc<Image>) -> Self {
        let mut all = filled_with(0);
        all[usize::from(ALWAYS)] = WHOLE;
        Self {
            all,
            numbers: filled_with(VACANT),
            filled: Vec::new(),
            stored: filled_with(NONE),
            held: 0..0,
            slots_used: 0,
            rest: Relevant::default(),
            image,
        }
    }

    pub fn begin(&mut self, mut after: Relevant) {
        self.slots_used = after.slots.last().map_or(0, |it| it.0.index() + 1).max(Slot::REGISTERS);
        after.slots.drain(..).for_each(|(slot, bytes)| self.all[slot.index()] = bytes);
        self.rest = after;
    }

    pub fn end(&mut self) -> Relevant {
        while let Some(line) = self.filled.pop() {
            self.evict(line.into());
        }
        // Calls and returns look at it without an operation.
        self.all[Slot::RSP.index()] = WHOLE;
        let slots = (0..).map(Slot).zip(self.all[..self.slots_used].iter_mut().map(std::mem::take));
        self.rest.slots.extend(slots.filter(|it| it.1 != 0));
        std::mem::take(&mut self.rest)
    }

    /// Gives lines to a few pages of the stack. They keep them for as long as [`Self::holds_stack`].
    #[inline(always)]
    pub fn hold_stack(&mut self, pages: Range<u64>) {
        if pages.start < self.held.start || self.held.end < pages.end {
            self.hold_more(pages);
        }
    }

    #[inline(always)]
    pub fn holds_stack(&self) -> bool {
        self.held.end != 0
    }

    #[inline(never)]
    fn hold_more(&mut self, pages: Range<u64>) {
        const { assert!(2 * NEAR_STACK < (LINES * PAGE / 2) as u64) };
        pages.clone().for_each(|number| self.find(number));
        let (start, end) = (pages.start.min(self.held.start), pages.end.max(self.held.end));
        let adjoins = pages.start <= self.held.end && self.held.start <= pages.end;
        self.held = if adjoins && self.holds_stack() { start..end } else { pages };
    }

    /// Makes the bytes from `start` on relevant for which `bits` has a one. Its block is used anyway.
    #[inline(always)]
    pub fn mark(&mut self, start: Addr, bits: u64) {
        let (mut word, shift) = (start.0 / 8, (start.0 % 8) as u32);
        *self.cell(word) |= (bits << shift) as u8;
        let mut rest = bits >> (8 - shift);
        while rest != 0 {
            word += 1;
            *self.cell(word) |= rest as u8;
            rest >>= 8;
        }
    }

    pub fn mark_written(&mut self, start: Addr, bits: u64) {
        match bits {
            0 => {}
            _ if Heap::spans(start) => self.rest.written.mark(start, bits),
            _ => self.mark(start, bits),
        }
    }

    /// Makes up to 64 bytes irrelevant. Gives those that were not, and those that only had to be written.
    #[inline(always)]
    pub fn take(&mut self, start: Addr, len: u32) -> [u64; 2] {
        let (mut word, shift) = (start.0 / 8, (start.0 % 8) as u32);
        let cell = self.cell(word);
        let mut bits = u64::from(*cell >> shift);
        *cell &= !(ones(len) << shift) as u8;
        let mut done = 8 - shift;
        while done < len {
            word += 1;
            let cell = self.cell(word);
            bits |= u64::from(*cell) << done;
            *cell &= !(ones(len) >> done) as u8;
            done += 8;
        }
        let may_have_any = Heap::spans(start) && !self.rest.written.is_empty();
        [bits & ones(len), if may_have_any { self.rest.written.take(start, len) } else { 0 }]
    }

    /// That of the eight bytes at eight times `word`.
    #[inline(always)]
    fn cell(&mut self, word: u64) -> &mut u8 {
        self.find(word / LINE as u64);
        &mut self.all[usize::from(word as u16 | MEMORY)]
    }

    #[inline(always)]
    fn find(&mut self, number: u64) {
        if self.numbers[line_of(number)] != number {
            self.fetch(number);
        }
    }

    fn line(&mut self, line: usize) -> &mut [[u8; 8]] {
        self.all[usize::from(MEMORY) + line * LINE..][..LINE].as_chunks_mut().0
    }

    #[inline(never)]
    fn fetch(&mut self, number: u64) {
        let line = line_of(number);
        match self.numbers[line] {
            VACANT => self.filled.push(line as u16),
            _ => self.evict(line),
        }
        self.use_block(Addr(number.wrapping_mul(PAGE as u64)));
        let mask = self.rest.pages.get(number).copied().unwrap_or(NONE);
        self.line(line).copy_from_slice(&mask.map(u64::to_le_bytes));
        (self.numbers[line], self.stored[line]) = (number, mask);
    }

    /// Gives the number of the page that had the line.
    fn vacate(&mut self, line: usize) -> u64 {
        if self.held.contains(&self.numbers[line]) {
            self.held = 0..0;
        }
        std::mem::replace(&mut self.numbers[line], VACANT)
    }

    fn evict(&mut self, line: usize) {
        let (number, cells) = (self.vacate(line), self.line(line));
        let mask: Mask = std::array::from_fn(|at| u64::from_le_bytes(cells[at]));
        match mask {
            _ if number == VACANT || mask == self.stored[line] => {}
            NONE => self.rest.pages.remove(number),
            // No state can write it.
            _ if self.image.region(Addr(number * PAGE as u64)).is_some_and(|it| !it.writable) => {}
            _ => self.rest.pages.insert(number, mask),
        }
    }

    pub fn use_block(&mut self, addr: Addr) {
        if let Some(key) = Heap::key(addr).filter(|&key| self.rest.blocks.get(key).is_none()) {
            self.rest.blocks.insert(key, ());
        }
    }

    /// Nothing in a block is relevant before it is made. The pages of a long one may stay marked.
    pub fn forget_block(&mut self, start: Addr, len: u64) {
        for number in locate(start).0..=locate(start.offset(len.min(TRACED_RUN))).0 {
            if self.numbers[line_of(number)] == number {
                self.vacate(line_of(number));
            }
            self.rest.pages.remove(number);
            self.rest.written.0.remove(number);
        }
        Heap::key(start).into_iter().for_each(|key| self.rest.blocks.remove(key));
    }
}
