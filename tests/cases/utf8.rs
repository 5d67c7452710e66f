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
