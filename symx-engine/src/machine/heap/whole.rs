//! Moving, copying and filling a whole block, at the cost of its touched pages and for any size.

use super::{Block, Contents};
use crate::expr::{Terms, Width};
use crate::ir::Addr;
use crate::machine::memory::Access;
use crate::machine::page::{Byte, PAGE, Page};
use crate::machine::relevance::Event;
use crate::machine::sparse::{Cut, Deferred};
use crate::machine::{Machine, Stop, Value};
use crate::tuning::machine::{BYTEWISE_MOVE, UNBROKEN_COPY_PAGES};

/// Whether the two blocks' pages correspond.
fn are_in_step(a: Addr, b: Addr) -> bool {
    a.0 % PAGE as u64 == b.0 % PAGE as u64
}

impl Machine {
    /// Gives a new block the contents of one that is about to be freed, without needing the size of
    /// either. The bytes beyond the old size stay uninitialized. Both have the default alignment.
    pub fn move_block(&mut self, from: Addr, to: Addr) -> Result<(), Stop> {
        assert!(are_in_step(from, to), "whole pages move, so the offsets in them must agree");
        let heap = &self.state.memory.heap;
        let (Some(old), Some(new)) = (heap.block(from).cloned(), heap.block(to)) else {
            return Ok(());
        };
        let len = old.most.min(new.most);
        if len <= old.least.min(new.least).min(BYTEWISE_MOVE) && old.deferred.is_none() {
            return self.copy(to, from, len);
        }
        let cut = Cut { size: old.size, least: old.least, most: old.most };
        let cut = (new.most > old.least).then_some(cut);
        self.announce(from, len, Access::Read)?;
        self.announce(to, len, Access::Write)?;
        self.take_contents(old, to, len, cut, true);
        Ok(())
    }

    /// Gives the untouched block at `to` the first `len` bytes of `old`, as far as `cut`.
    fn take_contents(&mut self, old: Block, to: Addr, len: u64, cut: Option<Cut>, moves: bool) {
        self.recorder.hear(Event::Copied { to, from: old.start, len });
        let first = old.start.0 / PAGE as u64;
        for number in self.written_pages(first..(old.start.0 + len).div_ceil(PAGE as u64)) {
            let Some(mut page) = self.state.memory.pages.get(number).cloned() else { continue };
            if moves {
                self.state.memory.pages.remove(number);
                self.cpu.tlb.forget(number);
            }
            let target = to.0 / PAGE as u64 + (number - first);
            if let Some(cut) = &cut {
                self.cut_page(&mut page, Addr(target * PAGE as u64), to, cut);
            }
            if let Some(target) = self.page_mut(target) {
                target.set_all(page);
            }
            self.charge(PAGE as u64);
        }
        let changes_untouched_pages = |cut: &Cut| match old.changes().last() {
            Some(Deferred::Cut(last)) => last.most > cut.least,
            _ => old.contents != Contents::Uninit,
        };
        let deferred = match cut.filter(changes_untouched_pages) {
            Some(cut) => Some([old.changes(), &[Deferred::Cut(cut)]].concat().into()),
            None => old.deferred,
        };
        if let Some(new) = self.state.memory.heap.block_mut(to) {
            new.contents = old.contents;
            new.deferred = deferred;
        }
    }

    /// Applies the cut to the page that is to lie at `start`, in the block at `block`.
    fn cut_page(&mut self, page: &mut Page, start: Addr, block: Addr, cut: &Cut) {
        for addr in (block.0 + cut.least).max(start.0)..start.0 + PAGE as u64 {
            let (at, offset) = ((addr - start.0) as usize, addr - block.0);
            let old = match page.byte(at) {
                Byte::Known(byte) if offset < cut.most => Value::Known(byte.into()),
                Byte::Part(term, part) if offset < cut.most => {
                    Value::Term(term).bits(&mut self.terms, 8 * u32::from(part), Width::W8)
                }
                _ => {
                    page.set_byte(at, Byte::Uninit);
                    continue;
                }
            };
            let offset = self.terms.constant(Width::W64, offset);
            let unknown = &mut |terms: &mut Terms| self.backing.uninit(terms, Addr(addr));
            let new = cut.over(&mut self.terms, offset, old, unknown);
            page.set_byte(at, Byte::of(&self.terms, new, 0));
        }
    }

    /// The live block whose start and size these are.
    fn whole_block(&self, start: Addr, len: Value) -> Option<&Block> {
        let block = self.state.memory.heap.block(start);
        block.filter(|block| block.live && block.start == start && block.size == len)
    }

    /// Copies all of one block to another of the same size. Gives false for any other copy, and for
    /// one that is better made in parts.
    pub fn copy_block(&mut self, to: Addr, from: Addr, len: Value) -> Result<bool, Stop> {
        let Some(old) = self.whole_block(from, len).cloned() else { return Ok(false) };
        let pages = from.0 / PAGE as u64..(from.0 + old.most).div_ceil(PAGE as u64);
        if to == from
            || !are_in_step(to, from)
            || self.whole_block(to, len).is_none()
            || matches!(len, Value::Known(_))
                && self.written_pages(pages).len() > UNBROKEN_COPY_PAGES
        {
            return Ok(false);
        }
        let most = old.most;
        self.announce(from, most, Access::Read)?;
        self.fill_block(to, len, 0)?;
        self.take_contents(old, to, most, None, false);
        Ok(true)
    }

    /// Sets every byte of a block at once, if `start` and `len` are exactly a live block's.
    pub fn fill_block(&mut self, start: Addr, len: Value, byte: u8) -> Result<bool, Stop> {
        let Some(&Block { most, .. }) = self.whole_block(start, len) else { return Ok(false) };
        self.announce(start, most, Access::Write)?;
        self.recorder.hear(Event::Wrote(start, most));
        if let Some(block) = self.state.memory.heap.block_mut(start) {
            block.contents = Contents::Filled(byte);
            block.deferred = None;
        }
        self.discard(start.0..start.0 + most);
        Ok(true)
    }
}
