//! Correct code that comes close to each rule.

use std::collections::{BTreeMap, BinaryHeap, HashMap, LinkedList, VecDeque};
use std::hint::black_box;
use std::mem::{MaybeUninit, offset_of};
use std::{ptr, slice, thread};
use symx::symbolic_test;

//= proved !"cases"
//= optimized: proved "cases_optimized"
#[symbolic_test]
fn the_report_names_code_that_is_not_checked(byte: u8) {
    black_box(byte);
}

#[symbolic_test]
fn pointers_stand_at_both_ends(#[symx(range = ..=3)] index: usize) {
    static FIXED: [u16; 3] = [1, 2, 3];
    let (first, second, heap) = ([1u16, 2, 3], [1u16, 2, 3], vec![1u16, 2, 3]);
    for items in [&FIXED[..], &first, &second, &heap] {
        unsafe {
            let end = items.as_ptr().add(3);
            let middle = end.sub(3 - index);
            assert_eq!(end.offset_from(middle), 3 - index as isize);
            assert_eq!(slice::from_raw_parts(middle, 3 - index), &items[index..]);
            assert!(*end.offset(-1) == 3 && *items.as_ptr().wrapping_sub(99).wrapping_add(99) == 1);
        }
    }
}

#[symbolic_test]
fn a_field_leads_back_to_its_struct(tag: u8, value: u64) {
    #[repr(C)]
    struct Record(u8, u64);
    #[inline(always)]
    fn inlined(tag: u8, value: u64) -> u8 {
        let record = Record(tag, value);
        tag_of(ptr::from_ref(&record).wrapping_byte_add(offset_of!(Record, 1)).cast())
    }
    fn tag_of(field: *const u64) -> u8 {
        unsafe { (*field.byte_sub(offset_of!(Record, 1)).cast::<Record>()).0 }
    }
    let field = |record: &Record| tag_of(unsafe { ptr::from_ref(record).cast::<u64>().add(1) });
    assert!(inlined(tag, value) == tag && field(&Record(tag, value)) == tag);
}

//= proved !"cases"
//= optimized: proved
#[symbolic_test]
fn frames_of_every_shape(byte: u8) {
    #[repr(align(128))]
    struct Aligned([u8; 5000]);
    fn last(start: *const u8, len: usize) -> u8 {
        unsafe { *start.add(len - 1) }
    }
    fn large(byte: u8) -> u8 {
        let bytes = [MaybeUninit::new(byte); 40_000];
        last(bytes.as_ptr().cast(), 40_000)
    }
    fn realigned(byte: u8) -> u8 {
        let aligned = MaybeUninit::new(Aligned([byte; 5000]));
        last(unsafe { &raw const (*aligned.as_ptr()).0 }.cast(), 5000)
    }
    extern "C" fn by_value(words: Words) -> u8 {
        last(words.0.as_ptr().cast(), 33)
    }
    #[repr(C)]
    struct Words([u64; 5]);
    assert_eq!([large(byte), realigned(byte), by_value(Words([byte.into(); 5]))], [byte; 3]);
}

// Before each of these things, and before a call that may unwind to the vector's destructor, LLVM
// makes this the very code that reads a `bool`.
#[symbolic_test]
fn the_low_bit_of_any_byte(byte: u8) {
    fn before_a_switch(byte: *const u8, key: u8) -> bool {
        let odd = unsafe { *byte & 1 == 1 };
        match key {
            1 => true,
            2 => false,
            _ => odd,
        }
    }
    fn before_a_pair(byte: *const u8) -> (bool, u8) {
        let odd = unsafe { *byte & 1 == 1 };
        (odd, 2)
    }
    fn before_a_wide_copy(byte: *const u8, wide: u128) -> bool {
        let odd = unsafe { *byte & 1 == 1 };
        let _copy = wide;
        odd
    }
    assert_eq!(before_a_switch(&byte, 0), before_a_pair(&byte).0);
    assert_eq!(before_a_wide_copy(&byte, 0), byte % 2 == 1);
    let bytes = vec![byte];
    let odd = unsafe { *bytes.as_ptr() & 1 == 1 };
    black_box(odd);
    let copy = black_box(&byte);
    let again = *copy & 1 != 0;
    assert_eq!(black_box(again), odd);
    if unsafe { *bytes.as_ptr() & 1 != 0 } {
        assert!(odd);
    }
}

#[symbolic_test]
fn unions_are_filled_with_values(byte: u8) {
    let first = [MaybeUninit::new(byte); 20];
    let second = [black_box(MaybeUninit::new(byte)); 20];
    let (third, fourth) = ([black_box(byte); 20], [MaybeUninit::<u32>::zeroed(); 5]);
    unsafe {
        assert!(first[9].assume_init() == byte && second[9].assume_init() == byte);
        assert!(third[9] == byte && fourth[4].assume_init() == 0);
    }
}

#[symbolic_test]
fn alignment_is_tested_before_it_is_used(first: u8) {
    let bytes = vec![first; 9];
    let start = bytes.as_ptr();
    let word = unsafe { start.add(start.align_offset(4)).cast::<u32>().read() };
    assert_eq!(word, u32::from_ne_bytes([first; 4]));
}

#[symbolic_test]
fn a_thread_takes_over_the_stack_of_another(value: u32) {
    for _ in 0..2 {
        let lent = [value; 2];
        thread::scope(|scope| {
            let thread = scope.spawn(|| {
                let own = [unsafe { *lent.as_ptr().add(1) }; 2];
                unsafe { *own.as_ptr().add(1) }
            });
            assert_eq!(thread.join().unwrap(), value);
        });
    }
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test(leaks = "fail")]
fn the_collections_of_std(keys: [bool; 3]) {
    let items =
        || keys.into_iter().chain([true; 12]).zip(0u8..).map(|(key, at)| (at, key.then_some(at)));
    let mut tree: BTreeMap<_, _> = items().collect();
    let mut deque: VecDeque<_> = items().collect();
    let (map, mut list): (HashMap<_, _>, LinkedList<_>) = (items().collect(), items().collect());
    deque.rotate_left(4);
    deque.make_contiguous().sort();
    let upper = tree.split_off(&7);
    assert!(tree.into_iter().chain(upper).eq(deque.drain(..)));
    assert!(list.split_off(7).into_iter().all(|(at, item)| map[&at] == item));
    assert!(items().collect::<BinaryHeap<_>>().into_sorted_vec().into_iter().eq(items()));
}

#[symbolic_test]
fn a_function_item_takes_no_room(byte: u8) {
    type Wide = Result<[u64; 6], u8>;
    fn explain(result: Wide, context: impl FnOnce() -> String) -> Result<[u64; 6], String> {
        result.map_err(|_| context())
    }
    fn call<F: Fn() -> String + Copy>(function: &F, all: &[F]) -> String {
        let copy = unsafe { ptr::read(function) };
        all.iter().map(|it| it()).chain([copy()]).collect()
    }
    let result = if byte < 9 { Err(byte) } else { Ok([byte.into(); 6]) };
    assert_eq!(explain(result, String::new).is_ok(), byte >= 9);
    let (boxed, pointer) = (Box::new(String::new), String::new as fn() -> String);
    assert!(call(&*boxed, &vec![*boxed; usize::from(byte % 3)]).is_empty());
    assert!(call(&pointer, &[pointer; 2]).is_empty());
}
