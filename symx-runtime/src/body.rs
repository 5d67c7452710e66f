//! The functions that a test calls from its body.

use crate::source::adapter::max_len;
use crate::source::{Notes, Scope, Source};
use crate::stub::paused;
use crate::{Symbolic, hooks, script};
use std::fmt::Debug;

/// Draws any value of `T`, as if it were one more parameter of the test.
///
/// A collection has at most as many items as the test's `max_len` option says, which is 8 by
/// default, and at most 3 when nested.
///
/// # Panics
/// Outside a symbolic test or `symx::call!`.
pub fn any<T: Symbolic + 'static>() -> T {
    let explain: hooks::Explain = |_| bounds("any", &T::source());
    hooks::drawing(explain as *const (), 0);
    take(&T::source())
}

/// Draws any value of `T` that satisfies `predicate`.
///
/// # Panics
/// As [`any`] does.
pub fn any_where<T: Symbolic + 'static>(predicate: impl FnOnce(&T) -> bool) -> T {
    let value = any();
    assume(predicate(&value));
    value
}

/// Draws any value of `T` whose outermost collection has at most `max_len` items (bytes, for text).
///
/// # Panics
/// As [`any`] does, and if `max_len` is over 1,048,576.
pub fn any_bounded<T: Symbolic + 'static>(max_len: usize) -> T {
    let explain: hooks::Explain = |len| bounds("any_bounded", &self::max_len(T::source(), len));
    hooks::drawing(explain as *const (), max_len);
    take(&self::max_len(T::source(), max_len))
}

/// Has a proof state these bounds, for a value that symx itself is about to draw in the body.
pub fn note_bounds(explain: hooks::Explain) {
    hooks::drawing(explain as *const (), 0);
}

/// The bounds of what `function` draws from `source`.
fn bounds<S: Source>(function: &str, source: &S) -> Vec<String> {
    let words = std::any::type_name::<S::Value>().split_inclusive(|c| "<>()[],;& ".contains(c));
    let short: String = words.filter_map(|word| word.rsplit("::").next()).collect();
    let mut notes = Notes::default();
    source.explain(&format!("{function}::<{short}>"), &Scope::top(), &mut notes);
    // Nothing refused these before the test ran, and they leave values out.
    notes.bounds.append(&mut notes.problems);
    notes.into_lines()
}

/// Keeps no copy of the value in its frame, and lets a large one be made on the heap.
pub(crate) fn take<T: 'static>(source: &impl Source<Value = T>) -> T {
    const LARGE: usize = 4096;
    if size_of::<T>() > LARGE || script::any_running() || hooks::describing() != 0 {
        *take_boxed(source)
    } else {
        source.draw(&Scope::top())
    }
}

fn take_boxed<T: 'static>(source: &impl Source<Value = T>) -> Box<T> {
    if script::any_running()
        && let Some(value) = script::next_value(source)
    {
        return value;
    }
    if hooks::describing() == 0 {
        return source.draw_boxed(&Scope::top());
    }
    let literal = paused(|| source.sketch(&Scope::top()));
    paused(|| hooks::driver().input(None, &literal.to_string()));
    source.build_boxed(&literal, &Scope::top()).unwrap_or_else(|_| hooks::driver().reject())
}

/// Drops the inputs for which `condition` is false. If that is all of them, the test is `vacuous`.
///
/// # Panics
/// If `condition` is false under `symx::call!` or in an ordinary test, where there is no other
/// input to turn to.
pub fn assume(condition: bool) {
    hooks::assume(condition as u64);
}

/// Continues with one concrete value, where the solver would be too slow on a symbolic one.
///
/// Other values are tried while the budget lasts, and the test is `incomplete` if any are left.
/// Outside exploring, this only returns its argument.
pub fn concretize<T: Symbolic>(value: T) -> T {
    value.fix();
    value
}

/// Has generated tests pin the `Debug` text of `value`, so that they fail when it changes.
///
/// It formats nothing while exploring, and does nothing in an ordinary test.
pub fn observe<T: Debug + ?Sized>(label: &str, value: &T) {
    if hooks::describing() != 0 {
        paused(|| hooks::driver().observed(label, &format!("{value:?}")));
    }
}

/// Says that an interpreter is about to run the instruction `opcode` at its program counter `pc`.
///
/// The search then spreads its effort over the script's paths, not the interpreter's. Outside
/// exploring it is an empty call. C code can call it as
/// `void symx_log_hlpc(uint64_t pc, uint32_t opcode)`.
#[inline]
pub fn log_hlpc(pc: u64, opcode: u32) {
    hooks::hlpc(pc, opcode as u64);
}
