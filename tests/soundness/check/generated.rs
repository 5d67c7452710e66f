//! The functions that the build script wrote, and what they call.

use crate::function::{Function, Input, Shape};
use crate::wide::{Kind, Wide, WideInput, pack};
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Where the functions are written out.
pub const SOURCE: &str = concat!(env!("OUT_DIR"), "/functions.rs");

/// It is exported, so the optimizer cannot tell that it never changes.
#[unsafe(no_mangle)]
static SOUNDNESS_WORDS: [AtomicU64; 10] = [const { AtomicU64::new(1) }; 10];

#[inline(always)]
fn word(at: usize) -> u64 {
    SOUNDNESS_WORDS[at].load(Relaxed)
}

fn fold(value: u128) -> u32 {
    (value ^ value >> 32 ^ value >> 64 ^ value >> 96) as u32
}

include!(concat!(env!("OUT_DIR"), "/functions.rs"));
