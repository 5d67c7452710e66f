//! One case for each verdict.

use std::hint::black_box;
use symx::symbolic_test;

//= proved paths>=1
#[symbolic_test]
fn halving_never_grows(number: u32) {
    assert!(number / 2 <= number);
}

//= failed kind=panic "attempt to add with overflow" at (255, 1)
#[symbolic_test]
fn sum_overflows(left: u8, right: u8) {
    black_box(left + right);
}

//= failed kind=error-returned "seven"
#[symbolic_test]
fn returns_an_error(number: u8) -> Result<(), &'static str> {
    if number == 7 { Err("seven") } else { Ok(()) }
}

//= failed "too small" "too large"
//= optimized: failed
#[symbolic_test(max_steps = 1_000_000)]
fn fails_in_two_places(number: u32) {
    assert!(number > 9, "too small");
    assert!(number < 4_000_000_000, "too large");
}

//= incomplete reason=steps
#[symbolic_test(max_steps = 100_000)]
fn spins() {
    while black_box(true) {}
}

//= vacuous
#[symbolic_test]
fn assumes_too_much(number: u8) {
    symx::assume(number > 9 && number < 5);
}

//= error "SYMX_SEARCH" SYMX_SEARCH=sideways
#[symbolic_test]
fn has_a_bad_option() {}
