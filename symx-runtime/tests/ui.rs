//! Each misuse of a macro gets one error, at the offending token.
//!
//! These tests are here, not in `symx`, so that they do not build the engine a second time.
//! `TRYBUILD=overwrite` updates the expected text.

#[test]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/syntax.rs");
}

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "each compiler words its type errors differently")]
fn unsuitable_types_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/types.rs");
}
