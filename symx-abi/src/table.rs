//! Everything that the engine needs from the guest's std and runtime.
//!
//! A *stand-in* is a function of the guest that only ever runs inside the machine, where a model
//! jumps to it. Its arguments are given beside its address.

use crate::{Address, Native, Slice, Text};
use core::ffi::c_void;

#[repr(C)]
pub struct Table {
    pub hooks: Hooks,
    pub formatting: Formatting,
    pub printing: Printing,
    pub panicking: Panicking,
    pub literals: Literals,
    /// Stands in for a long `memmove`: `(to, from, len, result, bytes in a part)`.
    pub copy_in_parts: Address,
    /// Stands in for a long `strnlen`: `(start, limit, bytes already passed)`.
    pub measure_rest: Address,
    /// `str::from_utf8` and `String::from_utf8_lossy`.
    pub utf8: [Utf8Check; 2],
    pub native: Native,
    /// Calls the function that [`Hooks::drawing`] was given, and passes each of its lines to `hear`
    /// with `listener`. If the function panics it passes none, and gives false.
    pub explain: unsafe extern "C" fn(
        function: Address,
        max_len: usize,
        listener: *mut c_void,
        hear: unsafe extern "C" fn(listener: *mut c_void, line: Text),
    ) -> bool,
}

/// The functions of `symx_runtime::hooks`, which the engine intercepts.
#[repr(C)]
pub struct Hooks {
    pub int: Address,
    pub choice: Address,
    pub blends: Address,
    pub variants: Address,
    pub variant: Address,
    pub len: Address,
    pub item: Address,
    pub bytes_len: Address,
    pub fill: Address,
    pub drawing: Address,
    pub assume: Address,
    pub fail: Address,
    pub describing: Address,
    pub cover: Address,
    pub concretize: Address,
    pub lend: Address,
    pub contains: Address,
    pub hlpc: Address,
    pub hint: Address,
    pub insist: Address,
    pub pattern: Address,
    pub step: Address,
    pub stub: Address,
    pub unsupported: Address,
}

/// A function of std that checks bytes for UTF-8, and one of its type that takes them to be valid.
#[repr(C)]
pub struct Utf8Check {
    pub function: Address,
    pub if_valid: Address,
}

/// `Ok(())` as a `fmt::Result`.
pub const FMT_OK: u64 = 0;
/// A table of methods begins with the destructor, the size and the alignment.
pub const FIRST_METHOD: u64 = 24;

/// The `fmt` functions of std that the engine may skip.
#[repr(C)]
pub struct Formatting {
    /// Those that cannot panic.
    pub values: Slice<'static, ValueFormatter>,
    /// Those that write a float with an exponent.
    pub exponents: [ValueFormatter; 4],
    /// `Display` and `Debug` for `str`.
    pub texts: [Address; 2],
    /// `Formatter::pad`.
    pub pad: Address,
    /// These two try a formatter out, and give whether it was as they expect.
    pub probe_layout: extern "C" fn(&mut FormatterLayout) -> bool,
    /// Finds where a formatter keeps the 16 bits of its precision.
    pub probe_precision: extern "C" fn(offset: &mut u64) -> bool,
}

/// The `fmt` of a type that is `size` plain bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ValueFormatter {
    pub function: Address,
    pub size: usize,
}

/// Private facts about the guest's `Formatter`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FormatterLayout {
    /// Where it keeps its `&mut dyn fmt::Write`.
    pub output: u64,
    /// The `write_str` of the adapter that indents for `{:#?}`, and where that keeps its output.
    pub indented_write: u64,
    pub indented_output: u64,
}

/// The streams whose locks a write takes and gives back.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Locks(pub u8);

impl Locks {
    pub const NONE: Self = Self(0);
    pub const STDOUT: Self = Self(1);
    pub const STDERR: Self = Self(2);
}

/// A method of a standard stream.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct StreamWriter {
    pub function: Address,
    pub locks: Locks,
}

/// The capacity of standard output's own buffer. A `write` of fewer bytes takes them all.
pub const LINE_BUFFER: usize = 1024;

/// The standard streams, and stand-ins that print to nowhere.
#[repr(C)]
pub struct Printing {
    pub std_write_fmt: [StreamWriter; 4],
    pub std_write_all: [StreamWriter; 6],
    /// Those of standard output. Standard error has no buffer, so its own look at no byte.
    pub std_write: [StreamWriter; 3],
    /// The `write_str` that the stand-ins format to.
    pub nowhere: Address,
    /// These four have the signatures of std's `_print`, `_eprint` and `write_fmt`.
    pub print: Address,
    pub eprint: Address,
    pub write_fmt_stdout: Address,
    pub write_fmt_stderr: Address,
    /// `(Locks)`. Takes and releases them, and returns as a successful `write_all` does.
    pub write_all: Address,
    /// `(Locks, len)`. The same, for a `write` that takes all of its bytes.
    pub write: Address,
    /// `(Locks)`. The same, for a `fmt`.
    pub pass_locks: Address,
}

/// Stands for a panic where [`Panicking::report`] takes a [`crate::Fault`].
pub const PANIC: u64 = u64::MAX;

/// Stand-ins that have the guest format the message of its own failure.
#[repr(C)]
pub struct Panicking {
    /// These take the arguments of the panic handler and of [`Hooks::fail`], and call `report`.
    pub describe_panic: Address,
    pub describe_fault: Address,
    /// `(fault or PANIC, text, len)`, for the engine to intercept.
    pub report: Address,
    /// `(&PanicInfo, handler)`. Writes the message to a draft, and calls `begin_unwind`.
    pub panic_abridged: Address,
    /// `(&PanicInfo, handler)`, for the engine to intercept.
    pub begin_unwind: Address,
    /// The `write_str` of a draft.
    pub draft: Address,
    /// `(value, len, formatter, fmt, is text, offset of the output)`. Puts a call of `fmt` off.
    pub leave_gap: Address,
}

/// Has the test write its input as literals inside the machine.
#[repr(C)]
pub struct Literals {
    /// `(argument, function)`. Installs a driver that takes notes, and calls the function.
    pub start: Address,
    /// Two words: the address and the length of the [`note`]s so far.
    pub notes: Address,
}

/// A note is three fields: its kind, a name and a text.
pub mod note {
    /// Ends each field. It is never part of UTF-8.
    pub const END: u8 = 0xff;
    pub const PARAMETER: &str = "p";
    pub const ANY: &str = "a";
    pub const OBSERVED: &str = "o";
}
