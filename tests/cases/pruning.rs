//! States whose futures recur. Each failure hides behind a state that is nearly one explored before.

use std::hint::black_box;
use symx::{Symbolic, symbolic_test};

/// Forks three ways, and leaves no trace of which it took.
#[inline(never)]
fn look_at(byte: u8) {
    match byte {
        b'0'..=b'9' => black_box(1),
        b'a'..=b'z' => black_box(2),
        _ => black_box(3),
    };
}

//= proved pruned>=1 forks<=10_000 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 50_000_000)]
fn a_scanner_costs_positions_and_not_paths(#[symx(len = 24..=24)] bytes: &[u8]) {
    let mut depth = 0u8;
    for &byte in bytes {
        match byte {
            b'(' if depth < 3 => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ => look_at(byte),
        }
        assert!(depth <= 3);
    }
}

//= incomplete reason=steps pruned<=0 SYMX_DISABLE=pruning,fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 200_000)]
fn it_can_be_switched_off(#[symx(len = 24..=24)] bytes: &[u8]) {
    bytes.iter().for_each(|&byte| look_at(byte));
}

//= failed "premise" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_side_that_an_earlier_branch_ruled_out(bytes: [u8; 4]) {
    bytes.into_iter().for_each(look_at);
    assert!(bytes != *b"7q~3", "premise");
}

//= failed "relation" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_relation_that_an_earlier_branch_ruled_out(a: u32, b: u32, c: u32, byte: u8) {
    for (x, y) in [(a, b), (b, c)] {
        if x < y {
            look_at(0);
        }
    }
    look_at(byte);
    assert!(!(a.checked_add(9) == Some(b) && b.checked_add(9) == Some(c)), "relation");
}

//= failed "on the heap" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_byte_that_is_only_copied_until_the_end(bytes: [u8; 4]) {
    let mut digits = vec![0u8; 4];
    for (digit, byte) in digits.iter_mut().zip(bytes) {
        if byte.is_ascii_digit() {
            *black_box(digit) = 1;
        }
    }
    let copy = black_box(digits.clone());
    bytes.into_iter().for_each(|byte| look_at(!byte));
    assert!(copy != [1, 0, 1, 1], "on the heap");
}

//= failed kind=use-after-free SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_block_that_only_one_path_has_freed(frees: u8, byte: u8) {
    let block = Box::into_raw(Box::new(7u8));
    if frees == 77 {
        // SAFETY: it came from a box.
        drop(unsafe { Box::from_raw(black_box(block)) });
    }
    look_at(byte);
    // SAFETY: none if it was freed, which is the fault to find.
    unsafe { block.read_volatile() };
}

//= proved pruned>=1
#[symbolic_test(merge = "prune")]
fn a_label_is_covered_behind_states_that_recur(bytes: [u8; 4]) {
    bytes.into_iter().for_each(look_at);
    symx::cover!(bytes[0] == b'5' && bytes[1] == b'x');
}

//= vacuous SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune")]
fn a_known_future_may_have_no_inputs(bytes: [u8; 4]) {
    bytes.into_iter().for_each(look_at);
    symx::assume(black_box(false));
}

#[derive(Symbolic)]
enum Operation {
    Skip,
    Add(#[symx(range = 1..=3)] u8),
    Set { wide: u64, flag: Option<bool> },
}

//= proved forks<=40
#[symbolic_test(merge = "prune")]
fn variants_that_are_never_looked_at_do_not_fork(operations: Vec<Operation>) {
    assert!(operations.len() <= 8);
}

//= failed "vec![Operation::Add(3), Operation::Set { wide: 99, flag: Some(true) }]" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_failure_has_the_fields_of_its_own_variants(operations: Vec<Operation>) {
    use Operation::*;
    assert!(!matches!(operations[..], [Add(3), Set { wide: 99, flag: Some(true) }]));
}

#[symbolic_test]
fn a_lazy_variant_keeps_its_bounds(#[symx(max_len = 3)] operations: Vec<Operation>) {
    assert!(!operations.iter().any(|it| matches!(it, Operation::Add(0 | 4..))));
}
