//! The states of std's types that are drawn, and the bounds that are stated.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::hint::black_box;
use symx::{Symbolic, symbolic_test};

//= failed "deque.rotate_left(1)"
#[symbolic_test]
fn deque_that_wraps(queue: VecDeque<u8>) {
    assert!(queue.as_slices().0.len() == queue.len(), "both halves");
}

//= failed "VecDeque::from([0, 7])"
#[symbolic_test]
fn deque_that_need_not_wrap(queue: VecDeque<u8>) {
    assert!(queue.get(1) != Some(&7));
}

//= proved "no spare capacity"
#[symbolic_test]
fn deque_halves_make_the_whole(#[symx(max_len = 4)] queue: VecDeque<u16>) {
    let (front, back) = queue.as_slices();
    assert!(front.iter().chain(back).eq(&queue));
}

//= failed "Cow::Borrowed("
#[symbolic_test]
fn borrowed_cow(text: Cow<'static, str>) {
    assert!(matches!(text, Cow::Owned(_)), "borrowed");
}

//= failed "Cow::Borrowed(vec![].leak())"
#[symbolic_test]
fn borrowed_slice(items: Cow<'static, [u32]>) {
    assert!(matches!(items, Cow::Owned(_)), "borrowed");
}

//= proved "owner"
#[symbolic_test]
fn shared_rc(value: std::rc::Rc<u8>) {
    assert!(std::rc::Rc::try_unwrap(value).is_ok(), "shared");
}

//= proved "aligned"
#[symbolic_test]
fn slices_are_aligned(#[symx(len = 4)] bytes: &[u8]) {
    assert!(bytes.as_ptr().cast::<u32>().is_aligned());
}

fn some_bytes() -> Vec<u8> {
    symx::any()
}

//= proved "any::<Vec<u8>>: at most 8 items"
#[symbolic_test]
fn bound_of_a_draw_in_a_helper() {
    assert!(some_bytes().len() <= 8);
}

//= proved "any::<Vec<u8>>: at most 8 items"
#[symbolic_test]
fn bound_of_a_draw_in_a_constructor(#[symx(with = some_bytes)] bytes: Vec<u8>) {
    assert!(bytes.len() <= 8);
}

//= proved "any::<Vec<u8>>: at most 8 items" SYMX_JOBS=2
#[symbolic_test(merge = "off")]
fn bound_of_a_draw_on_one_of_many_paths(bytes: [u8; 10]) {
    let odd = bytes.iter().filter(|&&byte| black_box(byte % 2 == 1)).count();
    assert!(odd != 10 || some_bytes().len() <= 8);
}

//= proved "any_bounded::<String>: at most 2 bytes"
#[symbolic_test]
fn bound_of_a_draw_in_another_thread() {
    let text = std::thread::spawn(|| symx::any_bounded::<String>(2)).join().unwrap();
    assert!(text.len() <= 2);
}

//= proved "the `max_len` of each call"
#[symbolic_test]
fn bound_that_the_test_computes(#[symx(range = 0..9)] most: usize) {
    assert!(symx::any_bounded::<Vec<u8>>(most).len() <= most);
}

#[derive(Symbolic)]
#[symx(max_depth = 2)]
struct Chain(#[symx(range = 1..=3)] u8, Option<Box<Chain>>);

fn total(chain: &Chain) -> u8 {
    chain.0 + chain.1.as_deref().map_or(0, total)
}

//= proved "Chain: recursion at most 2 deep" "in 1..=3"
#[symbolic_test]
fn bounds_of_a_derived_type_in_the_body() {
    assert!(total(&symx::any()) <= 9);
}

//= proved
#[symbolic_test]
fn concretizing_a_literal(x: u32) {
    let word = if x == 0x5151 { "rare" } else { "usual" };
    assert!(symx::concretize(word).len() >= 4);
}

//= proved "extra stack"
#[symbolic_test]
fn array_of_256_kibibytes(bytes: [u8; 1 << 18]) {
    black_box(bytes[5]);
}

//= proved
#[symbolic_test]
fn boxed_array_of_a_mebibyte(bytes: Box<[u8; 1 << 20]>) {
    black_box(bytes[5]);
}

//= failed kind=panic "items[70000] = 7; items }"
#[symbolic_test]
fn needle_in_a_large_array(bytes: [u8; 1 << 17]) {
    assert!(bytes[70_000] != 7);
}

//= failed SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn two_long_texts(#[symx(len = 65536)] a: String, #[symx(len = 65536)] b: String) {
    assert!(a != b);
}

//= failed
#[symbolic_test]
fn sum_of_many_words(#[symx(len = 65536)] words: Vec<u64>) {
    assert!(words.iter().fold(0u64, |sum, &word| sum.wrapping_add(word)) != 12345);
}
