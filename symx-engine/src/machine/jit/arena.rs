//! The memory that translated code lies in.

use super::encode::{Encoder, Jump};
use crate::tuning::machine::{SMALL_TRANSLATION, TRANSLATED_BYTES};
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

pub struct Arena {
    start: *mut u8,
    used: usize,
}

impl Arena {
    /// `None` where the system allows no memory that is both writable and executable.
    pub fn new() -> Option<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE | ProtFlags::EXEC;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the mapping is new.
        let start =
            unsafe { mmap_anonymous(std::ptr::null_mut(), TRANSLATED_BYTES, access, flags) };
        let start = start.ok()?;
        // SAFETY: the advice changes no contents.
        let _ = unsafe {
            madvise(
                start.byte_add(SMALL_TRANSLATION),
                TRANSLATED_BYTES - SMALL_TRANSLATION,
                Advice::LinuxHugepage,
            )
        };
        Some(Self { start: start.cast(), used: 0 })
    }

    /// Where the code will lie that is added next.
    pub fn end(&self) -> usize {
        self.start as usize + self.used
    }

    /// Places what the encoder holds, if there is room.
    pub fn add(&mut self, code: &Encoder) -> Option<()> {
        let end = Some(self.used + code.bytes.len()).filter(|&end| end <= TRANSLATED_BYTES)?;
        // SAFETY: the bytes from `used` to `end` are mapped, and nothing uses them yet.
        unsafe { self.start.add(self.used).copy_from(code.bytes.as_ptr(), code.bytes.len()) };
        self.used = end.next_multiple_of(16);
        Some(())
    }

    /// Redirects a jump that was added earlier.
    pub fn aim(&mut self, jump: Jump, target: usize) {
        self.overwrite(jump.0, &jump.displacement(target));
    }

    /// Replaces a conditional jump's two bytes of opcode by `nop` and `jmp`.
    pub fn make_unconditional(&mut self, jump: Jump) {
        self.overwrite(jump.0 - 2, &[0x90, 0xe9]);
    }

    fn overwrite(&mut self, address: usize, bytes: &[u8]) {
        let offset = address - self.start as usize;
        assert!(offset + bytes.len() <= self.used);
        // SAFETY: the place is within the mapping, and no translated code is running.
        unsafe { self.start.add(offset).copy_from(bytes.as_ptr(), bytes.len()) };
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the code goes with the cache of blocks that alone refers to it.
        let _ = unsafe { munmap(self.start.cast(), TRANSLATED_BYTES) };
    }
}
