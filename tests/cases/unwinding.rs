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
