//! What native runs confirm and check.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::hint::black_box;
use symx::symbolic_test;

struct MustBeEven(Cell<u32>);

impl Drop for MustBeEven {
    fn drop(&mut self) {
        assert!(self.0.get() % 2 == 0, "left odd");
    }
}

thread_local!(static PENDING: MustBeEven = const { MustBeEven(Cell::new(0)) });

//= failed kind=abort "left odd" "20817"
#[symbolic_test]
fn thread_local_destructor_panics(x: u32) {
    PENDING.with(|pending| pending.0.set(if x == 0x5151 { 1 } else { 2 }));
}

//= failed kind=abort "20817"
#[symbolic_test]
#[should_panic]
fn thread_local_destructor_panics_after_an_expected_panic(x: u32) {
    PENDING.with(|pending| pending.0.set(if x == 0x5151 { 1 } else { 2 }));
    panic!();
}

#[symbolic_test]
fn thread_local_destructors_pass(x: u32) {
    thread_local!(static KEPT: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });
    KEPT.with_borrow_mut(|kept| kept.push("text".into()));
    PENDING.with(|pending| pending.0.set(x & !1));
    let (sender, receiver) = std::sync::mpsc::channel();
    sender.send(std::thread::current()).unwrap();
    receiver.recv().unwrap();
}

//= failed? kind=double-free "20817"
#[symbolic_test]
fn thread_local_destructor_frees_again(x: u32) {
    thread_local!(static OWNED: Cell<Option<Box<u64>>> = const { Cell::new(None) });
    let pointer = black_box(Box::into_raw(Box::new(1)));
    OWNED.set(Some(unsafe { Box::from_raw(pointer) }));
    if x == 0x5151 {
        drop(unsafe { Box::from_raw(black_box(pointer)) });
    }
}

/// One of two values, as libc is given each in turn.
fn value_for(x: u32) -> usize {
    if x == 0x5151 { 0x5151 } else { 1 }
}

unsafe extern "C" fn refuse_the_needle(value: *mut c_void) {
    if value as usize == 0x5151 {
        std::process::abort();
    }
}

//= failed kind=abort "20817"
#[symbolic_test]
fn key_destructor_aborts(x: u32) {
    let mut key = 0;
    unsafe {
        libc::pthread_key_create(&mut key, Some(refuse_the_needle));
        libc::pthread_setspecific(key, value_for(x) as *const c_void);
    }
}

#[symbolic_test]
fn a_deleted_key_has_no_destructor(x: u32) {
    let mut key = 0;
    unsafe {
        libc::pthread_key_create(&mut key, Some(refuse_the_needle));
        libc::pthread_setspecific(key, value_for(x) as *const c_void);
        libc::pthread_key_delete(key);
    }
}

// This is how C++ registers a `thread_local`.
//= failed kind=abort "20817"
#[symbolic_test]
fn registered_destructor_aborts(x: u32) {
    unsafe extern "C" {
        static __dso_handle: u8;
        fn __cxa_thread_atexit_impl(
            destructor: unsafe extern "C" fn(*mut c_void),
            value: usize,
            library: *const u8,
        ) -> i32;
    }
    unsafe { __cxa_thread_atexit_impl(refuse_the_needle, value_for(x), &raw const __dso_handle) };
}

fn uninitialized_byte() -> u8 {
    unsafe { black_box(libc::malloc(64).cast::<u8>()).add(40).read_volatile() }
}

fn read_past_the_end() {
    let block = black_box(vec![0u8; 4]);
    black_box(unsafe { block.as_ptr().add(black_box(4)).read_volatile() });
}

//= incomplete reason=divergence SYMX_CHECKS=basic
#[symbolic_test(max_steps = 1_000_000)]
fn a_memory_error_that_rests_on_a_guess_is_not_confirmed() {
    if uninitialized_byte() == 0 {
        read_past_the_end();
    }
}

//= failed kind=out-of-bounds SYMX_CHECKS=basic
#[symbolic_test(max_steps = 1_000_000)]
fn a_memory_error_under_every_guess_is_confirmed() {
    if uninitialized_byte() == 0 {
        black_box(1);
    }
    read_past_the_end();
}

// The write keeps a native run from judging it, and the count is really 2.
//= incomplete reason=divergence
#[symbolic_test(max_steps = 5_000_000)]
fn a_panic_that_rests_on_the_count_of_printf_is_not_confirmed(#[symx(range = 10..=99)] x: i32) {
    std::fs::write(std::env::temp_dir().join("symx-case-count"), "").unwrap();
    assert!(unsafe { libc::printf(c"%d".as_ptr(), x) } == 2);
}

/// Makes a proof long enough to earn a spot check.
fn work() {
    (0..1_000_000).for_each(|turn| _ = black_box(turn));
}

//= proved native_runs>=1 native_runs<=8
#[symbolic_test(max_steps = 1_000_000_000)]
fn a_long_proof_is_checked_natively(x: u8, flag: bool) {
    work();
    symx::assume(x != 0 || flag);
}

//= proved native_runs<=0
#[symbolic_test(max_steps = 1_000_000)]
fn a_short_proof_is_not(x: u8) {
    black_box(x);
}

// The machine's heap puts blocks far apart, and glibc's does not.
//= incomplete reason=divergence "x = " "close together"
#[symbolic_test(max_steps = 1_000_000_000)]
fn the_spot_check_sees_what_the_engine_does_not(x: u8) {
    work();
    let blocks = [16, 4000].map(|len| black_box(vec![x; len]));
    let distance = (blocks[0].as_ptr() as usize).abs_diff(blocks[1].as_ptr() as usize);
    assert!(distance > 1 << 36, "close together");
}
