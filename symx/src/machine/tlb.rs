//! A direct-mapped cache from page numbers to the running state's pages.
//!
//! It holds raw pointers, which spares each access a walk of the page trie. They stay valid because
//! whatever replaces or drops a page forgets its entry, a fork forgets the writable entries (the
//! pages are then shared), and a change of state forgets them all.

use super::page::Page;

pub const ENTRIES: usize = 1024;

/// No address has this page number.
const EMPTY: u64 = u64::MAX;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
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

#[repr(C)]
pub struct Tlb {
    /// Indexed by the page number modulo [`ENTRIES`].
    pub entries: [Entry; ENTRIES],
    /// The entries in use, so that forgetting costs no more than filling did.
    used: Vec<u16>,
}

impl Default for Tlb {
    fn default() -> Self {
        Self { entries: [VACANT; ENTRIES], used: Vec::new() }
    }
}

impl Tlb {
    #[inline(always)]
    pub fn readable(&self, number: u64) -> Option<&Page> {
        let entry = &self.entries[number as usize % ENTRIES];
        // SAFETY: a matching entry points to a live page; see the module's comment.
        (entry.readable == number).then(|| unsafe { &*entry.page })
    }

    #[inline(always)]
    pub fn writable(&mut self, number: u64) -> Option<&mut Page> {
        let entry = &self.entries[number as usize % ENTRIES];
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
        let index = readable as usize % ENTRIES;
        if !self.entries[index].listed {
            self.used.push(index as u16);
        }
        self.entries[index] = Entry { readable, writable, page, listed: true };
    }

    pub fn forget(&mut self, number: u64) {
        let entry = &mut self.entries[number as usize % ENTRIES];
        (entry.readable, entry.writable) = (EMPTY, EMPTY);
    }

    pub fn forget_writable(&mut self) {
        // Starting afresh keeps forks cheap after a stretch that touched much memory.
        if self.used.len() > ENTRIES / 8 {
            return self.forget_all();
        }
        for &index in &self.used {
            self.entries[usize::from(index)].writable = EMPTY;
        }
    }

    pub fn forget_all(&mut self) {
        for index in self.used.drain(..) {
            self.entries[usize::from(index)] = VACANT;
        }
    }
}
