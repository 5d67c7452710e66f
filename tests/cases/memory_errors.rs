//! The implicit checks on unsafe code. Each `unsafe` block here is wrong for some input.

use std::alloc::{Layout, alloc, dealloc};
use std::hint::black_box;
use symx::symbolic_test;

//= failed kind=out-of-bounds "write of 2 bytes at offset 10" "allocated at" at (5,)
#[symbolic_test]
fn writing_one_past_the_end(#[symx(range = ..=5)] index: usize) {
    let mut items = vec![0u16; 5];
    unsafe { items.as_mut_ptr().add(index).write_volatile(1) };
}

//= failed kind=out-of-bounds "offset -1" at (0,)
#[symbolic_test]
fn reading_one_before_the_start(#[symx(range = ..8)] index: isize) {
    symx::assume(index >= 0);
    let items = vec![0u8; 8];
    black_box(unsafe { items.as_ptr().wrapping_offset(index - 1).read_volatile() });
}

//= failed kind=out-of-bounds
#[symbolic_test]
fn reading_past_an_input(#[symx(max_len = 3)] bytes: &[u8]) {
    if bytes.len() == 3 {
        black_box(unsafe { bytes.as_ptr().cast::<u32>().read_unaligned() });
    }
}

//= failed kind=use-after-free "freed at" at (4,)
#[symbolic_test]
fn a_pointer_kept_across_growth(#[symx(range = ..=4)] more: u8) {
    let mut items = Vec::with_capacity(4);
    items.push(1u32);
    let first = items.as_ptr();
    (0..more).for_each(|n| items.push(n.into()));
    black_box(unsafe { first.read_volatile() });
}

//= failed kind=double-free at (200,)
#[symbolic_test]
fn freeing_twice(x: u8) {
    let owner = black_box(Box::new(x));
    if x == 200 {
        drop(black_box(unsafe { std::ptr::read(&owner) }));
    }
}

//= failed kind=signal "SIGSEGV" at (0,)
#[symbolic_test]
fn a_null_pointer(x: u8) {
    let pointer = if x == 0 { std::ptr::null() } else { &raw const x };
    black_box(unsafe { libc::strnlen(black_box(pointer).cast(), 1) });
}

//= failed kind=signal "SIGFPE" at (0,)
#[symbolic_test]
fn a_division_trap(divisor: u32) {
    unsafe {
        std::arch::asm!("div {:e}", in(reg) divisor, inout("eax") 7 => _, inout("edx") 0 => _)
    };
}

//= incomplete reason=divergence SYMX_CHECKS=basic
#[symbolic_test]
fn uninitialized_heap_may_hold_anything() {
    let layout = Layout::new::<[u8; 4]>();
    let byte = unsafe {
        let block = black_box(alloc(layout));
        let byte = block.add(3).read_volatile();
        dealloc(block, layout);
        byte
    };
    assert!(byte != 0xa7);
}

#[symbolic_test]
fn blocks_are_aligned_as_requested(#[symx(range = ..20)] log: u32) {
    let layout = Layout::from_size_align(100, 1 << log).unwrap();
    unsafe {
        let block = alloc(layout);
        block.write_bytes(1, 100);
        assert!(block.addr().is_multiple_of(1 << log));
        dealloc(block, layout);
    }
}

//= failed "only by luck"
#[symbolic_test]
fn blocks_are_not_aligned_to_more() {
    let blocks = [(); 8].map(|()| vec![0f32; 8]);
    assert!(
        blocks.iter().all(|it| black_box(it.as_ptr()).addr().is_multiple_of(32)),
        "only by luck"
    );
}

//= proved forks<=20
#[symbolic_test]
fn a_large_symbolic_size(#[symx(range = 1..=1 << 28)] len: usize, byte: u8) {
    let mut buffer = vec![0u8; len];
    buffer[0] = byte;
    assert_eq!((buffer.len(), buffer[0]), (len, byte));
}

#[symbolic_test]
fn the_last_item_of_a_symbolic_size(#[symx(range = 1..=1 << 20)] len: usize) {
    let mut buffer = vec![7u8; len];
    assert_eq!(buffer[len / 2], 7);
    buffer[len - 1] = 1;
    assert_eq!(buffer[len - 1], 1);
}

//= failed "same slot" at (70_000, 70_000)
#[symbolic_test]
fn symbolic_indexes_into_a_large_block(i: usize, j: usize) {
    let mut slots = vec![0u32; 1 << 20];
    symx::assume(i < slots.len() && j < slots.len());
    slots[5] = 100;
    slots[i] += 7;
    slots[j] += 9;
    assert_eq!(slots[5] == 100, i != 5 && j != 5);
    assert!(slots[70_000] != 16, "same slot");
}

#[symbolic_test]
fn copying_and_growing_a_symbolic_size(#[symx(range = 1..=1 << 24)] len: usize, at: usize) {
    symx::assume(at < len);
    let mut buffer = vec![0u16; len];
    buffer[at] = 300;
    let mut copy = buffer.clone();
    copy.push(1);
    assert_eq!((copy[at], copy[len], copy[0] == 0), (300, 1, at != 0));
}

//= failed at (1 << 48,)
#[symbolic_test]
fn a_size_that_no_machine_has(#[symx(range = ..=1 << 50)] len: usize) {
    assert!(Vec::<u8>::new().try_reserve(black_box(len)).is_ok() || len < 1 << 48);
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing
#[symbolic_test]
fn bytes_that_realloc_adds(#[symx(range = 1..=64)] len: usize) {
    let mut bytes = vec![7u8; len];
    bytes.reserve_exact(4);
    is_no_needle(bytes.as_ptr().wrapping_add(len));
}

/// Fails if the four bytes hold a number that only uninitialized ones could, and natively do not.
fn is_no_needle(bytes: *const u8) {
    assert!(unsafe { black_box(bytes).cast::<u32>().read_unaligned() } != 0xa7a8_a9aa);
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing
#[symbolic_test]
fn realloc_does_not_extend_the_fill_of_a_large_block() {
    let mut bytes = vec![7u8; 100_000];
    bytes.reserve_exact(100_000);
    is_no_needle(bytes.as_ptr().wrapping_add(150_000));
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing
#[symbolic_test]
fn shrinking_forgets_bytes(#[symx(range = 1..=5000)] len: usize, written: bool) {
    let mut bytes = vec![7u8; 6000];
    if written {
        bytes[len] = black_box(8);
    }
    bytes.truncate(len);
    bytes.shrink_to_fit();
    bytes.reserve_exact(10);
    is_no_needle(bytes.as_ptr().wrapping_add(len));
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing
#[symbolic_test]
fn realloc_cuts_a_page_that_was_written(#[symx(range = 1..=64)] len: usize) {
    let mut bytes = vec![7u8; len];
    bytes[0] = black_box(7);
    bytes.reserve_exact(64);
    is_no_needle(bytes.as_ptr().wrapping_add(40));
}

//= incomplete reason=divergence SYMX_DISABLE=fuzzing SYMX_CHECKS=basic
#[symbolic_test]
fn uninitialized_bytes_that_pass_through_one_place_may_differ() {
    let (source, mut place) = (Vec::<u8>::with_capacity(200), [0u8; 100]);
    let [a, b] = [50, 150].map(|at| unsafe {
        black_box(source.as_ptr()).add(at).copy_to(black_box(place.as_mut_ptr()), black_box(50));
        black_box(place.as_ptr()).cast::<u32>().read_unaligned()
    });
    assert!(a != 0xa7a8_a9aa || b != 0xb7b8_b9ba);
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn realloc_keeps_every_old_byte(#[symx(range = 1..=1 << 20)] len: usize, at: usize, odd: bool) {
    symx::assume(at < len);
    let mut bytes = vec![7u8; len];
    bytes[0] = if odd { 9 } else { 8 };
    bytes.reserve_exact(1);
    bytes.reserve_exact(1000);
    assert_eq!(bytes[at], if at == 0 { 8 + u8::from(odd) } else { 7 });
    assert!(len <= 300 || bytes[300] == 7);
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing at (true,)
#[symbolic_test(merge = "static")]
fn realloc_cuts_at_a_merged_size(short: bool) {
    let mut len = 20;
    if short {
        len = black_box(10);
    }
    let mut bytes = vec![7u8; len];
    bytes.reserve_exact(30);
    is_no_needle(bytes.as_ptr().wrapping_add(15));
}

//= failed kind=out-of-bounds "starts no heap block" at (0x1234_5678,)
#[symbolic_test]
fn frees_a_static(x: u32) {
    static mut EMPTY: [u128; 2] = [0; 2];
    if x == 0x1234_5678 {
        drop(unsafe { Box::from_raw(black_box(&raw mut EMPTY).cast::<u128>().add(1)) });
    }
}

//= failed kind=out-of-bounds "starts no heap block" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn reallocates_what_looks_like_a_block_on_the_stack() {
    let mut words: [u128; 4] = [0x21 << 64; 4];
    black_box(unsafe { libc::realloc(black_box(&raw mut words[1]).cast(), 100) });
}

/// Blocks that are made before any test begins, as by a constructor of C++.
static mut EARLY: [*mut libc::c_void; 3] = [std::ptr::null_mut(); 3];

#[used]
#[unsafe(link_section = ".init_array")]
static MAKE_EARLY: extern "C" fn() = {
    extern "C" fn make() {
        unsafe { EARLY = [libc::calloc(1, 100), libc::calloc(1, 5000), libc::malloc(20 << 20)] };
    }
    make
};

#[symbolic_test]
fn older_blocks_may_be_freed_and_grown(byte: u8) {
    unsafe {
        EARLY[0].cast::<u8>().add(99).write(byte);
        let grown = libc::realloc(EARLY[0], 200);
        assert_eq!(grown.cast::<u8>().add(99).read(), byte);
        [grown, EARLY[1], EARLY[2]].into_iter().for_each(|block| libc::free(block));
    }
}

//= failed kind=out-of-bounds "starts no heap block" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn frees_the_inside_of_an_older_block() {
    unsafe { libc::free(EARLY[1].byte_add(32)) };
}

//= failed kind=double-free SYMX_DISABLE=fuzzing
#[symbolic_test]
fn frees_an_older_block_twice() {
    (0..2).for_each(|_| unsafe { libc::free(black_box(EARLY[1])) });
}
