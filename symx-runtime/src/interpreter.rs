//! Hints for testing scripts through their real interpreter, beside [`log_hlpc`](crate::log_hlpc).
//!
//! Hints act only while exploring, on the rest of the path that gives them, so they belong at the
//! start of a [`setup!`](crate::setup!). A failure is confirmed without them. What a proof then rests
//! on is listed under the result's assumptions.

use crate::hooks::{self, Hint};
use std::cell::Cell;
use std::fmt::Display;

fn hint(hint: Hint, bytes: &[u8], first: u64, second: u64) -> u64 {
    hooks::hint(hint, bytes.as_ptr(), bytes.len(), first, second)
}

/// Says that the instruction which [`log_hlpc`](crate::log_hlpc) calls `pc` comes from this line.
///
/// Declare every instruction, and the report lists the script's lines that no input reached. `file`
/// is relative to the package.
pub fn declare(pc: u64, file: &str, line: u32) {
    hint(Hint::Declare, file.as_bytes(), pc, line.into());
}

/// Makes the hash function with this symbol name or Rust path return zero without running.
///
/// A lookup then compares keys, and does not fork on every bucket. The function must have no
/// effects, and its result must only choose where to look: a table that takes equal hashes for equal
/// keys would break. Give this hint before anything is hashed.
pub fn neutralize_hash(function: &str) {
    hint(Hint::NeutralizeHash, function.as_bytes(), 0, 0);
}

/// Gives each allocation of a symbolic size the largest size that it can have, up to 64 KiB.
///
/// Using such a block then costs no queries, but an overflow within the extra bytes goes unseen.
pub fn round_up_allocations() {
    hint(Hint::RoundUp, &[], 0, 0);
}

/// Whether any of the bytes depends on the test's inputs. It is false outside exploring.
///
/// Use it to keep symbolic strings out of an intern table or a cache. What the script sees must not
/// depend on the answer.
pub fn is_symbolic(bytes: &[u8]) -> bool {
    hint(Hint::IsSymbolic, bytes, 0, 0) != 0
}

/// Sends the calls of the function with this symbol name or Rust path to `replacement`.
///
/// This changes an interpreter without editing its source. What the script sees must stay the same.
/// The replacement can reach the function through [`original`].
///
/// # Safety
/// `replacement` must be a function with the same signature and ABI.
pub unsafe fn replace(function: &str, replacement: *const ()) {
    hint(Hint::Replace, function.as_bytes(), replacement as u64, 0);
}

/// Lets the first call of a replaced function that `call` makes reach the function itself.
#[inline(always)]
pub fn original<R>(call: impl FnOnce() -> R) -> R {
    hooks::hint(Hint::Original, std::ptr::null(), 0, 1, 0);
    let result = call();
    hooks::hint(Hint::Original, std::ptr::null(), 0, 0, 0);
    result
}

thread_local! {
    static BLAMED: Cell<Option<(String, u32)>> = const { Cell::new(None) };
}

/// Fails the test with an error that a script did not catch. The report points at the script's line.
///
/// # Panics
/// Always, with `file:line: message`.
#[track_caller]
pub fn fail(file: &str, line: u32, message: impl Display) -> ! {
    BLAMED.set(Some((file.to_owned(), line)));
    panic!("{file}:{line}: {message}")
}

/// The script's file and line, if the panic that is starting comes from [`fail`].
#[doc(hidden)]
pub fn take_blamed() -> Option<(String, u32)> {
    BLAMED.try_with(Cell::take).ok().flatten()
}
