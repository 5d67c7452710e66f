//! States whose futures recur. Each failure hides behind a state that is nearly one explored before.

use std::collections::{BTreeMap, HashSet};
use std::hint::black_box;
use std::mem::MaybeUninit;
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

fn scan_brackets(bytes: &[u8]) {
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

//= proved pruned>=1 forks<=10_000 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 50_000_000)]
fn a_scanner_costs_positions_and_not_paths(#[symx(len = 24..=24)] bytes: &[u8]) {
    scan_brackets(bytes);
}

// In the order of the strategies it takes about 15,000 forks.
//= proved forks<=9000 SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 20_000_000)]
fn inputs_of_one_size_run_depth_first(#[symx(len = 60..=60)] bytes: &[u8]) {
    scan_brackets(bytes);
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

#[inline(never)]
fn is_word(byte: &u8) -> bool {
    let is_within = |low: u8, high: u8| black_box(low) <= *byte && *byte <= black_box(high);
    is_within(b'0', b'9') || is_within(b'a', b'z') || is_within(b'A', b'Z') || *byte == b'_'
}

//= proved forks<=2_000 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune")]
fn a_predicate_forks_once_and_gives_its_own_answer(#[symx(len = 200..=200)] bytes: &[u8]) {
    let table: [bool; 256] = std::array::from_fn(|byte| is_word(&(byte as u8)));
    assert!(bytes.iter().all(|byte| is_word(byte) == table[usize::from(*byte)]));
}

//= failed "attempt to add with overflow" SYMX_DISABLE=fuzzing
//= optimized: skip there is no check for overflow
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_predicate_may_still_panic(#[symx(each(range = ..=200))] bytes: [u8; 20], last: u8) {
    let is_near = |byte: u8| byte < 10 || byte + 1 == 100;
    let count = bytes.into_iter().filter(|&byte| is_near(byte)).count();
    assert!(count < 20 || is_near(last) == (last < 10 || last == 99));
}

/// Sorts its bytes into three kinds, and then goes through them again.
fn in_two_passes(bytes: &[u8]) -> usize {
    bytes.iter().for_each(|&byte| look_at(byte));
    let mut run = 0;
    for &byte in bytes {
        run = if black_box(byte).is_ascii_digit() { black_box(run + 1) } else { 0 };
    }
    run
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 20_000_000)]
fn a_second_pass_is_explored_for_any_bytes(#[symx(len = 30..=30)] bytes: &[u8]) {
    assert!(in_two_passes(bytes) <= 30);
}

//= failed "second pass" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_failure_in_a_second_pass(#[symx(len = 8..=8)] bytes: &[u8]) {
    assert!(in_two_passes(bytes) != 7, "second pass");
}

//= proved SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune")]
fn a_failure_that_only_a_wider_state_has(#[symx(len = 6..=6, each(range = 1..))] bytes: &[u8]) {
    in_two_passes(bytes);
    assert!(!bytes.contains(&0));
}

//= proved pruned>=1 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune")]
fn states_recur_after_keys_are_hashed(keys: [u32; 4]) {
    let set = HashSet::from(keys);
    assert!(keys.iter().all(|key| set.contains(key)));
}

//= failed "keys" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", search = "dfs")]
fn which_keys_were_equal_outlasts_their_set(keys: [u32; 4], probe: u32) {
    let mut set = HashSet::from(keys);
    set.remove(&probe);
    let left = keys.map(|key| set.contains(&key));
    assert!(left != [false, true, false, true] || set.len() != 1, "keys");
}

/// No method of the solver's undoes it in time.
fn scramble(number: u64) -> u64 {
    (0..4).fold(number, |it, _| (it ^ it >> 29).wrapping_mul(it | 1).rotate_left(17))
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune")]
fn a_hard_side_passes_whoever_takes_it(number: u64, byte: u8) {
    if scramble(number) == scramble(black_box(0x0123_4567_89ab_cdef)) {
        look_at(byte);
    }
}

//= incomplete reason=solver-unknown SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0 SYMX_TIMEOUT=2s
#[symbolic_test(merge = "prune")]
fn a_hard_side_that_may_fail_is_left_open(number: u64, byte: u8) {
    if scramble(number) == scramble(black_box(0x0123_4567_89ab_cdef)) {
        look_at(byte);
        assert!(byte != b'q');
    }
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

/// Copies to an output the bytes that are no digits, and `filler` for each `!`.
fn filter(bytes: &[u8], filler: &[MaybeUninit<u8>; 1]) {
    let mut output = Vec::<MaybeUninit<u8>>::with_capacity(bytes.len());
    for byte in bytes.chunks(1) {
        match byte[0] {
            b'0'..=b'9' => {}
            b'!' => output.extend_from_slice(black_box(filler)),
            // SAFETY: the two have the same layout.
            _ => {
                output.extend_from_slice(black_box(unsafe { &*(byte as *const [u8] as *const _) }))
            }
        }
    }
    // SAFETY: none if a byte is unwritten, which is the fault to find.
    unsafe { libc::write(1, output.as_ptr().cast(), output.len()) };
}

//= proved forks<=20_000 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 200_000_000)]
fn what_is_only_written_out_keeps_no_states_apart(#[symx(len = 20..=20)] bytes: &[u8]) {
    filter(bytes, &[MaybeUninit::new(b'?')]);
}

//= failed kind=uninitialized SYMX_DISABLE=fuzzing
//= optimized: skip unwritten bytes are only followed in unoptimized code
#[symbolic_test(merge = "prune", search = "dfs")]
fn an_output_that_only_one_path_has_left_unwritten(first: u8, bytes: [u8; 3]) {
    let mut output = Box::new([MaybeUninit::<u8>::uninit(); 40]);
    output[1..].fill(MaybeUninit::new(0));
    if first != 77 {
        output[0].write(first);
    }
    bytes.into_iter().for_each(look_at);
    let copy = output.to_vec();
    // SAFETY: as above.
    unsafe { libc::write(1, copy.as_ptr().cast(), copy.len()) };
}

/// Where the first dash and the last dot are, and how many dashes there are.
fn survey(bytes: &[u8]) -> [usize; 3] {
    let [mut dash, mut dot, mut count] = [0; 3];
    for (at, &byte) in (1..).zip(bytes) {
        match black_box(byte) {
            b'-' if dash == 0 => (dash, count) = black_box((at, count + 1)),
            b'-' => count = black_box(count + 1),
            b'.' => dot = black_box(at),
            _ => {}
        }
    }
    [dash, dot, count]
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", search = "dfs", max_steps = 12_000_000)]
fn noted_positions_and_counts_keep_no_states_apart(#[symx(len = 40..=40)] bytes: &[u8]) {
    assert!(survey(bytes).into_iter().all(|number| number <= 40));
}

//= failed "noted" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", search = "dfs")]
fn a_failure_for_one_position_and_one_count(#[symx(len = 16..=16)] bytes: &[u8]) {
    let [dash, dot, count] = survey(bytes);
    assert!(dash != 3 || dot != 5 || count != 12, "noted");
}

/// An error that takes forks to build: one for each length of each number.
fn complain(byte: u8, at: usize) -> Result<(), String> {
    if byte == b'x' { Ok(()) } else { Err(format!("byte {byte} at {at}, or {:x}", byte / 3)) }
}

//= proved forks<=10_000 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 200_000_000)]
fn errors_that_are_built_and_dropped_add_up(#[symx(len = 16..=16)] bytes: &[u8]) {
    for (at, &byte) in bytes.iter().enumerate() {
        assert_eq!(complain(byte, at).is_ok(), byte == b'x');
    }
}

/// Keeps ranges apart and in order, by joining each new one with those that it meets.
fn join_all(ranges: &[(u64, u64)]) -> BTreeMap<u64, u64> {
    let mut joined = BTreeMap::new();
    for &(a, b) in ranges {
        let (mut start, mut end) = if a < b { (a, b) } else { (b, a) };
        while let Some((&from, &to)) = joined.range(..=end).next_back().filter(|it| *it.1 >= start)
        {
            joined.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        joined.insert(start, end);
    }
    joined
}

// Were that kept, it would take about 6000 forks.
//= proved forks<=4000 SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
//= optimized: skip with no branches for minima and maxima, no states recur
#[symbolic_test(merge = "prune", max_steps = 100_000_000)]
fn what_runs_out_of_turn_leaves_no_work_behind(ranges: Vec<(u64, u64)>) {
    assert!(join_all(&ranges).len() <= ranges.len());
}

//= failed "all apart" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
//= optimized: skip with no branches for minima and maxima, no states recur
#[symbolic_test(merge = "prune", max_steps = 100_000_000)]
fn a_failure_among_the_inputs_of_a_detour(ranges: Vec<(u64, u64)>) {
    assert!(join_all(&ranges).len() < 8, "all apart");
}

/// The same for ranges that include their ends, and are joined to those that they touch.
fn join_touching(ranges: &[(u64, u64)]) -> BTreeMap<u64, u64> {
    let touches = |end: u64, start: u64| start <= end || start <= end + 1;
    let mut joined = BTreeMap::new();
    for &(a, b) in ranges {
        let (mut start, mut end) = if a < b { (a, b) } else { (b, a) };
        while let Some((&from, &to)) =
            joined.iter().find(|&(&from, &to)| touches(end, from) && touches(to, start))
        {
            joined.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        joined.insert(start, end);
    }
    joined
}

//= proved SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
//= optimized: skip with no branches for minima and maxima, no states recur
#[symbolic_test(merge = "prune", max_steps = 40_000_000)]
fn states_recur_among_neighbouring_keys(ranges: Vec<(u64, u64)>) {
    let joined = join_touching(&ranges);
    assert!(joined.values().zip(joined.keys().skip(1)).all(|(end, start)| end + 1 < *start));
}

//= failed "a gap of one" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
//= optimized: skip with no branches for minima and maxima, no states recur
#[symbolic_test(merge = "prune", max_steps = 40_000_000)]
fn a_failure_one_step_beyond_a_neighbour(#[symx(len = 5..=5)] ranges: Vec<(u64, u64)>) {
    let joined = join_touching(&ranges);
    let close =
        joined.values().zip(joined.keys().skip(1)).filter(|&(end, start)| end + 2 == *start);
    assert!(close.count() < 4, "a gap of one");
}

/// A `None` has whatever the stack held for a payload, here the address of a local.
#[inline(never)]
fn checked<T: Copy + PartialOrd>(number: T, least: T) -> Option<T> {
    #[inline(never)]
    fn litter(local: u8) -> u8 {
        let [.., last] = [&local; 16];
        *last
    }
    #[inline(never)]
    fn check<T: Copy + PartialOrd>(number: T, least: T) -> Option<T> {
        if number >= least { Some(number) } else { None }
    }
    litter(0);
    check(number, least)
}

fn payloads_are_kept<T: Symbolic + Copy + PartialOrd + 'static>(least: T) {
    let numbers: [T; 24] = symx::any();
    assert!(numbers.iter().all(|&it| checked(it, least).is_none_or(|kept| kept == it)));
}

fn payloads_of_each_width_are_kept() {
    payloads_are_kept(0f32);
    payloads_are_kept(0f64);
    payloads_are_kept(9u8);
    payloads_are_kept(9u16);
    payloads_are_kept(9u32);
    payloads_are_kept(9u64);
}

//= proved SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", max_steps = 20_000_000)]
fn an_option_is_more_than_its_truth_value() {
    payloads_of_each_width_are_kept();
}

//= proved SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "always", max_steps = 20_000_000)]
fn a_summary_keeps_the_payload_too() {
    payloads_of_each_width_are_kept();
}
