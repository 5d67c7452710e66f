//! What the arguments of the hooks mean.

/// What an integer draw stands for. It guides mutation and minimization.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Flavor {
    /// An unsigned number, a `bool`, or the low half of a 128-bit number.
    Unsigned,
    /// A two's complement number.
    Signed,
    /// A Unicode scalar value: never a surrogate.
    Char,
    /// The bits of an `f32` or `f64`.
    Float,
}

/// A way for a test to fail without panicking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Fault {
    /// The test returned `Err`.
    ErrorReturned,
    /// A `should_panic` test returned, or panicked without the expected text.
    DidNotPanic,
}

/// What a hint says. Most stand for the function of `symx::interpreter` with the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Hint {
    /// The test's `setup!`s have run.
    SetUp,
    /// Takes a file, a program counter and a line.
    Declare,
    /// Takes a function's name.
    NeutralizeHash,
    /// Takes nothing.
    RoundUp,
    /// Asks about the bytes.
    IsSymbolic,
    /// Takes a function's name and another's address.
    Replace,
    /// Takes whether the next call of a replaced function is to reach the function itself.
    Original,
}

impl Hint {
    /// Each hint, at the index of its number.
    pub const ALL: [Self; 7] = [
        Self::SetUp,
        Self::Declare,
        Self::NeutralizeHash,
        Self::RoundUp,
        Self::IsSymbolic,
        Self::Replace,
        Self::Original,
    ];
}

/// Marks the bounds of `any` on their way to the report, among what a search assumed.
pub const BOUND: &str = "bound: ";
