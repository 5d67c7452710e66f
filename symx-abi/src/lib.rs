//! What crosses between a test binary, the *guest*, and the engine that it loads. Depend on `symx`,
//! not on this crate.
//!
//! Each side has its own copy of std, perhaps from another compiler, and its own allocator. So:
//!
//! - Only `#[repr(C)]` data crosses. It is borrowed for the call, and never freed by the other side.
//! - Every function that one side calls in the other is `extern "C"`, and lets no panic out.
//! - The engine knows nothing about the guest's std that the [`Table`] does not tell it.

#![no_std]

mod automaton;
mod hooks;
mod native;
mod request;
mod stub;
mod table;

pub use automaton::Automaton;
pub use hooks::{BOUND, Fault, Flavor, Hint};
pub use native::{Driver, Native, Panic, Place, repeats_a_panic};
pub use request::{Digest, Entry, Job, Reply, Request, Test, TestFunction, VERSION};
pub use stub::{Asker, Patcher, Stub};
pub use table::{
    FIRST_METHOD, FMT_OK, FormatterLayout, Formatting, Hooks, LINE_BUFFER, Locks, Printing,
};
pub use table::{Literals, PANIC, Panicking, StreamWriter, Table, Utf8Check, ValueFormatter, note};

use core::marker::PhantomData;

/// Where a function or a static of the guest is. The engine only compares it, or gives it to the
/// machine.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Address(pub *const ());

// SAFETY: nothing is reached through it.
unsafe impl Sync for Address {}

impl Address {
    pub fn get(self) -> u64 {
        self.0 as u64
    }
}

/// A `&[T]` whose layout is fixed.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slice<'a, T> {
    start: *const T,
    len: usize,
    borrowed: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Sync for Slice<'_, T> {}

impl<'a, T> Slice<'a, T> {
    pub const fn new(items: &'a [T]) -> Self {
        Self { start: items.as_ptr(), len: items.len(), borrowed: PhantomData }
    }

    pub fn get(self) -> &'a [T] {
        // SAFETY: `new` took a slice apart.
        unsafe { core::slice::from_raw_parts(self.start, self.len) }
    }
}

/// A `&str` whose layout is fixed.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(Slice<'a, u8>);

impl<'a> Text<'a> {
    pub const fn new(text: &'a str) -> Self {
        Self(Slice::new(text.as_bytes()))
    }

    pub fn get(self) -> &'a str {
        // SAFETY: `new` took the bytes of a string.
        unsafe { core::str::from_utf8_unchecked(self.0.get()) }
    }
}
