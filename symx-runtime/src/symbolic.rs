//! The trait of types that a symbolic test can take.

use crate::hooks;
use crate::source::Source;

/// A type whose values a symbolic test can take as parameters, or draw with [`any`](crate::any).
///
/// Every value drawn is valid for its type, and every valid value within the bounds is covered.
/// States that are not drawn, such as spare capacity or a shared `Rc`, are among the stated bounds.
/// It is implemented for:
///
/// - integers, `NonZero` integers, floats, `bool`, `char`, `Ordering`, `Duration` and `SystemTime`;
/// - the addresses of [`std::net`], and the atomic integers;
/// - tuples of up to 12, arrays, ranges, `Option`, `Result`, `Bound` and `PhantomData`;
/// - `String`, `Vec`, and everything in [`std::collections`];
/// - `Path`, `OsStr` and `CStr`, and their owned forms;
/// - references, `Box`, `Rc` and `Arc` of any of these or of `str` or a slice, and `Cow`;
/// - `Cell`, `RefCell`, `Mutex`, `RwLock`, `Wrapping`, `Saturating` and `Reverse`.
///
/// Get it for your own types with `#[derive(Symbolic)]`. Its methods are hidden and may change, so
/// do not implement it by hand: `#[symx(with = f)]` builds any other type from symbolic arguments.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a symbolic input",
    label = "this type is not `Symbolic`",
    note = "add `#[derive(Symbolic)]` to it, or build it from symbolic arguments with `#[symx(with = function)]`"
)]
pub trait Symbolic: Sized {
    /// Every value, within the default bounds.
    #[doc(hidden)]
    fn source() -> impl Source<Value = Self>;

    /// Makes the value concrete, with all that it points to.
    #[doc(hidden)]
    fn fix(&self) {
        fix_bytes(self);
    }
}

/// Makes the value's own bytes concrete.
pub fn fix_bytes<T: ?Sized>(value: &T) {
    // The hook starts over at each fork, so one long call would take quadratic time.
    const STEP: usize = 256;
    let (mut start, mut left) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
    while left > STEP {
        hooks::concretize(start.cast_mut(), STEP);
        start = start.wrapping_add(STEP);
        left -= STEP;
    }
    hooks::concretize(start.cast_mut(), left);
}
