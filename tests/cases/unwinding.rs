//! Panics that are caught, and other ways out of a call.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any, resume_unwind};
use symx::symbolic_test;

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[symbolic_test]
fn destructors_run_and_payloads_stay_symbolic(x: u32) {
    let saw_panic = Cell::new(None);
    let result = catch_unwind(AssertUnwindSafe(|| {
        let _guard = OnDrop(|| saw_panic.set(Some(std::thread::panicking())));
        if x > 10 {
            panic_any(x);
        }
    }));
    assert_eq!(saw_panic.get(), Some(x > 10));
    assert_eq!(result.err().map(|it| *it.downcast::<u32>().unwrap()), (x > 10).then_some(x));
}

//= failed "thrown again" at (3,)
#[symbolic_test]
fn resuming_a_caught_panic(x: u8) {
    catch_unwind(|| assert!(x != 3, "thrown again")).unwrap_or_else(|it| resume_unwind(it));
}

//= failed kind=abort at (3,)
#[symbolic_test]
fn a_second_panic_aborts(x: u8) {
    let _ = catch_unwind(|| {
        let _guard = OnDrop(|| assert!(x != 3));
        assert!(x > 100);
    });
}

//= failed kind=abort at (3,)
#[symbolic_test]
fn a_panic_cannot_leave_a_c_function(x: u8) {
    extern "C" fn callback(x: u8) {
        assert!(x != 3);
    }
    let _ = catch_unwind(|| callback(x));
}

//= proved SYMX_CHECK_SOLVER=0
#[symbolic_test]
#[should_panic(expected = "index out of bounds")]
fn every_input_panics(#[symx(range = 4..)] index: usize) {
    std::hint::black_box([1, 2, 3, 4][index]);
}

//= failed kind=did-not-panic at (3,)
#[symbolic_test]
#[should_panic(expected = "index out of bounds")]
fn one_input_does_not_panic(#[symx(range = 3..)] index: usize) {
    std::hint::black_box([1, 2, 3, 4][index]);
}

//= failed at (20,)
#[symbolic_test]
#[should_panic(expected = "code 1")]
fn the_expected_text_may_depend_on_the_input(#[symx(range = 10..=20)] code: u8) {
    panic!("code {code}");
}

//= proved forks<=1
#[symbolic_test]
#[should_panic(expected = "do not fit")]
fn values_around_the_expected_text_are_not_formatted(a: u64, b: i128, c: f64, d: [char; 2]) {
    panic!("{a} and {b:#x} do not fit in {c:.2}: {d:?}");
}

//= proved forks<=1
#[symbolic_test]
#[should_panic]
fn with_no_expected_text_no_value_is_formatted(a: [u32; 3]) {
    assert_eq!(a, [a[0], a[1], !a[2]]);
}

#[symbolic_test]
#[should_panic(expected = "<0x001")]
fn values_within_the_expected_text_keep_their_style(#[symx(range = 16..32)] a: u8, b: bool) {
    struct Once(Cell<bool>);
    impl std::fmt::Display for Once {
        fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
            assert!(self.0.replace(false));
            Ok(())
        }
    }
    panic!("{b}{}<{a:#06x}>", Once(Cell::new(true)));
}

//= failed kind=did-not-panic
#[symbolic_test]
#[should_panic(expected = "ab")]
fn a_value_parts_the_text_around_it(n: u8) {
    panic!("a{n}b");
}

//= failed kind=did-not-panic at (42,)
#[symbolic_test]
#[should_panic(expected = "code")]
fn the_test_itself_catches_the_whole_message(n: u8) {
    let payload = catch_unwind(|| panic!("code {n}")).unwrap_err();
    assert!(payload.downcast_ref::<String>().unwrap() == "code 42", "code");
}

//= failed kind=exit at (42,)
#[symbolic_test]
#[should_panic(expected = "code")]
fn a_panic_hook_sees_the_whole_message(n: u8) {
    std::panic::set_hook(Box::new(|panic| {
        if panic.payload().downcast_ref::<String>().unwrap() == "code 42" {
            std::process::exit(1);
        }
    }));
    panic!("code {n}");
}

//= failed "jumped" at (40,)
#[symbolic_test]
fn long_jumps(x: i32) {
    unsafe extern "C" {
        fn _setjmp(buffer: *mut [u64; 32]) -> i32;
        fn longjmp(buffer: *mut [u64; 32], value: i32) -> !;
    }
    extern "C" fn leave(buffer: *mut [u64; 32], value: i32) {
        // SAFETY: the frame that filled the buffer is live, and none in between has a destructor.
        unsafe { longjmp(buffer, value) }
    }
    let (mut buffer, result): (_, i32) = ([0u64; 32], 0);
    let mut result = result;
    // SAFETY: Rust has no `setjmp`, so both of its returns happen within one piece of assembly.
    unsafe {
        std::arch::asm!(
            "mov rdi, r12", "call {set}", "test eax, eax", "jnz 2f",
            "mov rdi, r12", "mov esi, r13d", "call {leave}", "2:",
            set = sym _setjmp, leave = sym leave, in("r12") &raw mut buffer, in("r13") x,
            inout("eax") result, clobber_abi("C"),
        );
    }
    assert!(result != 40, "jumped");
}

#[link(name = "exceptions", kind = "static")]
#[link(name = "stdc++")]
unsafe extern "C-unwind" {
    safe fn cleans_up_and_catches(x: i32) -> i32;
    safe fn catches_further_out(x: i32) -> i32;
    safe fn catches_another_type(x: i32) -> i32;
    safe fn counts_after(callback: extern "C-unwind" fn(i32), x: i32, count: &mut i32);
}

#[symbolic_test]
fn cpp_catches_after_a_cleanup(x: i32) {
    assert_eq!(cleans_up_and_catches(x), i32::from(x == 7));
    assert_eq!(catches_further_out(x), if x == 7 { 9 } else { 0 });
}

//= failed SYMX_DISABLE=fuzzing at (7,)
#[symbolic_test]
fn cpp_has_no_handler_that_fits(x: i32) {
    catches_another_type(x);
}

#[symbolic_test]
fn a_panic_runs_cpp_destructors(x: i32) {
    extern "C-unwind" fn callback(x: i32) {
        assert!(x != 7);
    }
    let mut count = 0;
    let result = catch_unwind(AssertUnwindSafe(|| counts_after(callback, x, &mut count)));
    assert_eq!((count, result.is_err()), (1, x == 7));
}
