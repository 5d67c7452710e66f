//! The only calls through which a test talks to whatever drives it.
//!
//! The engine intercepts these functions by address. Natively they go to the installed [`Driver`].
//! Their arguments are all 64-bit words, so that the engine can read whole registers.

use std::sync::OnceLock;

pub use symx_abi::{Automaton, BOUND, Fault, Flavor, Hint, Stub};

/// Supplies inputs to a native run and hears what happened in it.
pub trait Driver: Sync {
    /// See [`int`].
    fn int(&self, bits: u32, low: u64, high: u64, flavor: Flavor) -> u64;
    /// See [`choice`].
    fn choice(&self, count: usize) -> usize;
    /// See [`len`].
    fn len(&self, min: usize, max: usize) -> usize;
    /// See [`item`].
    fn item(&self, begins: bool);
    /// See [`pattern`].
    fn pattern(&self, _automaton: &'static Automaton) {}
    /// See [`bytes_len`].
    fn bytes_len(&self, min: usize, max: usize, text: bool) -> usize;
    /// See [`fill`].
    fn fill(&self, bytes: &mut [u8], text: bool);
    /// An assumption was false: the run is over.
    fn reject(&self) -> !;
    /// See [`unsupported`].
    fn unsupported(&self, _what: &str) -> ! {
        self.reject()
    }
    /// See [`stub`].
    ///
    /// # Errors
    /// With the reason, if the stub cannot hold.
    fn stub(&self, _stub: &Stub) -> Result<(), String> {
        Err("a stub, which needs the engine".into())
    }
    /// See [`fail`].
    fn fail(&self, fault: Fault, message: &str) -> !;
    /// See [`describing`].
    fn describing(&self) -> bool;
    /// A parameter, or with no name a value drawn in the body, as a Rust literal. With an empty
    /// name, a remark on one of those.
    fn input(&self, name: Option<&str>, literal: &str);
    /// The `Debug` text of a value given to `observe`.
    fn observed(&self, label: &str, text: &str);
    /// See [`cover`].
    fn cover(&self, holds: bool, label: &str);
}

static DRIVER: OnceLock<&'static dyn Driver> = OnceLock::new();

/// Installs the driver of this process. Only the first call has an effect.
pub fn install(driver: &'static dyn Driver) {
    DRIVER.get_or_init(|| driver);
}

/// The driver of the case that this thread is running, or else the installed one.
fn current() -> Option<&'static dyn Driver> {
    crate::script::driver().or_else(|| DRIVER.get().copied())
}

/// The driver of this run.
///
/// # Panics
/// In an ordinary test, where there is none.
pub fn driver() -> &'static dyn Driver {
    current().expect("symbolic values can only be drawn inside a #[symbolic_test]")
}

/// Draws a number of `bits` bits (at most 64), zero-extended. Counting up from `low` and wrapping at
/// that width reaches it no later than `high`, so signed ranges need no special case.
#[inline(never)]
pub extern "C-unwind" fn int(bits: u64, low: u64, high: u64, flavor: Flavor) -> u64 {
    driver().int(bits as u32, low, high, flavor)
}

/// Draws one of `count` alternatives. The result is concrete on every path; zero is the simplest.
#[inline(never)]
pub extern "C-unwind" fn choice(count: usize) -> usize {
    driver().choice(count)
}

/// Nonzero if [`variants`] may take the place of [`choice`]. That is only ever so in the engine.
#[inline(never)]
pub extern "C-unwind" fn blends() -> u64 {
    std::hint::black_box((0, "blends")).0
}

/// Begins a value that is any of `count` variants, at most 256. Each is then drawn in turn.
#[inline(never)]
pub extern "C-unwind" fn variants(count: usize) {
    std::hint::black_box((count, "variants"));
}

/// Says that the `size` bytes at `value` are the next variant, which the value at `whole` may be.
#[inline(never)]
pub extern "C-unwind" fn variant(whole: *mut u8, value: *mut u8, size: usize) {
    std::hint::black_box((whole, value, size, "variant"));
}

/// Draws how many items a collection has. The result is concrete on every path.
#[inline(never)]
pub extern "C-unwind" fn len(min: usize, max: usize) -> usize {
    driver().len(min, max)
}

/// Brackets the draws of each item after [`len`], so that minimizing can delete a whole item.
#[inline(never)]
pub extern "C-unwind" fn item(begins: u64) {
    driver().item(begins != 0);
}

/// Draws the length of a byte string, or of UTF-8 text. A call to [`fill`] always follows.
#[inline(never)]
pub extern "C-unwind" fn bytes_len(min: usize, max: usize, text: u64) -> usize {
    driver().bytes_len(min, max, text != 0)
}

/// Draws the bytes whose number [`bytes_len`] gave. Text is valid UTF-8.
///
/// # Safety
/// `start` must be valid for writing `len` bytes.
#[inline(never)]
pub unsafe extern "C-unwind" fn fill(start: *mut u8, len: usize, text: u64) {
    // SAFETY: the caller gives writable memory, and it is initialized before a slice is made of it.
    let bytes = unsafe {
        start.write_bytes(0, len);
        std::slice::from_raw_parts_mut(start, len)
    };
    driver().fill(bytes, text != 0);
}

/// Says that the next bytes are to match, so that a native driver can draw some that do.
#[inline(never)]
pub extern "C-unwind" fn pattern(automaton: &'static Automaton) {
    driver().pattern(automaton);
}

/// The state after `byte`, which is concrete on every path. The engine drops the inputs that cannot
/// end in a match after exactly `left` more bytes.
#[inline(never)]
pub extern "C-unwind" fn step(
    automaton: &Automaton,
    state: usize,
    byte: u64,
    left: usize,
) -> usize {
    std::hint::black_box(left);
    automaton.after(state, byte as u8)
}

/// Gives `holds` if it is concrete. Otherwise the engine drops the inputs for which it is zero.
///
/// A source that gets zero mends its value to one that is allowed, so no native run is wasted.
#[inline(never)]
pub extern "C-unwind" fn insist(holds: u64) -> u64 {
    std::hint::black_box((holds, "insist")).0
}

/// Has each later call of one function run another.
#[inline(never)]
pub extern "C-unwind" fn stub(stub: &Stub) {
    let driver = current().expect("a function can only be stubbed inside a #[symbolic_test]");
    if let Err(why) = driver.stub(stub) {
        driver.unsupported(&why);
    }
}

/// Ends the run with no verdict, as symx cannot do `what`.
#[inline(never)]
pub extern "C-unwind" fn unsupported(what: &symx_abi::Text) -> ! {
    driver().unsupported(what.get())
}

/// Has a report and a saved case say this of the value that is being described.
pub(crate) fn remark(text: std::fmt::Arguments) {
    if describing() != 0 {
        crate::stub::paused(|| driver().input(Some(""), &text.to_string()));
    }
}

/// States the bounds of a value that is drawn in the body, given the `max_len` of its call.
pub type Explain = fn(max_len: usize) -> Vec<String>;

/// Says that `any` is about to draw. `explain` is an [`Explain`], which the engine calls natively.
#[inline(never)]
pub extern "C-unwind" fn drawing(explain: *const (), max_len: usize) {
    std::hint::black_box((explain, max_len, "drawing"));
}

/// Drops the inputs for which `holds` is zero.
#[inline(never)]
pub extern "C-unwind" fn assume(holds: u64) {
    if holds == 0 {
        current().expect("a symx::assume is false outside any #[symbolic_test]").reject();
    }
}

/// Ends the run as a failure. The engine never asks for the message, which may be costly to format.
#[inline(never)]
pub extern "C-unwind" fn fail(fault: Fault, message: &&dyn Fn() -> String) -> ! {
    driver().fail(fault, &crate::stub::paused(message))
}

/// Nonzero when the run should report its inputs and observations as text. Zero in the engine.
#[inline(never)]
pub extern "C-unwind" fn describing() -> u64 {
    u64::from(current().is_some_and(Driver::describing))
}

/// Records that a `cover!` was reached, and whether its condition held.
///
/// # Safety
/// `label` and `len` must be the parts of a `&'static str`.
#[inline(never)]
pub unsafe extern "C-unwind" fn cover(holds: u64, label: *const u8, len: usize) {
    // SAFETY: the caller took a string apart.
    let label = unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(label, len)) };
    if let Some(driver) = current() {
        driver.cover(holds != 0, label);
    }
}

/// Fixes the `len` bytes at `start` to one of their possible values.
#[inline(never)]
pub extern "C-unwind" fn concretize(start: *mut u8, len: usize) {
    std::hint::black_box((start, len, "concretize"));
}

/// Says that the heap block at `start`, if there is one, is lent to the test and never freed.
#[inline(never)]
pub extern "C-unwind" fn lend(start: *const u8) {
    std::hint::black_box((start, "lend"));
}

/// Passes on a reference that an input has been leaked for, so that it is not taken for the test's leak.
pub(crate) fn kept<T: ?Sized>(leaked: &mut T) -> &mut T {
    lend(&raw const *leaked as *const u8);
    leaked
}

/// Nonzero when `text` contains `part`. The engine answers with one formula and does not fork.
///
/// # Safety
/// Each pointer and length must be the parts of a `&str`.
#[inline(never)]
pub unsafe extern "C-unwind" fn contains(
    text: *const u8,
    text_len: usize,
    part: *const u8,
    part_len: usize,
) -> u64 {
    // SAFETY: the caller took two strings apart.
    let join =
        |at, len| unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(at, len)) };
    u64::from(join(text, text_len).contains(join(part, part_len)))
}

/// An interpreter is about to run the instruction `opcode` at its own program counter `pc`.
#[inline(never)]
pub extern "C-unwind" fn hlpc(pc: u64, opcode: u64) {
    // The text keeps the optimizer from dropping the call, or folding this hook into another.
    std::hint::black_box((pc, opcode, "hlpc"));
}

/// Gives the engine a hint, with a run of bytes and two numbers. Natively the answer is zero.
#[inline(never)]
pub extern "C-unwind" fn hint(hint: Hint, bytes: *const u8, len: usize, a: u64, b: u64) -> u64 {
    std::hint::black_box((0, hint, bytes, len, a, b)).0
}

/// [`hlpc`] for interpreters written in C: `void symx_log_hlpc(uint64_t pc, uint32_t opcode)`.
#[unsafe(no_mangle)]
pub extern "C" fn symx_log_hlpc(pc: u64, opcode: u32) {
    hlpc(pc, opcode.into());
}
