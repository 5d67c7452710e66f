//! Stand-ins for calls into libc that are too long for their models to do in one step.

use std::ffi::{c_int, c_void};
use std::hint::black_box;

unsafe extern "C" {
    fn memmove(to: *mut c_void, from: *const c_void, len: usize) -> *mut c_void;
    fn memchr(start: *const c_void, byte: c_int, len: usize) -> *mut c_void;
}

/// Stands in for a long `memmove`, and moves `most` bytes at a time.
pub unsafe extern "C" fn copy_in_parts(
    to: usize,
    from: usize,
    len: usize,
    result: u64,
    most: usize,
) -> u64 {
    let backward = to.wrapping_sub(from) < len;
    let mut left = len;
    while left > 0 {
        let part = if left < most { left } else { most };
        let offset = if backward { left - part } else { len - left };
        // SAFETY: the model has checked both runs.
        unsafe { memmove((to + offset) as _, (from + offset) as _, black_box(part)) };
        left -= part;
    }
    result
}

/// Stands in for a long `strnlen`.
pub unsafe extern "C" fn measure_rest(start: usize, limit: usize, passed: usize) -> usize {
    let find = black_box(memchr as unsafe extern "C" fn(_, _, _) -> *mut c_void);
    // SAFETY: the model of `memchr` checks each byte that it reads.
    let end = unsafe { find((start + passed) as _, 0, limit - passed) } as usize;
    if end == 0 { limit } else { end - start }
}
