//! The guest's half of a native run: passes hooks and panics on to the engine's driver.

use super::whole_test;
use crate::hooks::{self, Automaton, Fault, Flavor, Stub};
use crate::job::panic_text;
use std::any::Any;
use std::io::Write;
use std::panic::PanicHookInfo;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use symx_abi::{Driver, Native, Panic, Place, TestFunction, Text, repeats_a_panic};

pub const NATIVE: Native = Native { install, call_test, flush_stdout, is_panicking };

/// std's words for a panic that only follows from an earlier one, which is the one to report.
const CONSEQUENCES: [&str; 2] =
    ["panic in a function that cannot unwind", "panic in a destructor during cleanup"];

static ENGINE: OnceLock<Engine> = OnceLock::new();

/// The message of this run's latest panic, other than one that only repeats another.
static CAUSE: Mutex<Option<String>> = Mutex::new(None);

fn cause() -> MutexGuard<'static, Option<String>> {
    CAUSE.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Engine(&'static Driver);

extern "C" fn install(driver: &'static Driver) {
    hooks::install(ENGINE.get_or_init(|| Engine(driver)));
    std::panic::set_hook(Box::new(|info| crate::stub::paused(|| on_panic(driver, info))));
}

/// The engine cuts a backtrace off at this function's name.
#[inline(never)]
extern "C" fn call_test(test: TestFunction, ends_thread: bool) {
    let Some(Engine(driver)) = ENGINE.get() else { return };
    *cause() = None;
    match std::panic::catch_unwind(|| if ends_thread { whole_test(test) } else { test() }) {
        Ok(()) => (driver.returned)(),
        Err(payload) => {
            let message = message_of(&*payload);
            let cause = cause().take().filter(|_| repeats_a_panic(message));
            (driver.unwound)(Text::new(cause.as_deref().unwrap_or(message)));
            // Dropping a type of the test's own would run more of its code.
            if panic_text(&*payload).is_none() {
                std::mem::forget(payload);
            }
        }
    }
}

extern "C" fn flush_stdout() {
    let _ = std::io::stdout().flush();
}

extern "C" fn is_panicking() -> bool {
    std::thread::panicking()
}

fn message_of(payload: &dyn Any) -> &str {
    panic_text(payload).unwrap_or("Box<dyn Any>")
}

fn on_panic(driver: &Driver, info: &PanicHookInfo) {
    let message = message_of(info.payload());
    let Some(at) = info.location() else { return };
    if CONSEQUENCES.contains(&message) || repeats_a_panic(message) && cause().is_some() {
        return;
    }
    *cause() = Some(message.to_owned());
    let place = Place { file: Text::new(at.file()), line: at.line(), column: at.column() };
    let script = crate::interpreter::take_blamed();
    let blamed =
        script.as_ref().map(|(file, line)| Place { file: Text::new(file), line: *line, column: 1 });
    (driver.panicking)(&Panic { message: Text::new(message), place, blamed: blamed.as_ref() });
}

/// Leaves a run whose ending the engine has recorded, so it does not matter who catches this.
fn unwind() -> ! {
    std::panic::resume_unwind(Box::new(()))
}

impl hooks::Driver for Engine {
    fn int(&self, bits: u32, low: u64, high: u64, flavor: Flavor) -> u64 {
        (self.0.int)(bits, low, high, flavor)
    }

    fn choice(&self, count: usize) -> usize {
        if count == 0 {
            self.reject();
        }
        (self.0.choice)(count)
    }

    fn len(&self, min: usize, max: usize) -> usize {
        if min > max {
            self.reject();
        }
        (self.0.len)(min, max)
    }

    fn item(&self, begins: bool) {
        (self.0.item)(begins);
    }

    fn pattern(&self, automaton: &'static Automaton) {
        (self.0.pattern)(automaton);
    }

    fn bytes_len(&self, min: usize, max: usize, _text: bool) -> usize {
        if min > max {
            self.reject();
        }
        (self.0.bytes_len)(min, max)
    }

    fn fill(&self, bytes: &mut [u8], text: bool) {
        // SAFETY: these are the parts of a slice that is ours to write.
        unsafe { (self.0.fill)(bytes.as_mut_ptr(), bytes.len(), text) };
    }

    fn reject(&self) -> ! {
        (self.0.reject)();
        unwind()
    }

    fn unsupported(&self, _what: &str) -> ! {
        (self.0.unsupported)();
        unwind()
    }

    fn stub(&self, stub: &Stub) -> Result<(), String> {
        // SAFETY: whoever made the stub vouches that its two functions have one type.
        crate::stub::outcome(unsafe { (self.0.stub)(stub) })
    }

    fn fail(&self, fault: Fault, message: &str) -> ! {
        (self.0.fail)(fault, Text::new(message));
        unwind()
    }

    fn describing(&self) -> bool {
        (self.0.describing)()
    }

    fn input(&self, name: Option<&str>, literal: &str) {
        (self.0.input)(name.map(Text::new).as_ref(), Text::new(literal));
    }

    fn observed(&self, label: &str, text: &str) {
        (self.0.observed)(Text::new(label), Text::new(text));
    }

    fn cover(&self, holds: bool, label: &str) {
        (self.0.cover)(holds, Text::new(label));
    }
}
