extern crate self as symx;
include!("symx.in");

struct Opaque;

#[symx::symbolic_test]
fn not_symbolic(_: Opaque) {}

#[symx::symbolic_test]
fn range_of_a_list(#[symx(range = 1..5)] _: Vec<u8>) {}

#[symx::symbolic_test]
fn each_of_a_number(#[symx(each(range = 1..5))] _: u8) {}

#[symx::symbolic_test]
fn returns_a_number(n: u8) -> u8 {
    n
}

#[derive(symx::Symbolic)]
struct Holder {
    field: Opaque,
}

fn narrow() -> u8 {
    0
}

fn wide() -> u16 {
    0
}

#[symx::symbolic_test]
fn stub_of_another_type() {
    symx_runtime::stub!(narrow, wide);
}
