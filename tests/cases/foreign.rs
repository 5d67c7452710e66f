//! Calls into shared libraries, in each `ffi` mode.

use std::ffi::{CStr, c_int, c_void};
use std::hint::black_box;
use symx::symbolic_test;

//= incomplete reason=concretized "sin" SYMX_CHECK_SOLVER=0
#[symbolic_test(max_steps = 100_000)]
fn too_many_values_to_try(x: u32) {
    assert!(f64::from(x).sin() <= 1.0);
}

//= proved z3_queries<=0 SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn few_enough_values_to_try(#[symx(range = 0..300)] x: u32) {
    assert!((f64::from(x) / 7.0).sin() <= 1.0);
}

//= proved paths<=20
#[symbolic_test]
fn rounding_stays_symbolic(x: f32) {
    symx::assume(x.is_finite());
    assert!(x.floor() <= x && x <= x.ceil() && x.trunc().abs() <= x.abs());
    assert!(x.round() == x.floor() || x.round() == x.ceil());
}

//= incomplete reason=unsupported "status flags" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn status_flags_are_not_known(x: u8) {
    unsafe extern "C" {
        safe fn fetestexcept(which: c_int) -> c_int;
    }
    black_box(1.0 / f64::from(x));
    assert_eq!(fetestexcept(4), 0, "division by zero");
}

//= failed "peak" at (11,)
#[symbolic_test]
fn other_values_are_tried(#[symx(range = 0..20)] x: u8) {
    assert!(f64::from(x).sin() > -0.9999, "peak");
}

//= failed "free" at (0, 0x7777_0001)
#[symbolic_test]
fn other_inputs_stay_symbolic(x: u32, y: u32) {
    black_box(f64::from(x).sin());
    assert!(y != 0x7777_0001, "free");
}

//= failed "parsed" at (*b"-739",)
#[symbolic_test(ffi = "symbolic")]
fn following_a_call(digits: [u8; 4]) {
    let text = [digits[0], digits[1], digits[2], digits[3], 0];
    // SAFETY: the text ends with a zero.
    assert!(unsafe { libc::atoi(text.as_ptr().cast()) } != -739, "parsed");
}

//= failed "still open" at (0x1234_5678,)
#[symbolic_test(ffi = "unconstrained")]
fn an_unconstrained_value_stays_open(x: u32) {
    black_box(f64::from(x).sin());
    assert!(x != 0x1234_5678, "still open");
}

//= incomplete reason=concretized
#[symbolic_test(ffi = "unconstrained", max_steps = 100_000)]
fn an_unconstrained_run_restarts_when_it_diverges(x: u32) {
    assert!(x == 0 || f64::from(x).sin() != 0.0);
}

//= incomplete reason=concretized
#[symbolic_test(ffi = "unconstrained")]
fn an_unconstrained_run_never_proves(x: bool) {
    assert!(f64::from(u8::from(x)).sin() <= 1.0);
}

#[symbolic_test]
fn concretizing_by_hand(#[symx(range = 1..=12)] x: u64) {
    let fixed = symx::concretize(x);
    assert_eq!(fixed, x);
}

#[symbolic_test]
fn a_callback_into_rust(mut items: [i32; 4]) {
    extern "C" fn compare(a: *const c_void, b: *const c_void) -> c_int {
        // SAFETY: `qsort` passes pointers to items.
        unsafe { (*a.cast::<i32>()).cmp(&*b.cast()) as c_int }
    }
    // SAFETY: the count and size are the array's.
    unsafe { libc::qsort(items.as_mut_ptr().cast(), 4, 4, Some(compare)) };
    assert!(items.is_sorted());
}

//= failed "matched" at (*b"key=",)
#[symbolic_test]
fn string_functions_stay_symbolic(bytes: [u8; 4]) {
    let text = [bytes[0], bytes[1], bytes[2], bytes[3], 0];
    // SAFETY: the text ends with a zero, and the copy is freed once.
    unsafe {
        let copy = libc::strdup(text.as_ptr().cast());
        let equals = libc::strchr(copy, b'='.into());
        let matched = !equals.is_null() && libc::strncmp(copy, c"key".as_ptr(), 3) == 0;
        assert!(!matched || CStr::from_ptr(equals).count_bytes() != 1, "matched");
        libc::free(copy.cast());
    }
}

//= proved forks<=0
#[symbolic_test]
fn loading_a_locale_reads_no_unwritten_bytes() {
    // SAFETY: the name ends with a zero, and the test has one thread.
    black_box(unsafe { libc::setlocale(libc::LC_ALL, c"C.UTF-8".as_ptr()) });
}

#[symbolic_test]
fn printing_from_c(n: i32, #[symx(range = 1..)] letter: u8) {
    // SAFETY: the arguments match the format, and the text ends with a zero.
    unsafe {
        libc::printf(c"%d, %5.2f%% and %s\n".as_ptr(), n, f64::from(n), [letter, 0].as_ptr());
        libc::puts([letter, 0].as_ptr().cast());
        libc::putchar(n);
    }
}

#[symbolic_test]
fn an_instruction_that_is_not_lifted(#[symx(range = 0..9)] x: u8) {
    let mut value = f64::from(x);
    // SAFETY: it reads and writes the one float, and leaves the x87 stack empty.
    unsafe {
        std::arch::asm!(
            "fld qword ptr [rdi]", "fadd st(0), st(0)", "fstp qword ptr [rdi]",
            in("rdi") &raw mut value, clobber_abi("C"),
        );
    }
    assert_eq!(value, f64::from(2 * x));
}

unsafe extern "C" {
    fn memcmp(a: *const c_void, b: *const c_void, len: usize) -> c_int;
    fn malloc(size: usize) -> *mut c_void;
}

fn compared(a: &[u8; 3], b: &[u8; 3]) -> c_int {
    unsafe { memcmp(a.as_ptr().cast(), b.as_ptr().cast(), black_box(3)) }
}

//= failed "far above" "far below" SYMX_DISABLE=fuzzing
#[symbolic_test(max_failures = 2)]
fn memcmp_gives_more_than_a_sign(a: [u8; 3], b: [u8; 3]) {
    assert!(compared(&a, &b) != 77, "far above");
    assert!(compared(&a, &b) != -255, "far below");
}

#[symbolic_test]
fn memcmp_gives_the_first_difference(a: [u8; 3], b: [u8; 3]) {
    let mut differences = a.iter().zip(&b).map(|(&a, &b)| c_int::from(a) - c_int::from(b));
    assert_eq!(compared(&a, &b), differences.find(|&it| it != 0).unwrap_or(0));
}

//= failed "out of memory" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_refused_allocation_sets_errno(huge: bool) {
    black_box(unsafe { malloc(if huge { usize::MAX - 99 } else { 8 }) });
    let error = std::io::Error::last_os_error();
    assert!(error.kind() != std::io::ErrorKind::OutOfMemory, "out of memory");
}
