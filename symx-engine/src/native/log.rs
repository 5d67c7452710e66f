//! Records that one process appends to shared memory, and another reads.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// One entry of a [`Log`].
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub tag: u8,
    pub words: &'a [u64],
    pub bytes: &'a [u8],
}

impl Record<'_> {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes).into_owned()
    }
}

/// Records in at most `SIZE` bytes, with one writer at a time. Writing neither allocates nor
/// locks, so a signal handler may do it. Reading copes with whatever a wild write left behind.
#[repr(C)]
pub struct Log<const SIZE: usize> {
    /// In words.
    len: AtomicUsize,
    data: UnsafeCell<[u8; SIZE]>,
}

// SAFETY: readers see only what `len` has published, and writers take turns.
unsafe impl<const SIZE: usize> Sync for Log<SIZE> {}

impl<const SIZE: usize> Log<SIZE> {
    /// No record may be in use.
    pub fn clear(&self) {
        self.len.store(0, Ordering::Release);
    }

    pub fn is_empty(&self) -> bool {
        self.len.load(Ordering::Acquire) == 0
    }

    /// Appends a record, unless the log is full.
    pub fn push(&self, tag: u8, words: &[u64], bytes: &[u8]) -> bool {
        let start = self.len.load(Ordering::Relaxed);
        let end = start.saturating_add(1 + words.len() + bytes.len().div_ceil(8));
        if end > SIZE / 8 {
            return false;
        }
        // SAFETY: the record fits, the data is aligned like `len`, and nobody reads past `len`.
        unsafe {
            let header = self.data.get().cast::<u64>().add(start);
            header.write(u64::from(tag) | (words.len() as u64) << 8 | (bytes.len() as u64) << 32);
            header.add(1).copy_from_nonoverlapping(words.as_ptr(), words.len());
            let text = header.add(1 + words.len()).cast::<u8>();
            text.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        self.len.store(end, Ordering::Release);
        true
    }

    /// The record at `position`, which starts at zero and is moved on.
    pub fn next(&self, position: &mut usize) -> Option<Record<'_>> {
        let len = self.len.load(Ordering::Acquire).min(SIZE / 8);
        // SAFETY: these words were published, and do not change until the log is cleared.
        let all = unsafe { std::slice::from_raw_parts(self.data.get().cast::<u64>(), len) };
        let (&header, rest) = all.get(*position..)?.split_first()?;
        let (words, rest) = rest.split_at_checked((header as u32 >> 8) as usize)?;
        let byte_len = (header >> 32) as usize;
        let padded = rest.get(..byte_len.div_ceil(8))?;
        *position += 1 + words.len() + padded.len();
        // SAFETY: the bytes lie inside `padded`.
        let bytes = unsafe { std::slice::from_raw_parts(padded.as_ptr().cast(), byte_len) };
        Some(Record { tag: header as u8, words, bytes })
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut position = 0;
        std::iter::from_fn(move || self.next(&mut position))
    }
}

/// A log with one reader, which makes room again. Records are lost only while it lags a whole log behind.
#[repr(C)]
pub struct Queue<const SIZE: usize> {
    read: AtomicUsize,
    /// While this is set, the log is the reader's.
    is_full: AtomicBool,
    log: Log<SIZE>,
}

impl<const SIZE: usize> Queue<SIZE> {
    pub fn push(&self, tag: u8, words: &[u64], bytes: &[u8]) {
        if !self.is_full.load(Ordering::Acquire) && !self.log.push(tag, words, bytes) {
            self.is_full.store(true, Ordering::Release);
        }
    }

    /// Whether [`Self::pop`] has anything to do.
    pub fn is_waiting(&self) -> bool {
        self.read.load(Ordering::Relaxed) < self.log.len.load(Ordering::Relaxed)
            || self.is_full.load(Ordering::Relaxed)
    }

    /// Gives what `read` makes of the oldest record.
    pub fn pop<T>(&self, read: impl FnOnce(Record) -> T) -> Option<T> {
        let was_full = self.is_full.load(Ordering::Acquire);
        let mut position = self.read.load(Ordering::Relaxed);
        let value = self.log.next(&mut position).map(read);
        if value.is_some() {
            self.read.store(position, Ordering::Relaxed);
        } else if was_full {
            self.log.clear();
            self.read.store(0, Ordering::Relaxed);
            self.is_full.store(false, Ordering::Release);
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_keeps_its_order_and_is_used_again_once_it_has_been_read() {
        // SAFETY: all zeros is an empty queue.
        let queue: Queue<64> = unsafe { std::mem::zeroed() };
        for round in 0..3 {
            (0..6).for_each(|number| queue.push(0, &[10 * round + number], &[]));
            let read: Vec<_> = std::iter::from_fn(|| queue.pop(|it| it.words[0])).collect();
            assert_eq!(read, [0, 1, 2, 3].map(|number| 10 * round + number));
            assert!(!queue.is_waiting());
        }
    }
}
