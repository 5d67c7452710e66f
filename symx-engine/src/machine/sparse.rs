//! Accesses at a symbolic offset anywhere in a large heap block that is mostly still its fill.
//!
//! A store changes the few pages that the state has, and is otherwise kept with the block. It is
//! applied to any other page when that is first touched. So is the end that `realloc` puts to the fill.

use super::heap::{Block, Contents};
use super::memory::Backing;
use super::page::{Byte, PAGE, Page};
use super::{Machine, Stop, Value};
use crate::expr::{BinOp, Term, Terms, Width};
use crate::ir::Addr;
use crate::tuning::machine::{SPARSE_BYTE_COST, SPARSE_PAGES, SPARSE_STORES};
use std::ops::RangeInclusive;

/// A change that the untouched pages of its block have yet to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deferred {
    Store(Store),
    Cut(Cut),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    offset: Term,
    width: Width,
    value: Value,
}

/// Makes every byte from an offset on uninitialized: the block had this size before it was grown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub size: Value,
    /// Bounds of the size.
    pub least: u64,
    pub most: u64,
}

impl Deferred {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let value = match *self {
            Self::Store(Store { offset, width: _, value }) => {
                visit(offset);
                value
            }
            Self::Cut(Cut { size, least: _, most: _ }) => size,
        };
        if let Value::Term(term) = value {
            visit(term);
        }
    }
}

impl Store {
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

/// Makes the symbol for an uninitialized byte, which is only done if one is needed.
type Unknown<'a> = &'a mut dyn FnMut(&mut Terms) -> Term;

impl Cut {
    /// The byte at `offset` after this cut, if it was `old` before.
    pub fn over(&self, terms: &mut Terms, offset: Term, old: Value, unknown: Unknown) -> Value {
        if terms.facts(offset).max < self.least {
            return old;
        }
        let unknown = Value::Term(unknown(terms));
        if terms.facts(offset).min >= self.most {
            return unknown;
        }
        let size = self.size.term(terms, Width::W64);
        let is_kept = terms.bin(BinOp::Ult, offset, size);
        Value::select(terms, is_kept, old, unknown)
    }
}

impl Block {
    /// The byte at `offset`, if its page is untouched.
    fn deferred_byte(&self, terms: &mut Terms, offset: Term, fill: u8, unknown: Unknown) -> Value {
        self.changes().iter().fold(Value::Known(fill.into()), |old, change| match change {
            Deferred::Store(store) => store.over(terms, offset, old),
            Deferred::Cut(cut) => cut.over(terms, offset, old, unknown),
        })
    }

    pub(super) fn changes(&self) -> &[Deferred] {
        self.deferred.as_deref().unwrap_or_default()
    }

    /// What the `len` untouched bytes from `offset` on hold, if that is simply the same for all.
    fn plain_fill(&self, offset: u64, len: u64) -> Option<Byte> {
        let Contents::Filled(fill) = self.contents else { return Some(Byte::Uninit) };
        for change in self.changes().iter().rev() {
            match change {
                Deferred::Cut(cut) if offset >= cut.most => return Some(Byte::Uninit),
                Deferred::Cut(cut) if offset + len <= cut.least => {}
                _ => return None,
            }
        }
        Some(Byte::Known(fill))
    }

    /// The same for the page at `start`, if all of that is within the block.
    pub(super) fn uniform(&self, start: Addr) -> Option<Byte> {
        let offset = start.0.checked_sub(self.start.0)?;
        if !self.live || offset + PAGE as u64 > self.least {
            return None;
        }
        self.plain_fill(offset, PAGE as u64)
    }

    /// Applies the kept changes to a page of fill that starts at `start`.
    pub(super) fn catch_up(
        &self,
        backing: &mut Backing,
        terms: &mut Terms,
        page: &mut Page,
        start: Addr,
    ) {
        let (Contents::Filled(fill), Some(_)) = (self.contents, &self.deferred) else { return };
        if self.uniform(start) == Some(Byte::Known(fill)) {
            return;
        }
        for at in 0..PAGE {
            let addr = start.offset(at as u64);
            let offset = addr.0.wrapping_sub(self.start.0);
            if offset < self.most {
                let byte = self.plain_fill(offset, 1).unwrap_or_else(|| {
                    let offset = terms.constant(Width::W64, offset);
                    let unknown = &mut |terms: &mut Terms| backing.uninit(terms, addr);
                    let byte = self.deferred_byte(terms, offset, fill, unknown);
                    Byte::of(terms, byte, 0)
                });
                page.set_byte(at, byte);
            }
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
        if pages.len() > SPARSE_PAGES || block.changes().len() >= SPARSE_STORES {
            return None;
        }
        self.recorder.spoil();
        self.charge(SPARSE_BYTE_COST * page * pages.len() as u64);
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
            let unknown = &mut |terms: &mut Terms| self.backing.uninit(terms, Addr(addr));
            if byte != block.deferred_byte(&mut self.terms, offset, *fill, unknown) {
                exceptions.push(Store { offset, width: Width::W8, value: byte });
            }
        }
        let terms = &mut self.terms;
        Ok((0..width.bytes() as u64).rev().fold(Value::Known(0), |high, part| {
            let offset = terms.bin_const(BinOp::Add, access.offset, part);
            let unknown = &mut |terms: &mut Terms| self.backing.any_uninit(terms);
            let usual = block.deferred_byte(terms, offset, *fill, unknown);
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
        let (store, start) = (Store { offset: access.offset, width, value }, access.block.start);
        for &addr in &access.touched {
            let old = self.load_unchecked(Addr(addr), Width::W8)?;
            let offset = self.terms.constant(Width::W64, addr - start.0);
            let new = store.over(&mut self.terms, offset, old);
            self.store_unchecked(Addr(addr), Width::W8, new)?;
        }
        if let Some(block) = self.state.memory.heap.block_mut(start) {
            block.deferred = Some([block.changes(), &[Deferred::Store(store)]].concat().into());
        }
        Ok(())
    }
}
