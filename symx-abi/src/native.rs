//! Native runs, in which the guest's code and the engine's call each other in a fork of the guest.

use crate::{Automaton, Fault, Flavor, Stub, TestFunction, Text};

/// The guest's half. It starts and catches every panic of a run, so none passes an engine's frame.
#[repr(C)]
pub struct Native {
    /// Sends the hooks and the panics of this process and its forks to the driver.
    pub install: extern "C" fn(&'static Driver),
    /// Runs the test, and then perhaps its thread's destructors. It ends by calling
    /// [`Driver::returned`] or [`Driver::unwound`].
    pub call_test: extern "C" fn(TestFunction, ends_thread: bool),
    pub flush_stdout: extern "C" fn(),
    /// Whether this thread is unwinding. A signal handler may ask.
    pub is_panicking: extern "C" fn() -> bool,
}

/// The engine's half. Most functions stand for the hook with the same name. The guest asks for no
/// draw that has no possible answer.
#[repr(C)]
pub struct Driver {
    pub int: extern "C" fn(bits: u32, low: u64, high: u64, Flavor) -> u64,
    pub choice: extern "C" fn(count: usize) -> usize,
    pub len: extern "C" fn(min: usize, max: usize) -> usize,
    pub item: extern "C" fn(begins: bool),
    pub pattern: extern "C" fn(&'static Automaton),
    pub bytes_len: extern "C" fn(min: usize, max: usize) -> usize,
    /// `start` must lead to `len` initialized bytes that may be written.
    pub fill: unsafe extern "C" fn(start: *mut u8, len: usize, text: bool),
    /// Gives why the stub cannot hold, or an empty text.
    pub stub: unsafe extern "C" fn(&Stub) -> Text<'static>,
    /// If one of these three returns, the process has more runs to do, and the guest unwinds this one.
    pub reject: extern "C" fn(),
    pub unsupported: extern "C" fn(),
    pub fail: extern "C" fn(Fault, message: Text),
    pub describing: extern "C" fn() -> bool,
    /// A parameter, or with no name a value drawn in the body, as a Rust literal. With an empty
    /// name, a remark on one of those.
    pub input: extern "C" fn(name: Option<&Text>, literal: Text),
    pub observed: extern "C" fn(label: Text, text: Text),
    pub cover: extern "C" fn(holds: bool, label: Text),
    /// A panic is starting, which the test may yet catch.
    pub panicking: extern "C" fn(&Panic),
    pub returned: extern "C" fn(),
    pub unwound: extern "C" fn(message: Text),
}

#[repr(C)]
pub struct Panic<'a> {
    pub message: Text<'a>,
    pub place: Place<'a>,
    /// The line of a script, if an interpreter under test has blamed one.
    pub blamed: Option<&'a Place<'a>>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Place<'a> {
    pub file: Text<'a>,
    pub line: u32,
    pub column: u32,
}

/// Whether a panic's message only says that a thread or a task has panicked, as at a `join`.
pub fn repeats_a_panic(message: &str) -> bool {
    message.ends_with(": Any { .. }")
        || message == "a scoped thread panicked"
        || message.contains(": JoinError::Panic(")
}
