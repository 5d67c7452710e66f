//! The bounds of the values that a test draws with `any`, wherever it calls that.
//!
//! Each call names a function that explains its type. The engine shares the test's process, so
//! it runs that function natively, once. No path pays for the text, and no two differ because of it.

use crate::guest::table;
use crate::tuning::world::MOST_LENGTHS;
use rustc_hash::FxHashMap;
use std::ffi::c_void;
use symx_abi::{Address, Text};

const OTHER_LENGTHS: &str = "any_bounded: at most the `max_len` of each call";
const UNEXPLAINED: &str = "any: within bounds that are computed while the test runs";

#[derive(Default)]
pub struct Bounds {
    /// The lengths that each explaining function has been given.
    explained: FxHashMap<u64, Vec<usize>>,
}

impl Bounds {
    /// The bounds of a call, or nothing if they were stated before.
    pub fn news(&mut self, explain: u64, max_len: usize) -> Vec<String> {
        let lengths = self.explained.entry(explain).or_default();
        if lengths.len() > MOST_LENGTHS || lengths.contains(&max_len) {
            return Vec::new();
        }
        lengths.push(max_len);
        if lengths.len() > MOST_LENGTHS {
            vec![OTHER_LENGTHS.into()]
        } else {
            lines_of(explain, max_len).unwrap_or_else(|| vec![UNEXPLAINED.into()])
        }
    }
}

/// What an explaining function says, unless it panics.
fn lines_of(explain: u64, max_len: usize) -> Option<Vec<String>> {
    unsafe extern "C" fn hear(lines: *mut c_void, line: Text) {
        // SAFETY: it is the vector below, which nothing else borrows during the call.
        unsafe { &mut *lines.cast::<Vec<String>>() }.push(line.get().to_owned());
    }
    let mut lines: Vec<String> = Vec::new();
    let function = Address(std::ptr::with_exposed_provenance(explain as usize));
    // SAFETY: the runtime passes one of its own functions, which is at this address here too.
    let returned = unsafe { (table().explain)(function, max_len, (&raw mut lines).cast(), hear) };
    returned.then_some(lines)
}
