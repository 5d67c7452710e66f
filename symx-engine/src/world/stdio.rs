//! C's printing to standard output and error, which like Rust's goes nowhere and fixes no value.

use super::{Call, Registry, strings};
use crate::abi;
use crate::expr::{BinOp, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Need, Stop, Value};

/// How many integer and float arguments are passed in registers.
const REGISTERS: [usize; 2] = [abi::ARGUMENTS.len(), abi::VECTOR_ARGUMENTS];
/// Wider fields could overflow the count, which makes `printf` fail.
const WIDEST: u64 = 1 << 20;

// Offsets in glibc's `FILE`, which are part of its ABI, and in the lock that it points to.
const BUFFER: u64 = 56;
const DESCRIPTOR: u64 = 112;
const LOCK: u64 = 136;
const ORIENTATION: u64 = 192;
const OWNER: u64 = 8;
const FILE_SIZE: u64 = 216;
/// The flag for a buffer that glibc did not allocate.
const USER_BUFFER: u64 = 1;

pub fn register(registry: &mut Registry) {
    registry.library(&["printf"], |call| on_stdout(call, |call| printf(call, 0)));
    registry.library(&["__printf_chk"], |call| on_stdout(call, |call| printf(call, 1)));
    registry.library(&["fprintf"], |call| if_standard(call, 0, |call| printf(call, 1)));
    registry.library(&["__fprintf_chk"], |call| if_standard(call, 0, |call| printf(call, 2)));
    registry.library(&["puts"], |call| {
        on_stdout(call, |call| {
            let len = text(call, call.m.argument(0), u64::MAX)?;
            call.finish(len + 1)
        })
    });
    registry.library(&["fputs"], |call| {
        if_standard(call, 1, |call| {
            text(call, call.m.argument(0), u64::MAX).and_then(|_| call.finish(1))
        })
    });
    registry.library(&["wprintf", "vwprintf", "__wprintf_chk", "putwchar"], after_narrow);
    registry.library(&["fwprintf", "vfwprintf", "__fwprintf_chk", "fwide"], |call| wide(call, 0));
    registry.library(&["putwc", "fputwc", "fputws"], |call| wide(call, 1));
    registry.library(&["putchar"], |call| on_stdout(call, put_byte));
    registry.library(&["putc", "fputc"], |call| if_standard(call, 1, put_byte));
    registry.library(&["fwrite"], |call| {
        if_standard(call, 3, |call| {
            let (size, count) = (call.number(1)?, call.m.argument(2));
            let len =
                if size == 1 { count } else { Value::Known(size.wrapping_mul(call.number(2)?)) };
            call.m.check_readable(call.m.argument(0), len)?;
            call.m.finish_call(if size == 0 { Value::Known(0) } else { count })
        })
    });
}

/// Runs the model if argument `stream` is standard output or error, and otherwise the real code.
fn if_standard(call: &mut Call, stream: usize, model: super::Model) -> Result<(), Stop> {
    let stream = call.pointer(stream)?;
    if takes_anything(call, stream)? { model(call) } else { call.decline() }
}

/// The same for the stream in the variable `stdout`.
fn on_stdout(call: &mut Call, model: super::Model) -> Result<(), Stop> {
    let Some(variable) = call.m.image.library_symbol("stdout") else { return call.decline() };
    let stream = Addr(field(call, variable, Width::W64)?);
    if takes_anything(call, stream)? { model(call) } else { call.decline() }
}

/// Runs a function for wide characters, whose stream is the argument `stream`.
fn wide(call: &mut Call, stream: usize) -> Result<(), Stop> {
    let stream = call.pointer(stream)?;
    if is_standard(call, stream) { after_narrow(call) } else { call.decline() }
}

/// The models leave no trace, where glibc would have made the stream refuse wide characters.
fn after_narrow(call: &mut Call) -> Result<(), Stop> {
    if call.world.has_printed_in_c {
        return Err(Stop::unsupported("both wide and narrow printing on the standard streams"));
    }
    call.decline()
}

fn is_standard(call: &Call, stream: Addr) -> bool {
    let standard = ["_IO_2_1_stdout_", "_IO_2_1_stderr_"];
    standard.iter().any(|name| call.m.image.library_symbol(name) == Some(stream))
}

fn field(call: &mut Call, addr: Addr, width: Width) -> Result<u64, Stop> {
    let value = call.m.load(addr, width)?;
    call.m.concrete(value, Need::Exact)
}

/// Whether the stream is standard output or error, open, not wide, not locked by another thread, and
/// without a buffer of the program's.
fn takes_anything(call: &mut Call, stream: Addr) -> Result<bool, Stop> {
    if !is_standard(call, stream) {
        return Ok(false);
    }
    // An unbuffered stream has the flag too, and one byte within itself.
    let buffer = field(call, stream.offset(BUFFER), Width::W64)?;
    let is_lent = field(call, stream, Width::W32)? & USER_BUFFER != 0
        && buffer != 0
        && buffer.wrapping_sub(stream.0) >= FILE_SIZE;
    let lock = Addr(field(call, stream.offset(LOCK), Width::W64)?);
    let thread = call.m.example(call.m.get(Slot::FS_BASE));
    let takes = !is_lent
        && matches!(field(call, stream.offset(DESCRIPTOR), Width::W32)?, 1 | 2)
        && field(call, stream.offset(ORIENTATION), Width::W32)? as i32 <= 0
        && [0, thread].contains(&field(call, lock.offset(OWNER), Width::W64)?);
    call.world.has_printed_in_c |= takes;
    Ok(takes)
}

/// Whether a C `int` is within [`WIDEST`] of zero.
fn is_modest(call: &mut Call, int: Value) -> Result<bool, Stop> {
    let terms = &mut call.m.terms;
    let int = int.term(terms, Width::W32);
    let shifted = terms.bin_const(BinOp::Add, int, WIDEST);
    let is_modest = terms.bin_const(BinOp::Ule, shifted, 2 * WIDEST);
    call.m.decide(is_modest)
}

fn put_byte(call: &mut Call) -> Result<(), Stop> {
    let byte = call.m.argument(0).bits(&mut call.m.terms, 0, Width::W8);
    call.m.finish_call(byte)
}

/// Reads a string, to check it, and gives its length.
fn text(call: &mut Call, start: Value, limit: u64) -> Result<u64, Stop> {
    let start = call.m.concrete(start, Need::Exact)?;
    strings::length(call, Addr(start), limit)
}

/// The variable arguments of a call, in order.
struct Arguments {
    /// How many integers and floats have been taken from registers.
    taken: [usize; 2],
    on_stack: Addr,
}

impl Arguments {
    fn next(&mut self, call: &mut Call, is_float: bool) -> Result<Value, Stop> {
        let class = usize::from(is_float);
        if self.taken[class] == REGISTERS[class] {
            self.on_stack = self.on_stack.offset(8);
            return call.m.load(self.on_stack, Width::W64);
        }
        self.taken[class] += 1;
        Ok(if is_float { Value::Known(0) } else { call.m.argument(self.taken[class] - 1) })
    }
}

/// Checks the strings among the arguments. The count that it returns may be any number.
fn printf(call: &mut Call, format: usize) -> Result<(), Stop> {
    let on_stack = Addr(call.m.concrete(call.m.get(Slot::RSP), Need::Exact)?);
    let mut arguments = Arguments { taken: [format + 1, 0], on_stack };
    let format = call.pointer(format)?;
    // What confirms a failure must have the real count.
    if call.is_confirming() || format.0 == 0 {
        return call.decline();
    }
    let format = String::from_utf8_lossy(&call.m.read_c_string(format)?).into_owned();
    let mut rest = format.as_str();
    while let Some((_, after)) = rest.split_once('%') {
        let conversion = after.trim_start_matches(|it| "0123456789#-+ '.*hljzt".contains(it));
        let (options, mut letters) = (&after[..after.len() - conversion.len()], conversion.chars());
        let mut numbers =
            options.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
        if numbers.any(|digits| !digits.parse().is_ok_and(|number: u64| number <= WIDEST)) {
            return call.decline();
        }
        let mut starred = Value::Known(0);
        for (at, _) in options.match_indices('*') {
            starred = arguments.next(call, false)?.bits(&mut call.m.terms, 0, Width::W32);
            let only_shortens = options[..at].ends_with('.') && conversion.starts_with('s');
            if !only_shortens && !is_modest(call, starred)? {
                return call.decline();
            }
        }
        // These make a character or a string wide, and converting one may fail.
        if conversion.starts_with(['c', 's']) && options.contains(['l', 'j', 'z', 't']) {
            return call.decline();
        }
        match letters.next() {
            Some('%') => {}
            Some('d' | 'i' | 'u' | 'o' | 'x' | 'X' | 'c' | 'p') => {
                _ = arguments.next(call, false)?
            }
            // glibc takes `ll` for `L`, which passes a `long double`.
            Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'a' | 'A') if !options.contains("ll") => {
                _ = arguments.next(call, true)?
            }
            Some('s') => {
                let limit = match options.trim_end_matches('h').split_once('.') {
                    Some((_, "*")) => call.m.concrete(starred, Need::Exact)?,
                    Some((_, digits)) => digits.parse().unwrap_or(0),
                    None => u64::MAX,
                };
                // glibc prints "(null)".
                let start = arguments.next(call, false)?;
                text(call, start, if start == Value::Known(0) { 0 } else { limit })?;
            }
            _ => return call.decline(),
        }
        rest = letters.as_str();
    }
    let (index, known) = (call.local.counts, &mut call.world.counts);
    if known.len() == index {
        known.push(call.m.terms.new_var(Width::new(31)));
    }
    call.m.finish_call(Value::Term(known[index]))?;
    call.local.counts += 1;
    Ok(())
}
