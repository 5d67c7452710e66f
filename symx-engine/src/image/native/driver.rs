//! Inside a native run: answers the test's draws and records what happens.

use super::{Ending, crash, memory, note, shorten};
use crate::image::lines::is_user_file;
use crate::image::shared::{Record, Shared};
use crate::image::snapshot::leave;
use crate::image::tape::{IntShape, Reader, Shape};
use crate::image::{Entry, Tape, whole_test};
use crate::outcome::FailureKind;
use std::any::Any;
use std::io::Write;
use std::panic::PanicHookInfo;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use symx_runtime::hooks::{self, Fault, Flavor};

/// What a run is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Check,
    /// Also reports literals and the call stack.
    Describe,
    /// One of many in a process, so it must return.
    Repeat,
}

/// Its lock also makes the test's threads take turns at writing to shared memory.
struct State {
    reader: Reader,
    purpose: Purpose,
    /// The bounds of the byte string whose length was just drawn.
    bounds: (usize, usize),
}

static STATE: Mutex<State> =
    Mutex::new(State { reader: Reader::empty(), purpose: Purpose::Check, bounds: (0, 0) });
static SHARED: OnceLock<&'static Shared> = OnceLock::new();

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn shared() -> &'static Shared {
    SHARED.get().unwrap_or_else(|| leave())
}

/// Prepares this process and its forks to run the test.
pub fn install(shared: &'static Shared) {
    SHARED.get_or_init(|| shared);
    hooks::install(&TapeDriver);
    std::panic::set_hook(Box::new(on_panic));
}

/// Runs the test once, and records how it ended.
#[inline(never)]
pub fn call_test(entry: Entry, tape: Tape, purpose: Purpose) {
    *state() = State { reader: Reader::new(tape), purpose, bounds: (0, 0) };
    // SAFETY: it is this thread's own. An earlier run must not make this one look starved.
    unsafe { libc::__errno_location().write(0) };
    // A thread that has ended could not run the test again.
    let test = || if purpose == Purpose::Repeat { entry() } else { whole_test(entry) };
    match std::panic::catch_unwind(test) {
        Ok(()) => finish(Ending::Passed, ""),
        Err(payload) => {
            let panicked = Ending::Failed(FailureKind::Panic);
            let ending = if memory::is_starved() { Ending::Hung } else { panicked };
            finish(ending, message_of(&*payload));
            // Dropping a type of the test's own would run more of its code.
            if !payload.is::<String>() && !payload.is::<&str>() {
                std::mem::forget(payload);
            }
        }
    }
}

fn finish(ending: Ending, message: &str) {
    let purpose = {
        let state = state();
        ending.record(shared(), message);
        state.purpose
    };
    if purpose == Purpose::Describe {
        let _ = std::io::stdout().flush();
        // SAFETY: a null stream means all of them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
    }
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    let literal = payload.downcast_ref::<&str>().copied();
    literal.or(payload.downcast_ref::<String>().map(String::as_str)).unwrap_or("Box<dyn Any>")
}

/// Only takes notes: the test may yet catch the panic.
fn on_panic(info: &PanicHookInfo) {
    const CONSEQUENCES: [&str; 2] =
        ["panic in a function that cannot unwind", "panic in a destructor during cleanup"];
    let (shared, message) = (shared(), message_of(info.payload()));
    let Some(place) = info.location().filter(|_| !CONSEQUENCES.contains(&message)) else { return };
    let state = state();
    if !shared.ending.is_empty() {
        return;
    }
    let describing = state.purpose == Purpose::Describe;
    // SAFETY: it has no preconditions.
    if describing && unsafe { libc::gettid() } as u32 != std::process::id() {
        let _ = writeln!(std::io::stderr(), "a thread panicked at {place}:\n{message}");
    }
    crash::forget_panic();
    match symx_runtime::interpreter::take_blamed() {
        Some((file, line)) => shared.panic.push(0, &[line.into(), 1], file.as_bytes()),
        None => shared.panic.push(
            0,
            &[place.line().into(), place.column().into()],
            place.file().as_bytes(),
        ),
    };
    shared.panic.push(0, &[], shorten(message));
    if describing || state.purpose == Purpose::Check && !is_user_file(place.file()) {
        crash::record_stack(false);
    }
}

struct TapeDriver;

impl TapeDriver {
    fn stop(&self, ending: Ending, message: &str) -> ! {
        crash::forget_panic();
        finish(ending, message);
        if state().purpose == Purpose::Repeat {
            // The ending is already recorded, so it does not matter who catches this.
            std::panic::resume_unwind(Box::new(()));
        }
        leave()
    }

    fn note(&self, tag: u8, label: &str, text: &str) {
        let _turn = state();
        shared().notes.push(note::LABEL, &[], label.as_bytes());
        shared().notes.push(tag, &[], text.as_bytes());
    }
}

impl hooks::Driver for TapeDriver {
    fn int(&self, bits: u32, low: u64, high: u64, flavor: Flavor) -> u64 {
        let mut state = state();
        let value = state.reader.int(bits, low, high, flavor);
        shared().trace.draw(Shape::Int(IntShape { bits, low, high, flavor }), value, &[]);
        value
    }

    fn choice(&self, count: usize) -> usize {
        if count == 0 {
            self.reject();
        }
        let mut state = state();
        let index = state.reader.choice(count);
        shared().trace.draw(Shape::Choice { count }, index as u64, &[]);
        index
    }

    fn len(&self, min: usize, max: usize) -> usize {
        if min > max {
            self.reject();
        }
        let mut state = state();
        let len = state.reader.len(min, max);
        shared().trace.draw(Shape::Len { min, max }, len as u64, &[]);
        len
    }

    fn item(&self, begins: bool) {
        let _turn = state();
        shared().trace.item(begins);
    }

    fn bytes_len(&self, min: usize, max: usize, _text: bool) -> usize {
        if min > max {
            self.reject();
        }
        let mut state = state();
        state.bounds = (min, max);
        state.reader.bytes_len(min, max)
    }

    fn fill(&self, bytes: &mut [u8], text: bool) {
        let mut state = state();
        state.reader.fill(bytes, text);
        let (min, max) = state.bounds;
        shared().trace.draw(Shape::Bytes { min, max, text }, 0, bytes);
    }

    fn reject(&self) -> ! {
        self.stop(Ending::Rejected, "")
    }

    fn fail(&self, fault: Fault, message: &str) -> ! {
        let kind = match fault {
            Fault::ErrorReturned => FailureKind::ErrorReturned,
            Fault::DidNotPanic => FailureKind::DidNotPanic,
        };
        self.stop(Ending::Failed(kind), message)
    }

    fn describing(&self) -> bool {
        state().purpose == Purpose::Describe
    }

    fn input(&self, name: Option<&str>, literal: &str) {
        self.note(
            if name.is_some() { note::INPUT } else { note::ANY },
            name.unwrap_or(""),
            literal,
        );
    }

    fn observed(&self, label: &str, text: &str) {
        self.note(note::OBSERVED, label, text);
    }

    fn cover(&self, holds: bool, label: &str) {
        let _turn = state();
        let notes = &shared().notes;
        let words = [holds.into()];
        let same = |note: Record| {
            note.tag == note::COVER && note.words == words && note.bytes == label.as_bytes()
        };
        if !notes.records().any(same) {
            notes.push(note::COVER, &words, label.as_bytes());
        }
    }
}
