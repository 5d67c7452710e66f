//! Scripts in a small bytecode interpreter: `log_hlpc`, the search over it, hints and `setup!`.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use symx::{interpreter, symbolic_test};

#[derive(Clone, Copy)]
enum Op {
    /// Jumps unless the input's byte at this index is this one.
    Unless(usize, u8, usize),
    /// Forks on every byte of the input, inside one instruction.
    Classify,
    Raise,
    Halt,
}

use Op::{Classify, Halt, Raise, Unless};

const FILE: &str = "script.ops";

fn run(code: &[Op], input: &[u8]) {
    (0..code.len()).for_each(|pc| interpreter::declare(pc as u64, FILE, pc as u32 + 1));
    let mut pc = 0;
    loop {
        let op = code[pc];
        symx::log_hlpc(pc as u64, matches!(op, Unless(..)).into());
        pc += 1;
        match op {
            Unless(index, byte, target) if input[index] != byte => pc = target,
            Unless(..) => {}
            Classify => input.iter().filter(|byte| *byte & 0x80 == 0).for_each(|_| {
                black_box(Box::leak(Box::new(0)));
            }),
            Raise => interpreter::fail(FILE, pc as u32, "raised"),
            Halt => return,
        }
    }
}

//= proved high_level_paths>=3 high_level_paths<=3 paths>=8 SYMX_MERGE=off
#[symbolic_test(search = "cupa")]
fn forks_inside_an_instruction_are_one_script_path(input: [u8; 4]) {
    run(&[Classify, Unless(0, b'a', 4), Unless(1, b'b', 4), Halt, Halt], &input);
}

//= proved high_level_paths>=4 high_level_paths<=4
#[symbolic_test(merge = "always")]
fn script_paths_never_merge(input: [u8; 2]) {
    run(&[Unless(0, 1, 2), Unless(0, 1, 2), Unless(1, 2, 4), Unless(1, 2, 4), Halt], &input);
}

const BEHIND_A_FORK_BOMB: &[Op] = &[
    Classify,
    Unless(30, b'b', 7),
    Unless(31, b'o', 7),
    Unless(32, b'o', 7),
    Unless(33, b'm', 7),
    Unless(34, b'!', 7),
    Raise,
    Halt,
];

//= failed "script.ops:7: raised" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(search = "cupa", merge = "off", max_steps = 3_000_000)]
fn the_search_for_paths_passes_a_fork_bomb(input: [u8; 40]) {
    run(BEHIND_A_FORK_BOMB, &input);
}

//= failed "script.ops:7: raised" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(search = "cupa-coverage", merge = "off", max_steps = 3_000_000)]
fn the_search_for_coverage_passes_a_fork_bomb(input: [u8; 40]) {
    run(BEHIND_A_FORK_BOMB, &input);
}

//= incomplete reason=steps SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(search = "bfs", merge = "off", max_steps = 3_000_000)]
fn a_plain_search_is_lost_in_the_fork_bomb(input: [u8; 40]) {
    run(BEHIND_A_FORK_BOMB, &input);
}

//= failed "script.ops:2" "script.ops:4" SYMX_DISABLE=fuzzing
#[symbolic_test(max_failures = 2)]
fn errors_on_two_lines_are_two_failures(input: [u8; 2]) {
    run(&[Unless(0, 1, 2), Raise, Unless(1, 2, 4), Raise, Halt], &input);
}

unsafe extern "C" {
    fn wcslen(text: *const i32) -> usize;
    fn wcscmp(a: *const i32, b: *const i32) -> i32;
    fn wcsrchr(text: *const i32, wanted: i32) -> *const i32;
}

/// CPython keeps its settings in such strings.
#[symbolic_test]
fn wide_strings_are_read_only_up_to_their_end(a: i32, b: i32) {
    symx::assume(a != 0 && b != 0);
    let (pair, single) = (Box::new([a, b, 0]), Box::new([b, 0]));
    // SAFETY: both strings end in a zero.
    unsafe {
        assert_eq!(wcslen(pair.as_ptr()), 2);
        assert_eq!(wcscmp(pair.as_ptr(), single.as_ptr()).cmp(&0), pair[..].cmp(&single[..]));
        assert_eq!(wcsrchr(pair.as_ptr(), b), &raw const pair[1]);
    }
}

unsafe extern "C" {
    safe fn symx_log_hlpc(pc: u64, opcode: u32);
}

//= proved high_level_paths>=2 high_level_paths<=2
#[symbolic_test]
fn c_code_can_log_its_location(jumps: bool) {
    symx_log_hlpc(if jumps { 7 } else { 1 }, 0);
}

#[inline(never)]
fn hash(name: &[u8]) -> u32 {
    name.iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

const HASH: &str = concat!(module_path!(), "::hash");

/// A chained hash table of names, as an interpreter has for its strings.
struct Names(Vec<Option<Box<Name>>>);

struct Name {
    text: Vec<u8>,
    next: Option<Box<Name>>,
}

impl Names {
    fn new() -> Self {
        let mut names = Self((0..1024).map(|_| None).collect());
        let numbers = (0..300).map(|number| format!("v{number}").into_bytes());
        for text in numbers.chain([b"return".to_vec()]) {
            let bucket = &mut names.0[hash(&text) as usize % 1024];
            *bucket = Some(Box::new(Name { text, next: bucket.take() }));
        }
        names
    }

    fn contains(&self, text: &[u8]) -> bool {
        let first = self.0[hash(text) as usize % 1024].as_deref();
        std::iter::successors(first, |name| name.next.as_deref()).any(|name| name.text == text)
    }
}

fn neutralized_names() -> Names {
    interpreter::neutralize_hash(HASH);
    Names::new()
}

//= proved "only chooses a bucket" forks<=2 z3_queries<=0
#[symbolic_test]
fn a_neutralized_lookup_compares_keys(text: [u8; 6]) {
    let names = symx::setup!(Names = neutralized_names());
    assert_eq!(names.contains(&text), &text == b"return");
}

//= failed "return" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_neutralized_lookup_finds_its_key(text: [u8; 6]) {
    assert!(!symx::setup!(Names = neutralized_names()).contains(&text));
}

//= failed "return" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test(max_steps = 30_000_000)]
fn a_hash_function_is_guessed(text: [u8; 6]) {
    assert!(!Names::new().contains(&text));
}

/// With the hash at zero no input would fail, so the search under the guess must not count.
//= failed "wrong bucket" SYMX_DISABLE=fuzzing
#[symbolic_test(max_steps = 200_000_000)]
fn a_guess_proves_nothing(text: [u8; 2]) {
    let buckets: Vec<_> = (0..64).map(Box::new).collect();
    assert!(*buckets[hash(&text) as usize % 64] != 41, "wrong bucket");
}

//= incomplete reason=unsupported "give the hint first"
#[symbolic_test]
fn a_late_hint_is_refused(text: [u8; 6]) {
    let names = Names::new();
    interpreter::neutralize_hash(HASH);
    black_box(names.contains(&text));
}

//= incomplete reason=unsupported "`no_such_hash`"
#[symbolic_test]
fn a_misspelt_hint_is_refused() {
    interpreter::neutralize_hash("no_such_hash");
}

#[inline(always)]
fn inlined_hash(number: u32) -> u32 {
    let mut hash = number;
    while hash > 9 {
        hash /= 3;
    }
    hash
}

//= incomplete reason=unsupported "also inlined"
#[symbolic_test]
fn a_hint_that_misses_an_inlined_copy_proves_nothing() {
    interpreter::neutralize_hash(concat!(module_path!(), "::inlined_hash"));
    let called: fn(u32) -> u32 = black_box(inlined_hash);
    black_box(called(100) + inlined_hash(black_box(100)));
}

//= proved SYMX_DISABLE=interpreter-hints
#[symbolic_test]
fn hints_can_be_disabled(text: [u8; 2]) {
    interpreter::neutralize_hash(HASH);
    assert!(hash(b"a") != 0 && !interpreter::is_symbolic(&text));
}

//= proved "rounded-up allocation" forks<=0
#[symbolic_test]
fn a_symbolic_size_is_rounded_up(#[symx(range = 1..=100)] size: usize) {
    interpreter::round_up_allocations();
    // SAFETY: the block is not used again once it is freed.
    unsafe {
        let block = libc::malloc(size);
        assert_eq!(libc::malloc_usable_size(block), 100);
        libc::free(block);
    }
}

//= proved "is_symbolic"
#[symbolic_test]
fn symbolic_bytes_are_told_from_others(byte: u8) {
    assert!(interpreter::is_symbolic(&[0, byte]) && !interpreter::is_symbolic(b"plain"));
}

static CALLS: AtomicU32 = AtomicU32::new(0);

#[inline(never)]
fn double(number: u32) -> u32 {
    black_box(number) * 2
}

fn counted_double(number: u32) -> u32 {
    CALLS.fetch_add(1, Ordering::Relaxed);
    interpreter::original(|| double(number))
}

//= proved "acts as its replacement"
#[symbolic_test]
fn a_replacement_reaches_the_original(number: u8) {
    // SAFETY: the two functions have one signature.
    unsafe { interpreter::replace(concat!(module_path!(), "::double"), counted_double as _) };
    assert_eq!(double(double(number.into())), 4 * u32::from(number));
    assert_eq!(CALLS.load(Ordering::Relaxed), 2);
}

fn slow_sum() -> u64 {
    let mut sum = 0;
    while black_box(sum) < 50_000 {
        sum += 1;
    }
    sum
}

// Making the value takes up to two million instructions, so 65 lengths cannot each make it.
//= proved paths>=65 instructions<=3000000 SYMX_MERGE=off
#[symbolic_test]
fn set_up_runs_once_for_all_lengths(#[symx(max_len = 64)] bytes: &[u8]) {
    assert!(*symx::setup!(u64 = slow_sum()) > bytes.len() as u64);
}

//= proved
#[symbolic_test]
fn each_path_has_its_own_copy_of_the_set_up(#[symx(max_len = 3)] _bytes: &[u8]) {
    let uses = symx::setup!(std::cell::Cell<u32> = 0.into());
    // Only the engine starts every input from a fresh copy.
    assert!(uses.replace(1) == 0);
}

//= failed "no script"
#[symbolic_test]
fn a_failing_set_up_fails_the_test(_byte: u8) {
    symx::setup!(u8 = black_box(None).expect("no script"));
}
