//! Snapshots of this test program, for the tests of this layer and those above it.

use super::Runner;
use crate::config::Config;
use crate::image::{Entry, Image};
use std::sync::{Mutex, MutexGuard, PoisonError};
use symx_runtime::hooks::{self, Flavor};

/// A panic holds the lock on the panic hook, which a snapshot taken just then would never get. So a
/// test that is about to panic holds this, and so does one that takes a snapshot.
pub fn no_snapshots() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn capture_within(entry: Entry, workspace: &'static str, max_memory: u64) -> Runner {
    let _turn = no_snapshots();
    Runner::capture_within(entry, workspace, &Config { max_memory, ..Config::default() }).unwrap()
}

pub fn capture(entry: Entry) -> Runner {
    capture_within(entry, env!("CARGO_MANIFEST_DIR"), Config::default().max_memory)
}

impl Image {
    /// For a test that makes no native run.
    pub fn capture_entry(entry: Entry, workspace: &'static str) -> Result<Self, String> {
        let runner = capture_within(entry, workspace, Config::default().max_memory);
        Self::new(runner.image().process().clone())
    }
}

pub fn int(bits: u64) -> u64 {
    hooks::int(bits, 0, u64::MAX >> (64 - bits), Flavor::Unsigned)
}

pub fn bytes(max: usize, text: bool) -> Vec<u8> {
    let mut bytes = vec![0; hooks::bytes_len(0, max, text.into())];
    // SAFETY: the vector has that length.
    unsafe { hooks::fill(bytes.as_mut_ptr(), bytes.len(), text.into()) };
    bytes
}
