//! Keeps accesses, references and pointer arithmetic within their objects.
//!
//! A pointer to where one object ends and the next begins may belong to either. But whichever it is,
//! what lies *ahead* of it can only rightly be the next one, and what lies *behind* it the first. So
//! a pointer that is known to be in bounds, the *anchor*, and a direction always name one object.
//!
//! A symbolic anchor may lie in several objects. The one that it has in the path's model is taken,
//! and the inputs for which it lies elsewhere count as violations. The path that those fork to has
//! another model, and asks again. So the model of a path that violates a rule really does.

use super::objects::{Object, What, bytes};
use crate::analysis::checks::{Direction, Span, View};
use crate::expr::BinOp::{And, Mul, Ne, Slt, Sub, Ule, Ult};
use crate::ir::Addr;
use crate::machine::heap::Heap;
use crate::machine::memory::Access;
use crate::machine::{Machine, Stop, Value};
use crate::outcome::FailureKind;
use Value::Known;

/// A count of items, and the size of each.
type Items = (Value, u64);

/// Some memory, and the pointer that tells which object it must lie in.
#[derive(Clone, Copy)]
struct Stretch {
    anchor: Value,
    /// Whether the object is the one behind the anchor.
    is_behind: bool,
    from: Value,
    items: Items,
    /// Whether the items lie below `from`.
    is_downward: bool,
    /// Whether the heap is left to its own checks.
    skips_heap: bool,
}

impl Stretch {
    fn new(from: Value, items: Items, is_downward: bool) -> Self {
        Self { anchor: from, is_behind: is_downward, from, items, is_downward, skips_heap: false }
    }
}

impl Machine {
    /// The byte that names the stretch's object, and that object for the path's model.
    fn object_of(&mut self, stretch: Stretch, view: View) -> (Value, Object) {
        let byte = self.compute(Sub, stretch.anchor, Known(stretch.is_behind.into()));
        let example = self.example(byte);
        if stretch.skips_heap && Heap::spans(Addr(example)) {
            return (byte, Object::unknown(Heap::SPAN));
        }
        let object = self.object_at(example, view);
        // The access itself is a signal.
        let is_left = stretch.skips_heap && matches!(object.what, What::Null);
        (byte, if is_left { Object::unknown(object.reach) } else { object })
    }

    /// A bit that is set where the stretch is not empty, and may not lie within one live object.
    fn leaves_object(&mut self, stretch: Stretch, view: View) -> Value {
        let (Stretch { from, items: (count, unit), .. }, (byte, object)) =
            (stretch, self.object_of(stretch, view));
        let fits = match object.what {
            What::Unknown => Known(1),
            _ if !object.is_live() => Known(0),
            _ => {
                let offset = self.compute(Sub, from, Known(object.start));
                let room = if stretch.is_downward {
                    offset
                } else {
                    self.compute(Sub, object.size, offset)
                };
                let (is_inside, has_room) =
                    (self.compute(Ule, offset, object.size), self.has_room(room, count, unit));
                self.both(is_inside, has_room)
            }
        };
        let reach = object.reach;
        let is_this = match byte {
            Known(_) => Known(1),
            _ => self.is_among(byte, Known(reach.start), Known(reach.end - reach.start)),
        };
        let is_fine = self.both(is_this, fits);
        let (is_used, is_wrong) = (self.compute(Ne, count, Known(0)), self.negate(is_fine));
        self.both(is_used, is_wrong)
    }

    fn has_room(&mut self, room: Value, count: Value, unit: u64) -> Value {
        if let Known(room) = room {
            return self.compute(Ule, count, Known(room / unit));
        }
        let len = self.compute(Mul, count, Known(unit));
        let is_exact = self.compute(Ule, count, Known(u64::MAX / unit));
        let fits = self.compute(Ule, len, room);
        self.both(is_exact, fits)
    }

    /// Fails the inputs for which the stretch that `cond` chooses leaves its object.
    fn confine_stretch(
        &mut self,
        view: View,
        cond: Value,
        stretches: [Stretch; 2],
        name: impl FnOnce(String) -> String,
    ) -> Result<(), Stop> {
        let violation =
            self.choose(cond, |m, holds| m.leaves_object(stretches[usize::from(holds)], view));
        if !self.is_violated(violation)? {
            return Ok(());
        }
        let stretch = stretches[self.example(cond) as usize];
        let (object, (count, unit)) = (self.object_of(stretch, view).1, stretch.items);
        let what = name(bytes(self.example(count).saturating_mul(unit)));
        Err(self.stray(&object, self.example(stretch.from), &what))
    }

    pub(super) fn check_span(
        &mut self,
        span: &Span,
        view: View,
        pointer: Value,
        count: Value,
        origin: Value,
    ) -> Result<(), Stop> {
        let what = &span.what;
        if span.is_reference {
            let is_null = self.compute(Ult, pointer, Known(1));
            if self.is_violated(is_null)? {
                return Err(Stop::fault(FailureKind::InvalidValue, format!("a null {what}")));
            }
        }
        if span.align > 1 {
            self.check_alignment(what, view, pointer, span.align)?;
        }
        if span.unit == 0 {
            return Ok(());
        }
        let stretch = |is_behind| Stretch {
            anchor: origin,
            is_behind,
            skips_heap: !span.is_reference,
            ..Stretch::new(pointer, (count, span.unit), false)
        };
        let is_behind = match origin {
            Known(origin) if !span.is_reference && Heap::spans(Addr(origin)) => Known(0),
            _ => self.compute(Ult, pointer, origin),
        };
        self.confine_stretch(view, is_behind, [false, true].map(stretch), |len| {
            format!("{what} of {len}")
        })?;
        self.check_fields(span, pointer)
    }

    /// Checks an access by the model of a function that a user's code has called with a raw pointer.
    pub fn check_lent(&mut self, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        if len == 0 || Heap::spans(addr) {
            return Ok(());
        }
        let (caller, pc) = (self.acting_at(), self.state.pc);
        let Some(instrumenter) = self.code.instrumenter.as_mut().filter(|_| caller != pc) else {
            return Ok(());
        };
        if !instrumenter.catalog.plan(caller).has_raw_pointers {
            return Ok(());
        }
        let object = self.object_at(addr.0, View::Outside);
        match object.what {
            What::Variable { .. } | What::Static(_) if len > object.reach.end - addr.0 => {}
            What::Returned => {}
            _ => return Ok(()),
        }
        Err(self.stray(&object, addr.0, &access.describe(len)))
    }

    fn check_alignment(
        &mut self,
        what: &str,
        view: View,
        pointer: Value,
        align: u64,
    ) -> Result<(), Stop> {
        let excess = self.compute(And, pointer, Known(align - 1));
        let is_misaligned = self.compute(Ne, excess, Known(0));
        if !self.is_violated(is_misaligned)? {
            self.note_alignment(pointer, align);
            return Ok(());
        }
        let addr = self.example(pointer);
        let object = self.object_at(addr, view);
        let place = self.describe_place(&object, addr);
        let message = format!("misaligned {what}, which needs an alignment of {align}, {place}");
        Err(self.fault_in(&object, FailureKind::Misaligned, message))
    }

    pub(super) fn check_offset(
        &mut self,
        name: &str,
        view: View,
        pointer: Value,
        (count, unit): Items,
        direction: Direction,
    ) -> Result<(), Stop> {
        let (is_downward, down) = match direction {
            Direction::Either => {
                (self.compute(Slt, count, Known(0)), self.compute(Sub, Known(0), count))
            }
            _ => (Known((direction == Direction::Backward).into()), count),
        };
        let stretches = [
            Stretch::new(pointer, (count, unit), false),
            Stretch::new(pointer, (down, unit), true),
        ];
        let sign =
            if direction == Direction::Either && self.example(is_downward) != 0 { "-" } else { "" };
        self.confine_stretch(view, is_downward, stretches, |len| {
            format!("`{name}` of {sign}{len} to a pointer")
        })
    }

    pub(super) fn check_distance(
        &mut self,
        name: &str,
        view: View,
        [a, b]: [Value; 2],
    ) -> Result<(), Stop> {
        let stretches = [(b, a), (a, b)]
            .map(|(low, high)| Stretch::new(low, (self.compute(Sub, high, low), 1), false));
        let is_negative = self.compute(Ult, a, b);
        self.confine_stretch(view, is_negative, stretches, |len| {
            format!("`{name}` over {len}, starting")
        })
    }
}
