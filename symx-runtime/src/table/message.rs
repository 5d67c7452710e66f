//! Stand-ins that format the message of a failure inside the machine.
//!
//! A message that only `#[should_panic]` will read goes to a [`Draft`], which has a gap for each
//! symbolic value of std's. The gaps are filled in only if the expected text is not between two.

use crate::hooks::{self, Fault};
use core::panic::{PanicInfo, PanicMessage};
use std::fmt::{self, Display, Formatter, Write};
use std::hint::black_box;
use std::mem::{transmute, transmute_copy};
use std::panic::{PanicHookInfo, set_hook, take_hook};
use symx_abi::{Address, FMT_OK, PANIC, Panicking};

pub const PANICKING: Panicking = Panicking {
    describe_panic: Address(describe_panic as *const ()),
    describe_fault: Address(describe_fault as *const ()),
    report: Address(report as *const ()),
    panic_abridged: Address(panic_abridged as *const ()),
    begin_unwind: Address(begin_unwind as *const ()),
    draft: Address(<Draft as Write>::write_str as *const ()),
    leave_gap: Address(leave_gap as *const ()),
};

extern "C-unwind" fn describe_panic(info: &PanicInfo) {
    let message = info.message().to_string();
    black_box(report as extern "C" fn(_, _, _))(PANIC, message.as_ptr(), message.len());
}

extern "C-unwind" fn describe_fault(fault: Fault, message: &&dyn Fn() -> String) {
    let message = message();
    black_box(report as extern "C" fn(_, _, _))(fault as u64, message.as_ptr(), message.len());
}

/// Its model ends the run with this message.
#[inline(never)]
extern "C" fn report(code: u64, text: *const u8, len: usize) {
    black_box((code, text, len, "report"));
}

/// Its model enters the panic handler, past the handler's own model.
#[inline(never)]
extern "C-unwind" fn begin_unwind(info: &PanicInfo, handler: usize) {
    black_box((info, handler, "begin_unwind"));
}

extern "C-unwind" fn panic_abridged(info: &PanicInfo, handler: usize) {
    let begin = black_box(begin_unwind as extern "C-unwind" fn(&PanicInfo, usize));
    let (message, expected) = (info.message(), crate::job::expected_panic());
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
    // `div_ceil` would branch on a symbolic length.
    let mut value = vec![0u128; len / size_of::<u128>() + 1];
    // SAFETY: these are the arguments of a `fmt` whose value is plain bytes and whose output is a draft.
    unsafe {
        start.copy_to_nonoverlapping(value.as_mut_ptr().cast(), len);
        let draft = &mut **formatter.byte_add(output).cast::<*mut Draft>();
        let (before, formatter) = (std::mem::take(&mut draft.rest), formatter.read());
        draft.gaps.push(Gap { before, value, len, function, is_text, formatter, output });
    }
    FMT_OK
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
