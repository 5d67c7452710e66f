//! Writes down an input's literals inside the machine, and changes only its copy of these statics.

use crate::hooks::{self, Fault, Flavor};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use symx_abi::note::{ANY, END, OBSERVED, PARAMETER};
use symx_abi::{Address, Literals};

pub const LITERALS: Literals = Literals {
    start: Address(with_recorder as *const ()),
    notes: Address((&raw const VIEW).cast()),
};

static NOTES: Mutex<Vec<u8>> = Mutex::new(Vec::new());
/// The address and length of [`NOTES`].
static VIEW: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

extern "C-unwind" fn with_recorder(argument: usize, entry: extern "C-unwind" fn(usize)) {
    hooks::install(&Recorder);
    entry(argument);
}

fn note(fields: [&str; 3]) {
    let Ok(mut notes) = NOTES.lock() else { return };
    for field in fields {
        notes.extend_from_slice(field.as_bytes());
        notes.push(END);
    }
    VIEW[0].store(notes.as_ptr() as usize, Ordering::Relaxed);
    VIEW[1].store(notes.len(), Ordering::Relaxed);
}

/// Hears literals. The engine answers every other hook before it reaches a driver.
struct Recorder;

impl hooks::Driver for Recorder {
    fn describing(&self) -> bool {
        true
    }

    fn input(&self, name: Option<&str>, literal: &str) {
        note([if name.is_some() { PARAMETER } else { ANY }, name.unwrap_or(""), literal]);
    }

    fn observed(&self, label: &str, text: &str) {
        note([OBSERVED, label, text]);
    }

    fn int(&self, _: u32, _: u64, _: u64, _: Flavor) -> u64 {
        unreachable!()
    }

    fn choice(&self, _: usize) -> usize {
        unreachable!()
    }

    fn len(&self, _: usize, _: usize) -> usize {
        unreachable!()
    }

    fn item(&self, _: bool) {
        unreachable!()
    }

    fn bytes_len(&self, _: usize, _: usize, _: bool) -> usize {
        unreachable!()
    }

    fn fill(&self, _: &mut [u8], _: bool) {
        unreachable!()
    }

    fn reject(&self) -> ! {
        unreachable!()
    }

    fn fail(&self, _: Fault, _: &str) -> ! {
        unreachable!()
    }

    fn cover(&self, _: bool, _: &str) {
        unreachable!()
    }
}
