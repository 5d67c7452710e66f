//! What a native run showed, read from what it left in shared memory.

use super::ending::Ending;
use super::log::Record;
use super::shared::{Shared, note};
use super::tape::{Layout, Shape};
use crate::image::{Image, is_user_file};
use crate::ir::Addr;
use crate::outcome::{Case, FailureKind, Input, Tape};
use std::fmt::Write as _;

/// How a native run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Passed,
    /// An assumption was false.
    Rejected,
    Failed {
        kind: FailureKind,
        message: String,
        location: Option<String>,
    },
    /// It was stopped before it had an effect outside, or it could not be sandboxed. Only the
    /// engine can run this input.
    Effect,
    /// It ran out of time or memory.
    Hung,
}

/// What a native run showed.
#[derive(Clone, Debug)]
pub struct Run {
    pub end: End,
    /// The input as it was really drawn.
    pub tape: Tape,
    pub(super) layout: Layout,
    pub is_described: bool,
    /// Empty unless the run was describing.
    pub case: Case,
    /// The label of each `cover!` that was reached, and whether it held.
    pub covers: Vec<(String, bool)>,
    pub output: String,
    pub backtrace: Option<String>,
}

impl Run {
    /// The most bytes that a draw could have had, if it is a string.
    pub fn greatest_len(&self, draw: usize) -> Option<usize> {
        if let Shape::Bytes { max, .. } = *self.layout.shapes.get(draw)? { Some(max) } else { None }
    }

    /// The result when no process could be started.
    pub(super) fn impossible(tape: &Tape) -> Self {
        Self {
            end: End::Effect,
            tape: tape.clone(),
            layout: Layout::default(),
            is_described: false,
            case: Case::default(),
            covers: Vec::new(),
            output: String::new(),
            backtrace: None,
        }
    }
}

/// What the latest run left in shared memory.
pub fn read_run(image: &Image, shared: &Shared, describe: bool) -> Run {
    let stack = shared.stack.records().next().map_or(&[][..], |record| record.words);
    let stack = stack.iter().map(|&addr| Addr(addr));
    let end = match Ending::of(shared) {
        Ending::Passed => End::Passed,
        Ending::Rejected => End::Rejected,
        Ending::Effect => End::Effect,
        Ending::Hung => End::Hung,
        Ending::Failed(kind) => failure(image, shared, kind, stack.clone()),
    };
    let backtrace = (describe && matches!(end, End::Failed { .. }))
        .then(|| backtrace(image, stack))
        .filter(|text| !text.is_empty());
    let (tape, layout) = shared.trace.read();
    let output = shared.output.records().map(|record| record.text()).collect();
    let mut run = Run { end, tape, layout, output, backtrace, ..Run::impossible(&Tape::new()) };
    run.is_described = describe;
    let mut label = String::new();
    for record in shared.notes.records() {
        match record.tag {
            note::LABEL => label = record.text(),
            note::INPUT if label.is_empty() => run.case.remarks.push(record.text()),
            note::INPUT => {
                run.case.inputs.push(Input { name: label.clone(), value: record.text() })
            }
            note::ANY => run.case.any.push(record.text()),
            note::OBSERVED => run.case.observed.push((label.clone(), record.text())),
            _ => run.covers.push((record.text(), record.words == [1])),
        }
    }
    run
}

fn failure(
    image: &Image,
    shared: &Shared,
    kind: FailureKind,
    stack: impl Iterator<Item = Addr>,
) -> End {
    let mut message = shared.ending.records().next().map(|r| r.text()).unwrap_or_default();
    let mut panic = shared.panic.records();
    let mut written_at = None;
    if let Some(place @ Record { words: &[line, column], .. }) = panic.next() {
        let file = place.text();
        written_at = Some((is_user_file(&file), format!("{file}:{line}:{column}")));
    }
    if let (FailureKind::Abort, Some(cause)) = (kind, panic.next()) {
        message = format!("{message} while panicking: {}", cause.text());
    }
    let location = match written_at {
        Some((true, location)) => Some(location),
        other => image.first_user_location(stack).or(other.map(|(_, location)| location)),
    };
    End::Failed { kind, message, location }
}

/// Leaves out the frames of panicking and of symx. The innermost comes first.
pub(super) fn frames_of_test(mut frames: Vec<(Addr, String)>) -> Vec<(Addr, String)> {
    const HIDDEN: &[&str] = &[
        "symx::",
        "symx_abi::",
        "symx_engine::",
        "symx_runtime::",
        "std::panic",
        "core::panicking::",
        "std::sys::",
        "__rust",
    ];
    // An unoptimized panic hook is called through a shim of `core`.
    let hook = frames.iter().position(|(_, name)| name.ends_with("panic_with_hook"));
    (frames.drain(hook.unwrap_or(0)..))
        .take_while(|(_, name)| !name.ends_with("native::call_test") && !name.contains("__SYMX_"))
        .filter(|(_, name)| !HIDDEN.iter().any(|p| name.trim_start_matches('<').starts_with(p)))
        .collect()
}

/// The call stack in the style of std's backtraces.
fn backtrace(image: &Image, stack: impl Iterator<Item = Addr>) -> String {
    let named = stack.filter_map(|addr| Some((addr, image.symbols().name(addr)?)));
    let mut shown = frames_of_test(named.collect());
    shown.dedup();
    let mut text = String::new();
    for (index, (addr, name)) in shown.iter().enumerate() {
        let _ = writeln!(text, "{index:4}: {name}");
        for frame in image.locate_user(*addr) {
            let _ = writeln!(text, "             at {}", frame.location());
        }
    }
    text
}
