//! Bytes that were never written, and decide something.

use std::hint::black_box;
use std::io::Write;
use std::mem::MaybeUninit;
use symx::symbolic_test;

/// Only its first `len` bytes have been written.
fn partly_written(len: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(4);
    bytes.resize(len, 1);
    unsafe { bytes.set_len(4) };
    bytes
}

//= failed kind=uninitialized "a branch" "at offset 3 of a heap block of 4 bytes" "allocated at" at (3,)
#[symbolic_test]
fn a_branch(#[symx(range = 3..=4)] len: usize) {
    if partly_written(len)[3] == 7 {
        black_box(len);
    }
}

//= failed kind=uninitialized "a comparison" at (3,)
#[symbolic_test]
fn a_comparison_with_no_branch(#[symx(range = 3..=4)] len: usize) {
    black_box(partly_written(len)[3] > 7);
}

//= failed kind=uninitialized "an address" at (3,)
#[symbolic_test]
fn an_address(#[symx(range = 3..=4)] len: usize) {
    black_box(black_box(&[0u8; 256])[usize::from(partly_written(len)[3])]);
}

//= failed kind=uninitialized "a system call" at (3,)
#[symbolic_test]
fn a_system_call(#[symx(range = 3..=4)] len: usize) {
    let (_reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&partly_written(len)).unwrap();
}

//= failed kind=uninitialized "a library's function" at (3,)
#[symbolic_test]
fn the_length_of_a_c_string(#[symx(range = 3..=4)] len: usize) {
    black_box(unsafe { libc::strnlen(partly_written(len).as_ptr().cast(), 4) });
}

//= failed kind=uninitialized "a library's function" at (3,)
#[symbolic_test]
fn a_test_for_utf8(#[symx(range = 3..=4)] len: usize) {
    black_box(str::from_utf8(&partly_written(len)).is_ok());
}

//= failed kind=uninitialized "the variable `record`" at (1,)
#[symbolic_test]
fn padding(#[symx(range = ..=1)] at: usize) {
    #[repr(C)]
    struct Record(u8, u32, u8);
    let record = Record(1, 2, 3);
    black_box(unsafe { *(&raw const record).cast::<u8>().add(at) } == 1);
}

//= failed kind=uninitialized "typed value" at (3,)
#[symbolic_test]
fn a_typed_read(#[symx(range = 3..=4)] len: usize) {
    black_box(unsafe { partly_written(len).as_ptr().add(3).cast::<bool>().read() });
}

//= failed kind=uninitialized "the variable `items`" at (7,)
#[symbolic_test]
fn an_array_on_the_stack(#[symx(range = 7..=8)] count: usize) {
    let mut items = [const { MaybeUninit::<u32>::uninit() }; 8];
    items[..count].fill(MaybeUninit::new(1));
    assert!(unsafe { *items[7].as_ptr() } != 2);
}

//= failed kind=uninitialized "the variable `count`" at (false,)
#[symbolic_test]
fn a_scalar_on_the_stack(writes: bool) {
    fn count(writes: &bool) -> bool {
        let mut count = MaybeUninit::<u32>::uninit();
        if *writes {
            count.write(1);
        }
        unsafe { *count.as_ptr() > 0 }
    }
    count(&writes);
}

// An earlier call has left the same bytes written, with the very value that is expected.
//= failed kind=uninitialized at (false,)
#[symbolic_test]
fn each_call_starts_unwritten(writes: bool) {
    fn last(writes: bool) -> u8 {
        let mut bytes = MaybeUninit::<[u8; 32]>::uninit();
        if writes {
            bytes.write([5; 32]);
        }
        unsafe { (*bytes.as_ptr())[31] }
    }
    for writes in [true, writes] {
        assert!(last(writes) == 5);
    }
}
