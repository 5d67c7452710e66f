//! Printing, which goes nowhere and leaves no trace in the state.
//!
//! Every `fmt` impl of the user's runs, as it may panic. Those of std's numbers and text would fork
//! on every digit and character, so they are skipped when they write to the stand-ins' writer, *nowhere*.
//! In the [`message`] of an expected panic they are put off. They cannot panic, but see [`skip_exponent`].
//!
//! A stream's real lock is held for as long as std would hold it. Its buffer is borrowed only while
//! std's own code runs, so printing from within a `fmt` is no error.

mod buffered;
mod forwarding;
mod message;

pub use buffered::Buffers;
pub use forwarding::Adapters;
pub use message::abridge;

use super::{Call, Model, Registry};
use crate::expr::{BinOp, Width};
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use std::sync::LazyLock;
use symx_abi::{Address, FIRST_METHOD, FMT_OK, FormatterLayout, LINE_BUFFER, Locks, StreamWriter};

static LAYOUT: LazyLock<FormatterLayout> = LazyLock::new(|| {
    let mut layout = FormatterLayout::default();
    let found = (table().formatting.probe_layout)(&mut layout);
    assert!(found, "formatters and their adapters point to their output");
    layout
});

/// Where a formatter keeps the 16 bits of its precision.
static PRECISION: LazyLock<u64> = LazyLock::new(|| {
    let mut offset = 0;
    let found = (table().formatting.probe_precision)(&mut offset);
    assert!(found, "a formatter holds its precision");
    offset
});

pub fn register(registry: &mut Registry) {
    register_formatters(registry);
    message::register(registry);
    register_streams(registry);
    buffered::register(registry);
}

fn register_formatters(registry: &mut Registry) {
    let formatting = &table().formatting;
    for value in formatting.values.get() {
        let model: Model = match value.size {
            1 => skip_value::<1>,
            2 => skip_value::<2>,
            4 => skip_value::<4>,
            8 => skip_value::<8>,
            16 => skip_value::<16>,
            // The real code runs, which is only slower.
            _ => continue,
        };
        registry.function(value.function, model);
    }
    for float in formatting.exponents {
        let is_single = float.size == size_of::<f32>();
        let model: Model = if is_single { skip_exponent::<4> } else { skip_exponent::<8> };
        registry.function(float.function, model);
    }
    for text in formatting.texts {
        registry.function(text, |call| skip(call, 2, 0, call.m.argument(1)));
    }
    registry.function(formatting.pad, |call| skip(call, 0, 1, call.m.argument(2)));
    registry.at(Addr(LAYOUT.indented_write), |call| {
        let adapter = call.m.argument(0);
        // It writes nothing for empty text, so whether it takes a lock depends on the length.
        let may_be_empty = call.m.range(call.m.argument(2)).0 == 0;
        let locks = indents_nowhere(call, adapter, 0)?;
        let locks = locks.filter(|&locks| locks == Locks::NONE || !may_be_empty);
        finish_or_decline(call, locks, 1, call.m.argument(2))
    });
    registry.function(table().printing.nowhere, |call| {
        finish_or_decline(call, Some(Locks::NONE), 1, call.m.argument(2))
    });
}

fn register_streams(registry: &mut Registry) {
    registry.rust("std::io::stdio::_print", |call| run_instead(call, table().printing.print));
    registry.rust("std::io::stdio::_eprint", |call| run_instead(call, table().printing.eprint));
    for StreamWriter { function, locks } in table().printing.std_write_fmt {
        let model: Model = match locks {
            Locks::STDOUT => |call| run_instead(call, table().printing.write_fmt_stdout),
            _ => |call| run_instead(call, table().printing.write_fmt_stderr),
        };
        registry.function(function, model);
    }
    for StreamWriter { function, locks } in table().printing.std_write_all {
        let model: Model = match locks {
            Locks::STDOUT => |call| skip_write(call, Locks::STDOUT),
            Locks::STDERR => |call| skip_write(call, Locks::STDERR),
            _ => |call| skip_write(call, Locks::NONE),
        };
        registry.function(function, model);
    }
    for StreamWriter { function, locks } in table().printing.std_write {
        let model: Model = match locks {
            Locks::STDOUT => |call| skip_short_write(call, Locks::STDOUT),
            _ => |call| skip_short_write(call, Locks::NONE),
        };
        registry.function(function, model);
    }
}

/// The real code would search the bytes for the last line's end, and keep what follows it.
fn skip_short_write(call: &mut Call, locks: Locks) -> Result<(), Stop> {
    if call.m.range(call.m.argument(2)).1 >= LINE_BUFFER as u64 {
        return call.decline();
    }
    call.m.check_readable(call.m.argument(1), call.m.argument(2))?;
    call.m.set_arguments(0, &[Value::Known(locks.0.into()), call.m.argument(2)]);
    run_instead(call, table().printing.write)
}

fn skip_write(call: &mut Call, locks: Locks) -> Result<(), Stop> {
    call.m.check_readable(call.m.argument(1), call.m.argument(2))?;
    call.m.set_arguments(0, &[Value::Known(locks.0.into())]);
    run_instead(call, table().printing.write_all)
}

fn run_instead(call: &mut Call, stand_in: Address) -> Result<(), Stop> {
    call.m.jump(addr(stand_in));
    Ok(())
}

fn skip_value<const SIZE: u64>(call: &mut Call) -> Result<(), Stop> {
    skip(call, 1, 0, Value::Known(SIZE))
}

/// std counts a float's digits in 16 bits, and there is one before the point. So at the greatest
/// precision it panics, and the real code runs.
fn skip_exponent<const SIZE: u64>(call: &mut Call) -> Result<(), Stop> {
    let formatter = call.pointer(1)?;
    let precision = call.m.load(formatter.offset(*PRECISION), Width::W16)?;
    let precision = precision.term(&mut call.m.terms, Width::W16);
    let is_greatest = call.m.terms.bin_const(BinOp::Eq, precision, u16::MAX.into());
    if call.m.decide(is_greatest)? {
        call.m.decline_intercept();
        return Ok(());
    }
    skip_value::<SIZE>(call)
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
        return call.finish(FMT_OK);
    }
    call.m.set_arguments(0, &[Value::Known(locks.0.into())]);
    run_instead(call, table().printing.pass_locks)
}

/// The locks on the way, if the `&mut dyn fmt::Write` at `output` leads to *nowhere*.
fn goes_nowhere(call: &mut Call, output: Addr, depth: u32) -> Result<Option<Locks>, Stop> {
    let Some(write) = write_str_of(call, output)? else { return Ok(None) };
    let writer = call.m.load(output, Width::W64)?;
    if write.0 == LAYOUT.indented_write {
        indents_nowhere(call, writer, depth + 1)
    } else if write == addr(table().printing.nowhere) {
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
