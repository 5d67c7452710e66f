//! Functions that a test replaces.

use crate::{Address, Text};

/// Who asks for a stub, and how that code was compiled. An optimized caller may have inlined the
/// original, or may rely on what it returns and on which arguments it ignores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Asker {
    /// symx itself, for a function that has one copy. No assumption is listed.
    Runtime,
    Unoptimized,
    /// A crate that is not optimized, though its dependencies are.
    WithOptimizedDependencies,
    Optimized,
}

impl Asker {
    /// Each, at the index of its number.
    pub const ALL: [Self; 4] =
        [Self::Runtime, Self::Unoptimized, Self::WithOptimizedDependencies, Self::Optimized];
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stub<'a> {
    /// The original, as the test names it.
    pub name: Text<'a>,
    pub original: Address,
    pub replacement: Address,
    pub asker: Asker,
    /// How far from each thread's pointer its byte lies that pauses all stubs while it is not zero.
    pub pause: isize,
}

/// What the engine exports as `symx_engine_patcher`, for stubs in a process that it does not drive.
///
/// A *scope* of zero is the whole process. Any other is a number that names the calling thread and
/// the threads that it starts from then on.
#[repr(C)]
pub struct Patcher {
    /// Gives why the stub cannot hold, or an empty text.
    pub add: unsafe extern "C" fn(&Stub, scope: u64) -> Text<'static>,
    pub clear: extern "C" fn(scope: u64),
}
