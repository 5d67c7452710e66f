//! The message of a panic that only `#[should_panic]` will read.
//!
//! The message is written once, to a [`Draft`] that has a gap for each symbolic value of std's.
//! If the expected text lies between two gaps, it is in the message whatever they hold, and they are
//! never formatted. Otherwise they are filled in, which gives the exact message.

use super::layout::LAYOUT;
use crate::ir::{Addr, Slot};
use crate::machine::{Stop, Value};
use crate::world::{Call, Registry};
use core::panic::{PanicInfo, PanicMessage};
use std::fmt::{self, Display, Formatter, Write};
use std::hint::black_box;
use std::mem::{transmute, transmute_copy};
use std::panic::{PanicHookInfo, set_hook, take_hook};
use symx_runtime::hooks;

pub fn register(registry: &mut Registry) {
    registry.function(begin_unwind as *const (), |call| {
        let handler = call.pointer(1)?;
        call.m.jump(handler);
        call.m.decline_intercept();
        Ok(())
    });
}

/// Takes over from the panic handler that has just been entered. One frame only may catch the panic.
pub fn abridge(call: &mut Call) {
    call.m.set(Slot::RSI, Value::Known(call.m.state.pc.0));
    call.m.jump(Addr(panic_abridged as *const () as u64));
}

pub fn draft_writer() -> Addr {
    Addr(<Draft as Write>::write_str as *const () as u64)
}

/// Takes over from a `fmt` of std's that is to write `len` bytes of value to a draft.
pub fn show(call: &mut Call, formatter: usize, len: Value) -> Result<(), Stop> {
    if let (Value::Known(start), Value::Known(len)) = (call.m.argument(0), len)
        && call.m.read_known(Addr(start), len)?.is_some()
    {
        call.m.decline_intercept();
        return Ok(());
    }
    let arguments = [
        (Slot::RSI, len),
        (Slot::RDX, call.m.argument(formatter)),
        (Slot::RCX, Value::Known(call.m.state.pc.0)),
        (Slot::R8, Value::Known((formatter == 2).into())),
        (Slot::R9, Value::Known(LAYOUT.output)),
    ];
    arguments.into_iter().for_each(|(slot, value)| call.m.set(slot, value));
    call.m.jump(Addr(leave_gap as *const () as u64));
    Ok(())
}

// The rest only ever runs inside the machine.

/// Its model enters the panic handler, past the handler's own model.
#[inline(never)]
extern "C-unwind" fn begin_unwind(info: &PanicInfo, handler: usize) {
    black_box((info, handler, "begin_unwind"));
}

extern "C-unwind" fn panic_abridged(info: &PanicInfo, handler: usize) {
    let begin = black_box(begin_unwind as extern "C-unwind" fn(&PanicInfo, usize));
    let (message, expected) = (info.message(), symx_runtime::expected_panic());
    let Some(expected) = expected.filter(|_| message.as_str().is_none() && has_default_hook())
    else {
        return begin(info, handler);
    };
    let abridged = Abridged { message: &message, expected };
    let arguments = format_args!("{abridged}");
    // SAFETY: both types only borrow. A `PanicMessage` is the one pointer of a `PanicInfo` that leads to
    // its arguments, and the rest is kept, as it says where the panic is and whether it may unwind.
    let info = unsafe {
        let mut copy = std::ptr::read(info);
        let (words, old): (*mut usize, usize) = ((&raw mut copy).cast(), transmute_copy(&message));
        if let Some(at) = (0..size_of::<PanicInfo>() / 8).find(|&at| *words.add(at) == old) {
            *words.add(at) = &raw const arguments as usize;
        }
        copy
    };
    begin(&info, handler);
}

/// A hook of the test's own would see the message.
fn has_default_hook() -> bool {
    type Hook = dyn Fn(&PanicHookInfo) + Send + Sync;
    if std::thread::panicking() {
        return false;
    }
    let take = black_box::<fn() -> Box<Hook>>(take_hook);
    let [hook, default] = [take(), take()];
    // The default is a function that has no size, so its box is only a table of methods.
    let is_default = std::ptr::eq(&*hook, &*default);
    if !is_default {
        set_hook(hook);
    }
    is_default
}

struct Abridged<'a> {
    message: &'a PanicMessage<'a>,
    expected: &'a str,
}

impl Display for Abridged<'_> {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let mut draft = Draft::default();
        let result = write!(black_box(&mut draft), "{}", self.message);
        let (part, len) = (self.expected.as_ptr(), self.expected.len());
        // SAFETY: each pointer and length are the parts of a string.
        let has_it =
            |text: &String| unsafe { hooks::contains(text.as_ptr(), text.len(), part, len) };
        if draft.gaps.iter().map(|gap| &gap.before).chain([&draft.rest]).any(|it| has_it(it) != 0) {
            return formatter.write_str(self.expected);
        }
        draft.gaps.into_iter().try_for_each(|gap| gap.fill(formatter))?;
        formatter.write_str(&draft.rest).and(result)
    }
}

#[derive(Default)]
struct Draft {
    gaps: Vec<Gap>,
    rest: String,
}

impl Write for Draft {
    #[inline(never)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // The constant keeps the linker from folding this into a function that looks the same.
        black_box("draft");
        self.rest.push_str(text);
        Ok(())
    }
}

/// A call of a `fmt` that has been put off.
struct Gap {
    before: String,
    /// A copy of the value's `len` bytes, aligned for any number.
    value: Vec<u128>,
    len: usize,
    function: usize,
    is_text: bool,
    /// A copy, for its width and other options, and where it keeps its output.
    formatter: Formatter<'static>,
    output: usize,
}

extern "C-unwind" fn leave_gap(
    start: *const u8,
    len: usize,
    formatter: *const Formatter<'static>,
    function: usize,
    is_text: bool,
    output: usize,
) -> u64 {
    let mut value = vec![0u128; len.div_ceil(16)];
    // SAFETY: these are the arguments of a `fmt` whose value is plain bytes and whose output is a draft.
    unsafe {
        start.copy_to_nonoverlapping(value.as_mut_ptr().cast(), len);
        let draft = &mut **formatter.byte_add(output).cast::<*mut Draft>();
        let (before, formatter) = (std::mem::take(&mut draft.rest), formatter.read());
        draft.gaps.push(Gap { before, value, len, function, is_text, formatter, output });
    }
    super::OK
}

impl Gap {
    fn fill(mut self, to: &mut dyn Write) -> fmt::Result {
        type Plain = fn(*const u128, &mut Formatter) -> fmt::Result;
        type Text = fn(*const u128, usize, &mut Formatter) -> fmt::Result;
        to.write_str(&self.before)?;
        let (value, formatter) = (self.value.as_ptr(), &mut self.formatter);
        // SAFETY: the function gets copies of the arguments that it had, with another output.
        unsafe {
            (&raw mut *formatter).byte_add(self.output).cast::<&mut dyn Write>().write(to);
            if self.is_text {
                transmute::<usize, Text>(self.function)(value, self.len, formatter)
            } else {
                transmute::<usize, Plain>(self.function)(value, formatter)
            }
        }
    }
}
