//! The models of std's checks for UTF-8, beside `utf8_chunks`, which runs as it is written.

use std::borrow::Cow;
use symx::symbolic_test;

fn compare(bytes: &[u8]) {
    let is_valid = bytes.utf8_chunks().all(|chunk| chunk.invalid().is_empty());
    let whole = is_valid.then_some(bytes.as_ptr_range());
    assert_eq!(str::from_utf8(bytes).ok().map(|text| text.as_bytes().as_ptr_range()), whole);
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) => assert!(is_valid && text.as_bytes() == bytes),
        Cow::Owned(_) => assert!(!is_valid),
    }
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn every_part_of_a_text(
    #[symx(max_len = 4)] text: &str,
    #[symx(each(range = ..=4))] cuts: [usize; 2],
) {
    let [start, end] = cuts.map(symx::concretize);
    text.as_bytes().get(start..end).map(compare);
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn texts_and_bytes_put_together(#[symx(len = 2..=3)] text: &str, byte: u8, known: bool) {
    let (first, rest) = text.as_bytes().split_at(1);
    let middle = if known { [0xa9] } else { [byte] };
    compare(&[rest, first].concat());
    compare(&[first, &middle, rest].concat());
    compare(&["é".as_bytes(), first, rest, &middle].concat());
}

//= proved forks<=0 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn a_whole_text_does_not_fork(#[symx(len = 30..=30)] text: &str) {
    assert!(str::from_utf8(std::hint::black_box(text.as_bytes())).is_ok());
    assert_eq!(String::from_utf8_lossy(text.as_bytes()).len(), 30);
}

/// The first error, by way of `utf8_chunks`.
fn first_error(bytes: &[u8]) -> Option<(usize, Option<usize>)> {
    let chunk = bytes.utf8_chunks().next().filter(|chunk| !chunk.invalid().is_empty())?;
    let (valid, invalid) = (chunk.valid().len(), chunk.invalid());
    let is_cut_off = valid + invalid.len() == bytes.len() && matches!(invalid[0], 0xc2..=0xf4);
    Some((valid, (!is_cut_off).then_some(invalid.len())))
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune")]
fn any_bytes_give_the_real_error(#[symx(max_len = 5)] bytes: &mut [u8], has_number: bool) {
    if let (Some(byte), true) = (bytes.get_mut(2), has_number) {
        *byte = b'a';
    }
    let error = str::from_utf8(bytes).err().map(|it| (it.valid_up_to(), it.error_len()));
    assert_eq!(error, first_error(bytes));
}

//= proved forks<=24 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune", max_steps = 1_000_000)]
fn any_bytes_fork_once_for_each_place(bytes: [u8; 24]) {
    assert!(str::from_utf8(&bytes).ok().is_none_or(|text| text.len() == 24));
}

//= failed "crab" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", max_steps = 50_000_000)]
fn a_checked_line_can_hold_any_character(#[symx(max_len = 7)] bytes: &[u8]) {
    for (index, line) in bytes.split(|&byte| byte == b'\n').enumerate() {
        let Ok(line) = str::from_utf8(line) else { return };
        assert!(index != 1 || !line.chars().any(|it| it == '🦀'), "crab");
    }
}

//= failed "overlong" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", max_steps = 50_000_000)]
fn bytes_after_an_error_can_be_anything(bytes: [u8; 5]) {
    if let Err(error) = str::from_utf8(&bytes) {
        assert!(bytes[error.valid_up_to()..] != [0xe0, 0x9f, 0xc0], "overlong");
    }
}

/// Checks again from the byte after each error, which makes the search start again with std's own code.
fn errors(mut bytes: &[u8]) -> usize {
    let mut count = 0;
    while let Err(error) = str::from_utf8(bytes) {
        assert_eq!(Some((error.valid_up_to(), error.error_len())), first_error(bytes));
        (bytes, count) = (&bytes[error.valid_up_to() + 1..], count + 1);
    }
    count
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "prune")]
fn bytes_are_checked_again_after_an_error(#[symx(max_len = 3)] bytes: &[u8]) {
    assert_eq!(errors(bytes) == 0, first_error(bytes).is_none());
}

//= failed "kept" SYMX_DISABLE=fuzzing
#[symbolic_test(merge = "prune", max_steps = 50_000_000)]
fn starting_again_loses_no_input(#[symx(max_len = 4)] bytes: &[u8]) {
    assert!(errors(bytes) != 2 || bytes != b"\xf0\x9f\xc2\xa9", "kept");
}
