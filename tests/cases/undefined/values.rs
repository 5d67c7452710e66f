//! Values that their types do not have.

#![allow(unnecessary_transmutes, integer_to_ptr_transmutes)]

use std::hint::black_box;
use std::mem::transmute;
use symx::symbolic_test;

//= failed kind=invalid-value "`bool`" "its byte is 2" at (2,)
#[symbolic_test]
fn a_bool_through_a_pointer(byte: u8) {
    let bytes = [byte];
    let flag = unsafe { *(bytes.as_ptr() as *const bool) };
    black_box(flag);
}

//= failed kind=invalid-value "`bool`" at (2,)
#[symbolic_test]
fn a_bool_decides_a_branch(byte: u8) {
    let boxed = Box::new(byte);
    if unsafe { *(&raw const *boxed).cast::<bool>() } {
        black_box(byte);
    }
}

//= failed kind=invalid-value "`char` in a `read_unaligned`" "0xd800" at ([0, 0, 0xd8, 0, 0],)
#[symbolic_test]
fn a_field_of_a_struct_that_is_read(mut bytes: [u8; 5]) {
    #[repr(C, packed)]
    struct Key(u8, char);
    bytes[3..].fill(0);
    black_box(unsafe { bytes.as_ptr().cast::<Key>().read_unaligned() });
}

//= failed kind=invalid-value "`char` in the variable `letter`" at (0xd800,)
#[symbolic_test]
fn a_transmuted_char(number: u32) {
    let letter: char = unsafe { transmute(number) };
    black_box(letter);
}

//= failed kind=invalid-value "`Level`" "no variant has the tag 0" at (0,)
#[symbolic_test]
fn an_enum_with_gaps(#[symx(range = -1..=1)] number: i8) {
    #[derive(Clone, Copy)]
    #[repr(i8)]
    #[expect(dead_code)]
    enum Level {
        Low = -1,
        High = 1,
    }
    let boxed = Box::new(number);
    let level = unsafe { *(&raw const *boxed).cast::<Level>() };
    black_box(level);
}

//= failed kind=invalid-value "no variant has the tag 2" at ([2, 0],)
#[symbolic_test]
fn an_enum_with_fields(bytes: [u8; 2]) {
    #[repr(u8)]
    #[expect(dead_code)]
    enum Message {
        Quit,
        Key(u8),
    }
    black_box(unsafe { bytes.as_ptr().cast::<Message>().read() });
}

//= failed kind=invalid-value "a null reference" at (true,)
#[symbolic_test]
fn a_null_reference(is_null: bool) {
    let address = if is_null { 0 } else { (&raw const is_null).expose_provenance() };
    let reference: &bool = unsafe { transmute(address) };
    black_box(reference);
}

//= failed kind=invalid-value "`bool`" at (2,)
#[symbolic_test]
fn a_bool_as_an_argument(byte: u8) {
    fn take(_: bool) {}
    let bytes = [byte];
    take(unsafe { *bytes.as_ptr().cast::<bool>() });
}

//= failed kind=invalid-value "`char` as a result" at (0xd800,)
#[symbolic_test]
fn a_char_as_a_result(number: u32) {
    fn letter(number: u32) -> char {
        unsafe { transmute(number) }
    }
    letter(number);
}

//= failed kind=invalid-value "in `assume_init`" at (2,)
#[symbolic_test]
fn a_bool_is_assumed_to_be_one(byte: u8) {
    let mut flag = std::mem::MaybeUninit::<bool>::uninit();
    unsafe { flag.as_mut_ptr().cast::<u8>().write(byte) };
    black_box(unsafe { flag.assume_init() });
}

//= failed kind=invalid-value "`transmute_copy`" "it is zero" at (0,)
#[symbolic_test]
fn a_zero_where_there_is_none(number: u16) {
    black_box(unsafe { std::mem::transmute_copy::<u16, std::num::NonZeroU16>(&number) });
}

//= failed kind=invalid-value "`str` in `text`" at (0x80,)
#[symbolic_test]
fn a_pointer_is_cast_to_a_text(byte: u8) {
    let bytes: *const [u8] = &[byte];
    let text = unsafe { &*(bytes as *const str) };
    black_box(text);
}

//= failed kind=invalid-value "not UTF-8 at its byte 0" at ("\u{80}", 1)
#[symbolic_test]
fn a_text_is_cut_within_a_character(#[symx(max_len = 3)] text: &str, len: usize) {
    if let Some(bytes) = text.as_bytes().get(..len) {
        black_box(unsafe { str::from_utf8_unchecked(bytes) });
    }
}

//= failed kind=invalid-value "`from_utf8_unchecked`" at ([0x80],)
#[symbolic_test]
fn a_string_is_made_of_any_bytes(#[symx(max_len = 2)] bytes: Vec<u8>) {
    black_box(unsafe { String::from_utf8_unchecked(bytes) });
}

// This and the next hold the check to std's own: it refuses nothing that std takes.
//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn what_std_takes_for_utf8_is_valid(bytes: [u8; 4]) {
    if str::from_utf8(&bytes).is_ok() {
        black_box(unsafe { str::from_utf8_unchecked(&bytes) });
    }
}

// And no input that std refuses gets past it, to the panic.
//= failed kind=invalid-value !"assertion" SYMX_CHECK_SOLVER=0 SYMX_DISABLE=fuzzing
#[symbolic_test(max_failures = 2)]
fn what_std_refuses_is_invalid(bytes: [u8; 4]) {
    let is_valid = str::from_utf8(&bytes).is_ok();
    black_box(unsafe { str::from_utf8_unchecked(&bytes) });
    assert!(is_valid);
}
