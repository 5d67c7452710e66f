//! The models of the searches for a byte in std and in the `memchr` crate. On numbers, the same calls
//! run as they are written.

use std::hint::black_box;
use std::io::{BufRead, LineWriter, Write};
use symx::{assume, concretize, symbolic_test};

/// Dots, but for two bytes that may each be a needle. It may be longer than one part of a search.
fn haystack() -> Vec<u8> {
    let [len, first, second] = symx::any::<[usize; 3]>();
    assume([16, 33, 70].contains(&len) && first < len && second < len);
    let is_notable = |at: usize| [0, 1, 15, 31, 32, 37, 38, 69].contains(&at);
    assume(is_notable(first) && is_notable(second) && first < second);
    let mut bytes = vec![b'.'; concretize(len)];
    for at in [first, second] {
        let byte = symx::any::<u8>();
        assume((b'\t'..=b'\x0c').contains(&byte));
        bytes[concretize(at)] = byte;
    }
    bytes
}

fn fixed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|&byte| concretize(byte)).collect()
}

// This workspace's dependencies have no debug information, which would show where they are from.
//= proved "the `memchr` crate is as published" SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn each_search_of_the_crate_finds_what_the_real_one_does() {
    let search = |bytes: &[u8]| {
        [
            memchr::memchr(9, bytes),
            memchr::memrchr(9, bytes),
            memchr::memchr2(9, 10, bytes),
            memchr::memrchr2(9, 10, bytes),
            memchr::memchr3(9, 10, 11, bytes),
            memchr::memrchr3(9, 10, 11, bytes),
        ]
    };
    let bytes = haystack();
    assert_eq!(search(&bytes), search(&fixed(&bytes)));
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn each_search_of_std_finds_what_the_real_one_does() {
    let search = |bytes: &[u8]| {
        // This passes on what comes before the last line feed.
        let mut lines = LineWriter::new(Vec::new());
        lines.write_all(bytes).unwrap();
        ({ bytes }.skip_until(b'\n').unwrap(), lines.get_ref().len())
    };
    let bytes = haystack();
    assert_eq!(search(&bytes), search(&fixed(&bytes)));
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn a_symbolic_needle_is_found_where_the_real_search_finds_it(needle: u8) {
    let text = black_box("the quick brown fox jumps over the lazy dog");
    let search = |needle| {
        let last = needle < 0x80 && text.rfind(char::from(needle)) == Some(41);
        (text.as_bytes().skip_until(needle).unwrap(), last)
    };
    assert_eq!(search(needle), search(concretize(needle)));
}

//= proved forks<=2
#[symbolic_test(merge = "off")]
fn being_in_a_long_list_forks_once(needle: u8) {
    let is_listed = black_box(&b"0123456789abcdefABCDEF"[..]).contains(&needle);
    assert!(is_listed <= (needle >= b'0'));
}

//= proved forks<=30_000 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 200_000_000)]
fn counting_lines_costs_positions(#[symx(len = 40..=40)] bytes: &[u8]) {
    memchr::memchr_iter(b'\n', bytes).for_each(|at| assert_eq!(bytes[at], b'\n'));
}

//= failed "late" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn a_match_beyond_the_first_part(#[symx(len = 50..=50)] bytes: &[u8]) {
    assert!(memchr::memchr(7, bytes) != Some(45) || memchr::memrchr(9, bytes) != Some(2), "late");
}
