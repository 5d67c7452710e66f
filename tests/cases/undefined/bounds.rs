//! Pointers that leave their objects or outlive them, and misaligned ones.

use std::hint::black_box;
use std::ptr::{self, NonNull};
use std::{slice, thread};
use symx::symbolic_test;

/// This package's dependencies have no debug information, and would lend their copies of `read::<u32>`.
#[derive(Clone, Copy)]
struct Word(#[expect(dead_code)] u32);

//= failed kind=out-of-bounds "read of 4 bytes at offset 12 of the variable `first`" "declared at" at (3,)
#[symbolic_test]
fn an_overrun_into_the_next_variable(#[symx(range = ..=3)] index: usize) {
    let (first, second) = ([1u32; 3], [2u32; 3]);
    black_box((&second, unsafe { *first.as_ptr().add(index) }));
}

//= proved SYMX_CHECKS=basic
#[symbolic_test]
fn basic_checks_leave_the_stack_alone(#[symx(range = ..=3)] index: usize) {
    let (first, second) = ([1u32; 3], [2u32; 3]);
    black_box((&second, unsafe { *first.as_ptr().add(index) }));
}

//= failed kind=out-of-bounds "`write` of 1 byte at offset 8 of the variable `buffer`" at (8,)
#[symbolic_test]
fn a_callee_writes_past_its_callers_array(#[symx(range = ..=8)] len: usize) {
    fn terminate(text: *mut u8, len: usize) {
        unsafe { text.add(len).write(0) };
    }
    let mut buffer = [b'a'; 8];
    terminate(buffer.as_mut_ptr(), len);
}

//= failed kind=out-of-bounds "read of 8 bytes at offset 32 of the variable `items`" at (5,)
#[symbolic_test]
fn a_cursor_walks_off_an_array(#[symx(range = ..=5)] count: u8) {
    let items = [1u64; 4];
    let mut cursor = items.as_ptr();
    for _ in 0..count {
        black_box(unsafe { *cursor });
        cursor = unsafe { cursor.add(1) };
    }
}

//= failed kind=out-of-bounds "`read_unaligned` of 4 bytes at offset 3" at (3,)
#[symbolic_test]
fn a_word_straddles_the_end(#[symx(range = ..=3)] at: usize) {
    let bytes = [0u8; 6];
    black_box(unsafe { bytes.as_ptr().add(at).cast::<Word>().read_unaligned() });
}

//= failed kind=out-of-bounds "at offset 64 of the variable `line`" at (64,)
#[symbolic_test]
fn in_a_frame_that_is_realigned(#[symx(range = ..=64)] index: usize) {
    #[repr(align(64))]
    struct Line([u8; 64]);
    let line = Line([0; 64]);
    black_box(unsafe { *line.0.as_ptr().add(index) });
}

//= failed kind=out-of-bounds "at offset 50000 of the variable `pages`" at (true,)
#[symbolic_test]
fn in_a_frame_of_many_pages(overruns: bool) {
    let pages = [0u8; 50_000];
    black_box(unsafe { *pages.as_ptr().add(if overruns { 50_000 } else { 49_999 }) });
}

//= failed kind=out-of-bounds "`copy_nonoverlapping` of 5 bytes" "`small`"
#[symbolic_test]
fn a_copy_overflows_a_stack_buffer(#[symx(max_len = 5)] bytes: &[u8]) {
    let mut small = [0u8; 4];
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), small.as_mut_ptr(), bytes.len()) };
}

//= failed kind=out-of-bounds "write of 9 bytes at offset 0 of the variable `name`" at (9,)
#[symbolic_test]
fn libc_overflows_a_stack_buffer(#[symx(range = ..=9)] len: usize) {
    let mut name = [0u8; 8];
    unsafe { libc::memset(name.as_mut_ptr() as _, 1, len) };
}

//= failed kind=out-of-bounds "COUNTS` of 8 bytes" at (4,)
#[symbolic_test]
fn writing_past_a_static(#[symx(range = ..=4)] index: usize) {
    static mut COUNTS: [u16; 4] = [0; 4];
    unsafe { *(&raw mut COUNTS).cast::<u16>().add(index) = 1 };
}

//= failed kind=out-of-bounds "`offset` of -3 bytes" "allocated at" at (-3,)
#[symbolic_test]
fn an_offset_goes_before_its_block(#[symx(range = -3..=4)] step: isize) {
    let bytes = vec![0u8; 6];
    black_box(unsafe { bytes.as_ptr().add(2).offset(step) });
}

//= failed kind=out-of-bounds "`add`" at (1 << 61,)
#[symbolic_test]
fn a_count_wraps_round_to_nothing(wraps: bool) {
    let mut words = vec![0u64; 2];
    let start = NonNull::new(words.as_mut_ptr()).unwrap();
    black_box(unsafe { start.add(if wraps { 1 << 61 } else { 2 }) });
}

//= failed kind=use-after-free "`offset_from`" "freed at"
#[symbolic_test]
fn a_distance_in_a_block_that_has_moved(grows: bool) {
    let mut bytes = vec![Word(0); 4];
    let range = bytes.as_ptr_range();
    bytes.reserve(if grows { 100 } else { 0 });
    black_box(unsafe { range.end.offset_from(range.start) });
}

//= failed kind=out-of-bounds "slice of 20 bytes" at (5,)
#[symbolic_test]
fn a_slice_is_longer_than_its_array(#[symx(range = ..=5)] len: usize) {
    let words = [0u32; 4];
    black_box(unsafe { slice::from_raw_parts(words.as_ptr(), len) });
}

//= failed kind=out-of-bounds "reference of 8 bytes" at (7,)
#[symbolic_test]
fn a_reference_is_larger_than_its_block(#[symx(range = 7..=8)] len: usize) {
    let bytes = vec![0u8; len];
    let header = unsafe { &*bytes.as_ptr().cast::<[u8; 8]>() };
    black_box(header[0]);
}

//= failed kind=out-of-bounds "slice of 5 bytes" at (5,)
#[symbolic_test]
fn a_wide_pointer_is_longer_than_its_block(#[symx(range = ..=5)] len: usize) {
    let bytes = vec![0u8; 4];
    let view = unsafe { &*ptr::slice_from_raw_parts(bytes.as_ptr(), len) };
    black_box(view);
}

//= failed kind=out-of-bounds "at offset 3 of the variable `first`" at (3,)
#[symbolic_test]
fn a_wrapping_step_leaves_a_variable(#[symx(range = ..=3)] index: usize) {
    let (first, second) = ([1u8; 3], [2u8; 3]);
    black_box((&second, unsafe { *first.as_ptr().wrapping_add(index) }));
}

//= failed kind=dangling "`local`" "until `choose` returned to" at (9,)
#[symbolic_test]
fn a_frame_has_returned(key: u8) {
    fn choose(key: u8, fallback: &Word) -> *const Word {
        let local = Word(key.into());
        if key == 9 { &raw const local } else { fallback }
    }
    black_box(unsafe { choose(key, &Word(0)).read() });
}

//= failed kind=dangling "reference"
#[symbolic_test]
fn a_reference_to_a_local_is_returned(key: u64) {
    fn lend<'a>(key: u64) -> &'a u64 {
        let local = key;
        unsafe { std::mem::transmute(&local) }
    }
    black_box(lend(key));
}

//= failed kind=dangling "`inner`" "whose scope has ended"
#[symbolic_test]
fn a_scope_has_ended(value: u32) {
    let pointer;
    {
        let inner = value;
        pointer = &raw const inner;
        black_box(pointer);
    }
    black_box(unsafe { *pointer });
}

//= failed kind=dangling "a thread that has ended" at (true,)
#[symbolic_test]
fn a_thread_has_ended(is_local: bool) {
    static SHARED: u32 = 1;
    thread_local!(static OWN: u32 = const { 2 });
    let address = thread::spawn(move || {
        OWN.with(|own| ptr::from_ref(if is_local { own } else { &SHARED }).expose_provenance())
    });
    black_box(unsafe { *ptr::with_exposed_provenance::<u32>(address.join().unwrap()) });
}

//= failed kind=misaligned "`write`, which needs an alignment of 4, at offset 2" at (2,)
#[symbolic_test]
fn a_misaligned_write(#[symx(one_of = [0, 2, 4])] at: usize) {
    let mut words = [0u32; 4];
    unsafe { words.as_mut_ptr().byte_add(at).write(1) };
}

//= failed kind=misaligned "only as their `Layout` asks" "`read`"
#[symbolic_test]
fn bytes_are_read_as_a_word(#[symx(max_len = 5)] bytes: Vec<u8>) {
    if bytes.len() >= 4 {
        black_box(unsafe { bytes.as_ptr().cast::<Word>().read() });
    }
}

//= failed kind=misaligned "only as their `Layout` asks"
#[symbolic_test]
fn bytes_are_dereferenced_as_a_word(first: u8) {
    let bytes = vec![first; 8];
    black_box(unsafe { *bytes.as_ptr().cast::<u64>() });
}
