//! Keeps the engine on glibc's allocator.
//!
//! The test's `#[global_allocator]` belongs to the guest's std, so the engine never meets it. But a
//! test binary may also define `malloc` itself, as jemalloc and mimalloc can, and then that name
//! leads there from every library. Some define `__libc_malloc` too. So the functions are looked up
//! in glibc itself. Z3 still calls whatever `malloc` the process has.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::CStr;
use std::sync::LazyLock;

/// Every block of glibc's is aligned to this.
const ALIGN: usize = 16;
const PAGE: usize = 4096;

struct Functions {
    malloc: unsafe extern "C" fn(usize) -> *mut u8,
    calloc: unsafe extern "C" fn(usize, usize) -> *mut u8,
    memalign: unsafe extern "C" fn(usize, usize) -> *mut u8,
    realloc: unsafe extern "C" fn(*mut u8, usize) -> *mut u8,
    free: unsafe extern "C" fn(*mut u8),
}

/// The engine's first allocation fills this in, before there is any fork or signal handler.
static GLIBC: LazyLock<Functions> = LazyLock::new(|| {
    // SAFETY: the library is already loaded, and its functions have the types of these fields.
    unsafe {
        let glibc = libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        Functions {
            malloc: function(glibc, c"malloc"),
            calloc: function(glibc, c"calloc"),
            memalign: function(glibc, c"memalign"),
            realloc: function(glibc, c"realloc"),
            free: function(glibc, c"free"),
        }
    }
});

/// # Safety
/// `library` must be a handle for `dlsym`, and `F` the type of a pointer to the function.
unsafe fn function<F>(library: *mut libc::c_void, name: &CStr) -> F {
    // SAFETY: the caller vouches for both, and the pointer is not null.
    unsafe {
        let found = libc::dlsym(library, name.as_ptr());
        if found.is_null() {
            // An allocator must not panic.
            std::process::abort();
        }
        std::mem::transmute_copy(&found)
    }
}

/// Puts the next part of this thread's heap on huge pages, where the system gives them on request.
///
/// Lifted code and states are scattered over it, and both a page fault and a miss of the TLB are slow
/// in a virtual machine. glibc would also make a system call for each page by which this heap grows.
pub fn prepare_heap() {
    // glibc takes no block of 32 MiB or more from a heap.
    const PART: usize = 31 << 20;
    // SAFETY: the options and the advice change no contents, and the blocks are not used.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 3 * PART as i32);
        for block in [(); 2].map(|()| (GLIBC.memalign)(PAGE, PART)) {
            libc::madvise(block.cast(), PART, libc::MADV_HUGEPAGE);
            (GLIBC.free)(block);
        }
    }
}

struct Glibc;

#[global_allocator]
static ALLOCATOR: Glibc = Glibc;

// SAFETY: each block comes from glibc with the size and alignment that were asked for, and goes
// back to it.
unsafe impl GlobalAlloc for Glibc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the alignment is a power of two.
        unsafe {
            if layout.align() <= ALIGN {
                (GLIBC.malloc)(layout.size())
            } else {
                (GLIBC.memalign)(layout.align(), layout.size())
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: only the new block is written.
        unsafe {
            if layout.align() <= ALIGN {
                return (GLIBC.calloc)(layout.size(), 1);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller gives up a block of ours.
        unsafe { (GLIBC.free)(block) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller gives a block of ours, and a size that makes a valid layout.
        unsafe {
            if layout.align() <= ALIGN {
                return (GLIBC.realloc)(block, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_alignment_and_contents_as_they_grow() {
        for align in [1, ALIGN, 64, 4096] {
            let layout = |size| Layout::from_size_align(size, align).unwrap();
            // SAFETY: the block is used within its size, and freed once.
            unsafe {
                let small = Glibc.alloc_zeroed(layout(100));
                small.add(99).write(7);
                let large = Glibc.realloc(small, layout(100), 100_000);
                assert!(small.addr().is_multiple_of(align) && large.addr().is_multiple_of(align));
                assert_eq!(std::slice::from_raw_parts(large, 100), [&[0; 99][..], &[7]].concat());
                Glibc.dealloc(large, layout(100_000));
            }
        }
    }
}
