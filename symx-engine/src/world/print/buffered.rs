//! A `BufWriter` around a standard stream, which passes its bytes on at once.
//!
//! Its buffer would keep apart the states that have printed different amounts, and formatting into it
//! would fork on every digit. The program could tell the difference only by looking into the buffer, or
//! by when the stream's lock is taken. So the real code runs if the binary has a function that looks, and
//! once a path has started a thread.

use crate::expr::Width;
use crate::image::{Image, Knowledge};
use crate::ir::Addr;
use crate::machine::Value;
use crate::world::{Call, Registry, assumption, system};
use rustc_hash::FxHashMap;
use symx_abi::Locks;

macro_rules! write_all_for {
    ($($inner:literal)+) => {
        [$(concat!("<std::io::buffered::bufwriter::BufWriter<", $inner, "> as std::io::Write>::write_all")),+]
    };
}

/// Only one scheme of mangling gives the types.
const WRITE_ALL: [&str; 5] = write_all_for!("W"
    "std::io::stdio::Stdout" "std::io::stdio::StdoutLock"
    "std::io::stdio::Stderr" "std::io::stdio::StderrLock");

/// The ends of the names of the methods that show what is in the buffer.
const VIEWS: [&str; 3] = ["::buffer", "::into_parts", " as core::fmt::Debug>::fmt"];

#[derive(Default)]
pub struct Buffers {
    /// Whether each instance of `write_all` is one that the model stands in for.
    modelled: FxHashMap<Addr, bool>,
    has_views: Option<bool>,
}

pub fn register(registry: &mut Registry) {
    for path in WRITE_ALL {
        registry.rust(path, |call| {
            if !passes_on(call, call.m.state.pc, call.m.argument(0)) {
                return call.decline();
            }
            call.world.assumptions.insert(assumption::BUFFERED_PRINTING);
            super::skip_write(call, Locks::NONE)
        });
    }
}

/// Whether the function is the `write_all` of such a writer, and may be skipped on this path. If the
/// `writer` dangles, the real code shows it.
pub fn passes_on(call: &mut Call, function: Addr, writer: Value) -> bool {
    let (image, buffers) = (&call.m.image, &mut call.world.buffers);
    let is_modelled = || {
        image.symbols().name(function).is_some_and(|name| WRITE_ALL.contains(&&*name))
            && wraps_a_stream(image, function) == Some(true)
            && !*buffers.has_views.get_or_insert_with(|| has_views(image))
    };
    *buffers.modelled.entry(function).or_insert_with(is_modelled)
        && !system::has_started_threads(call)
        && !call.is_confirming()
        && matches!(writer, Value::Known(at) if call.m.load(Addr(at), Width::W64).is_ok())
}

/// Whether the method is that of a writer around a standard stream, if the debug information tells.
fn wraps_a_stream(image: &Image, method: Addr) -> Option<bool> {
    let Knowledge::Unoptimized(handle) = image.knowledge(method) else { return None };
    let stream = handle.name().split_once('<')?.1.strip_prefix("std::io::stdio::");
    Some(matches!(stream, Some("Stdout>" | "StdoutLock>" | "Stderr>" | "StderrLock>")))
}

/// Whether the binary has a function that may look into the buffer of such a writer.
fn has_views(image: &Image) -> bool {
    image.symbols().find(&["BufWriter"]).into_iter().any(|(_, function)| {
        let name = function.name();
        name.trim_start_matches('<').starts_with("std::io::buffered::bufwriter::BufWriter<")
            && VIEWS.iter().any(|view| name.ends_with(view))
            && wraps_a_stream(image, function.start) != Some(false)
    })
}
