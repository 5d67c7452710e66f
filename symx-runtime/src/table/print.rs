//! std's functions that format and print, and stand-ins for them that print to [`Nowhere`].

use super::probe;
use std::fmt::{self, Arguments, Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal};
use std::fmt::{UpperExp, UpperHex};
use std::hint::black_box;
use std::io::{self, Stderr, StderrLock, Stdout, StdoutLock, Write as _};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;
use symx_abi::{Address, FMT_OK, Formatting, Locks, Printing, Slice, StreamWriter, ValueFormatter};

macro_rules! formatters {
    ($($type:ty: $($style:ident)+),+) => {
        [$($(ValueFormatter {
            function: Address(<$type as $style>::fmt as *const ()),
            size: size_of::<$type>(),
        }),+),+]
    };
}

macro_rules! with_integers {
    ($($integer:ty),+; $($others:tt)+) => {
        formatters!(
            $($integer: Display LowerHex UpperHex Octal Binary LowerExp UpperExp,)+ $($others)+
        )
    };
}

pub const FORMATTING: Formatting = Formatting {
    values: Slice::new(&with_integers!(
        u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, u128, i128;
        f32: Display Debug, f64: Display Debug, char: Display Debug, bool: Display,
        Ipv4Addr: Display Debug, Ipv6Addr: Display Debug, Duration: Debug
    )),
    exponents: formatters!(f32: LowerExp UpperExp, f64: LowerExp UpperExp),
    texts: [Address(<str as Display>::fmt as *const ()), Address(<str as Debug>::fmt as *const ())],
    pad: Address(Formatter::pad as *const ()),
    probe_layout: probe::layout,
    probe_precision: probe::precision,
};

macro_rules! writers {
    ($method:ident for $($stream:ty: $locks:ident),+) => {
        [$(StreamWriter {
            function: Address(<$stream>::$method as *const ()),
            locks: Locks::$locks,
        }),+]
    };
}

pub const PRINTING: Printing = Printing {
    std_write_fmt: writers!(write_fmt for
        Stdout: STDOUT, &Stdout: STDOUT, Stderr: STDERR, &Stderr: STDERR),
    std_write_all: writers!(write_all for
        Stdout: STDOUT, &Stdout: STDOUT, StdoutLock: NONE,
        Stderr: STDERR, &Stderr: STDERR, StderrLock: NONE),
    std_write: writers!(write for Stdout: STDOUT, &Stdout: STDOUT, StdoutLock: NONE),
    nowhere: Address(<Nowhere as fmt::Write>::write_str as *const ()),
    print: Address(print as *const ()),
    eprint: Address(eprint as *const ()),
    write_fmt_stdout: Address(write_fmt_stdout as *const ()),
    write_fmt_stderr: Address(write_fmt_stderr as *const ()),
    write_all: Address(write_all as *const ()),
    write: Address(write as *const ()),
    pass_locks: Address(pass_locks as *const ()),
};

/// It has a size so that it has an address of its own.
pub struct Nowhere(pub u64);

impl fmt::Write for Nowhere {
    #[inline(never)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        black_box((self.0, text, "nowhere"));
        Ok(())
    }

    /// The default would fork on the character's length.
    fn write_char(&mut self, _: char) -> fmt::Result {
        Ok(())
    }
}

fn print(arguments: Arguments) {
    let _lock = io::stdout().lock();
    discard(arguments);
}

fn eprint(arguments: Arguments) {
    let _lock = io::stderr().lock();
    discard(arguments);
}

fn discard(arguments: Arguments) {
    if let Err(fmt::Error) = fmt::write(black_box(&mut Nowhere(0)), arguments) {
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

fn write_fmt_stdout(_: &mut Stdout, arguments: Arguments) -> io::Result<()> {
    print(arguments);
    Ok(())
}

fn write_fmt_stderr(_: &mut Stderr, arguments: Arguments) -> io::Result<()> {
    eprint(arguments);
    Ok(())
}

fn write_all(locks: Locks) -> io::Result<()> {
    pass_locks(locks);
    Ok(())
}

fn write(locks: Locks, len: usize) -> io::Result<usize> {
    pass_locks(locks);
    Ok(len)
}

extern "C-unwind" fn pass_locks(locks: Locks) -> u64 {
    if locks.0 & Locks::STDOUT.0 != 0 {
        let _lock = io::stdout().lock();
    }
    if locks.0 & Locks::STDERR.0 != 0 {
        let _lock = io::stderr().lock();
    }
    FMT_OK
}
