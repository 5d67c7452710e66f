//! Wrong layouts, overlapping copies, leaks, and the other checks that need no debug information.

use std::alloc::{Layout, alloc, dealloc, realloc};
use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Mutex;
use symx::symbolic_test;

//= failed kind=wrong-layout "`dealloc` is given size 1 and alignment 1" "allocated at" at (2, 1)
#[symbolic_test]
fn freed_with_another_size(
    #[symx(range = 1..=99)] made: usize,
    #[symx(range = 1..=99)] freed: usize,
) {
    let layout = |size| Layout::array::<u8>(size).unwrap();
    unsafe { dealloc(black_box(alloc(layout(made))), layout(freed.min(made))) };
}

//= failed kind=wrong-layout "`realloc` is given size 8 and alignment 1" at (true,)
#[symbolic_test]
fn resized_with_another_alignment(as_bytes: bool) {
    let made = Layout::new::<u64>();
    let given = if as_bytes { Layout::new::<[u8; 8]>() } else { made };
    unsafe {
        let grown = black_box(realloc(black_box(alloc(made)), black_box(given), 16));
        dealloc(grown, Layout::new::<[u64; 2]>());
    }
}

//= proved
#[symbolic_test(checks = "basic")]
fn basic_checks_leave_layouts_alone() {
    unsafe { dealloc(black_box(alloc(Layout::new::<u64>())), Layout::new::<u32>()) };
}

//= failed kind=overlap "`memcpy` of 4 bytes" "destination is 3 above" at (3,)
#[symbolic_test]
fn memcpy_overlaps(#[symx(range = 3..=4)] distance: usize) {
    let mut bytes = vec![0u8; 8];
    let start = black_box(bytes.as_mut_ptr());
    black_box(unsafe { libc::memcpy(start.add(distance).cast(), start.cast(), black_box(4)) });
}

#[symbolic_test]
fn memmove_may_overlap(#[symx(range = 0..=4)] distance: usize) {
    let mut bytes = vec![0u8; 8];
    let start = black_box(bytes.as_mut_ptr());
    black_box(unsafe { libc::memmove(start.add(distance).cast(), start.cast(), black_box(4)) });
}

// std's own copy of this destructor is optimized in any build.
//= failed kind=uninitialized at (true,)
#[symbolic_test]
fn a_string_that_was_never_written_is_dropped(is_counted: bool) {
    let mut names = Vec::<String>::with_capacity(1);
    unsafe { black_box(&mut names).set_len(is_counted.into()) };
}

struct Node(RefCell<Option<Rc<Node>>>);

fn link(closes: bool) {
    let first = Rc::new(Node(RefCell::new(None)));
    let second = black_box(Rc::new(Node(RefCell::new(Some(Rc::clone(&first))))));
    *first.0.borrow_mut() = closes.then_some(second);
}

//= failed kind=leak "2 blocks leak" "allocated at" at (true,)
#[symbolic_test(leaks = "fail")]
fn a_cycle_leaks(closes: bool) {
    link(closes);
}

//= proved "some inputs leak"
#[symbolic_test]
fn a_leak_is_a_note_by_default(closes: bool) {
    link(closes);
}

//= proved !"leak"
#[symbolic_test(leaks = "ignore")]
fn a_leak_may_be_ignored(closes: bool) {
    link(closes);
}

//= failed kind=leak SYMX_DISABLE=fuzzing at (77,)
#[symbolic_test(leaks = "fail", merge = "always")]
fn a_merged_pointer_keeps_its_block_on_one_side(key: u8) {
    static mut KEPT: *mut u8 = std::ptr::null_mut();
    let block = black_box(Box::into_raw(Box::new(key)));
    if key != 77 {
        unsafe { (&raw mut KEPT).write_volatile(block) };
    }
}

#[symbolic_test(leaks = "fail")]
fn what_is_reached_does_not_leak(
    #[symx(max_len = 2)] name: String,
    _lent: (&u8, &[Box<u8>; 2]),
    #[symx(max_len = 1)] _text: &str,
) {
    #[repr(C, packed)]
    struct Packed(u8, Box<u8>);
    static KEPT: Mutex<Vec<(String, Box<Packed>)>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap().push((name, Box::new(Packed(1, Box::new(2)))));
    std::thread::spawn(|| black_box(vec![1])).join().unwrap();
}
