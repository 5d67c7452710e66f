//! The one call into the engine.

use crate::{Address, Slice, Table, Text};
use core::ffi::{CStr, c_char, c_int};

/// The release, which decides what the JSON holds, and the revision of this crate's types. Raise
/// the revision with any change to one of them.
pub const VERSION: &CStr = match CStr::from_bytes_with_nul(
    concat!(env!("CARGO_PKG_VERSION"), " (table 4)\0").as_bytes(),
) {
    Ok(version) => version,
    Err(_) => panic!("a version holds no NUL"),
};

/// The type of `symx_engine_entry`, which has the engine do a job. This never changes.
///
/// It takes the guest's [`VERSION`] and returns the engine's, which is static. If the two differ it
/// does not look at the request. Otherwise it does the job on the calling thread, and its last
/// reply is the answer.
pub type Entry =
    unsafe extern "C" fn(version: *const c_char, request: *const Request) -> *const c_char;

/// The type of `symx_engine_digest`, which writes the BLAKE3 hash of `bytes`. This never changes.
pub type Digest = extern "C" fn(bytes: Slice<u8>, hash: &mut [u8; 32]);

/// The function that draws a test's inputs and runs its body.
pub type TestFunction = extern "C-unwind" fn();

#[repr(C)]
pub struct Request<'a> {
    pub table: &'static Table,
    pub test: Test<'a>,
    pub job: Job,
    /// The machine starts by calling this function with `argument`.
    pub start: Address,
    pub argument: u64,
    /// A `Config`, as JSON.
    pub config: Text<'a>,
    /// An open descriptor for the engine's log, or a negative number for no log.
    pub log: c_int,
    /// The value of `SYMX_LOG`, which says what to log.
    pub log_filter: Text<'a>,
    /// Hears events and the answer. Forks of the engine call it too.
    pub reply: extern "C" fn(Reply, Text),
}

/// What the engine has to know about the test.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Test<'a> {
    pub name: Text<'a>,
    pub run: TestFunction,
    /// `CARGO_MANIFEST_DIR` and `file!()` where it was written.
    pub manifest_dir: Text<'static>,
    pub file: Text<'static>,
    /// Whether it starts with set-up, whose end [`crate::Hint::SetUp`] marks.
    pub has_setup: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Job {
    Explore,
    /// Run one saved case in the machine, whose checks see what a native run does not.
    Replay,
}

/// What the text of a reply is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Reply {
    /// An `Event`, as JSON. Each of the others is an answer.
    Event,
    /// An `Outcome`, as JSON.
    Explored,
    /// Nothing: the saved case passed.
    Passed,
    /// The saved case's `Failure`, as JSON.
    Failed,
    /// Why the job could not be done, as plain text.
    Error,
}
