//! A direct-mapped cache from page numbers to the running state's pages.
//!
//! It holds raw pointers, which spares each access a walk of the page trie. They stay valid because
//! whatever replaces or drops a page forgets its entry, a fork forgets the writable entries (the
//! pages are then shared), and a change of state forgets them all.

use super::page::Page;
use crate::tuning::machine::{TLB_ENTRIES, TLB_KEPT_AT_FORK};

/// No address has this page number.
const EMPTY: u64 = u64::MAX;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entry {
    /// The page number, if the page may be read.
    pub readable: u64,
    /// The page number, if the running state alone owns the page.
    pub writable: u64,
    pub page: *mut Page,
    listed: bool,
}

const VACANT: Entry =
    Entry { readable: EMPTY, writable: EMPTY, page: std::ptr::null_mut(), listed: false };

/// All zeros is an empty one, once [`Tlb::prepare`] has run.
#[repr(C)]
pub struct Tlb {
    /// Indexed by the page number modulo [`TLB_ENTRIES`].
    pub entries: [Entry; TLB_ENTRIES],
    /// The entries in use, so that forgetting costs no more than filling did.
    used: [u16; TLB_ENTRIES],
    used_len: usize,
}

impl Tlb {
    /// A zeroed entry claims to be page 0. That is looked for in the first entry and, by an access
    /// that wraps round the address space, in the last.
    pub fn prepare(&mut self) {
        (self.entries[0], self.entries[TLB_ENTRIES - 1]) = (VACANT, VACANT);
    }

    #[inline(always)]
    pub fn readable(&self, number: u64) -> Option<&Page> {
        let entry = &self.entries[number as usize % TLB_ENTRIES];
        // SAFETY: a matching entry points to a live page; see the module's comment.
        (entry.readable == number).then(|| unsafe { &*entry.page })
    }

    #[inline(always)]
    pub fn writable(&mut self, number: u64) -> Option<&mut Page> {
        let entry = &self.entries[number as usize % TLB_ENTRIES];
        // SAFETY: a matching entry points to a live page that no other state shares.
        (entry.writable == number).then(|| unsafe { &mut *entry.page })
    }

    pub fn remember_readable(&mut self, number: u64, page: &Page) {
        self.remember(number, EMPTY, std::ptr::from_ref(page).cast_mut());
    }

    pub fn remember_writable(&mut self, number: u64, page: &mut Page) {
        self.remember(number, number, page);
    }

    fn remember(&mut self, readable: u64, writable: u64, page: *mut Page) {
        let index = readable as usize % TLB_ENTRIES;
        if !self.entries[index].listed {
            self.used[self.used_len] = index as u16;
            self.used_len += 1;
        }
        self.entries[index] = Entry { readable, writable, page, listed: true };
    }

    pub fn forget(&mut self, number: u64) {
        let entry = &mut self.entries[number as usize % TLB_ENTRIES];
        (entry.readable, entry.writable) = (EMPTY, EMPTY);
    }

    pub fn forget_writable(&mut self) {
        if self.used_len > TLB_KEPT_AT_FORK {
            return self.forget_all();
        }
        for &index in &self.used[..self.used_len] {
            self.entries[usize::from(index)].writable = EMPTY;
        }
    }

    pub fn forget_all(&mut self) {
        for &index in &self.used[..std::mem::take(&mut self.used_len)] {
            self.entries[usize::from(index)] = VACANT;
        }
    }
}
