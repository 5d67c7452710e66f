//! Printing, which goes nowhere and leaves no trace in the state.
//!
//! Every `fmt` impl of the user's runs, as it may panic. Those of std's numbers and text cannot, and
//! would fork on every digit and character, so they are skipped when they write to [`Nowhere`].

use super::{Call, Registry};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use std::fmt::{self, Arguments, Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal};
use std::fmt::{UpperExp, UpperHex};
use std::hint::black_box;
use std::io::{self, Stderr, StderrLock, Stdout, StdoutLock, Write as _};
use std::sync::LazyLock;

/// `Ok(())` as a [`fmt::Result`].
const OK: u64 = 0;

pub fn register(registry: &mut Registry) {
    macro_rules! values {
        ($styles:tt for $($type:ty),+) => { $(values!(@each $type $styles);)+ };
        (@each $type:ty [$($style:path),+]) => {$(
            registry.function(<$type as $style>::fmt as *const (), |call| {
                skip(call, 1, 0, Value::Known(size_of::<$type>() as u64))
            });
        )+};
    }
    values!([Display, LowerHex, UpperHex, Octal, Binary, LowerExp, UpperExp]
        for u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, u128, i128);
    values!([Display, Debug, LowerExp, UpperExp] for f32, f64);
    values!([Display, Debug] for char, std::net::Ipv4Addr, std::net::Ipv6Addr);
    values!([Display] for bool);
    values!([Debug] for std::time::Duration);
    for text in [<str as Display>::fmt, <str as Debug>::fmt] {
        registry.function(text as *const (), |call| skip(call, 2, 0, call.m.argument(1)));
    }
    registry.function(Formatter::pad as *const (), |call| skip(call, 0, 1, call.m.argument(2)));
    registry.at(LAYOUT.indented_write, |call| {
        let adapter = call.m.argument(0);
        let is_unseen = indents_nowhere(call, adapter, 0)?;
        finish_or_decline(call, is_unseen, 1, call.m.argument(2))
    });
    registry.function(<Nowhere as fmt::Write>::write_str as *const (), |call| {
        finish_or_decline(call, true, 1, call.m.argument(2))
    });

    for name in ["std::io::stdio::_print", "std::io::stdio::_eprint"] {
        registry.rust(name, |call| run_instead(call, print as *const ()));
    }
    macro_rules! streams {
        ($($stream:ty),+; $($lock:ty),+) => {
            $(registry.function(<$stream>::write_fmt as *const (), |call| {
                run_instead(call, write_fmt as *const ())
            });)+
            $(registry.function(<$lock>::write_all as *const (), |call| {
                run_instead(call, write_all as *const ())
            });)+
        };
    }
    streams!(Stdout, &Stdout, Stderr, &Stderr; Stdout, &Stdout, Stderr, &Stderr, StdoutLock, StderrLock);
}

fn run_instead(call: &mut Call, function: *const ()) -> Result<(), Stop> {
    call.m.jump(Addr(function as u64));
    Ok(())
}

/// Skips a function whose arguments with these indexes are a formatter and `len` bytes to show.
fn skip(call: &mut Call, formatter: usize, shown: usize, len: Value) -> Result<(), Stop> {
    let is_unseen = match call.m.argument(formatter) {
        Value::Known(formatter) => goes_nowhere(call, Addr(formatter + LAYOUT.output), 0)?,
        Value::Term(_) => false,
    };
    finish_or_decline(call, is_unseen, shown, len)
}

fn finish_or_decline(call: &mut Call, skips: bool, shown: usize, len: Value) -> Result<(), Stop> {
    if !skips {
        call.m.decline_intercept();
        return Ok(());
    }
    call.m.check_readable(call.m.argument(shown), len)?;
    call.finish(OK)
}

/// Whether the `&mut dyn fmt::Write` at `output` leads to [`Nowhere`].
fn goes_nowhere(call: &mut Call, output: Addr, depth: u32) -> Result<bool, Stop> {
    let Value::Known(table) = call.m.load(output.offset(8), Width::W64)? else { return Ok(false) };
    let write = call.m.load(Addr(table).offset(FIRST_METHOD), Width::W64)?;
    if write == Value::Known(LAYOUT.indented_write.0) {
        let adapter = call.m.load(output, Width::W64)?;
        return indents_nowhere(call, adapter, depth + 1);
    }
    Ok(write == Value::Known(<Nowhere as fmt::Write>::write_str as *const () as u64))
}

fn indents_nowhere(call: &mut Call, adapter: Value, depth: u32) -> Result<bool, Stop> {
    match adapter {
        Value::Known(adapter) if depth < 64 => {
            goes_nowhere(call, Addr(adapter + LAYOUT.indented_output), depth)
        }
        _ => Ok(false),
    }
}

/// A table of methods begins with the destructor, the size and the alignment.
const FIRST_METHOD: u64 = 24;

/// Private facts about std, found by trying it out. The guest runs this very build of it.
struct Layout {
    /// Where a formatter keeps its `&mut dyn fmt::Write`.
    output: u64,
    /// The `write_str` of the adapter that indents for `{:#?}`, and where that keeps its output.
    indented_write: Addr,
    indented_output: u64,
}

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| {
    use std::cell::Cell;

    /// The word at an address, read in a way that is defined for padding too.
    fn word(addr: u64) -> u64 {
        let word;
        // SAFETY: every address below lies within a live formatter, adapter or table of methods.
        unsafe { std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) addr, options(nostack)) };
        word
    }
    fn offset_of(wanted: u64, start: u64, words: usize) -> u64 {
        let offset = (0..8 * words as u64).step_by(8).find(|&at| word(start + at) == wanted);
        offset.expect("formatters and their adapters point to their output")
    }
    struct Probe<'a>(&'a dyn Fn(&mut Formatter) -> fmt::Result);
    impl Debug for Probe<'_> {
        fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
            self.0(formatter)
        }
    }

    let (mut sink, found) = (Nowhere(0), Cell::new((0, 0, 0)));
    let sink_address = &raw mut sink as u64;
    let outer = |formatter: &mut Formatter| {
        let output =
            offset_of(sink_address, &raw mut *formatter as u64, size_of::<Formatter>() / 8);
        let inner = |formatter: &mut Formatter| {
            let [adapter, table] = [0, 8].map(|at| word(&raw mut *formatter as u64 + output + at));
            let indented_output = offset_of(sink_address, adapter, word(table + 8) as usize / 8);
            found.set((output, word(table + FIRST_METHOD), indented_output));
            Ok(())
        };
        formatter.debug_list().entry(&Probe(&inner)).finish()
    };
    let _ = fmt::write(black_box(&mut sink), format_args!("{:#?}", Probe(&outer)));
    let (output, indented_write, indented_output) = found.get();
    Layout { output, indented_write: Addr(indented_write), indented_output }
});

// The rest runs inside the machine, in place of std's functions with the same signatures.

/// It has a size so that it has an address of its own.
struct Nowhere(u64);

impl fmt::Write for Nowhere {
    #[inline(never)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // The constant keeps the linker from folding this into a function that looks the same.
        black_box((self.0, text, 0x6e6f_7768_6572_6521_u64));
        Ok(())
    }

    /// The default would fork on the character's length.
    fn write_char(&mut self, _: char) -> fmt::Result {
        Ok(())
    }
}

fn print(arguments: Arguments) {
    if fmt::write(black_box(&mut Nowhere(0)), arguments).is_err() {
        panic!("a formatting trait returned an error while printing");
    }
}

fn write_fmt(_: &mut Stdout, arguments: Arguments) -> io::Result<()> {
    print(arguments);
    Ok(())
}

fn write_all(_: &mut Stdout, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the model of `write_str` only checks that the bytes may be read.
    let text = unsafe { std::str::from_utf8_unchecked(bytes) };
    let _ = black_box(&mut Nowhere(0) as &mut dyn fmt::Write).write_str(text);
    Ok(())
}
