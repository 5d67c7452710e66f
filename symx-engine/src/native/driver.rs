//! Inside a native run: answers the test's draws and records what happens.
//!
//! The guest calls these functions, and does all unwinding itself once they have returned.

use super::ending::{Ending, shorten};
use super::log::Record;
use super::process::leave;
use super::shared::{Shared, note};
use super::tape::{IntShape, Reader, Shape};
use super::{Pattern, crash, memory, stubs};
use crate::guest::table;
use crate::image::{Entry, is_user_file};
use crate::outcome::{FailureKind, Tape};
use std::io::Write;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use symx_abi::{Automaton, Driver, Fault, Flavor, Panic, Place, Stub, Text};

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
    /// The longest collection so far, of those whose length varies.
    size: usize,
    /// How many bytes and other draws there have been.
    weight: u32,
    /// What the next byte string is to match.
    pattern: Option<&'static Automaton>,
}

impl State {
    const fn new(reader: Reader, purpose: Purpose) -> Self {
        Self { reader, purpose, bounds: (0, 0), size: 0, weight: 0, pattern: None }
    }
}

static STATE: Mutex<State> = Mutex::new(State::new(Reader::empty(), Purpose::Check));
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
    (table().native.install)(&DRIVER);
}

static DRIVER: Driver = Driver {
    int,
    choice,
    len,
    item,
    pattern,
    bytes_len,
    fill,
    stub,
    reject,
    unsupported,
    fail,
    describing,
    input,
    observed,
    cover,
    panicking,
    returned,
    unwound,
};

/// Runs the test once, and records how it ended.
pub fn call_test(entry: Entry, tape: Tape, purpose: Purpose) {
    *state() = State::new(Reader::new(tape), purpose);
    // SAFETY: it is this thread's own. An earlier run must not make this one look starved.
    unsafe { libc::__errno_location().write(0) };
    // A thread that has ended could not run the test again.
    let ends_thread = purpose != Purpose::Repeat;
    (table().native.call_test)(entry, ends_thread);
}

/// The longest collection that the latest run in this process drew.
pub fn latest_size() -> usize {
    state().size
}

/// How many bytes and other draws it had.
pub fn latest_weight() -> u32 {
    state().weight
}

extern "C" fn returned() {
    finish(Ending::Passed, "");
}

extern "C" fn unwound(message: Text) {
    let panicked = Ending::Failed(FailureKind::Panic);
    finish(if memory::is_starved() { Ending::Hung } else { panicked }, message.get());
}

fn finish(ending: Ending, message: &str) {
    stubs::clear(0);
    let purpose = {
        let state = state();
        ending.record(shared(), message);
        state.purpose
    };
    if purpose == Purpose::Describe {
        (table().native.flush_stdout)();
        // SAFETY: a null stream means all of them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
    }
}

/// Ends the run early. It returns only if the process has more runs to do.
fn stop(ending: Ending, message: &str) {
    crash::forget_panic();
    finish(ending, message);
    if state().purpose != Purpose::Repeat {
        leave();
    }
}

extern "C" fn reject() {
    stop(Ending::Rejected, "");
}

/// The engine meets the same on this input, and names it.
extern "C" fn unsupported() {
    stop(Ending::Effect, "");
}

unsafe extern "C" fn stub(stub: &Stub) -> Text<'static> {
    // SAFETY: the guest vouches for the functions' types.
    unsafe { stubs::add(stub, 0) }
}

extern "C" fn fail(fault: Fault, message: Text) {
    let kind = match fault {
        Fault::ErrorReturned => FailureKind::ErrorReturned,
        Fault::DidNotPanic => FailureKind::DidNotPanic,
    };
    stop(Ending::Failed(kind), message.get());
}

/// Only takes notes: the test may yet catch the panic.
extern "C" fn panicking(&Panic { message, place, blamed }: &Panic) {
    let shared = shared();
    let state = state();
    if !shared.ending.is_empty() {
        return;
    }
    let message = message.get();
    let describing = state.purpose == Purpose::Describe;
    // SAFETY: it has no preconditions.
    if describing && unsafe { libc::gettid() } as u32 != std::process::id() {
        let place = format!("{}:{}:{}", place.file.get(), place.line, place.column);
        let _ = writeln!(std::io::stderr(), "a thread panicked at {place}:\n{message}");
    }
    crash::forget_panic();
    let Place { file, line, column } = *blamed.unwrap_or(&place);
    shared.panic.push(0, &[line.into(), column.into()], file.get().as_bytes());
    shared.panic.push(0, &[], shorten(message));
    if describing || state.purpose == Purpose::Check && !is_user_file(place.file.get()) {
        crash::record_stack(false);
    }
}

extern "C" fn int(bits: u32, low: u64, high: u64, flavor: Flavor) -> u64 {
    let mut state = state();
    state.weight += 1;
    let value = state.reader.int(bits, low, high, flavor);
    shared().trace.draw(Shape::Int(IntShape { bits, low, high, flavor }), value, &[]);
    value
}

extern "C" fn choice(count: usize) -> usize {
    let mut state = state();
    state.weight += 1;
    let index = state.reader.choice(count);
    shared().trace.draw(Shape::Choice { count }, index as u64, &[]);
    index
}

extern "C" fn len(min: usize, max: usize) -> usize {
    let mut state = state();
    state.weight += 1;
    let len = state.reader.len(min, max);
    state.size = state.size.max(if min < max { len } else { 0 });
    shared().trace.draw(Shape::Len { min, max }, len as u64, &[]);
    len
}

extern "C" fn item(begins: bool) {
    let _turn = state();
    shared().trace.item(begins);
}

extern "C" fn pattern(automaton: &'static Automaton) {
    state().pattern = Some(automaton);
}

extern "C" fn bytes_len(min: usize, max: usize) -> usize {
    let mut state = state();
    state.bounds = (min, max);
    let mut len = state.reader.bytes_len(min, max);
    if let Some(automaton) = state.pattern {
        len = Pattern::with(automaton, |pattern| pattern.fit_len(len, min, max));
    }
    state.size = state.size.max(if min < max { len } else { 0 });
    len
}

unsafe extern "C" fn fill(start: *mut u8, len: usize, text: bool) {
    // SAFETY: the guest took a slice apart.
    let bytes = unsafe { std::slice::from_raw_parts_mut(start, len) };
    let mut state = state();
    state.weight += len as u32;
    state.reader.fill(bytes, text);
    if let Some(automaton) = state.pattern.take() {
        Pattern::with(automaton, |pattern| pattern.mend(bytes));
    }
    let (min, max) = state.bounds;
    shared().trace.draw(Shape::Bytes { min, max, text }, 0, bytes);
}

extern "C" fn describing() -> bool {
    state().purpose == Purpose::Describe
}

fn take_note(tag: u8, label: &str, text: &str) {
    let _turn = state();
    shared().notes.push(note::LABEL, &[], label.as_bytes());
    shared().notes.push(tag, &[], text.as_bytes());
}

extern "C" fn input(name: Option<&Text>, literal: Text) {
    match name {
        Some(name) => take_note(note::INPUT, name.get(), literal.get()),
        None => take_note(note::ANY, "", literal.get()),
    }
}

extern "C" fn observed(label: Text, text: Text) {
    take_note(note::OBSERVED, label.get(), text.get());
}

extern "C" fn cover(holds: bool, label: Text) {
    let _turn = state();
    let notes = &shared().notes;
    let words = [holds.into()];
    let label = label.get().as_bytes();
    let same = |note: Record| note.tag == note::COVER && note.words == words && note.bytes == label;
    if !notes.records().any(same) {
        notes.push(note::COVER, &words, label);
    }
}
