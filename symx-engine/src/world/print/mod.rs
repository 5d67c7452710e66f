//! Printing, which goes nowhere and leaves no trace in the state.
//!
//! Every `fmt` impl of the user's runs, as it may panic. Those of std's numbers and text would fork
//! on every digit and character, so they are skipped when they write to [`Nowhere`]. In the
//! [`message`] of an expected panic they are put off. They cannot panic, but see [`skip_exponent`].
//!
//! A stream's real lock is held for as long as std would hold it. Its buffer is borrowed only while
//! std's own code runs, so printing from within a `fmt` is no error.

mod forwarding;
mod layout;
mod message;
#[cfg(test)]
mod tests;

pub use forwarding::Adapters;
pub use message::abridge;

use super::{Call, Registry};
use crate::expr::{BinOp, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Stop, Value};
use layout::{FIRST_METHOD, LAYOUT, PRECISION};
use std::fmt::{self, Arguments, Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal};
use std::fmt::{UpperExp, UpperHex};
use std::hint::black_box;
use std::io::{self, Stderr, StderrLock, Stdout, StdoutLock, Write as _};

/// `Ok(())` as a [`fmt::Result`].
const OK: u64 = 0;

/// The streams whose locks a write takes and gives back.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Locks(u8);

impl Locks {
    const NONE: Self = Self(0);
    const STDOUT: Self = Self(1);
    const STDERR: Self = Self(2);
}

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
    values!([Display, Debug] for f32, f64);
    for exponent in [<f32 as LowerExp>::fmt, <f32 as UpperExp>::fmt] {
        registry.function(exponent as *const (), |call| skip_exponent(call, size_of::<f32>()));
    }
    for exponent in [<f64 as LowerExp>::fmt, <f64 as UpperExp>::fmt] {
        registry.function(exponent as *const (), |call| skip_exponent(call, size_of::<f64>()));
    }
    values!([Display, Debug] for char, std::net::Ipv4Addr, std::net::Ipv6Addr);
    values!([Display] for bool);
    values!([Debug] for std::time::Duration);
    for text in [<str as Display>::fmt, <str as Debug>::fmt] {
        registry.function(text as *const (), |call| skip(call, 2, 0, call.m.argument(1)));
    }
    registry.function(Formatter::pad as *const (), |call| skip(call, 0, 1, call.m.argument(2)));
    registry.at(LAYOUT.indented_write, |call| {
        let adapter = call.m.argument(0);
        // It writes nothing for empty text, so whether it takes a lock depends on the length.
        let may_be_empty = call.m.range(call.m.argument(2)).0 == 0;
        let locks = indents_nowhere(call, adapter, 0)?;
        let locks = locks.filter(|&locks| locks == Locks::NONE || !may_be_empty);
        finish_or_decline(call, locks, 1, call.m.argument(2))
    });
    registry.function(<Nowhere as fmt::Write>::write_str as *const (), |call| {
        finish_or_decline(call, Some(Locks::NONE), 1, call.m.argument(2))
    });

    message::register(registry);

    const OUT: u8 = Locks::STDOUT.0;
    const ERR: u8 = Locks::STDERR.0;
    registry.rust("std::io::stdio::_print", |call| run_instead(call, print::<OUT> as *const ()));
    registry.rust("std::io::stdio::_eprint", |call| run_instead(call, print::<ERR> as *const ()));
    macro_rules! streams {
        ($($stream:ty: $locks:ident),+) => {
            $(registry.function(<$stream>::write_fmt as *const (), |call| {
                run_instead(call, write_fmt::<$locks> as *const ())
            });)+
        };
    }
    streams!(Stdout: OUT, &Stdout: OUT, Stderr: ERR, &Stderr: ERR);
    for (function, locks) in stream_writers() {
        registry.at(
            function,
            match locks {
                Locks::STDOUT => |call| skip_write(call, Locks::STDOUT),
                Locks::STDERR => |call| skip_write(call, Locks::STDERR),
                _ => |call| skip_write(call, Locks::NONE),
            },
        );
    }
}

/// The `write_all` of each standard stream.
fn stream_writers() -> [(Addr, Locks); 6] {
    macro_rules! writers {
        ($($stream:ty: $locks:ident),+) => {
            [$((Addr(<$stream>::write_all as *const () as u64), Locks::$locks)),+]
        };
    }
    writers!(
        Stdout: STDOUT, &Stdout: STDOUT, StdoutLock: NONE,
        Stderr: STDERR, &Stderr: STDERR, StderrLock: NONE
    )
}

fn skip_write(call: &mut Call, locks: Locks) -> Result<(), Stop> {
    call.m.check_readable(call.m.argument(1), call.m.argument(2))?;
    call.m.set(Slot::RDI, Value::Known(locks.0.into()));
    run_instead(call, write_all as *const ())
}

fn run_instead(call: &mut Call, function: *const ()) -> Result<(), Stop> {
    call.m.jump(Addr(function as u64));
    Ok(())
}

/// std counts a float's digits in 16 bits, and there is one before the point. So at the greatest
/// precision it panics, and the real code runs.
fn skip_exponent(call: &mut Call, len: usize) -> Result<(), Stop> {
    let formatter = call.pointer(1)?;
    let precision = call.m.load(formatter.offset(*PRECISION), Width::W16)?;
    let precision = precision.term(&mut call.m.terms, Width::W16);
    let is_greatest = call.m.terms.bin_const(BinOp::Eq, precision, u16::MAX.into());
    if call.m.decide(is_greatest)? {
        call.m.decline_intercept();
        return Ok(());
    }
    skip(call, 1, 0, Value::Known(len as u64))
}

/// Skips a function whose arguments with these indexes are a formatter and `len` bytes to show.
fn skip(call: &mut Call, formatter: usize, shown: usize, len: Value) -> Result<(), Stop> {
    let Value::Known(start) = call.m.argument(formatter) else {
        return finish_or_decline(call, None, shown, len);
    };
    let output = Addr(start + LAYOUT.output);
    let write = write_str_of(call, output)?;
    if shown == 0 && write == Some(message::draft_writer()) {
        return message::show(call, formatter, len);
    }
    let locks = goes_nowhere(call, output, 0)?;
    finish_or_decline(call, locks, shown, len)
}

/// With no `locks`, something may see the text, and the function runs.
fn finish_or_decline(
    call: &mut Call,
    locks: Option<Locks>,
    shown: usize,
    len: Value,
) -> Result<(), Stop> {
    let Some(locks) = locks else {
        call.m.decline_intercept();
        return Ok(());
    };
    call.m.check_readable(call.m.argument(shown), len)?;
    if locks == Locks::NONE {
        return call.finish(OK);
    }
    call.m.set(Slot::RDI, Value::Known(locks.0.into()));
    run_instead(call, pass_locks as *const ())
}

/// The locks on the way, if the `&mut dyn fmt::Write` at `output` leads to [`Nowhere`].
fn goes_nowhere(call: &mut Call, output: Addr, depth: u32) -> Result<Option<Locks>, Stop> {
    let Some(write) = write_str_of(call, output)? else { return Ok(None) };
    let writer = call.m.load(output, Width::W64)?;
    if write == LAYOUT.indented_write {
        indents_nowhere(call, writer, depth + 1)
    } else if write.0 == <Nowhere as fmt::Write>::write_str as *const () as u64 {
        Ok(Some(Locks::NONE))
    } else {
        Ok(forwarding::only_prints(call, write, writer))
    }
}

/// The `write_str` of the `&mut dyn fmt::Write` at `output`.
fn write_str_of(call: &mut Call, output: Addr) -> Result<Option<Addr>, Stop> {
    let Value::Known(table) = call.m.load(output.offset(8), Width::W64)? else { return Ok(None) };
    Ok(match call.m.load(Addr(table).offset(FIRST_METHOD), Width::W64)? {
        Value::Known(write) => Some(Addr(write)),
        Value::Term(_) => None,
    })
}

fn indents_nowhere(call: &mut Call, adapter: Value, depth: u32) -> Result<Option<Locks>, Stop> {
    match adapter {
        Value::Known(adapter) if depth < 64 => {
            goes_nowhere(call, Addr(adapter + LAYOUT.indented_output), depth)
        }
        _ => Ok(None),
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

fn print<const LOCKS: u8>(arguments: Arguments) {
    let _out = (LOCKS == Locks::STDOUT.0).then(|| io::stdout().lock());
    let _err = (LOCKS == Locks::STDERR.0).then(|| io::stderr().lock());
    if fmt::write(black_box(&mut Nowhere(0)), arguments).is_err() {
        panic_as_std_does();
    }
}

/// It panics when a `fmt` fails although the stream has not.
#[cold]
fn panic_as_std_does() {
    struct Failing;
    impl Display for Failing {
        fn fmt(&self, _: &mut Formatter) -> fmt::Result {
            Err(fmt::Error)
        }
    }
    let _ = write!(Vec::new(), "{Failing}");
}

fn write_fmt<const LOCKS: u8>(_: &mut Stdout, arguments: Arguments) -> io::Result<()> {
    print::<LOCKS>(arguments);
    Ok(())
}

fn write_all(locks: u8) -> io::Result<()> {
    pass_locks(locks);
    Ok(())
}

extern "C-unwind" fn pass_locks(locks: u8) -> u64 {
    if locks & Locks::STDOUT.0 != 0 {
        drop(io::stdout().lock());
    }
    if locks & Locks::STDERR.0 != 0 {
        drop(io::stderr().lock());
    }
    OK
}
