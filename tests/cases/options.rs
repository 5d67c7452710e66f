//! The options `max_len` and `exit`.

use std::process::exit;
use symx::symbolic_test;

//= proved "bytes: at most 2 items"
#[symbolic_test(max_len = 2)]
fn max_len_lowers_the_default(bytes: Vec<u8>) {
    assert!(bytes.len() <= 2);
}

//= failed kind=panic "long" SYMX_DISABLE=fuzzing
#[symbolic_test(max_len = 12)]
fn max_len_raises_the_default(text: &str) {
    assert!(text != "twelve bytes", "long");
}

//= proved "own: at most 4 items" "open: 1 to 2 items" "least: exactly 3 items"
#[symbolic_test(max_len = 2)]
fn a_stated_bound_wins(
    #[symx(max_len = 4)] own: &[u8],
    #[symx(len = 1..)] open: &[u8],
    #[symx(len = 3..)] least: &[u8],
) {
    symx::cover!(own.len() == 4);
    assert!(open.len() <= 2 && least.len() == 3);
}

//= proved "at most 3 items"
#[symbolic_test(max_len = 20)]
fn nested_collections_keep_their_default(#[symx(len = 1)] rows: Vec<Vec<u8>>) {
    assert!(rows[0].len() <= 3);
}

//= proved
#[symbolic_test(max_len = 1)]
fn nested_collections_obey_a_smaller_max_len(rows: Vec<Vec<u8>>) {
    assert!(rows.iter().all(|row| row.len() <= 1));
}

//= proved "exactly 0 items" SYMX_MAX_LEN=0
#[symbolic_test(max_len = 5)]
fn the_environment_overrides_max_len(bytes: Vec<u8>) {
    assert!(bytes.is_empty());
}

//= proved "at most 2 items"
#[symbolic_test(max_len = 2)]
fn max_len_bounds_any() {
    assert!(symx::any::<Vec<u8>>().len() <= 2);
}

//= failed "long"
#[symbolic_test(max_len = 10)]
fn max_len_reaches_another_thread() {
    let bytes = std::thread::spawn(symx::any::<Vec<u8>>).join().unwrap();
    assert!(bytes.len() < 10, "long");
}

//= proved
#[symbolic_test(exit = "allow")]
fn any_status_is_allowed(status: i32) {
    exit(status)
}

//= proved
#[symbolic_test(exit = "allow-zero")]
fn zero_is_allowed(#[symx(range = 0..4)] how: u8) {
    // SAFETY: these only end the process.
    match how {
        0 => exit(0),
        1 => unsafe { libc::_exit(0) },
        2 => _ = unsafe { libc::syscall(libc::SYS_exit_group, 0) },
        _ => exit(256),
    }
    unreachable!();
}

//= failed kind=exit "status 1" SYMX_DISABLE=fuzzing at (123_456_789,)
#[symbolic_test(exit = "allow-zero")]
fn a_symbolic_status_forks(key: u32) {
    exit(i32::from(key == 123_456_789))
}

//= failed kind=exit "status 3" at (77,)
#[symbolic_test(exit = "allow-zero")]
fn a_status_other_than_zero_fails_without_libc(key: u8) {
    // SAFETY: it only ends the process.
    unsafe { libc::syscall(libc::SYS_exit_group, 3 * i64::from(key == 77)) };
}

//= failed kind=panic "needle" at (200,)
#[symbolic_test(exit = "allow")]
fn a_panic_is_found_among_exits(key: u8) {
    assert!(key != 200, "needle");
    exit(key.into())
}

//= proved
#[symbolic_test(exit = "allow-zero")]
fn another_thread_may_exit() {
    let _ = std::thread::spawn(|| exit(0)).join();
    unreachable!();
}

//= failed kind=abort SYMX_DISABLE=fuzzing at (9,)
#[symbolic_test(exit = "allow")]
fn exit_runs_thread_local_destructors(key: u8) {
    struct Fuse(std::cell::Cell<u8>);
    impl Drop for Fuse {
        fn drop(&mut self) {
            if self.0.get() == 9 {
                std::process::abort();
            }
        }
    }
    thread_local!(static FUSE: Fuse = const { Fuse(std::cell::Cell::new(0)) });
    FUSE.with(|fuse| fuse.0.set(key));
    exit(0)
}
