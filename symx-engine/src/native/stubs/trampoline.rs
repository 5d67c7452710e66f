//! A way into a function whose first byte is patched.

use crate::image::code_in_file;
use crate::ir::Addr;
use crate::native::memory::{NEAR, map_near};
use iced_x86::{Decoder, DecoderOptions, Encoder};
use rustix::mm::{MprotectFlags, mprotect};
use std::sync::{Mutex, PoisonError};

const PAGE: u64 = 4096;
const LONGEST_INSTRUCTION: usize = 15;
/// `jmp [rip]`, which the target's address follows.
const JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
/// Room for an instruction, the jump and its target.
const SLOT: u64 = 32;

/// Makes the function's first byte writable, and gives code that does as the function does.
pub fn make(start: Addr) -> Result<u64, &'static str> {
    // SAFETY: a function starts here, and the decoder reads no further than its first instruction.
    let loaded =
        || unsafe { std::slice::from_raw_parts(start.0 as *const u8, LONGEST_INSTRUCTION) };
    // Another stub may have patched the code in memory.
    let code = code_in_file(start).unwrap_or_else(loaded);
    let mut first = Decoder::with_ip(64, code, start.0, DecoderOptions::NONE).decode();
    let next = first.next_ip();
    first.as_near_branch();
    let slot = slot_near(start.0).ok_or("has no free memory near it")?;
    let mut encoder = Encoder::new(64);
    encoder.encode(&first, slot).map_err(|_| "starts with an instruction that cannot be moved")?;
    let bytes = [&encoder.take_buffer()[..], &JUMP, &next.to_le_bytes()].concat();
    let access = MprotectFlags::READ | MprotectFlags::WRITE | MprotectFlags::EXEC;
    // SAFETY: the slot is ours and large enough, and this process's copy of the code is private.
    unsafe {
        (slot as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        mprotect((start.0 & !(PAGE - 1)) as _, PAGE as usize, access)
    }
    .map_err(|_| "the system does not let be changed")?;
    Ok(slot)
}

fn slot_near(addr: u64) -> Option<u64> {
    /// The next free slot of each page.
    static FREE: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    let mut free = FREE.lock().unwrap_or_else(PoisonError::into_inner);
    let is_usable = |next: &&mut u64| next.abs_diff(addr) < NEAR && !next.is_multiple_of(PAGE);
    if let Some(next) = free.iter_mut().find(is_usable) {
        *next += SLOT;
        return Some(*next - SLOT);
    }
    let page = map_near(addr, PAGE)?;
    free.push(page + SLOT);
    Some(page)
}
