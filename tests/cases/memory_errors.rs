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

//= incomplete reason=divergence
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
