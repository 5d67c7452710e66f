//! The fuzzer beside the search, and searches that start from given inputs.

use std::hint::black_box;
use symx::symbolic_test;

/// Far beyond the solver, but quick to run.
fn scramble(mut value: u64) -> u64 {
    for _ in 0..6 {
        value = (value ^ value >> 29).wrapping_mul(value | 0xbf58_476d_1ce4_e5b9);
    }
    value
}

//= failed "one in a thousand" native_runs>=3 SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn the_fuzzer_gets_through_what_the_solver_cannot(x: u64) {
    assert!(scramble(x) >> 54 != 0x2a5, "one in a thousand");
}

//= failed "it takes both"
#[symbolic_test]
fn the_solver_goes_on_from_the_fuzzers_input(x: u64, y: u64) {
    if scramble(x) >> 56 == 0xa5 {
        assert!(
            y ^ black_box(0x1234_5678_9abc_def1) != black_box(0x0fed_cba9_8765_4321),
            "it takes both"
        );
    }
}

// The input is too long to be followed whole, and no study can solve bits that are mixed.
//= failed "unblocked" SYMX_CHECK_SOLVER=0
#[symbolic_test(max_failures = 1)]
fn the_engine_solves_the_branch_that_blocks_the_fuzzer(#[symx(len = 100)] data: &[u8]) {
    let word = |at: usize| u64::from_le_bytes(data[at..at + 8].try_into().unwrap());
    if scramble(word(0)) >> 58 == 0x25 {
        let mix = |number: u32| number ^ number << 9 ^ number << 20;
        assert!(mix(word(40) as u32) != black_box(0xc0de_f00d), "unblocked");
    }
}

//= failed kind=allocation SYMX_CHECK_SOLVER=0
#[symbolic_test(max_allocation = "1MiB", max_failures = 1)]
fn the_fuzzer_notices_a_large_request(x: u64) {
    black_box(Vec::<u8>::with_capacity(if scramble(x) >> 54 == 0x2a5 { 2 << 20 } else { 1 }));
}

//= incomplete reason=steps native_runs<=0
#[symbolic_test(merge = "off", max_steps = 200_000)]
fn a_step_budget_keeps_the_fuzzer_out(bytes: [u8; 40]) {
    black_box(bytes.iter().filter(|&&byte| byte > 9).map(Box::new).collect::<Vec<_>>());
}

// The spot check makes up to 8 native runs.
//= proved paths>=256 paths<=256 native_runs<=8 SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "off")]
fn the_fuzzer_can_be_switched_off(bytes: [u8; 8]) {
    black_box(bytes.iter().filter(|&&byte| byte > 9).map(Box::new).collect::<Vec<_>>());
}

//= proved paths>=256 paths<=256
#[symbolic_test(search = "concolic", merge = "off")]
fn seeds_do_not_count_as_paths(bytes: [u8; 8]) {
    black_box(bytes.iter().filter(|&&byte| byte > 9).map(Box::new).collect::<Vec<_>>());
}

//= failed "at the boundary" z3_queries<=0
#[symbolic_test(search = "concolic", max_steps = 1_000_000, max_failures = 1)]
fn concolic_search_starts_from_boundary_values(x: i64) {
    assert!(scramble(x as u64) != scramble(black_box(i64::MAX as u64)), "at the boundary");
}

//= failed "a date" SYMX_CHECK_SOLVER=0
#[symbolic_test(search = "concolic", merge = "off", max_steps = 2_000_000)]
fn concolic_search_gets_past_what_trimming_ruled_out(#[symx(max_len = 16)] text: String) {
    let text = text.trim().as_bytes();
    if let [b'M', b'o', b'n', b' ', day @ .., b' ', b'G', b'M', b'T'] = text
        && let Ok(day) = std::str::from_utf8(day)
    {
        assert!(day.parse() != Ok(2024_u16), "a date");
    }
}

// symx-regressions/ holds a passing case with the right `key`.
//= failed "next to the saved case" z3_queries<=0
#[symbolic_test(search = "concolic", max_steps = 1_000_000, max_failures = 1)]
fn concolic_search_starts_from_saved_cases(key: Option<u64>, rest: Vec<u16>) {
    if key.map(scramble) == Some(scramble(black_box(8_675_309))) {
        assert!(rest.first() != Some(&4321), "next to the saved case");
    }
}

//= failed "overflow"
#[symbolic_test(search = "coverage", merge = "off", max_steps = 3_000_000)]
fn coverage_search_goes_round_a_loop(text: [u8; 24]) {
    let mut value = 0_u64;
    for byte in text {
        match byte {
            b'1' => value = value * 10 + 1,
            b' ' | b'_' | b',' => _ = black_box(Box::new(byte)),
            _ => return,
        }
    }
    black_box(value);
}

//= failed "too old" "too many" "same ends" "1001" "[0, 0, 0]"
//= optimized: failed
#[symbolic_test(max_steps = 1_000_000)]
fn every_failure_of_a_small_test_is_minimized_and_reported(age: u32, items: Vec<u8>) {
    assert!(age <= 1000, "too old");
    assert!(items.len() < 3, "too many");
    assert!(items.len() < 2 || items[0] != items[1], "same ends");
}
