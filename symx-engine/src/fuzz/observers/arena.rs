//! The memory of the copied code. It lies near the binary, so that code can still reach its data.
//!
//! A panic has to unwind through copies, which have no tables of their own. So one table for the
//! whole arena presents a copy's frame as a frame of no size that interrupted the original function,
//! inside the same call. The original's tables then apply, and its landing pads run where they are.

use super::View;
use crate::native::map_near;
use crate::tuning::fuzz::{CODE_GROWTH, MAX_EDGES, MAX_SITES};
use gimli::constants::*;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

unsafe extern "C" {
    fn __register_frame(table: *const u8);
}

/// Pages cost nothing until they are used.
pub struct Arena {
    text: Range<u64>,
    /// A shadow of the same size follows. At each return address it has the original's offset.
    code: Range<u64>,
    /// For each view and each byte of the text, how far away its copy is, as 32 bits.
    maps: u64,
    counters: u64,
    /// A byte for each comparison, which counts how often it was logged.
    site_hits: u64,
    edges: AtomicUsize,
    sites: AtomicUsize,
}

impl Arena {
    pub fn near(text: Range<u64>) -> Option<Self> {
        let len = (text.end - text.start).next_multiple_of(4096);
        let code_len = (len * CODE_GROWTH).min(1 << 27);
        let start = map_near(text.start, 2 * code_len + 8 * len + (MAX_EDGES + MAX_SITES) as u64)?;
        let maps = start + 2 * code_len;
        let counters = maps + 8 * len;
        let arena = Self {
            text,
            code: start..start + code_len,
            maps,
            counters,
            site_hits: counters + MAX_EDGES as u64,
            edges: AtomicUsize::new(0),
            sites: AtomicUsize::new(0),
        };
        // SAFETY: the table is whole, and is never freed.
        unsafe { __register_frame(arena.unwind_table().leak().as_ptr()) };
        Some(arena)
    }

    fn unwind_table(&self) -> Vec<u8> {
        const RSP: u8 = 7;
        const RIP: u8 = 16;
        let record = |mut body: Vec<u8>| {
            body.resize((body.len() + 4).next_multiple_of(8) - 4, DW_CFA_nop.0);
            [&(body.len() as u32).to_le_bytes()[..], &body].concat()
        };
        let len = self.code.end - self.code.start;
        let original = [
            &[DW_OP_breg16.0, 0, DW_OP_const8u.0][..],
            &len.to_le_bytes(),
            &[DW_OP_plus.0, DW_OP_deref_size.0, 4, DW_OP_const8u.0],
            &self.text.start.to_le_bytes(),
            &[DW_OP_plus.0],
        ]
        .concat();
        // `S` marks an interruption, without which the unwinder would take the two frames for one.
        let header = [0, 0, 0, 0, 1, b'z', b'R', b'S', 0, 1, 0x78, RIP, 1, DW_EH_PE_absptr.0];
        let rules = [DW_CFA_def_cfa.0, RSP, 0, DW_CFA_val_expression.0, RIP, original.len() as u8];
        let common = record([&header[..], &rules, &original].concat());
        let back = (common.len() as u32 + 4).to_le_bytes();
        let range = [self.code.start, len].map(u64::to_le_bytes);
        [common, record([&back[..], range.as_flattened(), &[0]].concat()), vec![0; 4]].concat()
    }

    pub fn text(&self) -> Range<u64> {
        self.text.clone()
    }

    pub fn code(&self) -> Range<u64> {
        self.code.clone()
    }

    pub fn write_code(&self, at: u64, bytes: &[u8]) {
        assert!(self.code.start <= at && at + bytes.len() as u64 <= self.code.end);
        // SAFETY: the range is ours.
        unsafe { (at as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// Tells the unwinder which return address of the original this one of a copy stands for.
    pub fn note_return(&self, copy: u64, original: u64) {
        assert!((self.code.start..self.code.end - 4).contains(&copy));
        let shadow = copy + (self.code.end - self.code.start);
        // SAFETY: the shadow is ours, and as large as the code.
        unsafe { (shadow as *mut u32).write_unaligned((original - 1 - self.text.start) as u32) };
    }

    pub fn map(&self, view: View) -> u64 {
        self.maps + view as u64 * ((self.counters - self.maps) / 2)
    }

    fn slot(&self, view: View, original: u64) -> *mut i32 {
        assert!(self.text.contains(&original));
        (self.map(view) + 4 * (original - self.text.start)) as *mut i32
    }

    /// Where an indirect jump or call goes instead.
    pub fn redirection(&self, view: View, original: u64) -> Option<u64> {
        // SAFETY: the map is ours.
        let distance = unsafe { self.slot(view, original).read() };
        (distance != 0).then(|| original.wrapping_add_signed(distance.into()))
    }

    pub fn redirect(&self, view: View, original: u64, copy: u64) {
        // SAFETY: the map is ours.
        unsafe { self.slot(view, original).write(copy.wrapping_sub(original) as i32) };
    }

    pub fn counter(&self, edge: u32) -> u64 {
        self.counters + u64::from(edge)
    }

    pub fn site_hits(&self) -> (u64, usize) {
        (self.site_hits, self.sites.load(Relaxed))
    }

    /// Says how many counters of each kind are in use.
    pub fn set_used(&self, edges: usize, sites: usize) {
        assert!(edges <= MAX_EDGES && sites <= MAX_SITES);
        self.edges.store(edges, Relaxed);
        self.sites.store(sites, Relaxed);
    }

    /// # Safety
    /// No copy may run, and no other such slice may be in use, while this one is.
    pub unsafe fn counters<'a>(&self) -> &'a mut [u64] {
        let words = self.edges.load(Relaxed).div_ceil(8);
        // SAFETY: they are ours, and aligned to a page.
        unsafe { std::slice::from_raw_parts_mut(self.counters as *mut u64, words) }
    }
}
