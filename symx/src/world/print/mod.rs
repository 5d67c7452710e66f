//! Printing, which goes nowhere and leaves no trace in the state.
//!
//! Every `fmt` impl of the user's runs, as it may panic. Those of std's numbers and text cannot, and
//! would fork on every digit and character, so they are skipped when they write to [`Nowhere`].
//! In the [`message`] of an expected panic they are put off.

mod forwarding;
mod layout;
mod message;

pub use forwarding::Adapters;
pub use message::abridge;

use super::{Call, Registry};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use layout::{FIRST_METHOD, LAYOUT};
use std::fmt::{self, Arguments, Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal};
use std::fmt::{UpperExp, UpperHex};
use std::hint::black_box;
use std::io::{self, Stderr, StderrLock, Stdout, StdoutLock, Write as _};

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

    message::register(registry);

    for name in ["std::io::stdio::_print", "std::io::stdio::_eprint"] {
        registry.rust(name, |call| run_instead(call, print as *const ()));
    }
    macro_rules! streams {
        ($($stream:ty),+) => {
            $(registry.function(<$stream>::write_fmt as *const (), |call| {
                run_instead(call, write_fmt as *const ())
            });)+
        };
    }
    streams!(Stdout, &Stdout, Stderr, &Stderr);
    for function in stream_writers() {
        registry.at(function, |call| run_instead(call, write_all as *const ()));
    }
}

/// The `write_all` of each standard stream.
fn stream_writers() -> [Addr; 6] {
    macro_rules! writers {
        ($($stream:ty),+) => { [$(Addr(<$stream>::write_all as *const () as u64)),+] };
    }
    writers!(Stdout, &Stdout, Stderr, &Stderr, StdoutLock, StderrLock)
}

fn run_instead(call: &mut Call, function: *const ()) -> Result<(), Stop> {
    call.m.jump(Addr(function as u64));
    Ok(())
}

/// Skips a function whose arguments with these indexes are a formatter and `len` bytes to show.
fn skip(call: &mut Call, formatter: usize, shown: usize, len: Value) -> Result<(), Stop> {
    let Value::Known(start) = call.m.argument(formatter) else {
        return finish_or_decline(call, false, shown, len);
    };
    let output = Addr(start + LAYOUT.output);
    let write = write_str_of(call, output)?;
    if shown == 0 && write == Some(message::draft_writer()) {
        return message::show(call, formatter, len);
    }
    let is_unseen = goes_nowhere(call, output, 0)?;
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
    let Some(write) = write_str_of(call, output)? else { return Ok(false) };
    let writer = call.m.load(output, Width::W64)?;
    if write == LAYOUT.indented_write {
        return indents_nowhere(call, writer, depth + 1);
    }
    Ok(write.0 == <Nowhere as fmt::Write>::write_str as *const () as u64
        || forwarding::only_prints(call, write, writer))
}

/// The `write_str` of the `&mut dyn fmt::Write` at `output`.
fn write_str_of(call: &mut Call, output: Addr) -> Result<Option<Addr>, Stop> {
    let Value::Known(table) = call.m.load(output.offset(8), Width::W64)? else { return Ok(None) };
    Ok(match call.m.load(Addr(table).offset(FIRST_METHOD), Width::W64)? {
        Value::Known(write) => Some(Addr(write)),
        Value::Term(_) => None,
    })
}

fn indents_nowhere(call: &mut Call, adapter: Value, depth: u32) -> Result<bool, Stop> {
    match adapter {
        Value::Known(adapter) if depth < 64 => {
            goes_nowhere(call, Addr(adapter + LAYOUT.indented_output), depth)
        }
        _ => Ok(false),
    }
}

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
