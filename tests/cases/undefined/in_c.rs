//! The same checks in linked C.

use symx::symbolic_test;

#[link(name = "pointers", kind = "static")]
unsafe extern "C" {
    fn own_array(index: usize) -> i32;
    fn own_static(index: usize) -> i32;
    fn terminate(text: *mut u8, len: usize);
    fn fill(text: *mut u8, len: usize);
    fn copy_name(name: *const u8) -> i32;
    fn unset_scalar(key: i32) -> i32;
    fn returned_frame(key: i32) -> i32;
    fn ended_scope(key: i32) -> i32;
    fn shift(distance: usize) -> i32;
    fn correct(byte: u8) -> i32;
}

//= failed kind=out-of-bounds "at offset 16 of the variable `first`" "pointers.c" at (4,)
#[symbolic_test]
fn a_local_array(#[symx(range = ..=4)] index: usize) {
    unsafe { own_array(index) };
}

//= failed kind=out-of-bounds "the static `primes`" at (3,)
#[symbolic_test]
fn a_static_array(#[symx(range = ..=3)] index: usize) {
    unsafe { own_static(index) };
}

//= failed kind=out-of-bounds "at offset 8 of the variable `buffer`" at (8,)
#[symbolic_test]
fn an_array_of_rusts(#[symx(range = ..=8)] len: usize) {
    let mut buffer = [1u8; 8];
    unsafe { terminate(buffer.as_mut_ptr(), len) };
}

//= failed kind=out-of-bounds "at offset 8 of the variable `first`" at (9,)
#[symbolic_test]
fn a_cursor(#[symx(range = ..=9)] len: usize) {
    let (mut first, second) = ([1u8; 8], [1u8; 8]);
    std::hint::black_box(&second);
    unsafe { fill(first.as_mut_ptr(), len) };
}

//= failed kind=out-of-bounds "write of 5 bytes at offset 0 of the variable `copy`" at ([1, 1, 1, 1],)
#[symbolic_test]
fn libc_overflows_an_array(name: [u8; 4]) {
    unsafe { copy_name([name, [0; 4]].as_ptr().cast()) };
}

//= failed kind=uninitialized "`result`" at (5,)
#[symbolic_test]
fn a_scalar_is_left_unset(key: i32) {
    unsafe { unset_scalar(key) };
}

//= failed kind=dangling "`local`" at (5,)
#[symbolic_test]
fn a_frame_has_returned(key: i32) {
    unsafe { returned_frame(key) };
}

//= failed kind=dangling "whose scope has ended" at (5,)
#[symbolic_test]
fn a_scope_has_ended(key: i32) {
    unsafe { ended_scope(key) };
}

//= failed kind=overlap at (1,)
#[symbolic_test]
fn memcpy_overlaps(#[symx(range = 1..=8)] distance: usize) {
    unsafe { shift(distance) };
}

#[symbolic_test]
fn bit_fields_variable_arguments_and_cursors(byte: u8) {
    assert_eq!(unsafe { correct(byte) }, 4 * i32::from(byte) + 3);
}
