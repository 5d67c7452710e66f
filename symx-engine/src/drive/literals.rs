//! Has the test write an input's literals inside the machine, for when no native run can.
//!
//! A native run needs a sandbox, and is stopped at its first effect, before any later draw.

use crate::ir::{Addr, Slot};
use crate::machine::{Machine, Value};
use crate::outcome::{Case, Input};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use symx_runtime::hooks::{self, Fault, Flavor};

/// Makes the machine, which is at the first instruction of the test, also write literals.
pub fn start(m: &mut Machine) {
    m.set(Slot::RSI, Value::Known(m.state.pc.0));
    m.jump(Addr(with_scribe as *const () as u64));
}

/// What the running state has written so far.
pub fn read(m: &mut Machine) -> Option<Case> {
    let view = m.read_bytes(Addr(VIEW.as_ptr() as u64), 16).ok()?;
    let (&[start, len], _) = view.as_chunks() else { return None };
    let (start, len) = (u64::from_le_bytes(start), u64::from_le_bytes(len));
    let bytes = if len == 0 { Vec::new() } else { m.read_bytes(Addr(start), len).ok()?.to_vec() };
    let mut fields = bytes.split(|&byte| byte == END).map(String::from_utf8_lossy);
    let mut case = Case::default();
    while let (Some(kind), Some(name), Some(text)) = (fields.next(), fields.next(), fields.next()) {
        let (name, value) = (name.into_owned(), text.into_owned());
        match &*kind {
            PARAMETER => case.inputs.push(Input { name, value }),
            ANY => case.any.push(value),
            _ => case.observed.push((name, value)),
        }
    }
    Some(case)
}

/// Ends each field of a note. It is never part of UTF-8.
const END: u8 = 0xff;
const PARAMETER: &str = "p";
const ANY: &str = "a";
const OBSERVED: &str = "o";

// All that follows only ever runs inside the machine, and changes only its copy of these.

static NOTES: Mutex<Vec<u8>> = Mutex::new(Vec::new());
/// The address and length of [`NOTES`].
static VIEW: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

extern "C-unwind" fn with_scribe(argument: usize, entry: extern "C-unwind" fn(usize)) {
    hooks::install(&Scribe);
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
struct Scribe;

impl hooks::Driver for Scribe {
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
