//! The models of std's tables of Unicode. On a number, the same calls run as they are written.

use symx::{assume, concretize, symbolic_test};

/// It does not branch, so that the caller's one fork is on the character.
fn properties(it: char) -> [bool; 6] {
    [
        it.is_alphabetic(),
        it.is_alphanumeric(),
        it.is_lowercase(),
        it.is_numeric(),
        it.is_uppercase(),
        it.is_whitespace(),
    ]
}

/// A character in or near a place where the tables, or the lengths in UTF-8, change.
fn notable() -> char {
    const STARTS: [u32; 12] =
        [0x5a, 0x7c, 0xdc, 0x12e, 0x2fc, 0x3a0, 0x7fc, 0x1ffe, 0xfafe, 0xfffc, 0x1_0424, 0x10_fff8];
    let [place, offset] = symx::any::<[u8; 2]>();
    assume(offset < 8 && usize::from(place) < STARTS.len());
    char::from_u32(STARTS[usize::from(place)] + u32::from(offset)).unwrap()
}

fn fixed(character: char) -> char {
    char::from_u32(concretize(u32::from(character))).unwrap()
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn each_property_is_that_of_the_real_table() {
    let character = notable();
    assert_eq!(properties(character), properties(fixed(character)));
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn each_conversion_is_that_of_the_real_table() {
    // A final sigma asks whether its neighbours are cased, and an escape whether it is printable.
    let convert = |it: char| {
        let word = String::from_iter([it, 'Σ']).to_lowercase();
        (word, it.to_uppercase().collect::<Vec<_>>(), it.escape_debug().len())
    };
    let character = notable();
    assert!(convert(character) == convert(fixed(character)));
}

//= proved forks<=20 SYMX_CHECK_SOLVER=0
#[symbolic_test(merge = "off")]
fn a_table_is_not_searched(character: char) {
    assert!(!(character.is_lowercase() && character.is_uppercase()));
}

//= failed "Kelvin" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn one_other_character_has_a_small_k(character: char) {
    assert!(character.is_ascii() || character.to_lowercase().next() != Some('k'), "Kelvin");
}
