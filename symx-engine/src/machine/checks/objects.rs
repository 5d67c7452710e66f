//! Which heap block, variable or static an address belongs to, and how to name it.

use super::Replay;
use crate::analysis::checks::{FrameMap, View};
use crate::image::{Stretch, Variable};
use crate::ir::{Addr, Slot};
use crate::machine::heap::Heap;
use crate::machine::observers::{describe_block, fault_in_block};
use crate::machine::{Frame, Machine, Stop, Value};
use crate::outcome::FailureKind;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;

/// Nothing is mapped below this address.
const NULL_PAGE: u64 = 4096;
/// No other heap block lies this near to one.
const BLOCK_MARGIN: u64 = 4096;
/// A closed byte this near to a variable is taken for an overrun of that.
const OVERRUN: i64 = 16;

pub struct Object {
    /// The addresses for which the answer is the same.
    pub reach: Range<u64>,
    pub start: u64,
    pub size: Value,
    pub what: What,
}

pub enum What {
    /// Nothing can be said against a pointer to this.
    Unknown,
    Block {
        is_live: bool,
    },
    Static(Stretch),
    /// With its offset in the frame.
    Variable {
        frame: Rc<FrameMap>,
        offset: i64,
        is_live: bool,
    },
    /// A part of a frame that no pointer may lead to.
    Closed {
        frame: Rc<FrameMap>,
        offset: i64,
    },
    /// The stack below the innermost frame.
    Returned,
    Null,
}

impl Object {
    fn new(reach: Range<u64>, what: What) -> Self {
        Self { start: reach.start, size: Value::Known(reach.end - reach.start), reach, what }
    }

    pub fn unknown(reach: Range<u64>) -> Self {
        Self::new(reach, What::Unknown)
    }

    /// The same for bytes that were reached by their offset, which no part is closed to.
    pub fn opened(self) -> Self {
        let What::Closed { frame, offset } = self.what else { return self };
        let is_named = frame.part(offset).is_some_and(|part| part.variable.is_some());
        let what =
            if is_named { What::Variable { frame, offset, is_live: true } } else { What::Unknown };
        Self { what, ..self }
    }

    pub fn is_live(&self) -> bool {
        match self.what {
            What::Block { is_live } | What::Variable { is_live, .. } => is_live,
            What::Unknown | What::Static(_) => true,
            What::Closed { .. } | What::Returned | What::Null => false,
        }
    }
}

/// The frames that have returned: by their places and functions, when they last did, and to where.
#[derive(Default)]
pub struct Ended {
    frames: FxHashMap<(u64, *const FrameMap), (u64, Rc<FrameMap>, Addr)>,
    count: u64,
}

pub fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

impl Machine {
    pub(super) fn object_at(&mut self, addr: u64, view: View) -> Object {
        if Heap::spans(Addr(addr)) {
            return self.block_at(addr);
        } else if addr < NULL_PAGE {
            return Object::new(0..NULL_PAGE, What::Null);
        } else if let Some(object) = self.stack_object(addr, view) {
            return object;
        }
        match self.image.static_at(Addr(addr)) {
            Some(it) if it.is_static() => Object::new(it.range.clone(), What::Static(it)),
            Some(between) => Object::unknown(between.range),
            None => Object::unknown(self.extent(Addr(addr)).unwrap_or(0..u64::MAX)),
        }
    }

    fn block_at(&mut self, addr: u64) -> Object {
        self.recorder.hear(crate::machine::relevance::Event::Checked(Addr(addr)));
        let Some(block) = self.state.memory.heap.block(Addr(addr)) else {
            return Object::unknown(Heap::SPAN);
        };
        let (start, is_live) = (block.start.0, block.live);
        let reach =
            (start - BLOCK_MARGIN).min(addr)..(start + block.most + BLOCK_MARGIN).max(addr + 1);
        Object { reach, start, size: block.size, what: What::Block { is_live } }
    }

    fn frame_map(&mut self, inside: Addr) -> Option<Rc<FrameMap>> {
        self.code.instrumenter.as_mut()?.catalog.plan(inside).frame.clone()
    }

    /// `None` unless the address is on the running thread's stack.
    fn stack_object(&mut self, addr: u64, view: View) -> Option<Object> {
        let Value::Known(rsp) = self.get(Slot::RSP) else { return None };
        let stack = self.extent(Addr(rsp)).filter(|it| it.contains(&addr))?;
        // A stack within some other object may have anything around it.
        if self.code.switches_stacks || self.image.static_at(Addr(rsp)).is_some() {
            return Some(Object::unknown(stack));
        }
        let frames = &self.state.frames;
        let frames = &frames[..frames.partition_point(|frame| frame.slot.0 >= rsp)];
        let depth = frames.partition_point(|frame| frame.slot.0 + 8 > addr);
        let Some(&Frame { slot, .. }) = frames[..depth].last() else {
            return Some(Object::unknown(frames.first()?.slot.0 + 8..stack.end));
        };
        let (callee, end) = (frames.get(depth).copied(), slot.0 + 8);
        let inside = match (callee, view) {
            (Some(callee), _) => callee.returns_to.offset(u64::MAX),
            (None, View::Scoped(here) | View::Whole(here)) => here,
            (None, View::Outside) if addr < slot.0 => {
                return Some(Object::new(stack.start..slot.0, What::Returned));
            }
            (None, View::Outside) => return Some(Object::unknown(slot.0..end)),
        };
        let start = callee.map_or(rsp, |callee| callee.slot.0 + 8);
        let Some(frame) = self.frame_map(inside) else {
            return Some(Object::unknown(start.min(addr)..end));
        };
        let origin = frame.origin(slot);
        let place = |it: &Range<i64>| {
            origin.wrapping_add_signed(it.start)..origin.wrapping_add_signed(it.end)
        };
        let (own, offset) = (place(&frame.offsets()), addr.wrapping_sub(origin) as i64);
        let Some(part) = frame.part(offset) else {
            let lowest = start.min(own.start);
            return Some(match addr {
                _ if addr < lowest => Object::new(stack.start..lowest, What::Returned),
                _ if addr < own.start => Object::unknown(lowest..own.start),
                _ => Object::unknown(own.end..end),
            });
        };
        let reach = place(&part.offsets);
        let is_live =
            callee.is_some() || view != View::Scoped(inside) || !part.is_out_of_scope(inside);
        let what = match (part.is_open, &part.variable) {
            (true, Some(_)) => What::Variable { frame, offset, is_live },
            (false, _) if !frame.may_hold_arguments(part) => What::Closed { frame, offset },
            _ => What::Unknown,
        };
        Some(Object::new(reach, what))
    }

    /// Hears that the running function is returning from `frame`.
    #[inline]
    pub(in crate::machine) fn note_return(&mut self, frame: Frame) {
        if self.checks.replay == Replay::Recalling
            && let Some(map) = self.frame_map(self.state.pc)
        {
            let Ended { frames, count } = &mut self.checks.ended;
            *count += 1;
            let key = (map.origin(frame.slot), Rc::as_ptr(&map));
            frames.insert(key, (*count, map, frame.returns_to.offset(u64::MAX)));
        }
    }

    fn describe_variable(&self, variable: &Variable, frame: &FrameMap) -> String {
        let mut text = format!("the variable `{}` of {}", variable.name, bytes(variable.ty.size));
        match &variable.file {
            Some(file) => {
                text += &format!(", declared at {}:{}", self.image.relative(file), variable.line)
            }
            None => text += &format!(" in `{}`", frame.name),
        }
        text
    }

    /// The variable that last lay at `addr`, if frames have been remembered.
    fn recall(&self, addr: u64) -> Option<String> {
        let held =
            self.checks.ended.frames.iter().filter_map(|(&(origin, _), (when, frame, call))| {
                let part = frame.part(addr.wrapping_sub(origin) as i64).filter(|it| it.is_open)?;
                Some((when, part.variable.as_ref()?, frame, call))
            });
        let (_, variable, frame, &call) = held.max_by_key(|it| it.0)?;
        let to = self.image.first_user_location([call].into_iter());
        let to = to.map_or(String::new(), |it| format!(" to {it}"));
        let variable = self.describe_variable(variable, frame);
        Some(format!("where {variable}, lay until `{}` returned{to}", frame.name))
    }

    /// Such as "at offset 4 of the static `TABLE` of 4 bytes".
    pub(super) fn describe_place(&self, object: &Object, addr: u64) -> String {
        let offset = addr.wrapping_sub(object.start) as i64;
        let of = |name: String| format!("at offset {offset} of {name}");
        let named = |frame: &FrameMap, offset: i64| {
            let part = frame.part(offset)?;
            Some((part.offsets.start, self.describe_variable(part.variable.as_ref()?, frame)))
        };
        match &object.what {
            What::Unknown => format!("at {:?}", Addr(addr)),
            What::Null => "through a null or dangling pointer".into(),
            What::Block { .. } => {
                let block = self.state.memory.heap.block(Addr(object.start));
                of(block.map_or_else(String::new, |block| describe_block(self, block)))
            }
            What::Static(it) => {
                of(format!("the static `{}` of {}", it.name(), bytes(self.example(object.size))))
            }
            What::Variable { frame, offset, is_live } => {
                let name = named(frame, *offset).map_or_else(String::new, |it| it.1);
                of(if *is_live { name } else { name + ", whose scope has ended" })
            }
            What::Closed { frame, offset } => {
                match overrun(frame, *offset).and_then(|it| named(frame, it)) {
                    Some((start, name)) => format!("at offset {} of {name}", offset - start),
                    None => self.recall(addr).unwrap_or_else(|| {
                        format!("in the frame of `{}`, where no object lies now", frame.name)
                    }),
                }
            }
            What::Returned => {
                self.recall(addr).unwrap_or_else(|| "in a frame that has ended".into())
            }
        }
    }

    /// The fault for `what`, such as a "read of 4 bytes", at an address that is wrong for the object.
    #[cold]
    pub(super) fn stray(&self, object: &Object, addr: u64, what: &str) -> Stop {
        use FailureKind::{Dangling, OutOfBounds, UseAfterFree};
        let (kind, prefix) = match &object.what {
            What::Block { is_live: false } => (UseAfterFree, "use after free:"),
            What::Closed { frame, offset } if overrun(frame, *offset).is_some() => {
                (OutOfBounds, "out-of-bounds")
            }
            What::Variable { is_live: false, .. } | What::Closed { .. } | What::Returned => {
                (Dangling, "dangling pointer:")
            }
            _ => (OutOfBounds, "out-of-bounds"),
        };
        self.fault_in(
            object,
            kind,
            format!("{prefix} {what} {}", self.describe_place(object, addr)),
        )
    }

    /// A fault that says `what`, and then what lies at `addr`.
    pub fn fault_at(&mut self, addr: Addr, kind: FailureKind, what: &str) -> Stop {
        let object = self.object_at(addr.0, View::Outside);
        self.fault_in(&object, kind, format!("{what}, {}", self.describe_place(&object, addr.0)))
    }

    /// A fault that tells where the object was made and ended, if it is a heap block.
    pub(super) fn fault_in(&self, object: &Object, kind: FailureKind, message: String) -> Stop {
        let block = self.state.memory.heap.block(Addr(object.start));
        match block.filter(|_| matches!(object.what, What::Block { .. })) {
            Some(block) => fault_in_block(self, block, kind, message),
            None => Stop::fault(kind, message),
        }
    }
}

/// An offset in the nearest variable that a pointer to this closed offset may have run out of.
fn overrun(frame: &FrameMap, offset: i64) -> Option<i64> {
    let is_variable =
        |it: &i64| frame.part(*it).is_some_and(|it| it.is_open && it.variable.is_some());
    (1..=OVERRUN).flat_map(|distance| [offset - distance, offset + distance]).find(is_variable)
}
