//! Large inputs: they stay off the stack where they can, and their literals stay short.

use crate::random::run;
use crate::test_named;
use symx::symbolic_test;
use symx_runtime::saved::{self, Replay, Replayed};

const MIB: usize = 1 << 20;

#[symbolic_test]
#[ignore = "300 inputs would take long"]
fn on_the_heap(boxed: Box<[u8; MIB]>, shared: std::rc::Rc<[u8; MIB]>, rows: &[[u8; 512]; 512]) {
    let drawn: Box<[u8; MIB]> = symx::any();
    symx::observe("bytes", &(boxed[5], shared[MIB - 1], rows[511][511], drawn[0]));
}

#[symbolic_test]
#[ignore = "it needs its extra stack"]
#[allow(clippy::large_types_passed_by_value)]
fn by_value(pair: (bool, Option<[u8; MIB / 4]>), bytes: [u8; MIB / 4]) {
    symx::observe("bytes", &(pair.1.map(|bytes| bytes[5]), bytes[5]));
}

/// Draws, describes and replays the test with its extra stack and little more.
fn round_trip(name: &'static str, seeds: u64) {
    let test = test_named(name);
    // A thread with no name would be taken for part of any case that another test is replaying.
    let thread = std::thread::Builder::new().name(name.into());
    let thread = thread.stack_size(MIB / 8 + test.extra_stack());
    let work = move || {
        for seed in 0..seeds {
            assert!(!run(test, seed, false).unwrap().panicked);
            let file =
                format!("#[test] fn case() {{ {} }}", run(test, seed, true).unwrap().call(name));
            assert_eq!(Replay::new(test, &saved::parse(&file).unwrap()[0]).run(), Replayed::Passed);
        }
    };
    thread.spawn(work).unwrap().join().unwrap();
}

#[test]
fn arrays_behind_pointers_need_no_stack() {
    assert_eq!(test_named("on_the_heap").extra_stack(), 0);
    round_trip("on_the_heap", 1);
}

#[test]
fn the_extra_stack_is_enough_and_is_stated() {
    assert!(test_named("by_value").bounds(8)[0].ends_with("MiB of extra stack for large inputs"));
    round_trip("by_value", 2);
}

#[symbolic_test]
fn assigned(#[symx(len = 40)] words: Vec<i64>, bytes: [u8; 40]) {
    symx::observe("sums", &(words[7], words[8], bytes[38], bytes[39]));
}

#[test]
fn assigned_items_are_read_as_they_compile() {
    macro_rules! compiled_and_read {
        ($($call:tt)*) => {{
            symx::call!($($call)*);
            format!("#[test] fn case() {{ symx::call!({}); }}", stringify!($($call)*))
        }};
    }
    let file = compiled_and_read!(
        assigned(
            {
                let mut items = vec![1; 40];
                items[7] = -2;
                items
            },
            {
                let mut items = [0; 40];
                items[39] = 9;
                items
            }
        ),
        observed = [("sums", "(-2, 1, 0, 9)")]
    );
    let case = saved::parse(&file).unwrap().remove(0);
    assert_eq!(case.inputs()[0], "{ let mut items = vec![1; 40]; items[7] = -2; items }");
    assert_eq!(Replay::new(test_named("assigned"), &case).run(), Replayed::Passed);
}

#[symbolic_test]
#[ignore = "it has one input"]
fn blank_page(#[symx(each(range = 0..1))] bytes: Box<[u8; 4096]>) {
    assert_eq!(bytes[4095], 0);
}

#[test]
fn a_large_box_is_written_as_a_vector() {
    let inputs = run(test_named("blank_page"), 0, true).unwrap().inputs;
    assert_eq!(inputs, ["vec![0; 4096].try_into().unwrap()"]);
    symx::call!(blank_page(vec![0; 4096].try_into().unwrap()));
}
