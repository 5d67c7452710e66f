//! Accesses at a symbolic offset anywhere in a large heap block that is mostly still its fill.
//!
//! A store changes the few pages that the state has, and is otherwise kept with the block. It is
//! applied to any other page when that is first touched.

use super::heap::{Block, Contents};
use super::page::{Byte, PAGE, Page};
use super::{Machine, Stop, Value};
use crate::expr::{BinOp, Term, Terms, Width};
use crate::ir::Addr;
use std::ops::RangeInclusive;

/// With more touched pages in reach than this, or more kept stores, the terms get too large.
const MAX_PAGES: usize = 4;
const MAX_DEFERRED: usize = 32;

/// A store that the untouched pages of its block have yet to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deferred {
    offset: Term,
    width: Width,
    value: Value,
}

impl Deferred {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        visit(self.offset);
        if let Value::Term(term) = self.value {
            visit(term);
        }
    }

    /// The byte at `offset` after this store, if it was `old` before.
    fn over(&self, terms: &mut Terms, offset: Term, old: Value) -> Value {
        (0..self.width.bytes() as u32).fold(old, |old, part| {
            let place = terms.bin_const(BinOp::Add, self.offset, part.into());
            let (is_here, byte) =
                (terms.bin(BinOp::Eq, place, offset), self.value.bits(terms, 8 * part, Width::W8));
            Value::select(terms, is_here, byte, old)
        })
    }
}

impl Block {
    /// The byte at `offset`, if its page is untouched.
    fn deferred_byte(&self, terms: &mut Terms, offset: Term, fill: u8) -> Value {
        let stores = self.deferred.iter().flat_map(|stores| stores.iter());
        stores.fold(Value::Known(fill.into()), |old, store| store.over(terms, offset, old))
    }

    /// Applies the kept stores to a page of fill that starts at `offset`.
    pub(super) fn catch_up(&self, terms: &mut Terms, page: &mut Page, offset: u64) {
        let (Contents::Filled(fill), Some(_)) = (self.contents, &self.deferred) else { return };
        for at in 0..PAGE {
            let offset = terms.constant(Width::W64, offset.wrapping_add(at as u64));
            let byte = self.deferred_byte(terms, offset, fill);
            page.set_byte(at, Byte::of(terms, byte, 0));
        }
    }
}

/// An access that is known to lie within one filled block.
pub struct Sparse {
    block: Block,
    fill: u8,
    offset: Term,
    /// The addresses within its reach that are on touched pages.
    touched: Vec<u64>,
}

impl Machine {
    /// The access at `addr` to some of the bytes in `reach`, if it can be made this way.
    pub(super) fn sparse(&mut self, addr: Term, reach: RangeInclusive<u64>) -> Option<Sparse> {
        let block = self.state.memory.heap.block(Addr(*reach.start()))?.clone();
        let Contents::Filled(fill) = block.contents else { return None };
        let page = PAGE as u64;
        let pages = self.written_pages(reach.start() / page..reach.end() / page + 1);
        let deferred = block.deferred.as_ref().map_or(0, |stores| stores.len());
        (pages.len() <= MAX_PAGES && deferred < MAX_DEFERRED).then_some(())?;
        let touched = pages.iter().flat_map(|number| number * page..(number + 1) * page);
        let touched = touched.filter(|addr| reach.contains(addr)).collect();
        let offset = self.terms.bin_const(BinOp::Sub, addr, block.start.0);
        Some(Sparse { block, fill, offset, touched })
    }

    pub(super) fn load_sparse(&mut self, access: &Sparse, width: Width) -> Result<Value, Stop> {
        let Sparse { block, fill, .. } = access;
        let mut exceptions = Vec::new();
        for &addr in &access.touched {
            let byte = self.load_unchecked(Addr(addr), Width::W8)?;
            let offset = self.terms.constant(Width::W64, addr - block.start.0);
            if byte != block.deferred_byte(&mut self.terms, offset, *fill) {
                exceptions.push(Deferred { offset, width: Width::W8, value: byte });
            }
        }
        let terms = &mut self.terms;
        Ok((0..width.bytes() as u64).rev().fold(Value::Known(0), |high, part| {
            let offset = terms.bin_const(BinOp::Add, access.offset, part);
            let usual = block.deferred_byte(terms, offset, *fill);
            let byte = exceptions.iter().fold(usual, |old, it| it.over(terms, offset, old));
            high.above(terms, byte, Width::W8)
        }))
    }

    pub(super) fn store_sparse(
        &mut self,
        access: &Sparse,
        width: Width,
        value: Value,
    ) -> Result<(), Stop> {
        let (store, start) = (Deferred { offset: access.offset, width, value }, access.block.start);
        for &addr in &access.touched {
            let old = self.load_unchecked(Addr(addr), Width::W8)?;
            let offset = self.terms.constant(Width::W64, addr - start.0);
            let new = store.over(&mut self.terms, offset, old);
            self.store_unchecked(Addr(addr), Width::W8, new)?;
        }
        if let Some(block) = self.state.memory.heap.block_mut(start) {
            let earlier = block.deferred.iter().flat_map(|stores| stores.iter().copied());
            block.deferred = Some(earlier.chain([store]).collect());
        }
        Ok(())
    }
}
