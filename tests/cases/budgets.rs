//! Long operations on memory give the right results, count as steps, and stop when those run out.

use std::hint::black_box;
use symx::symbolic_test;

#[symbolic_test(max_memory = "200MiB")]
fn comparing_64_mebibytes(_x: u8) {
    let (a, b) = (vec![0u8; 64 << 20], vec![0u8; 64 << 20]);
    assert!(black_box(&a) == &b && black_box(a.clone()) == b);
}

//= incomplete reason=steps SYMX_DISABLE=fuzzing
#[symbolic_test(max_steps = 1_000_000)]
fn a_long_comparison_is_interrupted() {
    let (a, b) = (vec![0u8; 1 << 30], vec![0u8; 1 << 30]);
    assert!(black_box(a) == b);
}

//= incomplete reason=steps SYMX_DISABLE=fuzzing
#[symbolic_test(max_steps = 500_000)]
fn a_long_fill_is_interrupted(byte: u8) {
    black_box(vec![byte | 1; 1 << 30]);
}

//= incomplete reason=steps SYMX_DISABLE=fuzzing
#[symbolic_test(max_steps = 500_000)]
fn a_long_copy_is_interrupted() {
    let mut bytes = vec![0u8; 1 << 30];
    black_box(&mut bytes).copy_within(1.., 0);
    black_box(bytes);
}

//= incomplete reason=memory SYMX_DISABLE=fuzzing
#[symbolic_test(max_memory = "150MiB")]
fn a_long_fill_runs_out_of_memory() {
    let mut bytes = vec![0u8; 1 << 30];
    black_box(&mut bytes)[1..].fill(1);
    black_box(bytes);
}

#[symbolic_test]
fn long_moves_overlap_both_ways(x: u8) {
    const LEN: usize = 600_000;
    let mut bytes = vec![0u8; LEN + 3];
    let places = [0, 1, (1 << 18) - 1, 1 << 18, LEN - (1 << 18) - 1, LEN - (1 << 18), LEN - 1];
    let mark = |at: usize| x.wrapping_add(at as u8);
    places.into_iter().for_each(|at| bytes[at] = mark(at));
    black_box(&mut bytes).copy_within(..LEN, 3);
    assert!(places.into_iter().all(|at| bytes[at + 3] == mark(at)));
    black_box(&mut bytes).copy_within(3.., 0);
    assert!(places.into_iter().all(|at| bytes[at] == mark(at)) && bytes[3] == 0);
    black_box(&mut bytes)[1..LEN].fill(5);
    assert!(places[1..].iter().all(|&at| bytes[at] == 5) && bytes[0] == x);
}

#[symbolic_test]
fn a_difference_far_along_decides(x: u8, y: u8) {
    let (mut a, mut b) = (vec![1u8; 1 << 20], vec![1u8; 1 << 20]);
    (a[5], b[5]) = (x, 9);
    (a[900_000], b[900_000]) = (y, 9);
    assert_eq!(black_box(a).cmp(&b), (x, y).cmp(&(9, 9)));
}

//= failed "all but the last" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn many_symbolic_bytes_are_compared_in_parts(x: u8, last: u8) {
    let mut bytes = vec![x; 10_000];
    bytes.push(last);
    assert!(black_box(bytes) != [&[0x51; 10_000][..], &[3]].concat(), "all but the last");
}
