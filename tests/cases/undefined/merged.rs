//! The checks hold in each way of running code: merged, summarized, pruned and translated.

use std::hint::black_box;
use std::mem::MaybeUninit;
use symx::symbolic_test;

fn count_sevens(bytes: &[u8]) -> usize {
    let mut count = 0;
    for &byte in bytes {
        if byte == 7 {
            count += 1;
        }
    }
    count
}

//= failed kind=out-of-bounds "`table`" merges>=1 paths<=2 SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "always")]
fn a_merged_index(bytes: [u8; 12]) {
    let table = [0u16; 12];
    black_box(unsafe { *table.as_ptr().add(count_sevens(&bytes)) });
}

//= proved merges>=1 paths<=2
#[symbolic_test(merge = "always")]
fn a_merged_index_that_fits(bytes: [u8; 12]) {
    let table = [0u16; 13];
    black_box(unsafe { *table.as_ptr().add(count_sevens(&bytes)) });
}

//= failed kind=out-of-bounds "`short`" merges>=1 SYMX_DISABLE=fuzzing at (200,)
#[symbolic_test(merge = "always")]
fn a_merged_pointer(key: u8) {
    let (long, short) = ([0u8; 8], [0u8; 4]);
    let mut chosen = long.as_ptr();
    if key == 200 {
        chosen = short.as_ptr();
    }
    black_box(unsafe { chosen.add(6) });
}

//= failed kind=out-of-bounds SYMX_DISABLE=fuzzing at ([.., 99],)
#[symbolic_test(merge = "always")]
fn a_step_on_one_side_of_a_branch(bytes: [u8; 6]) {
    let room = [0u8; 5];
    for (index, byte) in bytes.into_iter().enumerate() {
        if byte == 99 {
            black_box(unsafe { room.as_ptr().add(index + 1) });
        }
    }
}

/// Writes the item if `byte` is odd, and reads it if `byte & mask` is.
fn write_then_read(byte: u8, mask: u8) {
    let mut items = Box::new([MaybeUninit::<u8>::uninit(); 1]);
    if byte & 1 != 0 {
        items[0].write(byte);
    }
    if byte & mask != 0 && unsafe { *items[0].as_ptr() } > 100 {
        black_box(byte);
    }
}

//= failed kind=uninitialized merges>=1 SYMX_DISABLE=fuzzing at (2,)
#[symbolic_test(merge = "always")]
fn a_byte_that_one_side_has_written(byte: u8) {
    write_then_read(byte, 3);
}

//= proved merges>=1
#[symbolic_test(merge = "always")]
fn a_byte_that_is_read_only_where_it_was_written(byte: u8) {
    write_then_read(byte, 1);
}

/// Pure, and called often enough to be summarized.
fn skip(start: *const u8, byte: u8) -> *const u8 {
    if byte == 42 { unsafe { start.add(4) } } else { start }
}

//= failed kind=out-of-bounds "`short`" SYMX_DISABLE=fuzzing,veritesting at ([.., 42],)
#[symbolic_test(merge = "always")]
fn a_summary_checks_its_callers_object(bytes: [u8; 24]) {
    let (long, short) = ([0u8; 4], [0u8; 3]);
    bytes[..23].iter().for_each(|&byte| _ = skip(long.as_ptr(), byte));
    skip(short.as_ptr(), bytes[23]);
}

fn weigh(byte: &u8) -> u32 {
    if *byte > 9 { 2 } else { 1 }
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing,veritesting
#[symbolic_test(merge = "always")]
fn a_summary_checks_its_branches(bytes: [u8; 24]) {
    bytes.iter().for_each(|byte| _ = weigh(byte));
    let block = Box::<u8>::new_uninit();
    weigh(unsafe { &*block.as_ptr() });
}

// The last state differs from those that have passed only in whether its byte was written.
//= failed kind=uninitialized SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_state_is_not_pruned_for_one_that_has_written(keys: [u8; 10], byte: u8) {
    let block = Box::<u8>::new_uninit();
    let unwritten = unsafe { *block.as_ptr() };
    let chosen = if count_sevens(&keys) == 10 { unwritten } else { byte };
    for key in keys {
        black_box(weigh(&key));
    }
    weigh(&chosen);
}

//= failed kind=out-of-bounds "at offset 3000 of the variable `bytes`" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_hot_loop_overruns() {
    let bytes = [1u8; 3000];
    for index in 0..=3000 {
        black_box(unsafe { *bytes.as_ptr().add(index) });
    }
}

// The engine tries one value of the sine, and the overrun does no harm natively.
//= failed kind=out-of-bounds "`table`" SYMX_CHECK_SOLVER=0
#[symbolic_test(ffi = "unconstrained")]
fn the_fuzzers_inputs_are_checked(number: u32) {
    let table = [0u8; 4];
    if f64::from(number).sin() < -0.9 {
        black_box(unsafe { *table.as_ptr().add(4) });
    }
}
