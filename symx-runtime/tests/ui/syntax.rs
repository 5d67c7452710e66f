extern crate self as symx;
include!("symx.in");

#[symx::symbolic_test(timeot = "1s")]
fn unknown_option(_: u8) {}

#[symx::symbolic_test(merge = "sometimes")]
fn unknown_value(_: u8) {}

#[symx::symbolic_test(timeout = "soon")]
fn not_a_duration(_: u8) {}

#[symx::symbolic_test(search = dfs)]
fn unquoted(_: u8) {}

#[symx::symbolic_test(exhaustive, exhaustive)]
fn twice(_: u8) {}

#[symx::symbolic_test]
fn generic<T>(_: T) {}

#[symx::symbolic_test]
fn later_parameter(#[symx(range = 0..items.len())] _at: usize, items: &[u8]) {}

#[symx::symbolic_test]
#[should_panic]
fn panics_and_returns(_: u8) -> Result<(), ()> {
    Ok(())
}

#[symx::symbolic_test]
struct NotAFunction;

#[symx::symbolic_test]
fn unknown_bound(#[symx(maxlen = 4)] _: &str) {}

#[symx::symbolic_test]
fn empty_range(#[symx(range = 5..5)] _: u8) {}

#[symx::symbolic_test]
fn too_long(#[symx(max_len = 4_000_000_000)] _: &[u8]) {}

#[symx::symbolic_test]
fn number_with_a_length(#[symx(max_len = 4)] _: u32) {}

#[derive(symx::Symbolic)]
enum Never {}

#[derive(symx::Symbolic)]
#[symx(max_depth = 1000)]
struct Deep(Option<Box<Deep>>);

#[derive(symx::Symbolic)]
struct Misplaced(#[symx(max_depth = 2)] u8);

// Using what failed to expand adds no error.
#[symx::symbolic_test]
fn uses(_: Misplaced) {
    symx::call!(unknown_option(1));
    symx::call!(twice(1), all = (2,));
    symx::cover!(true, 5);
}

#[symx::symbolic_test]
fn wrong_regex(#[symx(regex = "[a-z")] _: &str) {}

#[symx::symbolic_test]
fn empty_list(#[symx(one_of = [])] _: u8) {}

#[symx::symbolic_test]
fn two_shapes(#[symx(one_of = [1], range = 0..2)] _: u8) {}
