//! The model of std's search for a symbolic `&str`, beside a search that is written out.

use symx::symbolic_test;

/// Where the needle is, with overlaps.
fn places<'a>(text: &'a str, needle: &'a str) -> impl DoubleEndedIterator<Item = usize> + 'a {
    let fits = |&at: &usize| text.as_bytes()[at..].starts_with(needle.as_bytes());
    (0..=text.len()).filter(fits)
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn from_either_end(#[symx(max_len = 5)] text: &str, #[symx(len = 1..=3)] needle: &str) {
    assert_eq!(text.find(needle), places(text, needle).next());
    assert_eq!(text.rfind(needle), places(text, needle).next_back());
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn matches_do_not_overlap(#[symx(max_len = 5)] text: &str, #[symx(len = 1..=3)] needle: &str) {
    let mut free = 0;
    let apart = places(text, needle).filter(|&at| {
        let is_free = at >= free;
        free = if is_free { at + needle.len() } else { free };
        is_free
    });
    assert!(text.match_indices(needle).map(|it| it.0).eq(apart));
}

//= proved forks<=20 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn the_order_of_its_bytes_does_not_fork(#[symx(len = 12..=12)] needle: &str) {
    assert!("twelve bytes".find(needle).is_none_or(|at| at == 0));
}

//= failed "periodic" SYMX_DISABLE=fuzzing at ("abab",)
#[symbolic_test]
fn a_match_after_a_near_one(#[symx(len = 4..=4)] needle: &str) {
    assert!("abaabab".find(needle) != Some(3), "periodic");
}
